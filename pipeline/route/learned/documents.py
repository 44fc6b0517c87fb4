"""The terms and the vector of each text, worked out once and kept in the cache."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.route.learned.features import TERM, Terms, excerpt_of, prose_of, terms_of, title_of
from pipeline.search.cache import Cache
from pipeline.services.embeddings import DIMENSIONS, Embedder
from pipeline.vault.text import fingerprint

# The number changes whenever features.py would give something else for the same text.
_TERMS_SHELF = "router-terms-1"
_VECTORS_SHELF = "router-vectors-1"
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


def joined(parts: Sequence[Documents]) -> Documents:
    return Documents([terms for part in parts for terms in part.terms], np.vstack([part.vectors for part in parts]))


def load_documents(sources: Sequence[Source], embedder: Embedder | None, store: Cache | None) -> Documents:
    @cache
    def written(source: Source) -> tuple[str, str]:
        return title_of(source.name), excerpt_of(source.read())

    def count(missing: list[Source]) -> list[bytes]:
        return [terms_of(*written(source)).tobytes() for source in missing]

    terms = [np.frombuffer(data, TERM) for data in _kept(store, _TERMS_SHELF, sources, count)]
    if embedder is None:
        return Documents(terms, np.zeros((len(sources), DIMENSIONS), np.float32))

    def embed(missing: list[Source]) -> list[bytes]:
        return [row.tobytes() for row in embedder.embed([prose_of(*written(source)) for source in missing])]

    rows = _kept(store, f"{_VECTORS_SHELF} {embedder.name}", sources, embed)
    return Documents(terms, np.frombuffer(b"".join(rows), np.float32).reshape(-1, DIMENSIONS))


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
