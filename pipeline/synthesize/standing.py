"""Where each proposal stands. That follows from the ledger, the logs, the drafts and what STATE.md says now."""

import json
from collections import defaultdict
from contextlib import closing, suppress
from datetime import datetime
from typing import Literal, NamedTuple

from pipeline.synthesize.drafts import SECTIONS, Draft, drafts_of
from pipeline.synthesize.suggestions import Logs, with_present_paths
from pipeline.text.encoding import fingerprint
from pipeline.text.links import as_labels
from pipeline.text.markup import one_line
from pipeline.text.paths import slug
from pipeline.text.quotes import wording_of
from pipeline.vault import layout
from pipeline.vault.cache import Cache
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import Folders
from pipeline.vault.records import Accepted, Block, Proposal, Rejected, Ruling
from pipeline.vault.root import Vault
from pipeline.vault.state import STUCK, Item, parse_state

State = Literal["open", "drafted", "ready", "accepted", "rejected", "closed", "deleted"]
_TOPIC_BYTES = 48
_DAYS_TO_ADD = 14
"""An addition that was made in other words cannot be recognised, and must not be asked for for ever."""


class Standing(NamedTuple):
    proposal: Proposal
    project: str
    at: datetime
    state: State
    """`closed`: what it was about has changed or gone. `deleted`: a person took it out of SUGGESTIONS.md."""
    draft: Draft | None
    """The most complete one."""
    draft_path: str
    """Where `draft` starts one."""
    line: int = 0
    """Of its item in STATE.md, for as long as that stands unchanged."""
    is_accepted: bool = False
    """Whatever has become of its draft."""
    is_owed: bool = False
    """It is accepted, and STATE.md has yet to show that."""

    @property
    def is_waiting(self) -> bool:
        return self.state in ("open", "drafted")


def open_proposals(vault: Vault) -> list[Standing]:
    """Those that still wait for the owner, oldest first."""
    return [standing for standing in standings(vault) if standing.is_waiting]


def standings(vault: Vault) -> list[Standing]:
    logs = Logs(vault)
    if not any(block.proposals for _, block in logs.blocks):
        return []
    # One about an item stays with that item's STATE.md. Any other goes where its notes went.
    homes = [
        ((not proposal.item and _moved_to(vault, proposal, block, project)) or project, project, block, proposal)
        for project, block in logs.blocks
        for proposal in block.proposals
    ]
    projects = {home for home, *_ in homes}
    drafts = {project: list(drafts_of(vault, project)) for project in {*projects, *(row[1] for row in homes)}}
    with closing(Cache(vault.local.cache)) as cache:
        states = {project: _state_of(vault, cache, project) for project in projects}
    known = vault.ledger.proposals
    finished: defaultdict[str, set[str]] = defaultdict(set)
    for done in vault.ledger.finished.by_id.values():
        finished[done.project].add(wording_of(as_labels(done.text)))
    found = []
    paths: set[str] = set()
    for project, first, block, proposal in homes:
        paths.add(path := _draft_path(vault.folders, proposal, project, paths))
        own = (draft for name in {project, first} for draft in drafts[name] if draft.is_for(proposal.id, path))
        draft = max(own, key=lambda draft: (len(draft.answers(proposal)), draft.path), default=None)
        ruling, items = known.rulings.get(proposal.id), states[project]
        item = _item_of(proposal, items or {})
        entry = known.followed.get(proposal.id, block)
        log = first if entry is block else entry.project if entry.project in drafts else project
        state: State = "open"
        if isinstance(ruling, Rejected):
            state = "rejected"
        elif draft and len(draft.answers(proposal)) == len(SECTIONS):
            state = "ready"
        elif ruling:
            state = "accepted"
        elif draft:
            state = "drafted"
        elif _is_met(proposal, items, finished[project]):
            state = "closed"
        elif proposal.item and _moved_to(vault, proposal, block, project):
            state = "closed"  # Its notes were misfiled, and so say nothing of this project's item.
        elif proposal.id not in logs.logged(log) and entry.entry not in known.unappended:
            state = "deleted"
        present, line = with_present_paths(vault, proposal), item.line if item else 0
        is_accepted = isinstance(ruling, Accepted)
        is_fresh = ruling is not None and (vault.now() - ruling.time).days < _DAYS_TO_ADD
        is_owed = is_accepted and (bool(line) or (is_fresh and not _is_met(proposal, items, finished[project])))
        found.append(Standing(present, project, block.time, state, draft, path, line, is_accepted, is_owed))
    return found


