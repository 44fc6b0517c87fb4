"""A row for each Markdown file in the vault, so that a run reads only the files that changed."""

import json
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypedDict

from pipeline.text.dates import day_saved
from pipeline.text.encoding import fingerprint
from pipeline.text.paths import folder_of, stem_of
from pipeline.vault import layout
from pipeline.vault.cache import Cache, Result
from pipeline.vault.errors import VaultError, reason_of
from pipeline.vault.listing import Listing, Stamp, is_current, scan
from pipeline.vault.privacy import Marks, source_of
from pipeline.vault.private_files import PrivateFiles, note_departures
from pipeline.vault.root import Vault

if TYPE_CHECKING:  # What reads a note is loaded only once one has changed.
    from pipeline.text.frontmatter import Note
    from pipeline.text.gist import Gist

_FACTS = ("memory", "unreviewed")


class Entry(NamedTuple):
    path: str
    mtime_ns: int
    ctime_ns: int
    size: int
    kind: layout.Kind
    digest: str
    id: str
    """Its `vp_id`, or empty."""
    says_private: bool
    named: str
    """The projects that it names, a line each."""
    source: str
    """The note that a fact was saved from, or empty."""
    title: str
    """Masked, on one line."""
    date: str
    """The ISO date that the note states, or empty. `Catalog.day_of` always has one."""
    project: str
    """The project whose folder holds it, else the one it names, as facts, handoffs and sessions do. Or empty."""

    @property
    def marks(self) -> Marks:
        return Marks(self.says_private, self.named.splitlines())


_COLUMNS = ", ".join(Entry._fields)


class FromTrail(TypedDict):
    days: dict[str, str]
    gone: list[str]
    """The paths of the notes that have gone and are not known to have been shared."""
    keeps: bool
    """Whether any note is private whatever the settings say."""


