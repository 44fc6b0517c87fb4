"""Which note a person means, and why it is where it is or what became of a drop, as the ledger tells it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pipeline.text.frontmatter import Note
from pipeline.text.links import Resolver, ends_in, links_in, target_typed
from pipeline.text.markup import one_line, without_controls
from pipeline.text.paths import fold, folder_of, is_markdown, name_of
from pipeline.text.secrets import mask
from pipeline.text.words import words_of
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.inbox import is_unnamed
from pipeline.vault.layout import FILED_KINDS
from pipeline.vault.records import Dropped, Placed
from pipeline.vault.root import Vault, vault_path

_SHORTEST_PART = 4
"""In bytes, so two Chinese characters are enough."""
_MOST_LISTED = 20
_LIKE_A_FILE = r"(?i)[^\W\d]/|\.[a-z]{2,4}$|\[\["
_PLACED_BY = {"found": "it was here before the first tick", "person": "you put it here"}
_OUTCOMES = {
    "note": "became a note",
    "duplicate": "was a duplicate",
    "review": "went to review",
    "retry": "will be tried again",
    "updated": "changed, and its note was updated",
    "attached": "was attached",
}


def find_note(catalog: Catalog, boundary: Boundary, typed: str) -> str | None:
    """The file that a path, a name, an id or a title stands for, or else a part of one name or text.

    Raises if it could be several. What the boundary hides is never listed, and is found only by a whole name.
    """
    return _only(catalog, boundary, typed, _named(catalog, typed) or _partly_named(catalog, boundary, typed))


def find_notes(catalog: Catalog, boundary: Boundary, names: Sequence[str]) -> list[str]:
    """A note for each name, or an error. Words that lost their quotes in the shell are not taken for a note each."""
    phrase = " ".join(names)
    is_loose = len(names) > 1 and not all(_named(catalog, name) for name in names)
    if is_loose and (path := find_note(catalog, boundary, phrase)):
        return [path]
    paths = {name: find_note(catalog, boundary, name) for name in names}
    if missing := [repr(name) for name, path in paths.items() if path is None]:
        raise VaultError(f"there is no note {' or '.join(missing)} in {catalog.vault.root}")
    return list(dict.fromkeys(filter(None, paths.values())))


def _only(catalog: Catalog, boundary: Boundary, typed: str, matches: list[str]) -> str | None:
    if len(matches) < 2:
        return matches[0] if matches else None
    shown = sorted(path for path in matches if not boundary.hides(path))[:_MOST_LISTED]
    rows = [_listed(catalog, path) for path in shown]
    rows += [f"and {len(matches) - len(shown)} not shown"] * (len(matches) > len(shown))
    raise VaultError(f"{typed!r} could be any of these; give more of it, or its path:\n  " + "\n  ".join(rows))


def _listed(catalog: Catalog, path: str) -> str:
    title = catalog.entries[path].title if path in catalog.entries else ""
    return without_controls(path) + f"  ({one_line(title, 50)})" * (_words(title) not in _words(path) and bool(title))


def _named(catalog: Catalog, typed: str) -> list[str]:
    relative = vault_path(catalog.vault, typed)
    paths = [*catalog.entries, *catalog.listing.attachments]
    if relative in paths:
        return _as_notes(catalog, [relative])
    wanted = fold(target_typed(relative))
    matches = Resolver(paths).named(relative)
    if not any(path in catalog.entries for path in matches):
        matches = matches + [
            note.path
            for note in catalog.vault.trail.at.values()
            if note.id == typed or (note.drop and ends_in(note.drop.name, wanted))
        ]
    return _as_notes(catalog, matches) or [
        path for path, entry in catalog.entries.items() if fold(entry.title) == wanted
    ]


def _as_notes(catalog: Catalog, paths: Iterable[str], *, written_too: bool = False) -> list[str]:
    """A dropped file stands for the note that was made of it.

    One that came with a written note does not: to move or share a picture is not to share the diary that shows it.
    """
    notes: dict[str, list[str]] = {path: [] for path in paths}
    for note in catalog.vault.trail.at.values() if notes.keys() - catalog.entries.keys() else ():
        name = name_of(note.drop.name) if note.drop else ""
        if note.path in catalog.entries and (written_too or is_unnamed(name) or not is_markdown(name)):
            for item in note.attachments:
                notes.get(f"{folder_of(note.path)}/{item}", []).append(note.path)
    return list(dict.fromkeys(note for path, made in notes.items() for note in made or [path]))


def _partly_named(catalog: Catalog, boundary: Boundary, typed: str) -> list[str]:
    """The words must stand together and in order. In a name the last may be cut short; in a text all are whole.

    A path or a link that leads nowhere is no part of anything: another note may well mention it.
    """
    phrase, folders = _words(typed), catalog.vault.folders
    if len(phrase.strip().encode()) < _SHORTEST_PART or re.search(_LIKE_A_FILE, typed.strip()):
        return []
    titles = {path: entry.title for path, entry in catalog.entries.items() if entry.kind in FILED_KINDS}
    waiting = {path for path in (*titles, *catalog.listing.attachments) if folders.is_in_review(path)}

    def is_called(path: str) -> bool:
        return any(phrase.rstrip() in _words(name) for name in (mask(name_of(path)), titles.get(path, "")))

    called = {path for path in {*titles, *waiting} if is_called(path) and not boundary.hides(path)}
    called = {path for path in _as_notes(catalog, called) if not boundary.hides(path)}
    # A name goes before a text, except that of a note in review, which is the likeliest to be meant.
    others = (titles.keys() & waiting if called else titles.keys()) - called
    return [*called, *(path for path in others if _says(catalog, path, phrase) and not boundary.hides(path))]


def _says(catalog: Catalog, path: str, phrase: str) -> bool:
    """Outside its links, which name other notes, and its credentials, at which this must not let anyone guess."""
    try:
        note = catalog.read(path)
    except OSError:
        return False
    if phrase not in _words(note.body):
        return False
    body = Note(mask(note.text, path)).body
    edges = [0, *(edge for link in links_in(body) for edge in (link.start, link.end)), len(body)]
    return any(phrase in _words(body[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True))


def _words(text: str) -> str:
    return f" {' '.join(words_of(text))} "


def find_folder(catalog: Catalog, typed: str) -> str | None:
    """By its path, or a project by its name."""
    vault = catalog.vault
    path = vault_path(vault, typed).strip("/")
    candidates = (path, vault.folders.of_project(vault.project_named(path) or path))
    return next((folder for folder in candidates if f"{folder}/" in catalog.listing.folders), None)


class Story(NamedTuple):
    path: str | None
    """None for a drop that no file stands for now: a duplicate, or a note that was deleted."""
    records: list[Dropped | Placed]
    """Oldest first."""


def story_of(catalog: Catalog, boundary: Boundary, typed: str) -> Story:
    """The whole name of a drop goes before a part of a note."""
    vault = catalog.vault
    if not (matches := _as_notes(catalog, _named(catalog, typed), written_too=True)):
        drops = [record for record in vault.ledger.of(Dropped) if ends_in(record.name, typed)]
        waiting = (file.relative_to(vault.root).as_posix() for file in (vault / vault.folders.incoming).rglob("*"))
        if (path := next((path for path in waiting if ends_in(path, typed)), None)) or drops:
            return Story(path, [_up_to_date(vault, record) for record in drops])
    if not (path := _only(catalog, boundary, typed, matches or _partly_named(catalog, boundary, typed))):
        raise VaultError(f"there is no note or drop {typed!r} in {vault.root}")
    where = vault.trail.at.get(path)
    records = (record for record in vault.ledger.records if isinstance(record, Dropped | Placed))
    own = (record for record in records if (record.id == where.id if where else record.path == path))
    return Story(path, [_up_to_date(vault, record) for record in own])


def _up_to_date(vault: Vault, record: Dropped | Placed) -> Dropped | Placed:
    """A duplicate names its twin where that is now, which is seldom where it was then."""
    twin = vault.trail.notes.get(record.id)
    if isinstance(record, Placed) or record.outcome != "duplicate" or twin is None:
        return record
    return replace(record, path=twin.path, reason=record.reason.replace(record.path, twin.path))


def in_words(record: Dropped | Placed) -> str:
    if isinstance(record, Placed):
        reason = record.reason or _PLACED_BY.get(record.by, record.by)
        return f"{folder_of(record.path)}: {reason}"
    if record.filled:
        return f"{record.filled} " + (f"could not be read: {record.reason}" if record.reason else "was read")
    told = f"{record.name} {_OUTCOMES.get(record.outcome, record.outcome)}"
    if record.reason:
        return f"{told}: {record.reason}"
    return f"{told} of {record.path}" if record.outcome == "duplicate" and record.path else told
