"""Keeping out what STATE.md already says, and what was proposed or rejected before."""

from collections.abc import Sequence

from pipeline.synthesize.likeness import Likeness, restates
from pipeline.synthesize.proposal import Proposal

# Earlier ones are still compared by their words, which costs next to nothing.
_MOST_COMPARED_BY_MEANING = 300


class Known:
    """What the owner has already written down or been told."""

    def __init__(self, state_items: Sequence[str], earlier: Sequence[Proposal], likeness: Likeness) -> None:
        self._state_items = state_items
        self._earlier = [proposal for proposal in earlier if proposal.relation != "trim"]
        self._likeness = likeness
        self._extracted: list[str] = []

    def admit(self, proposal: Proposal) -> bool:
        """Whether a proposal is news. If so, it is known from now on."""
        quote = proposal.quotes[0].text
        if self._in_state(proposal) or self._proposed(proposal) or any(restates(quote, q) for q in self._extracted):
            return False
        if proposal.title:
            self._earlier.append(proposal)
        else:
            # The lines of one checklist are often alike in meaning, and their author meant each of them.
            self._extracted.append(quote)
        return True

    def _in_state(self, proposal: Proposal) -> bool:
        if proposal.relation == "done":
            return False  # It repeats an open item by its nature: the news is that the item is no longer open.
        # News of an item is close to it in meaning without repeating it. A task or a blocker that close is that item.
        is_news = proposal.kind not in ("task", "blocker")
        others = [item for item in self._state_items if not (is_news and item == proposal.item)]
        claim = proposal.title or proposal.quotes[0].text
        return restates(claim, proposal.item) or self._says(claim, others)

    def _proposed(self, proposal: Proposal) -> bool:
        earlier = self._earlier
        if proposal.relation == "done":
            if any(old.relation == "done" and old.item == proposal.item for old in earlier):
                return True
            if not proposal.title:
                return False  # A task that is ticked off has the same words as when it was proposed.
        quoted = [quote.text for old in earlier for quote in old.quotes]
        if all(any(restates(quote.text, old) for old in quoted) for quote in proposal.quotes):
            return True
        claims = [claim for old in earlier for claim in ([old.title] if old.title else [q.text for q in old.quotes])]
        return self._says(proposal.title or proposal.quotes[0].text, claims)

    def _says(self, claim: str, texts: Sequence[str]) -> bool:
        older, recent = texts[:-_MOST_COMPARED_BY_MEANING], texts[-_MOST_COMPARED_BY_MEANING:]
        return any(restates(claim, text) for text in older) or self._likeness.repeats(claim, recent)
