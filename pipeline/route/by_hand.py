"""A move or a discard that a person asks for, and taking it back.

The caller holds the tick's lock, and has called `follow_folders`.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from pipeline.route.mover import Mover
from pipeline.route.rules import folder_named
from pipeline.text.encoding import fingerprint
from pipeline.text.paths import folder_of, name_of
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.inbox import archive
from pipeline.vault.listing import FreeNames
from pipeline.vault.reconcile import moved_by_hand, reconcile, unused_id
from pipeline.vault.records import BY_HAND, Acted, Move, Moved, Placed, Record, Returning
from pipeline.vault.relink.step import keep_links
from pipeline.vault.root import Vault, vault_path
from pipeline.vault.tick import Tick


def follow_folders(catalog: Catalog) -> None:
    """A note that was dragged somewhere since the last tick needs its id before an act on it can be undone."""
    if catalog.vault.is_filer:
        reconcile(catalog)


def move_by_hand(catalog: Catalog, path: str, destination: str) -> str:
    """Move a note with its attachments, record that as a correction, and return its new path."""
    vault = catalog.vault
    folder = folder_named(vault, vault_path(vault, destination), vault.projects())
    entry = catalog.entries.get(path)
    if vault.folders.kind_of(path) not in layout.FILED_KINDS or not (entry or vault.folders.place_of(path)):
        raise VaultError(f"{path} is not a note, so it stays where it is")
    where = vault.trail.at.get(path)
    act = Acted("move", handle_of(vault, path), path, (Move(path, path),), where.as_now() if where else None)
    if folder_of(path) == folder:
        if where and where.by not in (*BY_HAND, "drop") and vault.is_filer:
            reason = "you confirmed that it belongs here"
            vault.ledger.extend([Placed(where.id, path, "person", where.digest, reason), act])
        return path
    if where is None and folder_of(path) == vault.folders.inbox:
        archive(vault, path, (vault / path).read_bytes())
    mover = Mover(catalog)
    target = mover.target(path, folder, where)
    moves = vault.ledger.append(Moved(mover.moves(path, target, where))).moves
    mover.carry(moves)
    records: list[Record] = [replace(act, moves=moves[-1:])]
    # On any other machine, and after a crash here, the next tick learns of the move from the folders.
    if entry and vault.is_filer:
        note_id = where.id if where else unused_id(vault.trail, entry, set())
        reason = moved_by_hand(vault.folders, path)
        records.append(Placed(id=note_id, path=target, digest=entry.digest, by="correction", reason=reason))
    vault.ledger.extend(records)
    _tidy_up(catalog)
    return target


def discard(catalog: Catalog, path: str) -> None:
    """Take a file out of review, with what only it brought along. Their bytes stay in the archive."""
    vault = catalog.vault
    if not vault.folders.is_in_review(path) or (vault / path).is_symlink():
        raise VaultError(f"{path} is not in review, and nothing else is discarded")
    where, home = vault.trail.at.get(path), folder_of(path)
    neighbours = (note for other, note in vault.trail.at.items() if other != path and folder_of(other) == home)
    needed = {item for note in neighbours for item in note.attachments}
    brought = [f"{home}/{item}" for item in (where.attachments if where else ()) if item not in needed]
    contents = {file: (vault / file).read_bytes() for file in [*(f for f in brought if (vault / f).is_file()), path]}
    moves = tuple(Move(file, archive(vault, file, data)) for file, data in contents.items())
    vault.ledger.append(Acted("discard", handle_of(vault, path), path, moves, where.as_now() if where else None))
    for file, data in reversed(contents.items()):
        files.remove(vault / file, expected=data)
    catalog.refresh()
    follow_folders(catalog)


def put_back(catalog: Catalog, act: Acted, *, may_share: bool) -> str | None:
    """Take back a move or a discard, and return the note's path. None if it is no longer where that left it."""
    vault = catalog.vault
    if act.verb == "discard":
        return _bring_back(catalog, act)
    path, left_at = path_of(catalog, act.id), act.moves[-1].target
    if path is None or vault.folders.place_once(path) != vault.folders.place_once(left_at):
        return None
    was = act.was if (vault / folder_of(act.was)).is_dir() else vault.folders.as_now(act.was)
    project = vault.folders.project_of(was)
    if project and project not in vault.projects():
        return None
    where, mover = vault.trail.at.get(path), Mover(catalog)
    is_free = path == was or not os.path.lexists(vault / was)
    target = was if is_free else mover.target(path, folder_of(was), where)
    if before := act.before:
        if not may_share and catalog.is_private(path):
            before = replace(before, kept=True)
        vault.ledger.append(Returning(before.placement.id, target, before))
    if moves := mover.moves(path, target, where):
        mover.carry(vault.ledger.append(Moved(moves)).moves)
        if where and vault.is_filer:
            vault.ledger.append(Placed(where.id, target, "correction", reason=moved_by_hand(vault.folders, path)))
    _tidy_up(catalog)
    return target


def _bring_back(catalog: Catalog, act: Acted) -> str | None:
    vault = catalog.vault
    *attachments, note = act.moves
    if (data := files.read(vault / note.target)) is None:
        return None
    for move in attachments:
        if (attached := files.read(vault / move.target)) is not None:
            files.create_missing(vault / move.source, attached, *files.traits_of(vault / move.target))
    path, home = note.source, folder_of(note.source)
    if files.read(vault / path) not in (None, data):
        path = f"{home}/{FreeNames().claim(vault / home, name_of(path))}"
    if act.before:
        vault.ledger.append(Returning(act.before.placement.id, path, act.before))
    files.create_missing(vault / path, data, *files.traits_of(vault / note.target))
    catalog.refresh()
    follow_folders(catalog)
    catalog.refresh()
    return path


def _tidy_up(catalog: Catalog) -> None:
    catalog.refresh()
    with suppress(OSError):  # The note has moved, and the next tick does what is left.
        keep_links(catalog, Tick(), is_heard=False)


def handle_of(vault: Vault, path: str) -> str:
    """What a gesture calls a file: short, and of plain characters. For a note it is the id, which outlasts moves."""
    note = vault.trail.at.get(path)
    if note is None:
        return fingerprint(path)
    return note.id if re.fullmatch("[0-9a-z]{1,20}", note.id) else fingerprint(note.id)


def path_of(catalog: Catalog, handle: str) -> str | None:
    """Where the file with this handle, id or path lies now."""
    vault = catalog.vault
    note, act = vault.trail.notes.get(handle), vault.ledger.acts.last_on(handle)

    def candidates() -> Iterator[str]:
        if note and not note.gone:
            yield note.path
        if act and act.verb == "move":  # The ledger follows only notes, and only on the filing machine.
            yield act.moves[-1].target
        present = (*catalog.entries, *catalog.listing.attachments)
        yield from (path for path in present if handle in (path, handle_of(vault, path)))

    return next((path for path in candidates() if (vault / path).is_file()), None)
