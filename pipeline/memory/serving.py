"""Facts as an agent gets them: each with its id, and none ahead of or without a newer one that may have replaced it."""

import re
from collections.abc import Iterable
from datetime import datetime

from pipeline.memory.fact_file import ID, Fact
from pipeline.memory.facts import FactBook
from pipeline.search.succession import Pairs, Tie
from pipeline.text.encoding import unix_lines
from pipeline.text.markup import without_controls
from pipeline.vault.root import Vault

OUTDATED = "probably outdated, see"

_OUR_TAGS = r"(?i)<(?=/?(?:vaultpipe-|remember))"
_MOST_COMPANIONS = 2
_LONGEST_LINE_OF_SUCCESSION = 20


class Serving:
    def __init__(self, vault: Vault, book: FactBook, project: str | None) -> None:
        self.facts = book.current(project)
        """Newest first."""
        self._book, self._project, self._pairs, self._now = book, project, Pairs(vault), vault.now()
        self._by_key = {fact.key: fact for fact in self.facts}

    def by_words(self) -> list[tuple[str, Fact]]:
        """Each fact with its words, and again with those of any that it superseded: people go on using the old ones."""
        latest = ((old, self._book.latest(old.path)) for old in self._book.superseded(self._project))
        former = [(old.words, self._by_key[new.key]) for old, new in latest if new and new.key in self._by_key]
        return [(fact.words, fact) for fact in self.facts] + former

    def lines(self, facts: Iterable[Fact], had: set[str]) -> list[str]:
        """Facts whose ids are in `had` are left out, and the ids of the others are added to it."""
        lines = []
        for fact in (one for wanted in facts for one in self._after_newer(wanted, 0)):
            if fact.id not in had:
                had.add(fact.id)
                mark = f"; {OUTDATED} {newer.id}" if (newer := self.replacement_of(fact)) else ""
                lines.append(f"- [{fact.id}] {fact.line} ({_when(fact, self._now)}{mark})")
        return lines

    def replacement_of(self, fact: Fact) -> Fact | None:
        """The fact that the model thinks has replaced it."""
        return next((other for other, tie in self._newer(fact) if tie == Tie.JUDGED), None)

    def _after_newer(self, fact: Fact, depth: int) -> list[Fact]:
        """A guess is followed one step, or each fact would bring along a chain of loosely related ones."""
        newer = self._newer(fact)
        guessed = [other for other, tie in newer if tie != Tie.JUDGED and (not depth or (depth == 1 and tie))]
        judged = [other for other, tie in newer[:1] if tie == Tie.JUDGED and depth < _LONGEST_LINE_OF_SUCCESSION]
        ahead = (one for other in judged or guessed[:_MOST_COMPANIONS] for one in self._after_newer(other, depth + 1))
        return [*ahead, fact]

    def _newer(self, fact: Fact) -> list[tuple[Fact, int]]:
        """The closest tie first, then the newest."""
        paired = ((self._book.latest(path), tie) for path, tie in self._pairs.of(fact.path).items())
        served = ((self._by_key.get(other.key), tie) for other, tie in paired if other)
        newer = [(other, tie) for other, tie in served if other and other.order > fact.order]
        return sorted(newer, key=lambda pair: (pair[1], pair[0].order), reverse=True)


def ids_in(served: str) -> set[str]:
    """Of the facts that a text gives whole."""
    return set(re.findall(rf"(?m)^- \[({ID})\] .*\)(?: \[…\])?$", served))


def without_orphans(shortened: str) -> str:
    """Without the outdated facts whose successors were cut."""
    given = ids_in(shortened)
    return re.sub(rf"(?m)^- .*; {OUTDATED} ({ID})\).*\n", lambda line: line[0] * (line[1] in given), shortened)


def as_data(quoted: str) -> str:
    """Quoted text must not seem to end our block, or to be a tag that a backfill would save."""
    return re.sub(_OUR_TAGS, "(", without_controls(unix_lines(quoted)))


def _when(fact: Fact, now: datetime) -> str:
    """Today's facts have their time, since one may correct another."""
    return f"{datetime.fromtimestamp(fact.said):%Y-%m-%d %H:%M:%S}" if fact.day == now.date().isoformat() else fact.day