class Catalog:
    """Up to date when made. Call `refresh` after writing notes."""

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.cache = Cache(vault.local.cache)
        rows = self.cache.db.execute(f"SELECT {_COLUMNS} FROM files")
        self.entries: dict[str, Entry] = {row[0]: Entry._make(row) for row in rows}
        self._arrangement = self.cache.arrangement()
        self.listing = Listing()
        self._is_complete = False
        self._worked_out: dict[str, tuple[object, Any]] = {}
        self.refresh()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cache.close()

    def refresh(self) -> bool:
        """Tells whether any Markdown file changed."""
        self.vault.require()
        vars(self).pop("from_trail", None)
        changed = self._read_changes()
        self.private = PrivateFiles(self)
        return changed

    def _read_changes(self) -> bool:
        is_same = self._is_complete and self._arrangement == self.vault.folders.version
        if is_same and is_current(self.vault.root, self.listing):
            return False
        self._is_complete, self.listing = False, scan(self.vault.folders, self.vault.root)
        self.vault.folders.look_again()
        known, found, arrangement = self.entries, self.listing.notes, self.vault.folders.version
        is_rearranged, self._arrangement = arrangement != self._arrangement, arrangement
        stale = [
            path for path, stamp in found.items() if is_rearranged or path not in known or known[path][1:4] != stamp
        ]
        fresh = [entry for path in stale if (entry := self._examine(path, found[path]))]
        gone = [path for path in known.keys() - found.keys() if not self.is_unreadable(path)]
        self._is_complete = True
        if not (fresh or gone or is_rearranged):
            return False
        vars(self).pop("version", None)
        # By the cache's rows: those of a process that has run for long may be older.
        query = f"SELECT {_COLUMNS} FROM files WHERE path IN (SELECT value FROM json_each(?))"
        note_departures(self, map(Entry._make, self.cache.db.execute(query, (json.dumps(gone),)).fetchall()))
        for path in gone:
            del known[path]
        known.update((entry.path, entry) for entry in fresh)
        with self.cache.writing():
            self.cache.db.executemany("DELETE FROM files WHERE path = ?", [(path,) for path in gone])
            slots = ", ".join("?" * len(Entry._fields))
            self.cache.db.executemany(f"INSERT OR REPLACE INTO files VALUES ({slots}, NULL, NULL)", fresh)
            if arrangement != self.cache.arrangement():
                self.cache.rearrange(arrangement)
        return True

    def _examine(self, path: str, stamp: Stamp) -> Entry | None:
        from pipeline.text.gist import date_of, title_of
        from pipeline.text.markup import one_line

        try:
            path.encode()
            if stamp[2] > layout.MAX_FILE_BYTES:
                raise VaultError(f"larger than {layout.SIZE_LIMIT}")
            note = self.read(path)
        except UnicodeEncodeError:
            self.listing.unreadable[path] = "its name is not valid UTF-8"
        except FileNotFoundError:
            del self.listing.notes[path]
        except (OSError, VaultError) as error:
            self.listing.unreadable[path] = reason_of(error)
        else:
            title, kind = one_line(title_of(note, path), 200), self.vault.folders.kind_of(path)
            marks = Marks.of(note)
            named = marks.projects[0] if marks.projects else stem_of(path) if kind == "card" else ""
            project = self.vault.folders.project_of(path) or (named and one_line(named, 200))
            marks = Marks.of(note, waiting=True) if self.vault.folders.is_waiting(path) else marks
            private = (marks.says_private, "\n".join(marks.projects), source_of(note) if kind in _FACTS else "")
            said = (note.digest, note.id, *private, title, date_of(note, path))
            return Entry._make((path, *stamp, kind, *said, project))
        return None

    def read(self, path: str) -> "Note":
        from pipeline.text.frontmatter import Note

        with open(f"{self.vault.root}/{path}", "rb") as file:
            return Note.from_bytes(file.read())

    def is_unreadable(self, path: str) -> bool:
        """Such a file keeps its last row, and must never be taken for deleted."""
        unreadable = self.listing.unreadable
        while unreadable and path:
            if path in unreadable:
                return True
            path = folder_of(path)
        return False

    def is_private(self, path: str) -> bool:
        """Whether a file is itself private. What may be served is the `Boundary`'s to say."""
        return self.private.covers(path)

    def day_of(self, entry: Entry) -> str:
        """A note's one date: what it states, else the day that it came, else the day that it was last saved.

        The ledger goes before the disk so that every copy of the vault agrees.
        """
        return entry.date or self.from_trail["days"].get(entry.path) or day_saved(entry.mtime_ns)

    @cached_property
    def from_trail(self) -> "FromTrail":
        def work() -> FromTrail:
            notes = self.vault.trail.notes.values()
            return {
                "days": {path: note.dated for path, note in self.vault.trail.at.items()},
                "gone": [note.path for note in notes if note.gone and not note.went_shared],
                "keeps": bool(self.vault.trail.private_drops) or any(note.kept for note in notes),
            }

        return self.from_ledger("trail", None, work)

    def from_ledger(self, job: str, inputs: object, work: Callable[[], Result]) -> Result:
        """Kept in the cache, since reading the ledger would cost a search more than all the rest."""
        if self.vault.has_read_less_than(stamps := self.vault.ledger_stamps()):
            return work()  # Kept under these stamps, it would mislead every other process.
        version = (inputs, sorted(stamps.items()), self._arrangement)
        if job not in self._worked_out or self._worked_out[job][0] != version:
            self._worked_out[job] = version, self.cache.remembered(job, version, work)
        result: Result = self._worked_out[job][1]
        return result

    @cached_property
    def version(self) -> str:
        return version_of(self._arrangement or None, self.entries.values())

    def describe(self, paths: Iterable[str]) -> dict[str, "Gist"]:
        """The masked summary and themes of each note, worked out on first need."""
        from pipeline.text.gist import Gist

        rows = self.cache.db.execute("SELECT path, summary, themes FROM files WHERE summary IS NOT NULL")
        stored = {path: (summary, themes) for path, summary, themes in rows}
        paths = list(paths)
        new = {path: self._description(path) for path in paths if path not in stored}
        if new:
            with self.cache.writing():
                query = "UPDATE files SET summary = ?, themes = ? WHERE path = ?"
                self.cache.db.executemany(query, [(*found, path) for path, found in new.items() if found])
        found = {path: stored.get(path) or new[path] or ("", "") for path in paths}
        return {path: Gist(summary, themes.splitlines()) for path, (summary, themes) in found.items()}

    def undescribed(self) -> set[str]:
        """The files that `describe` would have to read."""
        return {path for (path,) in self.cache.db.execute("SELECT path FROM files WHERE summary IS NULL")}

    def _description(self, path: str) -> tuple[str, str] | None:
        from pipeline.text.gist import gist_of, only_line

        try:
            note = self.read(path)
        except OSError:
            return None
        summary, themes = gist_of(note, path)
        return only_line(note) or summary, "\n".join(themes)


def version_of(context: object, entries: Collection[Entry]) -> str:
    """Differs once the context does, or any of these files has been edited, renamed, added or removed."""
    stamps = sum(hash(entry[1:4]) for entry in entries)  # Integers hash alike in every process.
    paths = "\n".join(sorted(entry.path for entry in entries))
    return fingerprint(f"{context} {stamps} {paths}")
