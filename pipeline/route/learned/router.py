"""The learned router: for each note, a probability for each project, and whether that is enough to file it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np

from pipeline.route.learned.examples import Candidate, Example, Opinion, Project
from pipeline.route.learned.features import Documents, documents_of, features_of, joined, word_count
from pipeline.route.learned.lessons import Lessons, description_of
from pipeline.route.learned.names import names_in
from pipeline.route.learned.scoring import Ridge, Space, Topics
from pipeline.search.similarity import Matrix, tight_groups, unit
from pipeline.services.embeddings import open_vectors, why_missing
from pipeline.text.frontmatter import Note
from pipeline.vault.cache import Cache
from pipeline.vault.settings import Settings

_PRECISION = Settings().precision
SURE = 0.75
ENOUGH_EXAMPLES = 3

# Trust passes from topics to history between the two figures of each pair.
_NEW_VAULT_WORDS = (250, 450)
_YOUNG_PROJECT_NOTES = (10, 25)
_WORDS_A_NOTE = 30
_CLOSE_SECOND = 0.4
_SIMILAR_SHOWN = 3
_MOST_GROUPED = 500
_SMALLEST_GROUP = 3
_ALIKE = 0.24
# Notes on one topic share far less of their wording than of their meaning.
_WORDING_GAIN = 1.8


class LearnedRouter:
    """The same input gives the same opinions, whatever the cache holds and whichever notes are judged together."""

    def __init__(
        self, projects: Sequence[Project], examples: Sequence[Example], cache: Cache, precision: float = _PRECISION
    ) -> None:
        self._projects = projects = sorted(projects)
        self._precision = precision
        self._names = [project.name for project in projects]
        self._vectors = open_vectors(cache, download=True)
        self.notice = None if self._vectors else f"{why_missing()}, so notes are compared by their words alone"
        self.lessons = Lessons(projects, examples, self._vectors, cache)
        sizes = Counter(example.project for example in examples)
        self._sizes = [sizes[name] for name in self._names]
        self._thin = frozenset(name for name in self._names if sizes[name] < ENOUGH_EXAMPLES)

    @cached_property
    def history(self) -> Ridge:
        return Ridge(self.lessons)

    @cached_property
    def topics(self) -> Topics:
        return Topics(self.lessons)

    def judge(self, candidates: Sequence[Candidate]) -> list[Opinion]:
        if not self._names or not candidates:
            return [Opinion([]) for _ in candidates]
        return [
            # Front matter alone is a template or a stub, whatever its values resemble.
            opinion if Note(candidate.text).body.strip() else opinion._replace(sure=False)
            for candidate, opinion in zip(candidates, self._opinions(self.documents(candidates)), strict=True)
        ]

    def names(self, leaving_out: Collection[str] = ()) -> dict[str, list[str]]:
        """Each project's own people and terms. No note or STATE.md whose path is in `leaving_out` is used."""
        texts = {each.name: [] if each.state_path in leaving_out else [description_of(each)] for each in self._projects}
        for example, opening in zip(self.lessons.examples, self.lessons.openings, strict=True):
            if example.path not in leaving_out:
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

    def _opinions(self, notes: Documents) -> Iterator[Opinion]:
        similarities = self.history.similarities(notes)
        chances = self._with_topics(notes, self.history.judge(notes, similarities))
        # Rounded, because the last bits of a product depend on the shape of the batch.
        for row, alike in zip(chances, similarities[:, : len(self.lessons.examples)].round(4), strict=True):
            ranked = [(self._names[n], round(float(row[n]), 3)) for n in np.argsort(-row.round(9), kind="stable")]
            nearest = np.argsort(-alike, kind="stable")[:_SIMILAR_SHOWN]
            yield Opinion(
                ranked,
                sure=ranked[0][1] >= SURE,
                close_second=len(ranked) > 1 and ranked[1][1] > _CLOSE_SECOND * ranked[0][1],
                thin=self._thin,
                similar=[self.lessons.examples[n].path for n in nearest if alike[n] > 0],
            )

    def _with_topics(self, notes: Documents, by_history: Matrix) -> Matrix:
        """A new vault goes by topics alone. A young project with a STATE.md does as far as history has no answer."""
        written = sum(min(_WORDS_A_NOTE, word_count(terms)) for terms in self.lessons.notes.terms)
        new_vault = np.interp(written, _NEW_VAULT_WORDS, (1, 0))
        young = np.interp(self._sizes, _YOUNG_PROJECT_NOTES, (1, 0)) * self.lessons.described
        if not new_vault and not young.any():
            return by_history
        by_topic = self.topics.judge(notes)
        trust = np.maximum(new_vault, young[by_topic.argmax(axis=1)] * (1 - by_history.max(axis=1) ** 2))[:, None]
        blended: Matrix = trust * by_topic + (1 - trust) * by_history
        return blended
