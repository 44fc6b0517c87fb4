"""The model reads a project's new notes, every part of each, in batches that fit its context.

Its proposals are checked. It names no file: a quotation finds its own note.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pipeline.services.model import BadReply, Model, TimedOut, object_of, text_field
from pipeline.services.tokens import CONTEXT_TOKENS, estimate_tokens, head, lines_within
from pipeline.synthesize.extract import bearing_on
from pipeline.synthesize.sources import Source
from pipeline.synthesize.suggestions import TITLE_LENGTH
from pipeline.text.authorship import without_published
from pipeline.text.encoding import fingerprint
from pipeline.text.markup import one_line
from pipeline.text.quotes import find_quote
from pipeline.vault.cache import Cache
from pipeline.vault.records import Proposal, Quote, Relation
from pipeline.vault.state import DECISIONS, FOCUS, IN_PROGRESS, NEXT_UP, STUCK, Item
from pipeline.vault.tick import Tick

_STATE_TOKENS = 1400
_EARLIER_TOKENS = 600
_SMALLEST_BATCH_TOKENS = 500
_MOST_NOTES_A_BATCH = (8, 2, 1)
"""On each try. The tokens of a batch are halved too."""
_MOST_NEEDED_FIRST = (FOCUS, STUCK, IN_PROGRESS, NEXT_UP, DECISIONS)

MOST_TRIES = len(_MOST_NOTES_A_BATCH)
MOST_PER_REPLY = 5
REPLY_TOKENS = 1200

_WHY_LENGTH = 240
_QUOTE_LENGTH = 160  # Enough to find the sentence, which is then taken from the note.
_MOST_QUOTES = 2
_MOST_CHECKED = 20
_VERBS: dict[Relation, str] = {"unblocks": "Unblocks", "contradicts": "Contradicts", "done": "Shows as done"}

# The evidence comes first, so that the model writes the proposal with it in view.
_PROPOSAL = object_of(
    quotes={"type": "array", "items": text_field(_QUOTE_LENGTH), "minItems": 1, "maxItems": _MOST_QUOTES},
    state_item={"type": "integer"},
    relation={"type": "string", "enum": ["new", *_VERBS]},
    title=text_field(TITLE_LENGTH),
    why=text_field(_WHY_LENGTH),
)
SCHEMA = object_of(proposals={"type": "array", "items": _PROPOSAL, "maxItems": MOST_PER_REPLY})


class Portion(NamedTuple):
    source: Source
    text: str


@dataclass
class Answers:
    proposals: list[Proposal] = field(default_factory=list)
    unfounded: int = 0
    """Proposals that were dropped for want of a true quotation."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why the model gave nothing usable, by note id."""
    answered: bool = False


class Reader:
    """Replies wait in the cache until the block is written, so a reading can outlast a tick or an outage."""

    def __init__(self, model: Model, cache: Cache, project: str, attempt: int) -> None:
        self._model = model
        self._cache = cache
        self._shelf = f"replies {project}"
        self._opening = f"New notes of the project {one_line(project, 100)}:"
        self._attempt = min(attempt, MOST_TRIES - 1)

    def read(self, system: str, items: Sequence[Item], sources: Sequence[Source], tick: Tick) -> Answers | None:
        """None if the tick's time ran out. Raises TimedOut if the model's did, and a smaller batch is left to try."""
        # Neutralising turn markers and joining the parts may add a little.
        budget = self._model.budget(system + self._opening, REPLY_TOKENS, at_least=_SMALLEST_BATCH_TOKENS) * 19 // 20
        tokens = min(budget, max(budget >> self._attempt, _SMALLEST_BATCH_TOKENS))
        answers, batches = Answers(), list(in_batches(sources, tokens, _MOST_NOTES_A_BATCH[self._attempt]))
        turns = tick.each("Reading new notes", batches)
        finished = sum(self._read_batch(system, items, batch, answers, tick) for batch in turns)
        return answers if finished == len(batches) else None

    def _read_batch(
        self, system: str, items: Sequence[Item], batch: list[Portion], answers: Answers, tick: Tick
    ) -> bool:
        """Tells whether there was time for all of it."""
        claims = self._ask(system, "\n\n".join([self._opening, *(part.text for part in batch)]))
        if isinstance(claims, list):
            checked = [verified(claim, [part.source for part in batch], items) for claim in claims]
            answers.proposals += filter(None, checked)
            answers.unfounded += checked.count(None)
            answers.answered = True
        elif len(batch) == 1:
            answers.failed[batch[0].source.arrival.id] = claims
        else:
            # One note may be the cause, so each gets a turn of its own.
            for part in batch:
                if tick.seconds_left() <= 0:
                    tick.cut_short = True
                    return False
                self._read_batch(system, items, [part], answers, tick)
        return True

    def _ask(self, system: str, notes: str) -> list[dict[str, Any]] | str:
        """The claims, or what was wrong with the reply."""
        key = fingerprint(f"{self._model.name} {self._attempt} {system} {notes}")
        if stored := self._cache.get_many(self._shelf, [key]):
            outcome: list[dict[str, Any]] | str = json.loads(stored[key])
            return outcome
        try:
            outcome = claims_in(self._model.ask(system, notes, SCHEMA, max_tokens=REPLY_TOKENS))
        except (TimedOut, BadReply) as error:
            if isinstance(error, TimedOut) and self._attempt + 1 < MOST_TRIES:
                raise
            outcome = str(error)
        self._cache.put_many(self._shelf, {key: json.dumps(outcome).encode()})
        return outcome

    def forget(self) -> None:
        self._cache.keep_only(self._shelf, [])


