"""The `private` patterns of the settings."""

import fnmatch
import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pipeline.vault import layout
from pipeline.vault.names import fold

if TYPE_CHECKING:
    from pipeline.vault.notes import Note
    from pipeline.vault.root import Vault


def private_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A pattern covers a file or a folder with all that is in it, at any depth, in any letter case.

    Matching too much hides a note from an agent; matching too little leaks it. So every doubt goes the first way.
    """
    if not patterns:
        return lambda _path: False
    globs = [glob for pattern in patterns for glob in _readings(fold(pattern))]
    matcher = re.compile("|".join(map(fnmatch.translate, globs)))
    return lambda path: matcher.match(f"/{fold(path)}") is not None


def is_private_project(vault: "Vault", project: str | None) -> bool:
    """Whether the settings cover the project's notes. Its facts, handoffs and sessions are then private too."""
    if not vault.settings.private or not project:
        return False
    has_folder = os.path.isdir(vault / layout.PROJECTS / project)
    names = {project} if has_folder else {project, vault.project_named(project) or project}
    return any(vault.matches_private(f"{layout.PROJECTS}/{name}/.md") for name in names)


def project_named_in(note: "Note") -> str:
    """A fact for every project names the one where it was learned, and becomes private with it."""
    return (note.get("project") or note.get("learned_in")).strip("[]")


def _readings(pattern: str) -> list[str]:
    pattern = pattern.strip().replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/")
    pattern = pattern.removesuffix("/**").removesuffix("/*")
    # Brackets in a folder's name are more likely meant as they are than as a set of characters.
    spellings = {pattern, pattern.replace("/**/", "/"), pattern.replace("[", "[[]")}
    return [f"*/{spelling}{ending}" for spelling in sorted(spellings) for ending in ("", ".md", "/*")]
