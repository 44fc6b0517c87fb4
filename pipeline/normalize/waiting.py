"""Find what waits to be taken, and tell whether it has stopped changing."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from pipeline.text.encoding import fingerprint
from pipeline.text.paths import folder_of, name_of
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed, reason_of
from pipeline.vault.listing import Stamp, stamp_of
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick, drop_trouble

STAGE = "normalize"

_FIRST_SEEN = "normalize.first-seen"


@dataclass(frozen=True)
class Found:
    """A regular file that may be a drop. `path` is vault-relative, or starts with an external folder's setting."""

    path: str
    file: Path
    stamp: Stamp
    origin: Literal["incoming", "inbox", "external", "review"]
    root: str
    """The folder that was searched."""

    @property
    def name(self) -> str:
        return name_of(self.path)

    @property
    def top_folder(self) -> str:
        """The folder that it was dropped in or with; empty if it lies loose."""
        top, slash, _ = self.path[len(self.root) + 1 :].partition("/")
        return top if slash else ""

    @property
    def size(self) -> int:
        return self.stamp[2]

    def is_unchanged(self) -> bool:
        try:
            return stamp_of(self.file.lstat()) == self.stamp
        except OSError:
            return False

    def read(self) -> bytes:
        """Raises Changed unless these are the bytes that were seen to be still."""
        if not self.is_unchanged():
            raise Changed(self.path)
        data = self.file.read_bytes()
        if not self.is_unchanged():
            raise Changed(self.path)
        return data


def is_copy_of(original: str, data: bytes) -> bool:
    """Whether an archived original holds these bytes, going by the fingerprint in its name."""
    return f".{fingerprint(data, 12)}" in name_of(original)


def walk(folder: Path, path: str, tick: Tick, skip: Callable[[str, str], bool]) -> Iterator[tuple[str, Path, Stamp]]:
    """The regular files under a folder, except where `skip(path, location)`. Says what it has to pass over."""
    folders = [(str(folder), path)]
    while folders:
        location, prefix = folders.pop()
        try:
            with os.scandir(location) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            report_error(tick, prefix, error)
            continue
        for entry in entries:
            inner = f"{prefix}/{entry.name}"
            # Conflict copies are reported by the health check.
            if layout.is_transient(entry.name) or layout.is_conflict_copy(entry.name) or skip(inner, entry.path):
                continue
            try:
                if entry.is_dir(follow_symlinks=False):
                    folders.append((entry.path, inner))
                elif entry.is_file(follow_symlinks=False):
                    yield inner, Path(entry.path), stamp_of(entry.stat(follow_symlinks=False))
                else:
                    odd = "a symbolic link" if entry.is_symlink() else "not a regular file"
                    tick.problem(drop_trouble(inner), f"{inner} is {odd}, and is left where it is")
            except OSError as error:
                report_error(tick, inner, error)


def report_error(tick: Tick, path: str, error: OSError) -> None:
    reason = reason_of(error)
    tick.problem(drop_trouble(path), f"{path} could not be taken ({reason}), and will be tried again")
    tick.report(STAGE, path, "waiting", reason)


def dropped(catalog: Catalog, tick: Tick) -> list[Found]:
    """The files in the drop folder, then those in the Inbox that are neither held nor notes that we know."""
    vault = catalog.vault
    found = []
    if (vault / vault.folders.incoming).is_dir():
        files = walk(vault / vault.folders.incoming, vault.folders.incoming, tick, lambda *_: False)
        found += [Found(*file, "incoming", vault.folders.incoming) for file in files]
    if (vault / vault.folders.inbox).is_dir():
        held = cache(lambda: vault.trail.held)  # An empty Inbox needs no ledger.
        attached = cache(lambda: _attached_in_inbox(vault))

        def skip(path: str, location: str) -> bool:
            ours = path.startswith(f"{vault.folders.inbox}/_") and os.path.isdir(location)
            return ours or path in held() or path in attached() or _is_known(catalog, path)

        found += [
            Found(*file, "inbox", vault.folders.inbox)
            for file in walk(vault / vault.folders.inbox, vault.folders.inbox, tick, skip)
        ]
    return found


def _attached_in_inbox(vault: Vault) -> set[str]:
    notes = (note for path, note in vault.trail.at.items() if folder_of(path) == vault.folders.inbox)
    return {f"{vault.folders.inbox}/{item}" for note in notes for item in note.attachments}


def _is_known(catalog: Catalog, path: str) -> bool:
    """Whether a note in the Inbox has been taken already, or was moved back there from where it was filed."""
    entry = catalog.entries.get(path)
    known = catalog.vault.trail.notes.get(entry.id) if entry else None
    return path in catalog.vault.trail.at or bool(known and not known.gone and known.path not in catalog.entries)


def settled(catalog: Catalog, tick: Tick, found: list[Found]) -> list[Found]:
    """Those that have been still for long enough. A manual run waits for the ones that need only seconds more."""
    inbox = catalog.vault.settings.inbox
    settle = inbox.settle_seconds if tick.settle is None else tick.settle
    typing = inbox.typing_minutes * 60 if tick.settle is None else 0
    now = catalog.vault.now().timestamp()
    still = _seconds_still(catalog, found, now)
    waits = {}
    for file in found:
        # Typing moves the modification time; a note that was only moved or copied here keeps an old one.
        if file.origin == "inbox" and max(still[file], now - file.stamp[0] / 1e9) < typing:
            continue
        if still[file] >= settle or (tick.manual and file.size and settle - still[file] < tick.seconds_left()):
            waits[file] = settle - still[file]
    if (longest := max(waits.values(), default=0)) <= 0:
        return list(waits)
    time.sleep(longest)
    return [file for file in waits if file.is_unchanged()]


def _seconds_still(catalog: Catalog, found: list[Found], now: float) -> dict[Found, float]:
    """By the change time, which no program can set. Where that lies in the future, by when we first saw it."""
    still = {file: now - file.stamp[1] / 1e9 for file in found}
    if ahead := {ascii((file.path, file.stamp)): file for file, seconds in still.items() if seconds < 0}:
        seen = catalog.cache.get_many(_FIRST_SEEN, ahead)
        since = {key: min(now, float(seen.get(key, now))) for key in ahead}
        catalog.cache.keep_only(_FIRST_SEEN, ahead)
        catalog.cache.put_many(_FIRST_SEEN, {key: repr(moment).encode() for key, moment in since.items()})
        still.update({file: now - since[key] for key, file in ahead.items()})
    return still
