"""Which file says what a project is about: its STATE.md, or else a note that the person already had."""

import os
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pipeline.text.frontmatter import Note
from pipeline.text.markdown import prose
from pipeline.text.paths import fold, folder_of, name_of
from pipeline.vault import layout
from pipeline.vault.blocks import without_blocks
from pipeline.vault.root import Vault

_OPENING_CHARACTERS = 20_000


def describing_file(vault: Vault, project: str) -> str:
    """The first that says something, or else the path of STATE.md. It may be private: that is the caller's to ask."""
    state, notes = vault.project_file(project, layout.STATE), _folder_notes(vault, project)
    # Otherwise any drop could speak for a project, by being named after it.
    own = next((path for path in notes if _says_something(vault, path, unless_dropped=True)), None)
    # In this order, a hook seldom has to load the parser for STATE.md.
    return own if own and not _says_something(vault, state) else state


def _folder_notes(vault: Vault, project: str) -> list[str]:
    folder = vault.folders.of_project(project)
    inside = [f"{folder}/{name}.md" for name in (name_of(folder), f"_{name_of(folder)}", "_about_", "index", "README")]
    found = _files_in(vault, folder)
    wanted = [found.get(key) for key in map(fold, inside)]
    wanted.insert(1, _files_in(vault, folder_of(folder)).get(fold(f"{folder}.md")))
    return list(filter(None, wanted))


def _files_in(vault: Vault, folder: str) -> dict[str, str]:
    """By folded path."""
    with suppress(OSError):
        return _listed(vault.root, folder, (vault / folder).stat().st_mtime_ns, int(time.monotonic()))
    return {}


@lru_cache(maxsize=4)
def _listed(root: Path, folder: str, *_version: int) -> dict[str, str]:
    """Hundreds of projects ask for the folder that holds them, one after another."""
    with os.scandir(root / folder) as entries:
        paths = sorted(f"{folder}/{entry.name}" for entry in entries if entry.is_file(follow_symlinks=False))
    return {fold(path): path for path in paths}


def _says_something(vault: Vault, path: str, *, unless_dropped: bool = False) -> bool:
    """Templates and plugins leave files that hold only headings, a query or a listing of ours."""
    with suppress(OSError):
        if (vault / path).stat().st_size <= layout.MAX_FILE_BYTES:
            note = Note(vault.read_text(path) or "")
            lines = prose(without_blocks(note.body)[:_OPENING_CHARACTERS]).split("\n")
            has_words = any(any(map(str.isalnum, line)) for line in lines if not line.startswith("#"))
            return has_words and not (unless_dropped and note.id)
    return False
