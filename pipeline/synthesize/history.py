"""Whose each block is today. The ledger has the name that a project had then, and folders get renamed."""

from collections import Counter
from contextlib import suppress
from functools import cached_property

from pipeline.synthesize import log
from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.ledger import Record
from pipeline.vault.root import Vault


class History:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._projects = vault.projects()
        self._logs: dict[str, set[str]] = {}

    def blocks_of(self, project: str) -> list[Record]:
        return [block for owner, block in self.blocks if owner == project]

    def project_of(self, record: Record) -> str:
        """For a `block` or a `rejected` record."""
        if record["kind"] == "block":
            return next(owner for owner, block in self.blocks if block is record)
        owners = (owner for owner, block in self.blocks if record["id"] in _marks(block))
        return next(owners, str(record["project"]))

    def logged(self, project: str) -> set[str]:
        if project not in self._logs:
            self._logs[project] = set()
            # A log that cannot be read is reported when it is written to, and must not hold up other projects.
            with suppress(OSError, VaultError):
                self._logs[project] = log.logged(self._vault, project)
        return self._logs[project]

    @cached_property
    def blocks(self) -> list[tuple[str, Record]]:
        """Each block, oldest first, after the name of its project."""
        traced = [(self._trace(block), block) for block in self._vault.ledger.of("block")]
        # A block that left no trace goes where the project's others went.
        renamed = {block["project"]: owner for owner, block in traced if owner}
        return [(owner or renamed.get(block["project"]) or block["project"], block) for owner, block in traced]

    def _trace(self, block: Record) -> str | None:
        """The project that still has the block in its log, else the one that has its notes, else another's log."""
        marks = _marks(block)
        if marks & self.logged(block["project"]):
            return str(block["project"])
        notes = filter(None, map(self._vault.trail.notes.get, block["notes"]))
        # A note that was placed again since then was moved by itself, not with its folder.
        homes = Counter(layout.project_of(note.path) for note in notes if note.placement["n"] < block["n"])
        by_notes = (name for name, _ in homes.most_common() if name in self._projects)
        return next(by_notes, None) or next((name for name in self._projects if marks & self.logged(name)), None)


def _marks(block: Record) -> set[str]:
    return {block.get("entry", ""), *(proposal["id"] for proposal in block["proposals"])}
