"""From signs to a chance for each project: by weights that were fitted on other vaults, then adjusted to this one."""

from itertools import product
from typing import NamedTuple

import numpy as np

from pipeline.route.learned.evidence import Mask, Signs
from pipeline.search.similarity import Matrix

# What each sign adds to the log-odds, as benchmarks/filing_fit.py prints them.
WEIGHTS = {
    "ridge": 5.09,
    "ridge, foreign": 1.69,
    "nearest": 5.27,
    "far, foreign": -6.02,
    "stated, young": 7.56,
    "stated, plain": 14.70,
    "plain": 2.06,
    "elsewhere": -5.15,
    "elsewhere, plain": -12.73,
    "name": 2.06,
    "wording": 1.37,
    "wording, foreign and new": 7.00,
    "language": -0.75,
    "always": -3.85,
    "ridge of none": 4.83,
    "history": 8.73,
    "history, foreign": -1.31,
    "new vault": 1.62,
    "length": 1.10,
    "fragment": 1.70,
}
# Not fitted: a note much like one that was corrected is meant to follow it, whatever its subject suggests.
_OBEDIENCE = 30
# The ways in which a vault may differ from those: the slope and the shift of the log-odds, and the share of notes
# that belong somewhere else however plain they seem.
_WAYS = np.array(list(product(np.linspace(0.6, 1.2, 4), np.linspace(-2, 1, 13), (0, 0.01, 0.02, 0.04, 0.08))))
_USUAL, _SPREAD = np.array([1, 0, 0]), np.array([0.1, 0.5, 0.02])


def chances_of(signs: Signs) -> Matrix:
    """A row for each note and a column for each project. What a row lacks of 1 is the chance that none fits."""
    projects = sum(WEIGHTS[name] * sign for name, sign in signs.of_projects.items())
    none = sum(WEIGHTS[name] * sign for name, sign in signs.of_none.items())
    scores = np.column_stack([np.where(signs.possible, projects, -np.inf), none]) + _OBEDIENCE * signs.corrections
    chances: Matrix = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))[:, :-1]
    return chances


class Adjustment(NamedTuple):
    """From the chance that the best project is given to the chance that it is right in this vault."""

    slope: float = 1
    shift: float = 0
    surprises: float = 0

    @classmethod
    def fitted(cls, best: Matrix, right: Mask, weights: Matrix) -> "Adjustment":
        """The mean of all the ways, each by how usual it is and how well it explains what happened."""
        chance = _adjusted(best[:, None], *_WAYS.T)
        fit = weights @ np.log(np.where(right[:, None], chance, 1 - chance))
        belief = fit - (((_WAYS - _USUAL) / _SPREAD) ** 2).sum(axis=1) / 2
        return cls(*np.average(_WAYS, axis=0, weights=np.exp(belief - belief.max())).tolist())

    def applied(self, chances: Matrix) -> Matrix:
        """It only ever doubts: filings that nobody corrected may look right merely because nobody looked."""
        best = chances.max(axis=1, keepdims=True)
        lowered = np.minimum(best, _adjusted(best, *self))
        adjusted: Matrix = np.minimum(chances * (1 - lowered) / np.maximum(1 - best, 1e-12), lowered * (1 - 1e-6))
        np.put_along_axis(adjusted, chances.argmax(axis=1, keepdims=True), lowered, axis=1)
        return adjusted


def _adjusted(chance: Matrix, slope: Matrix | float, shift: Matrix | float, surprises: Matrix | float) -> Matrix:
    log_odds = np.log((chance + 1e-4) / (1 - chance + 1e-4))
    adjusted: Matrix = (1 - surprises) / (1 + np.exp(-log_odds * slope - shift))
    return adjusted
