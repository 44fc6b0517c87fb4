"""What must outlive the cache: append-only JSON Lines, one file for each machine and month.

Readers ignore kinds and fields that they do not know, and refuse a newer format.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pipeline.vault import files
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import Folders, is_conflict_copy, is_transient
from pipeline.vault.records import AnyRecord, Dropped, Filer, Handled, Reading, Record
from pipeline.vault.views import Acts, Drops, Finished, Proposals, Readings, Trail

FORMAT_VERSION = 1

Kind = TypeVar("Kind", bound=Record)

_DECODER = msgspec.json.Decoder(AnyRecord)


class Ledger:
    def __init__(self, root: Path, folders: Folders, machine: str, now: Callable[[], datetime]) -> None:
        self._folder = root / folders.ledger
        self._machine, self._inbox = machine, folders.inbox
        self._now = now
        self.records: list[Record] = []
        """Oldest first. The order comes from `n`, not from the time, so a clock that jumps cannot upset it."""
        self.sizes: dict[str, int] = {}
        """How many bytes of each file the records stand for."""
        self._by_kind: defaultdict[type, list[Any]] = defaultdict(list)
        self._keep(self._read())
        self._acts = Acts()
        self._trail, self._drops, self._proposals = Trail(folders), Drops(), Proposals()
        self._readings, self._finished = Readings(), Finished()

    @property
    def trail(self) -> Trail:
        return self._trail.caught_up(self.records)

    @property
    def drops(self) -> Drops:
        return self._drops.caught_up(self.of(Dropped))

    @property
    def proposals(self) -> Proposals:
        return self._proposals.caught_up(self.records)

    @property
    def readings(self) -> Readings:
        return self._readings.caught_up(self.of(Reading))

    @property
    def finished(self) -> Finished:
        return self._finished.caught_up(self.records)

    @property
    def acts(self) -> Acts:
        return self._acts.caught_up(self.records)

    @property
    def filer(self) -> Filer | None:
        """The claim of the machine that files now."""
        return self.last(Filer)

    def of(self, kind: type[Kind]) -> list[Kind]:
        return self._by_kind[kind]

    def last(self, kind: type[Kind]) -> Kind | None:
        records = self.of(kind)
        return records[-1] if records else None

    def keys(self, kind: type[Handled]) -> set[str]:
        return {key for record in self.of(kind) for key in record.keys}

    def append(self, record: Kind) -> Kind:
        return self.extend([record])[0]

    def extend(self, entries: Sequence[Kind]) -> list[Kind]:
        """Add records in one write, and return them stamped. Free text in them must already be masked."""
        if not entries:
            return []
        now = self._now()
        first = self.records[-1].n + 1 if self.records else 1
        stamp = {"v": FORMAT_VERSION, "at": now.isoformat(timespec="seconds"), "machine": self._machine}
        stamp["inbox"] = self._inbox
        records = [msgspec.structs.replace(entry, n=n, **stamp) for n, entry in enumerate(entries, first)]
        name, lines = f"{self._machine}-{now:%Y-%m}.jsonl", "".join(map(_line, records))
        files.append_lines(self._folder / name, lines)
        self.sizes[name] = self.sizes.get(name, 0) + len(lines.encode(errors="backslashreplace"))
        self._keep(records)
        return records

    def _keep(self, records: Sequence[Record]) -> None:
        self.records += records
        for record in records:
            self._by_kind[type(record)].append(record)

    def _read(self) -> list[Record]:
        try:
            names = sorted(os.listdir(self._folder))
        except FileNotFoundError:
            return []
        # A copy, such as `name 2.jsonl`, starts as its original does. Either may have gone on further.
        versions = defaultdict(list)
        for name in (name for name in names if name.endswith(".jsonl")):
            if is_transient(name) or is_conflict_copy(name):
                self.sizes[name] = (self._folder / name).stat().st_size
            else:
                self.sizes[name] = len(data := (self._folder / name).read_bytes())
                versions[data[: data.find(b"\n")].rstrip()].append(data)
        records = [record for copies in versions.values() for record in self._records_in(_merged(copies)) if record.at]
        if any(record.v != FORMAT_VERSION for record in records):
            raise VaultError("this vault was written by a newer vaultpipe; upgrade this one before using it")
        return sorted(records, key=attrgetter("n"))

    def _records_in(self, data: bytes) -> Sequence[Record]:
        records = _parse(data)
        if all(record.inbox == self._inbox for record in records):
            return records
        lines = data.splitlines()
        if len(lines) != len(records):
            lines = list(filter(_parse_line, lines))
        renamed = (
            line.replace(_opening(record.inbox), _opening(self._inbox))
            for line, record in zip(lines, records, strict=False)
        )
        return _parse(b"\n".join(renamed))


@cache
def _opening(inbox: str) -> bytes:
    """How a path under this inbox starts in a line."""
    return json.dumps(f"{inbox}/", ensure_ascii=False)[:-1].encode(errors="backslashreplace")


def _line(record: Record) -> str:
    """By the standard library, which can spell a file name that is not valid UTF-8. msgspec refuses one."""
    fields = dict.fromkeys(("v", "n", "at", "machine")) | msgspec.to_builtins(record)
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n"


def _merged(copies: list[bytes]) -> bytes:
    return copies[0] if len(copies) == 1 else b"\n".join(dict.fromkeys(b"\n".join(copies).splitlines()))


def _parse(data: bytes) -> Sequence[Record]:
    try:
        return _DECODER.decode_lines(data)
    except ValueError:
        return list(filter(None, map(_parse_line, data.splitlines())))


def _parse_line(line: bytes) -> Record | None:
    """None for a line that a crash tore. What it recorded was never acted on, so it is safe to pass over."""
    with suppress(ValueError):
        return _DECODER.decode(line)
    with suppress(ValueError, TypeError):
        fields = json.loads(line)
        with suppress(ValueError):
            known: Record = msgspec.convert(fields, AnyRecord)
            return known
        return msgspec.convert({**fields, "kind": Record.__name__}, Record)
    return None
