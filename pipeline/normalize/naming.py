"""What a note is called."""

import re
import unicodedata
from datetime import datetime

from pipeline.normalize import formats
from pipeline.text.frontmatter import Note
from pipeline.text.gist import plain_lines, sentences, title_of
from pipeline.text.markdown import without_payloads
from pipeline.text.markup import one_line, without_controls
from pipeline.text.paths import LONGEST_NAME_BYTES, dated_name, safe_name
from pipeline.text.secrets import mask
from pipeline.vault import layout

_TITLE_LENGTH = 70
_UNTITLED = re.compile(
    r"(?:untitled|unbenannt|sans titre|senza titolo|sin título|sem título|без названия"
    r"|未命名|無題|無題のファイル|무제)[ \d()_-]*",
    re.IGNORECASE,
)
# Words that recorders, scanners and browsers put in the names they make up.
_MADE_UP = re.compile(
    r"new|my|voice|voicememo|audio|memo|note|recording|rec|record|transcript|transcription|text|document|doc|file|scan"
    r"|output|download|index|page|subtitles|captions|message|whatsapp|ptt|wa|at|am|pm|en|m4a|mp3|wav|ogg|[a-z]",
    re.IGNORECASE,
)


def title_for(stem: str, text: str) -> str:
    """The file's name if a person chose it, else the first words of the text."""
    words = re.findall(r"m4a|mp3|[^\W\d_]+", stem, re.IGNORECASE)
    chosen = not _UNTITLED.fullmatch(stem) and not all(map(_MADE_UP.fullmatch, words))
    return one_line(stem.replace("_", " ")) if chosen else first_words(text) or stem


def first_words(markdown: str) -> str:
    text = without_controls(unicodedata.normalize("NFC", without_payloads(markdown)[:4000]))
    lines = (line.lstrip("# ") for line in plain_lines(mask(text)))
    opening = next((line for line in lines if re.search(r"\w", line)), "")
    title = ""
    for sentence in sentences(opening):
        title = f"{title} {sentence}".strip()
        if len(title.encode()) >= 20:
            break
    return one_line(title, _TITLE_LENGTH).rstrip(".。")


def note_name(dropped: str, note: Note, title: str, now: datetime) -> str:
    """A Markdown drop, which brings no `title`, keeps its name so that links to it keep working."""
    if title:
        return dated_name(title, now)
    # Notepad saves `plan.md` as `plan.md.txt`.
    stem = dropped[: len(dropped) - len(formats.extension_of(dropped))].removesuffix(".md")
    if _UNTITLED.fullmatch(stem):
        return dated_name(title_of(note, "") or first_words(note.body), now)
    name = usable_name(f"{stem}.md")
    return dated_name(title_of(note, name), now) if layout.carries_authority(name) else name


def usable_name(name: str) -> str:
    """The name as it is, since a disk already holds it, unless it is too long or could not be shown."""
    printable = not re.search(r"[\x00-\x1f\ud800-\udfff]", name)
    return name if printable and len(name.encode()) <= LONGEST_NAME_BYTES else safe_name(name)
