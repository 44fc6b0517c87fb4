"""What is still to be told, and what has been. One file, replaced whole, so a kill cannot separate the two.

It holds references rather than messages. Words are chosen as they are sent, so a note that was settled or made
private while Telegram was away is not mentioned.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from pipeline.telegram.account import account_file
from pipeline.vault import files
from pipeline.vault.root import Vault

PendingKind = Literal["block", "review", "conflict", "alert", "recovery", "placed", "today", "answer", "text"]


_MOST_PATIENCE = 27
_FORGOTTEN_AFTER_TICKS = 144


@dataclass(eq=False)
class Pending:
    kind: PendingKind
    key: str = ""
    """Which block, note, conflict copy or problem."""
    text: str = ""
    notes: list[str] = field(default_factory=list)
    """The subjects that a reply to the message would move."""
    reply_to: int | None = None
    """The owner's message that this answers."""
    at: str = ""
    refusals: int = 0
    undo: str = ""
    """The gesture that takes back what this tells of."""


@dataclass
class Alert:
    """A problem that is present or was lately."""

    text: str
    raised: bool = False
    """Whether the owner's latest news is that it is stuck."""
    contradicted: int = 0
    """Ticks in a row on which that news was wrong."""
    changes: int = 0
    calm: int = 0
    """Ticks since it was last seen."""


@dataclass
class Awaited:
    """A drop that came by Telegram, until the owner has been told where it went."""

    path: str
    message_id: int
    after: int
    """Ledger records up to this one are about earlier drops of the same name."""
    notes: list[str] = field(default_factory=list)
    duplicate: bool = False
    acknowledged: bool = False


@dataclass
class Outbox:
    since: float
    known: list[str] = field(default_factory=list)
    """Blocks, notes in review and conflict copies that are queued, were sent, or were there before set-up."""
    queue: list[Pending] = field(default_factory=list)
    alerts: dict[str, Alert] = field(default_factory=dict)
    awaited: list[Awaited] = field(default_factory=list)
    questions: dict[str, list[str]] = field(default_factory=dict)
    """The notes that each sent message is about, by message id."""
    buttons: dict[str, str] = field(default_factory=dict)
    """The gesture of each button that was sent, by its token."""
    morning: str = ""
    """The day of the last morning message."""
    handled: list[int] = field(default_factory=list)
    """Updates that were acted on and not yet confirmed. Telegram repeats them after a kill."""
    quiet_hours: str = ""
    """As last read, for the ticks that cannot read the settings."""
    paused_until: float = 0.0
    error: str = ""


class Backlog(NamedTuple):
    items: int
    since: datetime | None
    error: str
    """Why the last attempt failed. Empty in quiet hours."""


def waiting(vault: Vault) -> Backlog | None:
    """What has not been sent yet, or None if Telegram is not set up."""
    if not account_file(vault).exists():
        return None
    outbox = load_outbox(vault)
    if outbox is None or not outbox.queue:
        return Backlog(0, None, "")
    return Backlog(len(outbox.queue), min(datetime.fromisoformat(item.at) for item in outbox.queue), outbox.error)


def outbox_file(vault: Vault) -> Path:
    return vault.local.state / "outbox.json"


def load_outbox(vault: Vault) -> Outbox | None:
    """None if it is missing or damaged."""
    try:
        # msgspec's own parser refuses the file names that are not valid UTF-8.
        return msgspec.convert(json.loads(files.read(outbox_file(vault)) or b""), Outbox)
    except ValueError:
        return None


def save_outbox(vault: Vault, outbox: Outbox) -> None:
    for item in outbox.queue:
        item.at = item.at or vault.now().isoformat(timespec="seconds")
    files.put(outbox_file(vault), json.dumps(asdict(outbox)), mode=0o600)


def review_alerts(outbox: Outbox, problems: Mapping[str, str], *, complete: bool) -> None:
    """Take in one tick's problems. A tick that is not `complete` may not have met them all, so it clears none.

    The first alert and the first recovery go out at once. Each time that a problem comes back it must last three times
    as many ticks before it is believed, so that one which comes and goes falls silent. Counting ticks rather than hours
    makes sleep and a changed clock harmless.
    """
    for key, text in problems.items():
        outbox.alerts.setdefault(key, Alert(text)).text = text
    for key, alert in list(outbox.alerts.items()):
        stuck = key in problems
        if not stuck and not complete:
            continue
        alert.calm = 0 if stuck else alert.calm + 1
        alert.contradicted = 0 if stuck == alert.raised else alert.contradicted + 1
        if alert.contradicted >= min(3 ** (alert.changes // 2), _MOST_PATIENCE):
            _change(outbox, key, alert)
        if alert.calm >= _FORGOTTEN_AFTER_TICKS:
            del outbox.alerts[key]


def _change(outbox: Outbox, key: str, alert: Alert) -> None:
    alert.raised, alert.contradicted = not alert.raised, 0
    unsent = next((item for item in outbox.queue if item.kind in ("alert", "recovery") and item.key == key), None)
    if unsent:
        # The owner never heard of the last change, so what they know is right again.
        outbox.queue.remove(unsent)
        alert.changes -= 1
    else:
        outbox.queue.append(Pending("alert" if alert.raised else "recovery", key, alert.text))
        alert.changes += 1
