"""Which sessions, imported or seen by a hook, list a file of the vault among those that they changed."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from pipeline.agents.digest import parse_digest
from pipeline.agents.homes import TITLES
from pipeline.agents.sessions import digest_paths
from pipeline.memory.endings import noted_endings
from pipeline.text.paths import fold, name_of
from pipeline.vault.catalog import Catalog


def changed_by(catalog: Catalog, path: str) -> list[str]:
    """Each by its agent and its day alone, since the session may be private."""
    noted = noted_endings(catalog.vault)
    sessions = [(one.agent, datetime.fromtimestamp(one.at), one.folder, one.files) for one in noted]
    for copy in (copy for copies in digest_paths(catalog).values() for copy in copies.values()):
        with suppress(OSError):
            note = catalog.read(copy)
            if fold(name_of(path)) in fold(note.text) and (digest := parse_digest(note)):
                sessions.append((digest.agent, digest.started, digest.folder, digest.files))
    file = os.path.realpath(catalog.vault / path)
    found = ((agent, day) for agent, day, folder, files in sessions if _lists(folder, files, path, file))
    titled = {(TITLES.get(agent, "coding"), day.date()) for agent, day in found}
    return sorted(f"{'an' if title == 'opencode' else 'a'} {title} session of {day}" for title, day in titled)


def _lists(folder: str, files: Sequence[str], path: str, file: str) -> bool:
    """Another machine keeps the vault elsewhere, and on this one the agent may have come through a link."""
    named = (os.path.normpath(os.path.join("/", folder, os.path.expanduser(name))) for name in files)
    return any(fold(one).endswith(fold(f"/{path}")) or fold(os.path.realpath(one)) == fold(file) for one in named)
