"""Which note, and which folder, a person means."""

import os
from pathlib import Path

from pipeline.route.instructions import place_named
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.names import fold
from pipeline.vault.root import Vault


def folder_named(vault: Vault, typed: str) -> str:
    """A project or one of its existing subfolders, a general folder, or the Inbox. It never makes a project."""
    projects = vault.projects()
    parts = _relative(vault, typed).strip("/").split("/")
    depth = 2 if len(parts) > 1 and fold(parts[0]) in ("projects", "inbox") else 1
    top = "/".join(parts[:depth])
    # Spelt exactly, a general folder is that folder even if a project has the same name.
    place = top if top in layout.GENERAL_PLACES else place_named(top, projects)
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
        if not inside or layout.kind_of(f"{folder}/note.md") not in layout.FILED_KINDS:
            raise VaultError(f"notes cannot be filed in {folder}")
    return folder


def find_note(vault: Vault, catalog: Catalog, typed: str) -> str | None:
    """The file that a path, a name, an id or a title stands for. Raises if it could be several."""
    relative = _relative(vault, typed)
    paths = [*catalog.entries, *catalog.listing.attachments]
    if relative in paths:
        return relative
    wanted = fold(relative[2:-2].partition("|")[0] if relative[:2] + relative[-2:] == "[[]]" else relative)
    endings = (f"/{wanted}", f"/{wanted}.md")
    matches = [path for path in paths if f"/{fold(path)}".endswith(endings)]
    matches = matches or [
        note.path
        for note in vault.trail.at.values()
        if note.id == typed or (note.drop and f"/{fold(note.drop['name'])}".endswith(endings))
    ]
    matches = matches or [path for path, entry in catalog.entries.items() if fold(entry.title) == wanted]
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
