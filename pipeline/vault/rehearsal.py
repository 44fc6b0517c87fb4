"""Dry runs: the real code at work on a scratch copy, so that no step needs to remember a flag."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline.vault import layout
from pipeline.vault.machine import Local
from pipeline.vault.root import Vault
from pipeline.vault.scan import scan


@contextmanager
def rehearsal(vault: Vault) -> Iterator[Vault]:
    """A copy of the vault with local folders of its own, and so without Telegram. Filed attachments are empty."""
    with tempfile.TemporaryDirectory(prefix="vaultpipe-") as folder:
        scratch = Path(folder)
        copy = Vault(scratch / "vault", model=vault.model_override, local=Local(scratch / "cache", scratch / "state"))
        copy.clock = vault.clock
        listing = scan(vault.root)
        waiting = [str(file.relative_to(vault.root)) for file in (vault / layout.INCOMING).rglob("*")]
        ledger = [str(file.relative_to(vault.root)) for file in (vault / layout.LEDGER).glob("*")]
        for project in vault.projects():
            (copy / layout.PROJECTS / project).mkdir(parents=True)
        for path in (*listing.notes, *listing.attachments, *waiting, *ledger):
            whole = path in listing.notes or path == layout.SETTINGS or path.startswith(f"{layout.INBOX}/")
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
