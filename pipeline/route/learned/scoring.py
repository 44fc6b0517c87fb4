"""A probability for each project, in two ways: by a vault's history and, while it is young, by its topics."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.route.learned.features import (
    LINKS,
    SLOT_BITS,
    SPELLING,
    TITLE,
    WORDS,
    Documents,
    Terms,
    joined,
    word_count,
)
from pipeline.route.learned.lessons import Lessons
from pipeline.search.similarity import Matrix, Numbers, tf_idf, unit

_SHARES = {WORDS: 0.32, SPELLING: 0.3, TITLE: 0.07, LINKS: 0.15}
_MEANING_SHARE = 0.16
# A term that no other note has can match nothing, so it should not drown out the terms that can.
_UNSHARED_TERM = 0.4
_REPEATS = ((1 + np.log(np.arange(1, 256))) ** 0.6).astype(np.float32)
_BLOCK_ROWS = 64

_RIDGE = 0.2
_BALANCE = 0.25
_RIDGE_SHARPNESS = 8
# Any note at all scores about 1 in total, so in a vault of few projects a high score alone proves little.
_RIDGE_NONE_FITS = 0.7
# Cosines with the nearest note of the best project: one that marks a stray, and one that says nothing either way.
_FAR = 0.35
_WITHOUT_VECTORS = 0.45
_AMPLE_NOTES = 40
# One for each sign in `evidence`: a logistic fit as in benchmarks/filing_fit.py, with small vaults mixed in.
# The last two are then moved to ask for more evidence in a vault with few notes a project.
_RIDGE_LOG_ODDS = np.array([0.555, 1.05, 1.38, -3.9, 0.62, -2.93])

_NAME_WEIGHT = 0.7
_TOPIC_SHARPNESS = 25
_TOPIC_NONE_FITS = 0.1
_TWIN = 0.4
_FRAGMENT_WORDS = 4
_OTHER_SUBJECT = 0.25
# One for each sign in `evidence`: a logistic fit as in benchmarks/filing_fit.py, with long notes mixed in.
_TOPIC_LOG_ODDS = np.array([1.07, -0.9, -9.4, 3.72])


class _Cells(NamedTuple):
    """The cells of a sparse matrix that are not zero."""

    rows: Numbers
    terms: Numbers
    values: Matrix

    def where(self, chosen: NDArray[np.bool_] | NDArray[np.intp] | slice) -> "_Cells":
        return _Cells(self.rows[chosen], self.terms[chosen], self.values[chosen])


class Space:
    """Compares notes with a fixed set of known ones: a weighted sum of TF-IDF cosines and that of centred vectors.

    Common terms are multiplied as a dense matrix and rare ones through an inverted index: either alone is far slower.
    """

    def __init__(
        self, known: Documents, shares: Mapping[int, float] = _SHARES, meaning: float = _MEANING_SHARE
    ) -> None:
        self._shares = np.array([shares.get(kind, 0) for kind in range(len(_SHARES))])
        self._meaning = meaning
        self._size = len(known.terms)
        counts = self._counts(known.terms)
        self._frequency = np.bincount(counts.terms, minlength=len(_SHARES) << SLOT_BITS).astype(np.int32)
        common = np.flatnonzero(self._frequency > 4 + self._size // 64)
        self._column = np.full(len(self._frequency), -1, np.int32)
        self._column[common] = np.arange(len(common))
        self._width = len(common)
        self._centre = known.vectors.mean(axis=0)
        self._dense, self._rare = self._rows(counts, known.vectors, own=1)
        self._postings = self._rare.where(np.argsort(self._rare.terms))
        self._ends = np.cumsum(self._frequency * (self._column < 0), dtype=np.int32)

    def among_known(self) -> Matrix:
        matrix = self._dense @ self._dense.T + self._rare_products(self._rare, self._size)
        np.fill_diagonal(matrix, 1)
        return matrix

    def to_known(self, notes: Documents) -> Matrix:
        """A row for each note, a column for each known one."""
        dense, rare = self._rows(self._counts(notes.terms), notes.vectors, own=0)
        return dense @ self._dense.T + self._rare_products(rare, len(dense))

    def _counts(self, notes: list[Terms]) -> _Cells:
        rows = np.repeat(np.arange(len(notes), dtype=np.int32), [len(terms) for terms in notes])
        ids = np.concatenate([terms["id"] for terms in notes]).astype(np.int32)
        cells = _Cells(rows, ids, np.concatenate([terms["count"] for terms in notes]).astype(np.float32))
        return cells if self._shares.all() else cells.where(self._shares[ids >> SLOT_BITS] > 0)

    def _rows(self, counts: _Cells, vectors: Matrix, own: int) -> tuple[Matrix, _Cells]:
        """Notes as rows of unit length, in a dense and a sparse half. `own` is 1 if they count in the frequencies."""
        frequency = self._frequency[counts.terms]
        weights = _REPEATS[counts.values.astype(np.uint8) - 1]
        weights[frequency == own] *= _UNSHARED_TERM
        # Each kind of term in a note is weighed as a text of its own.
        part = counts.rows * len(_SHARES) + (counts.terms >> SLOT_BITS)
        sizes = np.bincount(part, minlength=len(vectors) * len(_SHARES)).reshape(len(vectors), -1)
        shares = np.sqrt(self._shares_of(sizes, vectors)).astype(np.float32)
        values = tf_idf(part, weights, frequency, self._size, smoothed=True) * shares[:, :-1].ravel()[part]

        columns = self._column[counts.terms]
        common = columns >= 0
        dense = np.zeros((len(vectors), self._width + vectors.shape[1]), np.float32)
        dense[counts.rows[common], columns[common]] = values[common]
        dense[:, self._width :] = unit(vectors - self._centre) * shares[:, -1:]
        return dense, counts._replace(values=values).where(~common & (frequency > 0))

    def _shares_of(self, terms: NDArray[np.intp], vectors: Matrix) -> Matrix:
        """Each note's share for each kind of term and, last, for its vector. What it lacks goes to the others."""
        present = np.minimum(terms, 1.0)
        # One link in common is weaker evidence than several.
        present[:, LINKS] = terms[:, LINKS] / (terms[:, LINKS] + 1.5)
        shares = np.column_stack([present * self._shares, vectors.any(axis=1) * self._meaning])
        scaled: Matrix = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-9)
        return scaled

    def _rare_products(self, cells: _Cells, height: int) -> Matrix:
        products = np.zeros((height, self._size), np.float32)
        for top in range(0, height, _BLOCK_ROWS):
            block = cells.where(slice(*np.searchsorted(cells.rows, [top, top + _BLOCK_ROWS])))
            lengths = self._frequency[block.terms]
            # For each cell, the positions of all the postings of its term.
            matches = np.arange(lengths.sum()) + np.repeat(self._ends[block.terms] - np.cumsum(lengths), lengths)
            pairs = np.repeat((block.rows - top) * self._size, lengths) + self._postings.rows[matches]
            values = np.repeat(block.values, lengths) * self._postings.values[matches]
            target = products[top : top + _BLOCK_ROWS]
            target[:] = np.bincount(pairs, values, target.size).reshape(target.shape)
        return products