def id_typed(typed: str, prefix: str) -> str:
    """In either letter case, with or without its prefix, and with whatever was copied along."""
    return prefix + typed.strip(" `'\"[]#:.,").lower().removeprefix(prefix)


def find(vault: Vault, typed: str) -> Standing:
    wanted = id_typed(typed, "p-")
    for standing in standings(vault):
        if standing.proposal.id == wanted:
            return standing
    raise VaultError(f"no proposal has the id {one_line(typed, 80)!r}; `vaultpipe suggestions` lists them")


def record_ruling(vault: Vault, standing: Standing, kind: type[Ruling], reason: str = "") -> None:
    """In the ledger. The filing machine appends it to SUGGESTIONS.md."""
    id, project = standing.proposal.id, standing.project
    earlier = sum(record.id == id for record in vault.ledger.of(kind))
    entry = f"{kind.__name__.lower()}-{id}" + f"-{earlier}" * bool(earlier)
    log = vault.project_file(project, layout.SUGGESTIONS)
    vault.ledger.append(kind(id, entry, project, log, reason and one_line(reason, 300)))


def plain_items(state: str) -> list[Item]:
    """A STATE.md's items as proposals quote them."""
    from pipeline.text.gist import plain_line
    from pipeline.text.secrets import mask

    items = (
        item._replace(text=one_line(plain_line(item.text), 400), section=one_line(item.section, 40))
        for item in parse_state(mask(state)).items
    )
    return [item for item in items if item.text]


def _state_of(vault: Vault, cache: Cache, project: str) -> dict[str, list[Item]] | None:
    """The items by their words. None if the file cannot be read, which closes nothing."""
    with suppress(OSError, VaultError):
        text = vault.read_text(vault.project_file(project, layout.STATE)) or ""
        rows = cache.remembered(f"items of {fingerprint(project)}", text, lambda: json.dumps(plain_items(text)))
        items: dict[str, list[Item]] = {}
        for item in (Item(*row) for row in json.loads(rows)):
            items.setdefault(wording_of(item.text), []).append(item)
        return items
    return None


def _item_of(proposal: Proposal, items: dict[str, list[Item]]) -> Item | None:
    alike = [item for item in items.get(wording_of(proposal.item), ()) if not item.done] if proposal.item else []
    if proposal.relation == "unblocks" and f"({STUCK})" in proposal.bearing:
        alike = [item for item in alike if item.section == STUCK]
    return alike[0] if alike else None


def _is_met(proposal: Proposal, items: dict[str, list[Item]] | None, finished: set[str]) -> bool:
    """Whether STATE.md has changed where the proposal pointed, or a person has finished what it is about."""
    if items is None:
        return False
    if proposal.item:
        return not _item_of(proposal, items) or wording_of(proposal.item) in finished
    quoted = [wording_of(quote.text) for quote in proposal.quotes]
    if proposal.relation == "trim":
        return any(words not in items for words, q in zip(quoted, proposal.quotes, strict=True) if q.text[-1:] != "…")
    is_listed = bool(proposal.title) and wording_of(proposal.title) in items
    return is_listed or all(words in items or words in finished for words in quoted)


def _moved_to(vault: Vault, proposal: Proposal, block: Block, project: str) -> str | None:
    """The one other project to which all of its notes have been moved."""
    project_of = vault.folders.project_of
    notes = [vault.trail.notes.get(quote.note) for quote in proposal.quotes]
    homes = {project_of(note.path) if note and note.placement.n > block.n else None for note in notes}
    was_at_home = all(project_of(quote.path) == block.project for quote in proposal.quotes)
    return homes.pop() if was_at_home and len(homes) == 1 and project not in homes else None


def _draft_path(folders: Folders, proposal: Proposal, project: str, taken: set[str]) -> str:
    topic = slug(proposal.topic, 2 * _TOPIC_BYTES)
    if len(topic.encode()) > _TOPIC_BYTES:
        topic = slug(topic, _TOPIC_BYTES)
        topic = topic.rpartition("-")[0] or topic
    stem = f"{folders.of_project(project)}/{layout.DRAFTS}/impl_{topic or proposal.id}"
    return f"{stem}-{proposal.id}.md" if f"{stem}.md" in taken else f"{stem}.md"
