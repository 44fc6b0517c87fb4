"""Carry out what was decided about drops: archive, write, record, remove. Any step can be repeated after a crash."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipeline.normalize.waiting import STAGE, Found, report_error
from pipeline.text.encoding import fingerprint
from pipeline.text.markup import one_line
from pipeline.text.paths import folder_of
from pipeline.vault import files, inbox
from pipeline.vault.errors import Changed, VaultError
from pipeline.vault.records import Dropped
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick, drop_trouble

# Nearly all of a small drop's time is spent waiting for the disk to flush, and writers that wait together share that.
_BATCH_PLANS = 100
_BATCH_BYTES = 20_000_000
_WRITERS = 16


class Write(NamedTuple):
    path: str
    content: str | bytes
    expected: bytes | None = None
    """What the file holds now, if it exists."""


@dataclass
class Plan:
    drop: Found
    data: bytes | None
    """None for a file too large to read, which is moved to the `path` in `fields` without a copy."""
    outcome: str = ""
    """Empty if the ledger knows it already."""
    fields: dict[str, Any] = field(default_factory=dict)
    note: Write | None = None
    beside: dict[str, bytes] = field(default_factory=dict)
    """Files to create by path, unless they are there already."""
    enclosed: dict[Found, bytes] = field(default_factory=dict)
    """Files that are taken along with the drop."""
    finishes: bool = True
    replaces: dict[str, bytes] = field(default_factory=dict)
    """Files to remove by path, if they still hold these bytes."""


class Committer:
    def __init__(self, vault: Vault, tick: Tick) -> None:
        self._vault, self._tick = vault, tick
        self._queue: list[Plan] = []
        self._queued_paths: set[str] = set()
        self._queued_bytes = 0
        self.placed: set[str] = set()
        """Notes and attachments that this tick wrote, or found already in their place."""
        self.taken: set[Found] = set()
        self.history: defaultdict[str, list[Dropped]] = defaultdict(list)
        """What the ledger says about the files that were dropped under each path."""
        for record in vault.ledger.of(Dropped):
            self.history[record.name].append(record)

    def progress(self, drop: Found) -> list[Dropped]:
        """What the ledger says about this very file, which an earlier tick did not get to remove."""
        return [record for record in self.history[drop.path] if record.stamp == _version_of(drop)]

    def project_of(self, drop: Found) -> str | None:
        return self._vault.project_named(drop.top_folder) if drop.top_folder and drop.origin == "incoming" else None

    def home_of(self, drop: Found) -> str:
        """The folder that it was dropped into, as opposed to those that were dropped with it."""
        return f"{drop.root}/{drop.top_folder}" if self.project_of(drop) else drop.root

    @contextmanager
    def guarding(self, drop: Found) -> Iterator[None]:
        """Whatever goes wrong with one drop leaves it waiting, and the others go on."""
        try:
            yield
        except Changed:
            self._tick.report(STAGE, drop.path, "waiting", "it is still changing")
        except OSError as error:
            report_error(self._tick, drop.path, error)
        except VaultError as error:
            self._tick.problem(drop_trouble(drop.path), f"{drop.path} waits: {error}")
            self._tick.report(STAGE, drop.path, "waiting", str(error))
        except Exception as error:  # noqa: BLE001 - other people's parsers meet other people's files here
            self._tick.problem(
                drop_trouble(drop.path), f"{drop.path} waits: reading it failed; the log has the details"
            )
            self._tick.errors.append(error)

    def add(self, plan: Plan) -> None:
        paths = {*plan.beside, *([plan.fields["path"]] if plan.note or plan.outcome == "note" else [])}
        self.placed |= paths
        self._queued_paths |= paths
        self._queued_bytes += len(plan.data or b"") + sum(map(len, (*plan.beside.values(), *plan.enclosed.values())))
        self._queue.append(plan)
        if len(self._queue) >= _BATCH_PLANS or self._queued_bytes >= _BATCH_BYTES:
            self.flush()

    def catch_up(self, path: str) -> None:
        """Call this before looking at a file that a plan may be about to write or record."""
        if path in self._queued_paths:
            self.flush()

    def flush(self) -> None:
        queue, self._queue, self._queued_paths, self._queued_bytes = self._queue, [], set(), 0
        with ThreadPoolExecutor(_WRITERS) as writers:
            succeeded = list((writers.map if len(queue) > _WRITERS else map)(self._write, queue))
        written = [plan for plan, done in zip(queue, succeeded, strict=True) if done]
        try:
            records = self._vault.ledger.extend([self._entry(plan) for plan in written if plan.outcome])
        except OSError as error:
            for plan in written:
                report_error(self._tick, plan.drop.path, error)
            return
        for record in records:
            self._announce(record)
        for plan in written:
            if plan.finishes:
                with self.guarding(plan.drop):
                    self._remove(plan)

    def _write(self, plan: Plan) -> bool:
        with self.guarding(plan.drop):
            if not plan.drop.is_unchanged():
                raise Changed(plan.drop.path)
            if plan.outcome and plan.data is not None:
                plan.fields["original"] = inbox.archive(self._vault, plan.drop.name, plan.data)
                kept = {file.path: inbox.archive(self._vault, file.name, data) for file, data in plan.enclosed.items()}
                plan.fields["enclosed"] = kept
            for path, data in plan.replaces.items():
                files.remove(self._vault / path, expected=data)
            for path, data in plan.beside.items():
                files.create_missing(self._vault / path, data)
            if plan.note:
                files.replace(self._vault / plan.note.path, plan.note.content, expected=plan.note.expected)
            return True
        return False

    def _entry(self, plan: Plan) -> Dropped:
        fields: dict[str, Any] = plan.fields | {
            "reason": one_line(plan.fields.get("reason", "")),
            "outcome": plan.outcome,
        }
        return Dropped(plan.drop.path, stamp=_version_of(plan.drop), project=self.project_of(plan.drop) or "", **fields)

    def _announce(self, record: Dropped) -> None:
        self.history[record.name].append(record)
        outcome, detail = str(record.outcome), record.path if record.outcome == "note" else record.reason
        if outcome == "retry":
            outcome, detail = "waiting", f"{detail}; it will be tried again"
        self._tick.report(STAGE, record.name, outcome, detail)

    def _remove(self, plan: Plan) -> None:
        """Only if it is unchanged, and never from an external folder."""
        drop = plan.drop
        if drop.origin != "external" and drop.path not in self.placed:
            if plan.data is None:
                files.move(drop.file, self._vault / plan.fields["path"])
            else:
                files.remove(drop.file, expected=plan.data)
            self._tidy(drop)
        self.taken.add(drop)

    def _tidy(self, drop: Found) -> None:
        """A dropped folder goes when its last file does. A project's drop folder stays for the next drop."""
        folder, home = folder_of(drop.path), self.home_of(drop)
        while folder != home:
            files.remove_if_empty(self._vault / folder)
            folder = folder_of(folder)


def _version_of(drop: Found) -> str:
    return fingerprint(repr(drop.stamp), 8)
