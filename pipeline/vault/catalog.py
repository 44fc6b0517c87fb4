"""A row for each Markdown file in the vault, so that a run reads only the files that changed."""

import json
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self, TypedDict

from pipeline.text.dates import day_saved
from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.text.gist import Gist, date_of, gist_of, title_of
from pipeline.text.links import Resolver
from pipeline.text.markup import one_line
from pipeline.text.paths import folder_of, name_of, stem_of
from pipeline.vault import layout
from pipeline.vault.cache import Cache, Result
from pipeline.vault.errors import VaultError, reason_of
from pipeline.vault.listing import Listing, Stamp, is_current, scan, stamp_of
from pipeline.vault.privacy import Marks, Privacy, read_markers, source_of
from pipeline.vault.root import Vault

_DEPARTURES = "departures"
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


class Departure(NamedTuple):
    """What was last seen of a file that is no longer at its path."""

    private: bool
    title: str


class _FromTrail(TypedDict):
    days: dict[str, str]
    gone: list[str]
    keeps: bool


class Catalog:
    """Up to date when made. Call `refresh` after writing notes."""

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.cache = Cache(vault.local.cache)
        rows = self.cache.db.execute(f"SELECT {', '.join(Entry._fields)} FROM files")
        self.entries: dict[str, Entry] = {row[0]: Entry._make(row) for row in rows}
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
        for name in ("privacy", "inherited", "private_paths", "unaccounted", "_from_trail", "_inheritance"):
            vars(self).pop(name, None)
        changed = self._read_changes()
        self.vault.privacy.look_again(self._markers)
        return changed

    def _read_changes(self) -> bool:
        if self._is_complete and is_current(self.vault.root, self.listing):
            return False
        self._is_complete, self.listing = False, scan(self.vault.folders, self.vault.root)
        known, found = self.entries, self.listing.notes
        stale = [path for path, stamp in found.items() if path not in known or known[path][1:4] != stamp]
        fresh = [entry for path in stale if (entry := self._examine(path, found[path]))]
        gone = [path for path in known.keys() - found.keys() if not self.is_unreadable(path)]
        self._is_complete = True
        if not fresh and not gone:
            return False
        for name in ("_version", "_resolver"):
            vars(self).pop(name, None)
        left = {path: known.pop(path) for path in gone}
        covers = self.vault.privacy.covers
        last_seen = {path: json.dumps([covers(path, old.marks), old.title]).encode() for path, old in left.items()}
        self.cache.put_many(_DEPARTURES, last_seen)
        known.update((entry.path, entry) for entry in fresh)
        with self.cache.writing():
            self.cache.db.executemany("DELETE FROM files WHERE path = ?", [(path,) for path in gone])
            slots = ", ".join("?" * len(Entry._fields))
            self.cache.db.executemany(f"INSERT OR REPLACE INTO files VALUES ({slots}, NULL, NULL)", fresh)
        return True

    def _examine(self, path: str, stamp: Stamp) -> Entry | None:
        try:
            path.encode()
            if stamp[2] > layout.MAX_FILE_BYTES:
                raise VaultError(f"larger than the limit of {layout.MAX_FILE_BYTES // 1_000_000} MB")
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

    def read(self, path: str) -> Note:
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
        return self._is_private_itself(path) or self.has_private_source(path)

    def _is_private_itself(self, path: str) -> bool:
        entry = self.entries.get(path)
        return path in self.inherited or self.privacy.covers(path, entry.marks if entry else Marks())

    def has_private_source(self, path: str) -> bool:
        """Whether a fact was saved from a note that is private, or was when it was last seen."""
        if not (source := path in self.entries and self.entries[path].source):
            return False
        found = source if source in self.entries else self._resolver.resolve(name_of(source), path)
        return self._is_private_itself(found or source) or source in self.unaccounted

    @cached_property
    def private_paths(self) -> list[str]:
        everywhere = self.privacy.goes_by_place or self.inherited
        suspects = (entry for entry in self.entries.values() if everywhere or entry.says_private or entry.source)
        return [entry.path for entry in suspects if self.is_private(entry.path)]

    @cached_property
    def privacy(self) -> Privacy:
        """The vault's, which from now on also knows the folders that have moved without a marker."""
        if unmarked := self._inheritance[1]:
            self.vault.privacy.look_again(self._markers, unmarked)
        return self.vault.privacy

    @cached_property
    def inherited(self) -> set[str]:
        """The files that are private for where they came from."""
        return set(self._inheritance[0])

    @property
    def privacy_version(self) -> object:
        """Changes with whatever can make a file private without touching it."""
        return self.vault.settings.private, sorted(self.privacy.moved), self._inheritance[0]

    @cached_property
    def unaccounted(self) -> set[str]:
        """The paths of notes that have gone, unless they are known not to have been private."""
        last_seen = self.departures()
        missing = self._from_trail["days"].keys() - self.entries.keys() - last_seen.keys()
        private = (path for path, seen in last_seen.items() if seen.private or path in self.inherited)
        return {*self._from_trail["gone"], *missing, *private}

    def departures(self) -> dict[str, Departure]:
        """Since the last tick, by path."""
        return {path: Departure(*json.loads(seen)) for path, seen in self.cache.get_all(_DEPARTURES).items()}

    def forget_departures(self) -> None:
        if self.departures():
            self.cache.keep_only(_DEPARTURES, [])

    def _markers(self) -> dict[str, list[str]]:
        return read_markers(self.vault.root, self.listing.marked)

    @cached_property
    def _inheritance(self) -> tuple[list[str], dict[str, list[str]]]:
        privacy = self.vault.privacy
        if not (privacy.goes_by_place or self._from_trail["keeps"]):
            return [], {}

        def work() -> tuple[list[str], dict[str, list[str]]]:
            from pipeline.vault.inheritance import inherited

            return inherited(self)

        return self._from_ledger("inherited", (self.vault.settings.private, privacy.marked, self._version), work)

    def day_of(self, entry: Entry) -> str:
        """A note's one date: what it states, else the day that it came, else the day that it was last saved.

        The ledger goes before the disk so that every copy of the vault agrees.
        """
        return entry.date or self._from_trail["days"].get(entry.path) or day_saved(entry.mtime_ns)

    @cached_property
    def _from_trail(self) -> "_FromTrail":
        def work() -> _FromTrail:
            notes = self.vault.trail.notes.values()
            return {
                "days": {path: note.dated for path, note in self.vault.trail.at.items()},
                "gone": [note.path for note in notes if note.gone and not note.went_shared],
                "keeps": any(note.kept for note in notes),
            }

        return self._from_ledger("trail", None, work)

    def _from_ledger(self, job: str, inputs: object, work: Callable[[], Result]) -> Result:
        """Kept in the cache, since reading the ledger would cost a search more than all the rest."""
        files = (self.vault / self.vault.folders.ledger).glob("*.jsonl")
        version = (inputs, sorted((file.name, stamp_of(file.stat())) for file in files))
        if job not in self._worked_out or self._worked_out[job][0] != version:
            self._worked_out[job] = version, self.cache.remembered(job, version, work)
        result: Result = self._worked_out[job][1]
        return result

    @cached_property
    def _version(self) -> str:
        return version_of(None, self.entries.values())

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(self.entries)

    def describe(self, paths: Iterable[str]) -> dict[str, Gist]:
        """The masked summary and themes of each note, worked out on first need."""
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

    def _description(self, path: str) -> tuple[str, str] | None:
        try:
            note = self.read(path)
        except OSError:
            return None
        summary, themes = gist_of(note, path)
        return summary, "\n".join(themes)


def version_of(context: object, entries: Collection[Entry]) -> str:
    """Differs once the context does, or any of these files has been edited, renamed, added or removed."""
    stamps = sum(hash(entry[1:4]) for entry in entries)  # Integers hash alike in every process.
    paths = "\n".join(sorted(entry.path for entry in entries))
    return fingerprint(f"{context} {stamps} {paths}")
