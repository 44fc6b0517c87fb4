"""Carrying out decisions: a note gets its summary and themes, then goes to its folder.

One that was filed without the model gets the model's summary later, when a tick has time to spare.
"""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress

from pipeline.route.decide import Case, Decision, Reading, is_being_typed, sure_place
from pipeline.route.mover import Mover
from pipeline.route.trust import ModelRecord, distrusted_model
from pipeline.services.model import Model, ModelDown
from pipeline.text.frontmatter import ADDED, Note, Value
from pipeline.text.gist import Gist, gist_of
from pipeline.text.markup import one_line
from pipeline.text.splice import spliced
from pipeline.vault import files
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed
from pipeline.vault.inbox import archive
from pipeline.vault.records import Described, ModelUsed, Moving, Placed
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick, Trouble
from pipeline.vault.views import Whereabouts

STAGE = "route"

_SECONDS_A_TICK = 90


def file_notes(vault: Vault, tick: Tick, mover: Mover, decided: Sequence[tuple[Case, Decision]]) -> bool:
    """Tells whether all of them could be filed."""
    announcements = []
    for case, decision in decided:
        with handling(tick, case.where.path):
            announcements.append(_prepare(vault, mover, case, decision))
    return len(carry_out(vault, tick, mover, vault.ledger.extend(announcements))) == len(decided)


def carry_out(vault: Vault, tick: Tick, mover: Mover, announcements: Sequence[Moving]) -> list[Placed]:
    """Returns the moves that were made."""
    confirmations = []
    for announced in announcements:
        source = vault.trail.notes[announced.id].path
        with handling(tick, source):
            confirmations.append(mover.carry_announced(announced))
            if source != announced.path:
                outcome = "review" if announced.by == "doubt" else "filed"
                tick.report(STAGE, announced.path, outcome, announced.reason)
    return vault.ledger.extend(confirmations)


def handling(tick: Tick, path: str) -> AbstractContextManager[None]:
    return tick.carrying_on(Trouble.FILING, "a note cannot be filed, and is safe in the Inbox", (STAGE, path))


def described(note: Note, path: str, reading: Reading | None) -> str:
    """The note's text with the model's summary and themes, else extracted ones, wherever the author gave none."""
    fields = extracted = gist_of(Note(note.as_written), path).properties
    if reading and reading.summary:
        fields = extracted | Gist(reading.summary, list(reading.themes)).properties
        # What we extracted earlier gives way to the model's words, unless a person has since changed it.
        ours = [key for key in note.get_list(ADDED) if key in fields and note.get(key) == _as_text(extracted.get(key))]
        note = Note(note.without_fields(ours))
    return note.with_fields(fields)


def _as_text(value: Value | None) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)


def _prepare(vault: Vault, mover: Mover, case: Case, decision: Decision) -> Moving:
    path, reading, opinion = case.where.path, case.reading, case.opinion
    stays = vault.folders.place_of(path) == decision.place
    target = path if stays else mover.target(path, decision.place, case.where)
    # Attachments may have gone ahead for a move that was then given up.
    abandoned = vault.trail.unfinished.get(case.where.id)
    moves = (*(abandoned.moves[:-1] if abandoned else ()), *mover.moves(path, target, case.where))
    text = described(case.note, path, reading)
    if vault.privacy.matches(path) and not vault.privacy.matches(target):
        text = Note(text).with_fields({"vp_private": True})
    if text != case.note.text:
        if case.where.drop is None:  # A person moved it into the Inbox, so the first stage never archived it.
            archive(vault, path, case.data)
        files.annotate(vault / path, spliced(case.data, text), expected=case.data)
    elif files.read(vault / path) != case.data:
        raise Changed(path)
    return Moving(
        case.where.id,
        target,
        decision.by,
        case.note.digest,
        one_line(decision.reason, 300),
        candidates=list(decision.candidates),
        similar=opinion.similar if opinion else [],
        sure=(opinion and decision.by == "doubt" and sure_place(vault.folders, opinion)) or "",
        extracted=not (reading and reading.summary),
        answered=not reading.fault if reading else None,
        moves=tuple(dict.fromkeys(moves)),
    )


def improve_summaries(catalog: Catalog, tick: Tick, model: Model) -> None:
    vault = catalog.vault
    if vault.model == "none" or not vault.ledger.of(ModelUsed) or distrusted_model(vault):
        return
    done = {record.id for record in vault.ledger.of(Described)}
    due = [
        note
        for path, note in vault.trail.at.items()
        if note.placement.extracted and note.by != "doubt" and note.id not in done
        if path in catalog.entries and not is_being_typed(catalog, tick, note)
    ]
    if not due:
        return
    with suppress(ModelDown):  # Nothing waits for these summaries, so an outage is no trouble here.
        if name := model.name:
            _summarise(catalog, tick, model, ModelRecord(vault, name), due[::-1])
    catalog.refresh()


def _summarise(catalog: Catalog, tick: Tick, model: Model, record: ModelRecord, due: list[Whereabouts]) -> None:
    from pipeline.route.reading import ModelJudge

    vault = catalog.vault
    judge = ModelJudge(catalog, model)
    stop = time.monotonic() + min(_SECONDS_A_TICK, tick.seconds_left() / 3)
    for where in tick.each("Summarising", due):
        if time.monotonic() > stop or record.faulty:
            break
        with handling(tick, where.path):
            case = Case.open(vault, where)
            if case.note.get_list(ADDED):
                reading = judge.ask(case.name, case.note)
                # After a backlog the model may be unproven, and must not spoil a thousand summaries.
                if where.by == "learned" and not reading.fault and record.wants_checks:
                    record.add(reading.place == vault.folders.place_of(where.path))
                    record.save()
                improved = spliced(case.data, described(case.note, where.path, reading))
                if reading.summary and files.annotate(vault / where.path, improved, expected=case.data):
                    tick.report(STAGE, where.path, "summarised")
            vault.ledger.append(Described(id=where.id))
