"""Noticing what a person did to notes between ticks: wrote, moved, renamed or deleted them."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path

from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.text.paths import folder_of, name_of
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.ledger import Record
from pipeline.vault.root import Vault
from pipeline.vault.trail import Trail, Whereabouts

_LEDGER_STAMP = ("v", "n", "at", "machine")


def reconcile(vault: Vault, catalog: Catalog) -> None:
    """Bring the ledger in line with the folders. Notes that are new in the Inbox are left to the first stage."""
    trail = vault.trail
    present = {path: entry for path, entry in catalog.entries.items() if entry.kind in layout.FILED_KINDS}
    missing = {
        note.id: note for path, note in trail.at.items() if path not in present and not catalog.is_unreadable(path)
    }
    # A note that was moved on top of another takes its path.
    replaced = [note for path, note in trail.at.items() if path in present and present[path].id in missing]
    missing.update((note.id, note) for note in replaced)
    unknown = [entry for path, entry in present.items() if path not in trail.at or trail.at[path].id in missing]
    moved = _match(trail, missing, sorted(unknown))

    found_again = {note.id for note in moved.values()}
    started = bool(vault.ledger.of("started"))
    projects = set(vault.projects()) if moved else set()
    records = [_move(trail, note, present[path], projects) for path, note in moved.items()]
    records += _departures(vault, [note for note in missing.values() if note.id not in found_again])
    records += _arrivals(trail, [entry for entry in sorted(unknown) if entry.path not in moved], started)
    records += [
        {"kind": "seen", "id": note.id, "path": path, "digest": present[path].digest}
        for path, note in trail.at.items()
        if path in present
        and note.digest != present[path].digest
        and note.id != present[path].id
        and note.id not in missing
    ]
    if not started and not any(map(layout.place_of, (f"{path}/" for path in catalog.listing.unreadable))):
        records.append({"kind": "started"})
    vault.ledger.extend(records)


def confirmation(announced: Record) -> Record:
    """The record that says an announced move has happened."""
    return {**{key: value for key, value in announced.items() if key not in _LEDGER_STAMP}, "kind": "at"}


def moved_by_hand(source: str) -> str:
    return f"you moved it here from {layout.place_of(source) or folder_of(source) or 'the top of the vault'}"


def unused_id(trail: Trail, entry: Entry, taken: set[str]) -> str:
    """The note's own id, unless it is a copy of a note that has it."""
    found = entry.id
    while not found or found in trail.notes or found in taken:
        found = fingerprint(f"{found} {entry.path} {entry.digest}")
    return found


def _match(trail: Trail, missing: dict[str, Whereabouts], unknown: list[Entry]) -> dict[str, Whereabouts]:
    """Which known note each unknown path holds: by id, else by content, else by a name that only one of each has."""
    if not unknown:
        return {}
    absent = [*(note for note in trail.notes.values() if note.gone), *missing.values()]
    vanished = list(missing.values())
    new_names = Counter(name_of(entry.path) for entry in unknown)
    old_names = Counter(name_of(note.path) for note in vanished)
    named_once = [note for note in vanished if old_names[name := name_of(note.path)] == new_names[name] == 1]
    passes: list[tuple[dict[str, Whereabouts], Callable[[Entry], str]]] = [
        ({note.id: note for note in absent}, lambda entry: entry.id),
        (
            {note.digest + name_of(note.path): note for note in absent},
            lambda e: e.digest + name_of(e.path),
        ),
        ({note.digest: note for note in absent}, lambda entry: entry.digest),
        ({name_of(note.path): note for note in named_once}, lambda e: "" if e.id else name_of(e.path)),
    ]
    matched: dict[str, Whereabouts] = {}
    used: set[str] = set()
    for candidates, key in passes:
        for entry in unknown:
            note = candidates.get(key(entry))
            if note and entry.path not in matched and note.id not in used and _can_be(note, entry):
                matched[entry.path] = note
                used.add(note.id)
    return matched


def _can_be(note: Whereabouts, entry: Entry) -> bool:
    """What turns up in the Inbox after its note was deleted is a new drop, not that note put back."""
    return not (note.gone and layout.place_of(entry.path) == layout.INBOX)


def _move(trail: Trail, note: Whereabouts, entry: Entry, projects: set[str]) -> Record:
    announced = trail.unfinished.get(note.id)
    if announced and announced["path"] == entry.path:
        return confirmation(announced)
    record = {"id": note.id, "path": entry.path, "digest": entry.digest}
    before, after = layout.place_of(note.path), layout.place_of(entry.path)
    folder_renamed = (
        note.path.startswith(f"{layout.PROJECTS}/")
        and layout.project_of(note.path) not in projects
        and after not in (layout.INBOX, layout.REVIEW)
    )
    if before == after or folder_renamed:
        return {"kind": "seen", **record}
    return {"kind": "at", **record, "by": "correction", "reason": moved_by_hand(note.path)}


def _departures(vault: Vault, gone: list[Whereabouts]) -> list[Record]:
    waiting = _waiting_drops(vault) if gone else {}
    records: list[Record] = []
    for note in gone:
        records.append({"kind": "gone", "id": note.id})
        file = waiting.get(note.id) or waiting.get(note.digest)
        # A drop in its own project's folder asks for the note to go back there.
        if file and layout.place_of(note.path) != f"{layout.PROJECTS}/{vault.project_named(file.parent.name)}":
            records[-1]["put_back"] = file.name
    return records


def _waiting_drops(vault: Vault) -> dict[str, Path]:
    """The Markdown files in the drop folder, by id or, lacking one, by digest."""
    waiting = {}
    for file in (vault / layout.INCOMING).rglob("*.[mM][dD]"):
        with suppress(OSError):  # The first stage reports what cannot be read.
            if file.is_file() and file.stat().st_size <= layout.MAX_FILE_BYTES:
                note = Note.from_bytes(file.read_bytes())
                waiting[note.id or note.digest] = file
    return waiting


def _arrivals(trail: Trail, entries: list[Entry], started: bool) -> list[Record]:
    records: list[Record] = []
    taken: set[str] = set()
    for entry in entries:
        if layout.place_of(entry.path) not in (None, layout.INBOX):
            taken.add(note_id := unused_id(trail, entry, taken))
            by, saved = "person" if started else "found", date.fromtimestamp(entry.mtime_ns / 1e9).isoformat()
            records.append(
                {"kind": "at", "id": note_id, "path": entry.path, "digest": entry.digest, "by": by, "date": saved}
            )
    return records
