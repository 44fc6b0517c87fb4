"""What the index keeps of a file. Credentials are masked first, so none can be found or shown."""

import re
from typing import NamedTuple

from pipeline.search.passages import Passage, split_passages
from pipeline.vault import layout
from pipeline.vault.blocks import find_block
from pipeline.vault.extract import title_of
from pipeline.vault.masking import mask
from pipeline.vault.notes import Note
from pipeline.vault.text import unix_lines

_LISTINGS = ("index", "daily")
_NAMING_KEYS = ("aliases", "alias", "tags")
_BOOKKEEPING = ("vp_", "status", "supersede", "private", "title")
_LONGEST_TITLE = 200
_SAMPLE = 8000


class Document(NamedTuple):
    title: str
    names: str
    """Its title, file name, aliases and tags."""
    about: str
    """The rest of its front matter, and its project."""
    passages: list[Passage]
    status: str
    """Of a fact: current, superseded or retired."""
    successor: str


def document_of(path: str, text: str) -> Document:
    kind = layout.kind_of(path)
    # A file that is not text is found by its name alone.
    if text.count("\ufffd", 0, _SAMPLE) > _SAMPLE // 10:
        text = ""
    note = Note(mask(unix_lines(text)).replace("\0", " "))
    stem = mask(layout.stem_of(path))
    title = " ".join(title_of(note, f"{stem}.md").split())[:_LONGEST_TITLE]
    keys = [key for key in dict.fromkeys(note.keys()) if not key.startswith(_BOOKKEEPING)]
    is_fact = kind in ("memory", "unreviewed")
    return Document(
        title=title,
        names=" ".join([title, "" if stem == title else stem, *(note.get(key) for key in keys if key in _NAMING_KEYS)]),
        about=" ".join([layout.project_of(path) or "", *(note.get(key) for key in keys if key not in _NAMING_KEYS)]),
        passages=_passages(note, kind) or ([] if kind in _LISTINGS else _whole(note, title)),
        status=note.get("status").casefold() if is_fact else "",
        successor=note.get("superseded_by").strip("[]") if is_fact else "",
    )


def _passages(note: Note, kind: layout.Kind) -> list[Passage]:
    body = note.body
    if kind in _LISTINGS:
        # What was generated only repeats the notes, and would crowd them out. What a person added is theirs.
        body = _without_blocks(body)
        if not re.search(r"(?m)^[^#\s]", body):
            return []
    if ";base64," in body:
        body = re.sub(r"(?<=;base64,)[\w+/=]+", "…", body)
    return split_passages(body.split("\n"), 1 + note.text.count("\n", 0, note.body_start))


def _whole(note: Note, title: str) -> list[Passage]:
    """A note without a body is still found, by its front matter or its name."""
    return split_passages(note.text.split("\n")) or [Passage(1, 1, title)]


def _without_blocks(text: str) -> str:
    for name in set(re.findall(r"<!-- vaultpipe:end (\S+) -->", text)[:20]):
        if block := find_block(text, name):
            text = text[: block.start()] + "\n" * block[0].count("\n") + text[block.end() :]
    return text
