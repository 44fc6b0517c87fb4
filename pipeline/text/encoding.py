"""Bytes to text and back."""

import codecs
import re
from contextlib import suppress

LINE = re.compile(r"[^\r\n]*(?:\r\n|\n|\r)|[^\r\n]+")


def encoding_of(data: bytes, declared: str | None = None) -> str | None:
    """None for what is not text. Trailing NUL bytes are padding left by a crashed editor, not a sign of that.

    A `declared` encoding wins, unless it is unknown or the bytes are not in it.
    """
    # What is valid UTF-8 needs no guess, and loading the detector would double the time of every hook.
    for encoding in filter(None, (declared, "utf-8")):
        with suppress(LookupError, ValueError):
            if "\0" not in data.decode(encoding).rstrip("\0"):
                return "utf-8-sig" if encoding == "utf-8" and data.startswith(codecs.BOM_UTF8) else encoding
    import chardet

    return chardet.detect(data, prefer_superset=True, max_bytes=len(data))["encoding"]


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text as its author saw it, line ends included. `encoding` is for a caller that has asked `encoding_of`."""
    return data.decode(encoding or encoding_of(data) or "utf-8", errors="replace")


def encode_like(original: bytes, text: str) -> bytes:
    """A person's file keeps its encoding, unless that cannot hold the new text."""
    try:
        return text.encode(encoding_of(original) or "utf-8")
    except UnicodeEncodeError:
        return encode(text)


def encode(text: str) -> bytes:
    """UTF-8. Half a surrogate pair, which JSON from other programs can hold, becomes a question mark."""
    return text.encode(errors="replace")


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def split_lines(text: str) -> list[str]:
    """Each with its own line end. Unlike `str.splitlines`, a form feed or the like ends none."""
    return LINE.findall(text)


def newline_of(text: str) -> str:
    end = text.find("\n")
    if end < 0:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if text[end - 1 : end] == "\r" else "\n"


def fingerprint(content: str | bytes, length: int = 16) -> str:
    import hashlib  # Most stop hooks hash nothing, and this would be a tenth of their time.

    return hashlib.sha256(encode(content) if isinstance(content, str) else content).hexdigest()[:length]
