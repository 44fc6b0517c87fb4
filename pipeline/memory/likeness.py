"""How much each of many short texts bears on another text: by its meaning, and by the rarer words that they share."""

from __future__ import annotations

import math
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from heapq import nlargest
from itertools import accumulate
from typing import TYPE_CHECKING

from pipeline.text.words import FOREIGN_WORDS, STOPWORDS, folded, is_english, is_unspaced, stem, words_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pipeline.services.embeddings import Embedder, VectorCache
    from pipeline.vault.cache import Cache

NEAR, ALIKE = 0.5, 0.85
"""The scores from which two facts may be on one subject, and are in nearly the same words."""

_MOST_WORDS = 60
_FEW_TEXTS = 100
"""Among fewer, every word would look rare."""
_COMMON = 300
"""A word that more texts have tells nothing."""
_WORDS_BESIDE_MEANING = 0.1
_WORDS_BETWEEN_FACTS = 0.25
"""Two facts on one subject share its names more often than a request and a fact do."""
_WORDS_ALONE = 0.9


def stems_of(text: str, most: int | None = _MOST_WORDS) -> list[str]:
    words = (word for word in words_of(text) if word not in STOPWORDS and word not in FOREIGN_WORDS)
    return list(dict.fromkeys(stem(word) for word in words if len(word) > 1 or not word.isascii()))[:most]


class Meanings:
    """The vector cache, if this machine has the model. Each list of texts gets at most `most_new` new vectors."""

    def __init__(self, cache: Cache, most_new: int) -> None:
        self._cache, self._most_new = cache, most_new

    def likeness(self, texts: Sequence[str]) -> Likeness:
        if not texts or not self._vectors:
            return Likeness(texts)
        return Likeness(texts, self._vectors.rows(texts, self._most_new), self._vectors.embedder)

    @cached_property
    def _vectors(self) -> VectorCache | None:
        from pipeline.services.embeddings import open_vectors

        return open_vectors(self._cache, download=False)


class Likeness:
    """Scores are on the scale of a cosine, and unrelated texts get about 0.15. No index is built: a hook asks once.

    `vectors` has a row for each text, of zeros where there is none yet. Such a text goes by its words alone.
    """

    def __init__(
        self, texts: Sequence[str], vectors: NDArray[np.float32] | None = None, embedder: Embedder | None = None
    ) -> None:
        self._texts, self._vectors, self._embedder = texts, vectors, embedder
        self._lacking = set() if vectors is None else set((abs(vectors).sum(axis=1) == 0).nonzero()[0].tolist())
        lines = [text.lower() if text.isascii() else folded(text) for text in texts]
        self._all, self._ends = "\n".join(lines), list(accumulate(len(line) + 1 for line in lines))
        self._holders: dict[str, set[int]] = {}

    @property
    def is_complete(self) -> bool:
        return not self._lacking

    def has_meaning_for(self, text: str) -> bool:
        """To an English model, all text in another language looks alike."""
        return self._vectors is not None and is_english(text, presumed=True)

    def nearest(self, text: str, count: int) -> list[tuple[int, float]]:
        """Indexes with their scores, the nearest first."""
        vector = self._embedder.embed([text])[0] if self._embedder and self.has_meaning_for(text) else None
        return self._nearest(text, vector, _WORDS_BESIDE_MEANING, range(len(self._texts)), count)

    def nearest_among(self, number: int, among: range, count: int) -> list[tuple[int, float]]:
        """To one of the texts."""
        if not among:
            return []
        text = self._texts[number]
        vector = self._vectors[number] if self._vectors is not None and self.has_meaning_for(text) else None
        return self._nearest(text, vector, _WORDS_BETWEEN_FACTS, among, count)

    def _nearest(
        self, text: str, vector: NDArray[np.float32] | None, weight: float, among: range, count: int
    ) -> list[tuple[int, float]]:
        shared = {number: share for number, share in self._shared(text).items() if number in among}
        first = among.start
        if self._vectors is None or vector is None:
            return [(number, _WORDS_ALONE * shared[number]) for number in nlargest(count, shared, shared.__getitem__)]
        import numpy as np

        # Not `@`: its threads go on spinning for longer than the whole hook takes.
        scores = np.einsum("ij,j->i", self._vectors[first : among.stop], vector)
        weighed = [share * (_WORDS_ALONE if number in self._lacking else weight) for number, share in shared.items()]
        scores[[number - first for number in shared]] += weighed
        return [(int(place) + first, float(scores[place])) for place in np.argsort(-scores, kind="stable")[:count]]

    def _shared(self, text: str) -> dict[int, float]:
        """From 0 to 1. A long text shares some word with everything, so it has to share more."""
        stems, total = stems_of(text), max(len(self._texts), _FEW_TEXTS)
        rarities: dict[int, float] = defaultdict(float)
        for holders in map(self._holders_of, stems):
            for number in holders if len(holders) <= _COMMON else ():
                rarities[number] += math.log(total / len(holders)) / math.log(total)
        return {number: min(1, rarity / math.sqrt(max(len(stems), 3))) for number, rarity in rarities.items()}

    def _holders_of(self, root: str) -> set[int]:
        if root not in self._holders:
            if is_unspaced(root):
                starts = [found.start() for found in re.finditer(re.escape(root), self._all)]
            else:
                words = re.finditer(rf"{re.escape(root)}[^\W_]*", self._all)
                starts = [word.start() for word in words if self._is_whole(word) and stem(word[0]) == root]
            self._holders[root] = {bisect(self._ends, start) for start in starts}
        return self._holders[root]

    def _is_whole(self, word: re.Match[str]) -> bool:
        return not self._all[max(word.start() - 1, 0) : word.start()].isalnum()
