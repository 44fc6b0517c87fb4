"""What the agents keep beside their conversations: memories are offered for review, and instructions are copied."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from pipeline.agents import homes
from pipeline.agents.conversations import ImportReport
from pipeline.agents.readers import claude
from pipeline.agents.readers.history import file_stamp
from pipeline.agents.readers.storage import read_document, string
from pipeline.agents.sessions import project_label, sessions
from pipeline.agents.unreviewed import NewMemory, offer
from pipeline.text.encoding import decode, fingerprint, unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.injected import without_injected
from pipeline.text.links import links_in
from pipeline.text.markdown import Line, lines_of
from pipeline.text.markup import code_block, inert, one_line
from pipeline.text.paths import is_markdown, slug
from pipeline.text.secrets import mask
from pipeline.vault import layout
from pipeline.vault.blocks import write_block
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed
from pipeline.vault.machine import machine_name
from pipeline.vault.records import Offered

_COPIES = f"{layout.CONTEXT}/Agents"
_LONGEST_SLUG = 200


def mirror_memories(catalog: Catalog, report: ImportReport) -> None:
    # A vault that was made anew in the same place has not been offered anything, whatever the cache says.
    changed = [
        (agent, path, stamp)
        for agent, path in _memory_files()
        if (stamp := file_stamp(path))
        if not (catalog.cache.is_done(_job(path), stamp) and catalog.vault.ledger.of(Offered))
    ]
    if not changed:
        return
    folders = {session.folder for copies in sessions(catalog).values() for session in copies}
    projects: dict[Path, str] = {}
    memories, done = [], {}
    for agent, path, stamp in changed:
        if path.parent not in projects:
            projects[path.parent] = project_label(catalog.vault, _claude_folder(path, folders))
        try:
            memories += _read_memories(agent, path, projects[path.parent])
            done[path] = stamp
        except OSError as error:
            report.agents[agent].errors.append(one_line(str(error)))
    try:
        report.memories = len(offer(catalog, memories))
    except Changed:
        return
    for path, stamp in done.items():
        catalog.cache.mark_done(_job(path), stamp)


def _job(path: Path) -> str:
    return f"mirror {fingerprint(str(path))}"


def _memory_files() -> Iterator[tuple[str, Path]]:
    """Each file, with its agent. opencode keeps none."""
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


def _read_memories(agent: str, path: Path, project: str) -> list[NewMemory]:
    text = unix_lines(decode(path.read_bytes()))
    if agent == "hermes":
        kind = "user" if path.stem == "USER" else "reference"
        found = [NewMemory(agent, project, "", kind, entry) for entry in re.split(r"(?m)^§[ \t]*$", text)]
    else:
        note = Note(text)
        nested = re.search(r"(?m)^[ \t]+type: *[\"']?(\w+)", text[: note.body_start])
        kind = (note.get("type") or (nested[1] if nested else "")).lower()
        body = note.body.strip() or note.get("description")
        if agent == "claude" and path.name == "MEMORY.md":
            # Mostly an index of the other files, but older versions wrote the memories themselves into it.
            index = {line.number for line in lines_of(body, 0) if _is_of_index(line)}
            body = "\n".join(line for at, line in enumerate(body.split("\n")) if line.strip() and at not in index)
        found = [NewMemory(agent, project, path.stem, kind, body, f"{agent} {path.parent.parent.name} {path.name}")]
    return [memory._replace(text=text) for memory in found if (text := without_injected(memory.text))]


def _is_of_index(line: Line) -> bool:
    """A heading, or a list item that opens with a link to a note."""
    opens_with_link = line.role == "item" and line.text.lstrip("*").startswith("[")
    return bool(line.level) or (opens_with_link and any(is_markdown(link.target) for link in links_in(line.text)))


def _claude_folder(path: Path, known: set[str]) -> str:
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


def copy_instructions(catalog: Catalog, report: ImportReport) -> None:
    """A copy has a name that no agent obeys, holds its text in a fence, and outlives its source."""
    vault = catalog.vault
    for agent, name, source in _instruction_files():
        path = f"{_COPIES}/{agent}-{slug(name.removesuffix('.md'))}-{vault.machine}.md"
        stamp = file_stamp(source)
        if not stamp or (catalog.cache.is_done(f"copy {path}", stamp) and path in catalog.entries):
            continue
        heading = f"# {homes.TITLES[agent]}: {inert(one_line(name))} on {inert(one_line(machine_name()))}\n"
        try:
            text = mask(unix_lines(decode(source.read_bytes()))).strip()
            report.instructions += write_block(vault / path, "copy", code_block(text, "text"), heading=heading)
        except (OSError, Changed) as error:
            report.agents[agent].errors.append(one_line(str(error)))
        else:
            catalog.cache.mark_done(f"copy {path}", stamp)


def _instruction_files() -> Iterator[tuple[str, str, Path]]:
    """The agent, the file's name within its home, and the file."""
    more = {
        "claude": sorted(homes.home("claude").glob("rules/**/*.md")),
        "hermes": [profile / "SOUL.md" for profile in homes.hermes_homes()[1:]],
    }
    for agent in homes.AGENTS:
        for source in (*homes.instruction_files(agent), *more.get(agent, [])):
            yield agent, source.relative_to(homes.home(agent)).as_posix(), source
