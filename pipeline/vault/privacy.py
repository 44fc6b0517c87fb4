"""The one answer to whether something is private. Every doubt goes the safe way."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline.text.encoding import decode, unix_lines
from pipeline.text.paths import fold, is_markdown, is_within, match_name, name_of, stem_of
from pipeline.vault.layout import MARKER, Folders, bare_name

if TYPE_CHECKING:
    from pipeline.text.frontmatter import Note

SOURCE = "vp_source"
PROJECTS = "projects"
"""The property that lists the projects of a note that is about several."""

_WORD = r"[^\s/\"'`“”‘’(),:;\[\]]+"
_MARKER_OPENING = """\
vaultpipe keeps this folder private, also if you rename or move it. To share it: `vaultpipe share FOLDER`.
It has been, or has held:

"""


class Marks(NamedTuple):
    """What a file says of itself that bears on its privacy. Caches keep this, and ask `Privacy` afresh."""

    says_private: bool = False
    projects: Sequence[str] = ()
    """Those that it names. A fact for every project names the one where it was learned."""

    @classmethod
    def of(cls, note: "Note", *, waiting: bool = False) -> "Marks":
        """While a note is `waiting` to be placed, each of its tags may name its project."""
        keys = ("project", "learned_in", PROJECTS)
        typed = [name for key in keys for name in (note.get(key), *note.get_list(key)) if name]
        if waiting:
            from pipeline.text.gist import tags_of

            typed += [part for tag in tags_of(note)[:200] for part in tag.split("/")[:2]]
        return cls(note.private, tuple(dict.fromkeys(map(_without_link, typed))))


class Privacy:
    """Judges a path and a file's marks. What a note has inherited takes the ledger to know, so `Catalog` adds that."""

    def __init__(
        self,
        patterns: Sequence[str],
        folders: Folders,
        list_projects: Callable[[], list[str]],
        read_markers: Callable[[], dict[str, list[str]]],
    ) -> None:
        self._patterns, self._folders, self._list_projects = patterns, folders, list_projects
        self.is_listed = private_matcher(patterns, folders)
        """Whether the settings cover a path as such."""
        self.look_again(read_markers)

    def look_again(
        self, read_markers: Callable[[], dict[str, list[str]]], unmarked: Mapping[str, list[str]] | None = None
    ) -> None:
        """Call this when folders may have been made or renamed. `unmarked` ones have moved without a marker."""
        self._read_markers, self._unmarked = read_markers, unmarked or {}
        self._projects: dict[str, bool] = {}
        for name, attribute in vars(Privacy).items():
            if isinstance(attribute, cached_property):
                vars(self).pop(name, None)

    @cached_property
    def marked(self) -> dict[str, list[str]]:
        """Each folder that holds a marker, with the paths that it has had. It was at the last when it was marked.

        A folder of projects also lists those that it has held.
        """
        return self._read_markers()

    @cached_property
    def histories(self) -> dict[str, list[str]]:
        """As `marked`, with what is known to belong in a marker that has yet to be written."""
        return {**self._unmarked, **self.marked}

    @cached_property
    def moved(self) -> dict[str, list[str]]:
        """The folders that have left the path that made them private."""
        return {folder: had for folder, had in self.histories.items() if had[-1:] != [folder]}

    @property
    def goes_by_place(self) -> bool:
        """If not, only a file's own word counts."""
        return bool(self._patterns or self.moved)

    def matches(self, path: str) -> bool:
        """Whether a path is private as such."""
        return self.is_listed(path) or (bool(self.moved) and fold(path).startswith(self._moved_prefixes))

    def covers_folder(self, folder: str) -> bool:
        return self.matches(f"{folder}/.md")

    def lists_folder(self, folder: str) -> bool:
        return self.is_listed(f"{folder}/.md")

    @cached_property
    def _moved_prefixes(self) -> tuple[str, ...]:
        return tuple(fold(f"{folder}/") for folder in self.moved)

    def listed_folder_over(self, path: str) -> str:
        """The outermost folder around a path that the settings cover as a whole, or empty."""
        parts = path.split("/") if self.is_listed(path) else []
        folders = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
        return next((folder for folder in folders if self.lists_folder(folder)), "")

    def covers(self, path: str, marks: Marks) -> bool:
        """Whether a file is private: by its own word, by where it lies, or by any project that it belongs to."""
        if marks.says_private or not self.goes_by_place:
            return marks.says_private
        kind = self._folders.kind_of(path)
        named = stem_of(path) if kind == "card" else project_in_name(path) * (kind == "memory" and not marks.projects)
        home = self._folders.project_of(path)
        if home and self._folders.table and home in self._present_projects:
            home = None  # Its folder tells which project this is, where the name alone could be another's.
        projects = (home, self._folders.dropped_for(path), named, *marks.projects)
        return self.matches(path) or any(map(self.covers_project, projects))

    def covers_project(self, project: str | None) -> bool:
        """Its facts, handoffs and sessions are then private too, however they spell its name, and by its old names."""
        if not project or not self.goes_by_place:
            return False
        # Thousands of sessions name the same few projects.
        if project not in self._projects:
            self._projects[project] = self._may_be_private(self._folders.project_of(f"{project}/") or project)
        return self._projects[project]

    def _may_be_private(self, name: str) -> bool:
        """A name that could mean several projects is private if any of them is."""
        folders = self._folders
        present = match_name(name, self._present_projects)
        namesakes = [] if present else [one for one in self._present_projects if match_name(name, [name_of(one)])]
        homes = {home for one in {name, present or name, *namesakes} for home in folders.homes_of(one)}
        if any(map(self.covers_folder, homes)):
            return True
        if present and "/" in present:
            return False
        everywhere = (*folders.project_folders, *folders.former_project_folders)
        if any(self._is_listed_in(everywhere, one) for one in {name_of(name), present or name}):
            return True
        if "/" in name and not present:
            return self._may_be_private(name_of(name))
        return not present and any(match_name(name, [former]) for former in self._former_projects)

    def _is_listed_in(self, parents: Sequence[str], name: str) -> bool:
        """Whether a pattern picks out a project of this name in one of these folders, be it still there or not."""
        return any(self.lists_folder(f"{parent}/{name}") and not self.lists_folder(parent) for parent in parents)

    def is_named_in(self, text: str) -> bool:
        """Whether free text names a private path or project. Names may have spaces in them."""
        folded = fold(text)
        if not self.goes_by_place or not any(word in folded for word in self._telling_words):
            return False
        words = list(re.finditer(_WORD, text))
        phrases = (text[first.start() : last.end()] for at, first in enumerate(words) for last in words[at : at + 20])
        return any(self.matches(name) or self.covers_project(name) for name in {name.rstrip(".") for name in phrases})

    @cached_property
    def _telling_words(self) -> set[str]:
        """A text that holds none of these needs no closer look. The empty word stands for a pattern that has none."""
        common = {*re.findall(r"[^\W_]+", fold(" ".join(self._folders.tops))), "md"}
        names = (*self._patterns, *self.moved, *map(name_of, self._former_projects))
        return {word for name in names for word in set(re.findall(r"[^\W_]+", fold(name))) - common or {""}}

    @cached_property
    def _present_projects(self) -> list[str]:
        return self._list_projects()

    @cached_property
    def _former_projects(self) -> list[str]:
        private = [had for folder, had in self.histories.items() if self.covers_folder(folder)]
        homes = set(filter(None, (self._folders.once_home_of(f"{path}/") for had in private for path in had)))
        return [*map(name_of, homes), *homes]


