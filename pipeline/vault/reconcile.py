"""Noticing what a person did to notes between ticks: wrote, moved, renamed or deleted them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import asdict

from pipeline.text.dates import day_saved
from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.text.paths import folder_of, is_within, name_of
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.errors import VaultError
from pipeline.vault.held import changes_to_held
from pipeline.vault.inheritance import carries_privacy
from pipeline.vault.layout import Folders
from pipeline.vault.records import By, Gone, Moving, Placed, Record, Seen, Started
from pipeline.vault.root import Vault
from pipeline.vault.table import is_remembered, remember
from pipeline.vault.views import Trail, Whereabouts


def reconcile(catalog: Catalog) -> None:
    """Bring the ledger in line with the folders. Notes that are new in the Inbox are left to the first stage."""
    vault = catalog.vault
    trail = vault.trail
    present = {path: entry for path, entry in catalog.entries.items() if entry.kind in layout.FILED_KINDS}
    there = {*present, *catalog.listing.ignored} if catalog.listing.ignored else present
    missing = {
        note.id: note for path, note in trail.at.items() if path not in there and not catalog.is_unreadable(path)
    }
    # A note that was moved on top of another takes its path.
    replaced = [note for path, note in trail.at.items() if path in present and present[path].id in missing]
    missing.update((note.id, note) for note in replaced)
    unknown = [entry for path, entry in present.items() if path not in trail.at or trail.at[path].id in missing]
    moved = _match(vault.folders, trail, missing, sorted(unknown))

    found_again = {note.id for note in moved.values()}
    put_away = _put_away(catalog, [note for note in missing.values() if note.id not in found_again])
    found_again.update(record.id for record in put_away)
    started = bool(vault.ledger.of(Started))
    is_rearranged = not is_remembered(vault.root, vault.folders)
    projects = set(vault.projects()) if moved else set()
    records = [_move(vault.folders, trail, note, present[path], projects) for path, note in moved.items()]
    records += put_away
    records += _departures(catalog, [note for note in missing.values() if note.id not in found_again])
    records += _arrivals(
        catalog, [entry for entry in sorted(unknown) if entry.path not in moved], started and not is_rearranged
    )
    records += [
        Seen(note.id, path, present[path].digest)
        for path, note in trail.at.items()
        if path in present
        and note.digest != present[path].digest
        and note.id != present[path].id
        and note.id not in missing
    ]
    if not started and not any(map(vault.folders.place_of, (f"{path}/" for path in catalog.listing.unreadable))):
        records.append(Started())
    vault.ledger.extend([*changes_to_held(catalog), *records])
    remember(vault.root, vault.folders)


def require_project_folders(catalog: Catalog) -> None:
    """Stop between the rename of a folder of projects and the edit of the table, whichever came first."""
    vault, folders = catalog.vault, catalog.vault.folders
    absent = [one for one in folders.project_folders if folders.table and not (vault / one).is_dir()]
    for folder in absent:
        # Git and some sync tools carry no empty folder.
        earlier = (folder, *(() if is_remembered(vault.root, folders) else folders.former_project_folders))
        if any(is_within(path, one) for path in vault.trail.at for one in earlier):
            raise VaultError(
                f"`folders.projects` in {layout.SETTINGS} names {folder}, which is not there. Nothing is filed until "
                "the two agree: rename or make the folder, or correct the setting"
            )


def renamed_places(vault: Vault) -> list[str]:
    """What to tell the person if the ideas or the resources have left the filing system, folder and all."""
    folders = vault.folders
    places = {folders.ideas: "ideas", folders.resources: "resources"} if folders.table else {}
    return [
        f"`folders.{key}` in {layout.SETTINGS} names {place}, which is not there, and its notes lie elsewhere. "
        "Correct the setting, or make the folder"
        for place, key in places.items()
        if not (vault / place).is_dir()
        and any(
            is_within(path, place)
            or (note.former_paths and is_within(note.former_paths[-1], place) and not folders.place_of(path))
            for path, note in vault.trail.at.items()
        )
    ]


def _put_away(catalog: Catalog, missing: list[Whereabouts]) -> list[Seen]:
    """Those that went into an ignored folder. Only their namesakes there are read."""
    vault, by_name, found = catalog.vault, defaultdict(list), {}
    for note in missing:
        by_name[name_of(note.path)].append(note)
    for path in catalog.listing.ignored if missing else ():
        if (notes := by_name.get(name_of(path))) and path not in vault.trail.at:
            with suppress(OSError):
                there = catalog.read(path)
                if same := next((one for one in notes if one.id == there.id or one.digest == there.digest), None):
                    found[same.id] = Seen(same.id, path, there.digest)
    return list(found.values())


def confirmation(announced: Moving) -> Placed:
    """The record that says an announced move has happened."""
    return Placed(**asdict(announced))


def moved_by_hand(folders: Folders, source: str) -> str:
    return f"you moved it here from {folders.place_of(source) or folder_of(source) or 'the top of the vault'}"


def unused_id(trail: Trail, entry: Entry, taken: set[str]) -> str:
    """The note's own id, unless it is a copy of a note that has it."""
    found = entry.id
    while not found or found in trail.notes or found in taken:
        found = fingerprint(f"{found} {entry.path} {entry.digest}")
    return found


