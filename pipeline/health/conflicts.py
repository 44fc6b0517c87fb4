"""Finding the copies that sync tools leave, and carrying out a person's choice between the two versions."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from pipeline.search.catalog import Catalog
from pipeline.vault import files, layout
from pipeline.vault.errors import VaultError
from pipeline.vault.inbox import archive
from pipeline.vault.names import fold
from pipeline.vault.notes import Note
from pipeline.vault.root import Vault

Keep = Literal["original", "copy"]

_KEPT_BY_TOOLS = (".git", ".stversions", ".trash", ".dropbox.cache")
_SYNCTHING = r"(?i)\.sync-conflict-(?:(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)\d\d(?:-(\w+))?|[^.]*)"
_OBSIDIAN = r"(?i) \(conflicted copy ([^()]+) (\d{4})(\d\d)(\d\d)(\d\d)(\d\d)\)"
_DROPBOX = (
    r"(?i) \((?:(?:([^()]*)['’]s |[^()]*?)conflicted copy ?([\d-]*)[^()]*(?:\(\d+\))?"
    r"|(?:case|unicode encoding) conflict(?: \d+)?)\)"
)


class Conflict(NamedTuple):
    copy: str
    original: str
    """May no longer exist: a deletion can win a conflict."""
    tool: str
    device: str
    """The device in the copy's name. Only a clue: the name does not tell whose edit lost."""
    made: str
    """The time in the copy's name, by the clock of the device that made it."""


class Versions(NamedTuple):
    original: bytes | None
    copy: bytes


def find_conflicts(vault: Vault, catalog: Catalog, *, hidden_too: bool = False) -> list[Conflict]:
    """Hidden files are other programs' own: Obsidian's conflict whenever it is open on two machines."""
    uncatalogued = (copy for top in (layout.INCOMING, layout.ARCHIVE) for copy in _copies_under(vault, top))
    copies = sorted([*catalog.listing.conflicts, *uncatalogued])
    if hidden_too:
        copies += sorted(set(_copies_under(vault, "", hidden_too=True)) - set(copies))
    conflicts = [parse_copy(copy, vault.settings.devices) for copy in copies]
    return [_following_moves(catalog, conflict) for conflict in conflicts]


def _copies_under(vault: Vault, top: str, *, hidden_too: bool = False) -> Iterator[str]:
    for folder, subfolders, names in os.walk(vault / top):
        subfolders[:] = [name for name in subfolders if name[0] != "." or (hidden_too and name not in _KEPT_BY_TOOLS)]
        for name in (name for name in names if "onflict" in name and layout.is_conflict_copy(name)):
            is_scratch = layout.is_transient(name.lstrip(".") if hidden_too else name)
            if not is_scratch and not os.path.islink(f"{folder}/{name}"):
                yield os.path.relpath(f"{folder}/{name}", vault.root)


def unsettled(count: int) -> str:
    return f"{count:,} sync {'conflict is' if count == 1 else 'conflicts are'} unsettled; run `vaultpipe conflicts`"


def parse_copy(copy: str, devices: dict[str, str]) -> Conflict:
    name = layout.name_of(copy)
    if found := re.search(_SYNCTHING, name):
        tool, device, made = "Syncthing", found[6] or "", _time(*found.groups()[:5]) if found[1] else ""
    elif found := re.search(_OBSIDIAN, name):
        tool, device, made = "Obsidian Sync", found[1], _time(*found.groups()[1:])
    else:
        found = re.search(_DROPBOX, name)
        tool, device, made = "Dropbox", (found and found[1]) or "", (found and found[2]) or ""
    return Conflict(copy, original_of(copy), tool, _device_name(device, devices), made)


def original_of(copy: str) -> str:
    """A copy can itself be copied, so every mark goes."""
    folder, slash, name = copy.rpartition("/")
    return folder + slash + re.sub(_DROPBOX, "", re.sub(_SYNCTHING, "", name))


