"""Replaying a vault: notes that a person placed are hidden from the router in turn, and filed again."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pipeline.route.decide import Reading, decide, sure_place
from pipeline.route.learned.examples import GUESSED, Candidate, Example, Opinion, Project, training_set
from pipeline.route.learned.router import LearnedRouter
from pipeline.route.reading import ModelJudge
from pipeline.route.trust import is_faulty
from pipeline.services.model import Model
from pipeline.text.frontmatter import Note
from pipeline.text.paths import name_of
from pipeline.vault.catalog import Catalog
from pipeline.vault.layout import Folders
from pipeline.vault.tick import Tick

ROUNDS = 5
MOST_NOTES = 1000
_NOTES_FOR_EACH_STRAY = 9
_CONFUSIONS_SHOWN = 5


class Trial(NamedTuple):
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


class Replay(NamedTuple):
    trials: list[Trial]
    """In an order that makes any first few a fair sample."""
    unconfirmed: int
    """Our own filings. They are learned from as usual, but cannot serve as right answers."""
    notice: str | None


def replay(catalog: Catalog, tick: Tick) -> Replay:
    projects, examples = training_set(catalog)
    placed = _sample(catalog, [example.path for example in examples if example.weight != GUESSED], MOST_NOTES)
    tried = placed + _sample(catalog, _strays(catalog), len(placed) // _NOTES_FOR_EACH_STRAY)
    # Dealt out folder by folder, so that every round leaves each project most of its notes.
    dealt = sorted(tried, key=lambda path: catalog.vault.folders.place_of(path) or "")
    trials, notice = [], None
    for hidden in tick.each("Replaying", [dealt[turn::ROUNDS] for turn in range(min(ROUNDS, len(dealt)))]):
        router = _router_without(catalog, projects, examples, hidden)
        opinions = router.judge([Candidate(name_of(path), _as_dropped(catalog, path).text) for path in hidden])
        trials += [
            Trial(path, catalog.vault.folders.place_of(path) or "", opinion)
            for path, opinion in zip(hidden, opinions, strict=True)
        ]
        notice = router.notice
    trials.sort(key=lambda trial: catalog.entries[trial.path].digest)
    return Replay(trials, sum(example.weight == GUESSED for example in examples), notice)


def ask_model(catalog: Catalog, tick: Tick, model: Model, trials: Sequence[Trial]) -> list[Reading]:
    """Raises ModelDown."""
    judge = ModelJudge(catalog, model)
    asked = tick.each("Asking the model", trials)
    return [judge.ask(name_of(trial.path), _as_dropped(catalog, trial.path)) for trial in asked]


def score_router(folders: Folders, trials: Sequence[Trial]) -> Score:
    return _score(folders, trials, [sure_place(folders, trial.opinion) for trial in trials])


def score_model(folders: Folders, trials: Sequence[Trial], readings: Sequence[Reading]) -> Score:
    return _score(folders, trials, [reading.place for reading in readings])


def score_both(folders: Folders, trials: Sequence[Trial], readings: Sequence[Reading]) -> Score:
    """As a run would file them, which includes going without a model that it distrusts."""
    heeded = [None] * len(readings) if is_distrusted(folders, trials, readings) else readings
    return _score(
        folders,
        trials,
        [decide(folders, trial.opinion, reading).place for trial, reading in zip(trials, heeded, strict=True)],
    )


def is_distrusted(folders: Folders, trials: Sequence[Trial], readings: Sequence[Reading]) -> bool:
    pairs = ((sure_place(folders, trial.opinion), reading) for trial, reading in zip(trials, readings, strict=True))
    return is_faulty([reading.place == sure for sure, reading in pairs if sure and not reading.fault])


def _score(folders: Folders, trials: Sequence[Trial], places: Sequence[str | None]) -> Score:
    """A note that is in no project counts only if it is filed in one. Review is neither right nor wrong."""
    filed = [
        (trial.place, place)
        for trial, place in zip(trials, places, strict=True)
        if place and place != folders.review and not {trial.place, place} <= set(folders.general_places)
    ]
    mistakes = Counter(sorted(pair for pair in filed if pair[0] != pair[1]))
    right = len(filed) - mistakes.total()
    belonging = sum(trial.place not in folders.general_places for trial in trials)
    return Score(
        notes=len(trials),
        right=right,
        wrong=mistakes.total(),
        precision=round(right / len(filed), 3) if filed else None,
        coverage=round(right / belonging, 3) if belonging else None,
        confused=[Confusion(*pair, count) for pair, count in mistakes.most_common(_CONFUSIONS_SHOWN)],
    )


def _router_without(
    catalog: Catalog, projects: list[Project], examples: list[Example], hidden: list[str]
) -> LearnedRouter:
    """Copies of a hidden note are hidden with it: they would give the answer away."""
    digests = {catalog.entries[path].digest for path in hidden}
    known = [example for example in examples if catalog.entries[example.path].digest not in digests]
    return LearnedRouter(projects, known, catalog.cache, catalog.vault.settings.precision)


def _strays(catalog: Catalog) -> list[str]:
    """Notes that the person keeps outside the projects."""
    vault = catalog.vault
    ours = {path for path, where in vault.trail.at.items() if where.by == "model"}
    return [
        path
        for path, entry in catalog.entries.items()
        if entry.kind == "note" and vault.folders.place_of(path) in (vault.folders.ideas, vault.folders.resources)
        if path not in ours and not catalog.is_unreadable(path)
    ]


def _sample(catalog: Catalog, paths: list[str], size: int) -> list[str]:
    """By digest, which is as good as random and the same every time, so that two models meet the same notes."""

    def digest(path: str) -> str:
        return catalog.entries[path].digest

    return [min(copies) for _, copies in groupby(sorted(paths, key=digest), key=digest)][:size]


def _as_dropped(catalog: Catalog, path: str) -> Note:
    """Without our additions, and without a `project:` line that would give the answer away."""
    return Note(Note(catalog.read(path).as_written).without_fields(["project"]))
