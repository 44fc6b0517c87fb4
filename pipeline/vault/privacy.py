"""The one answer to whether something is private. Every doubt goes the safe way."""

import fnmatch
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pipeline.text.paths import fold, match_name, stem_of
from pipeline.vault.layout import Folders

if TYPE_CHECKING:
    from pipeline.text.frontmatter import Note


class Marks(NamedTuple):
    """What a file says of itself that bears on its privacy. Caches keep this, and ask `Privacy` afresh."""

    says_private: bool = False
    projects: Sequence[str] = ()
    """Those that it names. A fact for every project names the one where it was learned."""

    @classmethod
    def of(cls, note: "Note") -> "Marks":
        typed = [name for key in ("project", "learned_in") for name in (note.get(key), *note.get_list(key)) if name]
        return cls(note.private, tuple(dict.fromkeys(map(_without_link, typed))))


class Privacy:
    def __init__(self, patterns: Sequence[str], folders: Folders, list_projects: Callable[[], list[str]]) -> None:
        self._patterns, self._folders, self._list_projects = patterns, folders, list_projects
        self.matches = private_matcher(patterns, folders)
        """Whether the settings cover a path as such."""
        self._projects: dict[str, bool] = {}

    def covers(self, path: str, marks: Marks) -> bool:
        """Whether a file is private: by its own word, by where it lies, or by any project that it belongs to."""
        if marks.says_private or not self._patterns:
            return marks.says_private
        card = stem_of(path) if self._folders.kind_of(path) == "card" else None
        projects = (self._folders.project_of(path), card, *marks.projects)
        return self.matches(path) or any(map(self.covers_project, projects))

    def covers_project(self, project: str | None) -> bool:
        """Its facts, handoffs and sessions are then private too, however they spell its name."""
        if not self._patterns or not project:
            return False
        # Thousands of sessions name the same few projects.
        if project not in self._projects:
            name = self._folders.project_of(f"{project}/") or project
            names = {name, match_name(name, self._list_projects()) or name}
            self._projects[project] = any(self.matches(f"{self._folders.of_project(name)}/.md") for name in names)
        return self._projects[project]

    def forget_projects(self) -> None:
        """Call this when folders may have been made or renamed."""
        self._projects.clear()


def _without_link(typed: str) -> str:
    """`[[garden|the garden]]` and `#garden` name the project garden."""
    return typed.strip("[]# ").partition("|")[0]


def private_matcher(patterns: Sequence[str], folders: Folders) -> Callable[[str], bool]:
    """A pattern covers a file or a folder with all that is in it, at any depth, in any letter case.

    Matching too much hides a note from an agent; matching too little leaks it. So every doubt goes the first way.
    """
    if not patterns:
        return lambda _path: False
    globs = [glob for pattern in patterns for path in _paths_meant(fold(pattern), folders) for glob in _readings(path)]
    matcher = re.compile("|".join(map(fnmatch.translate, globs)))
    return lambda path: matcher.match(f"/{fold(path)}") is not None


def _paths_meant(pattern: str, folders: Folders) -> list[str]:
    """A pasted wikilink or full path counts too. Each machine keeps the vault elsewhere, so its start is guessed."""
    pattern = pattern.strip().replace("\\", "/")
    if pattern.startswith("[["):
        from pipeline.text.links import target_typed

        return [pattern, target_typed(pattern)]
    parts = pattern.rstrip("/").split("/")
    if parts[0] not in ("", "~"):
        return [pattern]
    tops = set(map(fold, folders.tops))
    starts = [at for at in range(2, len(parts)) if parts[at] in tops or parts[at - 1] == "vault"]
    return [pattern, *("/".join(parts[start:]) for start in starts)]


def _readings(pattern: str) -> list[str]:
    pattern = pattern.removeprefix("./").removeprefix("**/").strip("/")
    pattern = pattern.removesuffix("/**").removesuffix("/*")
    # Brackets in a folder's name are more likely meant as they are than as a set of characters.
    spellings = {pattern, pattern.replace("/**/", "/"), pattern.replace("[", "[[]")}
    return [f"*/{spelling}{ending}" for spelling in sorted(spellings) for ending in ("", ".md", "/*")]
