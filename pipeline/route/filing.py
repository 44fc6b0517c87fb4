"""Carrying out decisions: a note gets its summary, its themes and its other projects, then goes to its folder."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from pipeline.route.decide import Case, Decision, sure_place
from pipeline.route.mover import Mover
from pipeline.text.frontmatter import ADDED, Note, Value
from pipeline.text.gist import Gist, gist_of, only_line
from pipeline.text.markup import one_line
from pipeline.text.splice import spliced
from pipeline.vault import files
from pipeline.vault.errors import Changed
from pipeline.vault.inbox import archive
from pipeline.vault.layout import Folders
from pipeline.vault.privacy import PROJECTS
from pipeline.vault.records import Moving, Placed, Reading, Tagged
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick, Trouble
from pipeline.vault.views import Whereabouts

STAGE = "route"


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


def described(folders: Folders, note: Note, path: str, reading: Reading | None, projects: Sequence[str]) -> str:
    """The note's text with the model's summary and themes, else extracted ones, wherever the author gave none."""
    fields = extracted = {} if only_line(note) else gist_of(Note(note.as_written), path).properties
    if reading and reading.summary:
        fields = extracted | Gist(reading.summary, list(reading.themes)).properties
        # What we extracted earlier gives way to the model's words, unless a person has since changed it.
        ours = [key for key in note.get_list(ADDED) if key in fields and note.get(key) == _as_text(extracted.get(key))]
        note = Note(note.without_fields(ours))
    if PROJECTS in note.get_list(ADDED) and folders.is_waiting(path):
        note = Note(note.without_fields([PROJECTS]))  # It is decided afresh.
    return note.with_fields(fields | ({PROJECTS: [*map(folders.label_of, projects)]} if projects else {}))


def keep_from_sharing(vault: Vault, where: Whereabouts, places: Iterable[str]) -> None:
    """A private project among these makes the note private, even one whose front matter cannot say so."""
    projects = (vault.folders.project_of(f"{place}/") for place in places)
    private = (project for project in projects if project and vault.privacy.covers_project(project))
    vault.ledger.extend(
        [Tagged(where.id, one) for one in private if vault.folders.within_project(one) not in where.origins]
    )


def _as_text(value: Value | None) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)


def _likeliest(vault: Vault, case: Case) -> list[str]:
    """While a note waits for review, it is as private as the places that it may well belong in."""
    ranked, reading = case.opinion.ranked if case.opinion else [], case.reading
    by_router = [vault.folders.of_project(project) for project, chance in ranked[:1] if chance >= 0.5]
    return [*by_router, *([reading.place, *(part.place for part in reading.others)] if reading else ())]


def _prepare(vault: Vault, mover: Mover, case: Case, decision: Decision) -> Moving:
    path, reading, opinion = case.where.path, case.reading, case.opinion
    stays = vault.folders.place_of(path) == decision.place
    target = path if stays else mover.target(path, decision.place, case.where)
    # Attachments may have gone ahead for a move that was then given up.
    abandoned = vault.trail.unfinished.get(case.where.id)
    moves = (*(abandoned.moves[:-1] if abandoned else ()), *mover.moves(path, target, case.where))
    keep_from_sharing(
        vault, case.where, [*decision.projects, *(_likeliest(vault, case) if decision.by == "doubt" else ())]
    )
    text = described(vault.folders, case.note, path, reading, decision.projects)
    if vault.privacy.matches(path) and not vault.privacy.matches(target):
        text = Note(text).with_fields({"vp_private": True})
    if text != case.note.text:
        if case.where.drop is None:  # A person moved it into the Inbox, so the first stage never archived it.
            archive(vault, path, case.data)
        files.annotate(vault / path, spliced(case.data, text), expected=case.data)
    elif files.read(vault / path) != case.data:
        raise Changed(path)
    others = [vault.folders.label_of(place) for place in decision.projects if place != decision.place]
    return Moving(
        case.where.id,
        target,
        decision.by,
        case.note.digest,
        one_line(decision.reason + f"; it is also about {', '.join(others)}" * bool(others), 300),
        candidates=list(decision.candidates),
        similar=opinion.similar if opinion else [],
        sure=(opinion and decision.by == "doubt" and sure_place(vault.folders, opinion)) or "",
        extracted=not (reading and reading.summary),
        answered=not reading.fault if reading else None,
        moves=tuple(dict.fromkeys(moves)),
    )
