"""Where each agent keeps its settings, its history and its standing instructions on this machine."""

import os
from pathlib import Path

AGENTS = ("claude", "codex", "hermes", "opencode")
TITLES = {"claude": "Claude Code", "codex": "Codex", "hermes": "Hermes", "opencode": "opencode"}


def agent_named(spelling: str) -> str | None:
    """The agent that a person means by `Claude Code`, `claude-code`, `codex-cli` and the like."""
    letters = "".join(filter(str.isalpha, spelling.casefold()))
    return next((name for name in AGENTS if letters in (name, f"{name}code", f"{name}cli", f"{name}agent")), None)


def home(agent: str) -> Path:
    """The folder of the agent's settings. For all but opencode it holds the history too."""
    if agent == "opencode":
        return _folder("OPENCODE_CONFIG_DIR", _folder("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode")
    variable = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "hermes": "HERMES_HOME"}[agent]
    return _folder(variable, Path.home() / f".{agent}")


def opencode_data() -> Path:
    """The folder of opencode's database, which is the same on every system."""
    return _folder("XDG_DATA_HOME", Path.home() / ".local" / "share") / "opencode"


def codex_databases() -> Path:
    return _folder("CODEX_SQLITE_HOME", home("codex"))


def claude_state_file() -> Path:
    """Claude Code's own state and its MCP servers: beside its folder, or inside it once that has been moved."""
    return _folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"


def hermes_homes() -> list[Path]:
    """The main home, then each profile, which is a whole separate home."""
    main = home("hermes")
    return [main, *sorted(path for path in main.glob("profiles/*") if path.is_dir())]


def instruction_files(agent: str) -> list[Path]:
    """The global files from which the agent takes instructions, the usual one first. They may not exist."""
    names = {
        "claude": ["CLAUDE.md"],
        "codex": ["AGENTS.md", "AGENTS.override.md"],
        "hermes": ["SOUL.md"],
        "opencode": ["AGENTS.md"],
    }
    return [home(agent) / name for name in names[agent]]


def is_installed(agent: str) -> bool:
    """Whether the agent has left its folder here or has its command on the path. The command is never run."""
    import shutil

    return home(agent).is_dir() or (agent == "opencode" and opencode_data().is_dir()) or bool(shutil.which(agent))


def _folder(variable: str, default: Path) -> Path:
    value = os.environ.get(variable, "").strip()
    return Path(value).expanduser().absolute() if value else default
