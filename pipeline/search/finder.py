"""Search as the command line and the MCP server both use it: always on the vault as it is now."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Self, TypeVar

from pipeline.search.cache import CacheError, is_damage, surviving_damage
from pipeline.search.catalog import Catalog
from pipeline.search.filters import Filters
from pipeline.search.hits import Hit, Search
from pipeline.search.indexing import stamps_of, update_words
from pipeline.search.store import ORIGINALS, Store
from pipeline.search.terms import Question
from pipeline.search.vectors import Nearness, Vectors, has_vectors, unembedded
from pipeline.vault.root import Vault
from pipeline.vault.scan import Stamp
from pipeline.vault.tick import Tick

Result = TypeVar("Result")

_MOST_HITS = 1_000_000
_WAIT_MILLISECONDS = 300
_EMBEDDED_AT_ONCE_BYTES = 1000
"""A search computes this much of what was just saved, so that a new fact is found by its meaning too."""


class Finder:
    """Opens what it needs on first use and keeps it, so that later searches cost little."""

    def __init__(self, vault: Vault, *, meaning: bool = True) -> None:
        self._vault = vault
        self._uses_meaning = meaning
        self._opened = ExitStack()
        self._catalog: Catalog | None = None
        self._vectors: Vectors | None = None
        self._indexed_version: tuple[int, int] | None = None
        self._overflowed: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()
        self._catalog = self._vectors = self._indexed_version = None
        for name in ("_store", "_overflow", "_originals"):
            vars(self).pop(name, None)

    def surviving_damage(self, work: Callable[[], Result]) -> Result:
        """Do work that uses this finder. If a cache file proves damaged, start again with new ones."""

        def attempt() -> Result:
            try:
                return work()
            except CacheError as error:
                if is_damage(error):
                    self.close()
                raise

        return surviving_damage(self._vault.local.cache, attempt)

    def catalog(self) -> Catalog:
        """The files and the settings as they are at this moment."""
        self._vault.reload()
        if self._catalog is None:
            self._catalog = self._opened.enter_context(Catalog(self._vault))
        elif self._catalog.refresh():
            self._indexed_version = None
        return self._catalog

    def search(self, text: str, filters: Filters, limit: int = 10) -> list[Hit]:
        question, limit = Question.parse(text), min(limit, _MOST_HITS)
        return self.surviving_damage(lambda: self._search(question, filters, limit)) if question.words else []

    def without_vectors(self) -> int:
        return len(unembedded(self._store))

    def _search(self, question: Question, filters: Filters, limit: int) -> list[Hit]:
        catalog, nearness = self._catalog_and_nearness(question.text)
        if self._overflowed or self._store.version() != self._indexed_version:
            self._update(stamps_of(catalog))
        vectors = self._open_vectors() if self._uses_meaning and has_vectors(self._store) else None
        if vectors and vectors.load():
            nearness = vectors.nearness(question.text)
        search = Search(catalog, question, filters, limit)
        lists = [search.notes(self._store, nearness, leaving_out=self._overflowed)]
        if self._overflowed:
            lists.append(search.notes(self._overflow, None, leaving_out=set()))
        if filters.archived:
            lists.append(search.originals(self._originals))
        # Scores from different indexes cannot be compared, so the indexes take turns.
        return list(islice(filter(None, chain.from_iterable(zip_longest(*lists))), limit))

    def _catalog_and_nearness(self, text: str) -> tuple[Catalog, Nearness | None]:
        """Looking for changed files is half of a server's search, so the model works meanwhile."""
        if self._vectors is None:
            return self.catalog(), None
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            nearness = pool.submit(self._vectors.nearness, text)
            return self.catalog(), nearness.result()

    @cached_property
    def _store(self) -> Store:
        store = self._opened.enter_context(closing(Store(self._vault.local.cache)))
        store.db.execute(f"PRAGMA busy_timeout = {_WAIT_MILLISECONDS}")
        return store

    @cached_property
    def _overflow(self) -> Store:
        """While the index is locked or its disk is full, what was saved since is searched in memory."""
        return self._opened.enter_context(closing(Store(None)))

    @cached_property
    def _originals(self) -> Store:
        return self._opened.enter_context(closing(Store(self._vault.local.cache, ORIGINALS)))

    def _update(self, stamps: Mapping[str, Stamp]) -> None:
        update = update_words(self._vault, self._store, stamps, Tick())
        self._overflowed = set(update.unwritten)
        if update.unwritten:
            update_words(self._vault, self._overflow, {path: stamps[path] for path in update.unwritten}, Tick())
        elif self._uses_meaning:
            self._embed_newest(update.written, stamps)
        self._indexed_version = self._store.version()

    def _embed_newest(self, paths: Sequence[str], stamps: Mapping[str, Stamp]) -> None:
        room, notes = _EMBEDDED_AT_ONCE_BYTES, []
        for path in sorted(paths, key=stamps.__getitem__, reverse=True):
            if (room := room - stamps[path][2]) < 0:
                break
            notes += self._store.ids_of(path)
        if notes and (vectors := self._open_vectors()):
            vectors.fill(notes)

    def _open_vectors(self) -> Vectors | None:
        from pipeline.services.embeddings import load_embedder

        if self._vectors is None and (embedder := load_embedder(download=False)):
            self._vectors = Vectors(self._store, embedder)
        return self._vectors
