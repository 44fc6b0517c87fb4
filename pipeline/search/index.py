"""Keeping the search index up to date: words at once, vectors as time allows.

Credentials are masked first, so none can be found or shown. Archived originals have an index of their own, made when
first asked for.
"""

import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import takewhile
from stat import S_ISREG
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from zlib import crc32

from pipeline.search.query import NEVER_INDEXED
from pipeline.search.store import Store
from pipeline.text.encoding import fingerprint
from pipeline.text.paths import name_of
from pipeline.vault import attached, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import Folders
from pipeline.vault.listing import Stamp, stamp_of
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

if TYPE_CHECKING:
    from pipeline.search.vectors import PassageVectors

Item = TypeVar("Item")

_EMBEDDING_SECONDS = 45
"""Of a tick that comes every ten minutes."""
_LARGEST_BY_HAND = 1_000_000
_BATCH_BYTES = 500_000
"""Of one transaction, which is as long as another process has to wait."""

_TEXT = (".md", ".markdown", ".txt", ".text", ".vtt", ".srt", ".csv", ".html", ".htm")


class Counts(NamedTuple):
    notes: int
    updated: int
    without_vectors: int


def index_step(catalog: Catalog, tick: Tick) -> None:
    """A person who is waiting for a run is not waiting for vectors, or for the words of a huge note or a whole vault.

    Scheduled ticks do both, and any search does the second.
    """
    vault = catalog.vault
    stamps = stamps_of(catalog)
    with closing(Store(vault.local.cache)) as store:
        _remove_points(catalog, store, stamps, tick)
        if not store.cache.is_kept:
            tick.problem("search", _cannot_write(vault))
        elif tick.manual:
            if not tick.puts_off(len(stamps) - len(store.stamps())):
                update_words(vault, store, stamps, tick, largest=_LARGEST_BY_HAND)
        elif not update_words(vault, store, stamps, tick).unwritten:
            _update_vectors(catalog, store, tick, min(_EMBEDDING_SECONDS, tick.seconds_left() / 2))
        if vault.settings.qdrant.location or store.stamps() != stamps or (not tick.manual and store.unembedded()):
            tick.come_back()


def reindex(catalog: Catalog, tick: Tick, *, vectors: bool = True) -> Counts:
    vault = catalog.vault
    with closing(Store(vault.local.cache)) as store:
        stamps = stamps_of(catalog)
        update = update_words(vault, store, stamps, tick)
        if update.unwritten or not store.cache.is_kept:
            raise VaultError(_cannot_write(vault))
        if vectors:
            _remove_points(catalog, store, stamps, tick, always=True)
            _update_vectors(catalog, store, tick, math.inf)
        return Counts(len(stamps), len(update.written), len(store.unembedded()))


def _cannot_write(vault: Vault) -> str:
    return f"the search index cannot be written: {vault.local.cache} is read-only, full or locked"


def stamps_of(catalog: Catalog) -> dict[str, Stamp]:
    """A note is also stale when the text of its attachments has changed."""
    stamps = {path: entry[1:4] for path, entry in catalog.entries.items() if entry.kind not in NEVER_INDEXED}
    written = attached.versions(catalog.vault)
    for path, (saved, changed, size) in stamps.items() if written else ():
        stamps[path] = saved, changed ^ written.get(fingerprint(catalog.entries[path].id), 0), size
    if catalog.vault.folders.version:  # A note's words include its project, and depend on its kind.
        for path, (saved, changed, size) in stamps.items():
            entry = catalog.entries[path]
            stamps[path] = saved, changed ^ crc32(f"{entry.kind} {entry.project}".encode()), size
    return stamps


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
    if not stale:
        return Update([], [])
    from pipeline.search.documents import documents_at

    written: list[str] = []
    batches = _batches(tick.each("Indexing words", stale), stamps)
    read = ((batch, documents_at(vault, batch, stamps)) for batch in batches)
    for batch, documents in _ahead(read) if sum(stamps[path][2] for path in stale) > _BATCH_BYTES else read:
        if not store.write(documents):
            return Update(written, stale[len(written) :])
        written += batch
    return Update(written, [])


def _ahead(items: Iterator[Item]) -> Iterator[Item]:
    """A thread makes each while the one before it is in use: masking needs Python, and SQLite does not."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        coming = [thread.submit(next, items, None) for _ in range(2)]
        while (item := coming.pop(0).result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item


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


def _update_vectors(catalog: Catalog, store: Store, tick: Tick, seconds: float) -> None:
    if seconds > 0 and store.unembedded() and (vectors := passage_vectors(catalog, store, download=True)):
        end = time.monotonic() + seconds
        # Asked again, as opening may have thrown out another model's vectors.
        vectors.fill(takewhile(lambda _: time.monotonic() < end, tick.each("Computing vectors", store.unembedded())))
    if seconds > 0 and catalog.vault.settings.qdrant.location:
        _add_points(catalog, store, tick, seconds)


def _remove_points(
    catalog: Catalog, store: Store, stamps: Mapping[str, Stamp], tick: Tick, *, always: bool = False
) -> None:
    if catalog.vault.settings.qdrant.location:
        from pipeline.search.points import remove_points

        remove_points(catalog, store, stamps, tick, always=always)
    else:
        store.drop_vectors(store.points())


def _add_points(catalog: Catalog, store: Store, tick: Tick, seconds: float) -> None:
    from pipeline.search.points import add_points, notes_to_move

    if notes_to_move(catalog, store, stamps_of(catalog), tick):
        # A note may have been made private while the vectors were computed.
        catalog.vault.reload()
        catalog.refresh()
        if catalog.vault.settings.qdrant.location:
            add_points(catalog.vault, store, notes_to_move(catalog, store, stamps_of(catalog), tick), tick, seconds)


def passage_vectors(catalog: Catalog, store: Store, *, download: bool) -> "PassageVectors | None":
    """Loads numpy only where there is a model to use it."""
    from pipeline.services.embeddings import open_vectors

    if not (cache := open_vectors(catalog.cache, download=download)):
        return None
    from pipeline.search.vectors import PassageVectors

    return PassageVectors(catalog.vault, store, cache)


def is_text_original(folders: Folders, path: str) -> bool:
    return (
        path.startswith(f"{folders.archive}/")
        and path.lower().endswith(_TEXT)
        and not layout.is_transient(name_of(path))
        and not layout.is_conflict_copy(path)
    )


def original_stamps(vault: Vault) -> dict[str, Stamp]:
    stamps = {}
    for folder, _, names in os.walk(vault / vault.folders.archive):
        prefix = os.path.relpath(folder, vault.root)
        for path in (f"{prefix}/{name}" for name in names if is_text_original(vault.folders, f"{prefix}/{name}")):
            with suppress(OSError, UnicodeEncodeError):
                path.encode()
                if S_ISREG((found := os.lstat(vault / path)).st_mode):
                    stamps[path] = stamp_of(found)
    return stamps
