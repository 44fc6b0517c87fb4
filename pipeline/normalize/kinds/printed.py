"""Printed pages as inert Markdown: headings, paragraphs, lists and tables, from where each piece of text lies."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from pipeline.normalize.kinds.reading_order import Piece, Row, regions, runs_leftward, without_furniture
from pipeline.normalize.kinds.speech import running_text, split_wall
from pipeline.text.markup import inert, markdown_table

_BULLET = r"[•◦▪▫■●○‣⁃∙·*–\uf0a7\uf0b7\uf0d8-]"
_MARKER = re.compile(rf"(?:{_BULLET}|[☐☑☒]|\d{{1,3}}[.)]|\(?(?:[a-z]|[ivx]{{1,4}}|\d{{1,2}})\))(?: |$)|•")
_ENDS = re.compile(r"[.!?:…。！？؟][\"'”’)」]?(?:\^\d+)?$")
_WORD = re.compile(r"[^\W\d_]+")
_AFTER_SUSPENDED = {"and", "or", "to", "und", "oder", "bzw", "sowie", "en", "of", "och", "og"}
_HEADING = 1.18
_MOST_COLUMNS = 40


@dataclass
class _Paragraph:
    lines: list[Piece]
    is_close: bool
    """Whether it stands right under the one before."""


def markdown(pages: Sequence[Sequence[Piece]]) -> str:
    pages, furniture = without_furniture(pages)
    everything = [piece for page in pages for piece in page]
    size = median(piece.size for piece in everything for _ in piece.text[::10]) if everything else 0
    blocks: list[_Paragraph | list[list[list[Piece]]]] = []
    for rows in (region for page in pages for region in regions(page)):
        found = list(_blocks(rows))
        # A sentence goes on in the next column or on the next page, past any footnotes.
        if isinstance(first := found[0], _Paragraph) and (cut_off := _cut_off(blocks[-8:], first.lines[0])):
            cut_off.lines += first.lines
            del found[0]
        blocks += found
    spelling = _Spelling(everything)
    written, was_line = [], False
    for block in blocks:
        text = _paragraph(block, spelling, size) if isinstance(block, _Paragraph) else _table(block, spelling)
        is_line = isinstance(block, _Paragraph) and text[:1] != "#" and (len(block.lines) == 1 or _is_item(block.lines))
        written += ["\n" if is_line and was_line and getattr(block, "is_close", False) else "\n\n", text]
        was_line = is_line
    return unicodedata.normalize("NFC", "\n\n".join(["".join(written), *map(inert, furniture)]).strip())


def _cut_off(blocks: Sequence[object], line: Piece) -> _Paragraph | None:
    for block in reversed(blocks):
        if not isinstance(block, _Paragraph):
            break
        last = block.lines[-1]
        if last.size > line.size * (0.7 if line.place is None else 0.95):
            return block if _goes_on(line) and not _ENDS.search(last.text) and len(last.text.encode()) > 20 else None
    return None


def _is_item(lines: Sequence[Piece]) -> bool:
    return bool(_MARKER.match(lines[0].text))


def _goes_on(line: Piece) -> bool:
    return line.text[0].isalpha() and not line.text[0].isupper() and not _MARKER.match(line.text)


def _blocks(rows: list[Row]) -> Iterator[_Paragraph | list[list[list[Piece]]]]:
    rows = [[_merged(row[:2]), *row[2:]] if _MARKER.fullmatch(row[0].text) else row for row in rows]
    width = max(row[-1].right for row in rows) - min(row[0].left for row in rows)
    lines: list[Piece] = []
    start = 0
    while start < len(rows):
        if table := _table_from(rows, start):
            yield from _paragraphs(lines, width)
            yield table
            lines = []
        else:
            lines.append(_merged(rows[start]))
        start += len(table) or 1
    yield from _paragraphs(lines, width)


def _merged(row: Row) -> Piece:
    texts = [piece.text for piece in row]
    text = " ".join(texts[::-1] if runs_leftward("".join(texts)) else texts)
    return max(row, key=lambda piece: len(piece.text))._replace(text=text, left=row[0].left, right=row[-1].right)


def _table_from(rows: list[Row], start: int) -> list[list[list[Piece]]]:
    """The rows from `start` on whose pieces stand under each other, as cells. None unless two have several."""
    columns: list[tuple[float, float]] = []
    end = filled = start
    while end < len(rows) and len(rows[start]) > 1:
        row = rows[end]
        wider = _overlaid([*columns, *((piece.left, piece.right) for piece in row)])
        is_far = end > start and row[0].top - rows[end - 1][0].bottom > (3 if len(row) > 1 else 1) * row[0].size
        if is_far or not max(2, len(columns), len(row) - 1) <= len(wider) <= _MOST_COLUMNS or end - filled > 8:
            break
        columns, end = wider, end + 1
        if len(row) > 1 or row[0].left > columns[0][1]:
            filled = end
    if sum(len(row) > 1 for row in rows[start:filled]) < 2:
        return []
    lefts = [left for left, _ in _overlaid([(p.left, p.right) for row in rows[start:filled] for p in row])]
    table: list[list[list[Piece]]] = [[[] for _ in lefts] for _ in range(start, filled)]
    for cells, row in zip(table, rows[start:filled], strict=True):
        for piece in row:
            cells[bisect_right(lefts, piece.left) - 1].append(piece)
    return table


def _overlaid(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for left, right in sorted(spans):
        if merged and left <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], right)
        else:
            merged.append((left, right))
    return merged


def _paragraphs(lines: list[Piece], width: float) -> Iterator[_Paragraph]:
    steps = sorted((b.middle - a.middle) / max(a.size, b.size) for a, b in pairwise(lines))
    usual = min(steps[len(steps) // 4], 2.5 if len(steps) > 3 else 1.5) if steps else 0
    groups: list[list[Piece]] = []
    for last, line in zip([None, *lines], lines, strict=False):
        if last and _are_close(last, line, usual):
            groups[-1].append(line)
        else:
            groups.append([line])
    wrapped_at = [last.right for group in groups for last, line in pairwise(group) if _goes_on(line)][:100]
    for group in groups:
        left, right = min(line.left for line in group), max(line.right for line in group)
        # Lines that a program broke reach the margin, or go on in lower case.
        is_wrapped = sum(map(_goes_on, group[1:])) > len(group) / 5 or _is_justified(group)
        is_wrapped |= sum(abs(edge - right) < group[0].size for edge in wrapped_at) > 1
        least = 0 if is_wrapped and len(group) > 2 else width * 0.4
        paragraph = _Paragraph([group[0]], is_close=False)
        for last, line in pairwise(group):
            room = last.left - left if runs_leftward(last.text) else right - last.right
            first_word = (line.right - line.left) * (len(line.text.split()[0][:25]) + 2) / len(line.text)
            is_full = room < first_word + (right - left) / 10 and right - left > max(least, 9 * line.size)
            is_full |= _goes_on(line) and len(last.text.encode()) > 60 and not _ENDS.search(last.text)
            is_item = _is_item([line]) and (_is_item(paragraph.lines) or _ENDS.search(last.text) or not is_full)
            is_new = not is_wrapped or (_ENDS.search(last.text) and room > first_word)
            if is_item or not (re.search(r"\w[-\xad]$", last.text) or (is_full and (_goes_on(line) or not is_new))):
                yield paragraph
                paragraph = _Paragraph([], is_close=True)
            paragraph.lines.append(line)
        yield paragraph


def _are_close(last: Piece, line: Piece, usual: float) -> bool:
    larger = max(last.size, line.size)
    is_alike = line.place is None or min(last.size, line.size) > 0.87 * larger
    return is_alike and line.middle - last.middle < max(usual * (1.4 if line.place is None else 1.2), 1.3) * larger


def _is_justified(lines: Sequence[Piece]) -> bool:
    return (
        len(lines) > 2
        and sum(abs(a.right - b.right) < a.size / 5 for a, b in pairwise(lines)) >= len(lines) / 2 - 1 > 0
    )


class _Spelling:
    """Whether a hyphen at the end of a line belongs to the word, going by how the document spells elsewhere."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        text = "\n".join(piece.text for piece in pieces).lower()
        broken = r"(?<![^\W\d_])([^\W\d_]++)-\n([^\W\d_]+)"
        self._words = set(re.findall(r"[^\W\d_]+(?:-[^\W\d_]+)*", re.sub(broken, " ", text)))
        self._breaks_words = any(a + b in self._words for a, b in re.findall(broken, text))

    def joined(self, lines: Sequence[Piece]) -> str:
        breaks_words = self._breaks_words or _is_justified(lines)
        parts = [lines[0].text]
        for line in lines[1:]:
            last, rest = parts[-1], line.text
            if last.endswith("\xad") or (re.search(r"\S-$", last) and rest.split()[0] not in _AFTER_SUSPENDED):
                parts[-1] = last[:-1] if self._is_break(last.split()[-1], rest, breaks_words) else last
            elif not re.search(r"://\S*[/=_]$", last[-300:]) or not re.match(r"\S*[/=_.]\w", rest):
                parts[-1] = running_text([last, rest[0]])[:-1]
            parts.append(rest)
        return "".join(parts).replace("\xad", "")

    def _is_break(self, last: str, rest: str, breaks_words: bool) -> bool:
        before, after = re.search(r"(?:^\W*|(?<=\w-))([^\W\d_]{2,})-$", last[-80:]), _WORD.match(rest)
        if not before or not after or after[0].isupper() != before[1].isupper() or after[0].istitle() or "/" in last:
            return last.endswith("\xad")
        head, tail = before[1].lower(), after[0].lower()
        if head + tail in self._words or f"{head}-{tail}" in self._words:
            return head + tail in self._words
        return breaks_words and not (head in self._words and tail in self._words and min(len(head), len(tail)) > 3)


