"""From every agent's history to digests, reading only what changed. Each conversation found has exactly one outcome."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import NamedTuple

from pipeline.agents import homes
from pipeline.agents.digest import IMPORTED, UNCHANGED, UPDATED, Digest, DigestStore
from pipeline.agents.readers import claude, codex, hermes, opencode
from pipeline.agents.readers.history import (
    BY_CHOICE,
    DELETED,
    DUPLICATE,
    EDITED,
    EMPTY,
    NO_PROMPT,
    BadHistory,
    Conversation,
    History,
    Skipped,
    Stored,
    refused,
    seconds,
)
from pipeline.agents.sessions import is_plain_folder, session_key
from pipeline.agents.turns import tags_in
from pipeline.memory.endings import ending_of
from pipeline.memory.fact_file import CURRENT, SUPERSEDED, Fact, key_of
from pipeline.memory.facts import FactBook
from pipeline.memory.tags import LONGEST_FACT, Tag
from pipeline.text.encoding import fingerprint
from pipeline.text.markup import one_line
from pipeline.text.paths import stem_of
from pipeline.text.secrets import mask
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed, VaultError
from pipeline.vault.records import Backfilled
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

KEPT = (IMPORTED, UPDATED, UNCHANGED)

# People do open an agent and close it again, but not every time.
_MOST_EMPTY = 4
_SHELF = "histories"
# Raise this when the readers or the redactor improve, so that what can still be read is read again.
_READERS = 5

Memo = dict[str, list[str]]
"""For each conversation of a history, its stamp and its outcome. No stamp means that it must be tried again."""


class Sighting(NamedTuple):
    id: str
    outcome: str
    """One of `KEPT`, or the reason for skipping it."""


@dataclass
class AgentReport:
    found: list[Sighting] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Whole databases that could not be read, and files that the system refused to read or write."""

    def counts(self) -> dict[str, int]:
        outcomes = Counter(found.outcome for found in self.found)
        kept = {outcome: outcomes[outcome] for outcome in KEPT}
        return {"found": len(self.found), **kept, "skipped": len(self.found) - sum(kept.values())}

    def has_news(self) -> bool:
        return any(found.outcome in (IMPORTED, UPDATED) for found in self.found)

    def reasons(self) -> Counter[str]:
        return Counter(found.outcome for found in self.found if found.outcome not in KEPT)

    def failure(self) -> str | None:
        if self.errors:
            return self.errors[0] + (f" (and {len(self.errors) - 1} more)" if self.errors[1:] else "")
        reasons = self.reasons()
        explained = (*BY_CHOICE, EMPTY) if reasons[EMPTY] <= _MOST_EMPTY else BY_CHOICE
        unexplained = [reason for reason, _ in reasons.most_common() if reason not in explained]
        if unexplained and reasons.total() == len(self.found) and not reasons.keys() & {DELETED, EDITED}:
            return f"found history and could import none of it: {unexplained[0]}"
        return None


@dataclass
class ImportReport:
    agents: dict[str, AgentReport] = field(default_factory=lambda: {agent: AgentReport() for agent in homes.AGENTS})
    relabelled: int = 0
    facts: int = 0
    memories: int = 0
    instructions: int = 0
    mined: int | None = None

    def failures(self) -> dict[str, str]:
        return {agent: failure for agent, report in self.agents.items() if (failure := report.failure())}

    def kept_nothing(self) -> bool:
        """Whether there is history, and none of it has ever had a digest."""
        outcomes = {found.outcome for report in self.agents.values() for found in report.found}
        return bool(outcomes) and not outcomes & {*KEPT, DELETED, EDITED}


def import_conversations(catalog: Catalog, tick: Tick, report: ImportReport, *, restore: bool) -> None:
    with_chats = catalog.vault.settings.sessions.hermes_private_chats
    stored = catalog.cache.get_all(_SHELF)
    fresh: dict[str, bytes] = {}
    store, backfill = DigestStore(catalog), _Backfill(catalog.vault)
    for agent in homes.AGENTS:
        run = _AgentImport(agent, report.agents[agent], store, backfill, tick, restore)
        for history in tick.each(homes.TITLES[agent], _histories(agent, with_chats)):
            name = fingerprint(f"{_READERS} {with_chats} {agent} {history.location}")
            stamp, memo = json.loads(stored.get(name, b"[null, {}]"))
            if stamp == history.stamp and all(run.is_settled(identifier, *known) for identifier, known in memo.items()):
                run.repeat(memo)
            else:
                memo, is_whole = run.read(history, memo)
                fresh[name] = json.dumps([history.stamp if is_whole else None, memo]).encode()
        run.finish()
    # The cache comes last: it must never say that work is done which the vault does not hold.
    if fresh:
        store.record()
    report.facts = backfill.finish()
    catalog.cache.put_many(_SHELF, fresh)


def _histories(agent: str, with_chats: bool) -> list[History]:
    finders = {"claude": claude.histories, "codex": codex.histories, "opencode": opencode.histories}
    try:
        return list(hermes.histories(with_chats) if agent == "hermes" else finders[agent]())
    except OSError as error:
        return [refused(error)]


