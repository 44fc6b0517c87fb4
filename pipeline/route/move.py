"""A move that a person asks for: with `move`, in review, or in a Telegram reply. The caller holds the tick's lock."""

from contextlib import suppress

from pipeline.route.mover import Mover
from pipeline.route.rules import place_named
from pipeline.text.paths import fold, folder_of
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.inbox import archive
from pipeline.vault.reconcile import moved_by_hand, reconcile, unused_id
from pipeline.vault.records import BY_HAND, Moved, Placed
from pipeline.vault.relink.step import keep_links
from pipeline.vault.root import Vault, vault_path
from pipeline.vault.tick import Tick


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
    mover = Mover(catalog)
    target = mover.target(path, folder, where)
    mover.carry(vault.ledger.append(Moved(mover.moves(path, target, where))).moves)
    # On any other machine, and after a crash here, the next tick learns of the move from the folders.
    if entry and vault.is_filer:
        note_id = where.id if where else unused_id(vault.trail, entry, set())
        reason = moved_by_hand(vault.folders, path)
        vault.ledger.append(Placed(id=note_id, path=target, digest=entry.digest, by="correction", reason=reason))
    catalog.refresh()
    with suppress(OSError):  # The note has moved, and the next tick does what is left.
        keep_links(catalog, Tick(), is_heard=False)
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
