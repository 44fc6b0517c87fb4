"""What a file's name says, beyond what a copy, a recorder or this program put there."""

import re

from pipeline.normalize.scan import extension_of
from pipeline.text.dates import parse_date
from pipeline.text.paths import fold, name_of

UNTITLED = re.compile(
    r"(?:untitled|unbenannt|sans titre|senza titolo|sin título|sem título|без названия"
    r"|未命名|無題|無題のファイル|무제)[ \d()_-]*",
    re.IGNORECASE,
)
# Words that recorders, scanners and browsers put in the names they make up.
_MADE_UP = re.compile(
    r"new|my|voice|voicememo|audio|memo|note|recording|rec|record|transcript|transcription|text|document|doc|file|scan"
    r"|output|download|index|page|subtitles|captions|message|whatsapp|ptt|wa|at|am|pm|en|m4a|mp3|wav|ogg|[a-z]"
    r"|img|image|photo|picture|pasted|screenshot|screen|shot|bildschirmfoto|um|pxl|mp|dsc[fn]?|vid|video|aud|signal",
    re.IGNORECASE,
)
# What file managers and browsers add to a copy's name, and Whisper and yt-dlp to a transcript's.
_COPY_MARK = re.compile(
    r"^copy of |(?: (?:- )?(?:copy|kopie|copie|copia)(?: \d\d?)?| ?\((?:\d\d?|(?:\w+ )?copy)\)"
    r"|\.(?:m4a|mp3|wav|ogg|opus|mp4|en)){1,3}$"
)


def bare(name: str) -> str:
    """Without the extension. Notepad saves `plan.md` as `plan.md.txt`."""
    return name[: len(name) - len(extension_of(name))].removesuffix(".md")


def is_chosen(stem: str) -> bool:
    """Whether it would do for a title."""
    words = re.findall(r"m4a|mp3|[^\W\d_]+", stem, re.IGNORECASE)
    return not UNTITLED.fullmatch(stem) and not all(map(_MADE_UP.fullmatch, words))


def label_of(path: str) -> str:
    """Equal for `x.md`, `X.txt`, `x copy.md` and `x (1).md`."""
    return _COPY_MARK.sub("", fold(bare(name_of(path))))


def labels_repeated_by(path: str, day: str) -> list[str]:
    """A note that has any of these as its label or its day learns nothing from this name.

    `Week 2` may be the next and no copy. A name that a program made up says only when: the day in it, else `day`.
    """
    label = label_of(path)
    is_made_up = not is_chosen(label) and re.search(r"[^\W\d_]{2}", label)
    return [label, *([str(parse_date(label) or day)] if is_made_up else [])]


def are_of_a_series(path: str, other: str) -> bool:
    """`Week (2)` may be a copy of `Week`, but is none of `Week (1)`."""
    numbers = [re.findall(r"\((\d+)\)", name_of(name)) for name in (path, other)]
    return all(numbers) and numbers[0][0] != numbers[1][0]


def is_numbered_like(path: str, other: str) -> bool:
    """Whether two names differ at most by the number that keeps namesakes apart."""
    return len({re.sub(r" \d+$", "", label_of(name)) for name in (path, other)}) == 1
