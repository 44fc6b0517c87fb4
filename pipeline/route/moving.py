"""Moving notes so that a crash at any moment leaves each in exactly one place, with the reason on record.

A move is announced in the ledger, made by one rename, and then confirmed. The next tick finishes what was only
announced, and knows from the announcement that the move was not a person's.
"""

from collections import Counter
from pathlib import Path, PurePosixPath

from pipeline.route.following import confirmation
from pipeline.vault import files, layout
from pipeline.vault.errors import Changed
from pipeline.vault.ledger import Record
from pipeline.vault.names import FreeNames, dated_name, linkable_name
from pipeline.vault.root import Vault
from pipeline.vault.trail import Whereabouts


class Mover:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._names = FreeNames()
        self._users = Counter(
            self._vault / layout.folder_of(note.path) / attachment
            for note in vault.trail.at.values()
            for attachment in note.attachments
        )

    def target(self, path: str, folder: str, where: Whereabouts | None) -> str:
        """A free path in the folder, under the note's own name if that is possible."""
        wanted = self._as_dropped(path, folder, where) or f"{folder}/{layout.name_of(path)}"
        folder, name = layout.folder_of(wanted), layout.name_of(wanted)
        if layout.carries_authority(name):
            name = dated_name(layout.stem_of(name), self._vault.now())
        source = self._vault / layout.folder_of(path)
        if where and any(_clash(source / item, self._vault / folder / item) for item in where.attachments):
            # The body is never rewritten, so its attachments keep their names and get a folder of their own.
            folder += "/" + self._names.claim(self._vault / folder, linkable_name(f"{layout.stem_of(name)} files"))
        return f"{folder}/{self._names.claim(self._vault / folder, name)}"

    def _as_dropped(self, path: str, folder: str, where: Whereabouts | None) -> str | None:
        """The Inbox is flat and numbers its names. Links need the name and subfolder that the note came with."""
        drop = where.drop if where else None
        if not drop or not drop.get("file_as") or folder in (layout.INBOX, layout.REVIEW):
            return None
        wanted = f"{folder}/{drop['file_as']}"
        renamed_by_hand = layout.name_of(path) != layout.name_of(drop["path"])
        steps = [self._vault.root / step for step in PurePosixPath(wanted).parents[:-2]]
        blocked = ".." in wanted.split("/") or any(step.is_symlink() or step.is_file() for step in steps)
        return None if renamed_by_hand or blocked or layout.kind_of(wanted) not in layout.FILED_KINDS else wanted

    def carry(self, path: str, target: str, where: Whereabouts | None) -> None:
        """Attachments go first: once the note has moved, nothing would come back for them."""
        source, destination = (self._vault / layout.folder_of(end) for end in (path, target))
        project = layout.project_of(target)
        if project and not (self._vault / layout.PROJECTS / project).is_dir():
            raise Changed(f"{layout.PROJECTS}/{project}")  # Renamed meanwhile. The move would bring the old name back.
        for item in where.attachments if where else []:
            self._carry_attachment(source / item, destination / item)
            for folder in PurePosixPath(item).parents[:-1]:
                files.remove_if_empty(source / folder)
        files.move(self._vault / path, self._vault / target)

    def carry_announced(self, announced: Record) -> Record:
        """Make an announced move, and return the record that confirms it."""
        where = self._vault.trail.notes[announced["id"]]
        if where.path != announced["path"]:
            self.carry(where.path, announced["path"], where)
        return confirmation(announced)

    def _carry_attachment(self, source: Path, target: Path) -> None:
        self._users[source] -= 1
        self._users[target] += 1
        if source.is_symlink() or not source.is_file():
            return
        if self._users[source] <= 0 and not target.exists():
            files.move(source, target)
            return
        data = source.read_bytes()
        if (files.create_missing(target, data) or files.read(target) == data) and self._users[source] <= 0:
            files.remove(source, expected=data)


def _clash(source: Path, target: Path) -> bool:
    return (
        source.is_file() and target.exists() and not (target.is_file() and target.read_bytes() == source.read_bytes())
    )