@dataclass
class _AgentImport:
    """The import of one agent's histories."""

    agent: str
    report: AgentReport
    store: DigestStore
    backfill: "_Backfill"
    tick: Tick
    restore: bool
    seen: set[str] = field(default_factory=set)

    def is_settled(self, identifier: str, stamp: str, outcome: str) -> bool:
        """Whether an earlier outcome still holds, given that the conversation has not changed."""
        key = session_key(self.agent, identifier)
        if outcome == DELETED:
            return not self.restore and self.store.was_deleted(key)
        if outcome == DUPLICATE:
            return identifier in self.seen
        return bool(stamp) and (outcome not in (*KEPT, EDITED) or self.store.has(key))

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
                    memo[source.id] = self._attempt(source)
                    self._count(source.id, memo[source.id][1])
        except BadHistory as error:
            self.report.errors.append(one_line(f"cannot read {history.location}: {error}"))
            return before | memo, False
        return memo, True

    def finish(self) -> None:
        self.store.flush()
        for place, (identifier, outcome) in enumerate(self.report.found):
            if outcome == IMPORTED and (error := self.store.failed.get(session_key(self.agent, identifier))):
                self.report.found[place] = Sighting(identifier, self._refused(error))

    def _refused(self, error: OSError) -> str:
        self.report.errors.append(one_line(str(error)))
        return error.strerror or "refused by the system"

    def _count(self, identifier: str, outcome: str) -> None:
        self.report.found.append(Sighting(identifier, DUPLICATE if identifier in self.seen else outcome))
        if outcome not in (EMPTY, NO_PROMPT):
            self.seen.add(identifier)

    def _attempt(self, source: Stored) -> list[str]:
        try:
            return [source.stamp, self._import(source)]
        except Skipped as reason:
            return [source.stamp, str(reason)]
        except BadHistory as error:
            return ["", one_line(f"unreadable: {error}")]
        except (Changed, FileNotFoundError):
            return ["", "changed while it was being imported; the next import takes it"]
        except OSError as error:
            return ["", self._refused(error)]

    def _import(self, source: Stored) -> str:
        key = session_key(self.agent, source.id)
        if source.id in self.seen:
            raise Skipped(DUPLICATE)
        if not self.restore and self.store.was_deleted(key):
            raise Skipped(DELETED)
        conversation = source.read()
        if not conversation.prompts:
            if self.store.has(key):
                return UNCHANGED
            raise Skipped(EMPTY if conversation.is_empty else NO_PROMPT)
        outcome, digest = self.store.keep(key, self.agent, source.id, conversation)
        self.backfill.save_tags(conversation, digest, self.store.path_of(key))
        return outcome


class _Backfill:
    """Saves the `<remember>` tags that no hook caught, and withdraws those of a hook that were rewound."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._new: dict[str, None] = {}
        self._saved = 0
        self._current: dict[str | None, dict[str, Fact]] = {}
        self._stood: set[str] = set()
        self._rewound: list[tuple[Tag, Digest]] = []

    @cached_property
    def _book(self) -> FactBook:
        return FactBook(self._vault)

    @cached_property
    def _handled(self) -> dict[str, float]:
        """When an import last saw each tag, rounded up."""
        records = self._vault.ledger.of(Backfilled)
        return {key: (seconds(record.at) or inf) + 1 for record in records for key in record.keys}

    def save_tags(self, conversation: Conversation, digest: Digest, path: str) -> None:
        for tag in tags_in(conversation.tagged_replies, digest.started.timestamp()):
            if len(tag.text) <= LONGEST_FACT:
                self._save(tag, digest)
                self._book.credit(tag.text, digest.agent, path)
        if conversation.rewound:
            self._rewound += [(tag, digest) for tag in tags_in(conversation.rewound.tagged_replies)]

    def _save(self, tag: Tag, digest: Digest) -> None:
        """A fact that was deleted stays deleted, until it is said anew."""
        text, here = mask(tag.text), self._scope(digest)
        key = fingerprint(f"{digest.folder} {text}")
        self._stood.add(key_of(text))
        is_new = tag.said > self._handled.get(key, 0)
        if is_new or key_of(text) in self._facts(here):
            self._saved += self._book.save_tag(tag, here=here, agent=digest.agent, is_backfill=True).outcome == "saved"
        if is_new:
            self._new[key] = None

    def _scope(self, digest: Digest) -> str | None:
        """The same as the hook would have given a fact."""
        is_general = not digest.private and is_plain_folder(self._vault, digest.folder)
        return None if is_general else digest.project or None

    def _facts(self, here: str | None) -> dict[str, Fact]:
        if here not in self._current:
            self._current[here] = {fact.key: fact for fact in self._book.current(here)}
        return self._current[here]

    def _withdraw(self, tag: Tag, digest: Digest) -> None:
        """Only a fact that this session's hook was the first to save, and that nobody has said or pinned since."""
        key, here = key_of(mask(tag.text)), self._scope(digest)
        ending, fact = ending_of(self._vault, digest.agent, digest.id), self._facts(here).get(key)
        if not (ending and fact) or fact.said > dict(ending.new_facts).get(key, 0) or key in self._stood:
            return
        is_pinned_since = fact.pinned and not (tag.pin or tag.supersedes)
        if fact.agent != digest.agent or fact.source or is_pinned_since or self._book.copies_of(fact)[1:]:
            return
        for reference in (tag.supersedes, *tag.supersedes.replace(",", " ").split()):
            with suppress(VaultError):
                if (replaced := self._book.find(reference, here)).successor == stem_of(fact.path):
                    self._book.set_status(replaced, CURRENT)
        # Not retired: an agent that says it again brings it back.
        self._book.set_status(fact, SUPERSEDED)

    def finish(self) -> int:
        """The number of facts saved."""
        self._current.clear()
        for tag, digest in reversed(self._rewound):
            self._withdraw(tag, digest)
            if tag.supersedes:
                self._current.clear()
        if self._new:
            self._vault.ledger.append(Backfilled(keys=list(self._new)))
        return self._saved
