"""What the agents remember on their own: where they keep it, and in what form. opencode keeps nothing."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pipeline.agents import homes
from pipeline.agents.readers import claude
from pipeline.agents.readers.conversation import without_injected
from pipeline.agents.readers.records import read_document, string
from pipeline.text.encoding import decode, unix_lines
from pipeline.text.frontmatter import Note

_LONGEST_SLUG = 200
_INDEX_LINE = r"\s*(?:#+ .*|[-*] +(?:\*\*)?\[[^\]]*\]\([^)]*\.md\).*)?"


class Memory(NamedTuple):
    name: str
    """Empty for an entry of a list, which only its words identify."""
    type: str
    text: str


def memory_files() -> Iterator[tuple[str, Path]]:
    """Each file, with its agent."""
    codex = homes.home("codex") / "memories"
    found = {
        "claude": [*homes.home("claude").glob("projects/*/memory/*.md"), *_moved_claude_memories()],
        "codex": [*codex.glob("*.md"), *codex.glob("extensions/ad_hoc/notes/*.md")],
        "hermes": [home / "memories" / name for home in homes.hermes_homes() for name in ("MEMORY.md", "USER.md")],
    }
    # Codex's raw memories are the drafts from which it writes the others.
    return ((agent, path) for agent, paths in found.items() for path in sorted(paths) if path.stem != "raw_memories")


def _moved_claude_memories() -> list[Path]:
    settings = homes.home("claude") / "settings.json"
    folder = string(read_document(settings).get("autoMemoryDirectory")) if os.access(settings, os.R_OK) else ""
    return list(Path(os.path.expanduser(folder)).glob("*.md")) if folder else []


def read_memories(agent: str, path: Path) -> list[Memory]:
    text = unix_lines(decode(path.read_bytes()))
    if agent == "hermes":
        kind = "user" if path.stem == "USER" else "reference"
        found = [Memory("", kind, entry) for entry in re.split(r"(?m)^§[ \t]*$", text)]
    else:
        note = Note(text)
        nested = re.search(r"(?m)^[ \t]+type: *[\"']?(\w+)", text[: note.body_start])
        body = note.body.strip() or note.get("description")
        if agent == "claude" and path.name == "MEMORY.md":
            # Mostly an index of the other files, but older versions wrote the memories themselves into it.
            body = "\n".join(line for line in body.split("\n") if not re.fullmatch(_INDEX_LINE, line))
        found = [Memory(path.stem, (note.get("type") or (nested[1] if nested else "")).lower(), body)]
    return [memory._replace(text=text) for memory in found if (text := without_injected(memory.text))]


def claude_folder(path: Path, known: set[str]) -> str:
    """The working folder that a memory file of Claude Code's is about; empty if it is about none.

    The file's path holds the folder with a hyphen for every other sign, so look for a folder that is spelt that way,
    and failing that ask a transcript beside it.
    """
    beside = path.parent.parent
    if beside.parent != homes.home("claude") / "projects":
        return ""
    recorded = (str(parent) for folder in sorted(known) for parent in (Path(folder), *Path(folder).parents))
    spelt_alike = (folder for folder in recorded if _spelt(folder)[:_LONGEST_SLUG] == beside.name[:_LONGEST_SLUG])
    in_transcripts = map(claude.first_folder, sorted(beside.glob("*.jsonl")))
    return next(filter(None, chain(spelt_alike, in_transcripts)), "") or _on_disk("", beside.name)


def _spelt(folder: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", folder)


def _on_disk(parent: str, rest: str) -> str:
    """Follows the folders that exist, longest name first. What is left over is taken for one name."""
    try:
        names = sorted(os.listdir(parent or "/"), key=lambda name: (-len(name), name))
    except OSError:
        names = []
    for name in names:
        if f"{rest}-".startswith(f"-{_spelt(name)}-") and os.path.isdir(f"{parent}/{name}"):
            left = rest[len(name) + 1 :]
            return _on_disk(f"{parent}/{name}", left) if left else f"{parent}/{name}"
    return f"{parent}/{rest[1:]}" if parent else rest.replace("-", "/")
