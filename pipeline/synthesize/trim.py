"""Proposing a trim of a STATE.md that has grown long or stale. The trimming itself is the owner's."""

from collections.abc import Sequence
from datetime import date

from pipeline.synthesize.proposal import QUOTE_LENGTH, Proposal, Quote
from pipeline.vault.extract import parse_date
from pipeline.vault.layout import STATE
from pipeline.vault.markup import one_line
from pipeline.vault.state import DECISIONS, FOCUS, Item

LONG_ITEMS = 40
LONG_CHARACTERS = 6000
STALE_DAYS = 60
MANY_SPENT = 5
PAUSE_DAYS = 90
"""After a trim was proposed, whatever came of it."""

_MOST_QUOTES = 3


def trim_for(
    items: Sequence[Item], path: str, edited: date, today: date, before: Sequence[Proposal]
) -> Proposal | None:
    """`before` holds the project's earlier trims: no item is held up twice."""
    ticked = [item for item in items if item.done]
    dated = [item for item in items if not item.done and _is_old(parse_date(item.text), today)]
    reasons = []
    if len(items) > LONG_ITEMS or sum(len(item.text) for item in items) > LONG_CHARACTERS:
        reasons.append(
            f"It has grown long: {len(items)} items, {sum(len(item.text.split()) for item in items):,} words."
        )
    if items and _is_old(edited, today):
        reasons.append(f"It has not changed since {edited}.")
    if not reasons and len(ticked) + len(dated) < MANY_SPENT:
        return None
    if ticked:
        reasons.append(f"Ticked off: {len(ticked)}.")
    if dated:
        reasons.append(f"Dated more than {STALE_DAYS} days ago: {len(dated)}.")
    rest = sorted(items, key=lambda item: (item.section == FOCUS, item.section == DECISIONS))
    texts = list(dict.fromkeys(one_line(item.text, QUOTE_LENGTH) for item in [*ticked, *dated, *rest]))[:_MOST_QUOTES]
    if any(quote.text in texts for proposal in before for quote in proposal.quotes):
        return None
    quotes = tuple(Quote(text, "", path, STATE) for text in texts)
    why = " ".join([*reasons, "Agents read it first, so keep only what still holds. You could start here:"])
    return Proposal("trim", "Upkeep", quotes, title="Trim STATE.md", why=why)


def _is_old(day: date | None, today: date) -> bool:
    return day is not None and (today - day).days > STALE_DAYS
