"""A scratch copy of a vault, for a dry run."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline.vault import layout
from pipeline.vault.listing import scan
from pipeline.vault.machine import Local
from pipeline.vault.root import Vault


@contextmanager
def rehearsal(vault: Vault) -> Iterator[Vault]:
    """A copy of the vault with local folders of its own, and so without Telegram. Filed attachments are empty."""
    with tempfile.TemporaryDirectory(prefix="vaultpipe-") as folder:
        scratch = Path(folder)
        copy = Vault(
            scratch / "vault",
            model=vault.model_override,
            local=Local(scratch / "cache", scratch / "state"),
        )
        copy.clock = vault.clock
        listing = scan(vault.folders, vault.root)
        waiting = [str(file.relative_to(vault.root)) for file in (vault / vault.folders.incoming).rglob("*")]
        ledger = [str(file.relative_to(vault.root)) for file in (vault / vault.folders.ledger).glob("*")]
        markers = [f"{folder}/{layout.MARKER}" for folder in listing.marked]
        for project in vault.projects():
            (copy / vault.folders.of_project(project)).mkdir(parents=True)
        for path in (*listing.notes, *listing.attachments, *listing.ignored, *waiting, *ledger, *markers):
            whole = (
                path in listing.notes
                or path in (layout.SETTINGS, *markers)
                or path.startswith(f"{vault.folders.inbox}/")
            )
            with suppress(OSError):  # What cannot be copied could not be worked on either.
                _copy(vault / path, copy / path, whole=whole)
        yield copy


def _copy(source: Path, target: Path, *, whole: bool) -> None:
    if source.is_symlink() or not source.is_file():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    size = source.stat().st_size
    if whole and size <= layout.MAX_FILE_BYTES:
        shutil.copyfile(source, target)
    else:
        target.touch()
        os.truncate(target, size if whole else 0)
    shutil.copystat(source, target)
