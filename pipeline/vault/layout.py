"""Where things live in a vault. Paths are vault-relative strings with forward slashes."""

import re
from typing import Literal

from pipeline.text.paths import folder_of, name_of

SETTINGS = "vaultpipe.toml"
INDEX = "INDEX.md"
STATE = "STATE.md"
SUGGESTIONS = "SUGGESTIONS.md"
DRAFTS = "drafts"

CONTEXT = "Context"
HANDOFFS = "Context/Handoffs"
PROJECTS = "Projects"
IDEAS = "Ideas"
RESOURCES = "Resources"
PROMPTS = "Resources/prompts"
DECISIONS = "Decisions"
INBOX = "Inbox"
INCOMING = "Inbox/_incoming"
REVIEW = "Inbox/_needs_review"
TASKS = "Inbox/_tasks"
ARCHIVE = "Inbox/_archive"
LEDGER = "Inbox/_archive/ledger"
MEMORY = "Memory"
UNREVIEWED = "Memory/_unreviewed"
THEMES = "Memory/themes"
CARDS = "Memory/cards"
SESSIONS = "Sessions"
DAILY = "Daily"

TOP_FOLDERS = (CONTEXT, PROJECTS, IDEAS, RESOURCES, DECISIONS, INBOX, MEMORY, SESSIONS, DAILY)
GENERAL_PLACES = (IDEAS, RESOURCES, TASKS)
"""Where a note that belongs to no project can be filed."""

MAX_FILE_BYTES = 50_000_000

Kind = Literal[
    "note", "task", "decision", "memory",
    "state", "roadmap", "draft", "context", "prompt", "instructions",
    "index", "suggestions", "generated", "theme", "daily", "session",
    "handoff", "unreviewed", "card", "drop", "archive",
]  # fmt: skip

FILED_KINDS: tuple[Kind, ...] = ("note", "task", "decision")
"""What is followed, listed in an index and can be moved."""

_KIND_BY_PREFIX: tuple[tuple[str, Kind], ...] = (
    ("inbox/_archive/", "archive"),
    ("inbox/_incoming/", "drop"),
    ("inbox/_tasks/", "task"),
    ("context/today.md", "generated"),
    ("context/tasks.json", "generated"),
    ("context/handoffs/latest.md", "generated"),
    ("context/handoffs/", "handoff"),
    ("context/agents/", "instructions"),
    ("context/", "context"),
    ("resources/prompts/", "prompt"),
    ("memory/_unreviewed/", "unreviewed"),
    ("memory/themes/", "theme"),
    ("memory/cards/", "card"),
    ("memory/", "memory"),
    ("sessions/", "session"),
    ("daily/", "daily"),
    ("decisions/", "decision"),
    ("_bases/", "generated"),
)
_PREFIXES = tuple(prefix for prefix, _ in _KIND_BY_PREFIX)
_PROJECT_FILES: dict[str, Kind] = {"state.md": "state", "roadmap.md": "roadmap", "suggestions.md": "suggestions"}
_INSTRUCTION_FILES = ("claude.md", "agents.md", "soul.md", "agents.override.md", "claude.local.md", "hermes.md")
_INDEX_NAME = re.compile(r"index(-\d{4})?\.md")
_UNFINISHED = (".tmp", ".swp", ".crdownload", ".part", ".partial", ".download", ".opdownload", "~")


def is_project_name(name: str) -> bool:
    return not name.startswith(("_", "."))


def project_of(path: str) -> str | None:
    parts = path.split("/", 2)
    return parts[1] if len(parts) == 3 and parts[0] == PROJECTS and is_project_name(parts[1]) else None


def place_of(path: str) -> str | None:
    """The folder that a note counts as filed in, whatever subfolder holds it. None outside the filing system."""
    if project := project_of(path):
        return f"{PROJECTS}/{project}"
    for place in (*GENERAL_PLACES, REVIEW):
        if path.startswith(f"{place}/"):
            return place
    return INBOX if folder_of(path) == INBOX else None


def kind_of(path: str) -> Kind:
    """What a file is, and so who owns it. Letter case is ignored, as a Mac's disk ignores it."""
    lowered = path.lower()
    parts = lowered.split("/")
    name = parts[-1]
    if name in _INSTRUCTION_FILES and parts[0] != "inbox":
        return "instructions"
    if name == "_template.md" and parts[0] != "inbox":
        return "prompt"  # Like a prompt, it is a form that a person may edit, and no note.
    if name.startswith("index") and _INDEX_NAME.fullmatch(name) and _has_index(parts[:-1]):
        return "index"
    if lowered.startswith(_PREFIXES):
        return next(kind for prefix, kind in _KIND_BY_PREFIX if lowered.startswith(prefix))
    if parts[0] == "projects" and len(parts) > 2:
        if name in _PROJECT_FILES:
            return _PROJECT_FILES[name]
        if parts[2] == DRAFTS:
            return "draft"
    return "note"


def _has_index(folder: list[str]) -> bool:
    if len(folder) == 2:
        return folder[0] == "projects" or folder == ["inbox", "_tasks"]
    return not folder or (len(folder) == 1 and folder[0] in ("projects", "ideas", "resources", "decisions", "memory"))


def carries_authority(name: str) -> bool:
    """Whether people or agents would obey a file of this name. A drop never keeps such a name."""
    name = name.lower()
    return name in _PROJECT_FILES or name in _INSTRUCTION_FILES or bool(_INDEX_NAME.fullmatch(name))


def is_conflict_copy(path: str) -> bool:
    """Left by Syncthing, Dropbox or Obsidian Sync when two machines changed one file."""
    name = name_of(path).lower()
    return "conflict" in name and (
        ".sync-conflict-" in name
        or bool(
            re.search(r" \([^()]*(conflicted copy[^()]*(\(\d+\))?|(case|unicode encoding) conflict( \d+)?)\)", name)
        )
    )


def is_transient(name: str) -> bool:
    """Hidden files, editors' scratch files and unfinished downloads: never ours to touch."""
    lowered = name.lower()
    return (
        lowered.startswith((".", "~$", "~syncthing~"))
        or lowered.endswith(_UNFINISHED)
        or lowered in ("thumbs.db", "desktop.ini", "icon\r")
    )
