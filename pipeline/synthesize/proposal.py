"""A proposal and a block of them, as the ledger keeps them."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any, Literal

from pipeline.vault.ledger import Record
from pipeline.vault.text import fingerprint

ID_PATTERN = r"(?<![0-9a-zA-Z])[pP]-[0-9a-fA-F]{6}(?![0-9a-zA-Z])"
MOST_PROPOSALS = 5
QUOTE_LENGTH = 320
TITLE_LENGTH = 110

Kind = Literal["blocker", "decision", "task"]
Relation = Literal["contradicts", "unblocks", "done", "touches", "new", "trim"]
RELATIONS: tuple[Relation, ...] = ("contradicts", "unblocks", "done", "touches", "new", "trim")
"""What a proposal does to STATE.md, the most pressing first."""


@dataclass(frozen=True)
class Quote:
    """A note's own words, masked and on one line."""

    text: str
    note: str
    """The note's id, by which it can be found after a move."""
    path: str
    title: str


@dataclass(frozen=True)
class Proposal:
    relation: Relation
    bearing: str
    """The relation in words, with the STATE.md item."""
    quotes: tuple[Quote, ...]
    item: str = ""
    title: str = ""
    """What to do. An extracted item has none: its quotation speaks for itself."""
    why: str = ""
    id: str = ""
    kind: Kind | None = None
    """What an extracted passage records."""

    @property
    def text(self) -> str:
        """One line that can stand alone."""
        more = f" (and {len(self.quotes) - 1} more)" if len(self.quotes) > 1 else ""
        return self.title or f"{self.bearing}: {self.quotes[0].text}{more}"

    @property
    def topic(self) -> str:
        """What a draft is named for: never the decision that the proposal would overturn."""
        return self.title or (self.item if self.relation != "contradicts" else "") or self.quotes[0].text

    def named(self, project: str, taken: Collection[str]) -> "Proposal":
        """With an id that depends only on what it says, unless another proposal has that one."""
        ids = (f"p-{fingerprint(f'{project} {self.relation} {self.quotes[0].text} {n}', 6)}" for n in count())
        return replace(self, id=next(id for id in ids if id not in taken))

    def as_fields(self) -> dict[str, Any]:
        return {"id": self.id, "text": self.text, **{key: value for key, value in asdict(self).items() if value}}


def proposals_in(block: Record) -> list[Proposal]:
    return [
        Proposal(
            fields.get("relation", "new"),
            fields.get("bearing", ""),
            tuple(Quote(**quote) for quote in fields.get("quotes", ())),
            fields.get("item", ""),
            fields.get("title", "" if fields.get("quotes") else fields["text"]),
            fields.get("why", ""),
            fields["id"],
            fields.get("kind"),
        )
        for fields in block["proposals"]
    ]
