"""What each of this machine's sessions has been served, so that nothing is put before an agent twice."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress

from pipeline.memory.register import write_lightly
from pipeline.text.encoding import fingerprint
from pipeline.vault.root import Vault

_FOLDER = "served"
_KEPT_SECONDS = 30 * 86_400


class Served:
    """A session without an id is always new."""

    def __init__(self, vault: Vault, session: str) -> None:
        self._file = vault.local.cache / _FOLDER / fingerprint(session) if session else None
        self.has_prompted = False
        self.had: set[str] = set()
        """The ids of facts, and the paths of notes."""
        with suppress(OSError, ValueError, TypeError):
            if self._file:
                self.has_prompted, had = json.loads(self._file.read_bytes())
                self.had = set(had)

    def keep(self, had: Iterable[str], *, has_prompted: bool) -> None:
        if self._file:
            write_lightly(self._file, [has_prompted, sorted(had)])  # Losing it only repeats a fact.


def forget_old_sessions(vault: Vault) -> None:
    with suppress(OSError):
        for file in (vault.local.cache / _FOLDER).iterdir():
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()
