"""How far a model's word on tasks is taken, by what it has said of this vault's notes so far."""

from collections import defaultdict
from typing import Literal

from pipeline.vault.root import Vault

Habit = Literal["sound", "eager", "sparing"]

_FEWEST_READINGS = 6
_EAGER = 0.75
_SPARING = 0.1


def habits(vault: Vault) -> dict[str, Habit]:
    """One that finds a task in nearly every note cannot tell one. One that hardly finds any cannot rule one out."""
    found = defaultdict(list)
    for reading in vault.ledger.readings.by_note.values():
        note = vault.trail.notes.get(reading.id)
        is_errand = note and vault.folders.kind_of(note.path) == "task"
        if not (reading.fault or is_errand):
            found[reading.model].append(bool(reading.tasks))
    return {model: _habit(sum(some) / len(some), len(some)) for model, some in found.items()}


def _habit(share: float, readings: int) -> Habit:
    if readings < _FEWEST_READINGS:
        return "sparing"
    return "eager" if share > _EAGER else "sparing" if share < _SPARING else "sound"
