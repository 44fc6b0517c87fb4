"""Where each proposal stands: open, drafted, ready or rejected. Follows from the ledger, the logs and the drafts."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline.synthesize import log
from pipeline.synthesize.answers import SECTIONS, read_answers
from pipeline.synthesize.history import History
from pipeline.synthesize.proposal import ID_PATTERN, Proposal, proposals_in
from pipeline.vault import layout
from pipeline.vault.ledger import time_of
from pipeline.vault.markup import escape, link
from pipeline.vault.names import fold, slug
from pipeline.vault.notes import Note
from pipeline.vault.root import Vault

State = Literal["open", "drafted", "ready", "rejected", "deleted"]

HINT = (
    "Answer all four questions in your own words. vaultpipe never does, and neither should an agent.",
    "Then `vaultpipe gate` prints the brief for a coding agent.",
)
_TOPIC_BYTES = 48


class Draft(NamedTuple):
    path: str
    text: str
    ids: tuple[str, ...]
    """The proposal that its front matter names; lacking that, all that it mentions."""

    def is_for(self, id: str, usual_path: str) -> bool:
        """By the id in it or, if that was typed over, by lying where `draft` would have put it."""
        return id in self.ids if self.ids else fold(self.path) == fold(usual_path)

    def answers(self, proposal: Proposal | None) -> dict[str, str]:
        ours = [*HINT, " ".join(HINT)]
        if proposal:
            ours += [proposal.id, proposal.text, proposal.topic, proposal.bearing, proposal.why]
            ours += log.render_proposal(proposal, self.path).split("\n")
            ours.append(proposal_line(proposal, layout.project_of(self.path) or "", self.path))
        return read_answers(Note(self.text).body, ours)


class Standing(NamedTuple):
    proposal: Proposal
    project: str
    at: datetime
    state: State
    """`deleted`: a person took it out of SUGGESTIONS.md."""
    draft: Draft | None
    """The most complete one."""
    draft_path: str
    """Where `draft` starts one."""


def proposal_line(proposal: Proposal, project: str, source: str) -> str:
    log_path = f"{layout.PROJECTS}/{project}/{layout.SUGGESTIONS}"
    return f"Proposal {link(log_path, proposal.id, source=source)}: {escape(proposal.text)}"


def open_proposals(vault: Vault) -> list[Standing]:
    """Those that still wait for the owner, oldest first."""
    return [standing for standing in standings(vault) if standing.state in ("open", "drafted")]


def standings(vault: Vault) -> list[Standing]:
    history = History(vault)
    drafts = {project: list(_drafts_of(vault, project)) for project in {project for project, _ in history.blocks}}
    rejected = {record["id"] for record in vault.ledger.of("rejected")}
    appended = {record["entry"] for record in vault.ledger.of("appended")}
    found = []
    paths: set[str] = set()
    for project, block in history.blocks:
        for proposal in proposals_in(block):
            paths.add(path := _draft_path(proposal, project, paths))
            own = (draft for draft in drafts[project] if draft.is_for(proposal.id, path))
            draft = max(own, key=lambda draft: len(draft.answers(proposal)), default=None)
            state: State = "open"
            if proposal.id in rejected:
                state = "rejected"
            elif draft:
                state = "ready" if len(draft.answers(proposal)) == len(SECTIONS) else "drafted"
            elif proposal.id not in history.logged(project) and block.get("entry") in appended:
                state = "deleted"
            found.append(Standing(_with_present_paths(vault, proposal), project, time_of(block), state, draft, path))
    return found


def _with_present_paths(vault: Vault, proposal: Proposal) -> Proposal:
    notes = vault.trail.notes
    quotes = (
        replace(quote, path=notes[quote.note].path) if quote.note in notes else quote for quote in proposal.quotes
    )
    return replace(proposal, quotes=tuple(quotes))


def _draft_path(proposal: Proposal, project: str, taken: set[str]) -> str:
    topic = slug(proposal.topic, 2 * _TOPIC_BYTES)
    if len(topic.encode()) > _TOPIC_BYTES:
        topic = slug(topic, _TOPIC_BYTES)
        topic = topic.rpartition("-")[0] or topic
    stem = f"{layout.PROJECTS}/{project}/{layout.DRAFTS}/impl_{topic or proposal.id}"
    return f"{stem}-{proposal.id}.md" if f"{stem}.md" in taken else f"{stem}.md"


def _drafts_of(vault: Vault, project: str) -> Iterator[Draft]:
    for file in sorted((vault / vault.project_file(project, layout.DRAFTS)).rglob("*")):
        if is_draft_file(file):
            yield read_draft(vault, file.relative_to(vault.root).as_posix())


def is_draft_file(file: Path) -> bool:
    name = file.name
    ordinary = layout.is_markdown(name) and not layout.is_transient(name) and not layout.is_conflict_copy(name)
    return ordinary and file.is_file() and not file.is_symlink()


def read_draft(vault: Vault, path: str) -> Draft:
    text = vault.read_text(path) or ""
    named = re.findall(ID_PATTERN, Note(text).get("proposal"))
    ids = named or re.findall(ID_PATTERN, f"{layout.name_of(path)}\n{text}")
    return Draft(path, text, tuple(dict.fromkeys(id.lower() for id in ids)))
