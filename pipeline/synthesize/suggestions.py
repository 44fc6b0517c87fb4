"""SUGGESTIONS.md: how blocks and decisions read, whose log each is in, and appending each exactly once.

The ledger is written first and holds all that an entry says; an `appended` record follows the entry. So a run that is
killed in between leaves work that the next one finishes, and an entry that a person deleted does not come back.
"""

import re
from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import get_args

from msgspec.structs import replace

from pipeline.text.markup import inert, link
from pipeline.text.quotes import quoted_words
from pipeline.vault import layout
from pipeline.vault.blocks import find_block, write_block
from pipeline.vault.errors import VaultError
from pipeline.vault.records import (
    Accepted,
    Appended,
    Block,
    Followed,
    Proposal,
    Quote,
    Rejected,
    Relation,
    Ruling,
    Unsettled,
)
from pipeline.vault.root import Vault

ID_PATTERN = r"(?<![0-9a-zA-Z])[pP]-[0-9a-fA-F]{6}(?![0-9a-zA-Z])"
MOST_PROPOSALS = 5
QUOTE_LENGTH = 320
TITLE_LENGTH = 110

RELATIONS: tuple[Relation, ...] = get_args(Relation)

BLOCK_HEADING = r"\d{4}-\d\d-\d\d \d\d:\d\d · (?:\d+ new notes?|STATE\.md)"
UNREAD = "The model was too slow or gave no usable reply, so the notes marked above may hold more."

_RULINGS: dict[type, str] = {Accepted: "Accepted", Rejected: "Rejected", Unsettled: "Reopened"}

PREAMBLE = """\
# Suggestions

What your new notes mean for STATE.md. `vaultpipe accept ID` agrees, and `vaultpipe reject ID` turns one down.
Proposals, not tasks. Nothing here is to be built until a person has written its draft and `vaultpipe gate ID` passes.
"""


def append_entry(vault: Vault, record: Block | Ruling, project: str) -> None:
    """Put a block or a ruling into a project's log. Only the filing machine may, under the lock."""
    if project in vault.projects():
        path = vault.project_file(project, layout.SUGGESTIONS)
        if not find_block(vault.read_text(path) or "", record.entry):
            text = render_block(record) if isinstance(record, Block) else _render_ruling(vault, record)
            write_block(vault / path, record.entry, text, heading=PREAMBLE)
    vault.ledger.append(Appended(entry=record.entry))


def append_waiting(vault: Vault) -> None:
    """As `append_entry`, for all that waits."""
    logs = Logs(vault)
    for record in list(vault.ledger.proposals.unappended.values()):
        append_entry(vault, record, logs.project_of(record))


def marks_in_log(vault: Vault, project: str) -> set[str]:
    """The proposal ids and block entries in a project's log, however a person has marked them up."""
    text = vault.read_text(vault.project_file(project, layout.SUGGESTIONS)) or ""
    # Only the first id of a line, and none in a quotation: a note or a model can mention any id.
    ids = re.findall(rf"(?m)^(?!> “|- \[\[).*?({ID_PATTERN})", text)
    return {*map(str.lower, ids), *re.findall(r"(?m)^<!-- vaultpipe:begin (\S+)", text)}


def render_block(block: Block) -> str:
    count, source = len(block.notes), block.path
    subject = f"{count} new note{'s' * (count != 1)}" if count else layout.STATE
    author = f"read by {inert(block.by)}" if block.by else "read without a model"
    parts = [f"## {block.time:%Y-%m-%d %H:%M} · {subject} · {author}"]
    parts += [render_proposal(proposal, source) for proposal in block.proposals]
    if not block.proposals and UNREAD not in block.remarks:
        parts.append("Nothing worth proposing.")
    if count:
        notes = (
            f"- {link(note.path, note.title, source=source)}" + f": {inert(note.about)}" * bool(note.about)
            for note in block.read
        )
        parts.append("**Notes read**\n\n" + "\n".join(notes))
    if block.remarks:
        parts.append(f"*{inert(' '.join(block.remarks))}*")
    return "\n\n".join(parts)


