"""How far a model's word on tasks is taken, by what it has said of this vault's notes so far."""

from collections import defaultdict
from typing import Literal

from pipeline.vault.records import Reading
from pipeline.vault.root import Vault

Habit = Literal["sound", "eager", "sparing"]

_FEWEST_READINGS = 6
_EAGER = 0.75
_SPARING = 0.1
_MOST_INVENTED = 1 / 3


def habits(vault: Vault) -> dict[str, Habit]:
    by_model = defaultdict(list)
    for reading in vault.ledger.readings.by_note.values():
        note = vault.trail.notes.get(reading.id)
        is_errand = note and vault.folders.kind_of(note.path) == "task"
        if not (reading.fault or is_errand):
            by_model[reading.model].append(reading)
    return {model: _habit(readings) for model, readings in by_model.items()}


def _habit(readings: list[Reading]) -> Habit:
    """One that invents tasks or sees them everywhere cannot tell one. One that sees few cannot rule one out."""
    if len(readings) < _FEWEST_READINGS:
        return "sparing"
    claiming = [reading for reading in readings if reading.tasks or reading.invented]
    inventing = sum(bool(reading.invented) for reading in claiming)
    share = len(claiming) / len(readings)
    if share > _EAGER or inventing > max(2, _MOST_INVENTED * len(claiming)):
        return "eager"
    return "sparing" if share < _SPARING else "sound"
