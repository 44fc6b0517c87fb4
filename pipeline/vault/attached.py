"""The text of the documents that came with a note, kept in the cache so that search finds the note by it."""

import os
from contextlib import suppress
from pathlib import Path

from pipeline.text.encoding import fingerprint
from pipeline.vault.root import Vault


def file_for(vault: Vault, note_id: str) -> Path:
    return vault.local.cache / "attached" / fingerprint(note_id)


def versions(vault: Vault) -> dict[str, int]:
    """By the name that `file_for` gives, when each was written."""
    with suppress(OSError):
        return {entry.name: entry.stat().st_mtime_ns for entry in os.scandir(file_for(vault, "").parent)}
    return {}


def texts_of(vault: Vault, note_id: str) -> dict[str, str]:
    """By the attachment's path from the note. Not masked."""
    if note_id and os.path.exists(file := file_for(vault, note_id)):
        import msgspec  # A search has no other use for it.

        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(file.read_bytes(), type=dict[str, str])
    return {}
