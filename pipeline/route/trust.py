"""How far a model can be trusted with filing in this vault, and so the chance that a note belongs in each place.

A model either knows where a note belongs or guesses. How often it knows is its skill. Each hypothesis below says what
that skill is and how the model guesses; the trials say how likely each hypothesis is. Notes that a person placed tell
the most. Those that nobody checked tell a little too, since a skilled model seldom contradicts a router that is sure.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from pipeline.route.decide import Weighing
from pipeline.route.learned.calibration import least_chance
from pipeline.route.trials import Trial, trials_of
from pipeline.vault.records import Confidence, Reading
from pipeline.vault.root import Vault

# Each value, with the belief in it before any trial.
_SKILL = {0: 6, 0.2: 5, 0.4: 7, 0.55: 8, 0.7: 12, 0.82: 15, 0.9: 15, 0.95: 14, 0.98: 10, 0.997: 8}
_SHARE_OF_SKILL = {(1, 1, 1): 2, (1, 0.9, 0.6): 3, (1, 0.7, 0.35): 3, (1, 0.45, 0.15): 2}
"""What is left of it when the model says sure, likely or guess."""
_GUESSES_LIKE_ROUTER = {0: 3, 0.4: 3, 0.8: 2, 0.98: 1}
"""A model that is misled by what misleads the router adds little by agreeing with it."""
_ROUTER_POWER = {0.25: 1, 0.6: 3, 1: 6, 1.5: 3}
"""Below 1, the router is surer than it should be."""

_LEFT_UNCORRECTED = 0.5
"""The share of misfiles that even an owner who tidies up is taken to overlook."""
_HEAD_START = (0.99,) * 4
"""Stands in for the plain notes to come, so that a vault's first note need not meet the precision all by itself."""
_SKILLED = 0.6
_USELESS = 0.25
_LEAST_CHANCE = 0.004

_TABLES = (_SKILL, _SHARE_OF_SKILL, _GUESSES_LIKE_ROUTER, _ROUTER_POWER)
_skill, _share, _alike, _power = (np.array(column) for column in zip(*product(*_TABLES), strict=True))
_SKILL_WHEN = dict(zip(get_args(Confidence), _skill * _share.T, strict=True))
_PRIOR = np.log([np.prod(beliefs) for beliefs in product(*(table.values() for table in _TABLES))])


def trust_in(vault: Vault, model: str) -> "Trust":
    return Trust(trials_of(vault, model), len(vault.projects()), vault.settings.precision)


class Trust:
    def __init__(self, trials: Sequence[Trial], projects: int, precision: float) -> None:
        self._trials, self._classes, self._precision = trials, projects + 1, precision
        self._habits = Counter(trial.reading.choice for trial in trials)
        evidence = _PRIOR + sum(np.log(self._likelihood(trial)) for trial in trials)
        belief = np.exp(evidence - evidence.max())
        self._belief = belief / belief.sum()

    @property
    def is_skilled(self) -> bool:
        """Enough to take its word that a note concerns other projects too."""
        return bool(self._belief @ _skill >= _SKILLED)

    @property
    def is_useless(self) -> bool:
        return bool(self._belief @ _skill < _USELESS)

    def weigh(self, reading: Reading) -> Weighing | None:
        """None if the reading adds nothing to the router's opinion."""
        if reading.fault or self.is_useless:
            return None
        chances = self._chances(reading)
        best, *rivals = chances
        # A project that was not shown may be private, and a note filed elsewhere is shared. That risk gets no leeway.
        if sum(chances[place] for place in rivals if place in reading.unseen) > 1 - self._precision:
            return Weighing(reading, chances, 1)
        return Weighing(reading, chances, least_chance([*self._best_chances, chances[best]], self._precision))

    @cached_property
    def _best_chances(self) -> list[float]:
        return [*_HEAD_START, *(max(self._chances(trial.reading).values()) for trial in self._trials)]

    def _chances(self, reading: Reading) -> dict[str, float]:
        """For each project that is in question, and under "" for none of them. The likeliest comes first."""
        places, joint = self._joint(reading)
        chances = (self._belief @ (joint / joint.sum(axis=1, keepdims=True))).round(4).tolist()
        return dict(sorted(zip(places, chances, strict=True), key=lambda pair: -pair[1]))

    def _likelihood(self, trial: Trial) -> NDArray[np.float64]:
        said = trial.left_in if trial.placed_in is None else trial.placed_in
        places, joint = self._joint(trial.reading, said)
        otherwise = 1 if said is None else _LEFT_UNCORRECTED if trial.placed_in is None else 0
        likelihood: NDArray[np.float64] = joint @ [1 if place == said else otherwise for place in places]
        return likelihood

    def _joint(self, reading: Reading, extra: str | None = None) -> tuple[list[str], NDArray[np.float64]]:
        """By hypothesis and place, the chance that the note belongs there and that the model answers as it did."""
        places = [*dict.fromkeys([reading.choice, *reading.chances, *([] if extra is None else [extra])])]
        stated = np.array([max(reading.chances.get(place, 0), _LEAST_CHANCE) for place in places])
        router = stated ** _power[:, None]
        router /= router.sum(axis=1, keepdims=True)
        lure = stated[0] ** 3 / (stated**3).sum()  # A guess goes for the favourite more often than the favourite wins.
        # A model that names one project for everything is right whenever that project is, and knows nothing.
        habit = (self._habits[reading.choice] + 1) / (len(self._trials) + self._classes)
        guess, skill = _alike * lure + (1 - _alike) * habit, _SKILL_WHEN[reading.confidence]
        # Its skill does not speak against a project of which it was told only the name. It may well find no fit then.
        was_shown = np.array([place not in reading.unseen for place in places])
        blind = guess if reading.choice else np.maximum(guess, 0.5)
        answer = np.where(was_shown, (guess * (1 - skill))[:, None], blind[:, None])
        answer[:, 0] = skill + (1 - skill) * guess
        return places, router * answer
