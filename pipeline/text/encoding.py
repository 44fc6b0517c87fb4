"""Bytes to text and back."""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

LINE = re.compile(r"[^\r\n]*(?:\r\n|\n|\r)|[^\r\n]+")

UNCERTAIN = "its encoding is uncertain"
"""How the reason starts with which such a drop goes to review."""

_LEAST_LEAD = 6
"""In confidence times bytes. Confidence is an average over the text, so this is how many bytes speak for the winner."""
_CONTROLS = re.compile("[\x80-\x9f]")
"""What the ISO encodings make of Windows' quotes and dashes. Nobody types these, so such a reading is no rival."""
_IN_USE_TODAY = re.compile(r"(?i)utf|windows|cp9|gb|big5")


class Guess(NamedTuple):
    encoding: str
    is_certain: bool = True

    @property
    def is_unicode(self) -> bool:
        """Whether it can surely hold any text."""
        return self.is_certain and self.encoding.lower().startswith("utf")


def guess_encoding(data: bytes, declared: str | None = None) -> Guess | None:
    """None for what is not text. Trailing NUL bytes are padding left by a crashed editor, not a sign of that.

    A `declared` encoding wins, unless it is unknown or the bytes are not in it.
    """
    utf_8 = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    # What is valid UTF-8 needs no guess, and loading the detector would double the time of every hook.
    for encoding in filter(None, (declared, utf_8)):
        with suppress(LookupError, ValueError):
            if "\0" not in data.decode(encoding).rstrip("\0"):
                return Guess(encoding)
    import chardet

    # Lines of plain ASCII say nothing about the encoding, and would outvote the others. UTF-16 has other line ends.
    telling = data if b"\0" in data else b"".join(line for line in data.splitlines(True) if not line.isascii())
    ranked = chardet.detect_all(telling, ignore_threshold=True, prefer_superset=True, max_bytes=len(telling))
    if (first := ranked[0]["encoding"]) is None:
        return None
    if not first.lower().startswith("utf") and _is_damaged_utf_8(telling):
        return Guess(utf_8, is_certain=False)
    least = ranked[0]["confidence"] - _LEAST_LEAD / len(telling)
    close = [found["encoding"] for found in ranked if found["encoding"] and found["confidence"] > least]
    reading, others = decode(telling, first), (decode(telling, rival) for rival in close[1:])
    if all(other == reading or _CONTROLS.search(other) for other in others):
        return Guess(first, is_certain=_fits(data, first))
    # Among these the order is chance, and a code page of the 1980s is the worse bet.
    return Guess(next(filter(_IN_USE_TODAY.match, close), first), is_certain=False)


def _is_damaged_utf_8(data: bytes) -> bool:
    """One stray byte makes the detector rule UTF-8 out.

    Other encodings spell valid sequences by chance, but hardly half of their letters or a tenth of their words.
    """
    runs = re.findall(r"[^\0-\x7f]+", data.decode(errors="replace"))
    if runs == ["\ufffd"] and min(data[-2:]) > 0x7F:  # Its only such character was cut off.
        return True
    strays = [run.count("\ufffd") for run in runs]
    return any(strays) and (sum(strays) * 2 <= sum(map(len, runs)) or strays.count(0) * 10 >= len(runs))


def _fits(data: bytes, encoding: str) -> bool:
    return data.decode(encoding, "ignore") == data.decode(encoding, "replace")


def encoding_of(data: bytes) -> str | None:
    guess = guess_encoding(data)
    return guess.encoding if guess else None


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text as its author saw it, line ends included. `encoding` is for a caller that has asked `encoding_of`."""
    return data.decode(encoding or encoding_of(data) or "utf-8", errors="replace")


def encode_like(original: bytes, text: str) -> bytes:
    """For a text that takes a whole file's place: in that file's encoding, if it fits. To add lines, see `spliced`."""
    try:
        return text.encode(encoding_of(original) or "utf-8")
    except UnicodeEncodeError:
        return encode(text)


def encode(text: str) -> bytes:
    """UTF-8. Half a surrogate pair, which JSON from other programs can hold, becomes a question mark."""
    return text.encode(errors="replace")


def well_formed(text: str) -> str:
    """As it would be read back from `encode`, for a library that fails on half a surrogate pair."""
    return encode(text).decode()


def fitting(text: str, most_bytes: int) -> str:
    """As much of its start as UTF-8 holds in so many bytes."""
    return encode(text)[:most_bytes].decode(errors="ignore")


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


def with_edits(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Each edit is a start, an end and what takes the place of that stretch. They come in order and do not overlap."""
    pieces, position = [], 0
    for start, end, replacement in edits:
        pieces += [text[position:start], replacement]
        position = end
    return "".join(pieces) + text[position:]


def fingerprint(content: str | bytes, length: int = 16) -> str:
    import hashlib  # Most stop hooks hash nothing, and this would be a tenth of their time.

    return hashlib.sha256(encode(content) if isinstance(content, str) else content).hexdigest()[:length]
