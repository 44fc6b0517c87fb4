"""The facts that the model thinks are replaced. Each stays current, and is marked, until a person says yes or no."""

from typing import NamedTuple

from pipeline.memory.fact_file import CURRENT, Fact
from pipeline.memory.facts import FactBook
from pipeline.text.encoding import fingerprint
from pipeline.vault.records import Acted, Compared
from pipeline.vault.root import Vault

PREFIX = "f-"


class Replacement(NamedTuple):
    old: Fact
    new: Fact

    @property
    def id(self) -> str:
        """It differs once the older fact has been said again, so a box from before cannot retire the wrong one."""
        return PREFIX + fingerprint(self.both, 6)

    @property
    def both(self) -> str:
        return f"{self.old.id} {self.new.id}"


def judged_pairs(vault: Vault, book: FactBook) -> list[Replacement]:
    """Newest first. Where the newer fact has been superseded since, its successor stands in for it."""
    refused, found = refused_pairs(vault), dict[str, Replacement]()
    for ids in ((old, record.id) for record in reversed(vault.ledger.of(Compared)) for old in record.outdated):
        facts = sorted(filter(None, map(book.with_id, ids)), key=lambda fact: fact.order)
        if len(facts) < 2 or (old := facts[0]).status != CURRENT or not (new := book.latest(facts[1].path)):
            continue
        if new.order > old.order and refused.isdisjoint(map(frozenset, (ids, (old.id, new.id)))):
            found.setdefault(old.id, Replacement(old, new))
    return list(found.values())


def acted_on(book: FactBook, act: Acted) -> Replacement | None:
    found = list(filter(None, map(book.with_id, act.was.split())))
    return Replacement(*found) if len(found) == 2 else None


def refused_pairs(vault: Vault) -> set[frozenset[str]]:
    """The ids of the facts that a person has said are both true."""
    acts = vault.ledger.acts.standing
    return {frozenset(act.was.split()) for act in acts if act.verb == "reject" and act.id.startswith(PREFIX)}


def waiting_replacements(vault: Vault) -> list[Replacement]:
    if not any(record.outdated for record in vault.ledger.of(Compared)):
        return []
    return judged_pairs(vault, FactBook(vault))
