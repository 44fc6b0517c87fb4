"""One pass over the vault's folders."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.vault import layout

Stamp = tuple[int, int, int]
"""Modification time, change time and size. Sync tools preserve the first, so it cannot tell a change alone."""

_NOT_ENTERED = (layout.ARCHIVE, layout.INCOMING)
_MARKDOWN = (".md", ".MD", ".Md")


@dataclass
class Listing:
    """Everything but the archive, the drop folder, hidden and temporary files, and symbolic links."""

    notes: dict[str, Stamp] = field(default_factory=dict)
    attachments: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Files and folders that are there and cannot be read, with the reason. They are not deleted ones."""


def scan(root: Path) -> Listing:
    listing = Listing()
    folders = [""]
    while folders:
        prefix = folders.pop()
        try:
            _scan_folder(root, prefix, listing, folders)
        except OSError as error:
            if not prefix:
                raise
            if not isinstance(error, FileNotFoundError):
                listing.unreadable[prefix[:-1]] = error.strerror or str(error)
    return listing


def _scan_folder(root: Path, prefix: str, listing: Listing, folders: list[str]) -> None:
    """Every search runs this. Through a descriptor, the system does not walk the whole path again for each file."""
    notes = listing.notes
    descriptor = os.open(f"{root}/{prefix}", os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(descriptor) as entries:
            for entry in entries:
                name = entry.name
                if not (name.endswith(_MARKDOWN) and name[0] not in ".~" and entry.is_file(follow_symlinks=False)):
                    _sort_other(root, entry, prefix, listing, folders)
                elif "onflict" in name and layout.is_conflict_copy(name):
                    listing.conflicts.append(prefix + name)
                else:
                    try:
                        found = entry.stat()
                        notes[prefix + name] = (found.st_mtime_ns, found.st_ctime_ns, found.st_size)
                    except FileNotFoundError:
                        pass
                    except OSError as error:
                        listing.unreadable[prefix + name] = error.strerror or str(error)
    finally:
        os.close(descriptor)


def _sort_other(root: Path, entry: os.DirEntry[str], prefix: str, listing: Listing, folders: list[str]) -> None:
    name = entry.name
    path = prefix + name
    if name[0] == ".":
        if name.endswith(".icloud"):
            listing.unreadable[prefix + name[1:-7]] = "not downloaded from iCloud"
    elif entry.is_dir(follow_symlinks=False):
        path = path if prefix else _usual_spelling(root, name)
        if path not in _NOT_ENTERED:
            folders.append(f"{path}/")
    elif not entry.is_file(follow_symlinks=False):
        return
    elif "onflict" in name and layout.is_conflict_copy(name):
        listing.conflicts.append(path)
    elif not layout.is_transient(name):
        listing.attachments.append(path)


def _usual_spelling(root: Path, name: str) -> str:
    """On a case-blind disk an adopted `inbox` is the Inbox."""
    usual = name.capitalize()
    is_twin = usual != name and usual in layout.TOP_FOLDERS and (root / usual).exists()
    return usual if is_twin and (root / usual).samefile(root / name) else name
