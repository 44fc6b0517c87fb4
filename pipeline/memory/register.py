"""A row for each small file in a few folders, cached so that a hook need not read thousands of them.

It is a plain file rather than part of the SQLite cache, which a tick may have locked. Every row is checked against its
file's stamp, so an edit by hand counts at once.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from pipeline.vault import files, layout
from pipeline.vault.notes import Note
from pipeline.vault.root import Vault
from pipeline.vault.scan import Stamp, scan

Row = Sequence[Any]

HOOK_READS = 300
"""With an empty cache a hook reads this many files, and leaves the rest to the next hook or tick."""

_WORTH_SAVING = 20
_LARGEST_BYTES = 1_000_000


class Register:
    """`rows` holds `describe(path, note, modified)` by path; `unread` lists the files beyond `most_reads`."""

    def __init__(
        self,
        vault: Vault,
        name: str,
        folders: Sequence[str],
        describe: Callable[[str, Note, float], Row],
        most_reads: int | None = None,
    ) -> None:
        self._vault, self._describe = vault, describe
        self._file = vault.local.cache / f"{name}-1.json"
        self._stamps: dict[str, Stamp] = {}
        self.rows: dict[str, Row] = {}
        cached, stale = self._cached(), []
        for folder in folders:
            changed = []
            for path, stamp in _stamps(vault, folder).items():
                self._stamps[path] = stamp
                if (entry := cached.get(path)) and tuple(entry[0]) == stamp:
                    self.rows[path] = entry[1]
                else:
                    changed.append(path)
            stale.append(sorted(changed, key=self._stamps.__getitem__, reverse=True))
        # Each folder's newest come first, so that a large folder does not crowd out a small one.
        queue = [path for _, path in sorted(pair for paths in stale for pair in enumerate(paths))]
        self.unread = [] if most_reads is None else queue[most_reads:]
        for path in queue[:most_reads]:
            self.read(path)
        if len(queue) >= _WORTH_SAVING:
            self._save()

    def read(self, path: str) -> Row | None:
        try:
            note = Note(self._vault.read_text(path) or "")
        except OSError:
            return None
        self.rows[path] = self._describe(path, note, self._stamps[path][0] / 1e9)
        return self.rows[path]

    def _cached(self) -> dict[str, Any]:
        try:
            found = json.loads(self._file.read_bytes())
        except (OSError, ValueError):
            return {}
        return found if isinstance(found, dict) else {}

    def _save(self) -> None:
        entries = {path: (self._stamps[path], row) for path, row in self.rows.items()}
        with suppress(OSError):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            files.put(self._file, json.dumps(entries, separators=(",", ":")), mode=0o600)


def _stamps(vault: Vault, folder: str) -> dict[str, Stamp]:
    if (vault / folder).is_symlink() or not (vault / folder).is_dir():
        return {}
    notes = scan(vault / folder).notes
    return {
        f"{folder}/{name}": stamp
        for name, stamp in notes.items()
        if stamp[2] <= _LARGEST_BYTES and name not in (layout.INDEX, "LATEST.md")
    }
