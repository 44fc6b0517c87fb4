"""Copies of each STATE.md as the ticks saw it, since an agent's shell can overwrite one. They stay on this machine."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.root import Vault
from pipeline.vault.tick import STATE_VERSIONS

NEWEST = 50
DAYS = 30
"""Besides the newest, the last version of so many days is kept, so that a burst of overwrites pushes out no old one."""
LARGEST_BYTES = 1_000_000

_NAME = re.compile(r"(\d+)-(\d{4}-\d\d-\d\d)-(\d\d)(\d\d)(-private)?\.md")


class Version(NamedTuple):
    number: int
    """The order, which a clock that was set back could not give."""
    day: str
    time: str
    private: bool
    file: Path


def kept_projects(vault: Vault) -> list[str]:
    """Also those that have been renamed or deleted since."""
    return sorted(folder.name for folder in _folder(vault).glob("*/"))


def versions_of(vault: Vault, project: str) -> list[Version]:
    """Newest first."""
    folder = _folder(vault) / project
    names = filter(None, map(_NAME.fullmatch, os.listdir(folder) if folder.is_dir() else ()))
    found = (Version(int(name[1]), name[2], f"{name[3]}:{name[4]}", bool(name[5]), folder / name[0]) for name in names)
    return sorted(found, reverse=True)


def keep_states(catalog: Catalog) -> None:
    """Part of the tick. What it keeps is the present version, so the copy exists before anything replaces it."""
    vault = catalog.vault
    for project in vault.projects():
        entry = catalog.entries.get(vault.project_file(project, layout.STATE))
        if entry and entry.size <= LARGEST_BYTES and not catalog.is_unreadable(entry.path):
            _keep(catalog, project, entry.path)


def _keep(catalog: Catalog, project: str, path: str) -> None:
    vault = catalog.vault
    data, kept = files.read(vault / path), versions_of(vault, project)
    if data is None or (kept and files.read(kept[0].file) == data):
        return
    _folder(vault).mkdir(mode=0o700, parents=True, exist_ok=True)
    name = f"{kept[0].number + 1 if kept else 1}-{vault.now():%Y-%m-%d-%H%M}{'-private' * catalog.is_private(path)}.md"
    files.create_missing(_folder(vault) / project / name, data)
    kept = versions_of(vault, project)
    last_of_day = {version.day: version for version in reversed(kept)}
    for version in set(kept[NEWEST:]).difference(sorted(last_of_day.values())[-DAYS:]):
        version.file.unlink(missing_ok=True)


def _folder(vault: Vault) -> Path:
    return vault.local.state / STATE_VERSIONS