def lead(scores: Matrix, sharpness: float, none_fits: float) -> Matrix:
    """For each row, the log-odds of the best score against the others and the score of "none fits"."""
    ordered = np.sort(scores, axis=1) * sharpness
    rivals = np.column_stack([ordered[:, :-1], np.full(len(scores), none_fits * sharpness)])
    odds: Matrix = ordered[:, -1] - np.logaddexp.reduce(rivals, axis=1)
    return odds


def probabilities(scores: Matrix, sharpness: float, log_odds_of_best: Matrix) -> Matrix:
    """The best project gets its calibrated probability. The others follow by score, and rows sum to 1 at most."""
    relative = np.exp((scores - scores.max(axis=1, keepdims=True)) * sharpness)
    best = 1 / (1 + np.exp(-np.clip(log_odds_of_best, -30, 30)))
    others = relative.sum(axis=1) - 1
    shrink = np.minimum(best, (1 - best) / np.maximum(others, 1e-9))
    spread: Matrix = relative * shrink[:, None]
    spread[np.arange(len(scores)), scores.argmax(axis=1)] = best
    return spread


class Ridge:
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
            lead(scores, _RIDGE_SHARPNESS, none_fits=_RIDGE_NONE_FITS / len(self._sizes)),
            (votes * in_best).sum(axis=1) / votes.sum(axis=1),
            nearest,
            np.maximum(_FAR - nearest, 0),
            np.full(len(best), np.log(min(self._sizes.mean(), _AMPLE_NOTES))),
            np.ones(len(best)),
        ]
        return scores, np.column_stack(signs)

    def judge(self, notes: Documents, similarities: Matrix) -> Matrix:
        scores, signs = self.evidence(notes, similarities)
        return probabilities(scores, _RIDGE_SHARPNESS, signs @ _RIDGE_LOG_ODDS)


