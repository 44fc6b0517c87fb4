"""Cutting a note into passages that keep their line numbers."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# In bytes, so that a passage says about as much in Chinese as in English.
PASSAGE_BYTES = 500
_LONGEST_LINE_BYTES = PASSAGE_BYTES * 3 // 2
_SHORTEST_BYTES = PASSAGE_BYTES // 3
_BREAKS = r"(?<=[.!?;] )|(?<=[。！？；।])", r"(?<=\s)", rf"(?s)(.{{1,{PASSAGE_BYTES // 4}}})"


class Passage(NamedTuple):
    first_line: int
    last_line: int
    text: str


def split_passages(lines: Sequence[str], first_line: int = 1) -> list[Passage]:
    """Whole lines, and sentences of very long ones. A heading opens a passage, unless the last is still short."""
    passages: list[Passage] = []
    pieces: list[str] = []
    size = start = end = 0
    for number, line in enumerate(lines, first_line):
        if not line.strip():
            continue
        length = len(line.encode())
        for piece in (line,) if length <= _LONGEST_LINE_BYTES else _pieces(line, _BREAKS):
            width = length if piece is line else len(piece.encode())
            if size > _SHORTEST_BYTES and (size + width > PASSAGE_BYTES or piece.startswith("#")):
                passages.append(Passage(start, end, "".join(pieces)))
                pieces, size = [], 0
            if not pieces:
                start = end = number
            pieces.append("\n" * (number - end) + piece)
            size, end = size + width, number
    if pieces:
        passages.append(Passage(start, end, "".join(pieces)))
    return passages


def _pieces(text: str, breaks: Sequence[str]) -> Iterator[str]:
    """Cut at sentences, then at spaces where that is not enough, then anywhere."""
    for piece in filter(None, re.split(breaks[0], text)):
        if len(piece.encode()) > _LONGEST_LINE_BYTES:
            yield from _pieces(piece, breaks[1:])
        else:
            yield piece
