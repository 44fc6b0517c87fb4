"""The opinion on young projects: how near a note is to a project's name, its STATE.md and its first notes."""

import numpy as np

from pipeline.route.learned.documents import Documents, joined
from pipeline.route.learned.features import WORDS, Terms, word_count
from pipeline.route.learned.lessons import Lessons
from pipeline.route.learned.scores import lead, probabilities
from pipeline.route.learned.similarity import Matrix, Space, unit_rows

_NAME_WEIGHT = 0.7
_SHARPNESS = 25
_NONE_FITS = 0.1
_TWIN = 0.4
_FRAGMENT_WORDS = 4
_OTHER_SUBJECT = 0.25
# One for each sign in `evidence`: a logistic fit as in benchmarks/filing_fit.py, with long notes mixed in.
_LOG_ODDS = np.array([1.07, -0.9, -9.4, 3.72])


class Topics:
    def __init__(self, lessons: Lessons) -> None:
        self._tone = 0.3 * lessons.background.vectors.mean(axis=0)
        described = unit_rows(lessons.descriptions.vectors + _NAME_WEIGHT * lessons.names.vectors)
        self._vectors = unit_rows(np.vstack([lessons.notes.vectors, described]) - self._tone)
        self._understood = np.concatenate([lessons.notes.understood, lessons.descriptions.understood])
        self._words = Space(joined([lessons.notes, lessons.descriptions, lessons.background]), {WORDS: 1}, meaning=0)
        self._terms = [*lessons.notes.terms, *lessons.descriptions.terms]
        self._filed = lessons.members * lessons.weights[:, None]
        weights = np.vstack([self._filed, np.diag(1 + lessons.described)])
        shares = weights / weights.sum(axis=0)
        # The mean of many similarities is lower than the one to a description, and would fall as notes are added.
        self._shares = shares * (0.2 + 0.8 * (shares**2).sum(axis=0)) ** -0.2
        self._subjects = unit_rows(lessons.subjects.vectors - self._tone)
        self._other_subjects = unit_rows(shares.T @ self._vectors) @ self._subjects.T < _OTHER_SUBJECT

    def evidence(self, notes: Documents) -> tuple[Matrix, Matrix]:
        """The score of each project, and for each note the signs that its best project is right."""
        vectors = unit_rows(notes.vectors - self._tone)
        words = np.array([word_count(terms) for terms in notes.terms])
        # Two short texts can have much in common by one chance word.
        by_words = self._words.to_known(notes)[:, : len(self._vectors)] * (1.6 * words / (words + 5))[:, None]
        alike = np.where(notes.understood[:, None] & self._understood, vectors @ self._vectors.T, by_words)
        # One filed note that is much like this one counts by itself, and the more if it was a correction.
        twins = np.maximum(alike[:, : len(self._filed)] - _TWIN, 0)
        nearest = [(twins * weights).max(axis=1, initial=0) for weights in self._filed.T]
        scores = alike @ self._shares + np.column_stack(nearest) / 3
        elsewhere = (vectors @ self._subjects.T * self._other_subjects[scores.argmax(axis=1)]).max(axis=1)
        signs = [
            lead(scores, _SHARPNESS, _NONE_FITS),
            # A long note that is on topic shows it more clearly than a short one can.
            np.log(np.clip(words, 6, 100)),
            np.where(notes.understood, elsewhere, _OTHER_SUBJECT),
            np.ones(len(words)),
        ]
        return scores, np.column_stack(signs)

    def judge(self, notes: Documents) -> Matrix:
        scores, signs = self.evidence(notes)
        # In meaning, a fragment is vaguely near to anything, so it must be very near to count.
        lacking = np.maximum(_FRAGMENT_WORDS - np.array([word_count(terms) for terms in notes.terms]), 0)
        log_odds = signs @ _LOG_ODDS - lacking * notes.understood
        if not notes.vectors.any():
            # With no meaning to check it against, one word in common is too often chance.
            shared = [self._words_shared(*pair) for pair in zip(notes.terms, scores.argmax(axis=1), strict=True)]
            log_odds = np.where(np.array(shared) < 2, np.minimum(log_odds, 0), log_odds)
        return probabilities(scores, _SHARPNESS, log_odds)

    def _words_shared(self, terms: Terms, project: int) -> int:
        own = np.concatenate([self._terms[row]["id"] for row in np.flatnonzero(self._shares[:, project])])
        return word_count(terms[np.isin(terms["id"], own)])
