"""Files that come apart from their note: a sync delivers them in any order, and a transcript takes time to make."""

import posixpath
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from functools import cached_property

from pipeline.normalize import formats
from pipeline.normalize.attachments import Attachment, can_stay, stems_of
from pipeline.normalize.draft import with_recordings
from pipeline.normalize.intake import Intake
from pipeline.normalize.plans import Plan, Write
from pipeline.normalize.waiting import Found, is_copy_of
from pipeline.text.encoding import decode, encode_like
from pipeline.text.paths import fold, folder_of, linkable_name, name_of
from pipeline.vault.listing import stamp_of
from pipeline.vault.records import Dropped
from pipeline.vault.root import Vault

_MOST_AWAITED = 50
_AWAITED_FOR = timedelta(days=1)


def came_early(vault: Vault) -> list[Found]:
    """Files in review that a note may yet claim. Of two with one name, neither: a link could mean the other."""
    refused = {
        record.path: record for record in vault.ledger.of(Dropped) if record.outcome == "review" and not record.id
    }
    in_use = {
        f"{vault.folders.review}/{item}"
        for path, note in vault.trail.at.items()
        if folder_of(path) == vault.folders.review
        for item in note.attachments
    }
    found, names = [], Counter[str]()
    for path, record in refused.items():
        if path not in in_use and (formats.is_recording(path) or _is_recent(vault, record)):
            with suppress(OSError):  # A person has settled it.
                found.append(
                    Found(path, vault / path, stamp_of((vault / path).lstat()), "review", vault.folders.review)
                )
                names[fold(name_of(record.name))] += 1
    return [file for file in found if names[fold(file.name)] == 1 and not file.file.is_symlink()]


def _is_recent(vault: Vault, record: Dropped) -> bool:
    return vault.now() - record.time < _AWAITED_FOR


class Strays:
    """Files whose note was taken before them. Reads the ledger once, so more recorded notes need a new one."""

    def __init__(self, intake: Intake) -> None:
        self._intake, self._vault = intake, intake.vault

    def yet_to_arrive(self, targets: Iterable[str]) -> list[str]:
        """Of the files that a note refers to and did not come with, those that the vault does not have either."""
        absent = {posixpath.normpath(target) for target in targets if fold(name_of(target)) not in self._in_vault}
        return sorted(filter(can_stay, absent))[:_MOST_AWAITED]

    def went_with_note(self, file: Found) -> bool:
        return file.path in self._enclosed and is_copy_of(self._enclosed[file.path], file.read())

    def plan(self, drop: Found, data: bytes) -> Plan | None:
        """Send a file after the note that awaits it. None if no note does."""
        path, target = self._awaited.get(fold(drop.name), ("", ""))
        is_linked = bool(path)
        if not is_linked and formats.is_recording(drop.name):
            path, target = self._transcripts.get(stems_of(drop.name)[0], ""), linkable_name(drop.name)
        late, folder = Attachment(target, data), folder_of(path)
        if not path or not data or self._intake.clashes(late, folder):
            return None
        fields = {
            "id": self._intake.id_at(path),
            "path": path,
            "attachments": [target],
            "reason": f"it belongs to {path}",
        }
        write = None if is_linked else self._linking(path, target)
        return Plan(drop, data, "attached", fields, write, self._intake.beside([late], folder), {drop: data})

    def _linking(self, path: str, recording: str) -> Write | None:
        self._intake.commits.catch_up(path)
        stored = (self._vault / path).read_bytes()
        linked = encode_like(stored, with_recordings(decode(stored), [recording]))
        return Write(path, linked, stored) if linked != stored else None

    @cached_property
    def _in_vault(self) -> set[str]:
        return {fold(name_of(path)) for path in self._intake.catalog.listing.attachments}

    @cached_property
    def _enclosed(self) -> dict[str, str]:
        """The archived original of each file that was taken along with a note that still exists."""
        present = {note.id for note in self._vault.trail.at.values()}
        records = (record for record in self._vault.ledger.of(Dropped) if record.id in present)
        return {path: original for record in records for path, original in record.enclosed.items()}

    @cached_property
    def _recent(self) -> list[tuple[str, Dropped]]:
        """The paths of the notes that were dropped lately, with their records, oldest first."""
        notes = self._vault.trail.at.items()
        recent = [(path, note.drop) for path, note in notes if note.drop and _is_recent(self._vault, note.drop)]
        return sorted(recent, key=lambda item: item[1].n)

    @cached_property
    def _awaited(self) -> dict[str, tuple[str, str]]:
        """By file name: the latest note that refers to such a file and lacks it, and the path that it expects."""
        return {fold(name_of(target)): (path, target) for path, record in self._recent for target in record.awaits}

    @cached_property
    def _transcripts(self) -> dict[str, str]:
        """By the stem that its recording would have: the latest note that could be a transcript, and has none."""
        return {
            stem: path
            for path, record in self._recent
            if formats.can_hold_speech(record.name) and not any(map(formats.is_recording, record.attachments))
            for stem in stems_of(name_of(record.name))
        }
