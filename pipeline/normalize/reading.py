"""Reading files within a tick: the time that slow readers share, and where they keep their progress."""

import shutil
import sys
import time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.normalize.abilities import ability_for
from pipeline.normalize.scan import extension_of
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

if TYPE_CHECKING:
    from pipeline.normalize.kinds import Conversion
    from pipeline.normalize.kinds.addresses import LinkList

_SHARE_OF_A_TICK = 0.5
_PROGRESS_KEPT_SECONDS = 7 * 24 * 3600


class Readers:
    def __init__(self, vault: Vault, tick: Tick) -> None:
        self._progress = vault.local.cache / "progress"
        self._stop = time.monotonic() + tick.seconds_left() * _SHARE_OF_A_TICK
        self._ability_for = cache(ability_for)
        self._has_read = False

    def convert(self, name: str, data: bytes) -> "Conversion | LinkList":
        """Raises Unconvertible or NotYet."""
        from pipeline.normalize import kinds

        self._has_read = True
        return kinds.convert(kinds.Original(name, data, stop=self._stop, progress_in=self._progress))

    def ability(self, name: str) -> str:
        return self._ability_for(extension_of(name))

    def close(self) -> None:
        if capped := sys.modules.get("pipeline.normalize.kinds.capped"):
            capped.release()
        for folder in self._progress.glob("*") if self._has_read else ():
            if _is_abandoned(folder):
                shutil.rmtree(folder, ignore_errors=True)


def _is_abandoned(folder: Path) -> bool:
    return folder.is_dir() and time.time() - folder.stat().st_mtime > _PROGRESS_KEPT_SECONDS
