"""Search as the command line and the MCP server both use it: always on the vault as it is now."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import date
from itertools import chain, islice, zip_longest
from typing import NamedTuple, Self

from pipeline.search.boundary import DERIVED_KINDS, Boundary
from pipeline.search.catalog import Catalog, Entry
from pipeline.search.filters import Filters
from pipeline.search.indexing import stamps_of, update_words
from pipeline.search.matching import Match
from pipeline.search.originals import original_stamps
from pipeline.search.passages import Passage
from pipeline.search.store import ORIGINALS, Indexed, Store
from pipeline.search.terms import Question
from pipeline.search.vectors import Nearness, Vectors, has_vectors, unembedded
from pipeline.vault.root import Vault
from pipeline.vault.scan import Stamp
from pipeline.vault.tick import Tick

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


class Finder:
    """Up to date when made. A process that lives on calls `refresh` before each search."""

    def __init__(self, vault: Vault, *, meaning: bool = True) -> None:
        self.vault = vault
        self._uses_meaning = meaning
        self._vectors: Vectors | None = None
        self._overflow: Store | None = None
        self._overflowed: set[str] = set()
        self._indexed_version: tuple[int, int] | None = None
        with ExitStack() as opened:
            self.catalog = opened.enter_context(Catalog(vault))
            self._store = opened.enter_context(closing(Store(vault.local.cache)))
            self._store.db.execute(f"PRAGMA busy_timeout = {_WAIT_MILLISECONDS}")
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()
        if self._overflow:
            self._overflow.close()

    def refresh(self) -> None:
        self.vault.reload()
        if self.catalog.refresh():
            self._indexed_version = None

    def _update(self) -> None:
        stamps = stamps_of(self.catalog)
        update = update_words(self.vault, self._store, stamps, Tick())
        # While the index is locked or its disk is full, what was saved since is searched in memory.
        self._overflowed = set(update.unwritten)
        if self._overflowed:
            self._overflow = self._overflow or Store(None)
            update_words(self.vault, self._overflow, {path: stamps[path] for path in update.unwritten}, Tick())
        elif self._uses_meaning and update.written:
            self._embed_newest(update.written, stamps)
        self._indexed_version = self._store.version()

    def _embed_newest(self, paths: Sequence[str], stamps: dict[str, Stamp]) -> None:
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

    def without_vectors(self) -> int:
        return len(unembedded(self._store))

    def search(self, text: str, filters: Filters, limit: int = 10) -> list[Hit]:
        question = Question.parse(text)
        if not question.words:
            return []
        if self._overflowed or self._store.version() != self._indexed_version:
            self._update()
        search = _Search(self.catalog, question, filters, limit)
        with ExitStack() as opened:
            lists = [search.notes(self._store, self._nearness(question), leaving_out=self._overflowed)]
            if self._overflow and self._overflowed:
                lists.append(search.notes(self._overflow, None, leaving_out=set()))
            if filters.archived:
                originals = opened.enter_context(closing(Store(self.vault.local.cache, ORIGINALS)))
                lists.append(search.originals(originals))
            # Scores from different indexes cannot be compared, so the indexes take turns.
            return list(islice(filter(None, chain.from_iterable(zip_longest(*lists))), limit))

    def _nearness(self, question: Question) -> Nearness | None:
        vectors = self._open_vectors() if self._uses_meaning and has_vectors(self._store) else None
        return vectors.nearness(question.text) if vectors else None


class _Search:
    """Turns matches into hits that pass the filters and the sharing boundary."""

    def __init__(self, catalog: Catalog, question: Question, filters: Filters, limit: int) -> None:
        self._catalog = catalog
        self._boundary = Boundary(catalog)
        self._question = question
        self._filters = filters
        self._limit = limit

    def notes(self, store: Store, nearness: Nearness | None, leaving_out: set[str]) -> Iterator[Hit]:
        entries = self._catalog.entries

        def admits(note: Indexed) -> bool:
            entry = entries.get(note.path)
            return (
                entry is not None
                and note.path not in leaving_out
                and self._filters.admit(entry.project, entry.kind, _day_of(entry))
                and (self._filters.private or not self._boundary.hides(note.path))
            )

        for candidate, passage in Match(store, self._question, nearness, admits).ranked(self._limit):
            note, entry = candidate.note, entries[candidate.note.path]
            if entry.kind not in DERIVED_KINDS or self._filters.private or self._is_shared(note.path, passage):
                yield Hit(note.path, note.title, entry.kind, entry.project, _day_of(entry), note.status, *passage)

    def _is_shared(self, path: str, passage: Passage) -> bool:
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
                return notes[0].project, _day_of(notes[0])
            return "", date.fromtimestamp(stamps[original.path][0] // 10**9).isoformat()

        def admits(original: Indexed) -> bool:
            found = origin(original)
            return found is not None and self._filters.admit(found[0], "archive", found[1])

        for candidate, passage in Match(store, self._question, None, admits).ranked(self._limit):
            project, day = origin(candidate.note) or ("", "")
            yield Hit(candidate.note.path, candidate.note.title, "archive", project, day, "", *passage)


def _day_of(entry: Entry) -> str:
    """The date that a note states, else the day it was last saved."""
    return entry.date or date.fromtimestamp(entry.mtime_ns // 10**9).isoformat()
