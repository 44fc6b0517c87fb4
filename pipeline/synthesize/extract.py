"""Proposals without a model: passages paired with the STATE.md items they match, and decisions and blockers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from pipeline.memory.task_phrases import thoughts
from pipeline.synthesize.novelty import Likeness, opposed, stems, terms
from pipeline.synthesize.phrases import (
    changes_course,
    is_about_others,
    is_settled,
    kind_by_label,
    kind_by_phrase,
    kind_of_heading,
)
from pipeline.synthesize.sources import Source
from pipeline.synthesize.suggestions import QUOTE_LENGTH, RELATIONS
from pipeline.text.authorship import writers_words
from pipeline.text.gist import plain_line
from pipeline.text.markdown import Line, lines_of, unwrapped
from pipeline.text.markup import one_line
from pipeline.text.words import without_addresses
from pipeline.vault.records import PassageKind, Proposal, Relation
from pipeline.vault.state import DECISIONS, IN_PROGRESS, NEXT_UP, STUCK, Item, is_bare_label, is_nothing

_LABEL = re.compile(r"[*_]*\w[\w &/-]*[*_]*[:：][*_]*\s*$|\*\*[\w &/-]+\*\*\s*$")
_ACTION_TABLE = re.compile(r"(?i)(?=.*\|\s*(?:action|task|to-?do)\b)(?=.*\|\s*(?:owner|who|due|assignee)\b)")
_FINISHED_ROW = re.compile(r"(?i)\|\s*(?:done|closed|complete|✅)")

_MOST_EMBEDDED = 120
_MOST_COMPARED = 2000
_MANY_NOTES = 10
_VERBS = {"contradicts": "May contradict", "unblocks": "May unblock", "done": "May be done:"}

MOST_QUOTES = 5
"""Of each kind, in an item that several share."""

_FEWEST_RECURRING = 3
# Tasks have their own list, which knows whose they are and which are finished.
_PROPOSED: tuple[PassageKind, ...] = ("blocker", "decision")


class Statement(NamedTuple):
    source: Source
    text: str
    kind: PassageKind | None
    settled: bool
    """It is ticked off, or says that something has happened."""


def passages_of(source: Source) -> Iterator[Statement]:
    lines = unwrapped(lines_of(writers_words(source.text, is_foreign=source.foreign)))
    for line, listed_as in _with_listed_kinds(lines):
        text = plain_line(line.text)
        kind = "task" if line.box is not None else listed_as
        if text.startswith("[…]") or not _has_substance(text) or is_nothing(text):
            continue
        if line.done or kind:
            yield Statement(source, text.strip("| ")[:QUOTE_LENGTH], None if line.done else kind, line.done)
        elif not text.startswith("|") and (line.role != "heading" or kind_by_label(text)):
            yield from (_judged(source, part) for part in _thoughts(text) if _has_substance(part))


def _judged(source: Source, text: str) -> Statement:
    kind = kind_by_label(text) or kind_by_phrase(text)
    return Statement(source, text, kind, kind not in ("task", "blocker") and is_settled(text))


def _thoughts(paragraph: str) -> Iterator[str]:
    for part in thoughts(paragraph):
        # No longer than a quotation, so that the words which made it count are among those shown.
        yield from map(str.strip, re.findall(rf".{{1,{QUOTE_LENGTH - 1}}}(?: |$)|.{{{QUOTE_LENGTH}}}", part))


def _with_listed_kinds(lines: Iterable[Line]) -> Iterator[tuple[Line, PassageKind | None]]:
    """With each list item or table row, what the heading, label or table head above it says that it is."""
    under, label_depth, in_actions = None, 0, False
    for line in lines:
        opening = line.text[:200]
        if line.role == "head":
            in_actions = bool(_ACTION_TABLE.match(opening))
        elif line.role == "row":
            yield line, "task" if in_actions and not _FINISHED_ROW.search(line.text) else None
        elif line.role == "heading" or (line.box is None and (_LABEL.match(opening) or kind_of_heading(opening))):
            under, label_depth = kind_of_heading(opening), line.depth if line.role == "item" else 0
            if not is_bare_label(opening):
                yield line, None
        else:
            if label_depth and line.depth <= label_depth:
                under = None  # A label that is itself a list item covers only what is indented under it.
            yield line, under if line.role == "item" and not re.match(r"\[.*\]\(", opening) else None


def _has_substance(text: str) -> bool:
    """More than one word, and more than a web address."""
    text = without_addresses(text[:200])
    return len(re.findall(r"[^\W\d_]+", text)) > 1 or (not text.isascii() and sum(map(str.isalpha, text)) >= 4)


def pairs(passages: Sequence[Statement], items: Sequence[Item], project: str, likeness: Likeness) -> Iterator[Proposal]:
    """For each open item its most telling passage, and for each passage at most one item."""
    items = _open(items)
    used: set[Statement | Item] = set()
    matches = _matches(passages, items, terms(project) | _everywhere(passages), likeness) if items else []
    for _, passage, item, relation in sorted(matches, key=lambda match: -match[0]):
        if not {passage, item} & used:
            used |= {passage, item}
            bearing = bearing_on(item, _VERBS[relation])
            yield Proposal(relation, bearing, (passage.source.quote(passage.text),), item.text, kind=passage.kind)


def bearing_on(item: Item, verb: str) -> str:
    return f"{verb} “{one_line(item.text, 90)}”" + f" ({item.section})" * bool(item.section)


def _open(items: Sequence[Item]) -> list[Item]:
    return [item for item in items if item.section in (STUCK, IN_PROGRESS, NEXT_UP, DECISIONS) and not item.done]


def may_change(sources: Sequence[Source], items: Sequence[Item], project: str) -> bool:
    """Whether a line shares telling words with an open item. For a stuck one, one word in good news is enough."""
    wanted = [(terms(item.text) - terms(project), item.section == STUCK) for item in _open(items)]
    lines = (line for source in sources if not source.from_web for line in source.text.split("\n"))
    return any(
        _score(said, words, None) or (is_stuck and is_settled(line))
        for line, said in ((line, terms(line)) for line in lines)
        for words, is_stuck in wanted
        if said & words
    )


def _everywhere(passages: Sequence[Statement]) -> frozenset[str]:
    """Words that half of many notes use. They are the project's subject, and tie a passage to no item."""
    notes = {passage.source.arrival.id for passage in passages}
    if len(notes) < _MANY_NOTES:
        return frozenset()
    uses = {(term, passage.source.arrival.id) for passage in passages for term in terms(passage.text)}
    return frozenset(term for term, count in Counter(term for term, _ in uses).items() if count > len(notes) / 2)


