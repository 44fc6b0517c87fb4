"""A photo, a screenshot or a scan: the text in it becomes the note, and the picture stays attached."""

import io
from typing import TYPE_CHECKING, NamedTuple

from pipeline.normalize.kinds import Conversion, NotYet, Original, Unconvertible, as_document
from pipeline.normalize.kinds.capped import capped
from pipeline.normalize.kinds.printed import markdown
from pipeline.normalize.kinds.progress import Progress
from pipeline.normalize.kinds.reading_order import PAGE_HEIGHT, Piece
from pipeline.services import extra
from pipeline.text.secrets import mask

if TYPE_CHECKING:
    from PIL.Image import Image

PAGE_SECONDS = 300.0
MAX_PAGES = 2000
MAX_PIXELS = 120_000_000
ILLEGIBLE = "its text is illegible, or in a script that cannot be recognised"

# Pillow would hand some others, such as PostScript, to a program.
_FORMATS = ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "GIF", "BMP"]


class _Page(NamedTuple):
    pieces: list[Piece] | None
    """None if its text is illegible."""
    total: int


def read(drop: Original) -> Conversion:
    if not extra.has(extra.OCR):
        raise Unconvertible(extra.why_not("read the text in pictures"))
    progress = Progress(drop, _Page)
    while (done := len(progress.steps)) < (progress.steps[0].total if progress.steps else 1):
        if drop.seconds_left() <= 0:
            how_far = f"{done} of its {progress.steps[0].total} pages are read" if done else ""
            raise NotYet(how_far or "it is read at the next run")
        progress.add(capped(_page, drop.data, done, seconds=PAGE_SECONDS))
    body = mask(markdown([pieces or [] for pieces, _ in progress.steps]))
    if not body and any(pieces is None for pieces, _ in progress.steps):
        raise Unconvertible(ILLEGIBLE)
    return as_document("picture", drop, body)


def recognised(picture: "Image") -> list[Piece] | None:
    """None if there is text, but it cannot be read."""
    from pipeline.services.ocr import lines_in

    if (lines := lines_in(picture, PAGE_HEIGHT)) is None:
        return None
    # The box around a line leaves room above and below its letters.
    return [
        Piece(text, left, top + (bottom - top) / 10, right, bottom - (bottom - top) / 10)
        for text, left, top, right, bottom in lines
    ]


def _page(data: bytes, number: int) -> _Page:
    from pi_heif import register_heif_opener
    from PIL import Image, ImageOps

    register_heif_opener()
    Image.init()
    Image.MAX_IMAGE_PIXELS = None
    try:
        picture: Image.Image = Image.open(io.BytesIO(data), formats=[name for name in _FORMATS if name in Image.OPEN])
        # The other frames of anything else are an animation, a preview or a depth map.
        pages = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
        if pages > MAX_PAGES:
            raise Unconvertible(f"it has more than the limit of {MAX_PAGES:,} pages")
        if number:
            picture.seek(number)
        picture.draft("RGB", (3000, 3000))
        if picture.width * picture.height > MAX_PIXELS:
            raise Unconvertible(f"it has more than the limit of {MAX_PIXELS // 1_000_000} million pixels")
        across, down = map(float, picture.info.get("dpi", (1, 1)))
        if down > 50 and across > 1.9 * down:  # A fax has half as many lines.
            picture = picture.resize((picture.width, picture.height * 2))
        picture.load()
        ImageOps.exif_transpose(picture, in_place=True)
    except (OSError, ValueError, EOFError, SyntaxError):
        raise Unconvertible("it is damaged, or not a picture") from None
    picture = _opaque(picture)  # In place of the full size, which is freed.
    return _Page(recognised(picture), pages)


def _opaque(picture: "Image") -> "Image":
    """In 8-bit colour. What is transparent gets the background against which the rest shows."""
    from PIL import Image, ImageOps, ImageStat

    from pipeline.services.ocr import MOST_PIXELS

    if picture.mode.startswith(("I", "F")):
        picture = picture.convert("F")
        scale = 255 / max(float(picture.getextrema()[1]), 1)  # type: ignore[arg-type]
        picture = ImageOps.autocontrast(picture.point(lambda level: level * scale).convert("L"))
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    picture = picture if picture.mode == mode else picture.convert(mode)
    picture = picture.reduce(max(1, int((picture.width * picture.height / MOST_PIXELS) ** 0.5)))
    if mode == "RGB":
        return picture
    shown = ImageStat.Stat(picture.convert("L"), picture.getchannel("A"))
    backing = Image.new("RGBA", picture.size, "black" if shown.count[0] and shown.mean[0] > 160 else "white")
    return Image.alpha_composite(backing, picture)
