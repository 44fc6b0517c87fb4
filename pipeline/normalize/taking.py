"""Take the drops that have settled, notes before the files that may be their attachments."""

import posixpath
from collections.abc import Iterable
from datetime import timedelta
from functools import cached_property
from typing import Any

from pipeline.normalize import formats
from pipeline.normalize.attachments import Attachment, Pool, can_stay
from pipeline.normalize.draft import Draft, Drop, Links, Unreadable
from pipeline.normalize.intake import Intake
from pipeline.normalize.noting import attachments_for, make_note
from pipeline.normalize.references import find_references
from pipeline.normalize.waiting import STAGE, Found, report_error
from pipeline.vault import layout
from pipeline.vault.errors import Changed, VaultError
from pipeline.vault.ledger import time_of
from pipeline.vault.names import fold
from pipeline.vault.text import decode, fingerprint

_EMPTY_FOR_SECONDS = 24 * 3600
_MOST_AWAITED = 50
# File sync can deliver a note before its pictures.
_AWAITED_FOR = timedelta(days=1)


class Taker:
    def __init__(self, intake: Intake, found: list[Found], ready: list[Found]) -> None:
        self._intake, self._vault, self._tick = intake, intake.vault, intake.tick
        self._found, self._ready = found, set(ready)
        self._pool = Pool(found)
        self._taken: set[Found] = set()
        self._needed: set[Found] = set()
        """Files that a drop which is still waiting will want."""

    def take(self, due: list[Found]) -> None:
        for drop in self._tick.each("Reading drops", sorted(due, key=_turn)):
            try:
                if drop in self._ready and drop not in self._needed:
                    self._take(drop)
            except Changed:
                self._tick.report(STAGE, drop.path, "waiting", "it is still changing")
            except OSError as error:
                report_error(self._tick, drop.path, error)
            except VaultError as error:
                self._tick.problem(f"drop:{drop.path}", f"{drop.path} waits: {error}")
                self._tick.report(STAGE, drop.path, "waiting", str(error))
            except Exception as error:  # noqa: BLE001 - a parser that trips over one file must not hold up the rest
                self._tick.problem(
                    f"drop:{drop.path}", f"{drop.path} waits: reading it failed; the log has the details"
                )
                self._tick.errors.append(error)
            if drop not in self._taken and self._pool:
                self._reserve_for(drop)

    def _reserve_for(self, drop: Found) -> None:
        if formats.is_note(drop.name) and drop.size <= layout.MAX_FILE_BYTES:
            try:
                referred = self._pool.referred_to(drop, decode(drop.file.read_bytes()))
                self._needed.update(filter(None, referred.values()))
            except OSError:  # Any file beside it could be one that it refers to.
                beside = (file for file in self._found if file.top_folder == drop.top_folder)
                self._needed.update(file for file in beside if not formats.has_reader(file.name))
        elif formats.has_reader(drop.name):
            self._needed.update(self._pool.recordings_of(drop), self._pool.parts_of(drop))

    def _take(self, drop: Found) -> None:
        if drop.origin == "inbox" and self._belongs_in_inbox(drop):
            return
        if drop.size > layout.MAX_FILE_BYTES:
            self._refuse(drop, None, f"it is larger than the limit of {layout.MAX_FILE_BYTES // 1_000_000} MB")
            return
        data = drop.read()
        if not formats.is_note(drop.name) and self._settle_as_attachment(drop, data):
            return
        if _is_blank(data):
            self._wait_for_content(drop, data)
            return
        try:
            found = formats.read(Drop(drop.name, data))
        except Unreadable as error:
            self._refuse(drop, data, str(error))
            return
        if isinstance(found, Links):
            from pipeline.normalize.linking import take_links

            if not take_links(self._intake, drop, data, found):
                return
        else:
            self._take_draft(drop, data, found)
        self._taken.add(drop)
        self._intake.remove(drop, data)

    def _take_draft(self, drop: Found, data: bytes, draft: Draft) -> None:
        referred = self._pool.referred_to(drop, draft.body) if draft.kind in ("markdown", "text") else {}
        referred = {reference: file if file and _fits(file) else None for reference, file in referred.items()}
        spoken = bool(draft.title) and draft.kind in ("text", "transcript")
        recordings = list(filter(_fits, self._pool.recordings_of(drop))) if spoken else []
        parts = list(filter(_fits, self._pool.parts_of(drop))) if draft.kind == "page" else []
        enclosed = list(dict.fromkeys([*filter(None, referred.values()), *recordings, *parts]))
        if not self._ready.issuperset(enclosed):
            raise Changed(drop.path)
        attachments = attachments_for(drop, draft, referred, recordings)
        extra: dict[str, Any] = {
            "original": self._intake.archive(drop, data),
            "enclosed": {file.path: self._intake.archive(file, file.read()) for file in enclosed},
            "awaits": self._yet_to_arrive(item.target for item, file in referred.items() if not file),
        }
        if drop.origin == "external":
            from pipeline.normalize.updating import update_note

            if update_note(self._intake, drop, draft, attachments, **extra):
                return
        make_note(self._intake, drop, data, draft, attachments, **extra)
        self._enclosed.update(extra["enclosed"])

    def _yet_to_arrive(self, targets: Iterable[str]) -> list[str]:
        absent = {
            posixpath.normpath(target) for target in targets if fold(layout.name_of(target)) not in self._names_in_vault
        }
        return sorted(filter(can_stay, absent))[:_MOST_AWAITED]

    @cached_property
    def _names_in_vault(self) -> set[str]:
        return {fold(layout.name_of(path)) for path in self._intake.catalog.listing.attachments}

    def _refuse(self, drop: Found, data: bytes | None, reason: str) -> None:
        if data is None and drop.origin == "external":
            raise VaultError(reason)
        self._intake.refuse(drop, data, reason)
        self._taken.add(drop)

    def _wait_for_content(self, drop: Found, data: bytes) -> None:
        """Editors and browsers make the file first and fill it later."""
        if drop.origin != "incoming":
            return
        if self._vault.now().timestamp() - drop.stamp[1] / 1e9 > _EMPTY_FOR_SECONDS:
            self._refuse(drop, data, "it is empty, and has been for a day")
        else:
            self._tick.report(STAGE, drop.path, "waiting", "it is empty so far")

    def _settle_as_attachment(self, drop: Found, data: bytes) -> bool:
        """Clear away a file that went with its note, or send it after a note that arrived first."""
        if f".{fingerprint(data, 12)}" not in self._enclosed.get(drop.path, ""):
            path, target = self._awaited.get(fold(drop.name), ("", ""))
            late = Attachment(target, data)
            if not path or not data or self._intake.clashes(late, layout.folder_of(path)):
                return False
            original = self._intake.archive(drop, data)
            self._intake.attach([late], layout.folder_of(path))
            about = {"id": self._intake.id_at(path), "path": path, "original": original, "attachments": [target]}
            self._intake.record(
                drop, "attached", reason=f"it belongs to {path}", enclosed={drop.path: original}, **about
            )
        self._taken.add(drop)
        self._intake.remove(drop, data)
        return True

    @cached_property
    def _enclosed(self) -> dict[str, str]:
        """The archived original of each file that was taken along with a note that still exists."""
        present = {note.id for note in self._vault.trail.at.values()}
        records = (record for record in self._vault.ledger.of("drop") if record.get("id") in present)
        return {path: original for record in records for path, original in record.get("enclosed", {}).items()}

    @cached_property
    def _awaited(self) -> dict[str, tuple[str, str]]:
        """By file name: the latest note that refers to such a file and lacks it, and the path that it expects."""
        return {
            fold(layout.name_of(target)): (note.path, target)
            for note in sorted(self._vault.trail.at.values(), key=lambda note: (note.drop or {}).get("n", 0))
            if note.drop and self._vault.now() - time_of(note.drop) < _AWAITED_FOR
            for target in note.drop.get("awaits", ())
        }

    def _belongs_in_inbox(self, drop: Found) -> bool:
        """Whether a file in the Inbox is a note that is already recorded, or the attachment of one."""
        if drop.path in self._intake.placed or drop.path in self._vault.trail.at:
            return True
        return not formats.is_note(drop.name) and fold(drop.name) in self._used_in_inbox

    @cached_property
    def _used_in_inbox(self) -> set[str]:
        """Names of the files that held notes, and notes that wait to be filed, refer to."""
        waiting = {file.path for file in self._found}
        paths = [
            path
            for path in self._intake.catalog.entries
            if layout.folder_of(path) == layout.INBOX and path not in waiting
        ]
        texts = (self._vault.read_text(path) or "" for path in paths)
        return {fold(layout.name_of(reference.target)) for text in texts for reference in find_references(text)}


def _turn(drop: Found) -> tuple[bool, int, bool]:
    """Notes, then other things that can be read, then the rest.

    The Inbox comes last: what a crash left there must be claimed by the drop that it was made from.
    """
    rank = 0 if formats.is_note(drop.name) else 1 if formats.has_reader(drop.name) else 2
    return drop.origin == "inbox", rank, "_files/" in drop.path


def _fits(file: Found) -> bool:
    return file.size <= layout.MAX_FILE_BYTES


def _is_blank(data: bytes) -> bool:
    return (
        not data.removeprefix(b"\xef\xbb\xbf").removeprefix(b"\xff\xfe").removeprefix(b"\xfe\xff").strip(b"\0 \t\r\n")
    )
