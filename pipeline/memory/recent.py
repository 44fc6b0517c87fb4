"""A project's latest conversations. An agent that ran out of quota left no handoff, but it has a digest."""

import os
from contextlib import suppress
from datetime import timedelta

from pipeline.memory.projects import project_spelling
from pipeline.memory.sharing import read_shared
from pipeline.vault import layout
from pipeline.vault.markup import one_line
from pipeline.vault.root import Vault

_DAYS = 7
_MOST_SHOWN = 3
_MOST_READ = 15


def recent_sessions(vault: Vault, project: str) -> list[str]:
    """A line for each, newest first."""
    since, spelt = (vault.now() - timedelta(days=_DAYS)).date().isoformat(), project_spelling(vault)
    lines = []
    for path in _newest_digests(vault, months={since[:7], f"{vault.now():%Y-%m}"}):
        note = read_shared(vault, path)
        if note and spelt(note.get("project")) == project and (updated := note.get("vp_updated")) >= since:
            when = updated[:16].replace("T", " ")
            lines.append(one_line(f"{when}, {note.get('agent')}: {note.get('title')[:200]} ({path})"))
    return sorted(lines, reverse=True)[:_MOST_SHOWN]


def _newest_digests(vault: Vault, months: set[str]) -> set[str]:
    """By name, which starts with the day it began, and by last change, since an old conversation may have gone on."""
    changed: dict[str, float] = {}
    for month in months:
        for folder in (vault / layout.SESSIONS).glob(f"*/{month}"):
            prefix = folder.relative_to(vault.root).as_posix()
            with suppress(OSError), os.scandir(folder) as entries:
                changed |= {f"{prefix}/{entry.name}": entry.stat().st_mtime for entry in entries}
    paths = [path for path in changed if layout.is_markdown(path) and not layout.is_conflict_copy(path)]
    return {path for key in (layout.name_of, changed.__getitem__) for path in sorted(paths, key=key)[-_MOST_READ:]}
