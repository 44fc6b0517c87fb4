"""Fitting lines to the terminal. What goes to a pipe is left whole, for grep."""

import shutil
import sys
import textwrap

_LEAST_ROOM = 30


def room(indent: int) -> int | None:
    """The columns that are left after an indent, or None if there is no terminal."""
    return max(shutil.get_terminal_size().columns - indent - 1, _LEAST_ROOM) if sys.stdout.isatty() else None


def wrapped(text: str, indent: int) -> str:
    """For text that starts at column `indent`. Paths are never broken."""
    width = room(indent)
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) if width else [text]
    return f"\n{' ' * indent}".join(lines)
