"""Keeping out what STATE.md already says, and what was proposed or rejected before.

Two short texts are compared by their words and, if possible, their meaning.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache

from pipeline.services.embeddings import VectorCache, open_vectors
from pipeline.synthesize.phrases import direction, is_settled, refusals
from pipeline.text.words import STOPWORDS, is_latin, spelled_out, stem, without_addresses, words_of
from pipeline.vault.cache import Cache
from pipeline.vault.records import Proposal

SAME_WORDS = 0.8
SAME_MEANING = 0.76
SAME_WITH_REST = 0.87
"""For the closeness of two texts, plus half that of the words which they do not share."""
SYNONYMS = 0.68
SYNONYMOUS_VERBS = 0.3
_RELATED = 0.55

# Words that frame a statement. "We decided to use tabs" and "Use tabs" say the same.
_FRAMING = """
decide decided decision decisions agreed todo blocker blocked stuck waiting wait consider try please start currently
ll ve re don didn doesn isn won haven hasn
"""
_IGNORED = STOPWORDS | frozenset(_FRAMING.split())

# Earlier ones are still compared by their words, which costs next to nothing.
_MOST_COMPARED_BY_MEANING = 300


def stems(text: str) -> dict[str, str]:
    """The words that carry the text's content, in order, each under a form that its inflections share."""
    words = words_of(spelled_out(without_addresses(text).lower()))
    return {stem(word): word for word in words if word not in _IGNORED and (len(word) > 1 or word.isdigit())}


@lru_cache(maxsize=20_000)
def terms(text: str) -> frozenset[str]:
    return frozenset(stems(text))


def opposed(one: str, other: str) -> bool:
    """Whether one text turns down something that the other stands by."""
    first, second = _refused(one), _refused(other)
    return bool((first - second) & terms(other) or (second - first) & terms(one))


@lru_cache(maxsize=20_000)
def _refused(text: str) -> frozenset[str]:
    return frozenset(term for rest in refusals(text) for term in list(stems(rest))[:1])


def restates(new: str, old: str) -> bool:
    """Whether `new` has next to no word that `old` lacks, and takes the same side."""
    mine, theirs = terms(new), terms(old)
    if not mine or not theirs:
        return new.casefold() == old.casefold()
    shared = len(mine & theirs)
    alike = 2 * shared >= SAME_WORDS * (len(mine) + len(theirs)) and (mine <= theirs or theirs <= mine)
    return (alike or (mine <= theirs and shared >= 3)) and not _differ(new, old)


def _differ(new: str, old: str) -> bool:
    """Texts that look alike and must not be taken for each other: for and against, open and done, 20 and 50."""
    mine, theirs = ({term for term in terms(text) if any(map(str.isdigit, term))} for text in (new, old))
    if (mine - theirs and theirs - mine) or direction(new) * direction(old) < 0:
        return True
    return is_settled(new) != is_settled(old) or opposed(new, old)


class Likeness:
    """Uses the embedding model if it can be had, and only for text in the script it knows."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    @cached_property
    def _vectors(self) -> VectorCache | None:
        return open_vectors(self._cache, download=True)

    def repeats(self, new: str, earlier: Sequence[str]) -> bool:
        """Whether any of the earlier texts says the same, in these words or in others."""
        return any(restates(new, old) for old in earlier) or any(
            self._rephrases(new, old, whole) for old, whole in self.closeness(new, earlier).items()
        )

    def _rephrases(self, new: str, old: str, whole: float) -> bool:
        if whole < _RELATED or _differ(new, old):
            return False
        mine, theirs = stems(new), stems(old)
        added = [word for term, word in mine.items() if term not in theirs]
        lost = [word for term, word in theirs.items() if term not in mine]
        if not added or not lost:
            return whole >= SAME_MEANING
        rest = max(self.closeness(" ".join(added), [" ".join(lost)]).values(), default=0)
        # "Order tomato seeds" is close to "Order pepper seeds". When one word is swapped, that word decides.
        if len(added) == len(lost) == 1:
            is_verb = next(iter(mine)) not in theirs or next(iter(theirs)) not in mine
            if rest < (SYNONYMOUS_VERBS if is_verb else SYNONYMS):
                return False
        return whole >= SAME_MEANING or whole + rest / 2 >= SAME_WITH_REST

    def closeness(self, text: str, others: Iterable[str]) -> dict[str, float]:
        """The cosine of its meaning with that of each of the others, as far as that can be known."""
        others = list(filter(is_latin, others))
        if not others or not is_latin(text) or self._vectors is None:
            return {}
        rows = self._vectors.rows([text, *others])
        return dict(zip(others, (rows[1:] @ rows[0]).tolist(), strict=True))


class Known:
    """What the owner has already written down or been told."""

    def __init__(
        self, state_items: Sequence[str], earlier: Sequence[Proposal], rejected: Collection[str], likeness: Likeness
    ) -> None:
        self._state_items = state_items
        self._earlier = [proposal for proposal in earlier if proposal.relation != "trim"]
        self._rejected = rejected
        self._likeness = likeness
        self._extracted: list[str] = []

    def admit(self, proposal: Proposal) -> bool:
        """Whether a proposal is news. If so, it is known from now on."""
        if self._knows_change(proposal) if proposal.item else self._knows_addition(proposal):
            return False
        if proposal.item or proposal.title:
            self._earlier.append(proposal)
        else:
            # The lines of one checklist are often alike in meaning, and their author meant each of them.
            self._extracted.append(proposal.quotes[0].text)
        return True

    def _knows_change(self, proposal: Proposal) -> bool:
        if any(self._claims_the_same(old, proposal) for old in self._earlier):
            return True
        refused = [old.title for old in self._earlier if old.id in self._rejected and old.title and not old.item]
        return bool(proposal.title) and self._says(proposal.title, refused)

    def _knows_addition(self, proposal: Proposal) -> bool:
        earlier, first = self._earlier, proposal.quotes[0].text
        quoted = [quote.text for old in earlier for quote in old.quotes]
        claims = [claim for old in earlier for claim in ([old.title] if old.title else [q.text for q in old.quotes])]
        return (
            self._says(proposal.title or first, self._state_items)
            or all(any(restates(quote.text, old) for old in quoted) for quote in proposal.quotes)
            or self._says(proposal.title or first, claims)
            or any(restates(first, old) for old in self._extracted)
        )

    def _claims_the_same(self, old: Proposal, new: Proposal) -> bool:
        """An item is finished or overturned once. A claim that was rejected as too early may come true later."""
        if (
            old.item != new.item
            or old.relation == "touches"
            or (old.relation == "contradicts") != (new.relation == "contradicts")
        ):
            return False
        said = [quote.text for quote in old.quotes]
        return old.id not in self._rejected or any(restates(quote.text, text) for quote in new.quotes for text in said)

    def _says(self, claim: str, texts: Sequence[str]) -> bool:
        older, recent = texts[:-_MOST_COMPARED_BY_MEANING], texts[-_MOST_COMPARED_BY_MEANING:]
        return any(restates(claim, text) for text in older) or self._likeness.repeats(claim, recent)
