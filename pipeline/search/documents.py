"""A file as the index holds it: masked, named, and cut into passages."""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote

from pipeline.search.store import Indexable, Passage, split_passages
from pipeline.search.succession import successor_of
from pipeline.text.encoding import unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.gist import title_of
from pipeline.text.markdown import without_payloads
from pipeline.text.paths import name_of, stem_of
from pipeline.text.secrets import mask
from pipeline.text.words import searchable
from pipeline.vault import attached, layout
from pipeline.vault.blocks import without_blocks
from pipeline.vault.listing import Stamp
from pipeline.vault.root import Vault

_LISTINGS = ("index", "daily")
_NAMING_KEYS = ("aliases", "alias", "tags")
_BOOKKEEPING = ("vp_", "status", "supersede", "private", "title")
_LONGEST_TITLE = 200
_SAMPLE = 8000


def documents_at(vault: Vault, paths: Sequence[str], stamps: Mapping[str, Stamp]) -> list[tuple[str, Stamp, Indexable]]:
    documents = []
    for path in paths:
        try:
            text = vault.read_text(path) if stamps[path][2] <= layout.MAX_FILE_BYTES else None
        except OSError:
            continue  # The catalog reports it, and the next run tries again.
        if text is not None:
            documents.append((path, stamps[path], _document_of(vault, path, text)))
    return documents


def _attached_passages(vault: Vault, text: str) -> Iterator[Passage]:
    """Each stands at the line that names its file."""
    for item, said in attached.texts_of(vault, Note(text).id).items():
        if (place := (plain := unquote(text)).find(name_of(item))) >= 0:
            line = plain.count("\n", 0, place) + 1
            yield from (Passage(line, line, part.text) for part in split_passages(mask(said, item).split("\n")))


def _document_of(vault: Vault, path: str, text: str) -> Indexable:
    kind, from_files = vault.folders.kind_of(path), list(_attached_passages(vault, text))
    # A file that is not text is found by its name alone.
    if text.count("\ufffd", 0, _SAMPLE) > _SAMPLE // 10:
        text = ""
    note = Note(mask(unix_lines(text), path).replace("\0", " "))
    stem = mask(stem_of(path))
    title = " ".join(title_of(note, f"{stem}.md").split())[:_LONGEST_TITLE]
    keys = [key for key in dict.fromkeys(note.keys()) if not key.startswith(_BOOKKEEPING)]
    is_fact = kind in ("memory", "unreviewed")
    names = [title, "" if stem == title else stem, *(note.get(key) for key in keys if key in _NAMING_KEYS)]
    about = [vault.folders.project_of(path) or "", *(note.get(key) for key in keys if key not in _NAMING_KEYS)]
    passages = [*(_passages(note, kind) or ([] if kind in _LISTINGS else _whole(note, title))), *from_files]
    heading, texts = searchable(title), [searchable(passage.text) for passage in passages]
    return Indexable(
        title=title,
        names=searchable(" ".join(names)),
        words="\n".join([searchable(" ".join(about)), *texts]),
        passages=passages,
        passage_words=[f"{heading}\n{text}" for text in texts],
        status=note.get("status").casefold() if is_fact else "",
        successor=successor_of(note) if is_fact else "",
    )


def _passages(note: Note, kind: layout.Kind) -> list[Passage]:
    body = note.body
    if kind in _LISTINGS:
        # What was generated only repeats the notes, and would crowd them out. What a person added is theirs.
        body = without_blocks(body)
        if not re.search(r"(?m)^[^#\s]", body):
            return []
    return split_passages(without_payloads(body).split("\n"), note.body_line)


def _whole(note: Note, title: str) -> list[Passage]:
    """A note without a body is still found, by its front matter or its name."""
    return split_passages(note.text.split("\n")) or [Passage(1, 1, title)]
