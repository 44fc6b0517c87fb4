"""`Memory/_unreviewed/`: mirrored and mined memories, waiting for a person to promote or dismiss them.

The ledger's `offered` records hold all that was ever put there, so that nothing comes back once its file is gone.
"""

import glob
from collections.abc import Iterable
from typing import NamedTuple

from pipeline.agents.sessions import checksum
from pipeline.memory.fact_file import CURRENT, TYPES
from pipeline.memory.facts import scope_of
from pipeline.text.encoding import decode, fingerprint, unix_lines
from pipeline.text.frontmatter import Note, compose
from pipeline.text.markup import one_line, without_scripts
from pipeline.text.paths import slug, stem_of
from pipeline.text.secrets import mask
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.listing import FreeNames
from pipeline.vault.privacy import Marks
from pipeline.vault.records import Offered
from pipeline.vault.root import Vault


class NewMemory(NamedTuple):
    agent: str
    project: str
    name: str
    type: str
    text: str
    origin: str = ""
    """Identifies a memory whose words can change. Without it, the words do."""
    quote: str = ""
    source: str = ""
    """The digest in which `quote` stands."""
    private: bool = False


class WaitingMemory(NamedTuple):
    path: str
    project: str | None
    text: str
    agent: str
    quote: str


def offer(catalog: Catalog, memories: Iterable[NewMemory]) -> list[str]:
    """Write each memory that is new, and refresh those that still wait untouched. Gives the paths written."""
    vault = catalog.vault
    offered = vault.ledger.keys(Offered)
    present = {entry.id: path for path, entry in catalog.entries.items() if entry.kind == "unreviewed"}
    written, new_keys = [], []
    for memory in memories:
        text = mask(memory.text)
        words = fingerprint(" ".join([memory.project, *text.casefold().split()]))
        key = fingerprint(memory.origin) if memory.origin else words
        identifier = f"memory-{key}-{vault.machine}"
        name = slug(mask(memory.name) or text, 50) or "memory"
        content = _note(vault, memory._replace(name=name, text=without_scripts(text)), identifier)
        if path := present.get(identifier):
            written += [path] if _refresh(vault, path, content) else []
        elif key not in offered and words not in offered:
            stem = f"{_prefix(memory.project, memory.agent)}--{name}-{fingerprint(identifier, 6)}"
            path = f"{layout.UNREVIEWED}/{stem}.md"
            written += [path] if files.create_missing(vault / path, content) else []
        new_keys += sorted({key, words} - offered)
        offered |= {key, words}
    if new_keys:
        vault.ledger.append(Offered(keys=new_keys))
    return written


def waiting(vault: Vault) -> list[WaitingMemory]:
    """What there is to review. A memory that two machines have mirrored is listed once."""
    notes = {_identity(note) or path: (path, note) for path, note in reversed(_notes(vault))}
    return sorted(
        WaitingMemory(
            path, note.get("project") or None, mask(note.body.strip()), note.get("agent"), mask(note.get("quote"))
        )
        for path, note in notes.values()
    )


def promote(vault: Vault, path: str) -> str:
    """Make it a shared fact named `<project>--<name>`, and give that fact's path."""
    note = _waiting_note(vault, path)
    project, agent = note.get("project"), note.get("agent")
    kind = note.get("type").lower() if note.get("type").lower() in TYPES else "project" if project else "reference"
    scope = scope_of(vault, kind, project or None)
    folder = f"{layout.MEMORY}/{kind}"
    name = f"{_prefix(project, agent)}--{slug(note.get('name') or stem_of(path), 60)}.md"
    fields = {
        "type": kind,
        "project": scope,
        "learned_in": None if scope else project,
        "agent": agent,
        "date": note.get("date"),
        "status": CURRENT,
        "source": note.get("source"),
        "quote": mask(note.get("quote")),
        "vp_private": vault.privacy.covers(f"{folder}/{name}", Marks.of(note)) or None,
    }
    content = compose(fields, f"{mask(note.body.strip())}\n")
    # The fact is already there if an earlier promotion was interrupted.
    if vault.read_text(f"{folder}/{name}") != content:
        name = FreeNames().claim(vault / folder, name)
        files.create(vault / folder / name, content)
    dismiss(vault, path)
    return f"{folder}/{name}"


def dismiss(vault: Vault, path: str) -> None:
    """Delete it, with any other machine's copy of the same words. The agent keeps its own."""
    note = _waiting_note(vault, path)
    pattern = f"{glob.escape(stem_of(path).rpartition('-')[0])}-*.md"
    twins = [file for file in (vault / layout.UNREVIEWED).glob(pattern) if file != vault / path]
    for file in (*twins, vault / path):
        data = file.read_bytes()
        if file == vault / path or _identity(Note.from_bytes(data)) == _identity(note) != "":
            files.remove(file, expected=data)


def _identity(note: Note) -> str:
    return note.id and f"{note.id.rpartition('-')[0]} {checksum(note.body)}"


def _notes(vault: Vault) -> list[tuple[str, Note]]:
    found = (file for file in (vault / layout.UNREVIEWED).rglob("*.md") if file.is_file() and not file.is_symlink())
    paths = sorted(file.relative_to(vault.root).as_posix() for file in found if not layout.is_transient(file.name))
    return [(path, Note(vault.read_text(path) or "")) for path in paths if not layout.is_conflict_copy(path)]


def _waiting_note(vault: Vault, path: str) -> Note:
    is_inside = vault.folders.kind_of(path) == "unreviewed" and ".." not in path.split("/")
    text = vault.read_text(path) if is_inside else None
    if text is None:
        raise VaultError(f"{path} is not waiting in {layout.UNREVIEWED}/")
    return Note(text)


def _prefix(project: str, agent: str) -> str:
    return slug(project, 40) or slug(agent, 40) or "general"


def _note(vault: Vault, memory: NewMemory, identifier: str) -> str:
    fields = {
        "name": memory.name,
        "type": memory.type if memory.type in TYPES else None,
        "project": memory.project,
        "agent": memory.agent,
        "date": vault.now().date(),
        "source": memory.source,
        "quote": one_line(memory.quote),
        "vp_id": identifier,
        "vp_private": memory.private or vault.privacy.covers_project(memory.project) or None,
        "vp_check": checksum(memory.text),
    }
    return compose(fields, f"{memory.text}\n")


def _refresh(vault: Vault, path: str, content: str) -> bool:
    """Only the words follow the agent's, and only until the person edits them."""
    data = (vault / path).read_bytes()
    old, new = Note(unix_lines(decode(data))), Note(content)
    if checksum(old.body) != old.get("vp_check") or checksum(old.body) == checksum(new.body):
        return False
    updated = Note(old.with_fields({"vp_check": new.get("vp_check")}))
    return files.replace(vault / path, updated.front + new.body, expected=data)