def _match(
    folders: Folders, trail: Trail, missing: dict[str, Whereabouts], unknown: list[Entry]
) -> dict[str, Whereabouts]:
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
            if note and entry.path not in matched and note.id not in used and _can_be(folders, note, entry):
                matched[entry.path] = note
                used.add(note.id)
    return matched


def _can_be(folders: Folders, note: Whereabouts, entry: Entry) -> bool:
    """What turns up in the Inbox is a new drop if its note was deleted earlier, or it has only a drop's name."""
    is_namesake = note.drop is not None and note.id != entry.id and note.digest != entry.digest
    return not ((note.gone or is_namesake) and folders.place_of(entry.path) == folders.inbox)


def _move(folders: Folders, trail: Trail, note: Whereabouts, entry: Entry, projects: set[str]) -> Record:
    announced = trail.unfinished.get(note.id)
    if announced and announced.path == entry.path:
        return confirmation(announced)
    before, after = folders.place_once(note.path), folders.place_of(entry.path)
    folder_renamed = (
        (folders.is_among_projects(note.path) or folders.once_home_of(note.path))
        and folders.project_of(note.path) not in projects
        and after not in (folders.inbox, folders.review)
    )
    if before == after or folder_renamed:
        return Seen(note.id, entry.path, entry.digest)
    return Placed(note.id, entry.path, "correction", entry.digest, moved_by_hand(folders, note.path))


def _departures(catalog: Catalog, gone: list[Whereabouts]) -> list[Record]:
    vault = catalog.vault
    waiting, last_seen = (_waiting_drops(vault), catalog.private.departures()) if gone else ({}, {})
    records: list[Record] = []
    for note in gone:
        file = waiting.get(note.id) or waiting.get(note.digest)
        # A drop in its own project's folder asks for the note to go back there.
        asked = file and vault.folders.of_project(vault.project_named(file.parent.name) or "")
        put_back = file.name if file and vault.folders.place_of(note.path) != asked else ""
        shared = note.path in last_seen and not last_seen[note.path].private
        records.append(Gone(note.id, put_back, shared and not carries_privacy(catalog.private.rules, note)))
    return records


def _waiting_drops(vault: Vault) -> dict[str, Path]:
    """The Markdown files in the drop folder, by id or, lacking one, by digest."""
    waiting = {}
    for file in (vault / vault.folders.incoming).rglob("*.[mM][dD]"):
        with suppress(OSError):  # The first stage reports what cannot be read.
            if file.is_file() and file.stat().st_size <= layout.MAX_FILE_BYTES:
                note = Note.from_bytes(file.read_bytes())
                waiting[note.id or note.digest] = file
    return waiting


def _arrivals(catalog: Catalog, entries: list[Entry], started: bool) -> list[Record]:
    """A private note is followed wherever it lies, so that it stays private if it moves."""
    folders, trail = catalog.vault.folders, catalog.vault.trail
    records: list[Record] = []
    taken: set[str] = set()
    for entry in entries:
        place = folders.place_of(entry.path)
        if place != folders.inbox and (
            place or (not folders.is_waiting(entry.path) and catalog.is_private(entry.path))
        ):
            taken.add(note_id := unused_id(trail, entry, taken))
            by: By = "person" if started else "found"
            records.append(Placed(note_id, entry.path, by, entry.digest, date=day_saved(entry.mtime_ns)))
    return records
