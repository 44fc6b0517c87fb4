"""How alike notes are, in their wording and their meaning together."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.route.learned.features import LINKS, SLOT_BITS, SPELLING, TITLE, WORDS, Documents, Terms
from pipeline.search.similarity import Matrix, Numbers, tf_idf, unit

_SHARES = {WORDS: 0.32, SPELLING: 0.3, TITLE: 0.07, LINKS: 0.15}
_MEANING_SHARE = 0.16
# A term that no other note has can match nothing, so it should not drown out the terms that can.
_UNSHARED_TERM = 0.4
_REPEATS = ((1 + np.log(np.arange(1, 256))) ** 0.6).astype(np.float32)
_BLOCK_ROWS = 32


class _Cells(NamedTuple):
    """The cells of a sparse matrix that are not zero."""

    rows: Numbers
    terms: Numbers
    values: Matrix

    def where(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "_Cells":
        return _Cells(self.rows[chosen], self.terms[chosen], self.values[chosen])


class Space:
    """Compares notes with a fixed set of known ones: a weighted sum of TF-IDF cosines and that of centred vectors.

    Common terms are multiplied as a dense matrix and rare ones through an inverted index: either alone is far slower.
    """

    def __init__(self, known: Documents) -> None:
        self._size = len(known.terms)
        self._frequency = np.zeros(len(_SHARES) << SLOT_BITS, np.min_scalar_type(self._size))
        for terms in known.terms:
            self._frequency[terms["id"]] += 1
        self._most_rare = 4 + self._size // 44
        used = np.flatnonzero(self._frequency)
        is_common = self._frequency[used] > self._most_rare
        self._width = int(is_common.sum())
        # Of a common term its column, and of a rare one where its postings end.
        self._place = np.zeros(len(self._frequency), np.int32)
        self._place[used[is_common]] = np.arange(self._width)
        self._place[used[~is_common]] = np.cumsum(self._frequency[used[~is_common]])
        self._centre = known.vectors.mean(axis=0)
        self._dense = np.empty((self._size, self._width + known.vectors.shape[1]), np.float32)
        parts = []
        for rows in _blocks(self._size):
            self._dense[rows], rare = self._rows(known.at(rows), own=1)
            parts.append(rare._replace(rows=rare.rows + int(rows[0])))
        postings = _Cells(*map(np.concatenate, zip(*parts, strict=True)))
        del parts
        self._postings = postings.where(np.argsort(postings.terms))

    def among_known(self) -> Matrix:
        matrix = self._dense @ self._dense.T
        for rows in _blocks(self._size):
            rare = self._postings.where(
                np.flatnonzero((self._postings.rows >= rows[0]) & (self._postings.rows <= rows[-1]))
            )
            matrix[rows] += self._rare_products(rare._replace(rows=rare.rows - rows[0]), len(rows))
        np.fill_diagonal(matrix, 1)
        return matrix

    def to_known(self, notes: Documents) -> Matrix:
        """A row for each note, a column for each known one."""
        blocks = (self._rows(notes.at(rows), own=0) for rows in _blocks(len(notes.terms)))
        return np.vstack([dense @ self._dense.T + self._rare_products(rare, len(dense)) for dense, rare in blocks])

    def _counts(self, notes: list[Terms]) -> _Cells:
        rows = np.repeat(np.arange(len(notes), dtype=np.int32), [len(terms) for terms in notes])
        ids = np.concatenate([terms["id"] for terms in notes]).astype(np.int32)
        return _Cells(rows, ids, np.concatenate([terms["count"] for terms in notes]).astype(np.float32))

    def _rows(self, notes: Documents, own: int) -> tuple[Matrix, _Cells]:
        """Notes as rows of unit length, in a dense and a sparse half. `own` is 1 if they count in the frequencies."""
        counts, vectors = self._counts(notes.terms), notes.vectors
        frequency = self._frequency[counts.terms].astype(np.int32)
        weights = _REPEATS[counts.values.astype(np.uint8) - 1]
        weights[frequency == own] *= _UNSHARED_TERM
        # Each kind of term in a note is weighed as a text of its own.
        part = counts.rows * len(_SHARES) + (counts.terms >> SLOT_BITS)
        sizes = np.bincount(part, minlength=len(vectors) * len(_SHARES)).reshape(len(vectors), -1)
        shares = np.sqrt(self._shares_of(sizes, vectors)).astype(np.float32)
        values = tf_idf(part, weights, frequency, self._size, smoothed=True) * shares[:, :-1].ravel()[part]

        common = frequency > self._most_rare
        dense = np.zeros((len(vectors), self._width + vectors.shape[1]), np.float32)
        dense[counts.rows[common], self._place[counts.terms[common]]] = values[common]
        dense[:, self._width :] = unit(vectors - self._centre) * shares[:, -1:]
        return dense, counts._replace(values=values).where(~common & (frequency > 0))

    def _shares_of(self, terms: NDArray[np.intp], vectors: Matrix) -> Matrix:
        """Each note's share for each kind of term and, last, for its vector. What it lacks goes to the others."""
        present = np.minimum(terms, 1.0)
        # One link in common is weaker evidence than several.
        present[:, LINKS] = terms[:, LINKS] / (terms[:, LINKS] + 1.5)
        shares = np.column_stack([present * list(_SHARES.values()), vectors.any(axis=1) * _MEANING_SHARE])
        scaled: Matrix = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-9)
        return scaled

    def _rare_products(self, cells: _Cells, height: int) -> Matrix:
        lengths = self._frequency[cells.terms].astype(np.intp)
        # For each cell, the positions of all the postings of its term.
        matches = np.arange(lengths.sum()) + np.repeat(self._place[cells.terms] - np.cumsum(lengths), lengths)
        pairs = np.repeat(cells.rows * self._size, lengths) + self._postings.rows[matches]
        values = np.repeat(cells.values, lengths) * self._postings.values[matches]
        return np.bincount(pairs, values, height * self._size).reshape(height, -1).astype(np.float32)


def _blocks(count: int) -> list[NDArray[np.intp]]:
    """Row numbers, a few at a time: the work on a note's terms takes many times the memory of its result."""
    return np.split(np.arange(count), range(_BLOCK_ROWS, count, _BLOCK_ROWS))
