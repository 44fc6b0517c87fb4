"""The synthesize stage: a block of proposals for each project that is due, then the weekly upkeep.

On an idle tick it reads no note, and loads none of the modules that do.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from pipeline.synthesize.arrivals import Arrival, is_due, last_cold_day, may_feed, new_notes, next_change, this_monday
from pipeline.synthesize.suggestions import UNREAD, Logs, append_entry
from pipeline.text.encoding import fingerprint
from pipeline.vault import layout
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Block, Followed, Gone, Moved, Ruling, Undone, Upkeep
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick, Trouble

if TYPE_CHECKING:
    from pipeline.services.model import Model


STAGE = "synthesize"


def synthesize(catalog: Catalog, tick: Tick, model: Model) -> None:
    vault = catalog.vault
    ready = {project: _ready_to_read(catalog, tick, notes) for project, notes in new_notes(catalog).items()}
    _follow_notes(catalog)
    logs = Logs(vault)
    if due := {project: notes for project, notes in ready.items() if _is_due(catalog, logs, tick, project, notes)}:
        _propose(catalog, logs, tick, model, due)
    if _is_upkeep_due(catalog) and tick.seconds_left() > 0:
        from pipeline.synthesize.upkeep import keep_up

        with tick.carrying_on("themes", "Themes could not be written"):
            changed = keep_up(catalog, tick, model)
            if not tick.cut_short:
                _mark_done(catalog, changed=changed)
    if records := list(vault.ledger.proposals.unappended.values()):
        _append(vault, tick, records)
        catalog.refresh()


def _follow_notes(catalog: Catalog) -> None:
    """A log is only added to. So a proposal whose notes went to another project is written out again there."""
    vault = catalog.vault
    moves = [note.placement.n for note in vault.trail.at.values() if note.by == "correction"]
    inputs = (moves, len(vault.ledger.of(Undone)))
    if not (any(inputs) and vault.ledger.of(Block)) or catalog.cache.is_done("proposals follow", inputs):
        return
    from pipeline.synthesize.standing import open_proposals, record_ruling

    boundary, followed = Boundary(catalog), vault.ledger.proposals.followed
    homes = {proposal.id: project for project, block in Logs(vault).blocks for proposal in block.proposals}
    for standing in open_proposals(vault):
        id, log = standing.proposal.id, vault.project_file(standing.project, layout.SUGGESTIONS)
        quoted = (catalog.entries.get(quote.path) for quote in standing.proposal.quotes)
        has_moved = standing.project != (followed[id].project if id in followed else homes[id])
        if has_moved and all(may_feed(boundary, entry, log) for entry in quoted):
            record_ruling(vault, standing, Followed)
    catalog.cache.mark_done("proposals follow", inputs)


def _append(vault: Vault, tick: Tick, records: list[Block | Ruling]) -> None:
    logs = Logs(vault)
    for record in records:
        with tick.carrying_on(f"suggestions:{record.path}", f"{record.path} could not be written"):
            append_entry(vault, record, logs.project_of(record))
            if isinstance(record, Block):
                tick.report(STAGE, record.path, "proposed", _outline(record))


def _outline(block: Block) -> str:
    ids = ", ".join(proposal.id for proposal in block.proposals)
    subject = f"new notes read: {len(block.notes)}" if block.notes else "STATE.md could use a trim"
    nothing = "the model could not read them" if UNREAD in block.remarks else "nothing worth proposing"
    return f"{subject}; " + (f"`vaultpipe suggestions` shows {ids}" if ids else nothing)


def _ready_to_read(catalog: Catalog, tick: Tick, notes: list[Arrival]) -> list[Arrival]:
    """A note is read only once, so a scheduled run leaves one that somebody may still be typing."""

    def is_unfinished(note: Arrival) -> bool:
        is_by_hand = catalog.vault.trail.notes[note.id].by == "person"
        return is_by_hand and tick.is_being_typed(catalog.vault, catalog.entries[note.path].mtime_ns)

    return [note for note in notes if tick.manual or not is_unfinished(note)]


def _is_due(catalog: Catalog, logs: Logs, tick: Tick, project: str, notes: list[Arrival]) -> bool:
    vault = catalog.vault
    cadence = vault.settings.cadence(project)
    blocks = logs.blocks_of(project) if cadence.shortest_gap_hours else []
    last_block = next((block.time for block in reversed(blocks) if block.notes), None)
    now = vault.now()
    tick.come_back(next_change(notes, cadence, last_block, now))
    return is_due(notes, cadence, last_block, now, lambda: _has_news(catalog, project, notes))


def _has_news(catalog: Catalog, project: str, notes: list[Arrival]) -> bool:
    """Whether a note may change an item of STATE.md, which Today would go on showing. A no is remembered."""
    state = catalog.entries.get(catalog.vault.project_file(project, layout.STATE))
    if state is None or "threshold" in catalog.vault.settings.chosen_cadence(project):
        return False
    name, inputs = f"no news {fingerprint(project)}", [state.digest, *(catalog.entries[n.path].digest for n in notes)]
    if catalog.cache.is_done(name, inputs):
        return False
    from pipeline.synthesize.extract import may_change
    from pipeline.synthesize.sources import read_sources
    from pipeline.synthesize.standing import plain_items

    with suppress(OSError):  # The catalog reports what cannot be read.
        if may_change(read_sources(catalog, notes, project), plain_items(catalog.read(state.path).text), project):
            return True
        catalog.cache.mark_done(name, inputs)
    return False


def _propose(catalog: Catalog, logs: Logs, tick: Tick, model: Model, due: dict[str, list[Arrival]]) -> None:
    from pipeline.services.model import ModelDown
    from pipeline.synthesize.novelty import Likeness
    from pipeline.synthesize.proposals import Proposer
    from pipeline.synthesize.sources import read_sources

    tick.come_back()
    likeness = Likeness(catalog.cache)
    for project in tick.each("Proposing", list(due)):
        sources = read_sources(catalog, due[project], project)
        if not _is_due(catalog, logs, tick, project, [source.arrival for source in sources]):
            continue  # Some of the notes were empty, or copies of our own output.
        with tick.carrying_on(f"proposals:{project}", f"Proposals for {project} could not be made"):
            try:
                Proposer(catalog, project, logs.blocks_of(project)).propose(sources, model, likeness, tick)
            except ModelDown as error:
                tick.problem(Trouble.MODEL_DOWN, f"notes are waiting for the model: {error}")
                return


def _is_upkeep_due(catalog: Catalog) -> bool:
    key, last = _upkeep_key(catalog), catalog.vault.ledger.last(Upkeep)
    return not (last and last.key == key) and not catalog.cache.is_done("upkeep", key)


def _mark_done(catalog: Catalog, *, changed: bool) -> None:
    """A pass that changed nothing is noted only in the cache, so that it leaves the vault as it was."""
    key = _upkeep_key(catalog)
    if changed:
        catalog.vault.ledger.append(Upkeep(key=key))
    catalog.cache.mark_done("upkeep", key)


def _upkeep_key(catalog: Catalog) -> str:
    """A note that was made private must leave its theme now, not next Monday. A renamed project takes its along."""
    vault = catalog.vault
    private = sorted(
        path for path, entry in catalog.entries.items() if entry.says_private or path in catalog.private.inherited
    )
    private += [record.id for record in vault.ledger.of(Gone) if not record.shared]
    # A theme's links to a cold note that was moved out of its project are written anew, not repaired.
    cold = last_cold_day(vault)
    moves = (record.moves[-1] for record in vault.ledger.of(Moved))
    moved = (catalog.entries.get(move.target) for move in moves if vault.folders.project_of(move.source))
    left = [entry.path for entry in moved if entry and catalog.day_of(entry) <= cold]
    urgent = (private, list(vault.settings.private), vault.settings.themes, vault.projects(), *left[-1:])
    return f"{this_monday(vault)} {fingerprint(repr(urgent), 8)}"
