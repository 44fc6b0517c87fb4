"""Proposals without a model: passages paired with the STATE.md items they match, and tasks, decisions and blockers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from pipeline.synthesize.likeness import Likeness, stems, terms
from pipeline.synthesize.pairing import pairs
from pipeline.synthesize.passages import Passage, passages_of
from pipeline.synthesize.proposal import RELATIONS, Kind, Proposal
from pipeline.synthesize.sources import Source
from pipeline.vault.state import Item

MOST_QUOTES = 5
"""Of each kind, in an item that several share."""

_FEWEST_RECURRING = 3
_NAMES: dict[Kind, str] = {"blocker": "blocker", "decision": "decision", "task": "open task"}


def extract(sources: Sequence[Source], items: Sequence[Item], project: str, likeness: Likeness) -> list[Proposal]:
    """All that could be proposed, the most pressing first, with one quotation each."""
    passages = [passage for source in sources for passage in passages_of(source)]
    matched = list(pairs(passages, items, project, likeness))
    paired = {proposal.quotes[0] for proposal in matched}
    loose = [
        Proposal("new", _bearing([name]), (quote,), kind=kind)
        for kind, name in _NAMES.items()
        for passage in _in_turns([passage for passage in passages if passage.kind == kind])
        if (quote := passage.source.quote(passage.text)) not in paired
    ]
    return sorted(matched, key=lambda proposal: RELATIONS.index(proposal.relation)) + loose


def _bearing(names: Sequence[str]) -> str:
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    return f"{listed.capitalize()}, new to STATE.md"


def _in_turns(passages: list[Passage]) -> Iterator[Passage]:
    """One from each note, then a second from each: a long checklist must not crowd out the other notes."""
    by_note = defaultdict(list)
    for passage in passages:
        by_note[passage.source.arrival.id].append(passage)
    return filter(None, chain.from_iterable(zip_longest(*by_note.values())))


def recurring(sources: Sequence[Source], project: str) -> list[str]:
    """A remark on what several of the titles are about. Reading notes often hold no task, but do show a trend."""
    titles = [stems(source.title) for source in sources]
    words = {stem: word for title in titles for stem, word in title.items() if word.isalpha() and len(word) > 2}
    counts = Counter(stem for title in titles for stem in title if stem in words and stem not in terms(project))
    listed = [f"{words[stem]} ({count} notes)" for stem, count in counts.most_common(4) if count >= _FEWEST_RECURRING]
    return [f"Recurring: {', '.join(listed)}."] if listed else []


def condense(proposals: list[Proposal], most: int) -> list[Proposal]:
    """At most `most` items. Tasks, decisions and blockers make room by sharing one, first by kind and then across."""
    leading = [one for one in proposals if one.title or one.relation != "new"]
    kinds = len({one.kind for one in proposals if one.kind and one not in leading})
    # They keep one place whatever else there is, and two against passages that merely touch an item.
    kept = [one for n, one in enumerate(leading) if n < most - min(kinds, 2 if one.relation == "touches" else 1)]
    rest = [one for one in proposals if one not in kept]
    groups = [alike for kind in _NAMES if (alike := [one for one in rest if one.kind == kind])]
    room = most - len(kept)
    if not room:
        return kept
    if len(groups) > room:
        return [*kept, *(_shared([alike]) for alike in groups[: room - 1]), _shared(groups[room - 1 :])]
    items = [[_shared([[one]]) for one in alike] for alike in groups]
    for n in reversed(range(len(groups))):
        if sum(map(len, items)) > room:
            items[n] = [_shared([groups[n]])]
    return [*kept, *chain.from_iterable(items)]


def _shared(groups: list[list[Proposal]]) -> Proposal:
    """One item for these passages, which come in groups of one kind."""
    names = [_NAMES[alike[0].kind or "task"] + "s" * (len(alike) > 1) for alike in groups]
    quotes = tuple(one.quotes[0] for alike in groups for one in alike[:MOST_QUOTES])
    return Proposal("new", _bearing(names), quotes, kind=groups[0][0].kind if len(groups) == 1 else None)


def sample(proposals: list[Proposal], most: int) -> list[Proposal]:
    """The first `most` of each kind: comparing thousands with each other would take minutes."""
    seen: Counter[tuple[str, str | None]] = Counter()
    kept = []
    for proposal in proposals:
        seen[key := (proposal.relation, proposal.kind)] += 1
        if seen[key] <= most:
            kept.append(proposal)
    return kept
