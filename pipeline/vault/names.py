"""File names that are safe on every disk the vault may sync to, and in links."""

import os
import re
import unicodedata
from datetime import datetime
from itertools import count
from pathlib import Path

LONGEST_NAME_BYTES = 200
"""Leaves room for a number, and for the 38 bytes that Syncthing adds to a conflict copy."""

_LONGEST_TITLE_BYTES = 100


def fold(name: str) -> str:
    """Names that fold alike are one file on a Mac."""
    return unicodedata.normalize("NFC", name).casefold()


def slug(text: str, limit: int = _LONGEST_TITLE_BYTES) -> str:
    """Lower-case words of any script, joined by hyphens. Also a loose key for comparing names as people type them."""
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFC", text[:999]))
    return _cut("-".join(kept.lower().split()), limit).strip("-")


def safe_name(name: str) -> str:
    """The name itself if any disk can hold it; otherwise the nearest one that can."""
    from pathvalidate import sanitize_filename

    stem, extension = os.path.splitext(name.encode(errors="replace").decode())
    if len(extension) > 16:
        stem, extension = stem + extension, ""
    stem = _cut(stem.lstrip(". "), LONGEST_NAME_BYTES - len(extension.encode())) or "untitled"
    return str(sanitize_filename(stem + extension, replacement_text="-", platform="universal")) or "untitled"


def linkable_name(name: str) -> str:
    """A safe name that also works inside a wikilink."""
    return safe_name(re.sub(r"[#|^\[\]]|%%", "-", name))


def dated_name(title: str, when: datetime, extension: str = ".md") -> str:
    from pipeline.vault.masking import mask

    return f"{when:%Y-%m-%d-%H%M}-{slug(mask(title)) or 'note'}{extension}"


def spelling_in(folder: Path, name: str) -> str:
    """The name under which the folder already holds this file, in whatever letter case; else the name itself."""
    if os.path.lexists(folder / name):
        return name
    wanted = fold(name)
    return next((found for found in sorted(_listing(folder)) if fold(found) == wanted), name)


class FreeNames:
    """Hands out names that clash with nothing in their folder, whatever the disk. Lists each folder once."""

    def __init__(self) -> None:
        self._taken: dict[Path, set[str]] = {}
        self._next_number: dict[tuple[Path, str], int] = {}

    def is_free(self, folder: Path, name: str) -> bool:
        if folder not in self._taken:
            self._taken[folder] = set(map(fold, _listing(folder)))
        return fold(name) not in self._taken[folder]

    def claim(self, folder: Path, name: str) -> str:
        """`plan.md` if that is free, else `plan 2.md`, and so on."""
        stem, extension = os.path.splitext(name)
        key = (folder, fold(name))
        numbers = count(self._next_number.get(key, 2))
        while not self.is_free(folder, name):
            self._next_number[key] = next(numbers)
            name = f"{stem} {self._next_number[key]}{extension}"
        self._taken[folder].add(fold(name))
        return name


def _listing(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _cut(text: str, limit: int) -> str:
    return text.encode()[:limit].decode(errors="ignore")
