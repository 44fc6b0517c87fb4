"""The archived originals that are text. They have an index of their own, made when first asked for."""

import os
from contextlib import suppress
from stat import S_ISREG

from pipeline.vault import layout
from pipeline.vault.root import Vault
from pipeline.vault.scan import Stamp, stamp_of

_TEXT = (".md", ".markdown", ".txt", ".text", ".vtt", ".srt", ".csv", ".html", ".htm")


def is_text_original(path: str) -> bool:
    return (
        path.startswith(f"{layout.ARCHIVE}/")
        and path.lower().endswith(_TEXT)
        and not layout.is_transient(layout.name_of(path))
        and not layout.is_conflict_copy(path)
    )


def original_stamps(vault: Vault) -> dict[str, Stamp]:
    stamps = {}
    for folder, _, names in os.walk(vault / layout.ARCHIVE):
        prefix = os.path.relpath(folder, vault.root)
        for path in filter(is_text_original, (f"{prefix}/{name}" for name in names)):
            with suppress(OSError, UnicodeEncodeError):
                path.encode()
                if S_ISREG((found := os.lstat(vault / path)).st_mode):
                    stamps[path] = stamp_of(found)
    return stamps
