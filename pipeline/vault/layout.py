"""Where things live in a vault. Paths are vault-relative strings with forward slashes."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from pipeline.text.paths import fold, folder_of, is_within, name_of

SETTINGS = "vaultpipe.toml"
INDEX = "INDEX.md"
OTHER_INDEX = "INDEX-notes.md"
"""Ours, beside an index.md of the person's own."""
STATE = "STATE.md"
SUGGESTIONS = "SUGGESTIONS.md"
DRAFTS = "drafts"
MARKER = ".private"
"""A hidden file in each private folder. It goes along when the folder is renamed, and says what the folder was."""

CONTEXT = "Context"
HANDOFFS = "Context/Handoffs"
DECISIONS = "Decisions"
MEMORY = "Memory"
UNREVIEWED = "Memory/_unreviewed"
THEMES = "Memory/themes"
CARDS = "Memory/cards"
SESSIONS = "Sessions"
DAILY = "Daily"
BASES = "_bases"
WRITTEN_TO = (CONTEXT, MEMORY, SESSIONS)
RESERVED = (*WRITTEN_TO, DAILY, DECISIONS, BASES)
BLOCK_START = b"<!-- vaultpipe:begin "
"""A file that has this has been written by a tick."""
LEDGER = "_archive/ledger"
"""Within the inbox."""
IN_INBOX = ("_incoming", "_needs_review", "_tasks", "_archive")

MAX_FILE_BYTES = 50_000_000
SIZE_LIMIT = f"the limit of {MAX_FILE_BYTES // 1_000_000} MB"

Kind = Literal[
    "note", "task", "decision", "memory",
    "state", "roadmap", "draft", "context", "prompt", "instructions",
    "index", "suggestions", "generated", "theme", "daily", "session",
    "handoff", "unreviewed", "card", "drop", "archive",
]  # fmt: skip

FILED_KINDS: tuple[Kind, ...] = ("note", "task", "decision")
"""What is followed, listed in an index and can be moved."""

_KIND_BY_PREFIX: dict[str, Kind] = {
    "context/today.md": "generated",
    "context/tasks.json": "generated",
    "context/handoffs/latest.md": "generated",
    "context/handoffs/": "handoff",
    "context/agents/": "instructions",
    "context/": "context",
    "memory/_unreviewed/": "unreviewed",
    "memory/themes/": "theme",
    "memory/cards/": "card",
    "memory/": "memory",
    "sessions/": "session",
    "daily/": "daily",
    "decisions/": "decision",
    "_bases/": "generated",
}
_PROJECT_FILES: dict[str, Kind] = {"state.md": "state", "roadmap.md": "roadmap", "suggestions.md": "suggestions"}
_INSTRUCTION_FILES = ("claude.md", "agents.md", "soul.md", "agents.override.md", "claude.local.md", "hermes.md")
# Like a prompt, a template is a form that a person may edit, and no note.
_KIND_BY_NAME: dict[str, Kind] = {**dict.fromkeys(_INSTRUCTION_FILES, "instructions"), "_template.md": "prompt"}
_INDEX_NAME = re.compile(r"index(-\d{4})?\.md")
_OURS_AMONG_THEIRS = (
    r"context/(?:handoffs/|agents/|(?:ai_handoff|mycontext|now|profile|setup|voice|today)\.md$|tasks\.json$)"
    r"|memory/(?:user|feedback|project|reference|_unreviewed|themes|cards)/|sessions/[^/]+/\d{4}-\d\d/"
)
_UNFINISHED = (".tmp", ".swp", ".crdownload", ".part", ".partial", ".download", ".opdownload", "~")

SYNCTHING_COPY = r"(?i)\.sync-conflict-(?:(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)\d\d(?:-(\w+))?|[^.]*)"
OBSIDIAN_COPY = r"(?i) \(conflicted copy ([^()]+) (\d{4})(\d\d)(\d\d)(\d\d)(\d\d)\)"
DROPBOX_COPY = (
    r"(?i) \((?:(?:([^()]*)['’]s |[^()]*?)conflicted copy ?([\d-]*)[^()]*(?:\(\d+\))?"
    r"|(?:case|unicode encoding) conflict(?: \d+)?)\)"
)


class Table(NamedTuple):
    """`[folders]` in the settings."""

    projects: Sequence[str] = ("Projects",)
    inbox: str = "Inbox"
    ideas: str = "Ideas"
    resources: str = "Resources"
    ignore: Sequence[str] = ()


