"""Edits to JSON text, with or without comments, that change only the characters of the entry concerned."""

import json
import re
from typing import Any, NamedTuple

Keys = tuple[str | int, ...]

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[}}\]])")
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def load(text: str, *, comments: bool = False) -> Any:
    return json.loads(_plain(text) if comments else text) if text.strip() else {}


def put(text: str, keys: Keys, value: Any) -> str:
    """Replace the value at `keys`, or add it at the end of its parent, which must exist."""
    if not text.strip():
        return json.dumps({keys[0]: value}, indent=2, ensure_ascii=False) + "\n"
    opening, members, closing = _parent(_plain(text), keys)
    unit = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    step = unit[1] if unit else "  "
    one_line = bool(members) and "\n" not in text[opening : members[0].start]
    margin = _margin(text, members[-1].start) if members else _margin(text, opening) + step
    written = json.dumps(value, indent=None if one_line else step, ensure_ascii=False).replace("\n", "\n" + margin)
    if old := _named(members, keys[-1]):
        return text[: old.value_start] + written + text[old.end :]
    if isinstance(keys[-1], str):
        written = f"{json.dumps(keys[-1])}: {written}"
    if one_line:
        return f"{text[: members[-1].end]}, {written}{text[members[-1].end :]}"
    tail = len(text[:closing].rstrip())  # after any comment that follows the last member
    if not members:
        gap = "" if "\n" in text[tail:closing] else "\n" + _margin(text, opening)
        return f"{text[:tail]}\n{margin}{written}{gap}{text[tail:]}"
    last = members[-1].end
    if "," in _blank(_COMMENT, text[last:closing]):
        return f"{text[:tail]}\n{margin}{written},{text[tail:]}"
    return f"{text[:last]},{text[last:tail]}\n{margin}{written}{text[tail:]}"


def delete(text: str, keys: Keys) -> str:
    """Take out the entry at `keys` with one comma. Comments around it stay."""
    opening, members, closing = _parent(_plain(text), keys)
    member = _named(members, keys[-1])
    assert member
    place = members.index(member)
    bare = _blank(_COMMENT, text)
    comma = bare.find(",", member.end, members[place + 1].start if member != members[-1] else closing)
    if comma < 0 and place:
        comma = bare.find(",", members[place - 1].end)
    start = len(text[: member.start].rstrip())
    if not text[member.end :].lstrip(" \t,").startswith(("\n", "\r")) and "\n" in text[start : member.start]:
        start = member.start  # More follows on this line, and the break before it may end a comment.
    cuts = sorted([(start, member.end), *([(comma, comma + 1)] if comma >= 0 else [])], reverse=True)
    if len(members) == 1 and not (text[opening + 1 : start] + text[member.end : closing]).strip(" \t\r\n,"):
        cuts = [(opening + 1, closing)]
    for first, last in cuts:
        text = text[:first] + text[last:]
    return text


def _plain(text: str) -> str:
    """Strict JSON in which everything stands where it does in `text`."""
    return _blank(_TRAILING_COMMA, _blank(_COMMENT, text))


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text)


def _parent(plain: str, keys: Keys) -> tuple[int, list[_Member], int]:
    """Where the object or list that holds `keys` opens, what it contains, and where it closes."""
    opening = plain.index("{")
    members, closing = _members(plain, opening)
    for key in keys[:-1]:
        member = _named(members, key)
        assert member
        opening = member.value_start
        members, closing = _members(plain, opening)
    return opening, members, closing


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    members: list[_Member] = []
    start = _next_token(plain, opening + 1)
    while plain[start] not in "}]":
        key, value_start = len(members), start
        if plain[opening] == "{":
            key, after_key = _DECODER.raw_decode(plain, start)
            value_start = _next_token(plain, after_key)
        end = _DECODER.raw_decode(plain, value_start)[1]
        members.append(_Member(key, start, value_start, end))
        start = _next_token(plain, end)
    return members, start


def _named(members: list[_Member], key: str | int) -> _Member | None:
    """Of a key that is given twice, parsers take the last."""
    return next((member for member in reversed(members) if member.key == key), None)


def _next_token(plain: str, position: int) -> int:
    gap = _BETWEEN.match(plain, position)
    assert gap
    return gap.end()


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]
