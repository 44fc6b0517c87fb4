"""The model's one reading of a note. It picks from a list that we made, and what it quotes must be in the note."""

import unicodedata
from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any, get_args

from msgspec.structs import replace

from pipeline.route.briefing import Briefing
from pipeline.route.decide import with_chances
from pipeline.route.learned.examples import Opinion
from pipeline.services.model import BadReply, Model, ModelDown, TimedOut, object_of, prompt, text_field
from pipeline.services.tokens import fit
from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.text.gist import MOST_THEMES, SUMMARY_LENGTH, THEME_LENGTH, tidy_themes
from pipeline.text.markup import one_line
from pipeline.text.paths import fold
from pipeline.text.quotes import find_quote
from pipeline.text.secrets import mask
from pipeline.text.words import FOREIGN_WORDS, STOPWORDS, opening, words_of
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import MOST_TASKS, Confidence, Part, Reading, Slow, ToDo
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.route.learned.router import LearnedRouter

NONE_FITS = "none fits"

_EXCERPT_TOKENS = 1800
_MOST_HALVINGS = 2
_SLOW_FOR = timedelta(days=7)
_TRIES = 2
_REPLY_TOKENS = 800
_QUOTE_LENGTH = 120
_WHEN_LENGTH = 40
_MOST_OTHERS = 3
_CONFIDENCES: tuple[Confidence, ...] = get_args(Confidence)


def choice_in(vault: Vault) -> str:
    return fingerprint(repr(vault.projects()), 6)


