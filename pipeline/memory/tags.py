"""The `<remember>…</remember>` tags of an agent's reply. A tag that is merely quoted in code does not count."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

_TAG = re.compile(r"(?<!\\)<(/?)remember(\s[^<>]{0,200})?>", re.IGNORECASE)
_TYPE = re.compile(r"""\btype\s*=\s*["']?(\w+)""", re.IGNORECASE)
# What may stand before a line's own content: indentation, quotation marks and a list marker.
_LEAD = re.compile(r"[ \t>]*((?:[-*+]|\d{1,9}[.)])[ \t]+)?")
_FENCE = re.compile(r"`{3,}+(?=[^`]*$)|~{3,}")


class Tag(NamedTuple):
    text: str
    type: str | None  # as in <remember type="user">


def typed_tags(reply: str) -> list[Tag]:
    """In order, and once each."""
    if not _TAG.search(reply):
        return []
    reply = reply.replace("\r\n", "\n")
    tags: dict[str, Tag] = {}
    opening = None
    for mark in _TAG.finditer(_without_html_code("".join(_without_code(reply)))):
        if not mark[1]:
            opening = mark  # An earlier one that was never closed was only a mention.
        elif opening:
            text = reply[opening.end() : mark.start()].strip()
            kind = _TYPE.search(opening[2] or "")
            if any(map(str.isalnum, text)):
                tags.setdefault(text, Tag(text, kind[1].lower() if kind else None))
            opening = None
    return list(tags.values())


def _without_html_code(text: str) -> str:
    return re.sub(r"(?is)<(code|pre)>(?:(?!</?\1>).)*+</\1>", lambda found: " " * len(found[0]), text)


def _without_code(reply: str) -> Iterator[str]:
    """The reply in pieces, with spaces in place of code, so that every position stays the same."""
    paragraph: list[str] = []
    fence, fence_column, list_column = "", 0, 0
    for line in re.findall(r"[^\n]*\n|[^\n]+", reply):
        lead = _LEAD.match(line)
        assert lead
        content, column = line[lead.end() :].rstrip(), len(lead[0].expandtabs(4))
        indent = column - len(lead[1] or "")
        if fence:
            if content.startswith(fence) and not content.strip(fence[0]) and not lead[1] and column < fence_column + 4:
                fence = ""
            yield " " * len(line)
            continue
        if content and not paragraph and indent >= list_column + 4:
            yield " " * len(line)
            continue
        opened = _FENCE.match(content)
        # A stray backtick in one list item or tag must not pair with one in the next.
        if opened or lead[1] or not content or content.startswith("#") or _TAG.match(content):
            yield _without_spans("".join(paragraph))
            paragraph = []
        if lead[1] or (content and not paragraph and indent < list_column):
            list_column = column if lead[1] else 0
        if opened:
            fence, fence_column = opened[0], column
        if opened or not content:
            yield " " * len(line)
        else:
            paragraph.append(line)
    yield _without_spans("".join(paragraph))


def _without_spans(paragraph: str) -> str:
    """Blank each inline code span: a run of backticks up to the next run of the same length."""
    runs = [run.span() for run in re.finditer("`+", paragraph)]
    ahead: dict[int, deque[int]] = defaultdict(deque)
    for start, end in runs:
        ahead[end - start].append(end)
    pieces, done = [], 0
    for start, end in runs:
        closers = ahead[end - start]
        closers.popleft()
        if start >= done and closers and paragraph[start - 1 : start] != "\\":
            pieces += [paragraph[done:start], " " * (closers[0] - start)]
            done = closers[0]
    return "".join(pieces) + paragraph[done:]
