"""What is still to be told, and what has been. One file, replaced whole, so a kill cannot separate the two.

It holds references rather than messages. Words are chosen as they are sent, so a note that was settled or made
private while Telegram was away is not mentioned.
"""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline.messaging.account import account_file
from pipeline.vault import files
from pipeline.vault.root import Vault

Kind = Literal["block", "review", "conflict", "alert", "recovery", "placed", "text"]


@dataclass(eq=False)
class Item:
    kind: Kind
    key: str = ""
    """Which block, note, conflict copy or problem."""
    text: str = ""
    notes: list[str] = field(default_factory=list)
    """The subjects that a reply to the message would move."""
    reply_to: int | None = None
    """The owner's message that this answers."""
    at: str = ""
    refusals: int = 0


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
    queue: list[Item] = field(default_factory=list)
    alerts: dict[str, Alert] = field(default_factory=dict)
    awaited: list[Awaited] = field(default_factory=list)
    questions: dict[str, list[str]] = field(default_factory=dict)
    """The notes that each sent message is about, by message id."""
    handled: list[int] = field(default_factory=list)
    """Updates that were acted on and not yet confirmed. Telegram repeats them after a kill."""
    quiet_hours: str = ""
    """As last read, for the ticks that cannot read the settings."""
    paused_until: float = 0
    error: str = ""


class Waiting(NamedTuple):
    items: int
    since: datetime | None
    error: str
    """Why the last attempt failed. Empty in quiet hours."""


def waiting(vault: Vault) -> Waiting | None:
    """What has not been sent yet, or None if Telegram is not set up."""
    if not account_file(vault).exists():
        return None
    outbox = load_outbox(vault)
    if outbox is None or not outbox.queue:
        return Waiting(0, None, "")
    return Waiting(len(outbox.queue), min(datetime.fromisoformat(item.at) for item in outbox.queue), outbox.error)


def outbox_file(vault: Vault) -> Path:
    return vault.local.state / "outbox.json"


def load_outbox(vault: Vault) -> Outbox | None:
    """None if it is missing or damaged."""
    try:
        stored = json.loads(files.read(outbox_file(vault)) or b"")
        stored["queue"] = [Item(**item) for item in stored["queue"]]
        stored["alerts"] = {key: Alert(**alert) for key, alert in stored["alerts"].items()}
        stored["awaited"] = [Awaited(**drop) for drop in stored["awaited"]]
        return Outbox(**stored)
    except (ValueError, TypeError, KeyError):
        return None


def save_outbox(vault: Vault, outbox: Outbox) -> None:
    for item in outbox.queue:
        item.at = item.at or vault.now().isoformat(timespec="seconds")
    files.put(outbox_file(vault), json.dumps(asdict(outbox)), mode=0o600)
