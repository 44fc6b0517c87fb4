"""The sharing boundary: which files may be shown to agents, in a brief or in a listing that they read."""

import os

from pipeline.text.frontmatter import Note
from pipeline.vault import layout
from pipeline.vault.privacy import is_private_project, project_named_in
from pipeline.vault.root import Vault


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
    return note if is_shared(vault, path, project_named_in(note), note.private) else None
