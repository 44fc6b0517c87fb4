"""A person moving a note by command. The caller holds the tick's lock."""

from pipeline.route.finding import folder_named
from pipeline.route.following import follow, moved_by_hand, unused_id
from pipeline.route.moving import Mover
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.inbox import archive
from pipeline.vault.root import Vault
from pipeline.vault.trail import BY_HAND


def move(vault: Vault, catalog: Catalog, path: str, destination: str) -> str:
    """Move a note with its attachments, record that as a correction, and return its new path."""
    folder = folder_named(vault, destination)
    entry = catalog.entries.get(path)
    if layout.kind_of(path) not in layout.FILED_KINDS or (entry is None and layout.place_of(path) is None):
        raise VaultError(f"{path} is not a note, so it stays where it is")
    if vault.is_filer:
        follow(vault, catalog)
    where = vault.trail.at.get(path)
    if layout.folder_of(path) == folder:
        if where and where.by not in (*BY_HAND, "drop") and vault.is_filer:
            reason = "you confirmed that it belongs here"
            vault.ledger.append("at", id=where.id, path=path, digest=where.digest, by="person", reason=reason)
        return path
    if where is None and layout.folder_of(path) == layout.INBOX:
        archive(vault, path, (vault / path).read_bytes())
    mover = Mover(vault)
    target = mover.target(path, folder, where)
    mover.carry(path, target, where)
    # On any other machine, and after a crash here, the next tick learns of the move from the folders.
    if entry and vault.is_filer:
        note_id = where.id if where else unused_id(vault.trail, entry, set())
        reason = moved_by_hand(path)
        vault.ledger.append("at", id=note_id, path=target, digest=entry.digest, by="correction", reason=reason)
    catalog.refresh()
    return target
