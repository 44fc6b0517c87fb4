"""Small documents, e-mails and archives, made by hand."""

import io
import zipfile
from email.message import EmailMessage
from xml.sax.saxutils import escape

_OOXML = "http://schemas.openxmlformats.org"
_WORD = f'xmlns:w="{_OOXML}/wordprocessingml/2006/main"'
_ODF = " ".join(
    f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "style", "text", "table")
)


def zipped(members, when=(2026, 3, 4, 10, 0, 0)):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name, when), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def _relations(kind, *targets):
    kind = f"{_OOXML}/officeDocument/2006/relationships/{kind}"
    each = "".join(f'<Relationship Id="r{n}" Type="{kind}" Target="{target}"/>' for n, target in enumerate(targets, 1))
    return f'<Relationships xmlns="{_OOXML}/package/2006/relationships">{each}</Relationships>'


def word_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def docx(*paragraphs, comment=""):
    """Each paragraph is its runs, as XML."""
    body = "".join(f"<w:p>{runs}</w:p>" for runs in paragraphs)
    said = f'<w:comment w:id="0" w:author="Ann"><w:p>{word_run(comment)}</w:p></w:comment>'
    return zipped(
        {
            "_rels/.rels": _relations("officeDocument", "word/document.xml"),
            "word/document.xml": f"<w:document {_WORD}><w:body>{body}</w:body></w:document>",
            "word/comments.xml": f"<w:comments {_WORD}>{said}</w:comments>",
        }
    )


def _cell(text):
    is_number = text.replace(".", "", 1).isdecimal()
    return f"<c><v>{text}</v></c>" if is_number else f'<c t="inlineStr"><is><t>{escape(text)}</t></is></c>'


def xlsx(rows):
    cells = ("".join(map(_cell, row)) for row in rows)
    return workbook(f"<sheetData>{''.join(f'<row>{row}</row>' for row in cells)}</sheetData>")


def workbook(*sheets):
    """Each sheet is its content, as XML."""
    main, related = f'xmlns="{_OOXML}/spreadsheetml/2006/main"', f'xmlns:r="{_OOXML}/officeDocument/2006/relationships"'
    named = dict(zip("ABCDEF", sheets, strict=False))
    listed = "".join(f'<sheet name="{name}" r:id="r{number}"/>' for number, name in enumerate(named, 1))
    return zipped(
        {
            "_rels/.rels": _relations("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f"<workbook {main} {related}><sheets>{listed}</sheets></workbook>",
            "xl/_rels/workbook.xml.rels": _relations("worksheet", *(f"{name}.xml" for name in named)),
            **{f"xl/{name}.xml": f"<worksheet {main}>{sheet}</worksheet>" for name, sheet in named.items()},
        }
    )


def odt(text):
    """A span of the style `up` is raised."""
    style = '<style:style style:name="up" style:family="text"><style:text-properties style:text-position="super 58%"/>'
    styles = f"<office:automatic-styles>{style}</style:style></office:automatic-styles>"
    body = f"<office:body><office:text>{text}</office:text></office:body>"
    content = f"<office:document-content {_ODF}>{styles}{body}</office:document-content>"
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def mail(text, html=None, files=None, subject="Tiles"):
    message = EmailMessage()
    message["From"], message["Subject"], message["Date"] = "Jörg <j@example.org>", subject, "4 Mar 2026 10:00 +0100"
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, data in (files or {}).items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message.as_bytes()
