"""The `<remember>…</remember>` tags of an agent's reply. A tag that is merely quoted in code does not count."""

import re
from typing import NamedTuple

_TAG = re.compile(r"(?<!\\)<(/?)remember(\s[^<>]{0,200})?>", re.IGNORECASE)
_TYPE = re.compile(r"""\btype\s*=\s*["']?(\w+)""", re.IGNORECASE)


class Tag(NamedTuple):
    text: str
    type: str | None  # as in <remember type="user">


def typed_tags(reply: str) -> list[Tag]:
    """In order, and once each."""
    reply = reply.replace("\r\n", "\n")
    marks = list(_TAG.finditer(reply))
    if not marks:
        return []
    from pipeline.text.markdown import without_code

    tags: dict[str, Tag] = {}
    opening = None
    for mark in _TAG.finditer(without_code(reply, marks[-1].start())):
        if not mark[1]:
            opening = mark  # An earlier one that was never closed was only a mention.
        elif opening:
            text = reply[opening.end() : mark.start()].strip()
            kind = _TYPE.search(opening[2] or "")
            if any(map(str.isalnum, text)):
                tags.setdefault(text, Tag(text, kind[1].lower() if kind else None))
            opening = None
    return list(tags.values())
