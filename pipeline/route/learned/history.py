"""The opinion of a vault with history: kernel ridge regression from similarities to projects."""

import numpy as np

from pipeline.route.learned.documents import Documents, joined
from pipeline.route.learned.lessons import Lessons
from pipeline.route.learned.scores import lead, probabilities
from pipeline.route.learned.similarity import Matrix, Space

_RIDGE = 0.2
_BALANCE = 0.25
_SHARPNESS = 8
# Any note at all scores about 1 in total, so in a vault of few projects a high score alone proves little.
_NONE_FITS = 0.7
# Cosines with the nearest note of the best project: one that marks a stray, and one that says nothing either way.
_FAR = 0.35
_WITHOUT_VECTORS = 0.45
_AMPLE_NOTES = 40
# One for each sign in `evidence`: a logistic fit as in benchmarks/filing_fit.py, with small vaults mixed in.
# The last two are then moved to ask for more evidence in a vault with few notes a project.
_LOG_ODDS = np.array([0.555, 1.05, 1.38, -3.9, 0.62, -2.93])


class History:
    def __init__(self, lessons: Lessons) -> None:
        known = joined([lessons.notes, lessons.descriptions, lessons.background])
        count, width = lessons.members.shape
        unfiled = np.zeros((len(lessons.background.terms), width))
        self._members = np.vstack([lessons.members, np.eye(width), unfiled]).astype(np.float32)
        self._weights = np.concatenate([lessons.weights, np.ones(len(known.terms) - count)]).astype(np.float32)
        self._sizes = self._members.sum(axis=0)
        self._vectors = known.vectors
        self._space = Space(known)
        # Without this, a large project would win most close calls by size alone.
        targets = self._members * (self._sizes.mean() / self._sizes) ** _BALANCE
        inverse = np.linalg.inv(self._space.among_known() + np.diag(_RIDGE / self._weights))
        coefficients = inverse @ targets
        held_out = ((targets - coefficients / np.diag(inverse)[:, None]) * self._members).sum(axis=1)
        emphasis = np.maximum(self._weights, 1)[:, None] ** 0.5
        self._coefficients = inverse @ (targets * emphasis) / _usual_scores(held_out[:count], lessons.members)

    def similarities(self, notes: Documents) -> Matrix:
        """A row for each note. The first columns are the examples."""
        return self._space.to_known(notes)

    def evidence(self, notes: Documents, similarities: Matrix) -> tuple[Matrix, Matrix]:
        """The score of each project, and for each note the signs that its best project is right."""
        scores = similarities @ self._coefficients
        best = scores.argmax(axis=1)
        in_best = self._members.T[best]
        votes = np.maximum(similarities, 0) ** 4 * self._weights + 1e-12
        nearest = (notes.vectors @ self._vectors.T * in_best).max(axis=1)
        nearest[~notes.vectors.any(axis=1)] = _WITHOUT_VECTORS
        signs = [
            lead(scores, _SHARPNESS, none_fits=_NONE_FITS / len(self._sizes)),
            (votes * in_best).sum(axis=1) / votes.sum(axis=1),
            nearest,
            np.maximum(_FAR - nearest, 0),
            np.full(len(best), np.log(min(self._sizes.mean(), _AMPLE_NOTES))),
            np.ones(len(best)),
        ]
        return scores, np.column_stack(signs)

    def judge(self, notes: Documents, similarities: Matrix) -> Matrix:
        scores, signs = self.evidence(notes, similarities)
        return probabilities(scores, _SHARPNESS, signs @ _LOG_ODDS)


def _usual_scores(held_out: Matrix, members: Matrix) -> Matrix:
    """What each project's own notes score when left out of the fit. Dividing by it makes vaults comparable."""
    overall = max(0, (held_out.sum() + 0.5) / (len(held_out) + 5))
    each = (held_out @ members + 3 * overall) / (members.sum(axis=0) + 3)
    usual: Matrix = (overall + 0.2) * (np.maximum(each, 0) + 0.2) ** 0.5
    return usual
