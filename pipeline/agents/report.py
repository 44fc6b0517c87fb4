"""The account of one import: every conversation found has exactly one outcome."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

IMPORTED, UPDATED, UNCHANGED = "imported", "updated", "unchanged"
KEPT = (IMPORTED, UPDATED, UNCHANGED)

# The reasons that are somebody's choice. Any other may mean that an agent has changed its format.
SUBAGENT = "a subagent's work"
PRIVATE_CHAT = "a private chat from a messaging app"
SCHEDULED = "a scheduled job"
DUPLICATE = "a second copy of a conversation"
DELETED = "you deleted its digest"
EDITED = "you edited its digest between the markers"
_BY_CHOICE = (SUBAGENT, PRIVATE_CHAT, SCHEDULED, DUPLICATE, DELETED, EDITED)

NO_PROMPT = "no typed prompt was found"
EMPTY = "closed before anything was said"
# People do open an agent and close it again, but not every time.
_MOST_EMPTY = 4


class Found(NamedTuple):
    id: str
    outcome: str
    """One of `KEPT`, or the reason for skipping it."""


@dataclass
class AgentReport:
    found: list[Found] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Whole databases that could not be read, and files that the system refused to read or write."""

    def counts(self) -> dict[str, int]:
        outcomes = Counter(found.outcome for found in self.found)
        kept = {outcome: outcomes[outcome] for outcome in KEPT}
        return {"found": len(self.found), **kept, "skipped": len(self.found) - sum(kept.values())}

    def reasons(self) -> Counter[str]:
        return Counter(found.outcome for found in self.found if found.outcome not in KEPT)

    def failure(self) -> str | None:
        if self.errors:
            return self.errors[0] + (f" (and {len(self.errors) - 1} more)" if self.errors[1:] else "")
        reasons = self.reasons()
        explained = (*_BY_CHOICE, EMPTY) if reasons[EMPTY] <= _MOST_EMPTY else _BY_CHOICE
        unexplained = [reason for reason, _ in reasons.most_common() if reason not in explained]
        if unexplained and reasons.total() == len(self.found) and not reasons.keys() & {DELETED, EDITED}:
            return f"found history and could import none of it: {unexplained[0]}"
        return None


@dataclass
class Report:
    agents: dict[str, AgentReport] = field(default_factory=dict)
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
