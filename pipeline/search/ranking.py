"""Putting candidates in order. Pure: what is matched and what may be shown is decided elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline.search.store import Indexed

_MEANING_WEIGHT = 1.2
_MEANING_WEIGHT_OTHER_LANGUAGES = 0.3
_ENOUGH_COVERAGE = 2 / 3
_OUTDATED_WEIGHT = 0.6
# These restate notes, or were never looked over, so the note itself comes first.
_KIND_WEIGHTS = {"suggestions": 0.6, "theme": 0.6, "index": 0.6, "prompt": 0.6, "unreviewed": 0.85}


@dataclass
class Candidate:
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


def rank(candidates: Sequence[Candidate], *, is_english: bool, coverage: float) -> list[Candidate]:
    """`coverage` is the share of the question's words in the best match: where it is low, meaning counts more.

    A note without vectors keeps the place that its words earn, so a half-filled index favours neither half.
    """
    top = max((candidate.words for candidate in candidates), default=0) or 1
    words_weight = min(1, coverage / _ENOUGH_COVERAGE) ** 2 / top
    meaning_weight = _MEANING_WEIGHT if is_english else _MEANING_WEIGHT_OTHER_LANGUAGES

    def both(candidate: Candidate) -> float:
        return candidate.weight * (words_weight * candidate.words + meaning_weight * (candidate.nearness or 0))

    by_words = sorted(candidates, key=lambda candidate: (-candidate.weight * candidate.words, candidate.note.path))
    by_both = iter(sorted((one for one in by_words if one.nearness is not None), key=both, reverse=True))
    return [candidate if candidate.nearness is None else next(by_both) for candidate in by_words]


def successors_first(ranked: Sequence[Candidate], successors: Mapping[int, Candidate]) -> list[Candidate]:
    """Put the fact that holds now ahead of each that it replaced, however well the old wording matches."""
    ordered: dict[int, Candidate] = {}
    for candidate in ranked:
        if successor := successors.get(candidate.note.id):
            ordered.setdefault(successor.note.id, successor)
        ordered.setdefault(candidate.note.id, candidate)
    return list(ordered.values())
