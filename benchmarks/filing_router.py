"""The learned router alone, in this process: over many seeds, in new vaults, and without its embedding model.

python -m benchmarks.filing_router [CORPUS...] [--seeds 10] [--no-embeddings]
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from benchmarks.filing_cases import NEW_VAULTS, Case, Tally, from_corpus, new_vault, summary, tally
from pipeline.route.learned.examples import FOUND, Candidate, Example, Project, key_of
from pipeline.route.learned.router import LearnedRouter
from pipeline.text.frontmatter import Note
from pipeline.vault.cache import Cache

NEW_VAULT_SEEDS = range(60)
FIRST_NOTES = {"STATE.md only": [0], "0 to 6 notes a project": [0, 0, 1, 3, 6]}


def router_for(case: Case, cache: Cache) -> LearnedRouter:
    examples = [
        Example(key_of(name, Note(text).digest), f"{project}/{name}", project or "", FOUND, lambda text=text: text)
        for project, name, text in case.filed
    ]
    return LearnedRouter([Project(*item) for item in case.states.items()], examples, cache)


def candidates_of(case: Case) -> list[Candidate]:
    return [Candidate(drop.name, drop.text) for drop in case.drops]


def judge(case: Case, cache: Cache) -> Tally:
    opinions = router_for(case, cache).judge(candidates_of(case))
    return tally(case.drops, [opinion.ranked[0][0] if opinion.sure else None for opinion in opinions])


def report(corpora: list[Path], seeds: int, cache: Cache) -> None:
    for examples in (None, 10, 3) if corpora else ():
        label = f"{examples} notes a project" if examples else "two thirds filed"
        rows = [[judge(from_corpus(corpus, seed, examples), cache) for corpus in corpora] for seed in range(seeds)]
        for seed, row in enumerate(rows):
            print(summary(f"  seed {seed}", row))
        for corpus, column in zip(corpora, zip(*rows, strict=True), strict=True):
            print(summary(f"  {corpus.stem}", list(column)))
        print(summary(label, [each for row in rows for each in row]), flush=True)
    for part in NEW_VAULTS:
        for label, examples in FIRST_NOTES.items():
            tallies = [judge(new_vault(part, seed, examples), cache) for seed in NEW_VAULT_SEEDS]
            print(summary(f"new vaults, {part}, {label}", tallies), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--no-embeddings", action="store_true", help="as when the model cannot be downloaded")
    options = parser.parse_args()
    absent = patch("pipeline.services.embeddings.load_embedder", return_value=None)
    with absent if options.no_embeddings else nullcontext():
        report(options.corpora, options.seeds, Cache(None))


if __name__ == "__main__":
    main()
