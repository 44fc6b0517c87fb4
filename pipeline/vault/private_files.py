"""Which of the vault's files are private: by their word or place, by where they came from, or by their source."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pipeline.text.paths import name_of
from pipeline.vault.privacy import Marks, Privacy, read_markers

if TYPE_CHECKING:
    from pipeline.text.links import Resolver
    from pipeline.vault.catalog import Catalog, Entry

_DEPARTURES = "departures"


class Departure(NamedTuple):
    """What was last seen of a file that is no longer at its path."""

    private: bool
    title: str
    digest: str


def note_departures(catalog: "Catalog", entries: Iterable["Entry"]) -> None:
    covers = catalog.vault.privacy.covers
    last_seen = {entry.path: Departure(covers(entry.path, entry.marks), entry.title, entry.digest) for entry in entries}
    catalog.cache.put_many(_DEPARTURES, {path: json.dumps(seen).encode() for path, seen in last_seen.items()})


class PrivateFiles:
    """Judges the vault as the catalog has it now. Each refresh makes a new one, and nothing is worked out unasked."""

    def __init__(self, catalog: "Catalog") -> None:
        self._catalog, self._vault = catalog, catalog.vault
        self._vault.privacy.look_again(self._markers)

    def covers(self, path: str) -> bool:
        return self._is_private_itself(path) or self.has_private_source(path)

    def _is_private_itself(self, path: str) -> bool:
        entry = self._catalog.entries.get(path)
        return path in self.inherited or self.rules.covers(path, entry.marks if entry else Marks())

    def has_private_source(self, path: str) -> bool:
        """Whether a fact was saved from a note that is private, or was when it was last seen."""
        entries = self._catalog.entries
        if not (source := path in entries and entries[path].source):
            return False
        found = source if source in entries else self._resolver.resolve(name_of(source), path)
        return self._is_private_itself(found or source) or source in self.unaccounted

    @cached_property
    def paths(self) -> list[str]:
        everywhere, entries = self.rules.goes_by_place or self.inherited, self._catalog.entries.values()
        suspects = (entry for entry in entries if everywhere or entry.says_private or entry.source)
        return [entry.path for entry in suspects if self.covers(entry.path)]

    @cached_property
    def rules(self) -> Privacy:
        """The vault's `privacy`, which from now on also knows the folders that have moved without a marker."""
        if unmarked := self._inheritance[1]:
            self._vault.privacy.look_again(self._markers, unmarked)
        return self._vault.privacy

    @cached_property
    def inherited(self) -> set[str]:
        """The files that are private for where they came from."""
        return set(self._inheritance[0])

    @property
    def version(self) -> object:
        """Changes with whatever can make a file private without touching it."""
        return self._vault.settings.private, sorted(self.rules.moved), self._inheritance[0], self._vault.folders.version

    @cached_property
    def unaccounted(self) -> set[str]:
        """The paths of notes that have gone, unless they are known not to have been private."""
        last_seen, trail = self.departures(), self._catalog.from_trail
        missing = trail["days"].keys() - self._catalog.entries.keys() - last_seen.keys()
        private = (path for path, seen in last_seen.items() if seen.private or path in self.inherited)
        return {*trail["gone"], *missing, *private}

    def departures(self) -> dict[str, Departure]:
        """Since the last tick, by path."""
        stored = self._catalog.cache.get_all(_DEPARTURES)
        return {path: Departure(*json.loads(seen)) for path, seen in stored.items()}

    def forget_departures(self) -> None:
        if self.departures():
            self._catalog.cache.keep_only(_DEPARTURES, [])

    def _markers(self) -> dict[str, list[str]]:
        return read_markers(self._vault.root, self._catalog.listing.marked)

    @cached_property
    def _inheritance(self) -> tuple[list[str], dict[str, list[str]]]:
        catalog, privacy = self._catalog, self._vault.privacy
        if not (privacy.goes_by_place or catalog.from_trail["keeps"]):
            return [], {}

        def work() -> tuple[list[str], dict[str, list[str]]]:
            from pipeline.vault.inheritance import inherited

            return inherited(catalog)

        return catalog.from_ledger("inherited", (self._vault.settings.private, privacy.marked, catalog.version), work)

    @cached_property
    def _resolver(self) -> "Resolver":
        from pipeline.text.links import Resolver

        return Resolver(self._catalog.entries)
