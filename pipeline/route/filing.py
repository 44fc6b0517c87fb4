"""Carrying out decisions: a note gets its summary and themes, then goes to its folder.

One that was filed without the model gets the model's summary later, when a tick has time to spare.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from pipeline.route.decide import Case, Decision, Reading, is_being_typed, sure_place
from pipeline.route.move import Mover
from pipeline.route.trust import ModelRecord, distrusted_model
from pipeline.services.model import Model, ModelDown
from pipeline.text.encoding import encode_like
from pipeline.text.frontmatter import ADDED, Note, Value
from pipeline.text.gist import gist_of
from pipeline.text.markup import one_line
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed
from pipeline.vault.inbox import archive
from pipeline.vault.ledger import Record
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from pipeline.vault.trail import Whereabouts

STAGE = "route"

_SECONDS_A_TICK = 90


def file_notes(vault: Vault, tick: Tick, mover: Mover, decided: Sequence[tuple[Case, Decision]]) -> None:
    announcements = []
    for case, decision in decided:
        with handling(tick, case.where.path):
            announcements.append(_prepare(vault, mover, case, decision))
    carry_out(vault, tick, mover, vault.ledger.extend(announcements))


def carry_out(vault: Vault, tick: Tick, mover: Mover, announcements: Sequence[Record]) -> None:
    confirmations = []
    for announced in announcements:
        source = vault.trail.notes[announced["id"]].path
        with handling(tick, source):
            confirmations.append(mover.carry_announced(announced))
            if source != announced["path"]:
                outcome = "review" if announced["by"] == "doubt" else "filed"
                tick.report(STAGE, announced["path"], outcome, announced["reason"])
    vault.ledger.extend(confirmations)


@contextmanager
def handling(tick: Tick, path: str) -> Iterator[None]:
    """One note's trouble stops no other. It stays where it is, and the next tick tries again."""
    try:
        yield
    except (Changed, FileNotFoundError, FileExistsError):
        tick.report(STAGE, path, "waiting", "it changed while it was being filed")
    except OSError as error:
        tick.report(STAGE, path, "waiting", error.strerror or str(error))
        tick.problem("filing", f"a note cannot be filed: {error.strerror}. It is safe in the Inbox")


def described(note: Note, reading: Reading | None) -> str:
    """The note's text with the model's summary and themes, else extracted ones, wherever the author gave none."""
    extracted: dict[str, Value] = gist_of(Note(note.as_written))._asdict()
    fields = {key: value for key, value in extracted.items() if value}
    if reading and reading.summary:
        fields |= {"summary": reading.summary} | ({"themes": reading.themes} if reading.themes else {})
        # What we extracted earlier gives way to the model's words, unless a person has since changed it.
        ours = [key for key in note.get_list(ADDED) if key in fields and note.get(key) == _as_text(extracted.get(key))]
        note = Note(note.without_fields(ours))
    return note.with_fields(fields)


def _as_text(value: Value | None) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)


def _prepare(vault: Vault, mover: Mover, case: Case, decision: Decision) -> Record:
    path, reading, opinion = case.where.path, case.reading, case.opinion
    stays = layout.place_of(path) == decision.place
    target = path if stays else mover.target(path, decision.place, case.where)
    text = described(case.note, reading)
    if vault.matches_private(path) and not vault.matches_private(target):
        text = Note(text).with_fields({"vp_private": True})
    if text != case.note.text:
        if case.where.drop is None:  # A person moved it into the Inbox, so the first stage never archived it.
            archive(vault, path, case.data)
        files.replace(vault / path, encode_like(case.data, text), expected=case.data)
    elif files.read(vault / path) != case.data:
        raise Changed(path)
    details = {
        "candidates": list(decision.candidates),
        "similar": opinion.similar if opinion else None,
        "sure": sure_place(opinion) if opinion and decision.by == "doubt" else None,
        "extracted": not (reading and reading.summary),
    }
    return {
        "kind": "moving",
        "id": case.where.id,
        "path": target,
        "digest": case.note.digest,
        "by": decision.by,
        "reason": one_line(decision.reason, 300),
        **{key: value for key, value in details.items() if value},
        **({"answered": not reading.fault} if reading else {}),
    }


def improve_summaries(vault: Vault, catalog: Catalog, tick: Tick, model: Model) -> None:
    if vault.model == "none" or not vault.ledger.of("model") or distrusted_model(vault):
        return
    done = {record["id"] for record in vault.ledger.of("described")}
    due = [
        note
        for path, note in vault.trail.at.items()
        if note.placement.get("extracted") and note.by != "doubt" and note.id not in done
        if path in catalog.entries and not is_being_typed(vault, catalog, tick, note)
    ]
    if not due:
        return
    with suppress(ModelDown):  # Nothing waits for these summaries, so an outage is no trouble here.
        if name := model.name:
            _summarise(vault, catalog, tick, model, ModelRecord(vault, name), due[::-1])
    catalog.refresh()


def _summarise(
    vault: Vault, catalog: Catalog, tick: Tick, model: Model, record: ModelRecord, due: list[Whereabouts]
) -> None:
    from pipeline.route.reading import ModelJudge

    judge = ModelJudge(vault, catalog, model)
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
                    record.add(reading.place == layout.place_of(where.path))
                    record.save()
                improved = encode_like(case.data, described(case.note, reading))
                if reading.summary and files.replace(vault / where.path, improved, expected=case.data):
                    tick.report(STAGE, where.path, "summarised")
            vault.ledger.append("described", id=where.id)