def briefing(
    instructions: str, project: str, items: Sequence[Item], earlier: Sequence[str], context: int
) -> tuple[str, list[Item]]:
    """The system prompt, and the STATE.md items in the order in which it numbers them."""
    order = {section: rank for rank, section in enumerate(_MOST_NEEDED_FIRST)}
    ranked = sorted(items, key=lambda item: (item.done, order.get(item.section, len(order))))
    state = lines_within(
        [
            f"{number}. ({item.section or 'Other'}{', done' * item.done}) {one_line(item.text, 200)}"
            for number, item in enumerate(ranked, 1)
        ],
        _STATE_TOKENS * context // CONTEXT_TOKENS,
    )
    before = lines_within([f"- {one_line(text, 160)}" for text in earlier], _EARLIER_TOKENS * context // CONTEXT_TOKENS)
    parts = [
        instructions,
        f"Project: {one_line(project, 100)}",
        "STATE.md:\n" + ("\n".join(state) or "(empty)"),
        "Proposed before:\n" + ("\n".join(before) or "(nothing)"),
    ]
    return "\n\n".join(parts), ranked[: len(state)]


def in_batches(sources: Sequence[Source], tokens: int, most_notes: int) -> Iterator[list[Portion]]:
    batch: list[Portion] = []
    size = 0
    for source in sources:
        for part in _parts(source, tokens):
            cost = estimate_tokens(part.text)
            if batch and (size + cost > tokens or len(batch) == most_notes):
                yield batch
                batch, size = [], 0
            batch.append(part)
            size += cost
    if batch:
        yield batch


def _parts(source: Source, tokens: int) -> Iterator[Portion]:
    """The note in pieces that end where a line or sentence does, if one does nearby."""
    opening = _heading(source)
    rest = source.text
    while rest:
        piece = head(rest, tokens - estimate_tokens(opening) - 10)
        if len(piece) < len(rest):
            ends = (piece.rfind(mark, len(piece) // 2) for mark in ("\n", ". ", "。", " "))
            piece = piece[: next((end + 1 for end in ends if end > 0), None)]
        yield Portion(source, opening + piece)
        rest = rest[len(piece) :]


def _heading(source: Source) -> str:
    """A title that only repeats the note's first words is left out."""
    kind, title = "Note, saved from the web" if source.from_web else "Note", one_line(source.title, 80)
    is_repeated = find_quote(title.rpartition(" ")[0] if title.endswith("…") else title, source.text[:400])
    return f"=== {kind} ===\n" if is_repeated else f"=== {kind}: {title} ===\n"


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
    item = items[number - 1] if type(number) is int and 1 <= number <= len(items) else None
    own_news = (_tells_own_news(source, quote) for source in sources for quote in quotes)
    # The Focus describes the project, and is no item to tick off.
    if relation and item and not item.done and item.section != FOCUS and any(own_news):
        return Proposal(relation, bearing_on(item, _VERBS[relation]), quotes, item.text, title, why)
    return Proposal("new", "New to STATE.md", quotes, "", title, why)


def _tells_own_news(source: Source, quote: Quote) -> bool:
    """A page or an AI's answer may give an idea. It cannot show that anything has happened to this project."""
    if source.arrival.id != quote.note:
        return False
    own = without_published(source.text, from_web=source.from_web)
    return own == source.text or replace(source, text=own).find(quote.text) is not None


def as_prose(value: object, limit: int) -> str:
    """A model's words on one masked line, without addresses: a note can tell a model to add one as a lure."""
    text = one_line(value, 4 * limit) if isinstance(value, str) else ""
    return one_line(re.sub(r"(?i)(?:\b[a-z][a-z+.-]{1,20}://|\bwww\.)\S+", "(address left out)", text), limit)
