"""The tick's step that pairs each new fact with the older ones that it may have replaced. It retires nothing."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pipeline.memory.fact_file import Fact
from pipeline.memory.facts import FactBook
from pipeline.memory.likeness import Meanings
from pipeline.memory.replacements import judged_pairs, refused_pairs
from pipeline.memory.wording import tells_of_change
from pipeline.search.succession import Pair, Tie, keep_pairs
from pipeline.services.model import BadReply, Model, ModelDown, object_of, prompt, text_field
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Compared
from pipeline.vault.tick import Tick

_SHELF = "nearest facts"
_NEAREST = 5
_NEAREST_TO_A_CHANGE = 20
"""A change is often told in quite other words than the state before it."""
_MOST_OUTDATED = 3
_UNRELATED, _NEAR_A_CHANGE, _NEAR, _ALIKE = 0.18, 0.3, 0.5, 0.85
_MOST_EMBEDDED_BY_HAND, _MOST_EMBEDDED = 200, 5000


class _Neighbours(NamedTuple):
    fact: Fact
    older: list[tuple[Fact, float]]
    """The nearest first."""


def pair_facts(catalog: Catalog, tick: Tick, model: Model | None) -> bool:
    """Tells whether nothing is left for a later tick. With a `model`, that compares the newest facts first."""
    vault, book = catalog.vault, FactBook(catalog.vault)
    scopes = [[fact for fact in book.current(scope) if fact.project == scope] for scope in book.scopes()]
    meanings = Meanings(catalog.cache, _MOST_EMBEDDED_BY_HAND if tick.manual else _MOST_EMBEDDED)
    found = [one for facts in scopes for one in _neighbours(catalog, tick, meanings, facts)]
    catalog.cache.keep_only(_SHELF, [_key(fact) for facts in scopes for fact in facts])
    is_done = len(found) == sum(map(len, scopes))
    if model:
        is_done &= _ask(catalog, tick, model, sorted(found, key=lambda one: one.fact.order, reverse=True))
    # A model that has never found a replacement cannot be believed that there is none.
    records, refused = vault.ledger.of(Compared), refused_pairs(vault)
    compared = {record.key for record in records} if any(record.outdated for record in records) else set()
    pairs = [
        (old.path, one.fact.path, Tie.NEAR if tie == Tie.ANNOUNCED and _key(one.fact) in compared else tie)
        for one in found
        for old, tie in _guesses(one)
        if frozenset((old.id, one.fact.id)) not in refused
    ]
    judged: list[Pair] = [(old.path, new.path, Tie.JUDGED) for old, new in judged_pairs(vault, book)]
    keep_pairs(vault, [*pairs, *judged])
    return is_done


def _key(fact: Fact) -> str:
    """A fact that is said again is compared with those that came in between."""
    return f"{fact.id} {fact.said:.0f}"


def _neighbours(catalog: Catalog, tick: Tick, meanings: Meanings, facts: Sequence[Fact]) -> Iterator[_Neighbours]:
    """`facts` hold in the same projects, and are the newest first. Each is looked up once."""
    known = catalog.cache.get_many(_SHELF, map(_key, facts))
    if new := [number for number, fact in enumerate(facts) if _key(fact) not in known]:
        likeness, made = meanings.likeness([fact.words for fact in facts] if len(facts) > 1 else []), {}
        for number in tick.each("Pairing facts", new) if likeness.is_complete else ():
            count = _NEAREST_TO_A_CHANGE if tells_of_change(facts[number].text) else _NEAREST
            nearest = likeness.nearest_after(number, count) if len(facts) > 1 else []
            rows = [(facts[other].id, round(score, 3)) for other, score in nearest if score >= _UNRELATED]
            made[_key(facts[number])] = json.dumps(rows).encode()
        catalog.cache.put_many(_SHELF, made)
        known |= made
    by_id = {fact.id: fact for fact in facts}
    for fact in facts:
        if stored := known.get(_key(fact)):
            yield _Neighbours(fact, [(by_id[id], score) for id, score in json.loads(stored) if id in by_id])


def _guesses(one: _Neighbours) -> Iterator[tuple[Fact, Tie]]:
    is_change = tells_of_change(one.fact.text)
    for place, (old, score) in enumerate(one.older[:_MOST_OUTDATED]):
        if score >= _ALIKE and not (is_change and not place):
            yield old, Tie.ALIKE
        elif is_change and score >= _NEAR_A_CHANGE:
            yield old, Tie.NEAR if place else Tie.ANNOUNCED
        elif score >= _NEAR and not place:
            yield old, Tie.NEAR


def _ask(catalog: Catalog, tick: Tick, model: Model, found: Sequence[_Neighbours]) -> bool:
    vault, stop = catalog.vault, time.monotonic() + tick.spare_seconds()
    compared = {record.key for record in vault.ledger.of(Compared)}
    waiting = [one for one in found if one.older and _key(one.fact) not in compared]
    with suppress(ModelDown):  # Nothing waits for this work, so an outage is no trouble here.
        for one in tick.each("Comparing facts", waiting) if waiting and model.name else ():
            if time.monotonic() > stop:
                return False
            vault.ledger.append(Compared(_key(one.fact), one.fact.id, _outdated(model, prompt(vault, "compare"), one)))
        return not tick.cut_short
    return False


def _outdated(model: Model, instructions: str, one: _Neighbours) -> tuple[str, ...]:
    """The ids of the older facts that the model names. One that names many has not understood."""
    older = dict(enumerate((fact for fact, _ in one.older), 1))
    listed = "\n".join(f"{number}. {fact.line}" for number, fact in older.items())
    numbers = {"type": "array", "items": {"enum": list(older)}, "maxItems": _MOST_OUTDATED + 1}
    schema = object_of(subject=text_field(60), outdated=numbers)
    with suppress(BadReply):
        reply = model.ask(instructions, f"New fact:\n{one.fact.line}\n\nOlder facts:\n{listed}", schema, max_tokens=100)
        if isinstance(named := reply.get("outdated"), list) and len(named) <= _MOST_OUTDATED:
            return tuple(fact.id for number, fact in older.items() if str(number) in map(str, named))
    return ()
