"""The terms and the vector of each text, worked out once and kept in the cache."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.route.learned.features import TERM, Terms, excerpt_of, prose_of, seems_english, terms_of, title_of
from pipeline.search.cache import Cache
from pipeline.services.embeddings import DIMENSIONS, Embedder
from pipeline.vault.text import fingerprint

# The number changes whenever features.py would give something else for the same text.
_TERMS_SHELF = "router-terms-2"
_VECTORS_SHELF = "router-vectors-2"
_MEANING = np.dtype([("vector", "<f4", DIMENSIONS), ("understood", "?")], align=True)
_SAVED_TOGETHER = 200


class Source(NamedTuple):
    key: str
    name: str
    read: Callable[[], str]

    @classmethod
    def of(cls, name: str, text: str) -> "Source":
        return cls(fingerprint(f"{name}\n{text}"), name, lambda: text)


class Documents(NamedTuple):
    terms: list[Terms]
    vectors: NDArray[np.float32]
    """Unit rows; zeros when there is no embedding model."""
    understood: NDArray[np.bool_]
    """Whether a vector stands for the meaning. The model finds all texts of a language other than English alike."""


def joined(parts: Sequence[Documents]) -> Documents:
    return Documents(
        [terms for part in parts for terms in part.terms],
        np.vstack([part.vectors for part in parts]),
        np.concatenate([part.understood for part in parts]),
    )


def load_documents(sources: Sequence[Source], embedder: Embedder | None, store: Cache | None) -> Documents:
    @cache
    def written(source: Source) -> tuple[str, str]:
        return title_of(source.name), excerpt_of(source.read())

    def count(missing: list[Source]) -> list[bytes]:
        return [terms_of(*written(source)).tobytes() for source in missing]

    def embed(model: Embedder, missing: list[Source]) -> list[bytes]:
        texts = [prose_of(*written(source)) for source in missing]
        rows = zip(model.embed(texts), map(seems_english, texts), strict=True)
        return [np.array(row, _MEANING).tobytes() for row in rows]

    terms = [np.frombuffer(data, TERM) for data in _kept(store, _TERMS_SHELF, sources, count)]
    meanings = np.zeros(len(sources), _MEANING)
    if embedder:
        rows = _kept(store, f"{_VECTORS_SHELF} {embedder.name}", sources, partial(embed, embedder))
        meanings = np.frombuffer(b"".join(rows), _MEANING)
    return Documents(terms, np.ascontiguousarray(meanings["vector"]), meanings["understood"])


def _kept(
    store: Cache | None, shelf: str, sources: Sequence[Source], work: Callable[[list[Source]], list[bytes]]
) -> list[bytes]:
    known = store.get_many(shelf, [source.key for source in sources]) if store else {}
    missing = list({source.key: source for source in sources if source.key not in known}.values())
    for start in range(0, len(missing), _SAVED_TOGETHER):
        batch = missing[start : start + _SAVED_TOGETHER]
        made = dict(zip((source.key for source in batch), work(batch), strict=True))
        if store:
            store.put_many(shelf, made)
        known |= made
    return [known[source.key] for source in sources]
