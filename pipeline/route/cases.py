"""A note that is up for filing, and what has been found out about it."""

from dataclasses import dataclass

from pipeline.route.decision import Decision, Reading
from pipeline.route.learned.types import Candidate, Opinion
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.notes import Note
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from pipeline.vault.trail import Whereabouts


@dataclass
class Case:
    where: Whereabouts
    data: bytes
    """As it was read. A note that no longer holds these bytes is not written."""
    note: Note
    instruction: Decision | None = None
    opinion: Opinion | None = None
    reading: Reading | None = None

    @classmethod
    def open(cls, vault: Vault, where: Whereabouts) -> "Case":
        data = (vault / where.path).read_bytes()
        return cls(where, data, Note.from_bytes(data))

    @property
    def name(self) -> str:
        return layout.name_of(self.where.path)

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.name, self.note.as_written)

    @property
    def is_sure(self) -> bool:
        """Whether it can be settled without the model."""
        return self.instruction is not None or bool(self.opinion and self.opinion.sure)


def was_edited(catalog: Catalog, where: Whereabouts) -> bool:
    """Since it came to its present place."""
    return bool(catalog.entries[where.path].digest != where.placement.get("digest"))


def is_being_typed(vault: Vault, catalog: Catalog, tick: Tick, where: Whereabouts) -> bool:
    patience = vault.settings.inbox.typing_minutes * 60 if tick.settle is None else tick.settle
    still_for = vault.now().timestamp() - catalog.entries[where.path].mtime_ns / 1e9
    return was_edited(catalog, where) and abs(still_for) < patience
