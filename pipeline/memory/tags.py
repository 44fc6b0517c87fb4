"""The `<remember>…</remember>` tags of an agent's reply. Only its own words count: not code, nor a quotation."""

import re
from typing import NamedTuple

from pipeline.text.markdown import without_code

# A code span is matched too, so that a mark within it is passed over.
_MARK = re.compile(r"(?<![\\`])(`++).*?(?<!`)\1(?!`)|(?<!\\)<(?P<closes>/?)remember(?:\s[^<>]{0,200})?>", re.IGNORECASE)
_TYPE = re.compile(r"""\btype\s*=\s*["']?(\w+)""", re.IGNORECASE)


class Tag(NamedTuple):
    text: str
    type: str | None  # as in <remember type="user">


def typed_tags(reply: str) -> list[Tag]:
    """In order, and once each."""
    reply = reply.replace("\r\n", "\n")
    pairs = _outermost_pairs(reply)
    if not pairs:
        return []
    # What a tag holds says nothing of whose words the tags are, so it is blotted out before the reply is parsed.
    pieces, position = [], 0
    for opening, end in pairs:
        pieces += [reply[position : opening.end()], "x" * (end - opening.end())]
        position = end
    own_words = without_code("".join(pieces) + reply[position:], pairs[-1][0].start(), nor_quotations=True)
    tags: dict[str, Tag] = {}
    for opening, end in pairs:
        text, kind = reply[opening.end() : end].strip(), _TYPE.search(opening[0])
        if own_words[opening.start()] == "<" and any(map(str.isalnum, text)):
            tags.setdefault(text, Tag(text, kind[1].lower() if kind else None))
    return list(tags.values())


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
