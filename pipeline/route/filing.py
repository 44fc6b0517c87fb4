"""Carrying out decisions: the note gets its summary and themes, then goes to its folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pipeline.route.cases import Case
from pipeline.route.decision import Decision, Reading, sure_place
from pipeline.route.moving import Mover
from pipeline.vault import files, layout
from pipeline.vault.errors import Changed
from pipeline.vault.extract import summary_of, themes_of
from pipeline.vault.inbox import archive
from pipeline.vault.ledger import Record
from pipeline.vault.markup import one_line
from pipeline.vault.notes import ADDED, Note
from pipeline.vault.root import Vault
from pipeline.vault.text import encode_like
from pipeline.vault.tick import Tick
from pipeline.vault.values import Value

STAGE = "route"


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
    original = Note(note.as_written)
    extracted: dict[str, Value] = {"summary": summary_of(original), "themes": themes_of(original)}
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
