"""The run that a change in a drop folder starts. It files what has arrived, and ends when nothing more does.

Neither launchd nor systemd passes on a change that comes while this run is at work, so it keeps looking by itself.
"""

import time
from collections.abc import Iterator
from contextlib import suppress

from pipeline.normalize.scan import Drop, is_recording, lying_in_drop_folders
from pipeline.run import run_tick
from pipeline.text.encoding import decode, fingerprint
from pipeline.vault import files
from pipeline.vault.root import Vault
from pipeline.vault.tick import DROP_WAITS, FOR_DROPS, INTERVAL_SECONDS, Busy, Tick

QUIET_SECONDS = 8
"""Longer than a tick asks for: a tick seldom meets a pause in a slow copy, but this run meets every one."""
LONGEST_SECONDS = INTERVAL_SECONDS

_LOOK_SECONDS = 0.25
_SLOWEST_WRITER_SECONDS = 60
_TRIED = "watch-tried"


class Arrivals:
    """Each version of a file is worth one try. What is then still there is left to the ten-minute tick."""

    def __init__(self, vault: Vault, quiet: float) -> None:
        self._vault, self._quiet = vault, quiet
        words = decode(files.read(vault.local.state / _TRIED) or b"").split()
        self._tried = dict(zip(words[::2], words[1::2], strict=False))
        self._seen: dict[str, tuple[Drop, float, float]] = {}
        """Each file, when it was first seen, and when it was last seen to change."""
        self.ready: list[Drop] = []
        self.unsettled: list[Drop] = []
        self.left: list[Drop] = []

    def look(self) -> None:
        now, before = time.monotonic(), self._seen
        self._seen, self.ready, self.unsettled, self.left = {}, [], [], []
        for file in lying_in_drop_folders(self._vault):
            was, first, last = before.get(key := fingerprint(file.path), (file, now, now))
            last = last if was == file else now
            self._seen[key] = file, first, last
            if self._tried.get(key) == file.version:
                # Going on with a long recording would hold up the new drop.
                self.left += [file] * is_recording(file.name)
            elif key in self._tried and file.origin == "external":
                self.left.append(file)  # Someone may be editing it, and each pause would become a version.
            elif not file.size:
                is_fresh = abs(time.time() - file.stamp[1] / 1e9) < _SLOWEST_WRITER_SECONDS
                (self.unsettled if is_fresh else self.left).append(file)
            else:
                # What has been changing for long may also pause for long.
                patience = max(self._quiet, min(last - first, _SLOWEST_WRITER_SECONDS))
                (self.ready if now - last >= patience else self.unsettled).append(file)
        # A folder is judged whole, and its notes are filed with their attachments.
        filling = {file.top_folder for file in self.unsettled if file.origin == "incoming" and file.size} - {""}
        self.unsettled += [file for file in self.ready if file.top_folder in filling]
        self.ready = [file for file in self.ready if file.top_folder not in filling]

    def note_tried(self) -> None:
        kept = {key: version for key, version in self._tried.items() if key in self._seen}
        self._tried = kept | {fingerprint(file.path): file.version for file in self.ready}
        with suppress(OSError):  # It only saves tries.
            files.put(self._vault.local.state / _TRIED, "\n".join(map(" ".join, self._tried.items())))


def file_arrivals(vault: Vault, settle: float | None = None) -> Iterator[tuple[Tick, list[str]]]:
    """Each round of filing, with the steps that failed in it."""
    quiet = max(QUIET_SECONDS, vault.settings.inbox.settle_seconds) if settle is None else settle
    arrivals, summons = Arrivals(vault, quiet), vault.local.state / DROP_WAITS
    started = last_needed = time.monotonic()
    while (now := time.monotonic()) - started < LONGEST_SECONDS:
        arrivals.look()
        pause = max(_LOOK_SECONDS, 9 * (time.monotonic() - now))  # A large folder is looked at less often.
        if arrivals.ready:
            if not vault.is_filer:
                return
            tick = Tick(manual=False, settle=settle)
            tick.not_now = {file.path for file in (*arrivals.unsettled, *arrivals.left)}
            try:
                failed = run_tick(vault, tick, FOR_DROPS)
            except Busy:
                summons.touch()
            else:
                arrivals.note_tried()
                yield tick, failed
        if arrivals.ready or arrivals.unsettled:
            last_needed = time.monotonic()
        elif now - last_needed >= quiet:
            # Staying that long catches the files of a folder that came empty, and spaces out runs in a restless one.
            return
        time.sleep(pause)
