"""Paths and names as text: their parts, comparing them as people type them, and making them safe on any disk."""

import os
import re
import unicodedata
from datetime import datetime
from functools import cache

from pipeline.text.encoding import fingerprint, fitting, well_formed

LONGEST_NAME_BYTES = 200
"""Leaves room for a number, and for the 38 bytes that Syncthing adds to a conflict copy."""

_LONGEST_TITLE_BYTES = 100


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def stem_of(path: str) -> str:
    name = name_of(path)
    return name.rpartition(".")[0] or name


def is_within(path: str, folder: str) -> bool:
    """Whether it is that folder, or lies in it."""
    return f"{path}/".startswith(f"{folder}/")


def is_markdown(path: str) -> bool:
    return path[-3:].lower() == ".md"


def fold(name: str) -> str:
    """Names that fold alike are one file on a Mac."""
    return unicodedata.normalize("NFC", name).casefold()


def slug(text: str, limit: int = _LONGEST_TITLE_BYTES) -> str:
    """Lower-case words of any script, joined by hyphens. Also a loose key for comparing names as people type them."""
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFC", text[:999]))
    return fitting("-".join(kept.lower().split()), limit).strip("-")


def safe_name(name: str) -> str:
    """The name itself if any disk can hold it; otherwise the nearest one that can."""
    from pathvalidate import sanitize_filename

    stem, extension = os.path.splitext(well_formed(name))
    if len(extension) > 16:
        stem, extension = stem + extension, ""
    stem = fitting(stem.lstrip(". "), LONGEST_NAME_BYTES - len(extension.encode())) or "untitled"
    return str(sanitize_filename(stem + extension, replacement_text="-", platform="universal")) or "untitled"


def linkable_name(name: str) -> str:
    """A safe name that also works inside a wikilink."""
    return safe_name(re.sub(r"[#|^\[\]]|%%", "-", name))


def dated_name(title: str, when: datetime) -> str:
    from pipeline.text.secrets import mask

    undated = mask(title).replace(f"{when:%Y-%m-%d}", " ")
    return f"{when:%Y-%m-%d-%H%M}-{slug(undated) or 'note'}.md"


def told_apart(name: str, data: bytes, length: int = 8) -> str:
    """For a file whose name another has. Unlike a number, it is the same at each try."""
    stem, extension = os.path.splitext(name)
    return f"{stem}-{fingerprint(data, length)}{extension}"


def marked(name: str, data: bytes, copy: int = 0) -> str:
    """An original's name in the archive. The fingerprint keeps links from resolving to it."""
    stem, extension = os.path.splitext(safe_name(unmarked(name, data)))
    return f"{stem}.{fingerprint(data, 12)}{f'-{copy}' if copy else ''}{extension}"


def unmarked(name: str, data: bytes) -> str:
    """The name that a file from the archive had before. Any other name stays as it is."""
    is_marked = re.search(r"\.[0-9a-f]{12}", name)  # Most files are spared the hashing.
    return re.sub(rf"\.{fingerprint(data, 12)}(?:-\d+)?", "", name) if is_marked else name


def match_name(typed: str, names: list[str]) -> str | None:
    """The one name that a person means, forgiving letter case, then spaces and punctuation."""
    typed = typed.strip()
    for key in (str, fold, _loosely):
        wanted = key(typed)
        if matches := [name for name in names if key(name) == wanted]:
            return matches[0] if len(matches) == 1 else None
    return None


@cache
def _loosely(name: str) -> str:
    """C, C++ and C# stay three names."""
    return slug(name.replace("+", "plus").replace("#", "sharp"), 255).replace("-", "") or name
