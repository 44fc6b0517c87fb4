"""The terms and the vector of each text, worked out once and kept in the cache."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.route.learned.features import TERM, Terms, excerpt_of, prose_of, seems_english, terms_of, title_of
from pipeline.route.learned.types import key_of
from pipeline.search.cache import Cache
from pipeline.services.embeddings import DIMENSIONS, Embedder
from pipeline.vault.notes import Note

# The number changes whenever features.py would give something else for the same text.
_TERMS_SHELF = "route.terms-2"
_VECTORS_SHELF = "route.vectors-2"
_MEANING = np.dtype([("vector", "<f4", DIMENSIONS), ("understood", "?")], align=True)
_SAVED_TOGETHER = 200


class Source(NamedTuple):
    key: str
    name: str
    read: Callable[[], str]

    @classmethod
    def of(cls, name: str, text: str) -> "Source":
        return cls(key_of(name, Note(text).digest), name, lambda: text)


class Documents(NamedTuple):
    terms: list[Terms]
    vectors: NDArray[np.float32]
    """Unit rows; zeros when there is no embedding model."""
    understood: NDArray[np.bool_]
    """Whether a vector stands for the meaning. The model finds all texts of a language other than English alike."""


class _Reading(NamedTuple):
    key: str
    """Of what was really read. A note may have changed or vanished since it was listed."""
    title: str
    excerpt: str


def joined(parts: Sequence[Documents]) -> Documents:
    return Documents(
        [terms for part in parts for terms in part.terms],
        np.vstack([part.vectors for part in parts]),
        np.concatenate([part.understood for part in parts]),
    )


def load_documents(
    sources: Sequence[Source], embedder: Embedder | None, store: Cache | None, *, keep_terms: bool = False
) -> Documents:
    """Terms are large and quick to count, so the cache holds only those of the last call with `keep_terms`."""
    read = cache(_read)
    terms = _kept(store if keep_terms else None, _TERMS_SHELF, sources, read, _count)
    if store and keep_terms and read.cache_info().misses:
        store.keep_only(_TERMS_SHELF, [source.key for source in sources])
    meanings = np.zeros(len(sources), _MEANING)
    if embedder:
        rows = _kept(store, f"{_VECTORS_SHELF} {embedder.name}", sources, read, partial(_embed, embedder))
        meanings = np.frombuffer(b"".join(rows), _MEANING)
    vectors = np.ascontiguousarray(meanings["vector"])
    return Documents([np.frombuffer(data, TERM) for data in terms], vectors, meanings["understood"])


def _read(source: Source) -> _Reading:
    text = source.read()
    return _Reading(Source.of(source.name, text).key, title_of(source.name), excerpt_of(text))


def _count(readings: list[_Reading]) -> list[bytes]:
    return [terms_of(reading.title, reading.excerpt).tobytes() for reading in readings]


def _embed(embedder: Embedder, readings: list[_Reading]) -> list[bytes]:
    texts = [prose_of(reading.title, reading.excerpt) for reading in readings]
    rows = zip(embedder.embed(texts), map(seems_english, texts), strict=True)
    return [np.array(row, _MEANING).tobytes() for row in rows]


def _kept(
    store: Cache | None,
    shelf: str,
    sources: Sequence[Source],
    read: Callable[[Source], _Reading],
    work: Callable[[list[_Reading]], list[bytes]],
) -> list[bytes]:
    known = store.get_many(shelf, [source.key for source in sources]) if store else {}
    missing = list({source.key: source for source in sources if source.key not in known}.values())
    for start in range(0, len(missing), _SAVED_TOGETHER):
        batch = missing[start : start + _SAVED_TOGETHER]
        readings = [read(source) for source in batch]
        made = work(readings)
        if store:
            store.put_many(shelf, {reading.key: value for reading, value in zip(readings, made, strict=True)})
        known.update(zip((source.key for source in batch), made, strict=True))
    return [known[source.key] for source in sources]
