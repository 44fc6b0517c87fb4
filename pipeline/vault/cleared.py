"""The notes that the last tick found shared, so that a hook can tell as much of one without listing the vault.

A note's line holds only while its file, the ledger and the `private` patterns are as they were. It is a short cut
alone: of a note that has no line, or a stale one, the catalog is asked.
"""

import os
from typing import TYPE_CHECKING

from pipeline.text.paths import folder_of
from pipeline.vault import files, layout
from pipeline.vault.listing import Stamp, stamp_of
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.vault.catalog import Catalog

_FILE = "cleared-1"


def list_cleared(catalog: "Catalog") -> None:
    from pipeline.vault.boundary import Boundary

    vault = catalog.vault
    terms, file = _terms(vault), vault.local.cache / _FILE
    if not catalog.cache.is_kept or (file.exists() and catalog.cache.is_done(_FILE, (terms, catalog.version))):
        return
    if vault.has_read_less_than(vault.ledger_stamps()):
        return
    catalog.refresh()
    boundary = Boundary(catalog)
    # These turn private with another file, while they themselves stay as they are.
    lines = (
        _line(path, entry[1:4])
        for path, entry in catalog.entries.items()
        if not (entry.source or entry.kind == "draft" or boundary.derived_kind(path) or vault.folders.is_waiting(path))
        and not boundary.hides(path)
    )
    files.put(file, terms + b"".join(lines))
    catalog.cache.mark_done(_FILE, (terms, catalog.version))


def is_cleared(vault: Vault, path: str) -> bool:
    """A folder is if a note in it is."""
    listed = files.read(vault.local.cache / _FILE) or b""
    if not listed.startswith(_terms(vault) + b"\0"):
        return False
    if os.path.isdir(vault / path):
        path += "/" + os.fsdecode(listed.partition(os.fsencode(f"\0{path}/"))[2].partition(b"\0")[0])
    folder = path
    while folder := folder_of(folder):
        if os.path.lexists(vault / folder / layout.MARKER):
            return False
    return os.path.isfile(vault / path) and _line(path, stamp_of(os.stat(vault / path))) in listed


def is_withheld(vault: Vault, path: str) -> bool:
    """Also knows of a note that is private only for where it came from, as `read_shared` does not."""
    if is_cleared(vault, path):
        return False
    from pipeline.vault.boundary import Boundary
    from pipeline.vault.catalog import Catalog

    with Catalog(vault) as catalog:
        return Boundary(catalog).hides(path)


def _terms(vault: Vault) -> bytes:
    return ascii((list(vault.settings.private), vault.folders.version, [*vault.ledger_stamps().items()])).encode()


def _line(path: str, stamp: Stamp) -> bytes:
    return os.fsencode(f"\0{path}\0{stamp}")