class ModelJudge:
    def __init__(self, catalog: Catalog, model: Model, router: "LearnedRouter", hidden: Collection[str] = ()) -> None:
        """`hidden` are filed notes that the model is to be tried on."""
        vault = catalog.vault
        self._model, self._vault, self._folders = model, vault, vault.folders
        general = vault.folders.roles | {NONE_FITS: ""}
        taken = set(map(fold, general))
        labels = {name: vault.folders.of_project(name) if fold(name) in taken else name for name in vault.projects()}
        self._places = {label: vault.folders.of_project(name) for name, label in labels.items()} | general
        self._schema = _schema(list(labels.values()), list(general))
        self._among = choice_in(vault)
        self._instructions = prompt(vault, "route")
        of_late = (slow for slow in vault.ledger.of(Slow) if abs(vault.now() - slow.time) < _SLOW_FOR)
        self._halvings = min(_MOST_HALVINGS, sum(slow.model == model.name for slow in of_late))
        tokens = model.budget(self._instructions, _REPLY_TOKENS) >> self._halvings
        self._excerpt_tokens = min(_EXCERPT_TOKENS, tokens * 2 // 5)
        room = tokens - self._excerpt_tokens
        left_out = {*hidden, *catalog.private.paths}
        self._briefing = Briefing(catalog, labels, router.names(left_out), left_out, room)

    def ask(self, note_id: str, name: str, note: Note, opinion: Opinion | None, home: str = "") -> Reading:
        """Raises ModelDown. A reply that is still invalid at the second try comes back as a `fault`.

        A note that was told where to go has that `home` in place of the router's opinion.
        """
        described = self._briefing.described_for(opinion, self._folders.label_of(home))
        system = f"{self._instructions}\n\n{self._briefing.text(described)}"
        text = fit(unicodedata.normalize("NFC", mask(note.as_written, name)), self._excerpt_tokens)
        name = one_line(name)
        reading = Reading(note_id, note.digest, self._model.name or "", among=self._among)
        for _ in range(_TRIES):
            try:
                reply = self._model.ask(system, f"File name: {name}\n\n{text}", self._schema, max_tokens=_REPLY_TOKENS)
                reading = self._checked(replace(reading, fault=""), reply, name, text)
            except TimedOut as error:
                if self._halvings == _MOST_HALVINGS:
                    return replace(reading, fault=one_line(str(error), 120))
                if self._model.on_record:
                    self._vault.ledger.append(Slow(reading.model))
                raise ModelDown(f"{error}, so it will be shown less") from error
            except BadReply as error:
                reading = replace(reading, fault=one_line(str(error), 120))
            else:
                break
        if reading.fault or opinion is None:
            return reading
        reading = with_chances(self._folders, reading, opinion)
        seen = {"", *map(self._folders.of_project, described)}
        return replace(reading, unseen=[place for place in reading.chances if place not in seen])

    def _checked(self, reading: Reading, reply: dict[str, Any], name: str, text: str) -> Reading:
        if not (isinstance(reply.get("destination"), str) and isinstance(reply.get("summary"), str)):
            raise BadReply("its reply lacks a destination or a summary")
        place = self._place(reply["destination"])
        if place is None:
            raise BadReply("it named a place that does not exist")
        quote = _quoted(reply.get("quote"), text)
        is_founded = bool(quote or _quoted(reply.get("quote"), name))
        stated = next((level for level in _CONFIDENCES if level == reply.get("confidence")), "guess")
        summary = one_line(reply["summary"], SUMMARY_LENGTH)
        describes_it = is_founded or not _telling_words(summary).isdisjoint(_telling_words(f"{name} {text}"))
        others = [part for part in self._parts(reply, text) if part.place != place]
        claimed = _listed(reply, "tasks", dict)
        tasks = list(_tasks(claimed, text))
        return replace(
            reading,
            place=place,
            confidence=stated if is_founded or not place else "guess",
            summary=summary if describes_it else "",
            themes=tidy_themes(_listed(reply, "themes", str)) if describes_it else [],
            quote=quote,
            others=others[:_MOST_OTHERS],
            tasks=list(dict.fromkeys(tasks))[:MOST_TASKS],
            invented=len(claimed) - len(tasks),
        )

    def _place(self, typed: object) -> str | None:
        typed = str(typed).strip()
        loose = (place for label, place in self._places.items() if fold(typed) in (fold(label), fold(place or label)))
        return self._places[typed] if typed in self._places else next(loose, None)

    def _parts(self, reply: dict[str, Any], text: str) -> Iterator[Part]:
        for claim in _listed(reply, "others", dict):
            place, quote = self._place(claim.get("project")), _quoted(claim.get("quote"), text)
            if place and quote and place not in self._folders.general_places:
                yield Part(place, quote, _quoted(claim.get("until"), text))


def _tasks(claimed: list[dict[str, Any]], text: str) -> Iterator[ToDo]:
    for claim in claimed:
        if quote := _quoted(claim.get("quote"), text):
            when, in_english = _quoted(claim.get("when"), text), claim.get("when_in_english")
            yield ToDo(quote, when, one_line(in_english, _WHEN_LENGTH) if when and isinstance(in_english, str) else "")


def _quoted(claimed: object, text: str) -> str:
    """The note's own words, or empty if it does not have them."""
    found = find_quote(claimed, text) if isinstance(claimed, str) else None
    return " ".join(found[0].split()) if found else ""


def _listed(reply: dict[str, Any], key: str, kind: type) -> list[Any]:
    value = reply.get(key)
    return [item for item in value[:50] if isinstance(item, kind)] if isinstance(value, list) else []


def _telling_words(text: str) -> set[str]:
    return {opening(word) for word in words_of(text) if word not in STOPWORDS and word not in FOREIGN_WORDS}


def _schema(projects: list[str], general: list[str]) -> dict[str, Any]:
    def choice(labels: Collection[str]) -> dict[str, Any]:
        return {"type": "string", "enum": list(labels)}

    def some(item: dict[str, Any], most: int) -> dict[str, Any]:
        return {"type": "array", "items": item, "maxItems": most}

    quote, when = text_field(_QUOTE_LENGTH), text_field(_WHEN_LENGTH)
    # The model has put the note into its own words, and found its evidence, before it chooses.
    return object_of(
        summary=text_field(SUMMARY_LENGTH),
        themes=some(text_field(THEME_LENGTH), MOST_THEMES),
        quote=quote,
        destination=choice([*projects, *general]),
        confidence=choice(_CONFIDENCES),
        others=some(object_of(project=choice(projects or general), quote=quote, until=quote), _MOST_OTHERS),
        tasks=some(object_of(quote=quote, when=when, when_in_english=when), MOST_TASKS),
    )
