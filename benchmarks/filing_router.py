"""The learned router alone, in this process: in filled vaults, in new ones, and through streams of drops.

python -m benchmarks.filing_router [CORPUS...] [--streams STREAM...] [--seeds 4] [--no-embeddings] [--cache FOLDER]
"""

import argparse
import random
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

from benchmarks.filing_cases import (
    NEW_VAULTS,
    Case,
    Tally,
    from_corpus,
    from_stream,
    lone_project,
    new_vault,
    summary,
    tally,
)
from pipeline.route.learned.examples import CORRECTED, FOUND, GUESSED, NO_PROJECT, Candidate, Example, Project, key_of
from pipeline.route.learned.router import LearnedRouter
from pipeline.text.frontmatter import Note
from pipeline.vault.cache import Cache

NEW_VAULT_SEEDS = range(60)
FIRST_NOTES = {"STATE.md only": [0], "0 to 6 notes a project": [0, 0, 1, 3, 6]}
A_TICK = 5


def without_embeddings() -> AbstractContextManager[object]:
    return patch("pipeline.services.embeddings.load_embedder", return_value=None)


def router_for(case: Case, cache: Cache, weights: Sequence[float] = ()) -> LearnedRouter:
    examples = [
        Example(key_of(name, Note(text).digest), f"{n}/{name}", project or NO_PROJECT, weight, lambda text=text: text)
        for n, ((project, name, text, _), weight) in enumerate(
            zip(case.filed, weights or [FOUND] * len(case.filed), strict=True)
        )
    ]
    return LearnedRouter([Project(*item) for item in case.states.items()], examples, cache)


def candidates_of(case: Case) -> list[Candidate]:
    return [Candidate(drop.name, drop.text) for drop in case.drops]


def places_of(case: Case, cache: Cache, weights: Sequence[float] = ()) -> list[str | None]:
    opinions = router_for(case, cache, weights).judge(candidates_of(case))
    return [opinion.ranked[0][0] if opinion.sure else None for opinion in opinions]


def judge(case: Case, cache: Cache) -> Tally:
    return tally(case.drops, places_of(case, cache))


def live_through(case: Case, cache: Cache, corrects: float = 1, seed: int = 0) -> Tally:
    """After each tick the owner empties review, and corrects that share of the misfiles."""
    chance, filed, weights, places = random.Random(seed), [], [], []
    for start in range(0, len(case.drops), A_TICK):
        drops = case.drops[start : start + A_TICK]
        for drop, place in zip(drops, places_of(Case(case.states, filed, drops), cache, weights), strict=True):
            stays = place and (place in (drop.project, *drop.also) or chance.random() >= corrects)
            filed.append(drop._replace(project=place) if stays else drop)
            weights.append(GUESSED if stays else CORRECTED)
            places.append(place)
    return tally(case.drops, places)


def report(corpora: list[Path], streams: list[Path], seeds: int, cache: Cache) -> None:
    for examples in (None, 3) if corpora else ():
        label = f"{examples} notes a project" if examples else "two thirds filed"
        rows = [[judge(from_corpus(corpus, seed, examples), cache) for corpus in corpora] for seed in range(seeds)]
        for seed, row in enumerate(rows):
            print(summary(f"  seed {seed}", row))
        for corpus, column in zip(corpora, zip(*rows, strict=True), strict=True):
            print(summary(f"  {corpus.stem}", list(column)))
        print(summary(label, [each for row in rows for each in row]), flush=True)
    for stream in streams:
        case = from_stream(stream)
        print(summary(stream.stem, [live_through(case, cache)]))
        print(summary("  half corrected", [live_through(case, cache, 0.5, seed) for seed in range(seeds)]), flush=True)
    for part in NEW_VAULTS:
        for label, examples in FIRST_NOTES.items():
            tallies = [judge(new_vault(part, seed, examples), cache) for seed in NEW_VAULT_SEEDS]
            print(summary(f"new vaults, {part}, {label}", tallies), flush=True)
        lone = [lone_project(part, name, examples) for name in NEW_VAULTS[part]["projects"] for examples in (0, 2, 5)]
        print(summary(f"new vaults, {part}, one project", [judge(case, cache) for case in lone]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="*", type=Path)
    parser.add_argument("--streams", nargs="*", type=Path, default=[])
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--no-embeddings", action="store_true", help="as when the model cannot be downloaded")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the vectors between runs")
    options = parser.parse_args()
    with without_embeddings() if options.no_embeddings else nullcontext():
        report(options.corpora, options.streams, options.seeds, Cache(options.cache))


if __name__ == "__main__":
    main()
