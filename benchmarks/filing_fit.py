"""Fit the weights that turn the learned router's signs into a probability, and test them on unseen corpora.

python -m benchmarks.filing_fit CORPUS...
"""

import argparse
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.filing_cases import Case, Tally, from_corpus, new_vault, summary, tally
from benchmarks.filing_router import FIRST_NOTES, NEW_VAULT_SEEDS, candidates_of, router_for
from pipeline.vault.cache import Cache

SEEDS = range(5)
# For each amount of history, the precision that the threshold is set for on the other corpora.
AIMS = {None: 0.94, 3: 0.925}


class Evidence(NamedTuple):
    case: Case
    best: list[str]
    signs: np.ndarray

    @property
    def right(self) -> list[bool]:
        return [drop.project == best for drop, best in zip(self.case.drops, self.best, strict=True)]

    def filed_above(self, weights: np.ndarray, threshold: float) -> Tally:
        sure = self.signs @ weights >= threshold
        return tally(self.case.drops, [best if yes else None for best, yes in zip(self.best, sure, strict=True)])


def evidence_of(case: Case, cache: Cache, *, by_topics: bool = False) -> Evidence:
    router = router_for(case, cache)
    notes, names = router.documents(candidates_of(case)), sorted(case.states)
    if by_topics:
        scores, signs = router.topics.evidence(notes)
    else:
        scores, signs = router.history.evidence(notes, router.history.similarities(notes))
    return Evidence(case, [names[best] for best in scores.argmax(axis=1)], signs)


def logistic_weights(evidence: list[Evidence]) -> np.ndarray:
    signs, right = np.vstack([each.signs for each in evidence]), np.concatenate([each.right for each in evidence])
    weights, penalty = np.zeros(signs.shape[1]), 0.1 * np.eye(signs.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-signs @ weights))
        curvature = (signs.T * chance * (1 - chance)) @ signs + penalty
        weights -= np.linalg.solve(curvature, signs.T @ (chance - right) + penalty @ weights)
    return weights


def threshold_for(precision: float, evidence: list[Evidence], weights: np.ndarray) -> float:
    odds = np.concatenate([each.signs @ weights for each in evidence])
    order = np.argsort(-odds)
    reached = np.concatenate([each.right for each in evidence])[order].cumsum() / np.arange(1, len(odds) + 1)
    return float(odds[order][reached >= precision].min(initial=np.inf))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    corpora = parser.parse_args().corpora
    with closing(Cache(None)) as cache:
        found = {
            (corpus, examples): [evidence_of(from_corpus(corpus, seed, examples), cache) for seed in SEEDS]
            for corpus in corpora
            for examples in AIMS
        }
        cases = [new_vault("develop", seed, first) for first in FIRST_NOTES.values() for seed in NEW_VAULT_SEEDS]
        print("topics ", logistic_weights([evidence_of(case, cache, by_topics=True) for case in cases]).round(2))
    print("history", logistic_weights([each for runs in found.values() for each in runs]).round(2))
    for examples, aim in AIMS.items():
        tallies = []
        for unseen in corpora:
            weights = logistic_weights([each for key, runs in found.items() if key[0] != unseen for each in runs])
            seen = [each for corpus in corpora if corpus != unseen for each in found[corpus, examples]]
            tallies += [
                each.filed_above(weights, threshold_for(aim, seen, weights)) for each in found[unseen, examples]
            ]
        print(summary(f"each corpus unseen, examples {examples or 'all'}", tallies))


if __name__ == "__main__":
    main()
