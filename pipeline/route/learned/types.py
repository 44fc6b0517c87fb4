"""What goes into the learned router and what comes out. Importing this loads nothing heavy."""

from collections.abc import Callable
from typing import NamedTuple

from pipeline.vault.text import fingerprint

FOUND = 1.0
"""The weight of a note that a person placed, or that was already there."""
CORRECTED = 3.0
GUESSED = 0.5
"""The weight of a filing of our own that nobody has confirmed."""


def key_of(name: str, digest: str) -> str:
    """Names a note in the cache, so that what was worked out for a candidate still serves once it is filed."""
    return fingerprint(f"{name} {digest}")


class Example(NamedTuple):
    key: str
    """From `key_of`."""
    path: str
    project: str
    weight: float
    read: Callable[[], str]
    """Called only for an example that is used and not yet cached."""


class Project(NamedTuple):
    name: str
    state: str = ""
    """The text of STATE.md."""


class Candidate(NamedTuple):
    name: str
    text: str


class Opinion(NamedTuple):
    ranked: list[tuple[str, float]]
    """Every project with its probability, best first. The rest of 1 is the chance that none fits."""
    sure: bool = False
    close_second: bool = False
    thin: frozenset[str] = frozenset()
    """Projects with too few examples to judge."""
    similar: list[str] = []  # noqa: RUF012
    """Paths of the most similar filed notes."""
