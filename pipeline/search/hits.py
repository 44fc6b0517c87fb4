"""Turning matches into hits that pass the filters and the sharing boundary."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from pipeline.search.boundary import DERIVED_KINDS, Boundary
from pipeline.search.catalog import Catalog, Entry
from pipeline.search.filters import Filters
from pipeline.search.indexing import update_words
from pipeline.search.matching import Match
from pipeline.search.originals import original_stamps
from pipeline.search.passages import Passage
from pipeline.search.store import Indexed, Store
from pipeline.search.terms import Question
from pipeline.search.vectors import Nearness
from pipeline.vault.tick import Tick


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


class Search:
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
