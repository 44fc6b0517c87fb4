"""A light view of the digests in a vault, whichever machine wrote them, and the project that each belongs to."""

import json
import os
from itertools import takewhile
from operator import attrgetter
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from pipeline.memory.projects import project_for
from pipeline.text.encoding import fingerprint
from pipeline.text.markup import one_line
from pipeline.vault.catalog import Catalog
from pipeline.vault.root import Vault

WRITERS = 16
"""Threads that write at once. The disk commits their files together."""

_PREFIX = "session-"
_SHELF = "sessions"
_NOT_PROJECTS = ("tmp", "root", "home", "Users", "var", "etc", "opt", "usr", "mnt")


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
    """By key, each conversation's digests, the most recently continued last. Reads only those that changed."""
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
    return {key: sorted(copies, key=attrgetter("updated", "path")) for key, copies in by_key.items() if copies}


def _stamp(catalog: Catalog, path: str) -> str:
    return f"{catalog.entries[path].ctime_ns} {catalog.entries[path].size} {path}"


def _row(catalog: Catalog, path: str) -> bytes | None:
    try:
        note = catalog.read(path)
    except OSError:
        return None
    texts = [note.get(key) for key in ("agent", "project", "folder", "vp_started", "vp_updated")]
    return json.dumps([*texts, note.get("vp_days").split()]).encode()


def project_label(vault: Vault, folder: str) -> str:
    """The folder's project or, where it has none, its own name. Empty for a home folder and the like.

    An old conversation names the folder, which may be gone by now.
    """
    if _could_be_here(folder) and (project := project_for(vault, folder)):
        return one_line(project)
    path = PureWindowsPath(folder)  # It reads both kinds of slash.
    names = path.parts[1:] if path.anchor else path.parts
    # Claude Code keeps its worktrees in a hidden folder of the repository.
    visible = list(takewhile(lambda name: not name.startswith("."), names))
    is_home = Path("/", *visible) == Path.home() or (len(visible) == 2 and visible[0] in ("home", "Users"))
    if is_home or not visible or (len(visible) == 1 and visible[0] in (*_NOT_PROJECTS, "~")):
        # Codex keeps them in `~/.codex/worktrees/<id>/<repository>`.
        return one_line("".join(names[names.index("worktrees") + 2 :][:1])) if "worktrees" in names else ""
    return one_line(visible[-1])


def is_plain_folder(vault: Vault, folder: str) -> bool:
    """Whether the folder is here, and is neither a repository nor a project's: ~/Downloads, say."""
    return _could_be_here(folder) and os.path.isdir(folder) and project_for(vault, folder, share=False) is None


def _could_be_here(folder: str) -> bool:
    """Any other, such as one from Windows, would be looked for under the folder that the import runs in."""
    return folder.startswith(("/", "~"))
