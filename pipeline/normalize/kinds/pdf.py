"""A PDF: its text becomes the note, and the file stays attached. Each page is read as print or as a scan."""

import re
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from pipeline.normalize.kinds import Conversion, NotYet, Original, Unconvertible, as_document, require_short
from pipeline.normalize.kinds.capped import capped
from pipeline.normalize.kinds.picture import ILLEGIBLE, MAX_PAGES, PAGE_SECONDS, recognised
from pipeline.normalize.kinds.printed import markdown
from pipeline.normalize.kinds.progress import Progress
from pipeline.normalize.kinds.reading_order import PAGE_HEIGHT, Piece
from pipeline.services import extra
from pipeline.text.markup import inert
from pipeline.text.secrets import mask

SECONDS = 60.0
STEP_SECONDS = 10.0

_STAMP_LETTERS = 50
_SCAN_PIXELS = 6_000_000  # A4 at 250 dots an inch.
# What word processors put where the title belongs.
_NO_TITLE = re.compile(
    r"^(?:untitled|microsoft word|powerpoint presentation)|\.(?:docx?|dvi|tex|pdf|indd|qxd|odt)$", re.I
)


class _Page(NamedTuple):
    pieces: list[Piece]
    comments: list[str]
    state: Literal["read", "scan", "illegible"]


class _Part(NamedTuple):
    pages: list[_Page]
    total: int
    title: str
    author: str


def read(drop: Original) -> Conversion:
    about, pages = _printed(drop)
    unread = _recognise(drop, pages)
    if unread and not any(len(_letters(page.pieces)) > _STAMP_LETTERS * (page.state != "read") for page in pages):
        raise Unconvertible(f"it is a scan, and {unread}")
    comments = [f"Comment on page {n}: {inert(text)}" for n, page in enumerate(pages, 1) for text in page.comments]
    body = mask("\n\n".join([markdown([page.pieces for page in pages]), *comments]).strip())
    title = "" if _NO_TITLE.search(stated := about.title.strip()) else stated
    scans = sum(page.state in ("scan", "illegible") for page in pages)
    missing = f"the text of {scans} of its {len(pages)} pages is in pictures, and {unread}" if unread else ""
    return replace(as_document("pdf", drop, body, title, author=about.author), missing=missing)


def _printed(drop: Original) -> tuple[_Part, list[_Page]]:
    progress, has_gone_on = Progress(drop, _Part), False
    while True:
        pages = [page for part in progress.steps for page in part.pages]
        require_short(sum(len(piece.text) for page in pages for piece in page.pieces))
        if progress.steps and len(pages) >= progress.steps[0].total:
            return progress.steps[0], pages
        if has_gone_on and drop.seconds_left() <= 0:
            raise NotYet(f"{len(pages)} of its {progress.steps[0].total} pages are read")
        progress.add(capped(_part, drop.data, len(pages), STEP_SECONDS, seconds=SECONDS))
        has_gone_on = True


def _recognise(drop: Original, pages: list[_Page]) -> str:
    """Replaces the scans among `pages`. Tells why, if any is left unread."""
    scans = [number for number, page in enumerate(pages) if page.state == "scan"]
    if scans and not extra.has(extra.OCR):
        return extra.why_not("read those")
    progress, begun = Progress(drop, _Page), time.monotonic()
    for done, number in enumerate(scans):
        if done == len(progress.steps):
            if drop.seconds_left() <= 0:
                raise NotYet(f"{done} of its {len(scans)} scanned pages are read")
            if not drop.progress and time.monotonic() > begun + SECONDS:  # A link is fetched only once.
                return "there was no time for them; drop the file itself"
            progress.add(capped(_scanned, drop.data, number, pages[number], seconds=PAGE_SECONDS))
        pages[number] = progress.steps[done]
    return ILLEGIBLE if any(page.state == "illegible" for page in pages) else ""


def _opened(data: bytes) -> Any:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        raise Unconvertible("it is protected by a password" if locked else "it is damaged, or not a PDF") from None
    if len(document) > MAX_PAGES:
        raise Unconvertible(f"it has more than the limit of {MAX_PAGES:,} pages")
    document.init_forms()
    return document


def _part(data: bytes, start: int, seconds: float) -> _Part:
    """A page, and more until the time is up."""
    from pipeline.normalize.kinds.pdf_text import comments_on, is_scan, pieces_on

    until, pages = time.monotonic() + seconds, list[_Page]()
    with _opened(data) as document:
        while start + len(pages) < len(document) and (not pages or time.monotonic() < until):
            page = document[start + len(pages)]
            pieces = pieces_on(page)
            pages.append(_Page(pieces, comments_on(page), "scan" if is_scan(page, pieces) else "read"))
            page.close()
        about = document.get_metadata_dict()
        return _Part(pages, len(document), about["Title"], about["Author"])


def _scanned(data: bytes, number: int, printed: _Page) -> _Page:
    with _opened(data) as document:
        page = document[number]
        scale = (_SCAN_PIXELS / max(page.get_width() * page.get_height(), 1)) ** 0.5
        pieces = recognised(page.render(scale=scale).to_pil())
    own = _letters(printed.pieces)
    if len(own) <= _STAMP_LETTERS:
        if pieces is None:
            return printed._replace(state="illegible")
        if len(_letters(pieces)) > len(own) * 1.15:
            return _Page(pieces, printed.comments, "read")
    # On a slide or under a photo the page's own letters are exact, so only what they do not say is added, below.
    more = [piece for piece in pieces or () if not _is_within(_letters([piece]), own)]
    below = [piece._replace(top=piece.top + PAGE_HEIGHT, bottom=piece.bottom + PAGE_HEIGHT) for piece in more]
    return _Page(printed.pieces + below, printed.comments, "read")


def _letters(pieces: Iterable[Piece]) -> str:
    return re.sub(r"\W+", "", "".join(piece.text for piece in pieces)).lower()


def _is_within(letters: str, text: str) -> bool:
    """But for a letter or two that were misread."""
    parts = [letters[start : start + 4] for start in range(max(1, len(letters) - 3))]
    return sum(part in text for part in parts) > len(parts) * 0.6
