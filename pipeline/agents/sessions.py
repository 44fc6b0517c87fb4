"""A light view of the digests in a vault, whichever machine wrote them. Reads only those that changed."""

import json
from typing import NamedTuple

from pipeline.text.encoding import fingerprint
from pipeline.vault.catalog import Catalog

WRITERS = 16
"""Threads that write at once. The disk commits their files together."""

_PREFIX = "session-"
_SHELF = "sessions"


class Session(NamedTuple):
    path: str
    agent: str
    project: str
    folder: str
    started: str
    updated: str
    days: list[str]


def session_key(agent: str, identifier: str) -> str:
    return fingerprint(f"{agent} {identifier}")


def note_id(key: str, machine: str) -> str:
    return f"{_PREFIX}{key}-{machine}"


def checksum(text: str) -> str:
    """Tells whether a person has edited what we wrote. Blind to white space, which editors tidy on their own."""
    return fingerprint("".join(text.split()), 8)


def digest_paths(catalog: Catalog) -> dict[str, dict[str, str]]:
    """Each conversation's digests, by key and then by machine. A copy that the person made yields to the original."""
    entries = [entry for entry in catalog.entries.values() if entry.id.startswith(_PREFIX)]
    paths: dict[str, dict[str, str]] = {}
    for entry in sorted(entries, key=lambda entry: (entry.kind != "session", len(entry.path), entry.path)):
        key, _, machine = entry.id.removeprefix(_PREFIX).partition("-")
        paths.setdefault(key, {}).setdefault(machine, entry.path)
    return paths


def sessions(catalog: Catalog) -> dict[str, list[Session]]:
    """By key, each conversation's digests, the most recently continued last."""
    paths = digest_paths(catalog)
    wanted = {path: _stamp(catalog, path) for by_machine in paths.values() for path in by_machine.values()}
    stored = catalog.cache.get_all(_SHELF)
    fresh = {stamp: row for path, stamp in wanted.items() if stamp not in stored and (row := _row(catalog, path))}
    catalog.cache.put_many(_SHELF, fresh)
    if stored.keys() - set(wanted.values()):
        catalog.cache.keep_only(_SHELF, wanted.values())
    rows = stored | fresh
    found = {path: Session(path, *json.loads(rows[stamp])) for path, stamp in wanted.items() if stamp in rows}
    by_key = {key: [found[path] for path in by_machine.values() if path in found] for key, by_machine in paths.items()}
    return {key: sorted(copies, key=_recency) for key, copies in by_key.items() if copies}


def _recency(session: Session) -> tuple[str, str]:
    return session.updated, session.path


def _stamp(catalog: Catalog, path: str) -> str:
    return f"{catalog.entries[path].ctime_ns} {catalog.entries[path].size} {path}"


def _row(catalog: Catalog, path: str) -> bytes | None:
    try:
        note = catalog.read(path)
    except OSError:
        return None
    texts = [note.get(key) for key in ("agent", "project", "folder", "vp_started", "vp_updated")]
    return json.dumps([*texts, note.get("vp_days").split()]).encode()
