"""Trying filing on a vault's own notes: those that a person placed are hidden in turn, and filed again."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline.route.decide import class_of, decide, sure_place
from pipeline.route.learned.examples import Opinion
from pipeline.route.learned.router import LearnedRouter
from pipeline.route.reading import ModelJudge
from pipeline.route.trials import Trial
from pipeline.route.trust import Trust
from pipeline.services.model import Model
from pipeline.text.frontmatter import Note
from pipeline.text.paths import name_of
from pipeline.vault.catalog import Catalog
from pipeline.vault.layout import Folders
from pipeline.vault.privacy import PROJECTS
from pipeline.vault.records import Reading
from pipeline.vault.root import Vault

ROUNDS = 5
MOST_NOTES = 1000
_CONFUSIONS_SHOWN = 5


class Hidden(NamedTuple):
    path: str
    place: str
    """Where the person keeps it."""
    opinion: Opinion


class Confusion(NamedTuple):
    belongs_in: str
    filed_in: str
    notes: int


class Score(NamedTuple):
    notes: int
    right: int
    wrong: int
    precision: float | None
    """Right, as a share of right and wrong."""
    coverage: float | None
    """Right, as a share of the notes that belong in a project."""
    confused: list[Confusion]


def hide(folders: Folders, router: LearnedRouter, paths: Sequence[str]) -> list[Hidden]:
    opinions = router.held_out(paths)
    return [Hidden(path, folders.place_of(path) or "", opinion) for path, opinion in zip(paths, opinions, strict=True)]


def examine(
    catalog: Catalog, model: Model, router: LearnedRouter, notes: Sequence[Hidden]
) -> Iterator[tuple[Hidden, Reading]]:
    """The model reads each note as it would a drop, without being shown it among its project's. Raises ModelDown."""
    # Dealt out folder by folder, so that every round leaves each project most of its notes.
    dealt = sorted(notes, key=lambda note: note.place)
    for hidden in (dealt[turn::ROUNDS] for turn in range(min(ROUNDS, len(dealt)))):
        judge = ModelJudge(catalog, model, router, [note.path for note in hidden])
        for note in hidden:
            known = catalog.vault.trail.at.get(note.path)
            text = _as_dropped(catalog, note.path)
            yield note, judge.ask(known.id if known else "", name_of(note.path), text, note.opinion)


def trust_after(vault: Vault, examined: Sequence[tuple[Hidden, Reading]]) -> Trust:
    trials = [Trial(reading, class_of(vault.folders, note.place)) for note, reading in examined if not reading.fault]
    return Trust(trials, len(vault.projects()), vault.settings.precision)


def score_router(folders: Folders, notes: Sequence[Hidden]) -> Score:
    return _score(folders, [(note.place, sure_place(folders, note.opinion)) for note in notes])


def score_model(folders: Folders, examined: Sequence[tuple[Hidden, Reading]]) -> Score:
    return _score(folders, [(note.place, reading.place) for note, reading in examined])


def score_both(folders: Folders, examined: Sequence[tuple[Hidden, Reading]], trust: Trust) -> Score:
    """As a run would file them."""
    decisions = ((note, decide(folders, note.opinion, trust.weigh(reading))) for note, reading in examined)
    return _score(folders, [(note.place, decision.place) for note, decision in decisions])


def _score(folders: Folders, outcomes: Sequence[tuple[str, str | None]]) -> Score:
    """A note that is in no project counts only if it is filed in one. Review is neither right nor wrong."""
    filed = [
        (home, place)
        for home, place in outcomes
        if place and place != folders.review and not {home, place} <= set(folders.general_places)
    ]
    mistakes = Counter(sorted(pair for pair in filed if pair[0] != pair[1]))
    right = len(filed) - mistakes.total()
    belonging = sum(home not in folders.general_places for home, _ in outcomes)
    return Score(
        notes=len(outcomes),
        right=right,
        wrong=mistakes.total(),
        precision=round(right / len(filed), 3) if filed else None,
        coverage=round(right / belonging, 3) if belonging else None,
        confused=[Confusion(*pair, count) for pair, count in mistakes.most_common(_CONFUSIONS_SHOWN)],
    )


def _as_dropped(catalog: Catalog, path: str) -> Note:
    """Without our additions, and without a line in its front matter that would give the answer away."""
    return Note(Note(catalog.read(path).as_written).without_fields(["project", PROJECTS]))
