"""The vectors of every passage, compared with a question all at once.

They come from the vector cache. The index has them again as one row for each note, which loads four times as fast.
Where Qdrant is used, most of those rows have moved there; see `points`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from io import BytesIO
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from pipeline.search.store import Store, spoken
from pipeline.services.embeddings import DIMENSIONS, SAVED_TOGETHER, SCALE, VectorCache, unpacked
from pipeline.vault.root import Vault

MOST_PASSAGES = 400
"""Of one note: about 200 kB. The rest of a longer one is found by its words."""

_UNPACKED_TOGETHER = 256 * DIMENSIONS
_MOST_BLOCKS = 100
"""Then all is loaded afresh, which also lets go of the vectors of notes that have changed."""


class PassageVectors:
    def __init__(self, vault: Vault, store: Store, cache: VectorCache) -> None:
        self._vault = vault
        self._store = store
        self._cache = cache
        self._model = cache.embedder.name
        self._loaded_serial = 0
        self._blocks: list[tuple[NDArray[np.int64], NDArray[np.int64], bytearray]] = []
        if store.db.execute("SELECT 1 FROM vectors WHERE model != ? LIMIT 1", (self._model,)).fetchall():
            with store.cache.writing():
                store.db.execute("DELETE FROM vectors WHERE model != ?", (self._model,))

    def fill(self, notes: Iterable[int]) -> None:
        """Many notes at a time: the few passages of one would leave a thread idle."""
        batch: dict[int, list[str]] = {}
        for note in notes:
            batch[note] = self._texts(note)
            if len(batch) + sum(map(len, batch.values())) >= SAVED_TOGETHER:
                self._add(batch)
                batch = {}
        if batch:
            self._add(batch)

    def _add(self, texts: Mapping[int, list[str]]) -> None:
        packed = BytesIO(self._cache.packed([text for own in texts.values() for text in own]))
        rows = [(self._model, packed.read(len(own) * DIMENSIONS), note) for note, own in texts.items()]
        with self._store.cache.writing():
            # Another process may have removed a note meanwhile.
            self._store.db.executemany(
                "INSERT OR IGNORE INTO vectors SELECT NULL, id, ?, ? FROM notes WHERE id = ?", rows
            )

    def _texts(self, note: int) -> list[str]:
        indexed = self._store.note(note)
        if indexed is None:
            return []
        return [spoken(indexed, passage) for passage in self._store.passages(note, count=MOST_PASSAGES)]

    def nearness(self, text: str) -> Nearness | None:
        self._load()
        points = self._store.points()
        if not (self._blocks or points):
            return None
        question = self._cache.embedder.embed([text])[0] / SCALE
        by_note: dict[int, float] = {}
        for notes, counts, rows in self._blocks:
            best = np.maximum.reduceat(_cosines(rows, question), np.cumsum(counts) - counts)
            by_note.update(zip(notes.tolist(), best.tolist(), strict=True))
        if points:
            from pipeline.search.points import scores_in_qdrant

            by_note |= scores_in_qdrant(self._vault, points, question.tolist())
        return Nearness(by_note, lambda note: self._nearest_passage(note, question)) if by_note else None

    def _nearest_passage(self, note: int, question: NDArray[np.float32]) -> int:
        packed = self._store.own_vectors(note) or self._cache.packed(self._texts(note), most_new=0)
        return int(_cosines(packed, question).argmax()) if packed else 0

    def _load(self) -> None:
        """Only what was stored since the last call, so a server pays little for an edit."""
        if len(self._blocks) > _MOST_BLOCKS:
            self._blocks, self._loaded_serial = [], 0
        query = "SELECT serial, note, rows FROM vectors WHERE serial > ? AND +model = ? AND length(rows) ORDER BY 1"
        notes, counts, packed = [], [], bytearray()
        for serial, note, rows in self._store.db.execute(query, (self._loaded_serial, self._model)):
            notes.append(note)
            counts.append(len(rows) // DIMENSIONS)
            packed += rows
            newest = serial
        if notes:
            self._blocks.append((np.array(notes), np.array(counts), packed))
            self._loaded_serial = newest


def _cosines(packed: bytes | bytearray, question: NDArray[np.float32]) -> NDArray[np.float32]:
    """A few rows at a time, since unpacked they take four times the memory."""
    parts = (packed[start : start + _UNPACKED_TOGETHER] for start in range(0, len(packed), _UNPACKED_TOGETHER))
    # Not `@`: its threads go on spinning for longer than the whole search takes.
    return np.concatenate([np.einsum("ij,j->i", unpacked(part), question) for part in parts])


class Nearness:
    """How near the passages of each note are to one question."""

    def __init__(self, by_note: Mapping[int, float], nearest_passage: Callable[[int], int]) -> None:
        self.by_note = dict(sorted(by_note.items(), key=itemgetter(1), reverse=True))
        """The cosine of each note's nearest passage, nearest first."""
        self.nearest_passage = nearest_passage
