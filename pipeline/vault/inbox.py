"""Putting something into the Inbox, and keeping originals."""

import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from pipeline.text.encoding import encode, fingerprint
from pipeline.text.paths import marked, name_of, safe_name
from pipeline.vault import files, layout
from pipeline.vault.errors import VaultError
from pipeline.vault.listing import FreeNames
from pipeline.vault.records import Dropped, PrivateDrop
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.vault.catalog import Catalog


def drop(
    vault: Vault,
    content: str | bytes,
    name: str | None = None,
    project: str | None = None,
    like: files.Traits | None = None,
    *,
    private: bool = False,
) -> str:
    """Write a drop and return its path. Without a name it is a Markdown note that the pipeline will name."""
    require_droppable(content, name)
    # The number keeps two machines from creating one name.
    name = safe_name(name) if name else f"Untitled {int(fingerprint(content, 8), 16)}.md"
    return _write(vault, _folder_for(vault, project), name, content, like or files.Traits(), private=private)


def is_unnamed(name: str) -> bool:
    """Whether `drop` made this name up, for a message or a comment."""
    return bool(re.fullmatch(r"Untitled \d{5,10}(?: \d+)?\.md", name))


def drop_again(
    catalog: "Catalog", record: Dropped, name: str, data: bytes, like: files.Traits, project: str | None = None
) -> str:
    """Write a drop as private as an earlier one is now, and for the same project unless `project` names another."""
    from pipeline.vault.boundary import Boundary

    vault = catalog.vault
    note = vault.trail.notes.get(record.id) if record.outcome != "duplicate" else None
    earlier = (note and vault.folders.project_of(note.path)) or record.project
    folder = _folder_for(vault, project or (earlier and vault.project_named(earlier)))
    return _write(vault, folder, name, data, like, private=Boundary(catalog).hides_drop(record))


def require_droppable(content: str | bytes, name: str | None) -> None:
    if not content.strip():
        raise VaultError(f"{name or 'it'} is empty, so there is nothing to add")
    if len(content) > layout.MAX_FILE_BYTES:
        raise VaultError(f"{name or 'it'} is larger than {layout.SIZE_LIMIT}")
    if name and (layout.is_transient(safe_name(name)) or layout.is_conflict_copy(name)):
        raise VaultError(f"{name} is named like a temporary file or a sync conflict, which are never filed; rename it")


def _folder_for(vault: Vault, project: str | None) -> str:
    """A project that goes by its whole path is still found without the slashes."""
    name = require_project(vault, project).replace("/", " - ") if project else ""
    return f"{vault.folders.incoming}/{name}" if name else vault.folders.incoming


def _write(
    vault: Vault, folder: str, name: str, content: str | bytes, like: files.Traits, *, private: bool = False
) -> str:
    """What waits there already is not written again: under a numbered name it would be a second note."""
    content = encode(content) if isinstance(content, str) else content
    if (vault / folder / name).is_file() and files.read(vault / folder / name) == content:
        return f"{folder}/{name}"
    names = FreeNames()
    while True:
        path = f"{folder}/{names.claim(vault / folder, name)}"
        if private:
            vault.ledger.append(PrivateDrop(path))
        if files.create_missing(vault / path, content, *like):
            with suppress(OSError):  # The watch may not know a project's drop folder yet.
                os.utime(vault / vault.folders.incoming)
            return path


def archive(vault: Vault, path: str, data: bytes, like: files.Traits | None = None) -> str:
    """Keep an original byte for byte and return its path. Doing so twice keeps one copy.

    It gets the time and permissions of `like`, or else of the vault's file at `path`.
    """
    folder, like = f"{vault.folders.archive}/{vault.now():%Y-%m}", like or files.traits_of(vault / path)
    copy = 0
    while True:
        kept = f"{folder}/{marked(name_of(path), data, copy)}"
        if files.create_missing(vault / kept, data, *like) or files.read(vault / kept) == data:
            return kept
        copy += 1


def require_project(vault: Vault, typed: str) -> str:
    if project := vault.project_named(typed):
        return project
    known = ", ".join(vault.shared_projects()[:30]) or "none yet"
    raise VaultError(f"there is no project named {typed!r} (projects: {known}); start it with `vaultpipe project`")
