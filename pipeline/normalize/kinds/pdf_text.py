"""What a reader sees on one page of a PDF, and where: its letters, and what was typed into it."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pypdfium2 import PdfPage, raw

from pipeline.normalize.kinds.html.inline import raised
from pipeline.normalize.kinds.reading_order import PAGE_HEIGHT, Piece, runs_leftward

_WIDE_GAP = 1.0  # In ems.
_FEW_LETTERS = 300
_LARGE_PICTURE = 0.15
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fdf]+")
_UNREADABLE = re.compile("[\x00-\x08\x0e-\x1f\ufffd\ue000-\uf8ff]")
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_NO_COMMENTS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)


class _Letter(NamedTuple):
    """Measured along its own line, which is turned by `angle`."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    angle: int


_SPACE = _Letter(" ", 0, 0, 0, 0, 0)


@dataclass
class _Run:
    letters: list[_Letter]
    left: float
    right: float
    body: _Letter
    """One of its largest letters."""


def pieces_on(page: PdfPage) -> list[Piece]:
    """Text that lies at another angle than most, such as a watermark, is put below the page."""
    runs = list(_runs(_letters(page)))
    angles = [angle for angle, _ in Counter(run.body.angle for run in runs for _ in run.letters).most_common()] or [0]
    boxes = {angle: _turned(page.get_bbox(), angle) for angle in angles}
    scale = PAGE_HEIGHT / max(boxes[angles[0]][3] - boxes[angles[0]][1], 1)

    def piece(text: str, left: float, right: float, baseline: float, size: float, angle: int, place: int) -> Piece:
        bottom = (boxes[angle][3] - baseline) * scale + angles.index(angle) * 2 * PAGE_HEIGHT
        text = " ".join(_UNREADABLE.sub("", re.sub("^[\uf0a7\uf0b7\uf0d8]", "•", text)).split())
        return Piece(text, left * scale, bottom - size * scale, right * scale, bottom, place)

    pieces = [piece(_text_of(run), run.left, run.right, *run.body[3:], place) for place, run in enumerate(runs)]
    size = min([12, *sorted(run.body.size for run in runs)[len(runs) // 2 :][:1]])
    for text, rectangle in _typed_in(page):
        left, bottom, right, top = _turned(rectangle, angles[0])
        baseline = max((top + bottom - size * 0.7) / 2, top - size * 1.3)
        right = min(right, left + len(text) * size / 2)
        pieces.append(piece(text, left, right, baseline, size, angles[0], len(pieces)))
    # Bold is sometimes made by printing twice.
    once = {(each.text, round(each.left), round(each.top)): each for each in pieces if each.text and each.size > 0}
    return list(once.values())


def comments_on(page: PdfPage) -> list[str]:
    """Sticky notes, and remarks on what was highlighted."""
    kinds = (*_NO_COMMENTS, raw.FPDF_ANNOT_FREETEXT)
    return [text for note, kind in _annotations(page) if kind not in kinds and (text := _contents(note))]


def is_scan(page: PdfPage, pieces: list[Piece]) -> bool:
    """Whether it shows more than its letters say: a picture under a stamp, or print that is only shapes."""
    letters = sum(len(piece.text) for piece in pieces)
    if letters >= _FEW_LETTERS:
        return False
    width, height = page.get_size()
    pictured, shapes = 0.0, 0
    for shown in page.get_objects():
        shapes += shown.type in (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_TEXT)
        if shown.type == raw.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = _outermost(shown).get_bounds()
            pictured += (right - left) * (top - bottom)
    most_pictured, spare_shapes = (_LARGE_PICTURE * width * height, 50) if letters else (0, 2)
    return pictured > most_pictured or shapes > 3 * letters + spare_shapes


def _outermost(shown: Any) -> Any:
    """The bounds of what is inside a form are not the page's."""
    return _outermost(shown.container) if shown.container else shown


def _turned(box: tuple[float, ...], angle: int) -> tuple[float, float, float, float]:
    if not angle:
        return box[0], box[1], box[2], box[3]
    turn = complex(math.cos(math.radians(angle)), -math.sin(math.radians(angle)))
    corners = [complex(x, y) * turn for x in box[::2] for y in box[1::2]]
    xs, ys = [corner.real for corner in corners], [corner.imag for corner in corners]
    return min(xs), min(ys), max(xs), max(ys)


def _letters(page: PdfPage) -> list[_Letter]:
    """Nothing if most are in a font that does not say which letters its shapes are."""
    owner = page.get_textpage()
    text, box, matrix, x, y = owner.raw, raw.FS_RECTF(), raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    letters: list[_Letter] = []
    line, style, unknown = None, (0.0, 1.0, 0), 0
    for index in range(owner.count_chars()):
        # PDFium gives a hyphen at the end of a line a code of its own.
        code = raw.FPDFText_GetUnicode(text, index)
        letter = "-" if code in (2, 0xFFFE) else chr(min(code, 0x10FFFF))
        if letter.isspace():
            letters.append(_SPACE)
            continue
        raw.FPDFText_GetLooseCharBox(text, index, box)
        if line != (line := (box.top, box.bottom)):  # Otherwise as the letter before, which saves most of the time.
            raw.FPDFText_GetMatrix(text, index, matrix)
            raw.FPDFText_GetCharOrigin(text, index, x, y)
            degrees = math.degrees(math.atan2(matrix.b, matrix.a)) if math.isfinite(matrix.a + matrix.b) else 0
            angle = round(degrees / 45) * 45 % 360
            size = abs(raw.FPDFText_GetFontSize(text, index)) * math.hypot(matrix.c, matrix.d)
            style = _turned((x.value, y.value) * 2, angle)[1], max(size, 1), angle
        left, _, right, _ = _turned((box.left, box.bottom, box.right, box.top), style[2])
        if style[2] % 90:  # The box of a slanting letter is an upright one, and so too wide by the letter's height.
            left, right = left + style[1] / 2, max(left + style[1] / 2, right - style[1] / 2)
        if math.isfinite(left + right + style[0] + style[1]):
            unknown += index % 8 == 0 and raw.FPDFText_HasUnicodeMapError(text, index) == 1
            letters.append(_Letter(letter, left, right, *style))
            # A font's own raised digits, as in m², may call themselves plain ones.
            if letter.isdecimal() and _turned(owner.get_charbox(index), style[2])[1] - style[0] > style[1] / 4:
                letters[-1] = _Letter(letter, left, right, style[0] + style[1] / 3, style[1] * 0.6, style[2])
    owner.close()
    return [] if unknown * 8 > len(letters) / 2 > 8 else letters


def _runs(letters: list[_Letter]) -> Iterator[_Run]:
    run = None
    for letter in letters:
        if run and (letter.text == " " or _continues(run, letter)):
            run.letters.append(letter)
            if letter.size:
                run.left, run.right = min(run.left, letter.left), max(run.right, letter.right)
                run.body = letter if letter.size > run.body.size else run.body
        elif letter.size:
            yield from [run] if run else []
            run = _Run([letter], letter.left, letter.right, letter)
    yield from [run] if run else []


def _continues(run: _Run, letter: _Letter) -> bool:
    size = max(run.body.size, letter.size)
    if letter.angle != run.body.angle or abs(letter.baseline - run.body.baseline) > size * 0.6:
        return False
    if -size < letter.left - run.right < size * _WIDE_GAP:
        return True
    # Text that runs leftward may hold a number or a name that does not, and the other way round.
    is_mixed = runs_leftward(letter.text) or any(runs_leftward(each.text) for each in run.letters[-30:])
    is_number = not runs_leftward(letter.text) or not runs_leftward(run.letters[-2:][0].text)
    return is_mixed and max(letter.left - run.right, run.left - letter.right) < size * (8 if is_number else _WIDE_GAP)


def _text_of(run: _Run) -> str:
    parts: list[str] = []
    last, above = run.letters[0], ""
    for letter in [*run.letters, _SPACE]:
        if 0 < letter.size < run.body.size * 0.85 and letter.baseline - run.body.baseline > run.body.size * 0.2:
            above += letter.text
            continue
        if above:
            if parts[-1:] == [" "] and _superscript(above) != above:
                parts.pop()
            parts.append(_superscript(above) + ("" if parts else " "))
            above = ""
        if parts and letter[1:] == last[1:] and runs_leftward(letter.text + last.text) and letter.text.isalpha():
            parts[-1] = letter.text + parts[-1]  # One shape for several letters, which PDFium turns round.
        else:
            parts.append(letter.text)
        last = letter
    text = "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _PRESENTATION_FORMS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


def _superscript(text: str) -> str:
    """So that an exponent or a footnote's mark never becomes a digit of the number before it."""
    return raised(text) if re.search(r"\d|^[a-df-np-z]$", text) else text


def _annotations(page: PdfPage) -> Iterator[tuple[Any, int]]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if note := raw.FPDFPage_GetAnnot(page, index):
            if not raw.FPDFAnnot_GetFlags(note) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW):
                yield note, raw.FPDFAnnot_GetSubtype(note)
            raw.FPDFPage_CloseAnnot(note)


def _typed_in(page: PdfPage) -> Iterator[tuple[str, tuple[float, ...]]]:
    """The answers in a form, and text that was written on the page."""
    form, box = page.formenv, raw.FS_RECTF()
    for note, kind in _annotations(page):
        field = raw.FPDFAnnot_GetFormFieldType(form, note) if form and kind == raw.FPDF_ANNOT_WIDGET else None
        if field in _TICKED:
            text = "☑" if raw.FPDFAnnot_IsChecked(form, note) else "☐"
        elif field in _TYPED:
            is_password = raw.FPDFAnnot_GetFormFieldFlags(form, note) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
            text = "" if is_password else _string(raw.FPDFAnnot_GetFormFieldValue, form, note)
        elif kind == raw.FPDF_ANNOT_WIDGET and field in (None, -1):  # A program that merged pages lost the form.
            text = _string(raw.FPDFAnnot_GetStringValue, note, b"V")
        else:
            text = _contents(note) if kind == raw.FPDF_ANNOT_FREETEXT else ""
        if text and raw.FPDFAnnot_GetRect(note, box) and math.isfinite(box.left + box.right + box.top + box.bottom):
            (left, right), (bottom, top) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
            yield text, (left, bottom, right, top)


def _contents(note: Any) -> str:
    return _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")


def _string(getter: Callable[..., int], *of: object) -> str:
    buffer = ctypes.create_string_buffer(getter(*of, None, 0))
    getter(*of, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").strip("\0 \r\n")
