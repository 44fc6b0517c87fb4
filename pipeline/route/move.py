"""Moving notes so that a crash at any moment leaves each in exactly one place, with the reason on record.

A move is announced in the ledger, made by one rename, and then confirmed. The next tick finishes what was only
announced, and knows from the announcement that the move was not a person's. The caller holds the tick's lock.
"""

from collections import Counter
from pathlib import Path, PurePosixPath

from pipeline.route.rules import place_named
from pipeline.text.paths import dated_name, fold, folder_of, linkable_name, name_of, stem_of
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed, VaultError
from pipeline.vault.inbox import archive
from pipeline.vault.listing import FreeNames
from pipeline.vault.reconcile import confirmation, moved_by_hand, reconcile, unused_id
from pipeline.vault.records import BY_HAND, Moving, Placed
from pipeline.vault.root import Vault, vault_path
from pipeline.vault.views import Whereabouts


class Mover:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._names = FreeNames()
        self._users = Counter(
            self._vault / folder_of(note.path) / attachment
            for note in vault.trail.at.values()
            for attachment in note.attachments
        )

    def target(self, path: str, folder: str, where: Whereabouts | None) -> str:
        """A free path in the folder, under the note's own name if that is possible."""
        wanted = self._as_dropped(path, folder, where) or f"{folder}/{name_of(path)}"
        folder, name = folder_of(wanted), name_of(wanted)
        if layout.carries_authority(name):
            name = dated_name(stem_of(name), self._vault.now())
        source = self._vault / folder_of(path)
        if where and any(_clash(source / item, self._vault / folder / item) for item in where.attachments):
            # The body is never rewritten, so its attachments keep their names and get a folder of their own.
            folder += "/" + self._names.claim(self._vault / folder, linkable_name(f"{stem_of(name)} files"))
        return f"{folder}/{self._names.claim(self._vault / folder, name)}"

    def _as_dropped(self, path: str, folder: str, where: Whereabouts | None) -> str | None:
        """The Inbox is flat and numbers its names. Links need the name and subfolder that the note came with."""
        drop = where.drop if where else None
        if not drop or not drop.file_as or folder in (self._vault.folders.inbox, self._vault.folders.review):
            return None
        wanted = f"{folder}/{drop.file_as}"
        renamed_by_hand = name_of(path) != name_of(drop.path)
        steps = [self._vault.root / step for step in PurePosixPath(wanted).parents[:-2]]
        blocked = ".." in wanted.split("/") or any(step.is_symlink() or step.is_file() for step in steps)
        return (
            None
            if renamed_by_hand or blocked or self._vault.folders.kind_of(wanted) not in layout.FILED_KINDS
            else wanted
        )

    def carry(self, path: str, target: str, where: Whereabouts | None) -> None:
        """Attachments go first: once the note has moved, nothing would come back for them."""
        source, destination = (self._vault / folder_of(end) for end in (path, target))
        project = self._vault.folders.project_of(target)
        if project and not (self._vault / self._vault.folders.projects / project).is_dir():
            raise Changed(
                self._vault.folders.of_project(project)
            )  # Renamed meanwhile. The move would bring the old name back.
        for item in where.attachments if where else []:
            self._carry_attachment(source / item, destination / item)
            for folder in PurePosixPath(item).parents[:-1]:
                files.remove_if_empty(source / folder)
        files.move(self._vault / path, self._vault / target)

    def carry_announced(self, announced: Moving) -> Placed:
        """Make an announced move, and return the record that confirms it."""
        where = self._vault.trail.notes[announced.id]
        if where.path != announced.path:
            self.carry(where.path, announced.path, where)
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


def move_by_hand(catalog: Catalog, path: str, destination: str) -> str:
    """Move a note with its attachments, record that as a correction, and return its new path."""
    vault = catalog.vault
    folder = folder_named(vault, destination)
    entry = catalog.entries.get(path)
    if vault.folders.kind_of(path) not in layout.FILED_KINDS or (
        entry is None and vault.folders.place_of(path) is None
    ):
        raise VaultError(f"{path} is not a note, so it stays where it is")
    if vault.is_filer:
        reconcile(catalog)
    where = vault.trail.at.get(path)
    if folder_of(path) == folder:
        if where and where.by not in (*BY_HAND, "drop") and vault.is_filer:
            reason = "you confirmed that it belongs here"
            vault.ledger.append(Placed(id=where.id, path=path, digest=where.digest, by="person", reason=reason))
        return path
    if where is None and folder_of(path) == vault.folders.inbox:
        archive(vault, path, (vault / path).read_bytes())
    mover = Mover(vault)
    target = mover.target(path, folder, where)
    mover.carry(path, target, where)
    # On any other machine, and after a crash here, the next tick learns of the move from the folders.
    if entry and vault.is_filer:
        note_id = where.id if where else unused_id(vault.trail, entry, set())
        reason = moved_by_hand(vault.folders, path)
        vault.ledger.append(Placed(id=note_id, path=target, digest=entry.digest, by="correction", reason=reason))
    catalog.refresh()
    return target


def folder_named(vault: Vault, typed: str) -> str:
    """A project or one of its existing subfolders, a general folder, or the Inbox. It never makes a project."""
    projects = vault.projects()
    parts = vault_path(vault, typed).strip("/").split("/")
    depth = 2 if len(parts) > 1 and fold(parts[0]) in (fold(vault.folders.projects), fold(vault.folders.inbox)) else 1
    top = "/".join(parts[:depth])
    # Spelt exactly, a general folder is that folder even if a project has the same name.
    place = top if top in vault.folders.general_places else place_named(vault.folders, top, projects)
    if place is None and fold(typed.strip("/ ")) == fold(vault.folders.inbox):
        return vault.folders.inbox
    if place is None:
        known = ", ".join([*vault.shared_projects()[:30], *vault.folders.general_places])
        raise VaultError(
            f"there is no project named {typed!r}. Choose from {known}, or start it with `vaultpipe project`"
        )
    folder = "/".join([place, *parts[depth:]])
    if folder != place:
        inside = (vault / folder).is_dir() and (vault / folder).resolve() == vault.root.resolve() / folder
        if not inside or vault.folders.kind_of(f"{folder}/note.md") not in layout.FILED_KINDS:
            raise VaultError(f"notes cannot be filed in {folder}")
    return folder
