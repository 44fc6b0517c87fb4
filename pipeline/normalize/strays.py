"""Files whose note was taken before them: a moment ago, or on an earlier tick because it arrived first."""

import posixpath
from collections.abc import Iterable
from datetime import timedelta
from functools import cached_property

from pipeline.normalize.attachments import Attachment, can_stay
from pipeline.normalize.intake import Intake
from pipeline.normalize.plans import Plan
from pipeline.normalize.waiting import Found, is_copy_of
from pipeline.vault import layout
from pipeline.vault.ledger import time_of
from pipeline.vault.names import fold

_MOST_AWAITED = 50
_AWAITED_FOR = timedelta(days=1)


class Strays:
    """Reads the ledger once, so a new one is needed after more notes have been recorded."""

    def __init__(self, intake: Intake) -> None:
        self._intake, self._vault = intake, intake.vault

    def yet_to_arrive(self, targets: Iterable[str]) -> list[str]:
        """Of the files that a note refers to and did not come with, those that the vault does not have either."""
        absent = {
            posixpath.normpath(target) for target in targets if fold(layout.name_of(target)) not in self._in_vault
        }
        return sorted(filter(can_stay, absent))[:_MOST_AWAITED]

    def plan(self, drop: Found, data: bytes) -> Plan | None:
        """Clear away a file that went with its note, or send it after the note. None if it belongs to no note."""
        if drop.path in self._enclosed and is_copy_of(self._enclosed[drop.path], data):
            return Plan(drop, data)
        path, target = self._awaited.get(fold(drop.name), ("", ""))
        late, folder = Attachment(target, data), layout.folder_of(path)
        if not path or not data or self._intake.clashes(late, folder):
            return None
        fields = {
            "id": self._intake.id_at(path),
            "path": path,
            "attachments": [target],
            "reason": f"it belongs to {path}",
        }
        return Plan(drop, data, "attached", fields, beside=self._intake.beside([late], folder), enclosed={drop: data})

    @cached_property
    def _in_vault(self) -> set[str]:
        return {fold(layout.name_of(path)) for path in self._intake.catalog.listing.attachments}

    @cached_property
    def _enclosed(self) -> dict[str, str]:
        """The archived original of each file that was taken along with a note that still exists."""
        present = {note.id for note in self._vault.trail.at.values()}
        records = (record for record in self._vault.ledger.of("drop") if record.get("id") in present)
        return {path: original for record in records for path, original in record.get("enclosed", {}).items()}

    @cached_property
    def _awaited(self) -> dict[str, tuple[str, str]]:
        """By file name: the latest note that refers to such a file and lacks it, and the path that it expects."""
        recent = [
            (note.drop["n"], note.path, note.drop["awaits"])
            for note in self._vault.trail.at.values()
            if note.drop and "awaits" in note.drop and self._vault.now() - time_of(note.drop) < _AWAITED_FOR
        ]
        return {
            fold(layout.name_of(target)): (path, target) for _, path, targets in sorted(recent) for target in targets
        }
