"""Recognising what ChatGPT and Claude export: `conversations.json`, alone or in its zip."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress

MAX_BYTES = 250_000_000

_NAME = re.compile(r"(?:[^/]+/)?conversations(?:-\d+)?\.json")
_OPENING_BYTES = 200_000
_SIGNS = {"chatgpt": rb'(?<!\\)"mapping"\s*:\s*\{', "claude-chat": rb'(?<!\\)"chat_messages"\s*:\s*\['}


def exporter_of(data: bytes) -> str:
    """`chatgpt`, `claude-chat`, or empty for any other file. Only its opening is looked at."""
    with suppress(Exception):  # A damaged zip fails in many ways, and is no export.
        opening = next(lists_in(data, _OPENING_BYTES), b"")
        if re.match(rb"(?:\xef\xbb\xbf)?\s*\[\s*\{", opening) and re.search(rb'"created?_(?:time|at)"', opening):
            return next((name for name, sign in _SIGNS.items() if re.search(sign, opening)), "")
    return ""


def lists_in(data: bytes, most: int = MAX_BYTES) -> Iterator[bytes]:
    """Each list of conversations, as JSON. Raises ValueError if together they pass the limit."""
    if not data.startswith(b"PK"):
        yield data[:most]
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = [member for member in archive.infolist() if _NAME.fullmatch(member.filename)]
    if sum(member.file_size for member in members) > MAX_BYTES:
        raise ValueError(f"it unpacks past the limit of {MAX_BYTES // 1_000_000} MB")
    for member in members:
        if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Only these are read in bounded steps.
            with archive.open(member) as file:
                yield file.read(most)
