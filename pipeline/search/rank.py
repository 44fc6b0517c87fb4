"""One question put to one index: finding contenders by words and by meaning, and putting them in order."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from pipeline.search.query import Question
from pipeline.search.store import Indexed, Passage, Store
from pipeline.text.words import is_english

if TYPE_CHECKING:
    from pipeline.search.vectors import Nearness

_MEANING_WEIGHT = 1.2
_MEANING_WEIGHT_OTHER_LANGUAGES = 0.3
_ENOUGH_COVERAGE = 2 / 3
_OUTDATED_WEIGHT = 0.6
# These restate notes, or were never looked over, so the note itself comes first.
_KIND_WEIGHTS = {"suggestions": 0.6, "theme": 0.6, "index": 0.6, "prompt": 0.6, "unreviewed": 0.85}

_BY_WORDS = 30
_BY_MEANING = 15
_FEW = 5
_SHORTEST_PART = 6
_LONGEST_SUCCESSION = 50


@dataclass
class Contender:
    note: Indexed
    kind: str
    words: float = 0
    """BM25 of the note plus BM25 of its best passage."""
    passage: int | None = None
    nearness: float | None = None
    """None until the note has vectors."""

    @property
    def is_outdated(self) -> bool:
        return self.note.status in ("superseded", "retired")

    @property
    def weight(self) -> float:
        return _OUTDATED_WEIGHT if self.is_outdated else _KIND_WEIGHTS.get(self.kind, 1)


def least_nearness(words: int) -> float:
    """What a note that shares no word with the question must reach. Unrelated English is around 0.1.

    A lone word is often a name or an id, and to the model those all look somewhat alike.
    """
    return 0.25 if words > 1 else 0.35


def rank(contenders: Sequence[Contender], *, in_english: bool, coverage: float) -> list[Contender]:
    """`coverage` is the share of the question's words in the best match: where it is low, meaning counts more.

    A note without vectors keeps the place that its words earn, so a half-filled index favours neither half.
    """
    top = max((contender.words for contender in contenders), default=0) or 1
    words_weight = min(1, coverage / _ENOUGH_COVERAGE) ** 2 / top
    meaning_weight = _MEANING_WEIGHT if in_english else _MEANING_WEIGHT_OTHER_LANGUAGES

    def both(contender: Contender) -> float:
        return contender.weight * (words_weight * contender.words + meaning_weight * (contender.nearness or 0))

    by_words = sorted(contenders, key=lambda contender: (-contender.weight * contender.words, contender.note.path))
    by_both = iter(sorted((one for one in by_words if one.nearness is not None), key=both, reverse=True))
    return [contender if contender.nearness is None else next(by_both) for contender in by_words]


def successors_first(ranked: Sequence[Contender], successors: Mapping[int, Contender]) -> list[Contender]:
    """Put the fact that holds now ahead of each that it replaced, however well the old wording matches."""
    ordered: dict[int, Contender] = {}
    for contender in ranked:
        if successor := successors.get(contender.note.id):
            ordered.setdefault(successor.note.id, successor)
        ordered.setdefault(contender.note.id, contender)
    return list(ordered.values())


class Ranking:
    def __init__(
        self,
        store: Store,
        question: Question,
        nearness: "Nearness | None",
        admit: Callable[[Indexed], Contender | None],
    ) -> None:
        self._store = store
        self._question = question
        self._nearness = nearness
        self._admit = admit
        self._stems = store.stems(question.words)

    def ranked(self, limit: int) -> Iterator[tuple[Contender, Passage]]:
        """Notes with the passage to show, best first. Some more than `limit`, if there are."""
        contenders = self._by_words(max(_BY_WORDS, 2 * limit))
        if compounds := self._compounds(contenders):
            self._question = replace(self._question, spellings=self._question.spellings + compounds)
            contenders = self._by_words(max(_BY_WORDS, 2 * limit))
        best = _best(contenders)
        coverage, in_english = 1.0, False
        if self._nearness:
            # To an English model all text in another language looks alike, so there it only settles close calls.
            if in_english := self._is_english(best):
                coverage = self._coverage(best) if best else 0
                self._add_nearest(contenders, self._nearness.by_note, max(_BY_MEANING, limit))
            for note, contender in contenders.items():
                contender.nearness = self._nearness.by_note.get(note)
        ranked = rank(list(contenders.values()), in_english=in_english, coverage=coverage)
        successors = {old.note.id: new for old in ranked if (new := self._successor(old.note, contenders))}
        for contender in successors_first(ranked, successors):
            yield from ((contender, passage) for passage in self._passage(contender))

    def _contender(self, note: int) -> Contender | None:
        indexed = self._store.note(note)
        return self._admit(indexed) if indexed else None

    def _by_words(self, count: int) -> dict[int, Contender]:
        matches = self._store.matching_notes(self._question.for_notes(self._stems))
        admitted = ((contender, score) for note, score in matches if (contender := self._contender(note)))
        found = {contender.note.id: (contender, score) for contender, score in islice(admitted, count)}
        best = self._store.best_passages(self._question.for_passages(self._stems), found) if found else {}
        for note, (contender, score) in found.items():
            passage_score, contender.passage = best.get(note, (0, None))
            contender.words = score + passage_score
        return {note: contender for note, (contender, _) in found.items()}

    def _compounds(self, found: dict[int, Contender]) -> list[str]:
        """`Krankenversicherung` for `Versicherung`. It costs a pass over all text, so only where little was found."""
        part = max(self._question.words, key=len)
        if len(part) < _SHORTEST_PART or len(found) >= _FEW or (found and self._is_english(_best(found))):
            return []
        return self._store.words_around(part)

    def _is_english(self, best: Contender | None) -> bool:
        """A list of keywords shows no language, so the note that they match best shows it."""
        if self._question.is_english or not all(map(str.isascii, self._question.words)):
            return self._question.is_english
        opening = self._store.passages(best.note.id, count=2) if best else []
        return is_english(" ".join(passage.text for passage in opening))

    def _add_nearest(self, contenders: dict[int, Contender], nearness: dict[int, float], count: int) -> None:
        least = least_nearness(len(self._question.words))
        near = takewhile(lambda note: nearness[note] >= least, nearness)
        for contender in islice(filter(None, map(self._contender, near)), count):
            contenders.setdefault(contender.note.id, contender)

    def _coverage(self, best: Contender) -> float:
        terms = [f'"{word}" OR {self._question.loosely(word, stem)}' for word, stem in self._stems.items()]
        return sum(self._store.has(best.note.id, term) for term in terms) / len(terms)

    def _successor(self, fact: Indexed, contenders: dict[int, Contender]) -> Contender | None:
        """The last in the line of facts that replaced this one."""
        latest = fact
        for _ in range(_LONGEST_SUCCESSION):
            if latest.status != "superseded" or not latest.successor:
                break
            latest = self._store.fact_named(latest.successor) or latest._replace(successor="")
        return None if latest.id == fact.id else contenders.get(latest.id) or self._contender(latest.id)

    def _passage(self, contender: Contender) -> list[Passage]:
        """The best by words, unless only the title matched: then the nearest in meaning, or else the first."""
        note = contender.note.id
        if contender.passage is not None:
            found = self._store.passages(note, contender.passage, 1)
            if any(self._question.occurs_in(passage.text, self._stems) for passage in found):
                return found
        number = self._nearness.nearest_passage(note) if self._nearness and contender.nearness is not None else 0
        return self._store.passages(note, number, 1)


def _best(contenders: dict[int, Contender]) -> Contender | None:
    return max(contenders.values(), key=lambda contender: contender.words, default=None)