def _usual_scores(held_out: Matrix, members: Matrix) -> Matrix:
    """What each project's own notes score when left out of the fit. Dividing by it makes vaults comparable."""
    overall = max(0, (held_out.sum() + 0.5) / (len(held_out) + 5))
    each = (held_out @ members + 3 * overall) / (members.sum(axis=0) + 3)
    usual: Matrix = (overall + 0.2) * (np.maximum(each, 0) + 0.2) ** 0.5
    return usual


class Topics:
    def __init__(self, lessons: Lessons) -> None:
        self._tone = 0.3 * lessons.background.vectors.mean(axis=0)
        described = unit(lessons.descriptions.vectors + _NAME_WEIGHT * lessons.names.vectors)
        self._vectors = unit(np.vstack([lessons.notes.vectors, described]) - self._tone)
        self._understood = np.concatenate([lessons.notes.understood, lessons.descriptions.understood])
        self._words = Space(joined([lessons.notes, lessons.descriptions, lessons.background]), {WORDS: 1}, meaning=0)
        self._terms = [*lessons.notes.terms, *lessons.descriptions.terms]
        self._filed = lessons.members * lessons.weights[:, None]
        weights = np.vstack([self._filed, np.diag(1 + lessons.described)])
        shares = weights / weights.sum(axis=0)
        # The mean of many similarities is lower than the one to a description, and would fall as notes are added.
        self._shares = shares * (0.2 + 0.8 * (shares**2).sum(axis=0)) ** -0.2
        self._subjects = unit(lessons.subjects.vectors - self._tone)
        self._other_subjects = unit(shares.T @ self._vectors) @ self._subjects.T < _OTHER_SUBJECT

    def evidence(self, notes: Documents) -> tuple[Matrix, Matrix]:
        """The score of each project, and for each note the signs that its best project is right."""
        vectors = unit(notes.vectors - self._tone)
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
            lead(scores, _TOPIC_SHARPNESS, _TOPIC_NONE_FITS),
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
        log_odds = signs @ _TOPIC_LOG_ODDS - lacking * notes.understood
        if not notes.vectors.any():
            # With no meaning to check it against, one word in common is too often chance.
            shared = [self._words_shared(*pair) for pair in zip(notes.terms, scores.argmax(axis=1), strict=True)]
            log_odds = np.where(np.array(shared) < 2, np.minimum(log_odds, 0), log_odds)
        return probabilities(scores, _TOPIC_SHARPNESS, log_odds)

    def _words_shared(self, terms: Terms, project: int) -> int:
        own = np.concatenate([self._terms[row]["id"] for row in np.flatnonzero(self._shares[:, project])])
        return word_count(terms[np.isin(terms["id"], own)])
