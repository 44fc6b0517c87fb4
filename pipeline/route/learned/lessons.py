"""What the router learns from: a bounded choice of the filed notes, and what each project says of itself."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.route.learned.background import BACKGROUND, SUBJECTS
from pipeline.route.learned.documents import Documents, Source, load_documents
from pipeline.route.learned.similarity import Matrix
from pipeline.route.learned.types import Example, Project
from pipeline.search.cache import Cache
from pipeline.services.embeddings import Embedder
from pipeline.vault.layout import name_of
from pipeline.vault.state import parse_state

# Fitting takes time with the square of the examples, and a first run embeds them all.
MOST_EXAMPLES = 1000
_LEAST_A_PROJECT = 8
_STATE_CHARACTERS = 20_000


@dataclass(frozen=True)
class Lessons:
    examples: list[Example]
    members: Matrix
    """A row for each example and a column for each project: 1 where it lies."""
    weights: Matrix
    described: Matrix
    """For each project, 1 if its STATE.md says anything."""
    notes: Documents
    descriptions: Documents
    """Each project's name with what its STATE.md says."""
    names: Documents
    background: Documents
    subjects: Documents


def gather(
    projects: Sequence[Project], examples: Sequence[Example], embedder: Embedder | None, cache: Cache | None
) -> Lessons:
    chosen = choose(projects, examples)
    said = [_description(project) for project in projects]

    def load(sources: list[Source], *, keep_terms: bool = False) -> Documents:
        return load_documents(sources, embedder, cache, keep_terms=keep_terms)

    members = [[example.project == project.name for project in projects] for example in chosen]
    return Lessons(
        examples=chosen,
        members=np.array(members, np.float32).reshape(len(chosen), len(projects)),
        weights=np.array([example.weight for example in chosen], np.float32),
        described=np.array([bool(text) for text in said], np.float32),
        notes=load([Source(example.key, name_of(example.path), example.read) for example in chosen], keep_terms=True),
        descriptions=load([Source.of(project.name, text) for project, text in zip(projects, said, strict=True)]),
        names=load([Source.of(project.name, "") for project in projects]),
        background=load([Source.of("", text) for text in BACKGROUND]),
        subjects=load([Source.of("", text) for text in SUBJECTS]),
    )


def choose(projects: Sequence[Project], examples: Sequence[Example]) -> list[Example]:
    """An equal share for each project, the weightiest first. Ties go by digest: a fair sample that stays put."""
    by_project = defaultdict(list)
    for example in sorted(examples, key=lambda example: (-example.weight, example.key, example.path)):
        by_project[example.project].append(example)
    folders = [by_project[project.name] for project in projects]
    totals = np.minimum.outer(np.arange(1, MOST_EXAMPLES + 1), [len(folder) for folder in folders]).sum(axis=1)
    share = max(_LEAST_A_PROJECT, int((totals <= MOST_EXAMPLES).sum()))
    return [example for folder in folders for example in folder[:share]]


def _description(project: Project) -> str:
    """The person's own words, without the headings that every STATE.md shares."""
    return "\n".join(item.text for item in parse_state(project.state[:_STATE_CHARACTERS]).items)