def render_proposal(proposal: Proposal, source: str) -> str:
    parts = [f"### {proposal.id} · {inert(proposal.title or proposal.bearing)}"]
    if proposal.title:
        parts.append(f"**{inert(proposal.bearing)}.** {inert(proposal.why)}".rstrip())
    parts += [
        f"> “{inert(quote.text)}”\n> — {link(quote.path, title_beside(quote) or 'note', source=source)}"
        for quote in proposal.quotes
    ]
    return "\n\n".join(parts)


def title_beside(quote: Quote) -> str:
    """Empty for a note whose title is just its opening words, which are being quoted."""
    opening = quoted_words(quote.title.casefold())
    return "" if len(opening) > 3 and quoted_words(quote.text.casefold())[: len(opening)] == opening else quote.title


def _render_ruling(vault: Vault, record: Ruling) -> str:
    if isinstance(record, Followed):
        proposal = with_present_paths(vault, vault.ledger.proposals.by_id[record.id])
        return f"## {record.time:%Y-%m-%d %H:%M} · came with its note\n\n{render_proposal(proposal, record.path)}"
    reason = f" {inert(record.reason)}" if record.reason else ""
    return f"**{_RULINGS[type(record)]} {record.id}** on {record.time:%Y-%m-%d}.{reason}"


def with_present_paths(vault: Vault, proposal: Proposal) -> Proposal:
    notes = vault.trail.notes
    quotes = (
        replace(quote, path=notes[quote.note].path) if quote.note in notes else quote for quote in proposal.quotes
    )
    return _in_plain_words(replace(proposal, quotes=tuple(quotes)))


def _in_plain_words(proposal: Proposal) -> Proposal:
    """The ledger keeps the wording of its day."""
    if proposal.relation != "touches":
        return proposal
    bearing, text = (re.sub("^Bears on", "News of", words) for words in (proposal.bearing, proposal.text))
    return replace(proposal, bearing=bearing, text=text)


class Logs:
    """Whose each block is today. The ledger has the name that a project had then, and folders get renamed."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._projects = vault.projects()
        self._logs: dict[str, set[str]] = {}

    def blocks_of(self, project: str) -> list[Block]:
        return [block for owner, block in self.blocks if owner == project]

    def project_of(self, record: Block | Ruling) -> str:
        if isinstance(record, Block):
            return next(owner for owner, block in self.blocks if block is record)
        if record.id in self._vault.ledger.proposals.followed:
            return record.project
        return next((owner for owner, block in self.blocks if record.id in _marks(block)), record.project)

    def logged(self, project: str) -> set[str]:
        if project not in self._logs:
            self._logs[project] = set()
            # A log that cannot be read is reported when it is written to, and must not hold up other projects.
            with suppress(OSError, VaultError):
                self._logs[project] = marks_in_log(self._vault, project)
        return self._logs[project]

    @cached_property
    def blocks(self) -> list[tuple[str, Block]]:
        """Each block, oldest first, after the name of its project."""
        traced = [(self._trace(block), block) for block in self._vault.ledger.of(Block)]
        # A block that left no trace goes where the project's others went.
        renamed = {block.project: owner for owner, block in traced if owner}
        return [(owner or renamed.get(block.project) or block.project, block) for owner, block in traced]

    def _trace(self, block: Block) -> str | None:
        """The project that still has the block in its log, else the one that has its notes, else another's log."""
        marks = _marks(block)
        if marks & self.logged(block.project):
            return block.project
        project_of = self._vault.folders.project_of
        own = (id for id, read in zip(block.notes, block.read, strict=False) if project_of(read.path) == block.project)
        notes = filter(None, map(self._vault.trail.notes.get, own))
        # A note that was placed again since then was moved by itself, not with its folder.
        homes = Counter(project_of(note.path) for note in notes if note.placement.n < block.n)
        by_notes = (name for name, _ in homes.most_common() if name in self._projects)
        return next(by_notes, None) or next((name for name in self._projects if marks & self.logged(name)), None)


def _marks(block: Block) -> set[str]:
    return {block.entry, *(proposal.id for proposal in block.proposals)}
