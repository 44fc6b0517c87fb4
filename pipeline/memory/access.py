"""What an agent may not read or change. Our own tools edit only notes; its file tools are refused far less."""

import os
from typing import TYPE_CHECKING

from pipeline.text.paths import fold, folder_of, is_markdown, name_of
from pipeline.vault import layout
from pipeline.vault.cleared import is_cleared
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import Folders
from pipeline.vault.privacy import Marks
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.vault.boundary import Boundary

_SUGGEST = "Tell them the change that you suggest, or leave it with vaultpipe's `handoff` tool"
_ASK = "Tell the owner what you need, and let them make the change"
_OWNERS_ALONE = {
    "state": f"is the person's to write. {_SUGGEST}",
    "draft": "is a draft, which only the person writes. Ask them to fill it in; vaultpipe's `gate` tool checks it",
    "settings": f"holds the person's settings. {_ASK}",
    "marker": f"keeps its folder private. {_ASK}",
    "ledger": f"records the person's decisions and what is private. {_ASK}",
}
_EDITABLE = ("note", "task", "decision", "memory")
_NOT_FOR_OUR_TOOLS = {
    "roadmap": f"is the person's to write. {_SUGGEST}",
    "context": f"is the person's to write. {_SUGGEST}",
    "prompt": "is a prompt, which only the person writes",
    "instructions": "instructs agents, so only the person writes it",
    "handoff": "is a handoff: write a new one, or take this one, with the `handoff` tool",
    "archive": "is an archived original, which never changes",
}
_PRIVATE = "is private. Ask the owner for what you need from it; vaultpipe's `search` tool finds what is shared"
_PARTLY_PRIVATE = "tells of private notes. vaultpipe's `read` tool gives the rest of it"


def require_editable(folders: Folders, path: str) -> None:
    """By our own `edit` tool."""
    kind, (*parents, name) = folders.kind_of(path), fold(path).split("/")
    if kind not in _EDITABLE:
        reason = _why_owners(folders, path) or _NOT_FOR_OUR_TOOLS.get(kind, "is written by vaultpipe, and not edited")
        raise VaultError(f"{path} {reason}")
    # Wherever such a file lies, whoever reads it takes it for the person's word.
    if (layout.carries_authority(name) and not name.startswith("index")) or layout.DRAFTS in parents:
        raise VaultError(f"{path} {_OWNERS_ALONE['state']}")


def why_not_write(vault: Vault, path: str) -> str | None:
    """For an agent's file tools. An edit would show it a private note, and could take out the line that says so."""
    return _why_owners(vault.folders, path) or (_PRIVATE if why_not_read(vault, path) == _PRIVATE else None)


def _why_owners(folders: Folders, path: str) -> str | None:
    if folders.kind_of(path) == "state" and fold(folder_of(folder_of(path))) not in map(fold, folders.project_folders):
        return None  # A note of that name, deeper in a project.
    path = fold(path)
    if path == layout.SETTINGS:
        return _OWNERS_ALONE["settings"]
    if name_of(path) == layout.MARKER:
        return _OWNERS_ALONE["marker"]
    return _OWNERS_ALONE.get("ledger" if path.startswith(fold(f"{folders.ledger}/")) else folders.kind_of(path))


def why_not_read(vault: Vault, path: str) -> str | None:
    """For an agent's file tools, of a file or of a folder that they would search."""
    # A link holds nothing itself, and the caller also asks about where it leads.
    if not os.path.exists(vault / path) or vault.is_through_link(path) or is_cleared(vault, path):
        return None
    from pipeline.text.frontmatter import Note

    is_folder = os.path.isdir(vault / path)
    if vault.privacy.is_listed(f"{path}/.md" if is_folder else path):
        return _PRIVATE
    if not is_folder and is_markdown(path) and Note(vault.read_text(path) or "").private:
        return _PRIVATE
    from pipeline.vault.boundary import Boundary
    from pipeline.vault.cache import surviving_damage
    from pipeline.vault.catalog import Catalog

    def judge() -> str | None:
        with Catalog(vault) as catalog:
            boundary = Boundary(catalog)
            if not is_folder:
                return _why_hidden(vault, boundary, path)
            inside = [note for note in catalog.entries if note.startswith(f"{path}/")]
            is_private = catalog.private.rules.covers(f"{path}/.md", Marks())
            return _PRIVATE if is_private or (inside and all(map(boundary.hides, inside))) else None

    return surviving_damage(vault.local.cache, judge)


def _why_hidden(vault: Vault, boundary: "Boundary", path: str) -> str | None:
    drops = vault.ledger.drops.by_original.get(path, []) if vault.folders.kind_of(path) == "archive" else []
    if boundary.is_secret(path) or any(map(boundary.hides_drop, drops)):
        return _PRIVATE
    lines = (vault.read_text(path) or "").split("\n") if boundary.derived_kind(path) else []
    return _PARTLY_PRIVATE if boundary.shared_lines(path, lines) != lines else None
