"""Search as the command line and the MCP server both use it: on the vault as it is now, within the sharing boundary."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

from pipeline.search.index import original_stamps, passage_vectors, stamps_of, update_words
from pipeline.search.query import Filters, Question
from pipeline.search.rank import Contender, Ranking
from pipeline.search.store import ORIGINALS, Indexed, Passage, Store
from pipeline.search.succession import Pairs
from pipeline.text.dates import day_saved
from pipeline.vault.boundary import Boundary
from pipeline.vault.cache import CacheError, is_damage, surviving_damage
from pipeline.vault.catalog import Catalog
from pipeline.vault.listing import Stamp
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

if TYPE_CHECKING:
    from pipeline.search.vectors import Nearness, PassageVectors

Result = TypeVar("Result")

_MOST_HITS = 1_000_000
_WAIT_MILLISECONDS = 300
_EMBEDDED_AT_ONCE_BYTES = 1000
"""A search computes this much of what was just saved, so that a new fact is found by its meaning too."""


class Hit(NamedTuple):
    path: str
    title: str
    kind: str
    project: str
    date: str
    status: str
    """Of a fact: current, superseded or retired."""
    line: int
    end_line: int
    passage: str
    replaced_by: str = ""
    """Of a current fact: the path of the one that the model thinks has replaced it."""

    @property
    def remark(self) -> str:
        if self.replaced_by:
            return f"probably outdated, see {self.replaced_by}"
        return self.status if self.status in ("superseded", "retired") else ""


class Finder:
    """Opens what it needs on first use and keeps it, so that later searches cost little.

    Given a `catalog`, it searches the vault as that has it, and neither refreshes nor closes it.
    """

    def __init__(self, vault: Vault, *, meaning: bool = True, catalog: Catalog | None = None) -> None:
        self._given = catalog
        self._vault = vault
        self._uses_meaning = meaning
        self._opened = ExitStack()
        self._catalog: Catalog | None = None
        self._vectors: PassageVectors | None = None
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
        if self._given:
            return self._given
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
        return len(self._store.unembedded())

    def _search(self, question: Question, filters: Filters, limit: int) -> list[Hit]:
        catalog = self.catalog()
        if self._overflowed or self._store.version() != self._indexed_version:
            self._update(catalog)
        vectors = self._open_vectors(catalog) if self._store.has_vectors() else None
        nearness = vectors.nearness(question.text) if vectors else None
        search = Search(catalog, question, filters, limit)
        lists = [search.notes(self._store, nearness, leaving_out=self._overflowed)]
        if self._overflowed:
            lists.append(search.notes(self._overflow, None, leaving_out=set()))
        if filters.archived:
            lists.append(search.originals(self._originals))
        # Scores from different indexes cannot be compared, so the indexes take turns.
        return list(islice(filter(None, chain.from_iterable(zip_longest(*lists))), limit))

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

    def _update(self, catalog: Catalog) -> None:
        stamps = stamps_of(catalog)
        update = update_words(self._vault, self._store, stamps, Tick())
        self._overflowed = set(update.unwritten)
        if update.unwritten:
            update_words(self._vault, self._overflow, {path: stamps[path] for path in update.unwritten}, Tick())
        elif (notes := self._newest(update.written, stamps)) and (vectors := self._open_vectors(catalog)):
            vectors.fill(notes)
        self._indexed_version = self._store.version()

    def _newest(self, paths: Sequence[str], stamps: Mapping[str, Stamp]) -> list[int]:
        room, notes = _EMBEDDED_AT_ONCE_BYTES, []
        for path in sorted(paths, key=stamps.__getitem__, reverse=True):
            if (room := room - stamps[path][2]) < 0:
                break
            notes += self._store.ids_of(path)
        return notes

    def _open_vectors(self, catalog: Catalog) -> PassageVectors | None:
        if self._uses_meaning and self._vectors is None:
            self._vectors = passage_vectors(catalog, self._store, download=False)
        return self._vectors


class Search:
    def __init__(self, catalog: Catalog, question: Question, filters: Filters, limit: int) -> None:
        self._catalog = catalog
        self._boundary = Boundary(catalog)
        self._question = question
        self._filters = filters
        self._limit = limit

    def notes(self, store: Store, nearness: Nearness | None, leaving_out: set[str]) -> Iterator[Hit]:
        entries = self._catalog.entries

        def admit(note: Indexed) -> Contender | None:
            entry = entries.get(note.path)
            if (
                not entry
                or note.path in leaving_out
                or not self._filters.admit(entry.project, entry.kind, self._catalog.day_of(entry))
            ):
                return None
            return Contender(note, entry.kind) if self._filters.private or not self._boundary.hides(note.path) else None

        ranking = Ranking(store, self._question, nearness, admit, Pairs(self._catalog.vault))
        for contender, passage in ranking.ranked(self._limit):
            note, entry = contender.note, entries[contender.note.path]
            if self._filters.private or self._is_shared(note.path, passage):
                about = note.title, entry.kind, entry.project, self._catalog.day_of(entry), note.status
                yield Hit(note.path, *about, *passage, contender.replaced_by)

    def _is_shared(self, path: str, passage: Passage) -> bool:
        if not self._boundary.derived_kind(path):
            return True
        lines = (self._catalog.vault.read_text(path) or "").split("\n")
        shown = slice(passage.first_line - 1, passage.last_line)
        return self._boundary.shared_lines(path, lines)[shown] == lines[shown]

    def originals(self, store: Store) -> Iterator[Hit]:
        vault = self._catalog.vault
        stamps = original_stamps(vault)
        update_words(vault, store, stamps, Tick())

        def origin(original: Indexed) -> tuple[str, str] | None:
            """Its project and day, if it may be shown."""
            notes = self._boundary.notes_from(original.path)
            if original.path not in stamps or not (notes or self._filters.private):
                return None
            if notes:
                return notes[0].project, self._catalog.day_of(notes[0])
            return "", day_saved(stamps[original.path][0])

        def admit(original: Indexed) -> Contender | None:
            found = origin(original)
            return (
                Contender(original, "archive") if found and self._filters.admit(found[0], "archive", found[1]) else None
            )

        for contender, passage in Ranking(store, self._question, None, admit).ranked(self._limit):
            project, day = origin(contender.note) or ("", "")
            yield Hit(contender.note.path, contender.note.title, "archive", project, day, "", *passage)
