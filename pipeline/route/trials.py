"""What became of the notes that a model has read: where a person put them, or that they were left where we did."""

from collections import Counter
from typing import NamedTuple

from pipeline.route.decide import class_of
from pipeline.vault.catalog import Catalog
from pipeline.vault.concerns import renamed_projects
from pipeline.vault.description import describing_file
from pipeline.vault.records import BY_HAND, GUESSES, Reading
from pipeline.vault.root import Vault
from pipeline.vault.views import Whereabouts

MOST_TRIALS = 200
"""Older ones are forgotten, since a vault and its projects change."""

_NOTES_FOR_EACH_STRAY = 9


class Trial(NamedTuple):
    reading: Reading
    placed_in: str | None = None
    """The project in which a person keeps the note, or empty if that is in none. None if they have not said."""
    left_in: str | None = None
    """The same for a filing of ours, once they have moved other notes and not this one."""

    @property
    def is_right(self) -> bool:
        return self.placed_in == self.reading.choice


def placed_by_hand(catalog: Catalog) -> list[str]:
    """The notes on which filing can be tried, with one from outside the projects in ten.

    A copy would give a note away, as describing its project would. One about several projects has no one right place.
    They are in order of their digests, which is as good as random and the same every time: any first few are a fair
    sample, and two models meet the same notes.
    """
    folders, known = catalog.vault.folders, catalog.vault.trail.at
    copies = Counter(entry.digest for entry in catalog.entries.values())
    describing = {describing_file(catalog.vault, project) for project in catalog.vault.projects()}
    notes = {
        path: entry.digest
        for path, entry in catalog.entries.items()
        if entry.kind == "note"
        and copies[entry.digest] == 1
        and path not in describing
        and not catalog.is_unreadable(path)
        if "\n" not in entry.named and (path not in known or known[path].by not in GUESSES)
    }
    inside = list(filter(folders.project_of, notes))
    outside = sorted(
        (path for path in notes if folders.place_of(path) in folders.general_places), key=notes.__getitem__
    )
    return sorted([*inside, *outside[: len(inside) // _NOTES_FOR_EACH_STRAY]], key=notes.__getitem__)


def trials_of(vault: Vault, model: str) -> list[Trial]:
    readings = [reading for reading in vault.ledger.readings.by_note.values() if reading.model == model]
    recent = [reading for reading in readings if reading.chances][-MOST_TRIALS:]
    if not recent:
        return []
    last_tidied = max((note.placement.n for note in vault.trail.at.values() if note.by == "correction"), default=0)
    renamed = renamed_projects(vault)
    return [_trial(vault, reading, vault.trail.notes.get(reading.id), last_tidied, renamed) for reading in recent]


def _trial(
    vault: Vault, reading: Reading, note: Whereabouts | None, last_tidied: int, renamed: dict[str, str]
) -> Trial:
    place = note and not note.gone and not vault.folders.is_waiting(note.path) and vault.folders.place_of(note.path)
    if not note or not place:
        return Trial(reading)
    # The reading has the name that the project had then.
    place = next((old for old in reading.chances if renamed.get(old) == place), place)
    if note.by not in BY_HAND:
        is_left = note.placement.n < last_tidied
        return Trial(reading, left_in=class_of(vault.folders, place) if is_left else None)
    # Of a note about two projects, either is a fair home, so the person's choice settles nothing.
    is_other = any(part.place == place for part in reading.others)
    return Trial(reading, None if is_other else class_of(vault.folders, place))
