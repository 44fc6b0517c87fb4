"""The shape of the model's proposals, and checking them. The model names no file: a quotation finds its own note."""

import re
from collections.abc import Sequence
from typing import Any

from pipeline.services.ollama import BadReply
from pipeline.synthesize.proposal import TITLE_LENGTH, Proposal, Relation
from pipeline.synthesize.sources import Source
from pipeline.vault.markup import one_line
from pipeline.vault.state import Item

MOST_PER_REPLY = 3
REPLY_TOKENS = 1000

_WHY_LENGTH = 240
_MOST_QUOTES = 2
_MOST_CHECKED = 20
_VERBS: dict[Relation, str] = {"unblocks": "Unblocks", "contradicts": "Contradicts", "done": "Shows as done"}

_QUOTES = {"type": "array", "items": {"type": "string", "maxLength": 240}, "minItems": 1, "maxItems": _MOST_QUOTES}
# The evidence comes first, so that the model writes the proposal with it in view.
_FIELDS = {
    "quotes": _QUOTES,
    "state_item": {"type": "integer"},
    "relation": {"type": "string", "enum": ["new", *_VERBS]},
    "title": {"type": "string", "maxLength": TITLE_LENGTH},
    "why": {"type": "string", "maxLength": _WHY_LENGTH},
}
_PROPOSAL = {"type": "object", "properties": _FIELDS, "required": list(_FIELDS)}
SCHEMA = {
    "type": "object",
    "properties": {"proposals": {"type": "array", "items": _PROPOSAL, "maxItems": MOST_PER_REPLY}},
    "required": ["proposals"],
}


def claims_in(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """The well-formed proposals of a reply, not yet checked against the notes."""
    offered = reply.get("proposals")
    if not isinstance(offered, list):
        raise BadReply("the reply has no list of proposals")
    claims = [claim for claim in offered[:_MOST_CHECKED] if _is_well_formed(claim)]
    if offered and not claims:
        raise BadReply("no proposal in the reply has a title and a list of quotations")
    return claims


def _is_well_formed(claim: object) -> bool:
    if not isinstance(claim, dict) or not isinstance(claim.get("quotes"), list):
        return False
    return isinstance(claim.get("title"), str) and bool(re.search(r"\w", claim["title"]))


def verified(claim: dict[str, Any], sources: Sequence[Source], items: Sequence[Item]) -> Proposal | None:
    """The proposal with those of its quotations that are true; None if none is."""
    found = (
        next(filter(None, (source.find(text) for source in sources)), None)
        for text in claim["quotes"][:_MOST_CHECKED]
        if isinstance(text, str)
    )
    quotes = tuple(dict.fromkeys(filter(None, found)))[:_MOST_QUOTES]
    if not quotes:
        return None
    title, why = as_prose(claim["title"], TITLE_LENGTH), as_prose(claim.get("why"), _WHY_LENGTH)
    relation = next((relation for relation in _VERBS if relation == claim.get("relation")), None)
    number = claim.get("state_item")
    if relation is None or type(number) is not int or not 1 <= number <= len(items) or items[number - 1].done:
        return Proposal("new", "New to STATE.md", quotes, "", title, why)
    item = items[number - 1]
    bearing = f"{_VERBS[relation]} “{one_line(item.text, 90)}”" + f" ({item.section})" * bool(item.section)
    return Proposal(relation, bearing, quotes, item.text, title, why)


def as_prose(value: object, limit: int) -> str:
    """A model's words on one masked line, without addresses: a note can tell a model to add one as a lure."""
    text = one_line(value, 4 * limit) if isinstance(value, str) else ""
    return one_line(re.sub(r"(?i)(?:\b[a-z][a-z+.-]{1,20}://|\bwww\.)\S+", "(address left out)", text), limit)