class Folders:
    """The folders that hold a person's notes, by the names that they have in one vault.

    A project goes by its folder's name. Where two folders of projects hold that name, each goes by its whole path.
    """

    def __init__(
        self,
        table: Table | None = None,
        yours: Sequence[str] = (),
        former: Sequence[Table] = (),
        subfolders: Callable[[str], list[str]] = lambda _folder: [],
    ) -> None:
        """`yours` are the person's own folders and files that are named like ours. `former` are earlier tables."""
        self.table, self.yours, self._subfolders = table, tuple(yours), subfolders
        projects, inbox, ideas, resources, ignore = table or Table()
        self.project_folders, self.projects = tuple(projects), projects[0]
        """New projects start in the first."""
        self.inbox, self.ideas, self.resources = inbox, ideas, resources
        self.incoming, self.review, self.tasks, self.archive = (f"{inbox}/{name}" for name in IN_INBOX)
        self.ledger, self.prompts = f"{inbox}/{LEDGER}", f"{resources}/prompts"
        self.general_places = tuple(dict.fromkeys((ideas, resources, self.tasks)))
        """Where a note that belongs to no project can be filed."""
        self.roles = {"Ideas": ideas, "Resources": resources, "Inbox/_tasks": self.tasks}
        """The same, by the names that they answer to in any vault."""
        self.tops = (CONTEXT, *projects, ideas, resources, DECISIONS, inbox, MEMORY, SESSIONS, DAILY)
        self.former_inboxes = _others([old.inbox for old in former], [inbox])
        self.former_project_folders = _others([folder for old in former for folder in old.projects], projects)
        self._former_places = {old.ideas: ideas for old in former} | {old.resources: resources for old in former}
        self._ignored = tuple(f"{fold(path)}/" for path in ignore)
        self._yours = tuple(f"{path.lower().strip('/')}/" for path in yours)
        self._has_own_index = any(path.endswith("index.md/") for path in self._yours)
        own: dict[str, Kind] = {
            self.archive: "archive",
            self.incoming: "drop",
            self.tasks: "task",
            self.prompts: "prompt",
        }
        self._kinds = {f"{folder.lower()}/": kind for folder, kind in own.items()} | _KIND_BY_PREFIX
        self._prefixes = tuple(self._kinds)
        self._lowered = tuple(f"{folder.lower()}/" for folder in projects)
        self._indexed = {folder.lower() for folder in ("", *projects, *self.general_places, DECISIONS, MEMORY)}

    @property
    def version(self) -> str:
        """Changes with whatever can change a path's kind or project. Empty for the usual folders."""
        namesakes = sorted(name for name, homes in self._homes.items() if len(homes) > 1)
        return ascii((self.table, self.yours, namesakes)) if self.table or self.yours or namesakes else ""

    def look_again(self) -> None:
        """Call this when projects may have been made or renamed."""
        vars(self).pop("_homes", None)

    @cached_property
    def _homes(self) -> dict[str, list[str]]:
        """By folded name. A folder that once held projects counts, since facts and sessions still name those."""
        homes: dict[str, list[str]] = {}
        folders = (*self.project_folders, *self.former_project_folders)
        for folder in folders if len(folders) > 1 else ():
            for name in self._subfolders(folder):
                homes.setdefault(fold(name), []).append(f"{folder}/{name}")
        return homes

    def list_projects(self) -> list[str]:
        self.look_again()
        paths = (f"{folder}/{name}/" for folder in self.project_folders for name in self._subfolders(folder))
        names = (self.project_of(path) for path in paths if not self.ignores(path))
        return sorted(filter(None, names), key=lambda name: (fold(name), name))

    def homes_of(self, project: str) -> list[str]:
        """Each folder that the name may mean."""
        homes = self._homes.get(fold(project), ())
        return (
            [project]
            if "/" in project
            else [f"{folder_of(home)}/{project}" for home in homes] or [f"{self.projects}/{project}"]
        )

    def of_project(self, project: str) -> str:
        return self.homes_of(project)[0]

    def within_project(self, project: str) -> str:
        """A path that stands for any note of the project."""
        return f"{self.of_project(project)}/.md"

    def label_of(self, place: str) -> str:
        """What a person calls a place: a project goes by its name alone."""
        project = self.project_of(f"{place}/")
        return project + place[len(self.of_project(project)) :] if project else place

    def project_of(self, path: str) -> str | None:
        if not (home := self._home_of(path, self.project_folders)):
            return None
        folder, _, name = home.rpartition("/")
        return home if any(folder_of(other) != folder for other in self._homes.get(fold(name), ())) else name

    def once_home_of(self, path: str) -> str | None:
        """The project's folder that holds a path, by this table or an earlier one."""
        return self._home_of(path, (*self.project_folders, *self.former_project_folders))

    def _home_of(self, path: str, folders: Sequence[str]) -> str | None:
        for folder in folders:
            if path.startswith(f"{folder}/"):
                name, slash, _ = path[len(folder) + 1 :].partition("/")
                return f"{folder}/{name}" if slash and self.is_project_name(name) else None
        return None

    def is_project_name(self, name: str) -> bool:
        return not name.startswith(("_", ".")) and not (self.table and is_archive_name(name))

    def is_among_projects(self, path: str) -> bool:
        """Whether it lies in a folder of projects, in one of them or not."""
        return any(path.startswith(f"{folder}/") for folder in self.project_folders)

    def is_archived(self, path: str) -> bool:
        """Whether it lies in the person's own archive, among what is finished."""
        return bool(self.table) and any(map(is_archive_name, path.split("/")[:-1])) and not self.place_of(path)

    def ignores(self, path: str) -> bool:
        return bool(self._ignored) and f"{fold(path)}/".startswith(self._ignored)

    def is_yours(self, path: str) -> bool:
        """Whether a file is the person's own note, though its name or its folder's is like one of ours."""
        if not self._yours:
            return False
        # This much outlasts a rename of the folder.
        if self._has_own_index and name_of(path).lower() == "index.md" and name_of(path) != INDEX:
            return True
        return f"{path.lower()}/".startswith(self._yours) and not re.match(_OURS_AMONG_THEIRS, path.lower())

    def dropped_for(self, path: str) -> str | None:
        """The project that a drop's folder may name."""
        name, slash, _ = path.removeprefix(f"{self.incoming}/").partition("/")
        return name if slash and path.startswith(f"{self.incoming}/") else None

    def is_waiting(self, path: str) -> bool:
        """Whether a file is on its way to a place: dropped, in the Inbox or in review."""
        is_settled = path.startswith((f"{self.tasks}/", f"{self.archive}/"))
        return path.startswith(f"{self.inbox}/") and not (is_settled or self.ignores(path))

    def is_in_review(self, path: str) -> bool:
        return path.startswith(f"{self.review}/")

    def place_of(self, path: str) -> str | None:
        """The folder that a note counts as filed in, whatever subfolder holds it. None outside the filing system."""
        if self.ignores(path):
            return None
        if home := self._home_of(path, self.project_folders):
            return home
        for place in (*self.general_places, self.review):
            if path.startswith(f"{place}/"):
                return place
        return self.inbox if folder_of(path) == self.inbox else None

    def as_now(self, path: str) -> str:
        """A path from the ledger, which may be of an earlier table, as it would be written today."""
        if self.place_of(path) or self.ignores(path):
            return path
        moved = self._former_places
        if (home := self.once_home_of(path)) and len(homes := self.homes_of(name_of(home))) == 1:
            moved = {home: homes[0]}
        return next((now + path[len(old) :] for old, now in moved.items() if is_within(path, old)), path)

    def place_once(self, path: str) -> str | None:
        """As `place_of`, for such a path."""
        return self.place_of(self.as_now(path)) or (None if self.ignores(path) else self.once_home_of(path))

    def kind_of(self, path: str) -> Kind:
        """What a file is, and so who owns it. Letter case is ignored, as a Mac's disk ignores it."""
        is_yours, path = self.is_yours(path), path.lower()
        folder, _, name = path.rpartition("/")
        if name in _KIND_BY_NAME and not path.startswith(f"{self.inbox.lower()}/"):
            return _KIND_BY_NAME[name]
        if is_yours:
            return "note"
        is_index = _INDEX_NAME.fullmatch(name) or (self._has_own_index and name == OTHER_INDEX.lower())
        if is_index and (folder in self._indexed or f"{folder_of(folder)}/" in self._lowered):
            return "index"
        if path.startswith(self._prefixes):
            return next(kind for prefix, kind in self._kinds.items() if path.startswith(prefix))
        for projects in self._lowered:
            if folder.startswith(projects):
                if name in _PROJECT_FILES:
                    return _PROJECT_FILES[name]
                if path[len(projects) :].split("/")[1] == DRAFTS:
                    return "draft"
        return "note"


