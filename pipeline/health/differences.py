"""How the two versions of a file differ, for a person to read or to merge."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from pipeline.health.conflicts import Versions
from pipeline.vault.masking import mask
from pipeline.vault.text import decode, encoding_of, unix_lines

MARKERS = ("<<<<<<< original", "=======", ">>>>>>> copy")

_CONTEXT_LINES = 2
_MOST_LINES_MATCHED = 2000
"""Matching lines takes quadratic time or worse. A longer stretch of changes is shown as one."""


class Change(NamedTuple):
    """Line numbers, counted from zero."""

    original: range
    copy: range


class Difference(NamedTuple):
    summary: str
    lines: list[str]
    """Masked. `-` starts a line that only the original has, `+` one that only the copy has."""


def compare(versions: Versions) -> Difference:
    original, copy = versions
    if original == copy:
        return Difference("the two are identical", [])
    if not is_text(versions):
        other = "is gone" if original is None else f"has {len(original):,}"
        return Difference(f"not text: the copy has {len(copy):,} bytes and the original {other}", [])
    before, after = _texts(versions)
    changes = _changes(_lines(before), _lines(after))
    # Compared as written and shown masked, so that a changed credential is still seen to have changed.
    lines = _hunks(changes, _lines(mask(before)), _lines(mask(after)))
    if original is None:
        return Difference("the original is gone: it was deleted, moved or filed", lines)
    if not changes:
        return Difference("the same text; only the encoding or the line ends differ", [])
    removed, added = (sum(len(change[side]) for change in changes) for side in (0, 1))
    return Difference(f"lines only in the original (-): {removed}; only in the copy (+): {added}", lines)


def is_text(versions: Versions) -> bool:
    return all(not data or encoding_of(data) for data in versions)


def with_markers(versions: Versions) -> str:
    """Both versions in one text, for a person to edit. Not masked: it becomes the note."""
    before, after = map(_lines, _texts(versions))
    lines, position = [], 0
    for ours, theirs in _changes(before, after):
        lines += before[position : ours.start]
        lines += [
            MARKERS[0],
            *before[ours.start : ours.stop],
            MARKERS[1],
            *after[theirs.start : theirs.stop],
            MARKERS[2],
        ]
        position = ours.stop
    return "".join(f"{line}\n" for line in [*lines, *before[position:]])


def has_markers(text: str) -> bool:
    return bool(re.search(f"(?m)^(?:{MARKERS[0]}|{MARKERS[2]})", text))


def _texts(versions: Versions) -> tuple[str, str]:
    return unix_lines(decode(versions.original or b"")), unix_lines(decode(versions.copy))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _changes(before: list[str], after: list[str]) -> list[Change]:
    start = _common_start(before, after)
    tail = _common_start(before[start:][::-1], after[start:][::-1])
    old, new = before[start : len(before) - tail], after[start : len(after) - tail]
    if max(len(old), len(new)) > _MOST_LINES_MATCHED:
        return [Change(range(start, start + len(old)), range(start, start + len(new)))]
    return [
        Change(range(start + old_from, start + old_to), range(start + new_from, start + new_to))
        for tag, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]


def _common_start(one: list[str], other: list[str]) -> int:
    unequal = (number for number, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))


def _hunks(changes: list[Change], before: list[str], after: list[str]) -> list[str]:
    lines: list[str] = []
    shown = 0
    for number, (old, new) in enumerate(changes):
        start = max(shown, old.start - _CONTEXT_LINES)
        if start > shown or not lines:
            lines.append(f"@@ line {start + 1}")
        following = changes[number + 1].original.start if number + 1 < len(changes) else len(before)
        shown = min(old.stop + _CONTEXT_LINES, following)
        lines += [f"  {line}" for line in before[start : old.start]]
        lines += [f"- {line}" for line in before[old.start : old.stop]]
        lines += [f"+ {line}" for line in after[new.start : new.stop]]
        lines += [f"  {line}" for line in before[old.stop : shown]]
    return lines
