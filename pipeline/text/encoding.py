"""Bytes to text and back."""

import codecs
import hashlib
import re

_SAMPLE_BYTES = 200_000


def encoding_of(data: bytes) -> str | None:
    """None for what is not text. Trailing NUL bytes are padding left by a crashed editor, not a sign of that."""
    # Loading the detector takes 0.1 s, most of a hook's allowance, so UTF-8 must not pay for it.
    try:
        if "\0" not in data.decode().rstrip("\0"):
            return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    except UnicodeDecodeError:
        pass
    import chardet

    # The detector reads a sample, and the first accent may come after megabytes of plain ASCII.
    telling = re.search(rb"[\0\x80-\xff]", data)
    start = max(0, telling.start() - _SAMPLE_BYTES // 10) if telling else 0
    return chardet.detect(data[start:], prefer_superset=True, max_bytes=_SAMPLE_BYTES)["encoding"]


def decode(data: bytes) -> str:
    """The text as its author saw it, line ends included."""
    return data.decode(encoding_of(data) or "utf-8", errors="replace")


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


def newline_of(text: str) -> str:
    end = text.find("\n")
    if end < 0:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if text[end - 1 : end] == "\r" else "\n"


def fingerprint(content: str | bytes, length: int = 16) -> str:
    return hashlib.sha256(encode(content) if isinstance(content, str) else content).hexdigest()[:length]