def _paragraph(paragraph: _Paragraph, spelling: _Spelling, size: float) -> str:
    text, first = spelling.joined(paragraph.lines), paragraph.lines[0]
    if first.place is not None and first.size > size * _HEADING and len(text) < 150 and _WORD.search(text):
        return f"## {inert(text)}"
    if bullet := re.match(rf"(?:{_BULLET} |•)\s*(?=\S)", text):
        return f"- {inert(text[bullet.end() :])}"
    return "\n\n".join(map(inert, [text] if _is_item([first]) else split_wall(text)))


def _table(table: list[list[list[Piece]]], spelling: _Spelling) -> str:
    rows: list[list[list[Piece]]] = []
    for row in table:
        cells = [[_merged(cell)] if cell else [] for cell in row]
        pairs = [(above, cell) for above, cell in zip(rows[-1] if rows else cells, cells, strict=True) if cell]
        wraps = all(above and (_goes_on(cell[0]) or above[-1].text[-1] in ",-") for above, cell in pairs)
        if rows and wraps and len(pairs) < sum(map(bool, rows[-1])) and (len(pairs) == 1 or not cells[0]):
            for above, cell in pairs:
                above += cell
        else:
            rows.append(cells)
    return markdown_table([[inert(spelling.joined(cell)) if cell else "" for cell in row] for row in rows])
