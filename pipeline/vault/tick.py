"""What the steps of one run share: its lock, its deadline, and the account of what they did and could not do."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pipeline.text.markup import one_line
from pipeline.vault import files
from pipeline.vault.errors import Changed, VaultError, reason_of
from pipeline.vault.root import Vault

Item = TypeVar("Item")

INTERVAL_SECONDS = 600
FOR_DROPS = "drops"
"""The stage that a watch runs."""
LAST_TICK = "last-tick.json"
LOG = "vaultpipe.log"
HEALTH = "health.json"
STATE_VERSIONS = "state-versions"
SCHEDULE_INSTALLED = "schedule-installed"
DROP_WAITS = "drop-waits"
"""Made by a watch that finds the lock taken."""

_BYTES_A_FILE = 1_000_000
_OLD_FILES = 3
_SPARE_SECONDS = 90
_BACKLOG_NOTES = 1000


class Trouble(StrEnum):
    """The keys of the problems that a later step, `status` or an alert has to recognise."""

    MODEL_DOWN = "model-down"
    FILING = "filing"
    STALLED = "stalled"
    FILER_SILENT = "filer-silent"
    UNREADABLE = "unreadable"
    SETTINGS = "settings"
    PRIVACY = "privacy"
    UNMATCHED = "private-pattern"


def step_trouble(step: str) -> str:
    return f"step-{step}"


def drop_trouble(path: str) -> str:
    return f"drop:{path}"


def drop_in_trouble(key: str) -> str | None:
    """The path that `drop_trouble` was given, if it made this key."""
    return key.removeprefix(drop_trouble("")) if key.startswith(drop_trouble("")) else None


class Event(NamedTuple):
    stage: str
    subject: str
    """Usually a vault-relative path."""
    outcome: str
    """One word: note, duplicate, waiting, filed, review, proposed and so on."""
    detail: str = ""


class Busy(VaultError):
    """Another run holds the lock."""


class Tick:
    def __init__(
        self,
        deadline: float = float("inf"),
        *,
        manual: bool = True,
        settle: float | None = None,
        on_progress: Callable[[str, int, int], None] | None = None,
    ) -> None:
        self.deadline = deadline
        """On the monotonic clock."""
        self.manual = manual
        """A person is waiting for this run, as opposed to a scheduler."""
        self.settle = settle
        """Seconds that a file must have been still, when the person has said so."""
        self.on_progress = on_progress
        self.events: list[Event] = []
        self.problems: dict[str, str] = {}
        self.errors: list[Exception] = []
        """What made steps fail, for the log."""
        self.cut_short = False
        self.for_drops = False
        """A watch started it, so it does no work that can wait."""
        self.not_now: set[str] = set()
        """Drops that it leaves alone."""
        self.gives_way_at: Path | None = None
        """Its time is up once this file exists."""
        self.back_at = float("inf")
        """When the step at work has to be taken again, even if nothing changes. In seconds since 1970."""
        self.held: list[str] = []
        """What stays in the Inbox from before `init`, for a person who has started the run."""

    def come_back(self, at: float = 0) -> None:
        """The step goes by more than the vault and the hour: no tick may leave it out from then on."""
        self.back_at = min(self.back_at, at)

    def seconds_left(self) -> float:
        if self.gives_way_at and self.gives_way_at.exists():
            self.deadline = min(self.deadline, time.monotonic())
        return self.deadline - time.monotonic()

    def spare_seconds(self) -> float:
        """What one kind of work that nothing waits for may take."""
        return min(_SPARE_SECONDS, self.seconds_left() / 3)

    def puts_off(self, unread_notes: int) -> bool:
        """Whether a first reading of this many notes is too much for a person who is waiting to see a drop filed."""
        has_filed = any(event.outcome in ("filed", "review") for event in self.events)
        return self.manual and has_filed and unread_notes > _BACKLOG_NOTES

    def report(self, stage: str, subject: str, outcome: str, detail: str = "") -> None:
        self.events.append(Event(stage, subject, outcome, one_line(detail, 500) if detail else ""))

    def problem(self, key: str, message: str) -> None:
        """Something is stuck. Call it on every tick for as long as that lasts; the owner is told once for each key."""
        self.problems[key] = one_line(message, 500)

    def each(self, label: str, items: Sequence[Item], *, at_least_seconds: float = 0) -> Iterator[Item]:
        """The items, with progress shown, for as long as time remains. The next tick takes the rest."""
        grace = max(0, at_least_seconds - self.seconds_left()) if at_least_seconds else 0
        for done, item in enumerate(items):
            if self.seconds_left() + grace <= 0:
                self.cut_short = True
                return
            self.progress(label, done, len(items))
            yield item
        self.progress(label, len(items), len(items))

    @contextmanager
    def carrying_on(self, key: str, trouble: str, waiting: tuple[str, str] | None = None) -> Iterator[None]:
        """One item's failure holds up no other. `waiting` is the stage and the file that the next tick tries again."""
        try:
            yield
        except (OSError, VaultError) as error:
            is_race = waiting is not None and isinstance(error, Changed | FileNotFoundError | FileExistsError)
            if not is_race:
                self.problem(key, f"{trouble}: {reason_of(error)}")
            if waiting:
                self.report(*waiting, "waiting", "it is still changing" if is_race else reason_of(error))

    def is_being_typed(self, vault: Vault, mtime_ns: int) -> bool:
        """Whether a note was saved so lately that its author may not be done."""
        patience = vault.settings.inbox.typing_minutes * 60 if self.settle is None else self.settle
        if is_recent := abs(vault.now().timestamp() - mtime_ns / 1e9) < patience:
            self.come_back()
        return is_recent

    def progress(self, label: str, done: int, total: int) -> None:
        if self.on_progress and total:
            self.on_progress(label, done, total)


@contextmanager
def tick_lock(vault: Vault, *, wait_seconds: float = 0) -> Iterator[None]:
    """Held by whatever moves notes or writes generated files. Reloads the vault, which the last holder changed."""
    from filelock import FileLock, Timeout

    lock = FileLock(vault.local.state / "tick.lock", timeout=wait_seconds)
    try:
        lock.acquire()
    except Timeout:
        raise Busy("another vaultpipe run is at work on this vault") from None
    try:
        vault.reload()
        yield
    finally:
        lock.release()


def last_tick(vault: Vault) -> dict[str, Any] | None:
    """This machine's latest finished run: `at`, `seconds`, `problems`, `filer` and `private_folders`.

    Also `scheduled_at`, if any run was scheduled.
    """
    try:
        found = json.loads(files.read(vault.local.state / LAST_TICK) or b"null")
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def write_log(vault: Vault, tick: Tick) -> None:
    """A tick that did nothing writes nothing."""
    if not (tick.events or tick.problems):
        return
    import logging
    import traceback
    from logging.handlers import RotatingFileHandler

    from pipeline.text.secrets import mask

    lines = [
        *(" ".join(filter(None, (event.stage, event.outcome, event.subject, event.detail))) for event in tick.events),
        *(f"problem {message}" for message in tick.problems.values()),
        *("".join(traceback.format_exception(error)) for error in tick.errors),
    ]
    now = vault.now().isoformat(timespec="seconds")
    handler = RotatingFileHandler(vault.local.state / LOG, "a", _BYTES_A_FILE, _OLD_FILES, "utf-8", errors="replace")
    try:
        handler.emit(logging.makeLogRecord({"msg": "\n".join(f"{now} {mask(line)}" for line in lines)}))
    finally:
        handler.close()
