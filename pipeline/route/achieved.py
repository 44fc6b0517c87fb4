"""How well filing does in this vault, as the ledger and the last run that filed show it."""

import json
from typing import NamedTuple

from pipeline.route.learned.examples import Measured
from pipeline.route.trials import MOST_TRIALS, trials_of
from pipeline.text.markup import counted
from pipeline.vault.cache import Cache
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import GUESSES, Placed, Reading

_SHELF = "route.measured-2"
_FEWEST_TO_TELL = 10

DISTRUSTED = "files too badly to be heeded, so only its summaries are used"


class Achieved(NamedTuple):
    wanted: float
    """The precision in the settings."""
    filed: int
    """Of the latest notes, those that were filed with no instruction and no person."""
    moved: int
    """Those of them that a person has since moved elsewhere."""
    without_model: Measured | None
    model: str | None
    model_tried: int
    """The notes that the model has read and a person has placed."""
    model_right: int
    model_distrusted: bool

    @property
    def in_words(self) -> str:
        said = [f"Aims to be right on {self.wanted:.0%} of the notes that it files."]
        if self.filed:
            at_most = f", so at most {1 - self.moved / self.filed:.0%} were right" * bool(self.moved)
            said.append(
                f"You moved {self.moved or 'none'} of the last {counted(self.filed, 'note')} it filed{at_most}."
            )
        if (alone := self.without_model) and alone.filed >= _FEWEST_TO_TELL:
            tried = f"Tried without a model on {counted(alone.notes, 'note')} that you placed"
            tried += ", often the hard ones" * bool(self.filed)
            said.append(f"{tried}, it files {alone.filed}, and {alone.right / alone.filed:.0%} of them as you did.")
        if self.model_tried:
            tried = counted(self.model_tried, "note")
            said.append(f"{self.model} chose as you did on {self.model_right} of {tried} that you placed.")
        if self.model_distrusted:
            said.append(f"{self.model} {DISTRUSTED}.")
        elif self.model and not self.model_tried:
            said.append(f"{self.model} has yet to be tried by a scheduled run on the notes that you placed.")
        return " ".join(said if said[1:] else [*said, "`vaultpipe eval` tries it on the notes that you placed."])


def keep_measure(cache: Cache, measured: Measured) -> None:
    """For `status`, which must not wait for the router to learn."""
    cache.put_many(_SHELF, {"": json.dumps(measured).encode()})


def achieved(catalog: Catalog) -> Achieved:
    vault, kept = catalog.vault, catalog.cache.get_all(_SHELF).get("")
    alone = Measured(*json.loads(kept)) if kept else None
    guesses = list({record.id: record for record in vault.ledger.of(Placed) if record.by in GUESSES}.values())
    place_of, latest = vault.folders.place_of, guesses[-MOST_TRIALS:]
    since = ((record, vault.trail.notes[record.id].placement) for record in latest)
    moved = sum(now.by == "correction" and place_of(now.path) != place_of(then.path) for then, now in since)
    last = vault.ledger.last(Reading) if vault.model != "none" else None
    model, trials = (last.model, trials_of(vault, last.model)) if last else (None, [])
    tried = [trial for trial in trials if trial.placed_in is not None]
    right = sum(trial.is_right for trial in tried)
    distrusted = bool(model and trials and _is_distrusted(catalog, model))
    return Achieved(vault.settings.precision, len(latest), moved, alone, model, len(tried), right, distrusted)


def _is_distrusted(catalog: Catalog, model: str) -> bool:
    """Remembered, since weighing the trials loads numpy."""

    def weigh() -> bool:
        from pipeline.route.trust import trust_in

        return trust_in(catalog.vault, model).is_useless

    return catalog.from_ledger("distrusted", (model, catalog.vault.projects()), weigh)
