"""The sharing boundary: which files may be shown to agents, in a brief or in a listing that they read."""

import os

from pipeline.vault import layout
from pipeline.vault.notes import Note
from pipeline.vault.root import Vault


def is_private_project(vault: Vault, project: str | None) -> bool:
    """Whether the settings cover the project's notes. Its facts, handoffs and sessions are then private too."""
    if not vault.settings.private or not project:
        return False
    has_folder = os.path.isdir(vault / layout.PROJECTS / project)
    names = {project} if has_folder else {project, vault.project_named(project) or project}
    return any(vault.matches_private(f"{layout.PROJECTS}/{name}/.md") for name in names)


def is_shared(vault: Vault, path: str, project: str | None, says_private: bool) -> bool:
    return not (says_private or vault.matches_private(path) or is_private_project(vault, project))


def read_shared(vault: Vault, path: str) -> Note | None:
    """The note, unless it is private, missing, unreadable, or reached through a symbolic link."""
    if os.path.realpath(vault / path) != os.path.join(os.path.realpath(vault.root), path):
        return None
    try:
        if (vault / path).stat().st_size > layout.MAX_FILE_BYTES:
            return None
        note = Note(vault.read_text(path) or "")
    except OSError:
        return None
    return note if is_shared(vault, path, note.get("project"), note.private) else None
