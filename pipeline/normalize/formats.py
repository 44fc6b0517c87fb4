"""Which module reads which file. Importing this loads none of them."""

import os
import re
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipeline.normalize.draft import Draft, Drop, Links

_READERS = {
    "markdown.read": ("", ".md", ".markdown", ".mdown", ".mkd"),
    "text.read": (".txt", ".text"),
    "captions.read": (".srt", ".vtt"),
    "whisper.read": (".json",),
    "whisper.read_table": (".tsv",),
    "shortcut.read_webloc": (".webloc",),
    "shortcut.read_url": (".url",),
    "page.read": (".html", ".htm", ".xhtml"),
    "pdf.read": (".pdf",),
}
_READER_OF = {extension: reader for reader, extensions in _READERS.items() for extension in extensions}
_RECORDINGS = (
    ".m4a", ".mp3", ".wav", ".ogg", ".oga", ".opus", ".flac", ".aac", ".amr", ".caf", ".aiff", ".wma",
    ".3gp", ".webm", ".mp4", ".mov", ".mkv",
)  # fmt: skip


def extension_of(name: str) -> str:
    """Empty for `Call with Dr. Lee` and `Notes 3.4.2027`, whose dots start no extension."""
    extension = os.path.splitext(name)[1].lower()
    return extension if re.fullmatch(r"\.(?!\d+$)[a-z0-9]{1,10}", extension) else ""


def is_note(name: str) -> bool:
    return extension_of(name) in _READERS["markdown.read"]


def is_recording(name: str) -> bool:
    return extension_of(name) in _RECORDINGS


def can_hold_speech(name: str) -> bool:
    return _READER_OF.get(extension_of(name), "").startswith(("markdown", "text", "captions", "whisper"))


def has_reader(name: str) -> bool:
    return extension_of(name) in _READER_OF


def read(drop: "Drop") -> "Draft | Links":
    """Raises Unreadable."""
    from pipeline.normalize.draft import Unreadable

    extension = _extension_for(drop)
    if is_recording(drop.name):
        raise Unreadable("it is a recording without a transcript; drop one of the same name")
    if extension not in _READER_OF:
        raise Unreadable(f"{extension} files cannot be read, and no note dropped with it refers to it")
    module, function = _READER_OF[extension].split(".")
    found: Draft | Links = getattr(import_module(f"pipeline.normalize.kinds.{module}"), function)(drop)
    return found


def _extension_for(drop: "Drop") -> str:
    """A PDF is one whatever it is called, and a file without an extension is what its first bytes say."""
    if drop.data.startswith(b"%PDF-"):
        return ".pdf"
    if extension := extension_of(drop.name):
        return extension
    if re.match(r"(?i)\s*<(?:!doctype html|html)\b", drop.text):
        return ".html"
    return ".vtt" if re.match(r"WEBVTT\b|1\s+[\d:,]{8,12} --> ", drop.text) else ""
