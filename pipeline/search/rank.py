"""One question put to one index: finding contenders by words and by meaning, and putting them in order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from pipeline.search.query import Question
from pipeline.search.store import Indexed, Passage, Store
from pipeline.search.succession import Pairs, Tie, last_in_line
from pipeline.text.words import is_english, stem, words_of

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


@dataclass
class Contender:
    note: Indexed
    kind: str
    words: float = 0
    """BM25 of the note plus BM25 of its best passage."""
    passage: int | None = None
    nearness: float | None = None
    """None until the note has vectors."""
    replaced_by: str = ""
    """The path of the fact that the model thinks has replaced this one."""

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


def successors_first(
    ranked: Sequence[Contender], successor_of: Callable[[Contender], Contender | None]
) -> Iterator[Contender]:
    """Put the fact that holds now ahead of each that it replaced, however well the old wording matches."""
    given: set[int] = set()
    for contender in ranked:
        line: list[Contender] = []
        one: Contender | None = contender
        while one and one.note.id not in given:
            given.add(one.note.id)
            line.insert(0, one)
            one = successor_of(one)
        yield from line


class Ranking:
    def __init__(
        self,
        store: Store,
        question: Question,
        nearness: "Nearness | None",
        admit: Callable[[Indexed], Contender | None],
        pairs: Pairs | None = None,
    ) -> None:
        self._pairs = pairs
        self._store = store
        self._question = question
        self._nearness = nearness
        self._admit = admit
        self._stems = store.stems(question.words)

    def ranked(self, limit: int) -> Iterator[tuple[Contender, Passage]]:
        """Notes with the passage to show, best first. Some more than `limit`, if there are."""
        contenders = self._by_words(max(_BY_WORDS, 2 * limit))
        if compounds := self._compounds(contenders):
            self._question = self._question._replace(spellings=self._question.spellings + compounds)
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
        for contender in successors_first(ranked, lambda old: self._successor(old, contenders)):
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

    def _successor(self, old: Contender, contenders: dict[int, Contender]) -> Contender | None:
        """The last in the line of facts that superseded this one; or else one that has probably replaced it."""
        if old.note.status == "superseded":
            return self._latest(old.note, contenders)
        for path, tie, text in self._pairs.newer_than(old.note.path) if self._pairs and not old.is_outdated else ():
            if tie >= Tie.ANNOUNCED or (tie == Tie.ALIKE and not self._asks_for(old.note, rather_than=text)):
                paired = self._store.fact_named(path)
                if paired and (new := self._latest(paired, contenders)) and not new.is_outdated and new is not old:
                    old.replaced_by = new.note.path if tie == Tie.JUDGED else ""
                    return new
        return None

    def _latest(self, fact: Indexed, contenders: dict[int, Contender]) -> Contender | None:
        def successor(one: Indexed) -> Indexed | None:
            return self._store.fact_named(one.successor) if one.status == "superseded" and one.successor else None

        fact = last_in_line(fact, successor)
        return contenders.get(fact.id) or self._contender(fact.id)

    def _asks_for(self, fact: Indexed, rather_than: str) -> bool:
        """Whether the question has a word that tells this fact from one that is worded alike."""
        own = " ".join(passage.text for passage in self._store.passages(fact.id, count=2))
        asked, its, others = (
            {*map(stem, words_of(text))} for text in (" ".join(self._question.words), own, rather_than)
        )
        return bool(asked & (its - others))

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
