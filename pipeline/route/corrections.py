"""A person moving a note by command. The caller holds the tick's lock."""

import os
from pathlib import Path

from pipeline.route.following import follow, unused_id
from pipeline.route.instructions import place_named
from pipeline.route.moving import Mover
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.inbox import archive
from pipeline.vault.names import fold
from pipeline.vault.root import Vault

_MOVABLE_KINDS = ("note", "task", "decision")


def move(vault: Vault, catalog: Catalog, path: str, destination: str) -> str:
    """Move a note with its attachments, record that as a correction, and return its new path."""
    folder = folder_named(vault, destination)
    entry = catalog.entries.get(path)
    if layout.kind_of(path) not in _MOVABLE_KINDS or (entry is None and layout.place_of(path) is None):
        raise VaultError(f"{path} is not a note, so it stays where it is")
    if layout.folder_of(path) == folder:
        return path
    if vault.is_filer:
        follow(vault, catalog)
    where, mover = vault.trail.at.get(path), Mover(vault)
    if where is None and layout.folder_of(path) == layout.INBOX:
        archive(vault, path, (vault / path).read_bytes())
    target = mover.target(path, folder, where)
    mover.carry(path, target, where)
    # On any other machine, and after a crash here, the next tick learns of the move from the folders.
    if entry and vault.is_filer:
        note_id = where.id if where else unused_id(vault.trail, entry, set())
        reason = f"you moved it here from {layout.place_of(path) or layout.folder_of(path) or 'the top of the vault'}"
        vault.ledger.append("at", id=note_id, path=target, digest=entry.digest, by="correction", reason=reason)
    catalog.refresh()
    return target


def folder_named(vault: Vault, typed: str) -> str:
    """A project or one of its existing subfolders, a general folder, or the Inbox. It never makes a project."""
    projects = vault.projects()
    parts = _relative(vault, typed).strip("/").split("/")
    depth = 2 if len(parts) > 1 and fold(parts[0]) in ("projects", "inbox") else 1
    place = place_named("/".join(parts[:depth]), projects)
    if place is None and fold(typed.strip("/ ")) == "inbox":
        return layout.INBOX
    if place is None:
        known = ", ".join([*projects[:30], *layout.GENERAL_PLACES])
        raise VaultError(
            f"there is no project named {typed!r}. Choose from {known}, or start it with `vaultpipe project`"
        )
    folder = "/".join([place, *parts[depth:]])
    if folder != place:
        inside = (vault / folder).is_dir() and (vault / folder).resolve() == vault.root.resolve() / folder
        if not inside or layout.kind_of(f"{folder}/note.md") not in _MOVABLE_KINDS:
            raise VaultError(f"notes cannot be filed in {folder}")
    return folder


def find_note(vault: Vault, catalog: Catalog, typed: str) -> str | None:
    """The file that a path, a name or an id stands for. Raises if it could be several."""
    relative = _relative(vault, typed)
    paths = [*catalog.entries, *catalog.listing.attachments]
    if relative in paths:
        return relative
    wanted = fold(relative.strip("[]"))
    endings = (f"/{wanted}", f"/{wanted}.md")
    matches = [path for path in paths if f"/{fold(path)}".endswith(endings)]
    matches = matches or [
        note.path
        for note in vault.trail.at.values()
        if note.id == typed or (note.drop and f"/{fold(note.drop['name'])}".endswith(endings))
    ]
    if len(matches) > 1:
        raise VaultError(f"{typed!r} could be any of these; give its path:\n  " + "\n  ".join(sorted(matches)[:20]))
    return matches[0] if matches else None


def _relative(vault: Vault, typed: str) -> str:
    """A path as the shell completes it, from wherever the person stands, becomes one from the vault's top."""
    if os.path.lexists(typed):
        path = Path(os.path.abspath(typed))
        path, root = path.parent.resolve() / path.name, vault.root.resolve()
        if path.is_relative_to(root):
            return path.relative_to(root).as_posix()
    return typed