def project_in_name(fact_path: str) -> str:
    """Our facts are named `shop--words.md`, and a person who writes one by hand may leave it at that."""
    return "".join(name_of(fact_path).split("--", 1)[:-1])


def source_of(fact: "Note") -> str:
    """The path of the note that a fact was saved from, or empty."""
    source = _without_link(fact.get(SOURCE) or fact.get("source")).partition("#")[0]
    return "" if not source or "://" in source else source if is_markdown(source) else f"{source}.md"


def marker_text(paths: Sequence[str]) -> str:
    return _MARKER_OPENING + "".join(f"{path}\n" for path in paths)


def read_markers(root: Path, folders: Iterable[str]) -> dict[str, list[str]]:
    """For `Privacy.marked`. A marker that cannot be read counts as one that has moved."""
    found = {}
    for folder in folders:
        if os.path.lexists(file := f"{root}/{folder}/{MARKER}"):
            found[folder] = [MARKER]
            with suppress(OSError), open(file, "rb") as marker:
                found[folder] = unix_lines(decode(marker.read())).partition("\n\n")[2].splitlines() or [MARKER]
    return found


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
    matcher = re.compile("|".join(map(fnmatch.translate, dict.fromkeys(one for glob in globs for one in _bared(glob)))))

    def matches(path: str) -> bool:
        return any(map(matcher.match, _bared(f"/{fold(path)}")))

    # `Projects/health` goes on meaning that project, whichever folder of projects holds it now.
    formers = [folder for folder in folders.former_project_folders if not matches(f"{folder}/.md")]

    def covers(path: str) -> bool:
        home = folders.once_home_of(path) if formers else None
        return matches(path) or bool(home and any(matches(old + path[home.rindex("/") :]) for old in formers))

    return covers


def _bared(path: str) -> list[str]:
    """A path or a glob as it is, and with ever more of its folders rid of their numbers and emoji."""
    folder, _, name = path.rpartition("/")
    return [f"{spelling}/{name}" for spelling in _bared_folder(folder)]


@lru_cache(4096)
def _bared_folder(folder: str) -> tuple[str, ...]:
    names = folder.split("/")
    # A leading underscore is no numbering: it archives a project.
    bare = [name if re.search(r"^_|[*?]", name) else bare_name(name) or name for name in names]
    return tuple(dict.fromkeys("/".join(bare[:depth] + names[depth:]) for depth in range(len(names) + 1)))


def _paths_meant(pattern: str, folders: Folders) -> list[str]:
    """A pasted wikilink or full path counts too. Each machine keeps the vault elsewhere, so its start is guessed."""
    pattern = pattern.strip().replace("\\", "/")
    if pattern.startswith("[["):
        from pipeline.text.links import target_typed

        return [pattern, target_typed(pattern)]
    parts = pattern.rstrip("/").split("/")
    paths = [pattern]
    if parts[0] in ("", "~"):
        tops = {fold(top).partition("/")[0] for top in (*folders.tops, *folders.former_project_folders)}
        paths += ["/".join(parts[at:]) for at in range(2, len(parts)) if parts[at] in tops or parts[at - 1] == "vault"]
    # The inbox holds no marker that would go along when it is renamed.
    olds = [fold(old) for old in folders.former_inboxes]
    return [*paths, *(fold(folders.inbox) + path[len(old) :] for path in paths for old in olds if is_within(path, old))]


def _readings(pattern: str) -> list[str]:
    pattern = pattern.removeprefix("./").removeprefix("**/").strip("/")
    pattern = pattern.removesuffix("/**").removesuffix("/*")
    # Brackets in a folder's name are more likely meant as they are than as a set of characters.
    spellings = {pattern, pattern.replace("/**/", "/"), pattern.replace("[", "[[]")}
    return [f"*/{spelling}{ending}" for spelling in sorted(spellings) for ending in ("", ".md", "/*")]
