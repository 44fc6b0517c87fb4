"""What must outlive the cache: append-only JSON Lines, one file for each machine and month.

Every record has `v` (the format version), `n` (its place in the order), `at` (the time), `machine` and `kind`.
docs/vault-format.md lists the kinds and their fields. Readers ignore kinds and fields that they do not know.
"""

import json
import os
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from pipeline.vault import files
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import is_conflict_copy, is_transient

FORMAT_VERSION = 1

Record = dict[str, Any]


def time_of(record: Record) -> datetime:
    return datetime.fromisoformat(record["at"])


class Ledger:
    def __init__(self, folder: Path, machine: str, now: Callable[[], datetime]) -> None:
        self._folder = folder
        self._machine = machine
        self._now = now
        self.records = self._read()
        """Oldest first. The order comes from `n`, not from the time, so a clock that jumps cannot upset it."""
        self._by_kind: dict[str, list[Record]] = {}
        self._group(self.records)

    def of(self, kind: str) -> list[Record]:
        return self._by_kind.get(kind, [])

    def last(self, kind: str) -> Record | None:
        records = self.of(kind)
        return records[-1] if records else None

    def append(self, kind: str, **fields: Any) -> Record:
        return self.extend([{"kind": kind, **fields}])[0]

    def extend(self, entries: list[Record]) -> list[Record]:
        """Add records that each have a `kind`, in one write. Free text in them must already be masked."""
        if not entries:
            return []
        now = self._now()
        first = self.records[-1]["n"] + 1 if self.records else 1
        stamp = {"at": now.isoformat(timespec="seconds"), "machine": self._machine}
        records = [{"v": FORMAT_VERSION, "n": n, **stamp, **entry} for n, entry in enumerate(entries, first)]
        lines = "".join(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)
        files.append_lines(self._folder / f"{self._machine}-{now:%Y-%m}.jsonl", lines)
        self.records += records
        self._group(records)
        return records

    def _group(self, records: list[Record]) -> None:
        for record in records:
            self._by_kind.setdefault(record["kind"], []).append(record)

    def _read(self) -> list[Record]:
        try:
            names = sorted(os.listdir(self._folder))
        except FileNotFoundError:
            return []
        records = [
            record
            for name in names
            if name.endswith(".jsonl") and not is_transient(name) and not is_conflict_copy(name)
            for record in _parse((self._folder / name).read_bytes())
            if isinstance(record, dict) and "kind" in record and "at" in record and type(record.get("n")) is int
        ]
        if any(record.get("v") != FORMAT_VERSION for record in records):
            raise VaultError("this vault was written by a newer vaultpipe; upgrade this one before using it")
        return sorted(records, key=lambda record: record["n"])


def _parse(data: bytes) -> list[Any]:
    lines = [line for line in data.splitlines() if line]
    try:
        return list(json.loads(b"[" + b",".join(lines) + b"]"))
    except ValueError:
        # A crash tore a line. What it recorded was never acted on, so it is safe to pass over.
        return [_parse_line(line) for line in lines]


def _parse_line(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
