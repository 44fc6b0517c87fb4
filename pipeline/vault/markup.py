"""Putting other people's text into Markdown so that it stays text."""

import posixpath
import re
from urllib.parse import quote

from pipeline.vault.layout import folder_of, is_markdown, stem_of

_ACTIVE = re.compile(r"[\\`*\[\]<|$]|(?<![^\W_])[_#]|_(?![^\W_])|%(?=%)|=(?==)|~(?=~)|^[>+-]|&(?=#?\w+;)")
_CONTROLS = dict.fromkeys([*range(32), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)], " ")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_BREAKS_WIKILINK = re.compile(r"[#|^\[\]\\<\x00-\x1f]|%%")
# Without its `.md`, a link to `paper.pdf.md` would open `paper.pdf`.
_OTHER_FILES = (".md", ".pdf", ".png", ".jpg", ".jpeg", ".svg", ".txt", ".canvas", ".base")


def one_line(text: str, limit: int | None = None) -> str:
    """Credentials masked, then on one line, then shortened: in that order, or half a secret could survive."""
    from pipeline.vault.masking import mask

    line = " ".join(_COLOUR_CODE.sub(" ", mask(text)).translate(_CONTROLS).split())
    if limit is None or len(line) <= limit:
        return line
    cut = line[: limit - 1]
    at_word = cut.rpartition(" ")[0]
    return (at_word if len(at_word) > limit // 2 else cut).rstrip(" ,;:") + "…"


def escape(line: str) -> str:
    """One line that renders as written: no link, embed, tag, HTML, comment, heading or table cell."""
    return _ACTIVE.sub(r"\\\g<0>", line)


def link(path: str, label: str | None = None, *, source: str = "", in_table: bool = False) -> str:
    """A link by full path, since every project has a STATE.md. `source` is the file that will hold it."""
    from pipeline.vault.masking import mask

    label = stem_of(path) if label is None else label
    if mask(path) != path:
        return escape(one_line(label))  # Any link would spell out the credential in the file's name.
    if _BREAKS_WIKILINK.search(path):
        relative = posixpath.relpath(f"/{path}", f"/{folder_of(source)}")
        return f"[{escape(one_line(label))}]({quote(relative, errors='surrogateescape')})"
    target = path[:-3] if is_markdown(path) and not path[:-3].lower().endswith(_OTHER_FILES) else path
    label = " ".join(_BREAKS_WIKILINK.sub(" ", label).split()) or stem_of(path)
    bar = "\\|" if in_table else "|"
    return f"[[{target}{bar}{label}]]"
