"""One pass over the vault's folders."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.vault import layout

Stamp = tuple[int, int, int]
"""Modification time, change time and size. Sync tools preserve the first, so it cannot tell a change alone."""

_NOT_ENTERED = (layout.ARCHIVE, layout.INCOMING)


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
            with os.scandir(f"{root}/{prefix}") as entries:
                for entry in entries:
                    _sort_entry(entry, prefix, listing, folders)
        except OSError as error:
            if not prefix:
                raise
            if not isinstance(error, FileNotFoundError):
                listing.unreadable[prefix[:-1]] = error.strerror or str(error)
    return listing


def _sort_entry(entry: os.DirEntry[str], prefix: str, listing: Listing, folders: list[str]) -> None:
    name = entry.name
    path = prefix + name
    if name[0] == ".":
        if name.endswith(".icloud"):
            listing.unreadable[prefix + name[1:-7]] = "not downloaded from iCloud"
    elif entry.is_dir(follow_symlinks=False):
        path = path if prefix else _usual_spelling(entry)
        if path not in _NOT_ENTERED:
            folders.append(f"{path}/")
    elif not entry.is_file(follow_symlinks=False):
        return
    elif "onflict" in name and layout.is_conflict_copy(name):
        listing.conflicts.append(path)
    elif name[-3:] in (".md", ".MD", ".Md") and name[0] != "~":
        try:
            found = entry.stat()
            listing.notes[path] = (found.st_mtime_ns, found.st_ctime_ns, found.st_size)
        except FileNotFoundError:
            pass
        except OSError as error:
            listing.unreadable[path] = error.strerror or str(error)
    elif not layout.is_transient(name):
        listing.attachments.append(path)


def _usual_spelling(entry: os.DirEntry[str]) -> str:
    """On a case-blind disk an adopted `inbox` is the Inbox."""
    usual = entry.name.capitalize()
    if usual != entry.name and usual in layout.TOP_FOLDERS:
        twin = os.path.join(os.path.dirname(entry.path), usual)
        if os.path.exists(twin) and os.path.samefile(twin, entry.path):
            return usual
    return entry.name
