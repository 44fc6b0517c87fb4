"""What the vault already holds, and where a new note and its attachments can go. Nothing here writes."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePath

from pipeline.normalize.attachments import Attachment
from pipeline.normalize.naming import usable_name
from pipeline.normalize.plans import Committer, Plan, Write
from pipeline.normalize.waiting import Found
from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.text.paths import folder_of, is_markdown, linkable_name, name_of
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.listing import FreeNames
from pipeline.vault.tick import Tick


class Intake:
    def __init__(self, catalog: Catalog, tick: Tick) -> None:
        self.vault, self.catalog, self.tick = catalog.vault, catalog, tick
        self.commits = Committer(catalog.vault, tick)
        self._names = FreeNames()

    def is_private(self, drop: Found) -> bool:
        matches = self.vault.privacy.matches
        return matches(drop.path) or (drop.origin == "external" and matches(str(drop.file)))

    @cached_property
    def _index(self) -> defaultdict[str, list[str]]:
        """The paths of notes, by id and by digest."""
        index = defaultdict(list)
        entries = self.catalog.entries
        for path, entry in entries.items():
            if entry.kind in ("note", "task", "decision"):
                index[entry.id].append(path)
                index[entry.digest].append(path)
        for path, known in self.vault.trail.at.items():
            if path in entries and not entries[path].id:
                index[known.id].append(path)
        index.pop("", None)
        return index

    def notes_like(self, drop: Found, *keys: str) -> list[str]:
        """Notes other than the drop itself that have one of these as their id or digest."""
        paths = dict.fromkeys(path for key in keys for path in self._index.get(key, ()) if path != drop.path)
        for path in paths:
            self.commits.catch_up(path)
        return [path for path in paths if (self.vault / path).exists()]

    def is_typed(self, path: str) -> bool:
        """Whether this note in the Inbox is itself a drop that has yet to be taken."""
        waits = folder_of(path) == self.vault.folders.inbox and path not in self.vault.trail.at
        return waits and path not in self.vault.trail.held

    def id_at(self, path: str) -> str:
        known, entry = self.vault.trail.at.get(path), self.catalog.entries.get(path)
        return known.id if known else entry.id if entry else ""

    def is_unrecorded(self, path: str, note_id: str) -> bool:
        """Whether a crash came between writing this note and recording it."""
        if path in self.vault.trail.at or folder_of(path) not in (self.vault.folders.inbox, self.vault.folders.review):
            return False
        note = self.catalog.read(path)
        return (note.id == note_id or not note.takes_fields) and path not in self.vault.trail.held

    def stamped(self, drop: Found, text: str, note_id: str, missing: str = "") -> Note:
        """The note with our bookkeeping."""
        note, private = Note(text), self.is_private(drop)
        if private and not note.takes_fields and not note.private:
            raise VaultError("it is private where it lies, but its front matter is broken and cannot be marked so")
        extra: dict[str, str | bool] = {"vp_private": private, "vp_missing": missing}
        return Note(note.with_fields({"vp_id": note_id, **{key: value for key, value in extra.items() if value}}))

    def place(self, drop: Found, data: bytes, note: Note, note_id: str, name: str, folder: str = "") -> Write:
        """Claim a name for a new note. One that was typed in the Inbox gets its id where it is."""
        folder = folder or self.vault.folders.inbox
        in_place = f"{folder}/{name}" == drop.path
        path = drop.path if in_place else f"{folder}/{self._names.claim(self.vault / folder, name)}"
        self._index[note_id].append(path)
        self._index[note.digest].append(path)
        return Write(path, note.text, data if in_place else None)

    def arrange(self, attachments: Sequence[Attachment], folder: str) -> list[Attachment]:
        """Give each a path in `folder` that no other file has. Equal files share one."""
        arranged: dict[str, Attachment] = {}
        for attachment in attachments:
            other = arranged.get(attachment.path)
            if self.clashes(attachment, folder) or (other and other.data != attachment.data):
                stem, extension = os.path.splitext(linkable_name(name_of(attachment.path)))
                attachment = attachment._replace(path=f"{stem}-{fingerprint(attachment.data, 8)}{extension}")
            elif other:
                attachment = other._replace(references=other.references + attachment.references)
            arranged[attachment.path] = attachment
        return list(arranged.values())

    def clashes(self, attachment: Attachment, folder: str) -> bool:
        self.commits.catch_up(f"{folder}/{attachment.path}")
        base = self.vault / folder
        target = base / attachment.path
        if any(
            (base / step).is_symlink() or (base / step).is_file() for step in PurePath(attachment.path).parents[:-1]
        ):
            return True
        if not os.path.lexists(target):
            return not self._names.is_free(target.parent, target.name)
        return target.is_symlink() or not target.is_file() or target.read_bytes() != attachment.data

    def beside(self, attachments: Sequence[Attachment], folder: str) -> dict[str, bytes]:
        """Claim the paths of attachments that have been arranged."""
        wanted = {f"{folder}/{attachment.path}": attachment.data for attachment in attachments}
        for path in wanted:
            self._names.claim(self.vault / folder_of(path), name_of(path))
        return wanted

    def refusal(self, drop: Found, data: bytes | None, reason: str) -> Plan:
        """The plan that puts a file in review as it is."""
        name = usable_name(drop.name)
        self.commits.catch_up(f"{self.vault.folders.review}/{name}")
        there = self.vault / self.vault.folders.review / name
        if data is None or not (there.is_file() and there.read_bytes() == data):
            name = self._names.claim(there.parent, name)
        path = f"{self.vault.folders.review}/{name}"
        recorded = any(record.path == path for record in self.commits.progress(drop))
        plan = Plan(drop, data, "" if recorded else "review", {"path": path, "reason": reason})
        if data is not None:
            plan.beside = {path: data}
            if is_markdown(name):
                plan.fields |= {"id": fingerprint(data), "digest": Note.from_bytes(data).digest}
        return plan
