"""Word, PowerPoint, Excel, OpenDocument, RTF and EPUB. anydoc parses them; its Markdown is not inert, so ours is used.

Only `to_document` is called, which has no way to anydoc's hosted OCR.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from pipeline.normalize.kinds import Conversion, Original, Unconvertible, as_document, finished, require_short
from pipeline.normalize.kinds.addresses import is_web_address
from pipeline.normalize.kinds.capped import capped
from pipeline.normalize.kinds.html.inline import Run, Style, line_of
from pipeline.normalize.kinds.office_marks import LEVEL, LOWERED, RAISED, with_marks
from pipeline.normalize.kinds.sheets import Workbook
from pipeline.normalize.kinds.table import table_of, title_amid_tables
from pipeline.normalize.scan import extension_of
from pipeline.text.markup import address, code_block, inert

if TYPE_CHECKING:
    import anydoc

_Rows = list[list[str]]

_POSITIONS = {RAISED: "sup", LOWERED: "sub", LEVEL: ""}
_MARK = re.compile(f"([{''.join(_POSITIONS)}])")
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5}
_ROMAN |= {"iv": 4, "i": 1}


def read(drop: Original) -> Conversion:
    body = capped(_text_of, drop.name, drop.data)
    return as_document("document", drop, body, title_amid_tables(drop, body))


def _text_of(name: str, data: bytes) -> str:
    import anydoc

    try:
        form = anydoc.format_from_bytes(data) or anydoc.format_from_extension(extension_of(name))
        data = with_marks(data)
        text = ""
        with suppress(anydoc.ConvertError):  # A marker can stretch a sheet past anydoc's limits.
            text = _in_slices(Workbook(data)) if form == "xlsx" else ""
        text = text or _markdown(anydoc.to_document(data, form), {})
    except anydoc.EncryptedError:
        raise Unconvertible("it is protected by a password") from None
    except anydoc.ResourceLimitError:
        raise Unconvertible("it is past the limits for a document, such as 2 million elements in one part") from None
    except anydoc.ConvertError:
        raise Unconvertible("it is damaged, or not what its name says") from None
    return finished(_MARK.sub("", text), name)


def _markdown(document: "anydoc.Document", sheets: dict[str, _Rows]) -> str:
    writer = _Writer({note.id: number for number, note in enumerate(document.notes, 1)}, sheets)
    notes = (f"\\[{number}\\] {writer.cell(note.blocks)}" for number, note in enumerate(document.notes, 1))
    return "\n\n".join([*writer.blocks(document.blocks), *notes])


def _in_slices(book: Workbook) -> str:
    """Empty if it must be read whole, as when a hidden column or a merged cell swallows a marker."""
    import anydoc

    def rows_of(document: "anydoc.Document") -> _Rows:
        return [row for block in document.blocks if block.table for row in _Writer({}, {}).rows(block.table)]

    if not book.sheets:
        return ""
    outline, characters = anydoc.to_document(book.outline(), "xlsx"), 0
    if (markers := rows_of(outline)) != [[marker] for marker, *_ in markers if marker in book.sheets]:
        return ""
    sheets: dict[str, _Rows] = {marker: [] for (marker,) in markers}
    for marker, rows in sheets.items():
        for piece in book.slices(marker):
            found = [row for row in rows_of(anydoc.to_document(piece, "xlsx")) if any(row)]
            if not found or found.pop()[0] != marker:
                return ""
            rows += found
            require_short(characters := characters + sum(len(cell) for row in found for cell in row))
        width = max(map(len, rows), default=0)
        for row in rows:
            row += [""] * (width - len(row))
    return _markdown(outline, sheets) if all(sheets.values()) else ""


class _Writer:
    def __init__(self, note_numbers: dict[str, int], sheets: dict[str, _Rows]) -> None:
        """`sheets` are the rows for which a marker stands."""
        self._note_numbers, self._sheets = note_numbers, sheets

    def blocks(self, blocks: Sequence["anydoc.Block"]) -> Iterator[str]:
        return filter(None, map(self._block, blocks))

    def cell(self, blocks: Sequence["anydoc.Block"]) -> str:
        return "; ".join(filter(None, (line for block in blocks for line in self._flat(block))))

    def _block(self, block: "anydoc.Block") -> str:
        match block.kind:
            case "heading":
                text = " ".join(self._lines(block.content or []))
                return text and f"{'#' * min(6, max(2, block.level or 2))} {text}"
            case "list" if block.list:
                return "\n".join(self._items(block.list))
            case "table" if block.table and block.table.kind == "layout":
                cells = (slot.cell for row in block.table.grid for slot in row if slot.cell)
                return "\n\n".join(text for cell in cells for text in self.blocks(cell.blocks))
            case "table" if block.table:
                rows = self.rows(block.table)
                return table_of(self._sheets[rows[0][0]] if self._sheets else rows)
            case "block_quote":
                return re.sub(r"(?m)^(?=.)|(?<=\n)", "> ", "\n\n".join(self.blocks(block.blocks or [])))
            case "code_block" | "math":
                return code_block(block.text) if block.text else ""
        return "\n".join(self._lines(block.content or []))

    def rows(self, table: "anydoc.Table") -> _Rows:
        return [[self.cell(cell.blocks) if (cell := slot.cell) else "" for slot in row] for row in table.grid]

    def _flat(self, block: "anydoc.Block") -> list[str]:
        if (content := block.content) is not None:
            return self._lines(content)
        if block.list:
            return [f"{inert(label)} {self.cell(item.blocks)}".strip() for label, item in _labelled(block.list)]
        if block.table:
            return [" · ".join(filter(None, row)) for row in self.rows(block.table)]
        return [inert(block.text or "") or self.cell(block.blocks or [])]

    def _items(self, items: "anydoc.List") -> Iterator[str]:
        for label, item in _labelled(items):
            if text := "\n".join(self.blocks(item.blocks)):
                # Markdown numbers a list itself, and a contract's "(b)" has to stay that.
                is_plain = items.marker == "decimal" and not item.marker_label
                mark, label = (f"{label} ", "") if is_plain else ("- ", line_of([(label, Style())]))
                yield mark + f"{label} {text}".lstrip().replace("\n", "\n" + " " * len(mark))

    def _lines(self, content: Sequence["anydoc.Inline"]) -> list[str]:
        lines: list[list[Run]] = [[]]
        position = ""
        for text, style in self._runs(content, ""):
            for piece in _MARK.split(text):
                if piece in _POSITIONS:
                    position = _POSITIONS[piece]
                elif piece == "\n":
                    lines.append([])
                elif piece:
                    placed = style._replace(position=style.position or position) if position else style
                    lines[-1].append((piece, placed))
        return [line for runs in lines if runs and (line := line_of(runs))]

    def _runs(self, content: Sequence["anydoc.Inline"], target: str) -> Iterator[Run]:
        for inline in content:
            match inline.kind:
                case "text" if style := inline.style:
                    emphasis = "**" if style.bold else "*" if style.italic else ""
                    yield inline.text or "", Style(target, style.strike, emphasis, style.code)
                case "link":
                    url = inline.target.value if inline.target else ""
                    yield from self._runs(inline.content or [], address(url) if is_web_address(url) else "")
                case "line_break":
                    yield "\n", Style()
                case "note_ref":
                    yield str(self._note_numbers.get(inline.note_id or "", "")), Style(position="note")
                case "checkbox":
                    yield "☑ " if inline.checked else "☐ ", Style()
                case "image":
                    yield f" (picture: {inline.alt}) " if inline.alt else " ", Style()
                case _:
                    yield inline.text or "", Style(target, is_code=inline.kind == "math")


def _labelled(items: "anydoc.List") -> Iterator[tuple[str, "anydoc.ListItem"]]:
    for number, item in enumerate(items.items, items.start):
        label = str(number)
        if "alpha" in items.marker and 0 < number < 1000:
            label = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
        elif "roman" in items.marker and 0 < number < 4000:
            label = _roman(number)
        label = label.upper() if items.marker.startswith("upper") else label
        yield "" if items.marker == "bullet" else item.marker_label or f"{label}.", item


def _roman(number: int) -> str:
    letters = ""
    for sign, value in _ROMAN.items():
        letters, number = letters + sign * (number // value), number % value
    return letters
