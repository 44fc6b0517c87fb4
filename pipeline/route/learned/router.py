"""The learned router: for each note, a probability for each project, and whether that is enough to file it."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pipeline.route.learned.calibration import least_chance, lowest_chance
from pipeline.route.learned.chances import Adjustment, chances_of
from pipeline.route.learned.evidence import Evidence, Rows, Signs
from pipeline.route.learned.examples import FOUND, GUESSED, Candidate, Example, Measured, Opinion, Project
from pipeline.route.learned.features import Documents, documents_of, features_of, joined
from pipeline.route.learned.lessons import Lessons, description_of
from pipeline.route.learned.names import names_in
from pipeline.route.learned.space import Space
from pipeline.search.similarity import Matrix, tight_groups, unit
from pipeline.services.embeddings import open_vectors, why_missing
from pipeline.text.frontmatter import Note
from pipeline.text.paths import name_of
from pipeline.vault.cache import Cache
from pipeline.vault.settings import Settings

_PRECISION = Settings().precision
_JUDGED_TOGETHER = 100
_MOST_TRIED = 400
_FEWEST_TRIED = 10
_STRAY_SHARE = 0.1
_IMITATED_STRAYS = 100
# The threshold that a vault starts with counts as much as one measured on this many notes.
_START_NOTES = 20
# How distinct a vault's only project is taken to be.
_LONE_PROJECT = 0.4
# Bolder than with a model: a new vault could not otherwise file four plain notes in five.
_RISKIEST = 7
_SIMILAR_SHOWN = 3
_MOST_GROUPED = 500
_SMALLEST_GROUP = 3
_ALIKE = 0.24
# Notes on one topic share far less of their wording than of their meaning.
_WORDING_GAIN = 1.8


class _Calibration(NamedTuple):
    adjustment: Adjustment
    threshold: float


class LearnedRouter:
    """The same input gives the same opinions, whatever the cache holds and whichever notes are judged together."""

    def __init__(
        self, projects: Sequence[Project], examples: Sequence[Example], cache: Cache, precision: float = _PRECISION
    ) -> None:
        self._projects, self._examples, self._precision = sorted(projects), examples, precision
        self._names = [project.name for project in self._projects]
        self._vectors = open_vectors(cache, download=True)
        self.notice = None if self._vectors else f"{why_missing()}, so notes are compared by their words alone"
        self.lessons = Lessons(self._projects, examples, self._vectors, cache)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.lessons)

    def judge(self, candidates: Sequence[Candidate]) -> list[Opinion]:
        if not self._names or not candidates:
            return [Opinion([]) for _ in candidates]
        batches = (
            candidates[start : start + _JUDGED_TOGETHER] for start in range(0, len(candidates), _JUDGED_TOGETHER)
        )
        opinions = (opinion for batch in batches for opinion in self._opinions(self.evidence.of(self.documents(batch))))
        return [
            # Front matter alone is a template or a stub, whatever its values resemble.
            opinion if Note(candidate.text).body.strip() else opinion._replace(sure=False)
            for candidate, opinion in zip(candidates, opinions, strict=True)
        ]

    def held_out(self, paths: Sequence[str]) -> list[Opinion]:
        """The opinion on each of these examples as if it, and any copy of it, were not there."""
        if not self._names:
            return [Opinion([]) for _ in paths]
        rows = {example.path: row for row, example in enumerate(self.lessons.examples)}
        opinions: dict[str, Opinion] = {}
        if learned := [path for path in paths if path in rows]:
            signs = self.evidence.held_out(np.array([rows[path] for path in learned]))
            opinions |= zip(learned, self._opinions(signs), strict=True)
        # A large vault has more examples than are learned from.
        wanted = set(paths) - rows.keys()
        others = {
            each.path: Candidate(name_of(each.path), each.read()) for each in self._examples if each.path in wanted
        }
        opinions |= zip(others, self.judge(list(others.values())), strict=True)
        return [opinions[path] for path in paths]

    @cached_property
    def measured(self) -> Measured:
        if not self._names or not len(self._tried):
            return Measured(0, 0, 0)
        tried = [self.lessons.examples[row] for row in self._tried]
        opinions = zip(tried, self._opinions(self._trial), strict=True)
        placed = [(example.project, opinion) for example, opinion in opinions if example.weight != GUESSED]
        right = [opinion.ranked[0][0] == project for project, opinion in placed if opinion.sure]
        return Measured(len(placed), len(right), sum(right))

    def names(self, leaving_out: Collection[str] = ()) -> dict[str, list[str]]:
        """Each project's own people and terms. No note or STATE.md whose path is in `leaving_out` is used."""
        texts = {each.name: [] if each.state_path in leaving_out else [description_of(each)] for each in self._projects}
        for example, opening in zip(self.lessons.examples, self.lessons.openings, strict=True):
            if example.project and example.path not in leaving_out:
                texts[example.project].append(opening)
        return names_in(texts)

    def groups(self, candidates: Sequence[Candidate]) -> list[list[int]]:
        """The positions of candidates that clearly belong together, three or more a group, the largest first."""
        notes = self.documents(candidates[:_MOST_GROUPED])
        count = len(notes.terms)
        # These show which words and which tone are common in this vault.
        others = joined([self.lessons.notes, self.lessons.background, self.lessons.subjects])
        by_wording = Space(joined([notes, others])).among_known()[:count, :count] * _WORDING_GAIN
        vectors = unit(notes.vectors - 0.6 * others.vectors.mean(axis=0))
        alike = np.where(np.outer(notes.understood, notes.understood), vectors @ vectors.T, by_wording)
        return tight_groups(alike.round(4), _ALIKE, _SMALLEST_GROUP)

    def documents(self, candidates: Sequence[Candidate]) -> Documents:
        return documents_of([features_of(*candidate) for candidate in candidates], self._vectors)

    @cached_property
    def _tried(self) -> Rows:
        """By digest, which is as good as random."""
        return np.argsort([example.key for example in self.lessons.examples], kind="stable")[:_MOST_TRIED]

    @cached_property
    def _trial(self) -> Signs:
        return self.evidence.held_out(self._tried)

    @cached_property
    def _calibration(self) -> _Calibration:
        """How the chances and the threshold must be set for the precision to hold on this vault's own notes."""
        # With no rival or no meaning to check a match against, a vault has not earned a bold start.
        clarity = self.evidence.distinct * (len(self._names) > 1 or _LONE_PROJECT) * (self._vectors is not None)
        start = float(np.interp(clarity, (0, 1), (self._precision, lowest_chance(self._precision, _RISKIEST))))
        tried = self._tried
        if len(tried) < _FEWEST_TRIED:
            return _Calibration(Adjustment(), start)
        chances, homes = chances_of(self._trial), self.lessons.homes[tried]
        right = chances.argmax(axis=1) == homes
        # Our own filings count too, or the sample would hold the mistakes without the successes. At half weight they
        # give the true odds for an owner who corrects one mistake in two.
        weights = np.minimum([self.lessons.examples[row].weight for row in tried], FOUND)
        sample = chances
        in_projects = tried[homes < len(self._names)]
        lacking = _STRAY_SHARE * len(tried) - (len(tried) - len(in_projects))
        if lacking > 0 and len(self._names) > 1:
            strays = chances_of(self.evidence.as_strays(in_projects[:_IMITATED_STRAYS]))
            chances, right = np.vstack([chances, strays]), np.append(right, np.zeros(len(strays), bool))
            weights = np.append(weights, np.full(len(strays), lacking * weights.mean() / len(strays)))
        adjustment = Adjustment.fitted(chances.max(axis=1), right, weights)
        found = least_chance(adjustment.applied(sample).max(axis=1).tolist(), self._precision, _RISKIEST)
        return _Calibration(adjustment, (len(tried) * found + _START_NOTES * start) / (len(tried) + _START_NOTES))

    def _opinions(self, signs: Signs) -> Iterator[Opinion]:
        chances: Matrix = self._calibration.adjustment.applied(chances_of(signs))
        # Rounded, because the last bits of a product depend on the shape of the batch.
        for row, alike in zip(chances, signs.similarities[:, : len(self.lessons.examples)].round(4), strict=True):
            order = np.argsort(-row.round(9), kind="stable")
            ranked = [
                (self._names[n], round(chance, 3))
                for n, chance in zip(order.tolist(), row[order].tolist(), strict=True)
            ]
            near = np.flatnonzero(alike >= np.sort(alike)[-_SIMILAR_SHOWN:].min(initial=np.inf))
            nearest = near[np.argsort(-alike[near], kind="stable")[:_SIMILAR_SHOWN]]
            yield Opinion(
                ranked,
                sure=ranked[0][1] >= self._calibration.threshold,
                similar=[self.lessons.examples[n].path for n in nearest if alike[n] > 0],
            )
