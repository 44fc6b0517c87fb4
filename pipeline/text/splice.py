"""Changing some lines of a person's file while every other byte stays, whatever its encoding was taken to be."""

import codecs
import errno
import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from pipeline.text.encoding import Guess, decode, encode, guess_encoding
from pipeline.text.frontmatter import Note, parse_value

# With a mark in front, Python's codecs write the byte order of this machine and not that of the file.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_BREAKS = "\r\n\0"
_FIELD = re.compile(r"(\s*\w+: )(.*)")
_WIKILINK = re.compile(r"\[\[([^][|\\]+)(?:\\?\|([^][]*))?\]\]")


def spliced(original: bytes, text: str, *, also_between: str = "") -> bytes:
    """`text` is `decode(original)` with our changes. New lines are in ASCII unless the encoding surely holds them.

    For a change within a line, the parts of it that lie `also_between` these characters keep their bytes too.
    """
    guess = guess_encoding(original) or Guess("utf-8", is_certain=False)
    if guess == Guess("utf-8"):
        return encode(text)
    mark = next((mark for mark in _MARKS if original.startswith(mark)), b"")
    codec = _MARKS.get(mark, guess.encoding)
    breaks = _BREAKS if guess.is_certain else _BREAKS + also_between
    stored = _stored_pieces(original[len(mark) :], decode(original, guess.encoding), codec, breaks)
    pieces = [(found, stored[found[0]].popleft() if stored[found[0]] else None) for found in _pieces(text, breaks)]
    if guess.is_certain:
        with suppress(UnicodeEncodeError):
            data = mark + b"".join(kept or found[0].encode(codec) for found, kept in pieces)
            if guess.is_unicode or decode(data) == text:
                return data
    body_start = Note(text).body_start
    return mark + b"".join(
        kept or (_field_in_ascii if found.start() < body_start else in_ascii)(found[0]).encode(codec)
        for found, kept in pieces
    )


def _pieces(text: str, breaks: str) -> Iterator[re.Match[str]]:
    return re.finditer(f"[{re.escape(breaks)}]|[^{re.escape(breaks)}]+", text)


def _stored_pieces(data: bytes, text: str, codec: str, breaks: str) -> defaultdict[str, deque[bytes]]:
    """The bytes of each line and line end, by what they were read as."""
    ends = b"|".join(re.escape(character.encode(codec)) for character in breaks)
    raw = re.findall(rb"(?s)%b|(?:(?!%b).{1,%d})++" % (ends, ends, len("\n".encode(codec))), data)
    read = [found[0] for found in _pieces(text, breaks)]
    if len(raw) != len(read):
        raise OSError(errno.EILSEQ, "it cannot be added to in its encoding; save it as UTF-8")
    stored: defaultdict[str, deque[bytes]] = defaultdict(deque)
    for piece, piece_bytes in zip(read, raw, strict=True):
        stored[piece].append(piece_bytes)
    return stored


def in_ascii(markdown: str) -> str:
    """Markdown that renders the same in any encoding. A wikilink has no escapes, so it becomes an ordinary link."""

    def ordinary(link: re.Match[str]) -> str:
        target = link[1] if re.search(r"\.[a-z]\w{1,4}$", link[1]) else f"{link[1]}.md"
        return link[0] if link[1].isascii() else f"[{link[2] or link[1]}]({quote(target, errors='replace')})"

    return _WIKILINK.sub(ordinary, markdown).encode("ascii", "xmlcharrefreplace").decode()


def _field_in_ascii(line: str) -> str:
    if not line.isascii() and (field := _FIELD.fullmatch(line)):
        line = field[1] + json.dumps(parse_value(field[2]), ensure_ascii=False)
    return line.encode("ascii", "backslashreplace").decode()  # Between double quotes, YAML reads these escapes.
