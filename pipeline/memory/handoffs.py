"""Handoffs: what one agent leaves for the next. Each waits until someone takes it.

A handoff's file is never changed. Taking it adds a receipt that only the taker's machine writes, so two machines can
take the same one without a sync conflict.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from pipeline.memory.projects import project_spelling
from pipeline.memory.register import Register
from pipeline.text.encoding import unix_lines
from pipeline.text.frontmatter import Note, compose
from pipeline.text.markdown import lines_of
from pipeline.text.markup import defused, link, one_line, property_text, without_scripts
from pipeline.text.paths import name_of, stem_of
from pipeline.text.secrets import mask
from pipeline.vault import files, layout
from pipeline.vault.blocks import write_block
from pipeline.vault.errors import Changed, VaultError
from pipeline.vault.listing import names_in
from pipeline.vault.privacy import Marks
from pipeline.vault.root import Vault
from pipeline.vault.state import STUCK, parse_state

LATEST = f"{layout.HANDOFFS}/LATEST.md"
RECEIPTS = f"{layout.HANDOFFS}/_taken"
DONE, ATTENTION, BLOCKED = "Done", "Needs attention", "Blocked"
LONGEST_HANDOFF = 100_000

Lines = str | Sequence[str]


class Handoff(NamedTuple):
    path: str
    project: str | None
    agent: str
    written: float
    marks: Marks
    taken: bool

    @property
    def id(self) -> str:
        return stem_of(self.path)


def write_handoff(
    vault: Vault,
    *,
    project: str | None,
    done: Lines = (),
    attention: Lines = (),
    blocked: Lines = (),
    agent: str = "cli",
) -> Handoff:
    sections = {DONE: _bullets(done), ATTENTION: _bullets(attention), BLOCKED: _bullets(blocked)}
    body = "\n".join(f"## {title}\n\n{bullets}" for title, bullets in sections.items() if bullets)
    if not body:
        raise VaultError("a handoff needs something that is done, needs attention or is blocked")
    project = (vault.project_named(project) or property_text(one_line(project, 100))) if project else None
    now, agent = vault.now(), property_text(one_line(agent, 40))
    fields = {"project": project, "agent": agent, "date": now.date(), "written": now.isoformat()}
    content = compose({**fields, "vp_private": vault.privacy.covers_project(project) or None}, body)
    path = f"{layout.HANDOFFS}/{now:%Y-%m-%d-%H%M}-{os.urandom(3).hex()}.md"
    files.create(vault / path, content)
    _refresh_latest(vault)
    return _describe(path, Note(content), now.timestamp())


def handoffs(vault: Vault, most_reads: int | None = None, *, private_too: bool = False) -> list[Handoff]:
    """Newest first."""
    rows = Register(vault, "handoffs", [layout.HANDOFFS], _describe, most_reads).rows.values()
    taken = {name.rpartition("--")[0] for name in names_in(vault / RECEIPTS)}
    spelt = project_spelling(vault)
    stored = map(Handoff._make, rows)
    found = (one._replace(project=spelt(one.project), taken=one.taken or one.id in taken) for one in stored)
    shown = (one for one in found if private_too or not vault.privacy.covers(one.path, Marks(*one.marks)))
    return sorted(shown, key=lambda one: (one.written, one.path), reverse=True)


def waiting(vault: Vault, project: str | None, *, private_too: bool = False) -> list[Handoff]:
    """Those that nobody has taken: a project's and those for none in particular, or else those of every project."""
    untaken = (one for one in handoffs(vault, private_too=private_too and bool(project)) if not one.taken)
    return [one for one in untaken if not project or concerns(one, project)]


def concerns(handoff: Handoff, project: str | None) -> bool:
    return not handoff.project or handoff.project.casefold() == (project or "").casefold()


def take(vault: Vault, reference: str, *, agent: str = "cli", private_too: bool = False) -> Handoff:
    """Mark a handoff as handled. `reference` is its path, its id, the id's last part, or `latest`."""
    wanted = name_of(reference.strip()).removesuffix(".md")
    if wanted.lower() == "latest":
        matches = handoffs(vault)[:1]
    else:
        matches = [one for one in handoffs(vault, private_too=private_too) if f"-{one.id}".endswith(f"-{wanted}")]
    if len(matches) != 1:
        raise VaultError(f"{one_line(reference, 200)!r} does not name one handoff; see `vaultpipe handoff --list`")
    if not matches[0].taken:
        receipt = f"Taken by {one_line(agent, 40)} at {vault.now().isoformat(timespec='seconds')}\n"
        files.create_missing(vault / RECEIPTS / f"{matches[0].id}--{vault.machine}.txt", receipt)
        _refresh_latest(vault)
    return matches[0]._replace(taken=True)


def write_latest(vault: Vault) -> None:
    """Show the newest shared handoff in LATEST.md, and link to the older ones that still wait."""
    shared = handoffs(vault)
    note = vault.read_shared(shared[0].path) if shared else None
    if note is None and not (vault / LATEST).exists():
        return
    parts = ["No handoff."]
    if note:
        state = "taken" if shared[0].taken else "waiting"
        parts = [f"{_link_to(shared[0])}: {state}", defused(mask(note.body)).strip()]
    if older := [f"- {_link_to(one)}" for one in shared[1:] if not one.taken]:
        parts += ["## Also waiting", "\n".join(older)]
    write_block(vault / LATEST, "latest", "\n\n".join(parts), heading="# Latest handoff\n")


def gist(body: str) -> str:
    """One line, from what needs attention if anything does."""
    items = parse_state(mask(body)).items
    pressing = [item for item in items if item.section in (ATTENTION, STUCK)]
    return one_line(" ".join(item.text for item in (pressing or items)[:20]), 120)


def _link_to(handoff: Handoff) -> str:
    words = f"{handoff.id} for {handoff.project or 'any project'}" + (f" from {handoff.agent}" if handoff.agent else "")
    return link(handoff.path, one_line(words, 200), source=LATEST)


def _refresh_latest(vault: Vault) -> None:
    if vault.is_filer:
        with suppress(Changed):  # Another handoff was written at this moment, and the next tick has the last word.
            write_latest(vault)


def _bullets(given: Lines) -> str:
    texts = [given] if isinstance(given, str) else given
    if sum(map(len, texts)) > LONGEST_HANDOFF:
        raise VaultError(f"each part of a handoff holds at most {LONGEST_HANDOFF:,} characters; link to a note instead")
    return "".join(f"{line}\n" for text in texts for line in _list_lines(text))


def _list_lines(text: str) -> Iterator[str]:
    """A list item a line, with code and indented lines kept under their item.

    So no text can pass for a heading of ours, or open a comment that hides the rest.
    """
    from textwrap import dedent

    text = mask(unix_lines(text).replace("\0", "")).replace("<!--", "<\\!--").replace("%%", "%\\%")
    text = dedent(without_scripts(text)).strip()
    roles = {line.number: line.role for line in lines_of(text, 0)}
    for number, line in enumerate(text.split("\n")):
        if roles.get(number) == "code" or (line[:1].isspace() and line.strip()):
            yield f"{'    ' if number else '-   '}{line}".rstrip()
        elif line.strip():
            yield line if roles.get(number) == "item" and line[0] not in ">•" else f"- {line}"


def _describe(path: str, note: Note, modified: float) -> Handoff:
    try:
        written = datetime.fromisoformat(note.get("written")).timestamp()
    except ValueError:
        written = modified
    taken = note.get("status").lower() in ("taken", "done", "handled")
    return Handoff(path, note.get("project") or None, note.get("agent"), written, Marks.of(note), taken)
