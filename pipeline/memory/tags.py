"""The `<remember>…</remember>` tags of an agent's reply. Only its own words count: not code, nor a quotation."""

import re
from typing import NamedTuple

from pipeline.text.encoding import with_edits
from pipeline.text.frontmatter import yes_or_no
from pipeline.text.markdown import without_code

LONGEST_FACT = 20_000

# A code span is matched too, so that a mark within it is passed over. Unlike `text/markdown.py`'s, it ends with
# its line: a stray backtick in a fact must not pair with a later one, and hide the closing mark.
_MARK = re.compile(r"(?<![\\`])(`++).*?(?<!`)\1(?!`)|(?<!\\)<(?P<closes>/?)remember(?:\s[^<>]{0,600})?>", re.IGNORECASE)
_ATTRIBUTE = r"""(\w+)(?:\s*=\s*(?:["“]([^"”]*)["”]|'([^']*)'|([^\s>]*)))?"""


class Tag(NamedTuple):
    text: str
    type: str | None  # as in <remember type="user">
    pin: bool = False
    supersedes: str = ""
    """The ids of the facts that it replaces, or the words of one."""
    said: float = 0
    """In seconds since 1970, if it was not just now."""
    project: str = ""
    private: bool = False


def typed_tags(reply: str) -> list[Tag]:
    """Once each, in the order in which they were last said."""
    reply = reply.replace("\r\n", "\n")
    pairs = _outermost_pairs(reply)
    if not pairs:
        return []
    # What a tag holds says nothing of whose words the tags are, so it is blotted out before the reply is parsed.
    blotted = with_edits(reply, ((opening.end(), end, "x" * (end - opening.end())) for opening, end in pairs))
    own_words = without_code(blotted, pairs[-1][0].start(), nor_quotations=True)
    tags: dict[str, Tag] = {}
    for opening, end in pairs:
        text = reply[opening.end() : end].strip()
        if own_words[opening.start()] == "<" and any(map(str.isalnum, text)):
            tags.pop(text, None)
            tags[text] = _tag(text, opening[0])
    return list(tags.values())


def _tag(text: str, opening: str) -> Tag:
    given = {name.lower(): "".join(values).strip() for name, *values in re.findall(_ATTRIBUTE, opening)}
    pin = yes_or_no(given.get("pin", given.get("pinned", "no"))) is not False
    private = yes_or_no(given.get("private", "no")) is not False
    type, supersedes = given.get("type", "").lower() or None, given.get("supersedes") or given.get("replaces", "")
    return Tag(text, type, pin, supersedes, project=given.get("project", ""), private=private)


def _outermost_pairs(reply: str) -> list[tuple[re.Match[str], int]]:
    """Each opening mark, and where its closing one starts. One that is never closed was only a mention."""
    unclosed = []
    pairs: list[tuple[re.Match[str], int]] = []
    for mark in _MARK.finditer(reply):
        if mark["closes"] == "":
            unclosed.append(mark)
        elif mark["closes"] and unclosed:
            opening = unclosed.pop()
            while pairs and pairs[-1][0].start() > opening.start():
                pairs.pop()
            pairs.append((opening, mark.start()))
    return pairs