def _time(*parts: str) -> str:
    return "{}-{}-{} {}:{}".format(*parts)


def _device_name(device: str, devices: dict[str, str]) -> str:
    """The table may hold a whole Syncthing id, of which a copy's name has only the first group."""
    wanted = fold(device)
    return next((name for key, name in devices.items() if wanted in (fold(key), fold(key[:7]))), device)


def _following_moves(catalog: Catalog, conflict: Conflict) -> Conflict:
    """One machine edited a note while another filed it: its other version is where that note lies now."""
    if layout.is_markdown(conflict.copy) and not os.path.lexists(catalog.vault / conflict.original):
        with suppress(OSError, VaultError):
            note_id = Note.from_bytes(read_versions(catalog.vault, conflict).copy).id
            if (moved := catalog.vault.trail.notes.get(note_id)) and moved.path in catalog.entries:
                return conflict._replace(original=moved.path)
    return conflict


def conflict_named(conflicts: list[Conflict], reference: str) -> Conflict:
    """The one conflict whose copy or original has this vault-relative path, or this file name."""
    wanted = f"/{fold(reference.strip().removeprefix('./'))}"
    paths = {conflict: (f"/{fold(conflict.copy)}", f"/{fold(conflict.original)}") for conflict in conflicts}
    matches = [conflict for conflict in conflicts if wanted in paths[conflict]] or [
        conflict for conflict in conflicts if any(path.endswith(wanted) for path in paths[conflict])
    ]
    if not matches:
        raise VaultError(f"there is no conflict at {reference}; `vaultpipe conflicts` lists them")
    if len(matches) > 1:
        raise VaultError(f"{reference} has several conflicts; name one copy: {', '.join(m.copy for m in matches)}")
    return matches[0]


def read_versions(vault: Vault, conflict: Conflict) -> Versions:
    original, copy = (_read(vault, path) for path in (conflict.original, conflict.copy))
    if copy is None:
        raise VaultError(f"{conflict.copy} is gone; it may have been settled on another machine")
    return Versions(original, copy)


def _read(vault: Vault, path: str) -> bytes | None:
    file = vault / path
    if file.is_symlink():
        raise VaultError(f"{path} is a symbolic link, which is never followed; settle this conflict by hand")
    if file.is_file() and file.stat().st_size > layout.MAX_FILE_BYTES:
        raise VaultError(f"{path} is larger than {layout.MAX_FILE_BYTES // 1_000_000} MB; settle this conflict by hand")
    return files.read(file)


def is_private(catalog: Catalog, conflict: Conflict) -> bool:
    """Either version can make it so, and one that cannot be read might."""
    if catalog.is_private(conflict.original) or catalog.is_private(conflict.copy):
        return True
    if not layout.is_markdown(conflict.copy):
        return False
    try:
        return any(data and Note.from_bytes(data).private for data in read_versions(catalog.vault, conflict))
    except (OSError, VaultError):
        return True


def keep_version(vault: Vault, conflict: Conflict, keep: Keep, seen: Versions | None = None) -> list[str]:
    """Keep one version and archive the other. `seen` is what the person was shown. Returns the archived paths."""
    seen = seen or read_versions(vault, conflict)
    return settle(vault, conflict, seen, seen.copy if keep == "copy" else seen.original)


def settle(vault: Vault, conflict: Conflict, seen: Versions, winner: bytes | None) -> list[str]:
    """Leave `winner` under the original's name; None lets its deletion stand. Returns the archived paths.

    The copy goes last, so that after a crash the conflict is still listed and the choice can be repeated.
    """
    losers = [seen.copy] if winner == seen.original else [data for data in seen if data is not None and data != winner]
    # Under the original's name, or the archived copy would be a conflict again.
    archived = [archive(vault, conflict.original, data) for data in losers]
    if winner is not None:
        files.replace(vault / conflict.original, winner, expected=seen.original)
    files.remove(vault / conflict.copy, expected=seen.copy)
    return archived
