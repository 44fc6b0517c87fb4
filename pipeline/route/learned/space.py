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
_BLOCK_ROWS = 64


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

    def __init__(self, known: Documents) -> None:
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
        return _Cells(rows, ids, np.concatenate([terms["count"] for terms in notes]).astype(np.float32))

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
        shares = np.column_stack([present * list(_SHARES.values()), vectors.any(axis=1) * _MEANING_SHARE])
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
