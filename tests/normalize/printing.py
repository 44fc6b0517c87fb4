"""PDFs and pictures with text where a test wants it."""

import io

import pytest

from pipeline.services import extra

needs_ocr = pytest.mark.skipif(not extra.has(extra.OCR), reason="the media extra is not installed")


def at(x, y, text, size=10):
    """`y` is measured from the top of a page of 600 by 800."""
    return f"BT /F1 {size} Tf {x} {800 - y} Td ({text}) Tj ET "


def column(x, y, lines, size=10):
    return "".join(at(x, y + number * size * 1.2, line, size) for number, line in enumerate(lines))


def printed(*pages, annotations=(), scans=None, to_unicode="", extra_of_page=""):
    """Each page is a content stream. `scans` are pictures that fill the pages with those numbers, from 0."""
    objects = [b"", b""]

    def add(body, stream=None):
        if stream is not None:
            body = b"<<%s/Length %d>>stream\n%s\nendstream" % (body, len(stream), stream)
        objects.append(body)
        return b"%d 0 R" % len(objects)

    letters = f"1 begincodespacerange <00> <FF> endcodespacerange 9 beginbfchar {to_unicode} endbfchar".encode()
    meaning = b"/ToUnicode " + add(b"", letters.replace(b"9 begin", b"%d begin" % (to_unicode.count("<") // 2)))
    font = add(
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding%s>>" % (meaning * bool(to_unicode))
    )
    notes, kids = b" ".join(add(f"<</Type/Annot{note}>>".encode()) for note in annotations), []
    for number, content in enumerate(pages):
        shown = b""
        if scan := (scans or {}).get(number):
            about = b"/Subtype/Image/Width %d/Height %d/ColorSpace/DeviceGray/BitsPerComponent 8" % scan.size
            shown = b"/XObject<</I %s>>" % add(about, scan.convert("L").tobytes())
            content = f"q 600 0 0 800 0 0 cm /I Do Q {content}"
        page = (
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F1 %s>>%s>>/Contents %s/Annots[%s]%s>>"
        )
        contents = add(b"", content.encode("cp1252"))
        kids.append(add(page % (font, shown, contents, b"" if number else notes, extra_of_page.encode())))
    objects[0] = b"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[%s]>>>>" % notes
    objects[1] = b"<</Type/Pages/Kids[%s]/Count %d>>" % (b" ".join(kids), len(kids))
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return data + table + b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(data))


def picture(*columns, size=(480, 160), mode="RGB", ink="black", paper="white"):
    from PIL import Image, ImageDraw

    made = Image.new(mode, size, paper)
    for number, text in enumerate(columns):
        ImageDraw.Draw(made).text((20 + number * size[0] // len(columns), 30), text, ink, font_size=24, spacing=8)
    return made


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()
