"""Which facts may be about one thing, and which of them holds now: the one that was said last.

A tick finds the pairs. A pair has no direction, so saying the older fact again turns it round at once.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pipeline.text.frontmatter import Note
from pipeline.text.paths import name_of
from pipeline.vault import files
from pipeline.vault.root import Vault

Fact = TypeVar("Fact")

_LONGEST_SUCCESSION = 50


class Tie(IntEnum):
    """From the weakest. Whatever the tie, the newer fact is served with the older."""

    NEAR = 0
    ALIKE = 1
    """Nearly the same words. The other words may tell two cases apart, as `staging` and `production` do."""
    ANNOUNCED = 2
    """The newer one tells of a change."""
    JUDGED = 3
    """The model says that both cannot be true."""


Pair = tuple[str, str, Tie]
"""Two facts' paths."""


def pairs_file(vault: Vault) -> Path:
    return vault.local.cache / "fact-pairs-1.json"


def keep_pairs(vault: Vault, pairs: Iterable[Pair]) -> None:
    files.put(pairs_file(vault), json.dumps(list(pairs)), mode=0o600)


def forget_pair(vault: Vault, *paths: str) -> None:
    """So that a person's no counts at once."""
    with suppress(OSError, ValueError, TypeError):
        keep_pairs(vault, [pair for pair in json.loads(pairs_file(vault).read_bytes()) if {*pair[:2]} != {*paths}])


class Pairs:
    """As the last tick left them."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def of(self, path: str) -> dict[str, int]:
        """The paths of the facts that are paired with this one, each with its `Tie`."""
        return self._by_path.get(path, {})

    def newer_than(self, path: str) -> list[tuple[str, int, str]]:
        """Those said since, each with its tie and its text: the closest tie first, then the newest."""
        if not self.of(path) or not (own := self._read(path)):
            return []
        others = ((tie, *found, other) for other, tie in self.of(path).items() if (found := self._read(other)))
        return [(other, tie, text) for tie, said, text, other in sorted(others, reverse=True) if said > own[0]]

    def _read(self, path: str) -> tuple[float, str] | None:
        with suppress(OSError):
            modified, fact = (self._vault / path).stat().st_mtime, Note(self._vault.read_text(path) or "")
            return said_at(fact, modified).timestamp(), fact.body
        return None

    @cached_property
    def _by_path(self) -> dict[str, dict[str, int]]:
        by_path: dict[str, dict[str, int]] = defaultdict(dict)
        with suppress(OSError, ValueError, TypeError):
            for one, other, tie in json.loads(pairs_file(self._vault).read_bytes()):
                by_path[one][other] = by_path[other][one] = tie
        return by_path


def successor_of(fact: Note) -> str:
    """The file name, without `.md`, of the fact that superseded it. A person may have typed a link."""
    return name_of(fact.get("superseded_by").strip("[]").partition("|")[0]).removesuffix(".md")


def last_in_line(fact: Fact, successor: Callable[[Fact], Fact | None]) -> Fact:
    for _ in range(_LONGEST_SUCCESSION):  # Edits by hand can make a circle.
        if not (following := successor(fact)):
            break
        fact = following
    return fact


def said_at(fact: Note, modified: float) -> datetime:
    """When a fact was last said. One typed by hand may have only a day, or only its file's time."""
    day, saved = fact.get("date"), datetime.fromtimestamp(modified)
    with suppress(ValueError):
        if (said := fact.get("said")).startswith(day):
            return datetime.fromisoformat(said)
    stated: date | None
    try:
        stated = date.fromisoformat(day)
    except ValueError:  # Only then is the parser needed.
        from pipeline.text.dates import parse_date

        stated = parse_date(day)
    return saved if stated in (None, saved.date()) else datetime.fromisoformat(str(stated))
