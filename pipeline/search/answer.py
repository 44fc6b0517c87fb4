"""A question answered from the vault. The model's answer counts only with a quotation that is found in a note."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pipeline.search.evidence import Evidence, fitted, gather
from pipeline.search.periods import Period, period_in
from pipeline.services.model import BadReply, Model, ModelDown, object_of, prompt, text_field
from pipeline.services.tokens import GAP, estimate_tokens
from pipeline.text.markup import one_line, without_controls
from pipeline.text.quotes import find_quote, quoted_words, sentence_span
from pipeline.text.secrets import mask
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.machine import asset

UNKNOWN = "The notes that were found do not answer that."
NOTHING_FOUND = "Nothing in the vault is about that."

_QUESTION_CHARACTERS = 1000
_ANSWER_CHARACTERS = 1200
_QUOTE_CHARACTERS = 300
_FEWEST_QUOTED_WORDS = 3
_MOST_QUOTES = 5
_PASSAGES_SHOWN = 3
_REPLY_TOKENS = 800
_QUOTE = object_of(note={"type": "integer"}, quote=text_field(_QUOTE_CHARACTERS))
_SCHEMA = object_of(
    quotes={"type": "array", "items": _QUOTE, "maxItems": _MOST_QUOTES}, answer=text_field(_ANSWER_CHARACTERS)
)


class Citation(NamedTuple):
    path: str
    line: int
    quote: str
    """The note's own words, from that line on."""
    title: str
    day: str


class Answer(NamedTuple):
    """All of it is masked plain text, which whoever shows it as Markdown or HTML must escape."""

    text: str | None
    sources: list[Citation]
    """What the answer rests on. Without an answer, the best passages, unless the model read them and found none."""
    notice: str = ""
    """Why there is no answer, as a sentence for the person."""


def ask(catalog: Catalog, boundary: Boundary, model: Model, question: str) -> Answer:
    """The model sees nothing that the boundary hides. Its failure is told in the notice, and never raised."""
    if not (question := one_line(question, _QUESTION_CHARACTERS)):
        raise VaultError("the question is empty")
    now = catalog.vault.now()
    period = period_in(question, now.date())
    if not (notes := gather(catalog, boundary, question, period)):
        return Answer(None, [], NOTHING_FOUND)
    try:
        if model.name is None:
            return _passages(notes, "There is no model to answer")
        system = f"{prompt(catalog.vault, 'ask')}\n\nToday is {now:%A %Y-%m-%d}."
        closing = _closing(question, period)
        room = model.budget(system, _REPLY_TOKENS) - estimate_tokens(closing)
        shown = sorted(fitted(notes, room), key=lambda note: note.day)
        reply = model.ask(system, _listing(shown) + closing, _SCHEMA, max_tokens=_REPLY_TOKENS)
    except (ModelDown, BadReply) as error:
        return _passages(notes, f"The model did not answer ({boundary.told(str(error))})")
    match reply:
        case {"answer": str(text), "quotes": list(quotes)} if one_line(text):
            if sources := list(dict.fromkeys(_checked(quotes[:_MOST_QUOTES], shown))):
                return Answer(one_line(text, _ANSWER_CHARACTERS), sources)
            return _passages(notes, "The model's answer quoted nothing that is in a note")
        case {"answer": str() | None, "quotes": list()}:
            return Answer(None, [], UNKNOWN)
    return _passages(notes, "The model's reply was not an answer")


def _listing(notes: Sequence[Evidence]) -> str:
    texts = (re.sub(r"\n{3,}", "\n\n", GAP.join(excerpt.text for excerpt in note.excerpts())) for note in notes)
    numbered = enumerate(zip(notes, texts, strict=True), 1)
    return "\n\n".join(f"=== Note {number}: {note.heading} ===\n{text}" for number, (note, text) in numbered)


def _closing(question: str, period: Period | None) -> str:
    meaning = f'\n("{period.words}" is {period.first} to {period.last}.)' if period else ""
    return f"\n\n=== Question ===\n{question}{meaning}"


def _checked(quotes: list[Any], notes: Sequence[Evidence]) -> Iterator[Citation]:
    """The number that the model gives only says where to look first."""
    for quote in quotes:
        match quote:
            case {"quote": str(claimed), **rest}:
                named = [note for number, note in enumerate(notes, 1) if number == rest.get("note")]
                if found := next((one for note in (*named, *notes[::-1]) for one in _places(claimed, note)), None):
                    yield found


def _places(claimed: str, note: Evidence) -> Iterator[Citation]:
    """Whole sentences are cited, which keeps a model from clipping off a "not". A word or two must be all of one."""
    words = quoted_words(claimed)
    is_telling = len(words) >= _FEWEST_QUOTED_WORDS or (not claimed.isascii() and len("".join(words).encode()) >= 12)
    for first_line, _, text in note.excerpts():
        if found := find_quote(claimed, text):
            start, end = sentence_span(text, *found.span(), reach=_QUOTE_CHARACTERS)
            if is_telling or len(quoted_words(text[start:end])) == len(words):
                yield _citation(note, first_line + text.count("\n", 0, start), text[start:end])


def _passages(notes: Sequence[Evidence], why: str) -> Answer:
    best = ((note, note.passages[note.best_first[0]]) for note in notes)
    sources = [
        _citation(note, passage.first_line, passage.text)
        for note, passage in best
        if not _is_template(note.path, passage.text)
    ]
    notice = f"{why}, so here are the best passages." if sources else f"{why}, and no passage is about that."
    return Answer(None, sources[:_PASSAGES_SHOWN], notice)


def _is_template(path: str, text: str) -> bool:
    """Whether it is still as `init` wrote it, and so says nothing of this person."""
    template = asset("vault-template") / path
    return template.is_file() and set(text.split()) <= set(template.read_text(encoding="utf-8").split())


def _citation(note: Evidence, line: int, quote: str) -> Citation:
    return Citation(mask(note.path), line, without_controls(quote).strip(), note.title, note.day)
