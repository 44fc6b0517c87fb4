"""Folders outside the vault that the settings name. They are read, and never changed."""

import os
from pathlib import Path

from pipeline.normalize import formats
from pipeline.normalize.waiting import Found, is_copy_of, walk
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed
from pipeline.vault.machine import app_folders
from pipeline.vault.records import Dropped
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

_UP_TO_DATE = "normalize.external"


def external_files(vault: Vault, tick: Tick) -> list[Found]:
    found: dict[Path, Found] = {}
    if not vault.settings.inbox.external:
        return []
    own, local = vault.root.resolve(), app_folders()
    # A folder as wide as the home folder holds the vault, the cache and the bot's token.
    ours = {str(path.resolve()) for path in (own, local.cache, local.state)}
    for setting in filter(None, (setting.rstrip("/") for setting in vault.settings.inbox.external)):
        folder = (vault.root / os.path.expanduser(setting)).resolve()
        if folder.is_relative_to(own):
            tick.problem(f"external:{setting}", f"the external folder {setting} is inside the vault, and is not read")
            continue
        files = walk(folder, setting, tick, lambda _, location: location in ours or os.path.islink(location))
        for path, file, stamp in files:
            found.setdefault(file, Found(path, file, stamp, "external", setting))
    return list(found.values())


def not_yet_taken(catalog: Catalog, found: list[Found]) -> list[Found]:
    """The ledger knows what was taken, by content. The cache only saves reading each file on every tick."""
    readable = {ascii((file.path, file.stamp)): file for file in found if file.size and formats.has_reader(file.name)}
    checked = catalog.cache.get_all(_UP_TO_DATE)
    doubtful = {key: file for key, file in readable.items() if key not in checked}
    if not doubtful:
        return []
    originals = _latest_originals(catalog.vault)
    taken = {key: b"" for key, file in doubtful.items() if _is_version(file, originals.get(file.path, ""))}
    catalog.cache.keep_only(_UP_TO_DATE, readable)
    catalog.cache.put_many(_UP_TO_DATE, taken)
    return [file for key, file in doubtful.items() if key not in taken]


def _latest_originals(vault: Vault) -> dict[str, str]:
    """For each file, its version that was taken last. Empty while any of its links is unsettled."""
    originals: dict[str, str] = {}
    for record in vault.ledger.of(Dropped):
        name, original = record.name, record.original
        originals |= record.enclosed
        originals[name] = "" if record.outcome == "retry" or record.more else original
    return originals


def _is_version(file: Found, original: str) -> bool:
    try:
        return bool(original) and file.size <= layout.MAX_FILE_BYTES and is_copy_of(original, file.read())
    except (Changed, OSError):  # Taking it will meet the same failure, and report it.
        return False
