"""Proposals without a model: passages paired with the STATE.md items they match, and tasks, decisions and blockers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from pipeline.synthesize import cues
from pipeline.synthesize.grouping import FEWEST_NOTES, OTHER, Member, group
from pipeline.synthesize.likeness import Likeness
from pipeline.synthesize.pairing import pairs
from pipeline.synthesize.passages import Passage, passages_of
from pipeline.synthesize.proposal import RELATIONS, Proposal
from pipeline.synthesize.sources import Source
from pipeline.vault.extract import themes_of
from pipeline.vault.notes import Note
from pipeline.vault.state import Item

MOST_ITEMS = 7
MOST_QUOTES = 4

_LABELS: dict[cues.Kind, tuple[str, str]] = {
    "blocker": ("Blocker, new to STATE.md", "Blockers, new to STATE.md"),
    "decision": ("Decision, new to STATE.md", "Decisions, new to STATE.md"),
    "task": ("Open task, new to STATE.md", "Open tasks, new to STATE.md"),
}


def extract(sources: Sequence[Source], items: Sequence[Item], project: str, likeness: Likeness) -> list[Proposal]:
    """All that could be proposed, the most pressing first, with one quotation each."""
    passages = [passage for source in sources for passage in passages_of(source)]
    matched = list(pairs(passages, items, project, likeness))
    paired = {proposal.quotes[0] for proposal in matched}
    loose = [
        Proposal("new", _LABELS[kind][0], (quote,))
        for kind in _LABELS
        for passage in _in_turns([passage for passage in passages if passage.kind == kind])
        if (quote := passage.source.quote(passage.text)) not in paired
    ]
    return sorted(matched, key=lambda proposal: RELATIONS.index(proposal.relation)) + loose


def _in_turns(passages: list[Passage]) -> Iterator[Passage]:
    """One from each note, then a second from each: a long checklist must not crowd out the other notes."""
    by_note = defaultdict(list)
    for passage in passages:
        by_note[passage.source.arrival.id].append(passage)
    return filter(None, chain.from_iterable(zip_longest(*by_note.values())))


def recurring(sources: Sequence[Source], project: str) -> list[str]:
    """A remark on what several of the notes are about. Reading notes often hold no task, but do show a trend."""
    notes = [Member(source.arrival.path, source.title, "", "", themes_of(Note(source.text))) for source in sources]
    groups = [(len(members), name) for name, members in group(notes, project, {}).items() if name != OTHER]
    listed = [f"{name} ({count} notes)" for count, name in sorted(groups, reverse=True)[:4] if count >= FEWEST_NOTES]
    return [f"Recurring: {', '.join(listed)}."] if listed else []


def condense(proposals: list[Proposal], most: int) -> list[Proposal]:
    """At most `most` items. When there are more, tasks, then decisions, then blockers each share one item."""
    for singular, plural in reversed(_LABELS.values()):
        alike = [proposal for proposal in proposals if proposal.bearing == singular]
        if len(proposals) > most and len(alike) > 1:
            quotes = tuple(proposal.quotes[0] for proposal in alike[:MOST_QUOTES])
            merged = replace(alike[0], bearing=plural, quotes=quotes)
            proposals = [
                merged if one is alike[0] else one for one in proposals if one is alike[0] or one.bearing != singular
            ]
    # The tasks, decisions and blockers keep their three places; what merely touches an item gives way first.
    loose = [proposal for proposal in proposals if proposal.relation == "new" and not proposal.title]
    kept = sorted(proposals, key=lambda proposal: (proposal not in loose, proposal.relation == "touches"))[:most]
    return [proposal for proposal in proposals if proposal in kept]


def sample(proposals: list[Proposal], most: int) -> list[Proposal]:
    """The first `most` of each kind: comparing thousands with each other would take minutes."""
    seen: Counter[str] = Counter()
    kept = []
    for proposal in proposals:
        kind = proposal.bearing if proposal.relation == "new" else proposal.relation
        seen[kind] += 1
        if seen[kind] <= most:
            kept.append(proposal)
    return kept
