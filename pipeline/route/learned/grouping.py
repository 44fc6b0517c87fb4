"""Finding notes that clearly belong together."""

import numpy as np

from pipeline.route.learned.documents import Documents, joined
from pipeline.route.learned.similarity import Matrix, Space, unit_rows

SMALLEST_GROUP = 3

_ALIKE = 0.24
# Notes on one topic share far less of their wording than of their meaning.
_WORDING_GAIN = 1.8


def tight_groups(notes: Documents, others: Documents) -> list[list[int]]:
    """The largest group first. `others` show which words and which tone are common in this vault."""
    count = len(notes.terms)
    if count < SMALLEST_GROUP:
        return []
    by_wording = Space(joined([notes, others])).among_known()[:count, :count] * _WORDING_GAIN
    vectors = unit_rows(notes.vectors - 0.6 * others.vectors.mean(axis=0))
    groups = _merged(np.where(np.outer(notes.understood, notes.understood), vectors @ vectors.T, by_wording).round(4))
    return sorted((sorted(group) for group in groups if len(group) >= SMALLEST_GROUP), key=len, reverse=True)


def _merged(alike: Matrix) -> list[list[int]]:
    """Average linkage: join the two most similar groups for as long as they are alike enough."""
    groups = [[number] for number in range(len(alike))]
    np.fill_diagonal(alike, -np.inf)
    while alike.max() >= _ALIKE:
        kept, gone = divmod(int(alike.argmax()), len(alike))
        sizes = len(groups[kept]), len(groups[gone])
        alike[kept] = alike[:, kept] = (alike[kept] * sizes[0] + alike[gone] * sizes[1]) / sum(sizes)
        alike[gone] = alike[:, gone] = -np.inf
        groups[kept], groups[gone] = groups[kept] + groups[gone], []
    return groups
