"""From every agent's history to digests, reading only what changed since the last time."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.agents import homes
from pipeline.agents.archive import Archive
from pipeline.agents.backfill import Backfill
from pipeline.agents.readers import claude, codex, hermes, opencode
from pipeline.agents.readers.conversation import Skipped, Unreadable
from pipeline.agents.readers.history import History, Source, refused
from pipeline.agents.reading import Reader
from pipeline.agents.report import (
    DELETED,
    DUPLICATE,
    EDITED,
    EMPTY,
    IMPORTED,
    KEPT,
    NO_PROMPT,
    UNCHANGED,
    AgentReport,
    Found,
    Report,
)
from pipeline.agents.sessions import session_key
from pipeline.text.encoding import fingerprint
from pipeline.text.markup import one_line
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed
from pipeline.vault.tick import Tick

_SHELF = "histories"
# Raise this when the readers or the redactor improve, so that what can still be read is read again.
_READERS = 2
# The databases are read in this process, so they go first: the helpers read files meanwhile.
_ORDER = ("hermes", "opencode", "claude", "codex")

Memo = dict[str, list[str]]
"""For each conversation of a history, its stamp and its outcome. No stamp means that it must be tried again."""


class _Known(NamedTuple):
    """A history, and what the cache remembers of it under `name`."""

    history: History
    name: str
    is_changed: bool
    memo: Memo


def _histories(agent: str, with_chats: bool, stored: dict[str, bytes]) -> Iterator[_Known]:
    finders = {"claude": claude.histories, "codex": codex.histories, "opencode": opencode.histories}
    try:
        histories = list(hermes.histories(with_chats) if agent == "hermes" else finders[agent]())
    except OSError as error:
        histories = [refused(error)]
    for history in histories:
        name = fingerprint(f"{_READERS} {with_chats} {agent} {history.location}")
        stamp, memo = json.loads(stored.get(name, b"[null, {}]"))
        yield _Known(history, name, stamp != history.stamp, memo)


def import_conversations(catalog: Catalog, archive: Archive, tick: Tick, report: Report, *, restore: bool) -> None:
    with_chats = catalog.vault.settings.sessions.hermes_private_chats
    stored = catalog.cache.get_all(_SHELF)
    found = {agent: list(_histories(agent, with_chats, stored)) for agent in _ORDER}
    report.agents = {agent: AgentReport() for agent in homes.AGENTS}
    fresh: dict[str, bytes] = {}
    backfill = Backfill(catalog.vault)
    with Reader([known.history for same in found.values() for known in same if known.is_changed]) as reader:
        for agent, histories in found.items():
            run = _Run(agent, report.agents[agent], reader, archive, backfill, tick, restore)
            for history, name, is_changed, memo in tick.each(homes.TITLES[agent], histories):
                if not is_changed and all(run.is_settled(identifier, *known) for identifier, known in memo.items()):
                    run.repeat(memo)
                else:
                    memo, is_whole = run.read(history, memo)
                    fresh[name] = json.dumps([history.stamp if is_whole else None, memo]).encode()
            run.finish()
    # The cache comes last: it must never say that work is done which the vault does not hold.
    if fresh:
        archive.record()
    report.facts = backfill.finish()
    catalog.cache.put_many(_SHELF, fresh)


@dataclass
class _Run:
    """The import of one agent's histories."""

    agent: str
    report: AgentReport
    reader: Reader
    archive: Archive
    backfill: Backfill
    tick: Tick
    restore: bool
    seen: set[str] = field(default_factory=set)

    def is_settled(self, identifier: str, stamp: str, outcome: str) -> bool:
        """Whether an earlier outcome still holds, given that the conversation has not changed."""
        key = session_key(self.agent, identifier)
        if outcome == DELETED:
            return not self.restore and self.archive.was_deleted(key)
        if outcome == DUPLICATE:
            return identifier in self.seen
        return bool(stamp) and (outcome not in (*KEPT, EDITED) or self.archive.has(key))

    def repeat(self, memo: Memo) -> None:
        for identifier, (_, outcome) in memo.items():
            self._count(identifier, UNCHANGED if outcome in KEPT else outcome)

    def read(self, history: History, before: Memo) -> tuple[Memo, bool]:
        """The history's new memo, and whether it was read to the end."""
        memo: Memo = {}
        try:
            for source in history.sources():
                if self.tick.seconds_left() <= 0:
                    self.tick.cut_short = True
                    return before | memo, False
                known = before.get(source.id)
                if known and known[0] == source.stamp and self.is_settled(source.id, *known):
                    memo[source.id] = known
                    self.repeat({source.id: known})
                else:
                    memo[source.id] = self._attempt(history, source)
                    self._count(source.id, memo[source.id][1])
        except Unreadable as error:
            self.report.errors.append(one_line(f"cannot read {history.location}: {error}"))
            return before | memo, False
        return memo, True

    def finish(self) -> None:
        self.archive.flush()
        for place, (identifier, outcome) in enumerate(self.report.found):
            if outcome == IMPORTED and (error := self.archive.failed.get(session_key(self.agent, identifier))):
                self.report.found[place] = Found(identifier, self._refused(error))

    def _refused(self, error: OSError) -> str:
        self.report.errors.append(one_line(str(error)))
        return error.strerror or "refused by the system"

    def _count(self, identifier: str, outcome: str) -> None:
        self.report.found.append(Found(identifier, DUPLICATE if identifier in self.seen else outcome))
        if outcome not in (EMPTY, NO_PROMPT):
            self.seen.add(identifier)

    def _attempt(self, history: History, source: Source) -> list[str]:
        try:
            return [source.stamp, self._import(history, source)]
        except Skipped as reason:
            return [source.stamp, str(reason)]
        except Unreadable as error:
            return ["", one_line(f"unreadable: {error}")]
        except (Changed, FileNotFoundError):
            return ["", "changed while it was being imported; the next import takes it"]
        except OSError as error:
            return ["", self._refused(error)]

    def _import(self, history: History, source: Source) -> str:
        key = session_key(self.agent, source.id)
        if source.id in self.seen:
            raise Skipped(DUPLICATE)
        if not self.restore and self.archive.was_deleted(key):
            raise Skipped(DELETED)
        gist = self.reader.gist(history, source)
        if not gist.prompts:
            if self.archive.has(key):
                return UNCHANGED
            raise Skipped(EMPTY if gist.is_empty else NO_PROMPT)
        outcome, digest = self.archive.keep(key, self.agent, source.id, gist)
        self.backfill.save_tags(gist.tags, digest)
        return outcome
