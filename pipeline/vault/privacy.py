"""The `private` patterns of the settings."""

import fnmatch
import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pipeline.text.paths import fold
from pipeline.vault import layout

if TYPE_CHECKING:
    from pipeline.text.frontmatter import Note
    from pipeline.vault.root import Vault


def private_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A pattern covers a file or a folder with all that is in it, at any depth, in any letter case.

    Matching too much hides a note from an agent; matching too little leaks it. So every doubt goes the first way.
    """
    if not patterns:
        return lambda _path: False
    globs = [glob for pattern in patterns for path in _paths_meant(fold(pattern)) for glob in _readings(path)]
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


def _paths_meant(pattern: str) -> list[str]:
    """A pasted wikilink or full path counts too. Each machine keeps the vault elsewhere, so its start is guessed."""
    pattern = pattern.strip().replace("\\", "/")
    if pattern.startswith("[["):
        from pipeline.text.links import target_typed

        return [pattern, target_typed(pattern)]
    parts = pattern.rstrip("/").split("/")
    if parts[0] not in ("", "~"):
        return [pattern]
    tops = set(map(fold, layout.TOP_FOLDERS))
    starts = [at for at in range(2, len(parts)) if parts[at] in tops or parts[at - 1] == "vault"]
    return [pattern, *("/".join(parts[start:]) for start in starts)]


def _readings(pattern: str) -> list[str]:
    pattern = pattern.removeprefix("./").removeprefix("**/").strip("/")
    pattern = pattern.removesuffix("/**").removesuffix("/*")
    # Brackets in a folder's name are more likely meant as they are than as a set of characters.
    spellings = {pattern, pattern.replace("/**/", "/"), pattern.replace("[", "[[]")}
    return [f"*/{spelling}{ending}" for spelling in sorted(spellings) for ending in ("", ".md", "/*")]