def _matches(
    passages: Sequence[Statement], items: Sequence[Item], common: frozenset[str], likeness: Likeness
) -> Iterator[tuple[float, Statement, Item, Relation]]:
    wanted = frozenset().union(*(terms(item.text) for item in items)) - common
    telling = (
        passage for passage in passages if passage.settled or passage.kind == "decision" or changes_course(passage.text)
    )
    ranked = sorted(telling, key=lambda passage: -len(terms(passage.text) & wanted))
    for rank, passage in enumerate(ranked[:_MOST_COMPARED]):
        cosines = likeness.closeness(passage.text, (item.text for item in items)) if rank < _MOST_EMBEDDED else {}
        for item in items:
            score = _score(terms(passage.text), terms(item.text) - common, cosines.get(item.text))
            if score and (relation := _relation(passage, item)):
                yield score, passage, item, relation


def _score(said: frozenset[str], item: frozenset[str], closeness: float | None) -> float:
    """How well a passage matches an item; 0 for not at all. Words and meaning each make up for the other."""
    shared = len(said & item)
    share = shared / len(item) if item else 0
    if closeness is None:
        # One word can be enough: "Use Postgres" is overturned by any decision that refuses Postgres.
        matches = (shared >= 2 and share >= 1 / 3) or share >= 0.5
    else:
        matches = closeness + 0.4 * share >= 0.62 or (shared >= 2 and share > 0.6)
    return share + 2 * (closeness or 0) if matches else 0


def _relation(passage: Statement, item: Item) -> Relation | None:
    text = passage.text
    if is_about_others(text) and not is_about_others(item.text):
        return None
    if item.section == DECISIONS:
        turns = opposed(text, item.text) or (changes_course(text) and not changes_course(item.text))
        return "contradicts" if turns and (passage.kind == "decision" or changes_course(text)) else None
    if not passage.settled:
        return None
    return "unblocks" if item.section == STUCK else "done"


def extract(sources: Sequence[Source], items: Sequence[Item], project: str, likeness: Likeness) -> list[Proposal]:
    """All that could be proposed, the most pressing first, with one quotation each."""
    passages = [passage for source in sources for passage in passages_of(source)]
    matched = list(pairs(passages, items, project, likeness))
    paired = {proposal.quotes[0] for proposal in matched}
    loose = [
        Proposal("new", _new_to_state([kind]), (quote,), kind=kind)
        for kind in _PROPOSED
        for passage in _in_turns([passage for passage in passages if passage.kind == kind])
        if (quote := passage.source.quote(passage.text)) not in paired
    ]
    return sorted(matched, key=lambda proposal: RELATIONS.index(proposal.relation)) + loose


def _new_to_state(names: Sequence[str]) -> str:
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    return f"{listed.capitalize()}, new to STATE.md"


def _in_turns(passages: list[Statement]) -> Iterator[Statement]:
    """One from each note, then a second from each: a long list must not crowd out the other notes."""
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
    """At most `most` items. Decisions and blockers make room by sharing one, first by kind and then across."""
    leading = [one for one in proposals if one.title or one.item]
    kinds = len({one.kind for one in proposals if one.kind and one not in leading})
    kept = leading[: most - min(kinds, 1)]  # They keep one place whatever else there is.
    rest = [one for one in proposals if one not in kept]
    groups = [alike for kind in _PROPOSED if (alike := [one for one in rest if one.kind == kind])]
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
    names = [str(alike[0].kind) + "s" * (len(alike) > 1) for alike in groups]
    quotes = tuple(one.quotes[0] for alike in groups for one in alike[:MOST_QUOTES])
    return Proposal("new", _new_to_state(names), quotes, kind=groups[0][0].kind if len(groups) == 1 else None)


def sample(proposals: list[Proposal], most: int) -> list[Proposal]:
    """The first `most` of each kind: comparing thousands with each other would take minutes."""
    seen: Counter[tuple[str, str | None]] = Counter()
    kept = []
    for proposal in proposals:
        seen[key := (proposal.relation, proposal.kind)] += 1
        if seen[key] <= most:
            kept.append(proposal)
    return kept
