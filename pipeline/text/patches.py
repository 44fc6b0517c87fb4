"""The patch format of Codex, which opencode and Hermes also take."""

import re

_HEADER = r"(?m)^[ \t]*\*\*\*[ \t]*(?:(?:Add|Update|Delete)[ \t]+File|Move to|(Move)[ \t]+File):(.+)"


def patched_files(patch: str) -> list[str]:
    """The files that it adds, changes, deletes or moves. Hermes names both ends of a move on one line."""
    named = (names.split("->", 1) if move else [names] for move, names in re.findall(_HEADER, patch))
    return [name.strip() for names in named for name in names]
