"""Which imported sessions list a file of the vault among those that they changed."""

import os
from contextlib import suppress

from pipeline.agents.digest import Digest, parse_digest
from pipeline.agents.homes import TITLES
from pipeline.agents.sessions import digest_paths
from pipeline.text.paths import fold, name_of
from pipeline.vault.catalog import Catalog


def changed_by(catalog: Catalog, path: str) -> list[str]:
    """Each by its agent and its day alone, since the session may be private."""
    found = set()
    for copies in digest_paths(catalog).values():
        for copy in copies.values():
            with suppress(OSError):
                note = catalog.read(copy)
                digest = parse_digest(note) if fold(name_of(path)) in fold(note.text) else None
                if digest and _lists(digest, path, os.path.realpath(catalog.vault / path)):
                    found.add(f"a {TITLES.get(digest.agent, 'coding')} session of {digest.started:%Y-%m-%d}")
    return sorted(found)


def _lists(digest: Digest, path: str, file: str) -> bool:
    """Another machine keeps the vault elsewhere, and on this one the agent may have come through a link."""
    named = (os.path.normpath(os.path.join("/", digest.folder, os.path.expanduser(name))) for name in digest.files)
    return any(fold(one).endswith(fold(f"/{path}")) or fold(os.path.realpath(one)) == fold(file) for one in named)
