"""Fitting lines to the terminal's width."""

import shutil
import sys
import textwrap

_LEAST_ROOM = 30


def room_after(indent: int) -> int | None:
    """The columns that are left after an indent, or None without a terminal: a pipe gets whole lines, for grep."""
    return max(shutil.get_terminal_size().columns - indent - 1, _LEAST_ROOM) if sys.stdout.isatty() else None


def wrapped(text: str, indent: int) -> str:
    """For text that starts at column `indent`. Paths are never broken."""
    width = room_after(indent)
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) if width else [text]
    return f"\n{' ' * indent}".join(lines)
