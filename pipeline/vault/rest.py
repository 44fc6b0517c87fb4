"""Sparing a tick the steps that have found nothing to do in this very vault.

A step goes by the vault, this machine's own files and the hour. One that also goes by the minute, or by anything
outside, says so with `Tick.come_back`. The others would only find nothing to do again.
"""

import json
import os
import re
import sys
from functools import cached_property

from pipeline.text.encoding import fingerprint
from pipeline.vault.catalog import Catalog
from pipeline.vault.listing import Stamp, names_in, stamps_at
from pipeline.vault.privacy import read_markers
from pipeline.vault.tick import LAST_TICK, LOG, STATE_VERSIONS, Tick

_SHELF = "rest"
# What every tick touches, and the catalog's own file, which holds the record of the rest.
_NO_SIGN = rf"/(?:{LAST_TICK}|{LOG}|tick\.lock|running|history\.git|cache-[^/]+|[^/]+-shm)$"


class Rest:
    """Make it before the first step. A tick that changes anything thereby ends the rest that it began."""

    def __init__(self, catalog: Catalog, tick: Tick, *, may_last: bool) -> None:
        self._catalog, self._tick = catalog, tick
        self._key, self._began = "manual" if tick.manual else "scheduled", catalog.vault.now().timestamp()
        self._state = self._state_now() if may_last else ""
        state, since, until = json.loads(catalog.cache.get_all(_SHELF).get(self._key, b'["", 0, {}]'))
        self._until: dict[str, float] = until if state == self._state and since <= self._began else {}
        """For each step, when it must next be taken."""
        self._is_new, self._is_in_doubt = not self._until, False
        self._found: dict[str, float] = {}

    def is_whole(self) -> bool:
        """Whether there is no step to take."""
        return bool(self._until) and all(map(self.spares, self._until))

    def lasts(self) -> bool:
        """Whether all is still as a tick found it that had nothing to do or say. Such a tick is the filer's."""
        if self._until and self._is_in_doubt and not (self._is_quiet() and self._state_now() == self._state):
            self._until = {}
        self._is_in_doubt = False
        return bool(self._until)

    def spares(self, step: str) -> bool:
        return self._catalog.vault.now().timestamp() < self._until.get(step, 0) and self.lasts()

    def after(self, step: str) -> None:
        """Call it when a step has been taken."""
        self._found[step], self._tick.back_at = self._tick.back_at, float("inf")
        self._is_in_doubt = True

    def record(self) -> None:
        """Call it when every step has been taken or spared."""
        if self._is_new and self._is_quiet():
            self._catalog.cache.put_many(
                _SHELF, {self._key: json.dumps([self._state, self._began, self._found]).encode()}
            )

    def _is_quiet(self) -> bool:
        tick = self._tick
        return not (tick.events or tick.problems or tick.cut_short) and tick.seconds_left() > 0

    def _state_now(self) -> str:
        """Where something cannot be read, it is like no other: the steps are then taken, and report it."""
        try:
            return fingerprint(ascii(self._signs()))
        except OSError:
            return os.urandom(8).hex()

    @cached_property
    def _other_files(self) -> dict[str, Stamp]:
        """Installing an extra or another version changes one of the last two."""
        root, listing = self._catalog.vault.root, self._catalog.listing
        return stamps_at(
            [*(f"{root}/{path}" for path in (*listing.attachments, *listing.conflicts)), *sys.path, __file__]
        )

    def _signs(self) -> object:
        catalog, vault = self._catalog, self._catalog.vault
        copies = vault.local.state / STATE_VERSIONS
        own = [f"{folder}/{name}" for folder in vault.local for name in names_in(folder)]
        own += [f"{copies}/{name}" for name in names_in(copies)]
        return (
            (
                f"{vault.now():%F %H %z}",
                vault.settings,
                vault.unknown_settings,
                vault.model,
                vault.ollama_host,
                vault.machine,
                self._tick.settle,
            ),
            (catalog.version, catalog.listing.unreadable, self._other_files),
            # Not through `catalog.private`, which must not judge before the tick has followed what has moved.
            read_markers(vault.root, catalog.listing.marked),
            [(prefix, folder.stamp, folder.names) for prefix, folder in catalog.listing.folders.items()],
            list(os.walk(vault / vault.folders.inbox)),  # The catalog leaves out the drop folder and the archive.
            (ledger := vault.ledger_stamps(), vault.has_read_less_than(ledger)),
            stamps_at(file for file in own if not re.search(_NO_SIGN, file)),
        )
