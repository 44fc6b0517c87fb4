"""Where text lies on a page, made into the rows that a reader goes through: column by column, without furniture."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from statistics import median
from typing import NamedTuple

PAGE_HEIGHT = 1000
"""The unit of a page's coordinates is a thousandth of its height."""

_MARGIN = 130
_MOST_GUTTERS, _MOST_SPLITS = 6, 8
_PAGE_NUMBER = re.compile(
    r"(?i)^[-–— \[(]*(\d{1,4})[-–— \])]*$|\b(?:page|seite|p[aá]gina|sida|side|strona|стр\.|p\.) ?(\d{1,4})\b"
    r"|(?:^|[|·•–—-] )(\d{1,4})(?: ?/ ?| of | von | de | sur )\d{1,4}$|[|·•–—] (\d{1,4})$"
)


class Piece(NamedTuple):
    """Words on one line, with no wide gap between them."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    place: int | None = None
    """Its turn in the order in which the page was drawn. None if it was recognised in a picture."""

    @property
    def size(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


Row = list[Piece]


def rows_of(pieces: Sequence[Piece]) -> list[Row]:
    rows: list[Row] = []
    for piece in sorted(pieces, key=lambda each: each.middle):
        if rows and piece.middle - rows[-1][0].middle < min(piece.size, rows[-1][0].size) * 0.55:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [sorted(row, key=lambda each: each.left) for row in rows]


def regions(pieces: Sequence[Piece], splits: int = _MOST_SPLITS) -> Iterator[list[Row]]:
    """What is above columns, each column, and what is below them."""
    found = max(_columns(pieces), key=lambda sides: sum(map(len, sides)), default=None) if splits else None
    if found is None:
        yield from [rows_of(pieces)] if pieces else []
        return
    inside = {*found[0], *found[1]}
    top = min(piece.middle for piece in inside)
    rest = [piece for piece in pieces if piece not in inside]
    sides = found[::-1] if runs_leftward(" ".join(piece.text for piece in inside)) else found
    for part in ([p for p in rest if p.middle < top], *sides, [p for p in rest if p.middle >= top]):
        yield from regions(part, splits - 1)


def runs_leftward(text: str) -> bool:
    return 2 * len(re.findall("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]", text)) > sum(map(str.isalpha, text))


def _columns(pieces: Sequence[Piece]) -> Iterator[tuple[Row, Row]]:
    """The two sides of each gap that runs down between columns of text, rather than those of a table."""
    size = median(piece.size for piece in pieces) if pieces else 1
    rows = rows_of(pieces)
    starts = defaultdict(list)
    for piece in pieces:
        starts[round(piece.left / size)].append(piece.left)
    for lefts in sorted(starts.values(), key=len, reverse=True)[:_MOST_GUTTERS]:
        for gutter in (min(lefts) + size * 0.2, min(lefts) - size * 0.6) if len(lefts) > 2 else ():
            for stretch in _stretches(rows, gutter, size):
                left = [piece for piece in stretch if piece.left + piece.right < 2 * gutter]
                right = [piece for piece in stretch if piece.left + piece.right >= 2 * gutter]
                if len(left) > 2 and len(right) > 2 and _are_columns(left, right):
                    yield left, right


def _stretches(rows: list[Row], gutter: float, size: float) -> Iterator[Row]:
    stretch: Row = []
    for row in rows:
        crosses = any(piece.left + size * 0.3 < gutter < piece.right - size * 0.3 for piece in row)
        if crosses or (stretch and row[0].top - stretch[-1].bottom > 2.5 * size):
            yield stretch
            stretch = []
        stretch += [] if crosses else row
    yield stretch


def _are_columns(left: Row, right: Row) -> bool:
    flowing = _flows([row[-1] for row in rows_of(left)]) + _flows([row[0] for row in rows_of(right)])
    share_lines = len(rows_of(left + right)) < max(len(rows_of(left)), len(rows_of(right))) * 1.25
    drawn = sorted((piece.place, side) for side in (0, 1) for piece in (left, right)[side] if piece.place is not None)
    if not drawn:
        return flowing == 2 or (flowing == 1 and not share_lines)
    turns = sum(before[1] != after[1] for before, after in pairwise(drawn))
    # A table is drawn row by row, and columns one after the other.
    return flowing >= (1 if turns <= 2 else 2) and (turns <= 2 or turns >= min(len(left), len(right)) >= 8)


def _flows(lines: Row) -> bool:
    """Whether these look like the lines of paragraphs: long, about equally so, and going on in mid-sentence."""
    widths = sorted(line.right - line.left for line in lines)
    full = [line for line in lines if line.right - line.left > widths[len(widths) * 3 // 4] * 0.75]
    going_on = sum(line.text[0].isalpha() and not line.text[0].isupper() for line in full)
    is_long = bool(full) and median(len(line.text.encode()) for line in full) >= 20
    return is_long and len(full) >= max(2, len(lines) / 2) and going_on >= len(full) / 3


def without_furniture(pages: Sequence[Sequence[Piece]]) -> tuple[list[Row], list[str]]:
    """The pages without their numbers, running heads and footers, and once each what those said besides."""
    keys = [{piece: _key(piece, number) for piece in _in_margins(page)} for number, page in enumerate(pages)]
    seen = Counter(key for page in keys for key in set(page.values()))
    kept: list[Row] = []
    said: dict[str, str] = {}
    for page, keyed in zip(pages, keys, strict=True):
        repeated = {piece for piece, key in keyed.items() if seen[key] > 1}
        # A table's last row may have a cell that repeats, but not all of them. A page's number marks its whole row.
        rows = [row for row in rows_of(list(keyed)) if {*row} <= repeated or _is_numbered(row, repeated)]
        furniture = [piece for row in rows for piece in row]
        for piece in furniture:
            if not kept and piece.middle < _MARGIN and not _PAGE_NUMBER.search(piece.text):
                said[keyed[piece][0]] = ""  # On the first page it is the letterhead.
                repeated.discard(piece)
            else:
                said.setdefault(keyed[piece][0], piece.text if re.search(r"\w", keyed[piece][0]) else "")
                repeated.add(piece)
        gone = repeated.intersection(furniture)
        kept.append([piece for piece in page if piece not in gone])
    return kept, list(filter(None, said.values()))


def _is_numbered(row: Row, repeated: set[Piece]) -> bool:
    return len(row) <= 3 and any(piece in repeated and _PAGE_NUMBER.search(piece.text) for piece in (row[0], row[-1]))


def _in_margins(page: Sequence[Piece]) -> Iterator[Piece]:
    """The rows at the top and at the foot that a gap parts from the rest."""
    rows = rows_of(page)
    for edge in (rows, rows[::-1]):
        outer = list(takewhile(lambda row: not _MARGIN < row[0].middle < PAGE_HEIGHT - _MARGIN, edge[:5]))
        gaps = [n for n, (a, b) in enumerate(pairwise(edge[: len(outer) + 1]), 1) if _are_apart(a[0], b[0])]
        for row in outer[: max(gaps, default=0)]:
            yield from row


def _are_apart(one: Piece, other: Piece) -> bool:
    return abs(one.middle - other.middle) > 1.8 * min(one.size, other.size)


def _key(piece: Piece, page: int) -> tuple[str, int, int]:
    """Equal for the same words at the same height, with a number that goes up as the pages do."""
    found = _PAGE_NUMBER.search(piece.text)
    offset = int(next(filter(None, found.groups()))) - page if found else 0
    text = re.sub(r"^\W*(?:/|of|von|de|sur) ?\d+$", "", _PAGE_NUMBER.sub("", piece.text))
    return text, offset, round(piece.middle / 25)
