"""Fit the weights of the learned router's signs, and test them with each data set left out of the fit in turn.

python -m benchmarks.filing_fit CORPUS... --streams STREAM... [--cache FOLDER]
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.filing_cases import (
    NEW_VAULTS,
    Case,
    Labelled,
    from_corpus,
    from_stream,
    jottings,
    lone_project,
    narrowed,
    new_vault,
    summary,
)
from benchmarks.filing_router import FIRST_NOTES, candidates_of, judge, live_through, router_for
from pipeline.route.learned.chances import WEIGHTS
from pipeline.vault.cache import Cache

# How much each kind of vault counts in the fit. Its data sets share that equally.
SHARES = {
    "filled": 3,
    "sparse": 1.2,
    "narrow": 1.5,
    "jottings": 0.8,
    "stream": 2.5,
    "late": 1,
    "lone": 1,
    "as foreign": 1.5,
    "new": 7,
}
FITTED_NEW_VAULTS = ("develop", "german")
FRAGMENTS = ("yes", "later", "test", "hmm", "ask Sam", "Tuesday 4pm", "good idea", "check this", "done", "asdf")


class Sample(NamedTuple):
    source: str
    kind: str
    names: list[str]
    signs: np.ndarray
    """By note, place and sign. The last place is none."""
    right: np.ndarray


def growing(case: Case, step: int) -> Iterator[Case]:
    for start in range(0, len(case.drops), step):
        yield Case(case.states, case.drops[:start], case.drops[start : start + step])


def cases_of_corpus(corpus: Path) -> Iterator[tuple[str, Case]]:
    for seed in range(3):
        yield "filled", from_corpus(corpus, seed)
        yield "sparse", from_corpus(corpus, seed, 10 if seed == 2 else 3)
        for examples in (None, 10):
            yield "narrow", narrowed(from_corpus(corpus, seed, examples), seed, 1 + seed)
        yield from (("jottings", case) for case in growing(jottings(corpus, 2 * seed), 14))


def cases_of_stream(stream: Path) -> Iterator[tuple[str, Case]]:
    whole = from_stream(stream)
    step, cut = len(whole.drops) // 13, len(whole.drops) * 2 // 3
    for seed in range(4):
        drops = random.Random(seed).sample(whole.drops, len(whole.drops)) if seed else whole.drops
        yield from (("stream", case) for case in growing(whole._replace(drops=drops), step))
        for other in (seed, seed + 4):
            yield from (("narrow", case) for case in growing(narrowed(whole, other, 1 + seed), 10))
        yield from (("as foreign", case) for case in growing(whole._replace(drops=drops[: 4 * step]), step))
        late = random.Random(seed).sample(list(whole.states), 2)
        yield "late", Case(whole.states, [note for note in drops[:cut] if note.project not in late], drops[cut:])


def cases_of_new_vaults(part: str) -> Iterator[tuple[str, Case]]:
    for seed in range(36):
        yield from (("new", new_vault(part, seed, examples)) for examples in FIRST_NOTES.values())
        yield "late", new_vault(part, seed, [0, 7])
        yield "as foreign", new_vault(part, seed, [0, 0, 0, 1, 3])
    for name in NEW_VAULTS[part]["projects"]:
        for case in (lone_project(part, name, examples) for examples in (0, 2, 5)):
            yield "lone", case._replace(drops=case.drops + [Labelled(None, "", text) for text in FRAGMENTS])


def sample_of(source: str, kind: str, case: Case, cache: Cache) -> Sample:
    router, projects = router_for(case, cache), sorted(case.states)
    if kind == "as foreign":  # English that is not understood stands in for other languages, of which there is little.
        router.lessons.known.understood[:] = False
    signs = router.evidence.of(router.documents(candidates_of(case)))
    names = [*signs.of_projects, *signs.of_none]
    table = np.zeros((len(case.drops), len(projects) + 1, len(names)), np.float32)
    table[:, :-1, : len(signs.of_projects)] = np.stack(list(signs.of_projects.values()), axis=2)
    table[:, -1, len(signs.of_projects) :] = np.stack(list(signs.of_none.values()), axis=1)
    right = np.array([[place in (drop.project, *drop.also) for place in (*projects, None)] for drop in case.drops])
    return Sample(source, kind, names, table, right)


def chances(sample: Sample, weights: np.ndarray) -> np.ndarray:
    scores = sample.signs @ weights
    return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))


def fit(samples: list[Sample]) -> np.ndarray:
    """A conditional logit, by Newton's method."""
    notes = Counter()
    for sample in samples:
        notes[sample.kind, sample.source] += len(sample.right)
    sources = Counter(kind for kind, _ in notes)
    weights, penalty = np.zeros(len(samples[0].names)), 1e-4 * np.eye(len(samples[0].names))
    for _ in range(15):
        gradient, curvature = penalty @ weights, penalty.copy()
        for sample in samples:
            share = SHARES[sample.kind] / sources[sample.kind] / notes[sample.kind, sample.source]
            given = chances(sample, weights)
            wanted = given * sample.right / (given * sample.right).sum(axis=1, keepdims=True)
            spread = (sample.signs - np.einsum("np,nps->ns", given, sample.signs)[:, None]).reshape(given.size, -1)
            gradient -= share * wanted.ravel() @ spread
            curvature += share * (spread.T * given.ravel()) @ spread
        step = np.linalg.solve(curvature, gradient)
        weights -= step / max(1, np.sqrt(step @ gradient) / 3)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--streams", nargs="+", type=Path, required=True)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the vectors between runs")
    options = parser.parse_args()
    cache = Cache(options.cache)
    sources = {
        **{corpus.stem: cases_of_corpus(corpus) for corpus in options.corpora},
        **{stream.stem: cases_of_stream(stream) for stream in options.streams},
        **{part: cases_of_new_vaults(part) for part in FITTED_NEW_VAULTS},
    }
    samples = [sample_of(name, kind, case, cache) for name, cases in sources.items() for kind, case in cases]
    names = samples[0].names
    print({name: round(float(weight), 2) for name, weight in zip(names, fit(samples), strict=True)}, flush=True)
    together = []
    for unseen in (*options.corpora, *options.streams):
        weights = fit([sample for sample in samples if sample.source != unseen.stem])
        with patch.dict(WEIGHTS, zip(names, weights, strict=True)):
            if unseen in options.streams:
                tallies = [live_through(from_stream(unseen), cache)]
            else:
                together += (tallies := [judge(from_corpus(unseen, seed), cache) for seed in range(4)])
        losses = [
            -np.log((chances(sample, weights) * sample.right).sum(axis=1))
            for sample in samples
            if sample.source == unseen.stem and sample.kind in ("filled", "stream")
        ]
        print(summary(f"{unseen.stem}, unseen", tallies), f" log loss {np.concatenate(losses).mean():.2f}", flush=True)
    print(summary("the corpora together, each unseen", together))


if __name__ == "__main__":
    main()
