"""What the router learns from, as terms and vectors: a bounded choice of the filed notes, what each project says of
itself, and a background that belongs to no project.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from pipeline.route.learned.examples import Example, Project, key_of
from pipeline.route.learned.features import (
    BACKGROUND,
    TERM,
    Documents,
    Matrix,
    excerpt_of,
    prose_of,
    terms_of,
    title_of,
)
from pipeline.services.embeddings import DIMENSIONS, Embedder
from pipeline.text.frontmatter import Note
from pipeline.text.paths import name_of
from pipeline.text.words import is_english
from pipeline.vault.cache import Cache
from pipeline.vault.state import parse_state

# A note that is plainly about one of these, which its best project is not, is probably a stray.
_SUBJECTS = """
cooking and recipes, food and drink, doctors and health, exercise and fitness, team sports, family and friends,
children and school, pets and animals, nature and wildlife, gardening and plants, home repairs, housework and chores,
shopping and errands, clothes and fashion, cars and driving, travel and holidays, money and banking,
law and contracts, politics and news, history, philosophy and religion, psychology and feelings, books and literature,
writing, films and television, music, art and crafts, photography and video, games and puzzles, languages,
mathematics, physics and astronomy, chemistry, biology, weather and climate, software development, databases,
servers and networks, web design, machine learning, electronics, business and marketing, work and careers,
meetings and appointments, research and university, parties and gifts, houses and property, sleep and habits
"""
SUBJECTS = tuple(subject.strip() for subject in _SUBJECTS.split(","))

# The number changes whenever features.py would give something else for the same text.
_TERMS_SHELF = "route.terms-3"
_VECTORS_SHELF = "route.vectors-3"
_MEANING = np.dtype([("vector", "<f4", DIMENSIONS), ("understood", "?")], align=True)
_SAVED_TOGETHER = 200

# Fitting takes time with the square of the examples, and a first run embeds them all.
MOST_EXAMPLES = 1000
_LEAST_A_PROJECT = 8
_STATE_CHARACTERS = 20_000


class Source(NamedTuple):
    key: str
    name: str
    read: Callable[[], str]

    @classmethod
    def of(cls, name: str, text: str) -> "Source":
        return cls(key_of(name, Note(text).digest), name, lambda: text)


class _Reading(NamedTuple):
    key: str
    """Of what was really read. A note may have changed or vanished since it was listed."""
    title: str
    excerpt: str


def load_documents(
    sources: Sequence[Source], embedder: Embedder | None, store: Cache | None, *, keep_terms: bool = False
) -> Documents:
    """Terms are large and quick to count, so the cache holds only those of the last call with `keep_terms`."""
    read = cache(_read)
    terms = _kept(store if keep_terms else None, _TERMS_SHELF, sources, read, _count)
    if store and keep_terms and read.cache_info().misses:
        store.keep_only(_TERMS_SHELF, [source.key for source in sources])
    meanings = np.zeros(len(sources), _MEANING)
    if embedder:
        rows = _kept(store, f"{_VECTORS_SHELF} {embedder.name}", sources, read, partial(_embed, embedder))
        meanings = np.frombuffer(b"".join(rows), _MEANING)
    vectors = np.ascontiguousarray(meanings["vector"])
    return Documents([np.frombuffer(data, TERM) for data in terms], vectors, meanings["understood"])


def _read(source: Source) -> _Reading:
    text = source.read()
    return _Reading(Source.of(source.name, text).key, title_of(source.name), excerpt_of(text))


def _count(readings: list[_Reading]) -> list[bytes]:
    return [terms_of(reading.title, reading.excerpt).tobytes() for reading in readings]


def _embed(embedder: Embedder, readings: list[_Reading]) -> list[bytes]:
    texts = [prose_of(reading.title, reading.excerpt) for reading in readings]
    rows = zip(embedder.embed(texts), (is_english(text, presumed=True) for text in texts), strict=True)
    return [np.array(row, _MEANING).tobytes() for row in rows]


def _kept(
    store: Cache | None,
    shelf: str,
    sources: Sequence[Source],
    read: Callable[[Source], _Reading],
    work: Callable[[list[_Reading]], list[bytes]],
) -> list[bytes]:
    known = store.get_many(shelf, [source.key for source in sources]) if store else {}
    missing = list({source.key: source for source in sources if source.key not in known}.values())
    for start in range(0, len(missing), _SAVED_TOGETHER):
        batch = missing[start : start + _SAVED_TOGETHER]
        readings = [read(source) for source in batch]
        made = work(readings)
        if store:
            store.put_many(shelf, {reading.key: value for reading, value in zip(readings, made, strict=True)})
        known.update(zip((source.key for source in batch), made, strict=True))
    return [known[source.key] for source in sources]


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
