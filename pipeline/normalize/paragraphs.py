"""Turn speech, as captions or as a wall of text, into paragraphs that can be read."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pipeline.text.encoding import encode, fingerprint

# Lengths in UTF-8 bytes, so that Chinese and Japanese paragraphs hold about as much as English ones.
_SHORTEST = 160
_USUAL = 500
_LONGEST = 1000
_PAUSE_SECONDS = 2.0

_NOISE = re.compile(r"[\[(](?:music|applause|laughter|silence|blank_audio|musik|música|musique|音楽|音乐)[\])]", re.I)
_ENDS_SENTENCE = re.compile(r"[.!?…。！？؟।][\"'”’)」]?$")
# A sentence, or as many words as a short one if the speech has no punctuation.
_PIECE = re.compile(r".{1,300}?(?:[.!?…؟।][\"'”’)]?\s|[。！？]」?|$)|.{1,300}\s|.{1,300}\S{0,2000}")


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str = ""


def paragraphs(cues: Iterable[Cue], breaks: Sequence[float] = ()) -> list[Cue]:
    """Join cues. A paragraph ends at a pause or a sentence's end, with the speaker, and at each time in `breaks`."""
    groups: list[list[Cue]] = []
    size = 0
    for cue in cues:
        if not (text := " ".join(_NOISE.sub("", cue.text).split())):
            continue
        if not groups or _starts_paragraph(groups[-1][-1], cue, size, breaks):
            groups.append([])
            size = 0
        groups[-1].append(cue._replace(text=text))
        size += len(text.encode())
    return [group[0]._replace(end=group[-1].end, text=join(cue.text for cue in group)) for group in groups]


def _starts_paragraph(last: Cue, cue: Cue, size: int, breaks: Sequence[float]) -> bool:
    if cue.speaker != last.speaker or bisect_right(breaks, cue.start) != bisect_right(breaks, last.start):
        return True
    paused = cue.start - last.end >= _PAUSE_SECONDS
    if _ENDS_SENTENCE.search(last.text[-2:]):
        return size >= (_SHORTEST if paused else _USUAL)
    return size >= (_USUAL if paused else _LONGEST)


def split_wall(text: str) -> list[str]:
    """Paragraphs of one unbroken line of speech."""
    if len(text.encode()) <= _LONGEST:
        return [text]
    groups: list[list[str]] = [[]]
    size = 0
    for piece in _PIECE.findall(text):
        if size >= _USUAL:
            groups.append([])
            size = 0
        groups[-1].append(piece)
        size += len(piece.encode())
    return ["".join(group).strip() for group in groups]


def join(lines: Iterable[str]) -> str:
    """Lines as running text. Chinese and Japanese put no space between them."""
    parts: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        if parts and not (_unspaced(parts[-1][-1]) and _unspaced(line[0])):
            parts.append(" ")
        parts.append(line)
    return "".join(parts)


def _unspaced(character: str) -> bool:
    return "\u3000" <= character <= "\u9fff" or "\uff00" <= character <= "\uffef"


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def words_id(speech: str) -> str:
    """Equal for the same words, so that Whisper's five files for one recording make one note."""
    return fingerprint(encode(unicodedata.normalize("NFC", speech)).translate(None, b" \t\r\n"))
