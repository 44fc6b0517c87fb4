"""How alike texts are, and which of them belong together: TF-IDF and clustering, for filing and for themes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
Numbers = NDArray[np.int32]


def unit(vectors: Matrix) -> Matrix:
    """Each row at length 1, or else zero."""
    scaled: Matrix = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return scaled


def tf_idf(texts: Numbers, weights: Matrix, uses: Numbers, total: int, *, smoothed: bool = False) -> Matrix:
    """A value for each term of each text, such that a text's values have length 1.

    For each of those terms: the number of its text, its weight there, and how many of `total` texts use it.
    `smoothed` makes less of a rare term, with which filing is more precise and themes are less so.
    """
    counts = np.arange(total + 1)
    rarity = 1 + np.log((1 + total) / (1 + counts)) if smoothed else np.log(1 + total / counts.clip(1))
    values: Matrix = weights * rarity.astype(np.float32)[uses]
    values /= np.sqrt(np.bincount(texts, values * values))[texts]
    return values


def tight_groups(alike: Matrix, least: float, fewest: int) -> list[list[int]]:
    """Rows whose mean cosine reaches `least`, the largest group first: average linkage. Uses up the matrix."""
    groups = [[row] for row in range(len(alike))]
    np.fill_diagonal(alike, -np.inf)
    while alike.max(initial=-np.inf) >= least:
        kept, gone = divmod(int(alike.argmax()), len(alike))
        sizes = len(groups[kept]), len(groups[gone])
        alike[kept] = alike[:, kept] = (alike[kept] * sizes[0] + alike[gone] * sizes[1]) / sum(sizes)
        alike[gone] = alike[:, gone] = -np.inf
        groups[kept], groups[gone] = groups[kept] + groups[gone], []
    return sorted((sorted(group) for group in groups if len(group) >= fewest), key=len, reverse=True)


def loose_groups(alike: Matrix, least: float, fewest: int) -> Iterator[list[int]]:
    """Rows around a centre, the nearest first. They need not be like each other, so fewer are left over.

    Uses up the matrix.
    """
    alike[alike < least] = 0
    while alike.any():
        centre = alike.sum(axis=1).argmax()
        near = np.argsort(-alike[centre], kind="stable")[: np.count_nonzero(alike[centre])]
        if len(near) < fewest:
            return
        yield near.tolist()
        alike[near] = alike[:, near] = 0
