"""Carry out plans: archive, write, record, remove. Any step can be repeated after a crash."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from msgspec import structs

from pipeline.normalize.attachments import moves_of
from pipeline.normalize.plan import Plan, Wait
from pipeline.normalize.preview import Preview
from pipeline.normalize.scan import STAGE, Drop, report_error
from pipeline.text.markup import one_line
from pipeline.text.paths import folder_of, name_of
from pipeline.vault import files, inbox
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed
from pipeline.vault.records import Dropped, PrivateDrop
from pipeline.vault.tick import Tick, drop_trouble

# Nearly all of a small drop's time is spent waiting for the disk to flush, and writers that wait together share that.
_BATCH_PLANS = 100
_BATCH_BYTES = 20_000_000
_WRITERS = 16


class Batch:
    """Collects plans, shows them in its `preview`, and commits them when it is full or is told to."""

    def __init__(self, catalog: Catalog, tick: Tick) -> None:
        self._vault, self.tick, self.preview = catalog.vault, tick, Preview(catalog)
        self._plans: list[Plan] = []
        self._bytes = 0
        self.taken: set[Drop] = set()
        self.unpacked: set[str] = set()
        self.set_back: list[Drop] = []
        """Drops that need a new plan, since theirs joined a note that could not be written."""

    @contextmanager
    def guarding(self, drop: Drop) -> Iterator[None]:
        """Whatever goes wrong with one drop leaves it waiting, and the others go on."""
        key, waits = drop_trouble(drop.path), f"{drop.path} waits"
        try:
            with self.tick.carrying_on(key, waits, (STAGE, drop.path)):
                yield
        except Exception as error:  # noqa: BLE001 - other people's parsers meet other people's files here
            self.tick.problem(key, f"{waits}: reading it failed; the log has the details")
            self.tick.errors.append(error)

    def add(self, plan: Plan | Wait) -> None:
        if plan.problem:
            self.tick.problem(*plan.problem)
        if isinstance(plan, Wait):
            if plan.reason:
                self.tick.report(STAGE, plan.drop.path, "waiting", plan.reason)
            return
        if plan.drops_privately:
            self._vault.ledger.extend([PrivateDrop(path) for path in plan.saved_ns])
        self.preview.expect(plan)
        self._plans.append(plan)
        self._bytes += len(plan.data or b"") + sum(map(len, (*plan.beside.values(), *plan.enclosed.values())))
        if len(self._plans) >= _BATCH_PLANS or self._bytes >= _BATCH_BYTES:
            self.commit()

    def commit(self) -> None:
        plans, self._plans, self._bytes = self._plans, [], 0
        self.preview.forget_expected()
        written = self._write_all(plans)
        try:
            records = self._vault.ledger.extend([plan.record for plan in written if plan.record])
        except OSError as error:
            for plan in written:
                report_error(self.tick, plan.drop.path, error)
            return
        for record in records:
            self._announce(record)
        for plan in written:
            self.unpacked.update(plan.saved_ns)
            if plan.finishes:
                with self.guarding(plan.drop):
                    self._remove(plan)

    def _write_all(self, plans: list[Plan]) -> list[Plan]:
        """Those that succeeded, in order. One that joins a note of this batch is written only once that note is."""
        makers: dict[str, Plan] = {}
        follows: dict[Plan, Plan] = {}
        for plan in plans:
            if plan.joins in makers:
                follows[plan] = makers[plan.joins]
            if plan.makes:
                makers[plan.makes] = plan
        first = [plan for plan in plans if plan not in follows]
        with ThreadPoolExecutor(_WRITERS) as writers:
            written = dict(zip(first, (writers.map if len(first) > _WRITERS else map)(self._write, first), strict=True))
        for plan, maker in follows.items():
            if written.get(maker):
                written[plan] = self._write(plan)
            else:
                self.set_back.append(plan.drop)
        return list(filter(None, map(written.get, plans)))

    def _write(self, plan: Plan) -> Plan | None:
        """The plan with its record complete, or None if anything failed."""
        with self.guarding(plan.drop):
            if not plan.drop.is_unchanged():
                raise Changed(plan.drop.path)
            traits = files.traits_of(plan.drop.file)
            record = plan.record and self._archive(plan, plan.record, traits)
            for path, data in plan.replaces.items():
                files.remove(self._vault / path, expected=data)
            sources = {data: file.file for file, data in plan.enclosed.items()}
            for path, data in plan.beside.items():
                mode, saved_ns = files.traits_of(sources.get(data, plan.drop.file))
                files.create_missing(self._vault / path, data, mode, plan.saved_ns.get(path, saved_ns))
            if note := plan.note:
                # A comment or a recording that joins a note gives it neither a date nor permissions.
                like = traits if record and record.digest else None
                files.replace(self._vault / note.path, note.content, expected=note.expected, like=like)
            return replace(plan, record=record)
        return None

    def _archive(self, plan: Plan, record: Dropped, traits: files.Traits) -> Dropped:
        """Keep the originals. Returns the record with where they lie, and with what is said of every drop."""
        vault = self._vault
        if record.outcome == "updated" and plan.drop.origin != "external" and plan.note and plan.note.expected:
            inbox.archive(vault, plan.note.path, plan.note.expected)
        return structs.replace(
            record,
            original="" if plan.data is None else inbox.archive(vault, plan.drop.name, plan.data, traits),
            enclosed={
                file.path: inbox.archive(vault, file.name, data, files.traits_of(file.file))
                for file, data in plan.enclosed.items()
            },
            moves=moves_of(vault, record, {plan.drop: plan.data, **plan.enclosed}, plan.beside),
            stamp=plan.drop.version,
            project=self.preview.project_of(plan.drop),
            reason=one_line(record.reason),
        )

    def _announce(self, record: Dropped) -> None:
        outcome, detail = str(record.outcome), record.path if record.outcome == "note" else record.reason
        if outcome == "retry":
            outcome, detail = "waiting", f"{detail}; it will be tried again"
        if outcome == "duplicate" and folder_of(record.path) == self._vault.folders.inbox:  # It is about to be filed.
            detail = detail.replace(record.path, f"the note {name_of(record.path)}")
        self.tick.report(STAGE, record.name, outcome, detail)
        if outcome == "note" and record.reason:
            self.tick.report(
                STAGE, record.name, "unread" if record.unread or record.link else "namesake", record.reason
            )

    def _remove(self, plan: Plan) -> None:
        """Only if it is unchanged and the note that it joined is still there, and never from an external folder."""
        drop = plan.drop
        if drop.origin != "external" and drop.path not in self.preview.placed:
            if plan.data is None:
                files.move(drop.file, self._vault / plan.moves_to)
            elif plan.joins and not self.preview.is_other_file(plan.joins, drop):
                raise Changed(plan.joins)
            else:
                files.remove(drop.file, expected=plan.data)
            self._tidy(drop)
        self.taken.add(drop)

    def _tidy(self, drop: Drop) -> None:
        """A dropped folder goes when its last file does. A project's drop folder stays for the next drop."""
        folder, home = folder_of(drop.path), self.preview.home_of(drop)
        while folder.startswith(f"{home}/"):
            files.remove_if_empty(self._vault / folder)
            folder = folder_of(folder)
