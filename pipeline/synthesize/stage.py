"""The synthesize stage: a block of proposals for each project that is due, then the weekly upkeep.

On an idle tick it reads no note, and loads none of the modules that do.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pipeline.synthesize.arrivals import Arrival, is_due, new_notes, this_monday
from pipeline.synthesize.suggestions import Logs, append_entry, unappended
from pipeline.text.encoding import fingerprint
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.ledger import Record, time_of
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

if TYPE_CHECKING:
    from pipeline.services.model import Model


STAGE = "synthesize"


def synthesize(vault: Vault, catalog: Catalog, tick: Tick, model: Model) -> None:
    waiting = new_notes(vault, catalog)
    settled = {project: _settled(vault, catalog, tick, notes) for project, notes in waiting.items()}
    history = Logs(vault)
    if due := {project: notes for project, notes in settled.items() if _is_due(vault, history, project, notes)}:
        _propose(catalog, history, tick, model, due)
    if _is_upkeep_due(vault, catalog) and tick.seconds_left() > 0:
        from pipeline.synthesize.upkeep import keep_up

        with _carrying_on(tick, "themes", "Themes could not be written"):
            changed = keep_up(vault, catalog, tick, model)
            if not tick.cut_short:
                _mark_done(vault, catalog, changed=changed)
    if records := unappended(vault):
        _append(vault, tick, records)
        catalog.refresh()


def _append(vault: Vault, tick: Tick, records: list[Record]) -> None:
    history = Logs(vault)
    for record in records:
        with _carrying_on(tick, f"suggestions:{record['path']}", f"{record['path']} could not be written"):
            append_entry(vault, record, history.project_of(record))
            if record["kind"] == "block":
                tick.report(STAGE, record["path"], "proposed", _outline(record))


def _outline(block: Record) -> str:
    ids = ", ".join(proposal["id"] for proposal in block["proposals"])
    subject = f"new notes read: {len(block['notes'])}" if block["notes"] else "STATE.md could use a trim"
    return f"{subject}; " + (f"`vaultpipe suggestions` shows {ids}" if ids else "nothing worth proposing")


def _settled(vault: Vault, catalog: Catalog, tick: Tick, notes: list[Arrival]) -> list[Arrival]:
    """A note is read only once, so a scheduled run leaves one that somebody may still be typing."""
    if tick.manual:
        return notes
    now, quiet = vault.now().timestamp(), vault.settings.inbox.typing_minutes * 60
    return [
        note
        for note in notes
        if vault.trail.notes[note.id].by != "person" or abs(now - catalog.entries[note.path].mtime_ns / 1e9) >= quiet
    ]


def _is_due(vault: Vault, history: Logs, project: str, notes: list[Arrival]) -> bool:
    cadence = vault.settings.cadence(project)
    blocks = history.blocks_of(project) if cadence.shortest_gap_hours else []
    last_block = next((time_of(block) for block in reversed(blocks) if block["notes"]), None)
    return is_due(notes, cadence, last_block, vault.now())


def _propose(catalog: Catalog, history: Logs, tick: Tick, model: Model, due: dict[str, list[Arrival]]) -> None:
    from pipeline.services.model import ModelDown
    from pipeline.synthesize.novelty import Likeness
    from pipeline.synthesize.proposals import Proposer
    from pipeline.synthesize.sources import read_sources

    vault, likeness = catalog.vault, Likeness()
    for project in tick.each("Proposing", list(due)):
        sources = read_sources(catalog, due[project])
        if not _is_due(vault, history, project, [source.arrival for source in sources]):
            continue  # Some of the notes were empty, or copies of our own output.
        with _carrying_on(tick, f"proposals:{project}", f"Proposals for {project} could not be made"):
            try:
                Proposer(vault, catalog, project, history.blocks_of(project)).propose(sources, model, likeness, tick)
            except ModelDown as error:
                tick.problem("model-down", f"notes are waiting for the model: {error}")
                return


@contextmanager
def _carrying_on(tick: Tick, key: str, what: str) -> Iterator[None]:
    """One project's trouble is reported, and holds up no other."""
    try:
        yield
    except (OSError, VaultError) as error:
        tick.problem(key, f"{what}: {error}")


def _is_upkeep_due(vault: Vault, catalog: Catalog) -> bool:
    key, last = _upkeep_key(vault, catalog), vault.ledger.last("upkeep")
    return not (last and last["key"] == key) and not catalog.cache.is_done("upkeep", key)


def _mark_done(vault: Vault, catalog: Catalog, *, changed: bool) -> None:
    """A pass that changed nothing is noted only in the cache, so that it leaves the vault as it was."""
    key = _upkeep_key(vault, catalog)
    if changed:
        vault.ledger.append("upkeep", key=key)
    catalog.cache.mark_done("upkeep", key)


def _upkeep_key(vault: Vault, catalog: Catalog) -> str:
    """A note that was made private must leave its theme now, not next Monday. A renamed project takes its along."""
    private = sorted(path for path, entry in catalog.entries.items() if entry.private)
    urgent = (private, vault.settings.private, vault.settings.themes, vault.projects())
    return f"{this_monday(vault)} {fingerprint(repr(urgent), 8)}"
