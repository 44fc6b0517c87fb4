"""Which notes are new to a project, and when work on them is due. Looks at the ledger, never into a note."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from pipeline.vault import layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.ledger import time_of
from pipeline.vault.root import Vault
from pipeline.vault.settings import Cadence

HOUR, DAY = 3600, 86400


class Arrival(NamedTuple):
    id: str
    path: str
    at: datetime


def new_notes(vault: Vault, catalog: Catalog) -> dict[str, list[Arrival]]:
    """For each project, the notes that came after the first tick and that no block has read; oldest first."""
    blocks = vault.ledger.of("block")
    read_for = {(block["project"], id) for block in blocks for id in block["notes"]}
    last_read = {id: block["n"] for block in blocks for id in block["notes"]}
    found = {at["id"] for at in vault.ledger.of("at") if at["by"] == "found" and at["path"].startswith(layout.PROJECTS)}
    new = defaultdict(list)
    for note in vault.trail.at.values():
        # A note that is moved to another project is new there. One whose project was renamed has not been moved.
        if note.by == "found" or note.id in found or last_read.get(note.id, 0) > note.placement["n"]:
            continue
        project = layout.project_of(note.path)
        if project is None or (project, note.id) in read_for:
            continue
        if may_feed(catalog, note.path, f"{layout.PROJECTS}/{project}/{layout.SUGGESTIONS}"):
            new[project].append(Arrival(note.id, note.path, time_of(note.placement)))
    return {project: sorted(notes, key=lambda note: (note.at, note.path)) for project, notes in sorted(new.items())}


def may_feed(catalog: Catalog, path: str, target: str) -> bool:
    """Whether a file may be quoted in `target`. In a private project, the log is as private as the notes."""
    entry = catalog.entries.get(path)
    if entry is None or entry.kind not in ("note", "state") or entry.private:
        return False
    return not catalog.is_private(path) or catalog.vault.matches_private(target)


def is_due(notes: Sequence[Arrival], cadence: Cadence, last_block: datetime | None, now: datetime) -> bool:
    """The shortest gap outranks the other two. A last block in the future means that the clock was wrong."""
    if not notes or (last_block and 0 <= (now - last_block).total_seconds() < cadence.shortest_gap_hours * HOUR):
        return False
    waited = (now - notes[0].at).total_seconds()
    return len(notes) >= cadence.threshold or 0 < cadence.longest_wait_days * DAY <= waited


def this_monday(vault: Vault) -> date:
    today = vault.now().date()
    return today - timedelta(days=today.weekday())
