"""A vector for each passage, stored as one row of bytes for each note, and compared all at once."""

from __future__ import annotations

import re
from collections.abc import Iterable
from hashlib import blake2b
from typing import TYPE_CHECKING

from pipeline.search.store import Store

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pipeline.services.embeddings import Embedder

MOST_PASSAGES = 400
"""Of one note: about 200 kB. The rest of a longer one is found by its words."""

_KEY_BYTES = 8
_MOST_BLOCKS = 100
"""Then all is loaded afresh, which also lets go of the vectors of notes that have changed."""
# A unit vector's components stay well under a half, so a byte each holds them with no loss that ranking can see.
_SCALE = 254
_UNSPOKEN = r"\]\([^()\s]*\)|</?[a-zA-Z][^<>\n]*>"


def unembedded(store: Store) -> list[int]:
    """The notes that have no vectors yet, newest first."""
    query = "SELECT id FROM notes WHERE id NOT IN (SELECT note FROM vectors) ORDER BY mtime_ns DESC"
    return [note for (note,) in store.db.execute(query)]


def has_vectors(store: Store) -> bool:
    return bool(store.db.execute("SELECT 1 FROM vectors LIMIT 1").fetchall())


class Vectors:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        self._store = store
        self._embedder = embedder
        self._question: tuple[str, NDArray[np.float32]] | None = None
        self._loaded_serial = 0
        self._blocks: list[tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float32]]] = []
        if store.db.execute("SELECT 1 FROM vectors WHERE model != ? LIMIT 1", (embedder.name,)).fetchall():
            with store.cache.writing():
                store.db.execute("DELETE FROM vectors WHERE model != ?", (embedder.name,))

    def fill(self, notes: Iterable[int]) -> None:
        """A passage that an edit or a move left as it was keeps its vector."""
        db, known = self._store.db, self._left_over()
        for note in notes:
            texts = self._texts(note)
            keys = [blake2b(text.encode(), digest_size=_KEY_BYTES).digest() for text in texts]
            new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
            made = dict(zip(new, self._embed(list(new.values())), strict=True))
            row = (note, self._embedder.name, b"".join(keys), b"".join(made.get(key) or known[key] for key in keys))
            with self._store.cache.writing():
                db.execute("INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?, ?, ?)", row)

    def forget_left_over(self) -> None:
        with self._store.cache.writing():
            self._store.db.execute("DELETE FROM vectors WHERE note NOT IN (SELECT id FROM notes)")

    def _left_over(self) -> dict[bytes, bytes]:
        query = """
            SELECT keys, rows FROM vectors
            WHERE note IN (SELECT note FROM vectors WHERE note NOT IN (SELECT id FROM notes))
        """
        found = {}
        for keys, rows in self._store.db.execute(query):
            count = len(keys) // _KEY_BYTES
            for n in range(count):
                width = len(rows) // count
                found[keys[n * _KEY_BYTES : (n + 1) * _KEY_BYTES]] = rows[n * width : (n + 1) * width]
        return found

    def _texts(self, note: int) -> list[str]:
        indexed = self._store.note(note)
        if indexed is None:
            return []
        # A fact's title is a file name with ids in it, which would only blur the meaning.
        title = "" if indexed.status else indexed.title
        spoken = (re.sub(_UNSPOKEN, " ", text) for _, _, text in self._store.passages(note, count=MOST_PASSAGES))
        return [" ".join(f"{title} {text}".replace("\\", "").split()) for text in spoken]

    def _embed(self, texts: list[str]) -> list[bytes]:
        return [(row * _SCALE).round().clip(-127, 127).astype("int8").tobytes() for row in self._embedder.embed(texts)]

    def nearness(self, text: str) -> Nearness | None:
        """To the vectors that are loaded. It does not touch the store, so another thread may call it."""
        import numpy as np

        if not self._blocks:
            return None
        if self._question is None or self._question[0] != text:
            self._question = text, self._embedder.embed([text])[0] / _SCALE
        notes, counts, blocks = zip(*self._blocks, strict=True)
        # Not `@`: its threads go on spinning for longer than the whole search takes.
        cosines = [np.einsum("ij,j->i", rows, self._question[1]) for rows in blocks]
        return Nearness(np.concatenate(notes), np.concatenate(counts), np.concatenate(cosines))

    def load(self) -> bool:
        """Only what was stored since the last call, so a server pays little for an edit. Tells whether any was."""
        import numpy as np

        from pipeline.services.embeddings import DIMENSIONS

        if len(self._blocks) > _MOST_BLOCKS:
            self._blocks, self._loaded_serial = [], 0
        query = "SELECT serial, note, rows FROM vectors WHERE serial > ? AND +model = ? AND length(rows) ORDER BY 1"
        if new := self._store.db.execute(query, (self._loaded_serial, self._embedder.name)).fetchall():
            serials, notes, blobs = zip(*new, strict=True)
            rows = np.frombuffer(b"".join(blobs), np.int8).reshape(-1, DIMENSIONS).astype(np.float32)
            self._blocks.append((np.array(notes), np.array(list(map(len, blobs))) // DIMENSIONS, rows))
            self._loaded_serial = serials[-1]
        return bool(new)


class Nearness:
    """How near the passages of each note are to one question."""

    def __init__(self, notes: NDArray[np.int64], counts: NDArray[np.int64], cosines: NDArray[np.float32]) -> None:
        import numpy as np

        self._notes, self._counts, self._cosines = notes, counts, cosines
        self._starts = np.cumsum(counts) - counts
        best = np.maximum.reduceat(cosines, self._starts)
        order = np.argsort(-best, kind="stable")
        self.by_note: dict[int, float] = dict(zip(notes[order].tolist(), best[order].tolist(), strict=True))
        """The cosine of each note's nearest passage, nearest first."""

    def nearest_passage(self, note: int) -> int:
        place = (self._notes == note).argmax()
        return int(self._cosines[self._starts[place] :][: self._counts[place]].argmax())
