"""Pairing passages of new notes with the STATE.md items that they are about."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pipeline.synthesize import cues
from pipeline.synthesize.likeness import Likeness, opposed, restates, terms
from pipeline.synthesize.passages import Passage
from pipeline.synthesize.proposal import Proposal, Relation
from pipeline.vault.markup import one_line
from pipeline.vault.state import DECISIONS, IN_PROGRESS, NEXT_UP, STUCK, Item

_MOST_EMBEDDED = 120
_MOST_COMPARED = 2000
_MANY_NOTES = 10
_VERBS = {"contradicts": "May contradict", "unblocks": "May unblock", "done": "May be done:", "touches": "Bears on"}


def pairs(passages: Sequence[Passage], items: Sequence[Item], project: str, likeness: Likeness) -> Iterator[Proposal]:
    """For each open item its most telling passage, and for each passage at most one item."""
    items = [item for item in items if item.section in (STUCK, IN_PROGRESS, NEXT_UP, DECISIONS) and not item.done]
    used: set[Passage | Item] = set()
    matches = _matches(passages, items, terms(project) | _everywhere(passages), likeness) if items else []
    for _, passage, item, relation in sorted(matches, key=lambda match: (match[3] == "touches", -match[0])):
        if not {passage, item} & used:
            used |= {passage, item}
            bearing = f"{_VERBS[relation]} “{one_line(item.text, 90)}” ({item.section})"
            yield Proposal(relation, bearing, (passage.source.quote(passage.text),), item.text, kind=passage.kind)


def _everywhere(passages: Sequence[Passage]) -> frozenset[str]:
    """Words that half of many notes use. They are the project's subject, and tie a passage to no item."""
    notes = {passage.source.arrival.id for passage in passages}
    if len(notes) < _MANY_NOTES:
        return frozenset()
    uses = {(term, passage.source.arrival.id) for passage in passages for term in terms(passage.text)}
    return frozenset(term for term, count in Counter(term for term, _ in uses).items() if count > len(notes) / 2)


def _matches(
    passages: Sequence[Passage], items: Sequence[Item], common: frozenset[str], likeness: Likeness
) -> Iterator[tuple[float, Passage, Item, Relation]]:
    wanted = frozenset().union(*(terms(item.text) for item in items)) - common
    # A note's title says what all of it is about, so it speaks for the note's first passage.
    openings = {passage.source.arrival.id: passage for passage in reversed(passages)}
    voices = [(passage.text, passage) for passage in passages]
    voices += [(passage.source.title, passage) for passage in openings.values()]
    voices.sort(key=lambda voice: -2 * len(terms(voice[0]) & wanted) - 3 * voice[1].telling)
    for rank, (text, passage) in enumerate(voices[:_MOST_COMPARED]):
        own = text == passage.text
        for item in items:
            closeness = likeness.closeness(text, item.text) if rank < _MOST_EMBEDDED else None
            score = _score(terms(text), terms(item.text) - common, closeness, telling=own and passage.telling)
            if score and (relation := _relation(passage if own else Passage(passage.source, "", None, False), item)):
                yield score, passage, item, relation


def _score(said: frozenset[str], item: frozenset[str], closeness: float | None, *, telling: bool) -> float:
    """How well a passage matches an item; 0 for not at all. Words and meaning each make up for the other."""
    shared = len(said & item)
    share = shared / len(item) if item else 0
    if closeness is None:
        # One word can be enough: "Use Postgres" is overturned by any decision that refuses Postgres.
        matches = (shared >= 2 and share >= 1 / 3) or share >= 0.5 if telling else shared >= 2 and share > 0.5
    else:
        matches = closeness + 0.4 * share >= (0.62 if telling else 0.76) or (shared >= 2 and share > 0.6)
    return share + 2 * (closeness or 0) if matches else 0


def _relation(passage: Passage, item: Item) -> Relation | None:
    text = passage.text
    if item.section == DECISIONS:
        turns = opposed(text, item.text) or (cues.changes_course(text) and not cues.changes_course(item.text))
        return "contradicts" if turns and (passage.kind == "decision" or cues.changes_course(text)) else None
    if not passage.settled and text and restates(text, item.text):
        return None
    if passage.kind in ("task", "blocker"):
        return "touches"
    if item.section == STUCK:
        return "unblocks" if passage.settled or cues.offers_way_round(text) else "touches"
    return "done" if passage.settled else "touches"