def _others(folders: Sequence[str], present: Sequence[str]) -> tuple[str, ...]:
    return tuple(folder for folder in dict.fromkeys(folders) if fold(folder) not in map(fold, present))


def bare_name(name: str) -> str:
    """`projects` for `01_Projects`, `10-19 Projects`, `B. Projects` or `📁 Projects`."""
    return re.sub(r"^[\W\d_]*(?:[a-z][ ._-]+(?=\w{4}))?|[\W_]+$", "", fold(name)[:255])


def is_archive_name(name: str) -> bool:
    return "rchiv" in name.lower() and bare_name(name) in ("archive", "archives", "archived", "archiv")


def carries_authority(name: str) -> bool:
    """Whether people or agents would obey a file of this name. A drop never keeps such a name."""
    name = name.lower()
    return name in _PROJECT_FILES or name in _INSTRUCTION_FILES or bool(_INDEX_NAME.fullmatch(name))


def is_conflict_copy(path: str) -> bool:
    """Left by Syncthing, Dropbox or Obsidian Sync when two machines changed one file."""
    return "conflict" in name_of(path).lower() and original_of(path) != path


def original_of(copy: str) -> str:
    """A copy can itself be copied, so every mark goes."""
    folder, slash, name = copy.rpartition("/")
    return folder + slash + re.sub(DROPBOX_COPY, "", re.sub(SYNCTHING_COPY, "", name))


def is_transient(name: str) -> bool:
    """Hidden files, editors' scratch files and unfinished downloads: never ours to touch."""
    lowered = name.lower()
    return (
        lowered.startswith((".", "~$", "~syncthing~"))
        or lowered.endswith(_UNFINISHED)
        or lowered in ("thumbs.db", "desktop.ini", "icon\r")
    )
