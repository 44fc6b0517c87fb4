"""What anydoc would lose, written into a copy of the file before it is parsed: 10⁶ must not read as 106.

Raised and lowered text gets marks around it, comments follow their passage, non-breaking hyphens and symbols become
text, and hidden text goes.
"""

import io
import re
import zipfile
from contextlib import suppress

from pipeline.normalize.kinds import Unconvertible

# Unicode keeps these for a program's own use, and XML allows them.
RAISED, LOWERED, LEVEL = "\ufdd0", "\ufdd1", "\ufdd2"
MAX_UNPACKED_BYTES = 300_000_000

_MARKUP = (".xml", ".xhtml", ".html", ".htm")
_WORTH_A_LOOK = re.compile(
    rb"vertAlign|baseline=|text-position|<su[bp][ >]|<w:(?:vanish|commentRef|noBreakH|sym )|:annotation"
)
# A run holds no other, except around a text box, whose own runs are then found.
_RUN = re.compile(r"<((?:[wa]:)?)r(?: [^<>]*)?(?<!/)>((?:[^<]++|<(?!/?\1r[ >]))*+)</\1r>")
_RUN_TEXT = re.compile(r"(<(?:[wa]:)?t(?: [^<>]*)?>)([^<]++)")
_RUN_POSITION = re.compile(r"""vertAlign (?:w:)?val=["'](?:(super)|sub)script|baseline=["'](?:([1-9])|-[1-9])""")
_HIDDEN = re.compile(r"""<w:vanish(?: w:val=["'](?:1|true|on)["'])? ?/>""")
_ODF_STYLE = re.compile(r'<style:style [^<>]*?style:name="([^"]+)"[^<>]*>\s*<[^<>]*text-position="(super|sub|-?[1-9])')
_ODF_SPAN = re.compile(r'(<text:span text:style-name="([^"]+)">)([^<]++)')
# For each font, its codes and the signs that they show.
_SYMBOLS = {
    "Symbol": (b"-abdDlmpsSW\xa3\xa5\xae\xb0\xb1\xb3\xb4\xb8\xb9\xbb\xd6", "−αβδΔλμπσΣΩ≤∞→°±≥×÷≠≈√"),
    "Wingdings": (b"o\xa8\xe0\xe8\xfb\xfc\xfd\xfe", "☐☐→→✗✓☒☑"),
}
_RTF_RUN = re.compile(
    rb"(\\(super|sub|v|(?:up|dn)[1-9]\d*)(?![a-z\d]) ?(?:\\(?!u-?\d|nosupersub|v0|up0|dn0|"
    rb"plain|par|cell)[a-z]+-?\d* ?|[\r\n])*+)"
    rb"((?:[^\\{}]|\\'..|\\u-?\d+)++)"
)


def with_marks(data: bytes) -> bytes:
    """A file that cannot be opened is left for anydoc to judge."""
    if data.startswith(b"{\\rtf"):
        return _RTF_RUN.sub(_marked_rtf, re.sub(rb"(?<!\\)\\deleted(?![a-z])", rb"\\strike", data))
    parts = unpacked(data)
    with suppress(UnicodeError):
        marked = [name for name, part in parts.items() if name.endswith(_MARKUP) and _WORTH_A_LOOK.search(part)]
        comments = _comments(parts.get("word/comments.xml", b"").decode())
        for name in marked:
            parts[name] = _marked_markup(parts[name].decode(), comments).encode()
        return packed(parts) if marked else data
    return data


def unpacked(data: bytes) -> dict[str, bytes]:
    """Empty if it is no zip, or a damaged one."""
    with suppress(zipfile.BadZipFile, UnicodeError, RuntimeError), zipfile.ZipFile(io.BytesIO(data)) as package:
        if sum(part.file_size for part in package.infolist()) > MAX_UNPACKED_BYTES:
            raise Unconvertible(f"it unpacks past the limit of {MAX_UNPACKED_BYTES // 1_000_000} MB")
        return {name: package.read(name) for name in package.namelist()}
    return {}


def packed(parts: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as package:
        for name, part in parts.items():
            package.writestr(name, part)
    return copy.getvalue()


def _marked_rtf(run: re.Match[bytes]) -> bytes:
    if run[2] == b"v":
        return run[1]
    position = RAISED if run[2].startswith((b"super", b"up")) else LOWERED
    start, end = (rb"{\uc0\u%d }" % (ord(mark) - 65536) for mark in (position, LEVEL))
    return run[1] + start + run[3] + end


def _comments(xml: str) -> dict[str, str]:
    """By id, as XML text."""
    comments = {}
    for comment in xml.split("<w:comment ")[1:]:
        about = dict(re.findall(r'w:(id|author)="([^"<]*)"', comment.partition(">")[0]))
        paragraphs = ("".join(text for _, text in _RUN_TEXT.findall(part)) for part in comment.split("</w:p>"))
        comments[about.get("id", "")] = (
            f" (comment by {about.get('author') or 'someone'}: {' '.join(paragraphs).strip()})"
        )
    return comments


def _marked_markup(xml: str, comments: dict[str, str]) -> str:
    xml = re.sub("<w:noBreakHyphen ?/>", "<w:t>-</w:t>", xml)
    xml = re.sub(r'<w:sym w:font="([^"<]*)" w:char="(?:[fF]0|00)?([0-9a-fA-F]{2})" ?/>', _symbol, xml)
    xml = re.sub(r"<office:annotation(?: [^<>]*)?(?<!/)>", r" (comment: \g<0>", xml)
    xml = re.sub(r"</dc:(?:creator|date)>", r" \g<0>", xml).replace("</office:annotation>", "</office:annotation>) ")
    styles = {name: LOWERED if how == "sub" or how[0] == "-" else RAISED for name, how in _ODF_STYLE.findall(xml)}
    xml = _ODF_SPAN.sub(lambda span: span[1] + styles[span[2]] + span[3] + LEVEL if span[2] in styles else span[0], xml)
    xml = re.sub(r"<su([bp])(?: [^<>]*)?(?<!/)>", lambda tag: tag[0] + (RAISED if tag[1] == "p" else LOWERED), xml)
    xml = _RUN.sub(_marked_run, re.sub(r"</su[bp]>", rf"{LEVEL}\g<0>", xml))
    return re.sub(
        r'<w:commentReference w:id="([^"<]*)" ?/>',
        lambda place: f'<w:t xml:space="preserve">{comments.pop(place[1], "")}</w:t>',
        xml,
    )


def _symbol(found: re.Match[str]) -> str:
    """One that is not known still shows that something stood there."""
    signs = dict(zip(*_SYMBOLS.get(found[1], (b"", "")), strict=True))
    return f"<w:t>{signs.get(int(found[2], 16), '□')}</w:t>"


def _marked_run(run: re.Match[str]) -> str:
    now = run[2].partition("<w:rPrChange")[0]  # What follows is how it looked before a tracked change.
    if _HIDDEN.search(now):
        return _RUN_TEXT.sub(r"\1", run[0])
    if position := _RUN_POSITION.search(now):
        return _RUN_TEXT.sub(rf"\1{RAISED if any(position.groups()) else LOWERED}\2{LEVEL}", run[0])
    return run[0]
