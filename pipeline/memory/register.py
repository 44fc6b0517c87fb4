"""A row for each small file in a few folders, cached so that a hook need not read thousands of them.

It is a plain file rather than part of the SQLite cache, which a tick may have locked. A row is checked against its
file's stamp before use, so an edit by hand counts at once.
"""

import json
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.text.paths import is_markdown, name_of
from pipeline.vault import files, layout
from pipeline.vault.listing import stamp_of
from pipeline.vault.root import Vault

Row = Sequence[Any]

HOOK_READS = 300
"""With an empty cache a hook reads this many files, and leaves the rest to the next hook or tick."""

_ALWAYS_CHECKED = 1000
_WORTH_SAVING = 20
_LARGEST_BYTES = 1_000_000
_NOT_ENTRIES = ("index.md", "latest.md", "readme.md", "_template.md")


class Register:
    """`rows` holds `describe(path, note, modified)` by path; `unread` lists the files beyond `most_reads`.

    Once there are thousands, a file whose cached row does not interest `concerns` is left out without being looked at.
    """

    def __init__(
        self,
        vault: Vault,
        name: str,
        folders: Sequence[str],
        describe: Callable[[str, Note, float], Row],
        most_reads: int | None = None,
        concerns: Callable[[Row], bool] | None = None,
    ) -> None:
        self._vault, self._describe = vault, describe
        self._file = vault.local.cache / f"{name}-5.json"
        self._cached = self._load()
        self._concerns = concerns if len(self._cached) > _ALWAYS_CHECKED else None
        self._stamps: dict[str, list[int]] = {}
        self._passed_over: list[str] = []
        self.rows: dict[str, Row] = {}
        # Each folder's newest come first, so that a large folder does not crowd out a small one.
        changed = [path for turn in zip_longest(*map(self._changed_in, folders)) for path in turn if path]
        self.unread = [] if most_reads is None else changed[most_reads:]
        for path in changed[:most_reads]:
            self.read(path)
        if len(changed) >= _WORTH_SAVING or (changed and not concerns and len(self._cached) > _ALWAYS_CHECKED):
            self._save()

    def read(self, path: str) -> Row | None:
        try:
            note = Note(self._vault.read_text(path) or "")
        except OSError:
            return None
        self.rows[path] = self._describe(path, note, self._stamps[path][0] / 1e9)
        return self.rows[path]

    def _changed_in(self, folder: str) -> list[str]:
        """Takes over the cached rows that still hold, and gives the other files, newest first."""
        changed, root = [], self._vault.root
        for path in _files_in(self._vault, folder):
            known_stamp, row = self._cached.get(path, (None, None))
            if row and self._concerns and not self._concerns(row):
                self._passed_over.append(path)
            elif (row or _is_entry(path)) and (stamp := _stamp(f"{root}/{path}")):
                self._stamps[path] = stamp
                if stamp == known_stamp:
                    self.rows[path] = row
                else:
                    changed.append(path)
        return sorted(changed, key=self._stamps.__getitem__, reverse=True)

    def _load(self) -> dict[str, Any]:
        try:
            found = json.loads(self._file.read_bytes())
        except (OSError, ValueError):
            return {}
        return found if isinstance(found, dict) else {}

    def _save(self) -> None:
        entries = {path: self._cached[path] for path in self._passed_over}
        entries |= {path: (self._stamps[path], row) for path, row in self.rows.items()}
        with suppress(OSError):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            files.put(self._file, json.dumps(entries, separators=(",", ":")), mode=0o600)


def _files_in(vault: Vault, folder: str) -> Iterator[str]:
    if vault.is_through_link(folder):
        return
    for parent, subfolders, names in os.walk(vault / folder):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "_"))]
        prefix = os.path.relpath(parent, vault.root)
        yield from (f"{prefix}/{name}" for name in names)


def _is_entry(path: str) -> bool:
    name = name_of(path)
    is_other = name.lower() in _NOT_ENTRIES or layout.is_transient(name) or layout.is_conflict_copy(name)
    return is_markdown(name) and not is_other


def _stamp(file: str) -> list[int] | None:
    """None for a symbolic link, and for a file that is gone or too large."""
    try:
        found = os.lstat(file)
    except OSError:
        return None
    is_small_file = stat.S_ISREG(found.st_mode) and found.st_size <= _LARGEST_BYTES
    return list(stamp_of(found)) if is_small_file else None


def derived(vault: Vault, key: str, text: str, work: Callable[[str], Any]) -> Any:
    """What `work` makes of a text, kept as JSON until the text under this key changes.

    The tick calls it ahead of time, so that a hook parses only what was edited since.
    """
    file, version = vault.local.cache / "derived-1" / fingerprint(key), fingerprint(text)
    with suppress(OSError, ValueError, KeyError):
        return json.loads(file.read_bytes())[version]
    result = work(text)
    write_lightly(file, {version: result})
    return result


def write_lightly(file: Path, value: object) -> None:
    """As JSON, in a folder of the cache. With no flush: a torn file reads as none, and so does one never written."""
    with suppress(OSError):
        file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(value))
