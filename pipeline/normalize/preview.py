"""What planning may ask about the vault."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING

from msgspec import structs

from pipeline.normalize.attachments import AttachedFile
from pipeline.normalize.names import is_numbered_like, label_of
from pipeline.normalize.scan import Drop
from pipeline.text.frontmatter import Note
from pipeline.text.paths import fold, folder_of, name_of
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.listing import FreeNames
from pipeline.vault.records import Dropped, Record
from pipeline.vault.views import Drops, Trail, Whereabouts

if TYPE_CHECKING:
    from pipeline.normalize.plan import Plan


class Preview:
    """The vault as it will be once the batch is committed. Planning only asks; the batch says what to `expect`."""

    def __init__(self, catalog: Catalog) -> None:
        self.vault, self._catalog = catalog.vault, catalog
        self.placed: set[str] = set()
        """Notes and attachments that this tick's plans write, or found already in their place."""
        self._names = FreeNames()
        self._labelled: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._labelled_so_far = Counter[str]()
        self._project_named = cache(self.vault.project_named)
        self.forget_expected()

    def forget_expected(self) -> None:
        """The plans have been carried out or have failed, and the vault itself tells which."""
        self._files: dict[str, bytes] = {}
        self._leaving: set[str] = set()
        self._records: list[Record] = []
        self._trail, self._drops = Trail(self.vault.folders), Drops()

    def expect(self, plan: "Plan") -> None:
        written = {**plan.beside, **({plan.note.path: plan.note.content} if plan.note else {})}
        for path in filter(None, (*written, plan.moves_to)):
            if self._is_free(path):
                self._names.claim(self.vault / folder_of(path), name_of(path))
        self._files |= written
        self.placed.update(plan.beside, [plan.makes] if plan.makes else [])
        self._leaving.update(plan.replaces, [plan.drop.path] if plan.finishes else [])
        if plan.record:
            self._records.append(record := structs.replace(plan.record, project=self.project_of(plan.drop)))
            if plan.makes and record.digest:
                for key in {record.id, record.digest, record.content} - {""}:
                    self._index[key].append(record.path)

    def read(self, path: str) -> bytes:
        return self._files[path] if path in self._files else (self.vault / path).read_bytes()

    def note_at(self, path: str) -> Note:
        return Note.from_bytes(self.read(path))

    def holds(self, path: str, data: bytes) -> bool:
        return (path in self._files or (self.vault / path).is_file()) and self.read(path) == data

    def known_at(self, path: str) -> Whereabouts | None:
        return self._trail.caught_up(self._records).at.get(path) or self.vault.trail.at.get(path)

    def id_at(self, path: str) -> str:
        known = self.known_at(path) or self._catalog.entries.get(path)
        return known.id if known else ""

    def made_from(self, note_id: str) -> Dropped | None:
        """The record of the drop that was last written to this note."""
        views = self.vault.ledger.drops, self._drops.caught_up(self._records)
        records = [record for view in views for record in view.by_note.get(note_id, ())]
        return next((record for record in reversed(records) if record.outcome in ("note", "updated")), None)

    @cached_property
    def undated_notes(self) -> dict[str, list[Dropped]]:
        """The records of the notes that version 0.1.0 made, by the name that the file was dropped or archived under."""
        by_name = defaultdict(list)
        for record in self.vault.ledger.of(Dropped):
            if record.outcome == "note" and record.original and not (record.date or record.link):
                for path in (record.name, record.original):
                    by_name[name_of(path)].append(record)
        return by_name

    @cached_property
    def refused_originals(self) -> set[str]:
        """The archived names of the files that have been put in review."""
        return {name_of(record.original) for record in self.vault.ledger.of(Dropped) if record.outcome == "review"}

    def progress(self, drop: Drop) -> list[Dropped]:
        """What the ledger says about this very file, which has not been removed yet."""
        return [record for record in self.vault.ledger.drops.by_name.get(drop.path, ()) if record.stamp == drop.version]

    def notes_like(self, drop: Drop, *keys: str) -> list[str]:
        """Notes other than the drop itself that have one of these as their id, digest or key to their content."""
        return self._staying(drop, (path for key in keys for path in self._index.get(key, ())))

    def namesakes(self, drop: Drop, keys: Sequence[str], labels: Sequence[str]) -> list[str]:
        """Those of them that have one of these labels. A thousand notes from one template are not each compared."""
        for key in keys:
            for path in self._index.get(key, [])[self._labelled_so_far[key] :]:
                self._labelled_so_far[key] += 1
                for label in self._labels_of(path):
                    self._labelled[key, label].append(path)
        found = (path for label in labels for key in keys for path in self._labelled.get((key, label), ()))
        return self._staying(drop, found)

    def _labels_of(self, path: str) -> set[str]:
        """Its name, its day and, until a person renames it, the name that it was dropped under."""
        known, entry = self.known_at(path), self._catalog.entries.get(path)
        labels = {label_of(path), self._catalog.day_of(entry) if entry else known.dated if known else ""}
        if known and known.drop and is_numbered_like(path, known.drop.path):
            labels.add(label_of(known.drop.name))
        return labels - {""}

    def _staying(self, drop: Drop, paths: Iterable[str]) -> list[str]:
        staying = (path for path in dict.fromkeys(paths) if path in self.placed or path not in self._leaving)
        return [path for path in staying if self.is_other_file(path, drop)]

    def is_other_file(self, path: str, drop: Drop) -> bool:
        """Whether there is a file that would outlast the drop. Two hard links are two files; two spellings may not be.

        Inodes are no proof either way, so this goes by the path, with symbolic links resolved and letter case ignored.
        """
        is_there = path in self._files or (self.vault / path).exists()
        return is_there and fold(os.path.realpath(self.vault / path)) != fold(os.path.realpath(drop.file))

    @cached_property
    def _index(self) -> defaultdict[str, list[str]]:
        """The paths of notes, by id, by digest and by the key to their content."""
        index = defaultdict(list)
        entries = self._catalog.entries
        for path, entry in entries.items():
            if entry.kind in layout.FILED_KINDS:
                index[entry.id].append(path)
                index[entry.digest].append(path)
        for path, known in self.vault.trail.at.items():
            if path in entries and not entries[path].id:
                index[known.id].append(path)
            if known.drop and (made := self.made_from(known.id)):
                index[made.content].append(path)
        index.pop("", None)
        return index

    def is_in_place(self, drop: Drop) -> bool:
        """Whether a file in the Inbox has turned out to be another drop's note or attachment."""
        return drop.origin == "inbox" and (drop.path in self.placed or drop.path in self.vault.trail.at)

    def is_typed(self, path: str) -> bool:
        """Whether this note in the Inbox is itself a drop that has yet to be taken."""
        return folder_of(path) == self.vault.folders.inbox and not self._is_accounted_for(path)

    def is_unrecorded(self, path: str, note_id: str) -> bool:
        """Whether a crash came between writing this note and recording it."""
        if folder_of(path) not in (self.vault.folders.inbox, self.vault.folders.review) or self._is_accounted_for(path):
            return False
        note = self.note_at(path)
        return note.id == note_id or not note.takes_fields

    def _is_accounted_for(self, path: str) -> bool:
        return bool(self.known_at(path)) or path in self.vault.trail.held

    def is_private(self, drop: Drop) -> bool:
        matches = self.vault.privacy.matches
        return matches(drop.path) or (drop.origin == "external" and matches(str(drop.file)))

    def project_of(self, drop: Drop) -> str:
        """The one whose drop folder it is in, or empty."""
        return (self._project_named(drop.top_folder) or "") if drop.top_folder and drop.origin == "incoming" else ""

    def home_of(self, drop: Drop) -> str:
        """The folder that it was dropped into, as opposed to those that were dropped with it."""
        return f"{drop.root}/{drop.top_folder}" if self.project_of(drop) else drop.root

    def free_path(self, folder: str, name: str) -> str:
        """With `plan.md` if that is free, else `plan 2.md`, and so on. It stays free until a plan is expected."""
        return f"{folder}/{self._names.first_free(self.vault / folder, name)}"

    def clashes(self, attachment: AttachedFile, folder: str) -> bool:
        """Whether something other than an equal file stands in its way."""
        base, path = self.vault / folder, f"{folder}/{attachment.path}"
        steps = (base / step for step in PurePath(attachment.path).parents[:-1])
        if any(step.is_symlink() or step.is_file() for step in steps) or (self.vault / path).is_symlink():
            return True
        source = attachment.source
        if source and source.path != path and fold(source.path) == fold(path):
            return True  # On a case-blind disk that is the dropped file itself, which is about to be removed.
        is_vacant = not os.path.lexists(self.vault / path) and self._is_free(path)
        return not (is_vacant or self.holds(path, attachment.data))

    def _is_free(self, path: str) -> bool:
        return self._names.is_free(self.vault / folder_of(path), name_of(path))
