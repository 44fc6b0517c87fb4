"""How often search puts the right note among the first five, by words alone and with meaning.

    python -m benchmarks.search SET...

A set is a folder with docs.jsonl (`id`, `text`) and queries.jsonl (`query`, and the `relevant` ids). Records that have
a `group` get a vault for each group.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from pipeline.search.finder import Finder
from pipeline.search.index import reindex
from pipeline.search.query import Filters
from pipeline.vault import files
from pipeline.vault.creation import create_vault
from pipeline.vault.machine import Local
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

Record = dict[str, Any]


def records(file: Path) -> list[Record]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def recalls(documents: list[Record], queries: list[Record]) -> Iterator[list[float]]:
    """For each query, the share of its relevant documents found by words, and by words and meaning."""
    with tempfile.TemporaryDirectory() as scratch:
        vault = Vault(Path(scratch, "vault"), local=Local(Path(scratch, "cache"), Path(scratch, "state")))
        create_vault(vault)
        folder = vault.folders.of_project("set")
        # Numbered, so that a file's name gives nothing away.
        paths = {document["id"]: f"{folder}/n{number}.md" for number, document in enumerate(documents)}
        for document in documents:
            files.create(vault / paths[document["id"]], document["text"])
        with Finder(vault, meaning=False) as by_words, Finder(vault) as by_both:
            if reindex(by_words.catalog(), Tick()).without_vectors:
                raise SystemExit("the embedding model cannot be downloaded")
            for query in queries:
                answers = [finder.search(query["query"], Filters(), 5) for finder in (by_words, by_both)]
                wanted = [paths.get(relevant) for relevant in query["relevant"]]
                yield [sum(hit.path in wanted for hit in hits) / len(wanted) for hits in answers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    for folder in parser.parse_args().sets:
        both = records(folder / "docs.jsonl"), records(folder / "queries.jsonl")
        rows: list[list[float]] = []
        for group in dict.fromkeys(document.get("group") for document in both[0]):
            rows += recalls(*([record for record in part if record.get("group") == group] for part in both))
        by_words, by_both = map(mean, zip(*rows, strict=True))
        print(f"{folder.name}: {len(rows)} questions, recall@5 {by_words:.3f} by words, {by_both:.3f} with meaning")


if __name__ == "__main__":
    main()
