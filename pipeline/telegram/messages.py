"""The words for each item of the outbox. An empty text means that there is nothing to say any more.

Each is judged by the sharing boundary as it is sent, and every doubt counts as private.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pipeline.health.conflicts import is_hidden, parse_copy
from pipeline.owner.gestures import offered
from pipeline.owner.today import Choice, Item, choices_for_note, choices_for_proposal, in_full, today
from pipeline.search.answer import ask
from pipeline.services.model import Model
from pipeline.telegram.news import Subject, block_key, locate_all
from pipeline.telegram.outbox import Pending
from pipeline.text.markup import one_line
from pipeline.text.paths import folder_of, name_of
from pipeline.vault import layout
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.machine import machine_name
from pipeline.vault.records import Block, Proposal
from pipeline.vault.root import Vault

GATHERED = ("review", "conflict", "alert", "recovery")
"""All waiting items of one of these kinds go into one message."""

_MOST_NOTES = 60
_MOST_LINES = 10
_MOST_WITH_BUTTONS = 20
_BUTTONS_A_ROW = 4
_QUOTE_LENGTH = 300
_NEEDS_REVIEW = "❓ Needs review:"


class Message(NamedTuple):
    text: str
    notes: Sequence[str] = ()
    buttons: Sequence[Sequence[Choice]] = ()


def alert_message(vault: Vault, kind: str, lines: list[str]) -> Message:
    where = f"“{vault.root.name}” on {machine_name()}"
    if kind == "alert":
        return Message(f"⚠️ Stuck ({where}):\n{_bullets(lines)}\n\n`vaultpipe status` there has the details.")
    return Message(f"✅ Working again ({where}). No longer stuck:\n{_bullets(lines)}")


class Wording:
    def __init__(self, catalog: Catalog, *, takes_replies: bool) -> None:
        self._catalog, self._vault = catalog, catalog.vault
        self._boundary = Boundary(catalog)
        self._takes_replies = takes_replies

    def __call__(self, items: list[Pending]) -> Message:
        message = self._message(items)
        rows = message.buttons if self._takes_replies else ()
        buttons = [[Choice(label, offered(self._vault, gesture)) for label, gesture in row] for row in rows]
        return message._replace(buttons=buttons)

    def _message(self, items: list[Pending]) -> Message:
        first = items[0]
        match first.kind:
            case "block":
                return self._block(first.key)
            case "review":
                return self._review(locate_all(self._vault, [item.key for item in items]))
            case "conflict":
                return self._conflicts([item.text for item in items])
            case "alert" | "recovery":
                return alert_message(self._vault, first.kind, [self._problem(item) for item in items])
            case "placed":
                return self._placed(locate_all(self._vault, first.notes), first.text)
            case "today":
                return self._today(was_asked=first.reply_to is not None)
            case "answer":
                return self._answer(first.text)
            case "text":
                return Message(first.text, first.notes, [[Choice("Undo", first.undo)]] * bool(first.undo))

    def _today(self, *, was_asked: bool) -> Message:
        day, sections, _ = today(self._catalog, self._boundary)
        if not sections:
            return Message("Nothing needs you today." * was_asked)
        parts, choices = [f"☀️ {in_full(day)}"], []
        for title, items, more in sections:
            lines = [title]
            for item in items:
                choices.append(item.choices)
                lines.append(f"{len(choices)}. {_item(item)}")
            parts.append("\n".join([*lines, *_and_more(more)]))
        return Message("\n\n".join(parts), buttons=_button_rows(choices))

    def _answer(self, question: str) -> Message:
        answer = ask(self._catalog, self._boundary, Model(self._vault, on_record=False), question)
        sources = (f"“{one_line(one.quote, _QUOTE_LENGTH)}”\n{one.title}, {one.day}" for one in answer.sources)
        return Message("\n\n".join([answer.text or answer.notice, *sources]))

    def _block(self, key: str) -> Message:
        record = next((record for record in reversed(self._vault.ledger.of(Block)) if block_key(record) == key), None)
        if record is None or not record.proposals or self._boundary.hides(record.path):
            return Message("")
        project, proposals = record.project, record.proposals
        sources = locate_all(self._vault, [*record.notes, *(quote.note for one in proposals for quote in one.quotes)])
        state = self._vault.project_file(project, layout.STATE)
        if self._boundary.hides(state) or any(map(self._hides, sources)):
            return Message(f"💡 New proposals for {project} are in {record.path}")
        how = "" if self._takes_replies else "\nNext: `vaultpipe accept ID` or `reject ID`."
        listed = _numbered(map(_proposal, proposals))
        text = "\n\n".join([f"💡 Proposals for {project}", *listed, f"They are in {record.path}{how}"])
        return Message(text, buttons=_button_rows([choices_for_proposal(proposal.id) for proposal in proposals]))

    def _review(self, notes: list[Subject]) -> Message:
        named = [note for note in notes if not self._hides(note)][:_MOST_NOTES]
        if not named:
            return Message("")
        lines = list(map(self._with_candidates, named))
        if len(notes) == 1:
            text = f"{_NEEDS_REVIEW} {lines[0]}"
        else:
            heading = f"❓ {len(notes)} notes need review:"
            text = "\n".join([heading, *_numbered(lines), *_and_more(len(notes) - len(named))])
        how = f"{_how_to_reply(notes)}, or run" if self._takes_replies else "Run"
        return Message(f"{text}\n\n{how} `vaultpipe review`.", [note.id for note in named], self._places(named))

    def _title(self, note: Subject) -> str:
        entry = self._catalog.entries.get(note.path)
        return entry.title if entry and note.by != "unreadable" else one_line(name_of(note.path))

    def _places(self, notes: list[Subject]) -> list[list[Choice]]:
        choices = (
            choices_for_note(self._catalog, self._boundary, note.path)
            if note.needs_review and not self._hides(note)
            else ()
            for note in notes
        )
        return _button_rows(list(choices))

    def _hides(self, note: Subject) -> bool:
        return self._boundary.hides(note.path) or bool(note.drop and self._boundary.hides_drop(note.drop))

    def _with_candidates(self, note: Subject) -> str:
        if note.by == "unreadable":
            return f"{self._title(note)} (no note could be made of it)"
        names = map(self._vault.folders.label_of, note.candidates)
        shown = [name for name in names if not self._boundary.hides_project(name)][:3]
        return self._title(note) + f" ({' or '.join(shown)}?)" * bool(shown)

    def _conflicts(self, copies: list[str]) -> Message:
        shared = {copy for copy in copies if copy and not is_hidden(self._boundary, parse_copy(copy, {}))}
        lines = [one_line(copy) if copy in shared else "a private file" for copy in copies]
        return Message(f"⚠️ Sync conflict:\n{_bullets(lines)}\n\nNothing was merged. Run `vaultpipe conflicts`.")

    def _problem(self, item: Pending) -> str:
        (text,) = self._boundary.shared_problems({item.key: item.text}).values()
        return text

    def _placed(self, notes: list[Subject], remark: str) -> Message:
        notes = notes[:_MOST_NOTES]
        lines = [self._whereabouts(note) for note in notes]
        if len(lines) > 1:
            lines = _numbered(lines)
        if any(note.needs_review for note in notes):
            lines.append(f"{_how_to_reply(notes)}.")
        return Message("\n".join([remark, *lines]), [note.id for note in notes], self._places(notes))

    def _whereabouts(self, note: Subject) -> str:
        if note.gone:
            return "It has since been moved or deleted."
        if self._hides(note):
            return "Saved as a private note, which needs review." if note.needs_review else "Saved as a private note."
        if note.needs_review:
            return f"{_NEEDS_REVIEW} {self._with_candidates(note)}"
        name, place = self._title(note), self._vault.folders.place_of(note.path) or folder_of(note.path)
        return f"Waiting in the Inbox: {name}" if place == self._vault.folders.inbox else f"Filed in {place}: {name}"


def _item(item: Item) -> str:
    details = ", ".join(filter(None, (item.when, item.project)))
    return item.text + f" ({details})" * bool(details) + f"\n“{item.quote}”" * bool(item.quote)


def _button_rows(choices: Sequence[Sequence[Choice]]) -> list[list[Choice]]:
    """A row of buttons for each item of a list. Items that have only one share a row."""
    rows: list[list[Choice]] = []
    is_shared = False
    for number, own in enumerate(choices[:_MOST_WITH_BUTTONS], 1):
        row = [choice._replace(label=f"{number}. " * (len(choices) > 1) + choice.label) for choice in own]
        if len(row) == 1 and is_shared and len(rows[-1]) < _BUTTONS_A_ROW:
            rows[-1] += row
        elif row:
            rows.append(row)
            is_shared = len(row) == 1
    return rows


def _proposal(proposal: Proposal) -> str:
    """An extracted one has its bearing and quotation in its text already."""
    quotes = [f"“{quote.text}” ({quote.title})" for quote in proposal.quotes[:1]]
    details = [proposal.bearing, proposal.why, *quotes] if proposal.title else []
    return "\n".join(filter(None, [f"{proposal.text} [{proposal.id}]", *details]))


def _how_to_reply(notes: list[Subject]) -> str:
    return "Reply with " + ("a project's name" if len(notes) == 1 else "a number and a project's name on each line")


def _numbered(lines: Iterable[str]) -> list[str]:
    return [f"{number}. {line}" for number, line in enumerate(lines, 1)]


def _bullets(lines: list[str]) -> str:
    lines = list(dict.fromkeys(lines))
    return "\n".join([*(f"• {line}" for line in lines[:_MOST_LINES]), *_and_more(len(lines) - _MOST_LINES)])


def _and_more(count: int) -> list[str]:
    return [f"… and {count} more"] * (count > 0)
