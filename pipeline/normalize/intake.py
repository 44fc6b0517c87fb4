"""The writes that take a drop in: archive, note, ledger, removal. Any of them can be repeated after a crash."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePath
from typing import Any

from pipeline.normalize.attachments import Attachment
from pipeline.normalize.naming import note_name, usable_name
from pipeline.normalize.waiting import STAGE, Found
from pipeline.search.catalog import Catalog
from pipeline.vault import files, inbox, layout
from pipeline.vault.errors import VaultError
from pipeline.vault.ledger import Record
from pipeline.vault.markup import one_line
from pipeline.vault.names import FreeNames, linkable_name
from pipeline.vault.notes import Note
from pipeline.vault.root import Vault
from pipeline.vault.text import fingerprint
from pipeline.vault.tick import Tick
from pipeline.vault.trail import held_notes


class Intake:
    def __init__(self, vault: Vault, catalog: Catalog, tick: Tick) -> None:
        self.vault, self.catalog, self.tick = vault, catalog, tick
        self.names = FreeNames()
        self.placed: set[str] = set()
        """Notes and attachments that this tick wrote, or found already in their place."""
        self._history: defaultdict[str, list[Record]] = defaultdict(list)
        for record in vault.ledger.of("drop"):
            self._history[record.get("name", "")].append(record)

    def history(self, drop: Found) -> list[Record]:
        """What the ledger says about files that were dropped under this path."""
        return self._history[drop.path]

    def progress(self, drop: Found) -> list[Record]:
        """What the ledger says about this very file, which an earlier tick did not get to remove."""
        return [record for record in self.history(drop) if record.get("stamp") == fingerprint(repr(drop.stamp), 8)]

    def record(self, drop: Found, outcome: str, **fields: Any) -> None:
        fields |= {"reason": one_line(fields.get("reason", "")), "project": self.project_of(drop)}
        filled = {key: value for key, value in fields.items() if value}
        stamp = fingerprint(repr(drop.stamp), 8)
        self.history(drop).append(
            self.vault.ledger.append("drop", name=drop.path, outcome=outcome, stamp=stamp, **filled)
        )
        detail = filled.get("path", "") if outcome == "note" else fields["reason"]
        self.tick.report(STAGE, drop.path, "waiting" if outcome == "retry" else outcome, detail)

    def project_of(self, drop: Found) -> str | None:
        return self.vault.project_named(drop.top_folder) if drop.top_folder and drop.origin == "incoming" else None

    def is_private(self, drop: Found) -> bool:
        matches = self.vault.matches_private
        return matches(drop.path) or (drop.origin == "external" and matches(str(drop.file)))

    def archive(self, drop: Found, data: bytes) -> str:
        return inbox.archive(self.vault, drop.name, data)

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
        paths = (path for key in keys for path in self._index.get(key, ()))
        return [path for path in dict.fromkeys(paths) if path != drop.path and (self.vault / path).exists()]

    def is_typed(self, path: str) -> bool:
        """Whether this note in the Inbox is itself a drop that has yet to be taken."""
        waits = layout.folder_of(path) == layout.INBOX and path not in self.vault.trail.at
        return waits and path not in held_notes(self.vault.ledger)

    def id_at(self, path: str) -> str:
        known, entry = self.vault.trail.at.get(path), self.catalog.entries.get(path)
        return known.id if known else entry.id if entry else ""

    def is_unrecorded(self, path: str, note_id: str) -> bool:
        """Whether a crash came between writing this note and recording it."""
        entry = self.catalog.entries.get(path)
        return (
            entry is not None
            and path not in self.vault.trail.at
            and layout.folder_of(path) in (layout.INBOX, layout.REVIEW)
            and (entry.id == note_id or not self.catalog.read(path).takes_fields)
            and path not in held_notes(self.vault.ledger)
        )

    def stamped(self, drop: Found, text: str, note_id: str, missing: str = "") -> Note:
        """The note with our bookkeeping."""
        note, private = Note(text), self.is_private(drop)
        if private and not note.takes_fields and not note.private:
            raise VaultError("it is private where it lies, but its front matter is broken and cannot be marked so")
        extra: dict[str, str | bool] = {"vp_private": private, "vp_missing": missing}
        return Note(note.with_fields({"vp_id": note_id, **{key: value for key, value in extra.items() if value}}))

    def write(self, drop: Found, data: bytes, note: Note, note_id: str, title: str, folder: str = layout.INBOX) -> str:
        """Create the note. One that was typed in the Inbox gets its id where it is."""
        name = note_name(drop.name, note, title, self.vault.now())
        if (path := f"{folder}/{name}") == drop.path:
            files.replace(drop.file, note.text, expected=data)
        else:
            path = f"{folder}/{self.names.claim(self.vault / folder, name)}"
            files.create(self.vault / path, note.text)
        self.placed.add(path)
        self._index[note_id].append(path)
        self._index[note.digest].append(path)
        return path

    def arrange(self, attachments: Sequence[Attachment], folder: str) -> list[Attachment]:
        """Give each a path in `folder` that no other file has. Equal files share one."""
        arranged: dict[str, Attachment] = {}
        for attachment in attachments:
            other = arranged.get(attachment.path)
            if self.clashes(attachment, folder) or (other and other.data != attachment.data):
                stem, extension = os.path.splitext(linkable_name(layout.name_of(attachment.path)))
                attachment = attachment._replace(path=f"{stem}-{fingerprint(attachment.data, 8)}{extension}")
            elif other:
                attachment = other._replace(references=other.references + attachment.references)
            arranged[attachment.path] = attachment
        return list(arranged.values())

    def clashes(self, attachment: Attachment, folder: str) -> bool:
        base = self.vault / folder
        target = base / attachment.path
        if any(
            (base / step).is_symlink() or (base / step).is_file() for step in PurePath(attachment.path).parents[:-1]
        ):
            return True
        if not os.path.lexists(target):
            return not self.names.is_free(target.parent, target.name)
        return target.is_symlink() or not target.is_file() or target.read_bytes() != attachment.data

    def attach(self, attachments: Sequence[Attachment], folder: str) -> None:
        for attachment in attachments:
            target = self.vault / folder / attachment.path
            self.names.claim(target.parent, target.name)
            files.create_missing(target, attachment.data)
            self.placed.add(f"{folder}/{attachment.path}")

    def refuse(self, drop: Found, data: bytes | None, reason: str) -> None:
        """Put a file in review as it is. One too large to read has no `data`, and is moved without a copy."""
        original = "" if data is None else self.archive(drop, data)
        name, folder = usable_name(drop.name), self.vault / layout.REVIEW
        there = folder / name
        if data is None or not (there.is_file() and there.read_bytes() == data):
            name = self.names.claim(folder, name)
        path = f"{layout.REVIEW}/{name}"
        tracked = (
            {}
            if data is None or not layout.is_markdown(name)
            else {"id": fingerprint(data), "digest": Note.from_bytes(data).digest}
        )
        if data is not None:
            files.create_missing(folder / name, data)
        if not any(record.get("path") == path for record in self.progress(drop)):
            self.record(drop, "review", original=original, path=path, reason=reason, **tracked)
        if data is None:
            files.move(drop.file, folder / name)
            self._tidy(drop)
        else:
            self.remove(drop, data)

    def remove(self, drop: Found, data: bytes) -> None:
        """Only if it is unchanged, and never from an external folder."""
        if drop.origin != "external" and drop.path not in self.placed:
            files.remove(drop.file, expected=data)
            self._tidy(drop)

    def _tidy(self, drop: Found) -> None:
        """A dropped folder goes when its last file does. A project's drop folder stays for the next drop."""
        keep = f"{drop.root}/{drop.top_folder}" if self.project_of(drop) else drop.root
        folder = layout.folder_of(drop.path)
        while folder != keep:
            files.remove_if_empty(self.vault / folder)
            folder = layout.folder_of(folder)
