"""Reading the vault's folders: one pass over all of them, and the names that are taken in one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from pipeline.text.paths import fold
from pipeline.vault import layout
from pipeline.vault.errors import reason_of
from pipeline.vault.layout import Folders

Stamp = tuple[int, int, int]
"""Modification time, change time and size. Sync tools preserve the first, so it cannot tell a change alone."""

_MARKDOWN = (".md", ".MD", ".Md")
_LATEST_NS = 2**63 - 1


def stamp_of(status: os.stat_result) -> Stamp:
    """A modification time can be set to anything, and the cache holds none outside the years 1678 to 2262."""
    saved = status.st_mtime_ns
    return saved if -_LATEST_NS < saved < _LATEST_NS else 0, status.st_ctime_ns, status.st_size


def stamps_at(files: Iterable[str | Path]) -> dict[str, Stamp]:
    """Of those that are there."""
    stamps = {}
    for file in files:
        with suppress(OSError):
            stamps[str(file)] = stamp_of(os.stat(file))
    return stamps


class Folder(NamedTuple):
    stamp: Stamp
    names: list[str]
    notes: dict[str, Stamp]


class Listing:
    """Everything but the archive, the drop folder, hidden and temporary files, and symbolic links."""

    def __init__(self) -> None:
        self.notes: dict[str, Stamp] = {}
        self.attachments: list[str] = []
        self.conflicts: list[str] = []
        self.ignored: list[str] = []
        """What the settings say to ignore. Only the names are read: links lead there, and notes move there."""
        self.unreadable: dict[str, str] = {}
        """Files and folders that are there and cannot be read, with the reason. They are not deleted ones."""
        self.folders: dict[str, Folder] = {}
        """Each as it was seen, for `is_current`."""

    @property
    def marked(self) -> list[str]:
        """The folders that hold the marker of a private one."""
        return sorted(
            prefix[:-1] for prefix, folder in self.folders.items() if prefix and layout.MARKER in folder.names
        )


def scan(folders: Folders, root: Path, top: str = "") -> Listing:
    listing = Listing()
    pending = [start := f"{top}/" if top else ""]
    while pending:
        prefix = pending.pop()
        try:
            _scan_folder(folders, root, prefix, listing, pending)
        except OSError as error:
            if prefix == start:
                raise
            if not (isinstance(error, FileNotFoundError) or folders.ignores(prefix)):
                listing.unreadable[prefix[:-1]] = reason_of(error)
    return listing


def is_current(root: Path, listing: Listing) -> bool:
    """Whether a scan would find the same again. It costs a server, which asks at every call, a third less."""
    try:
        return not listing.unreadable and all(_is_as_seen(root, *item) for item in listing.folders.items())
    except OSError:
        return False


def _is_as_seen(root: Path, prefix: str, seen: Folder) -> bool:
    with _opened(root, prefix) as folder:
        # Not every file system stamps a folder when its names change.
        if (stamp_of(os.fstat(folder)), os.listdir(folder)) != (seen.stamp, seen.names):
            return False
        return [stamp_of(os.lstat(name, dir_fd=folder)) for name in seen.notes] == list(seen.notes.values())


@contextmanager
def _opened(root: Path, prefix: str) -> Iterator[int]:
    """Through a descriptor, the system does not walk the whole path again for each file."""
    descriptor = os.open(f"{root}/{prefix}", os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _scan_folder(folders: Folders, root: Path, prefix: str, listing: Listing, pending: list[str]) -> None:
    ignores = folders.ignores if folders.table and folders.table.ignore else None
    with _opened(root, prefix) as folder, os.scandir(folder) as entries:
        seen = listing.folders[prefix] = Folder(stamp_of(os.fstat(folder)), [], {})
        for entry in entries:
            seen.names.append(name := entry.name)
            if ignores and ignores(prefix + name):
                if name[0] != "." and entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{name}/")
                elif name[0] != ".":
                    listing.ignored.append(prefix + name)
            elif not (name.endswith(_MARKDOWN) and name[0] not in ".~" and entry.is_file(follow_symlinks=False)):
                _sort_other(folders, root, entry, prefix, listing, pending)
            elif "onflict" in name and layout.is_conflict_copy(name):
                listing.conflicts.append(prefix + name)
            else:
                try:
                    listing.notes[prefix + name] = seen.notes[name] = stamp_of(entry.stat())
                except FileNotFoundError:
                    pass
                except OSError as error:
                    listing.unreadable[prefix + name] = reason_of(error)


def _sort_other(
    folders: Folders, root: Path, entry: os.DirEntry[str], prefix: str, listing: Listing, pending: list[str]
) -> None:
    name = entry.name
    path = prefix + name
    if name[0] == ".":
        if name.endswith(".icloud"):
            listing.unreadable[prefix + name[1:-7]] = "not downloaded from iCloud"
    elif entry.is_dir(follow_symlinks=False):
        path = path if prefix else _usual_spelling(folders, root, name)
        if path not in (folders.archive, folders.incoming):
            pending.append(f"{path}/")
    elif not entry.is_file(follow_symlinks=False):
        return
    elif layout.is_conflict_copy(name):
        listing.conflicts.append(path)
    elif not layout.is_transient(name):
        listing.attachments.append(path)


def _usual_spelling(folders: Folders, root: Path, name: str) -> str:
    """On a case-blind disk an adopted `inbox` is the Inbox. Inodes cannot tell: exFAT gives each spelling its own."""
    usual = next((top for top in folders.tops if fold(top) == fold(name)), name)
    return usual if usual != name and (root / usual).exists() and usual not in names_in(root) else name


def files_under(folders: Folders, root: Path, *tops: str) -> tuple[list[str], dict[str, str]]:
    """Their paths, and the reason for each that cannot be read. The top "" leaves out the drop folder and archive."""
    paths: list[str] = []
    unreadable: dict[str, str] = {}
    for top in tops:
        with suppress(FileNotFoundError):
            listing = scan(folders, root, top)
            paths += [*listing.notes, *listing.attachments, *listing.conflicts]
            unreadable |= listing.unreadable
    return paths, unreadable


def spelling_in(folder: Path, name: str) -> str:
    """The name under which the folder already holds this file, in whatever letter case; else the name itself."""
    if os.path.lexists(folder / name):
        return name
    wanted = fold(name)
    return next((found for found in sorted(names_in(folder)) if fold(found) == wanted), name)


def true_spelling(folders: Folders, root: Path, path: str) -> str:
    """As a scan lists it. A Mac also opens a file by a name that only folds alike."""
    parts: list[str] = []
    for name in path.split("/"):
        folder = root.joinpath(*parts)
        if os.path.lexists(folder / name) and name not in (names := names_in(folder)):
            name = next((found for found in names if fold(found) == fold(name)), name)
        parts.append(name if parts else _usual_spelling(folders, root, name))
    return "/".join(parts)


def spelt_on_disk(root: Path, path: str) -> str:
    """A path that a person typed, in the letter case of as much of it as exists."""
    found: list[str] = []
    for name in path.split("/"):
        there = names_in(root.joinpath(*found))
        found.append(name if name in there else min((one for one in there if fold(one) == fold(name)), default=name))
    return "/".join(found)


def index_in(folders: Folders, root: Path, folder: str) -> str:
    """The path of our listing of a folder. That of the folder "" is the hub."""
    prefix = f"{folder}/" if folder else ""
    if folders.yours and any(folders.is_yours(prefix + n) for n in names_in(root / folder) if fold(n) == "index.md"):
        return prefix + layout.OTHER_INDEX
    return prefix + spelling_in(root / folder, layout.INDEX)


class FreeNames:
    """Hands out names that clash with nothing in their folder, whatever the disk. Lists each folder once."""

    def __init__(self) -> None:
        self._taken: dict[Path, set[str]] = {}
        self._next_number: dict[tuple[Path, str], int] = {}

    def is_free(self, folder: Path, name: str) -> bool:
        if folder not in self._taken:
            self._taken[folder] = set(map(fold, names_in(folder)))
        return fold(name) not in self._taken[folder]

    def first_free(self, folder: Path, name: str) -> str:
        """`plan.md` if that is free, else `plan 2.md`, and so on."""
        stem, extension = os.path.splitext(name)
        # No name comes free again, so a thousand namesakes need not each count from 2.
        key = (folder, fold(name))
        numbers = count(self._next_number.get(key, 2))
        while not self.is_free(folder, name):
            self._next_number[key] = next(numbers)
            name = f"{stem} {self._next_number[key]}{extension}"
        return name

    def claim(self, folder: Path, name: str) -> str:
        name = self.first_free(folder, name)
        self._taken[folder].add(fold(name))
        return name


def names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
