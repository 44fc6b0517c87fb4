"""Where things live in a vault. Paths are vault-relative strings with forward slashes."""

import re
from typing import Literal

from pipeline.text.paths import folder_of, name_of

SETTINGS = "vaultpipe.toml"
INDEX = "INDEX.md"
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


MAX_FILE_BYTES = 50_000_000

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
_UNFINISHED = (".tmp", ".swp", ".crdownload", ".part", ".partial", ".download", ".opdownload", "~")

SYNCTHING_COPY = r"(?i)\.sync-conflict-(?:(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)\d\d(?:-(\w+))?|[^.]*)"
OBSIDIAN_COPY = r"(?i) \(conflicted copy ([^()]+) (\d{4})(\d\d)(\d\d)(\d\d)(\d\d)\)"
DROPBOX_COPY = (
    r"(?i) \((?:(?:([^()]*)['’]s |[^()]*?)conflicted copy ?([\d-]*)[^()]*(?:\(\d+\))?"
    r"|(?:case|unicode encoding) conflict(?: \d+)?)\)"
)


class Folders:
    """The folders that hold a person's notes, by the names that they have in one vault."""

    def __init__(
        self, projects: str = "Projects", inbox: str = "Inbox", ideas: str = "Ideas", resources: str = "Resources"
    ) -> None:
        self.projects, self.inbox, self.ideas, self.resources = projects, inbox, ideas, resources
        self.incoming, self.review = f"{inbox}/_incoming", f"{inbox}/_needs_review"
        self.tasks, self.archive = f"{inbox}/_tasks", f"{inbox}/_archive"
        self.ledger, self.prompts = f"{self.archive}/ledger", f"{resources}/prompts"
        self.general_places = (ideas, resources, self.tasks)
        """Where a note that belongs to no project can be filed."""
        self.tops = (CONTEXT, projects, ideas, resources, DECISIONS, inbox, MEMORY, SESSIONS, DAILY)
        own: dict[str, Kind] = {
            self.archive: "archive",
            self.incoming: "drop",
            self.tasks: "task",
            self.prompts: "prompt",
        }
        self._kinds = {f"{folder.lower()}/": kind for folder, kind in own.items()} | _KIND_BY_PREFIX
        self._prefixes = tuple(self._kinds)
        self._indexed = {folder.lower() for folder in ("", projects, *self.general_places, DECISIONS, MEMORY)}

    def of_project(self, project: str) -> str:
        return f"{self.projects}/{project}"

    def within_project(self, project: str) -> str:
        """A path that stands for any note of the project."""
        return f"{self.of_project(project)}/.md"

    def label_of(self, place: str) -> str:
        """What a person calls a place: a project goes by its name alone."""
        return place.removeprefix(f"{self.projects}/")

    def project_of(self, path: str) -> str | None:
        name, slash, _ = path[len(self.projects) + 1 :].partition("/")
        return name if slash and path.startswith(f"{self.projects}/") and is_project_name(name) else None

    def dropped_for(self, path: str) -> str | None:
        """The project that a drop's folder may name."""
        name, slash, _ = path.removeprefix(f"{self.incoming}/").partition("/")
        return name if slash and path.startswith(f"{self.incoming}/") else None

    def is_waiting(self, path: str) -> bool:
        """Whether a file is on its way to a place: dropped, in the Inbox or in review."""
        return path.startswith(f"{self.inbox}/") and not path.startswith((f"{self.tasks}/", f"{self.archive}/"))

    def place_of(self, path: str) -> str | None:
        """The folder that a note counts as filed in, whatever subfolder holds it. None outside the filing system."""
        if project := self.project_of(path):
            return self.of_project(project)
        for place in (*self.general_places, self.review):
            if path.startswith(f"{place}/"):
                return place
        return self.inbox if folder_of(path) == self.inbox else None

    def kind_of(self, path: str) -> Kind:
        """What a file is, and so who owns it. Letter case is ignored, as a Mac's disk ignores it."""
        path, projects = path.lower(), self.projects.lower()
        folder, _, name = path.rpartition("/")
        if name in _KIND_BY_NAME and not path.startswith(f"{self.inbox.lower()}/"):
            return _KIND_BY_NAME[name]
        if _INDEX_NAME.fullmatch(name) and (folder in self._indexed or folder_of(folder) == projects):
            return "index"
        if path.startswith(self._prefixes):
            return next(kind for prefix, kind in self._kinds.items() if path.startswith(prefix))
        if folder.startswith(f"{projects}/"):
            if name in _PROJECT_FILES:
                return _PROJECT_FILES[name]
            if path[len(projects) + 1 :].split("/")[1] == DRAFTS:
                return "draft"
        return "note"


def is_project_name(name: str) -> bool:
    return not name.startswith(("_", "."))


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
