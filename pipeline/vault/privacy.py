"""The `private` patterns of the settings."""

import fnmatch
import re
from collections.abc import Callable, Sequence

from pipeline.vault.names import fold


def private_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A pattern covers a file or a folder with all that is in it, at any depth, in any letter case.

    Matching too much hides a note from an agent; matching too little leaks it. So every doubt goes the first way.
    """
    if not patterns:
        return lambda _path: False
    globs = [glob for pattern in patterns for glob in _readings(fold(pattern))]
    matcher = re.compile("|".join(map(fnmatch.translate, globs)))
    return lambda path: matcher.match(f"/{fold(path)}") is not None


def _readings(pattern: str) -> list[str]:
    pattern = pattern.strip().replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/")
    pattern = pattern.removesuffix("/**").removesuffix("/*")
    # Brackets in a folder's name are more likely meant as they are than as a set of characters.
    spellings = {pattern, pattern.replace("/**/", "/"), pattern.replace("[", "[[]")}
    return [f"*/{spelling}{ending}" for spelling in sorted(spellings) for ending in ("", ".md", "/*")]
