"""Keeping the search index up to date: words at once, vectors as time allows."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from pipeline.search.catalog import Catalog
from pipeline.search.filters import NEVER_INDEXED
from pipeline.search.store import Store
from pipeline.search.vectors import Vectors, unembedded
from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from pipeline.vault.scan import Stamp
from pipeline.vault.tick import Tick

if TYPE_CHECKING:
    from pipeline.search.documents import Document

_EMBEDDING_SECONDS = 45
"""Of a tick that comes every ten minutes."""
_LARGEST_BY_HAND = 1_000_000
_BATCH_BYTES = 500_000
"""Of one transaction, which is as long as another process has to wait."""


class Counts(NamedTuple):
    notes: int
    updated: int
    without_vectors: int


def index_step(vault: Vault, catalog: Catalog, tick: Tick) -> None:
    """A person who is waiting for a run is not waiting for vectors, or for the words of a huge note.

    Scheduled ticks do both, and any search does the second.
    """
    stamps = stamps_of(catalog)
    with closing(Store(vault.local.cache)) as store:
        if not store.cache.is_kept:
            tick.problem("search", _cannot_write(vault))
        elif tick.manual:
            update_words(vault, store, stamps, tick, largest=_LARGEST_BY_HAND)
        elif not update_words(vault, store, stamps, tick).unwritten:
            _update_vectors(store, tick, min(_EMBEDDING_SECONDS, tick.seconds_left() / 2))


def reindex(vault: Vault, catalog: Catalog, tick: Tick, *, vectors: bool = True) -> Counts:
    with closing(Store(vault.local.cache)) as store:
        stamps = stamps_of(catalog)
        update = update_words(vault, store, stamps, tick)
        if update.unwritten or not store.cache.is_kept:
            raise VaultError(_cannot_write(vault))
        if vectors:
            _update_vectors(store, tick, math.inf)
        return Counts(len(stamps), len(update.written), len(unembedded(store)))


def _cannot_write(vault: Vault) -> str:
    return f"the search index cannot be written: {vault.local.cache} is read-only, full or locked"


def stamps_of(catalog: Catalog) -> dict[str, Stamp]:
    return {path: entry[1:4] for path, entry in catalog.entries.items() if entry.kind not in NEVER_INDEXED}


class Update(NamedTuple):
    written: list[str]
    unwritten: list[str]
    """The index could not take these."""


def update_words(
    vault: Vault, store: Store, stamps: Mapping[str, Stamp], tick: Tick, *, largest: float = math.inf
) -> Update:
    """Make the store hold exactly these files. Those of more than `largest` bytes are left as they were."""
    stored = store.stamps()
    stale = [path for path, stamp in stamps.items() if stored.get(path) != stamp and stamp[2] <= largest]
    if (gone := stored.keys() - stamps.keys()) and not store.write([], gone):
        return Update([], stale)
    written: list[str] = []
    for batch in _batches(tick.each("Indexing words", stale), stamps):
        if not store.write(_documents(vault, batch, stamps)):
            return Update(written, stale[len(written) :])
        written += batch
    return Update(written, [])


def _batches(paths: Iterable[str], stamps: Mapping[str, Stamp]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for path in paths:
        batch.append(path)
        size += stamps[path][2]
        if size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _documents(vault: Vault, paths: Sequence[str], stamps: Mapping[str, Stamp]) -> list[tuple[str, Stamp, "Document"]]:
    from pipeline.search.documents import document_of

    documents = []
    for path in paths:
        try:
            text = vault.read_text(path) if stamps[path][2] <= layout.MAX_FILE_BYTES else None
        except OSError:
            continue  # The catalog reports it, and the next run tries again.
        if text is not None:
            documents.append((path, stamps[path], document_of(path, text)))
    return documents


def _update_vectors(store: Store, tick: Tick, seconds: float) -> None:
    if seconds <= 0 or not (waiting := unembedded(store)):
        return
    from pipeline.services.embeddings import load_embedder

    if embedder := load_embedder(download=True):
        end = time.monotonic() + seconds
        vectors = Vectors(store, embedder)
        # Opening may have thrown out another model's vectors.
        waiting = unembedded(store)
        vectors.fill(takewhile(lambda _: time.monotonic() < end, tick.each("Computing vectors", waiting)))
        if not unembedded(store):
            vectors.forget_left_over()
