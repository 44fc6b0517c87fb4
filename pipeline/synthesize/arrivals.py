"""Which notes are new to a project, and when work on them is due. Looks at the ledger, never into a note."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from pipeline.vault import layout
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.concerns import Concerns
from pipeline.vault.root import Vault
from pipeline.vault.settings import Cadence

HOUR, DAY = 3600, 86400


class Arrival(NamedTuple):
    id: str
    path: str
    at: datetime


def new_notes(catalog: Catalog) -> dict[str, list[Arrival]]:
    """For each project, the notes that came after the first tick and that no block has read; oldest first."""
    vault, boundary = catalog.vault, Boundary(catalog)
    folders, proposals = vault.folders, vault.ledger.proposals
    new, concerns = defaultdict(list), Concerns(catalog)
    for note in vault.trail.at.values():
        if note.by == "found" or (note.first.by == "found" and folders.once_home_of(note.first.path)):
            continue
        home, entry = folders.project_of(note.path), catalog.entries.get(note.path)
        if home is None or entry is None:
            continue
        concerned = [home, *concerns.others(entry)]
        # A note that is moved to another project is new there. One whose project was renamed has not been moved.
        read = proposals.last_read.get(note.id)
        if len(concerned) == 1 and read and read.n > note.placement.n:
            continue
        for project in concerned:
            log = f"{folders.of_project(project)}/{layout.SUGGESTIONS}"
            is_read = any((name, note.id) in proposals.read_for for name in concerns.names_of(project))
            if not is_read and may_feed(boundary, entry, log):
                new[project].append(Arrival(note.id, note.path, note.placement.time))
    return {project: sorted(notes, key=lambda note: (note.at, note.path)) for project, notes in sorted(new.items())}


def may_feed(boundary: Boundary, entry: Entry | None, log: str) -> bool:
    """Whether a file may be quoted in a log. One that says itself that it is private never is."""
    return bool(
        entry and entry.kind in ("note", "state") and not entry.says_private and boundary.may_tell_of(entry.path, log)
    )


def is_due(
    notes: Sequence[Arrival], cadence: Cadence, last_block: datetime | None, now: datetime, has_news: Callable[[], bool]
) -> bool:
    """The shortest gap outranks the rest. A last block in the future means that the clock was wrong."""
    if not notes or (last_block and 0 <= (now - last_block).total_seconds() < cadence.shortest_gap_hours * HOUR):
        return False
    waited = (now - notes[0].at).total_seconds()
    return len(notes) >= cadence.threshold or 0 < cadence.longest_wait_days * DAY <= waited or has_news()


def next_change(notes: Sequence[Arrival], cadence: Cadence, last_block: datetime | None, now: datetime) -> float:
    """When time alone can next make them due, in seconds since 1970."""
    ends = [note.at.timestamp() + cadence.longest_wait_days * DAY for note in notes[:1]]
    ends += [last_block.timestamp() + cadence.shortest_gap_hours * HOUR] if last_block else []
    return min((end for end in ends if end > now.timestamp()), default=float("inf"))


def this_monday(vault: Vault) -> date:
    today = vault.now().date()
    return today - timedelta(days=today.weekday())


def last_cold_day(vault: Vault) -> str:
    """The latest ISO day of a note that is old enough for a theme this week."""
    day = this_monday(vault).toordinal() - vault.settings.themes.cold_after_days
    return date.fromordinal(int(max(day, 1))).isoformat()  # A huge age is a way to turn themes off.
