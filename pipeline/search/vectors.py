"""The vectors of every passage, compared with a question all at once.

They come from the vector cache. The index has them again as one row for each note, which loads four times as fast.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pipeline.search.store import Store, spoken
from pipeline.services.embeddings import DIMENSIONS, SCALE, VectorCache, unpacked

MOST_PASSAGES = 400
"""Of one note: about 200 kB. The rest of a longer one is found by its words."""

_MOST_BLOCKS = 100
"""Then all is loaded afresh, which also lets go of the vectors of notes that have changed."""


class PassageVectors:
    def __init__(self, store: Store, cache: VectorCache) -> None:
        self._store = store
        self._cache = cache
        self._model = cache.embedder.name
        self._loaded_serial = 0
        self._blocks: list[tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float32]]] = []
        if store.db.execute("SELECT 1 FROM vectors WHERE model != ? LIMIT 1", (self._model,)).fetchall():
            with store.cache.writing():
                store.db.execute("DELETE FROM vectors WHERE model != ?", (self._model,))

    def fill(self, notes: Iterable[int]) -> None:
        # Another process may have removed the note meanwhile.
        query = "INSERT OR IGNORE INTO vectors SELECT NULL, id, ?, ? FROM notes WHERE id = ?"
        for note in notes:
            rows = self._cache.packed(self._texts(note))
            with self._store.cache.writing():
                self._store.db.execute(query, (self._model, rows, note))

    def _texts(self, note: int) -> list[str]:
        indexed = self._store.note(note)
        if indexed is None:
            return []
        return [spoken(indexed, passage) for passage in self._store.passages(note, count=MOST_PASSAGES)]

    def nearness(self, text: str) -> Nearness | None:
        self._load()
        if not self._blocks:
            return None
        question = self._cache.embedder.embed([text])[0] / SCALE
        notes, counts, blocks = zip(*self._blocks, strict=True)
        # Not `@`: its threads go on spinning for longer than the whole search takes.
        cosines = [np.einsum("ij,j->i", rows, question) for rows in blocks]
        return Nearness(np.concatenate(notes), np.concatenate(counts), np.concatenate(cosines))

    def _load(self) -> None:
        """Only what was stored since the last call, so a server pays little for an edit."""
        if len(self._blocks) > _MOST_BLOCKS:
            self._blocks, self._loaded_serial = [], 0
        query = "SELECT serial, note, rows FROM vectors WHERE serial > ? AND +model = ? AND length(rows) ORDER BY 1"
        if new := self._store.db.execute(query, (self._loaded_serial, self._model)).fetchall():
            serials, notes, blobs = zip(*new, strict=True)
            rows = unpacked(b"".join(blobs))
            self._blocks.append((np.array(notes), np.array(list(map(len, blobs))) // DIMENSIONS, rows))
            self._loaded_serial = serials[-1]


class Nearness:
    """How near the passages of each note are to one question."""

    def __init__(self, notes: NDArray[np.int64], counts: NDArray[np.int64], cosines: NDArray[np.float32]) -> None:
        self._notes, self._counts, self._cosines = notes, counts, cosines
        self._starts = np.cumsum(counts) - counts
        best = np.maximum.reduceat(cosines, self._starts)
        order = np.argsort(-best, kind="stable")
        self.by_note: dict[int, float] = dict(zip(notes[order].tolist(), best[order].tolist(), strict=True))
        """The cosine of each note's nearest passage, nearest first."""

    def nearest_passage(self, note: int) -> int:
        place = (self._notes == note).argmax()
        return int(self._cosines[self._starts[place] :][: self._counts[place]].argmax())
