"""A large Excel workbook as copies that hold a few rows each, since anydoc takes 2 kB of memory for every cell.

Each copy has a marker in its first column, below its rows. That says which sheet a table is, and keeps the columns of
all copies in line: anydoc leaves out empty ones at the left.
"""

import re
from collections.abc import Iterator

from pipeline.normalize.kinds.office_marks import packed, unpacked

MARKER = "\ufdd3"
SLICE_BYTES = 1_000_000

_SHEET = re.compile(rb"(?s)(.*?<sheetData>)(.*)(</sheetData>.*)")
# In a copy, a row without a number is in another place, and a hidden one cannot hand its merged cell to the next.
_UPSETS_MERGES = re.compile(rb"""<row\b(?:(?![^<>]* r=)|[^<>]* hidden=["'][1t])""")
_CAN_HIDE = re.compile(rb"(?s)<(cols|mergeCells)\b[^<>]*(?<!/)>.*?</\1>")


class Workbook:
    def __init__(self, data: bytes) -> None:
        parts = unpacked(data)
        self._parts = parts if sum(map(len, parts.values())) > SLICE_BYTES else {}
        found = {name: _SHEET.match(part) for name, part in self._parts.items() if b"<sheetData>" in part}
        self.sheets = {
            f"{MARKER}{number}{MARKER}": (name, sheet)
            for number, (name, sheet) in enumerate(found.items())
            if sheet and not (b"<mergeCell " in sheet[3] and _UPSETS_MERGES.search(sheet[0]))
        }
        """By marker. Empty if the file is to be read whole."""

    def outline(self) -> bytes:
        """With its marker in place of each sheet's rows."""
        sheets = self.sheets.items()
        return self._with(
            {name: _CAN_HIDE.sub(b"", sheet[1] + _row(mark) + sheet[3]) for mark, (name, sheet) in sheets}
        )

    def slices(self, marker: str) -> Iterator[bytes]:
        name, sheet = self.sheets[marker]
        start, last = sheet.span(2)
        # A formatted, empty row may lie a million rows down, and the marker would be put below it.
        if (last_cell := sheet.string.rfind(b"</c>", start, last)) >= 0:
            last = sheet.string.find(b"</row>", last_cell, last) + len(b"</row>")
        while start < last:
            end = sheet.string.find(b"</row>", start + SLICE_BYTES, last)
            end = last if end < 0 else end + len(b"</row>")
            yield self._with({name: sheet[1] + sheet.string[start:end] + _row(marker) + sheet[3]})
            start = end

    def _with(self, changed: dict[str, bytes]) -> bytes:
        return packed(self._parts | {name: sheet[1] + sheet[3] for name, sheet in self.sheets.values()} | changed)


def _row(marker: str) -> bytes:
    return f'<row><c t="inlineStr"><is><t>{marker}</t></is></c></row>'.encode()
