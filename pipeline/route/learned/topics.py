"""The opinion on young projects: how near a note is to a project's name, its STATE.md and its first notes."""

import numpy as np

from pipeline.route.learned.documents import Documents, joined
from pipeline.route.learned.features import WORDS, word_count
from pipeline.route.learned.lessons import Lessons
from pipeline.route.learned.scores import lead, probabilities
from pipeline.route.learned.similarity import Matrix, Space, unit_rows

_NAME_WEIGHT = 0.7
_SHARPNESS = 25
_NONE_FITS = 0.1
_WORDS = 1.5
_NEAR = 0.4
_LOG_ODDS = np.array([0.9, -0.6, 1.65])


class Topics:
    def __init__(self, lessons: Lessons) -> None:
        self._tone = 0.3 * lessons.background.vectors.mean(axis=0)
        described = unit_rows(lessons.descriptions.vectors + _NAME_WEIGHT * lessons.names.vectors)
        self._vectors = unit_rows(np.vstack([lessons.notes.vectors, described]) - self._tone)
        self._understood = np.concatenate([lessons.notes.understood, lessons.descriptions.understood])
        self._members = np.vstack([lessons.members * lessons.weights[:, None], np.diag(1 + lessons.described)])
        self._examples = len(lessons.examples)
        totals = self._members.sum(axis=0)
        self._shares = self._members / totals
        # Between the mean of the cosines and the cosine with the mean, a score keeps its size as notes are added.
        centres = self._shares.T @ self._vectors
        self._gain = np.maximum(np.linalg.norm(centres, axis=1), 0.1) ** -0.4
        self._words = Space(joined([lessons.notes, lessons.descriptions, lessons.background]), {WORDS: 1}, meaning=0)

    def evidence(self, notes: Documents) -> tuple[Matrix, Matrix]:
        """The score of each project, and for each note the signs that its best project is right."""
        by_meaning = unit_rows(notes.vectors - self._tone) @ self._vectors.T
        by_words = self._words.to_known(notes)[:, : len(self._vectors)] * _WORDS
        alike = np.where(notes.understood[:, None] & self._understood, by_meaning, by_words)
        # One filed note that is much like this one counts by itself, and the more if it was a correction.
        twins = np.maximum(alike[:, : self._examples] - _NEAR, 0)
        nearest = [(twins * weights).max(axis=1, initial=0) for weights in self._members[: self._examples].T]
        scores = alike @ self._shares * self._gain + np.column_stack(nearest) / 3
        words = np.array([word_count(terms) for terms in notes.terms])
        signs = [
            lead(scores, _SHARPNESS, _NONE_FITS),
            np.log(np.clip(words, 6, 100)),
            np.ones(len(words)),
        ]
        return scores, np.column_stack(signs)

    def judge(self, notes: Documents) -> Matrix:
        scores, signs = self.evidence(notes)
        return probabilities(scores, _SHARPNESS, signs @ _LOG_ODDS)
