"""The tick's step that pairs each new fact with the older ones that it may have replaced. It retires nothing."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pipeline.memory.fact_file import Fact
from pipeline.memory.facts import FactBook
from pipeline.memory.likeness import ALIKE, NEAR, Meanings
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
_MOST_OLDER = 5000
_MOST_OUTDATED = 3
_UNRELATED, _NEAR_A_CHANGE = 0.18, 0.3
# A new fact, and older ones that all stay true beside it.
_CONTROLS = (
    ("The test server is in Dublin.", "The live server is in Frankfurt.", "Servers are patched on Mondays."),
    ("Invoices are now also sent in French.", "Invoices are due in 30 days.", "Never send an invoice twice."),
    ("The bakery opens at 9 on Sundays.", "The bakery opens at 7 on weekdays.", "Flour comes from Hall's mill."),
)
_MOST_EMBEDDED_BY_HAND, _MOST_EMBEDDED = 200, 5000


class _Neighbours(NamedTuple):
    fact: Fact
    older: list[tuple[Fact, float]]
    """The nearest first."""


def pair_facts(catalog: Catalog, tick: Tick, model: Model | None) -> bool:
    """Tells whether nothing is left for a later tick. With a `model`, that compares the newest facts first."""
    vault, book = catalog.vault, FactBook(catalog.vault)
    scopes = book.by_scope()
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
        if known and likeness.is_complete:  # By an import or a sync, an older fact can arrive after newer ones.
            late = (number for number in new if number)
            newer = {one for number in late for one, _ in likeness.nearest_among(number, range(number), _NEAREST)}
            new = sorted(newer.union(new))
        for number in tick.each("Pairing facts", new) if likeness.is_complete else ():
            count = _NEAREST_TO_A_CHANGE if tells_of_change(facts[number].text) else _NEAREST
            nearest = likeness.nearest_among(number, range(len(facts))[number + 1 :][:_MOST_OLDER], count)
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
        if score >= ALIKE and not (is_change and not place):
            yield old, Tie.ALIKE
        elif is_change and score >= _NEAR_A_CHANGE:
            yield old, Tie.NEAR if place else Tie.ANNOUNCED
        elif score >= NEAR and not place:
            yield old, Tie.NEAR


def _ask(catalog: Catalog, tick: Tick, model: Model, found: Sequence[_Neighbours]) -> bool:
    vault, stop = catalog.vault, time.monotonic() + tick.spare_seconds()
    shown = {record.key: record.older for record in vault.ledger.of(Compared)}
    waiting = [
        one
        for one in found
        if any(old.id not in shown.get(_key(one.fact), ()) for old, _ in one.older[:_MOST_OUTDATED])
    ]
    with suppress(ModelDown):  # Nothing waits for this work, so an outage is no trouble here.
        is_able = waiting and model.name and _passes_controls(catalog, model)
        for one in tick.each("Comparing facts", waiting) if is_able else ():
            if time.monotonic() > stop:
                return False
            older = tuple(old.id for old, _ in one.older)
            named = _outdated(model, prompt(vault, "compare"), one.fact.line, *(old.line for old, _ in one.older))
            has_understood = len(named) <= _MOST_OUTDATED
            outdated = tuple(older[place] for place in named) if has_understood else ()
            vault.ledger.append(Compared(_key(one.fact), one.fact.id, older, outdated))
            if outdated:
                tick.report("facts", one.fact.path, "notice", "A fact may have been replaced; see `vaultpipe today`")
        return not tick.cut_short
    return False


def _passes_controls(catalog: Catalog, model: Model) -> bool:
    """A small model finds a contradiction in most lists, and would cast doubt on rules that hold."""
    instructions = prompt(catalog.vault, "compare")
    return catalog.cache.remembered(
        "fact controls",
        (model.name, instructions),
        lambda: not any(_outdated(model, instructions, *facts) for facts in _CONTROLS),
    )


def _outdated(model: Model, instructions: str, new: str, *older: str) -> list[int]:
    """The places in `older` of those that the model names."""
    numbers = range(1, len(older) + 1)
    listed = "\n".join(f"{number}. {older[number - 1]}" for number in numbers)
    choice = {"type": "array", "items": {"enum": list(numbers)}, "maxItems": _MOST_OUTDATED + 1}
    schema = object_of(subject=text_field(60), outdated=choice)
    with suppress(BadReply):
        reply = model.ask(instructions, f"New fact:\n{new}\n\nOlder facts:\n{listed}", schema, max_tokens=100)
        if isinstance(named := reply.get("outdated"), list):
            return [number - 1 for number in numbers if str(number) in map(str, named)]
    return []
