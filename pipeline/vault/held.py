"""The person's own files in the inbox: those that were there before it was ours, and stay put."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from typing import TYPE_CHECKING

from pipeline.text.paths import name_of
from pipeline.vault import layout
from pipeline.vault.listing import names_in
from pipeline.vault.records import Held, Started
from pipeline.vault.root import Vault
from pipeline.vault.table import is_remembered

if TYPE_CHECKING:
    from pipeline.vault.catalog import Catalog


def in_inbox(vault: Vault) -> list[str]:
    """Every file, however deep, but for our own."""
    inbox = vault.folders.inbox
    names = (name for name in names_in(vault / inbox) if not (layout.is_transient(name) or name in layout.IN_INBOX))
    return _files_of(vault, (f"{inbox}/{name}" for name in names))


def _files_of(vault: Vault, paths: Iterable[str]) -> list[str]:
    """A folder that is hidden, ignored, linked or unreadable stands for all that is in it."""
    pending, found = list(paths), []
    while pending:
        path = pending.pop()
        if not (name_of(path).startswith(".") or vault.folders.ignores(path) or os.path.islink(vault / path)):
            with suppress(OSError):
                pending += [f"{path}/{name}" for name in os.listdir(vault / path)]
                continue
        found.append(path)
    return sorted(found)


def holding(vault: Vault, paths: list[str]) -> Held:
    return Held(paths=paths, stamps=[_stamp(vault, path) for path in paths])


def _stamp(vault: Vault, path: str) -> str:
    """What a rename leaves as it was, in a file of any kind and without reading it."""
    with suppress(OSError):
        status = (vault / path).lstat()
        return f"{int(status.st_mtime)} {status.st_size}"
    return ""


def changes_to_held(catalog: "Catalog") -> list[Held]:
    """The record that brings what is held up to date, if one is needed."""
    vault = catalog.vault
    ledger, inbox = vault.ledger, vault.folders.inbox
    known = max([*ledger.of(Started), *ledger.of(Held)], key=attrgetter("n"), default=None)
    if not (known.inbox == inbox if known else is_remembered(vault.root, vault.folders)):
        return [_in_another_inbox(vault)]
    if not vault.trail.held:
        return []
    last = ledger.of(Held)[-1]
    if len(last.stamps) != len(last.paths):  # Version 0.1.0 held a folder as a whole, with whatever came later.
        return [holding(vault, _files_of(vault, last.paths))]
    renamed = _renamed(catalog, dict(zip(last.paths, last.stamps, strict=True)))
    return [Held(paths=[renamed.get(path, path) for path in last.paths], stamps=last.stamps)] if renamed else []


def _in_another_inbox(vault: Vault) -> Held:
    """It may be full of the person's own notes. One that a tick would have taken long ago tells."""
    trail, inbox = vault.trail, vault.folders.inbox
    unknown = [path for path in in_inbox(vault) if path not in trail.at and path not in trail.held]
    last = next((record.time for record in reversed(vault.ledger.records) if record.inbox != inbox), vault.now())
    before = (last.timestamp() - vault.settings.inbox.typing_minutes * 60) * 1e9
    is_theirs = any((vault / path).lstat().st_mtime_ns < before for path in unknown)
    return holding(vault, _files_of(vault, {*trail.held, *(unknown if is_theirs else ())}))


def _renamed(catalog: "Catalog", stamps: dict[str, str]) -> dict[str, str]:
    """The new path of each held file that has one. One that was edited goes by what was last seen of it."""
    vault = catalog.vault
    gone = [path for path in stamps if path not in catalog.entries and not os.path.lexists(vault / path)]
    new = [path for path in in_inbox(vault) if path not in stamps and path not in vault.trail.at] if gone else []
    last_seen, entries = catalog.private.departures() if new else {}, catalog.entries
    seen, notes = [path for path in gone if path in last_seen], [path for path in new if path in entries]
    passes = (
        ({path: last_seen[path].digest for path in seen}, {path: entries[path].digest for path in notes}),
        ({path: last_seen[path].title for path in seen}, {path: entries[path].title for path in notes}),
        ({path: name_of(path) for path in seen}, {path: name_of(path) for path in notes}),
        ({path: stamps[path] for path in gone}, {path: _stamp(vault, path) for path in new}),
    )
    renamed: dict[str, str] = {}
    for before, after in passes:
        alike, taken = defaultdict(list), set(renamed.values())
        for path in sorted(before.keys() - renamed.keys()):
            alike[before[path]].append(path)
        renamed |= {alike[sign].pop(): path for path, sign in after.items() if alike[sign] and path not in taken}
    return renamed
