"""Where each proposal stands: open, drafted, ready or rejected. Follows from the ledger, the logs and the drafts."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline.synthesize import log
from pipeline.synthesize.answers import SECTIONS, read_answers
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
    blocks = vault.ledger.of("block")
    projects = vault.projects() if blocks else []
    logged_in = {id: project for project in projects for id in log.logged_ids(vault, project)}
    drafts = {project: list(_drafts_of(vault, project)) for project in projects}
    rejected = {record["id"] for record in vault.ledger.of("rejected")}
    appended = {record["entry"] for record in vault.ledger.of("appended")}
    found = []
    paths: set[str] = set()
    for block in blocks:
        for proposal in proposals_in(block):
            # The log moves with a renamed project, and the ledger does not.
            named: str = block["project"]
            project = named if named in drafts else logged_in.get(proposal.id, named)
            path = _draft_path(proposal, project, paths)
            paths.add(path)
            own = [
                d for d in drafts.get(project, []) if proposal.id in d.ids or (not d.ids and fold(d.path) == fold(path))
            ]
            draft = max(own, key=lambda draft: len(draft.answers(proposal)), default=None)
            state: State = "open"
            if proposal.id in rejected:
                state = "rejected"
            elif draft:
                state = "ready" if len(draft.answers(proposal)) == len(SECTIONS) else "drafted"
            elif proposal.id not in logged_in and block.get("entry") in appended:
                state = "deleted"
            found.append(Standing(proposal, project, time_of(block), state, draft, path))
    return found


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
