"""How good the parts of proposals and themes are that need no language model.

    python -m benchmarks.proposals [--show] [VAULT.jsonl ...]

Each line of a vault file is a JSON object with `folder`, `name` and `text`. Without any, our own samples are scored.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

from pipeline.services.embeddings import open_vectors
from pipeline.synthesize.arrivals import Arrival
from pipeline.synthesize.extract import Statement, passages_of
from pipeline.synthesize.grouping import OTHER, group
from pipeline.synthesize.novelty import Likeness
from pipeline.synthesize.sources import Member, Source
from pipeline.text.frontmatter import Note
from pipeline.text.gist import gist_of, title_of
from pipeline.vault.cache import Cache

DATA = Path(__file__).with_name("proposals_data")
CACHE = Cache(None)
LABEL = re.compile(r"\{(task|decision|blocker)\|(.*?)\}")


def findings(text: str) -> list[Statement]:
    return [passage for passage in passages_of(Source(Arrival("", "", datetime.now()), "", text)) if passage.kind]


def score_digest(file: Path) -> None:
    labelled: Counter[str] = Counter()
    found: Counter[str] = Counter()
    extracted = right = 0
    for note in file.read_text().partition("-->")[2].split("\n===\n"):
        labels, passages = LABEL.findall(note), findings(LABEL.sub(r"\2", note))
        labelled.update(kind for kind, _ in labels)
        found.update(kind for kind, words in labels if any(words in passage.text for passage in passages))
        extracted += len(passages)
        right += sum(any(words in passage.text for _, words in labels) for passage in passages)
    recall = ", ".join(f"{found[kind]} of {count} {kind}s" for kind, count in sorted(labelled.items()))
    print(f"{file.name}: found {recall}; {right} of {extracted} extracted passages are labelled")


def score_repeats(file: Path) -> None:
    likeness = Likeness(CACHE)
    rows = [line.split("\t") for line in file.read_text().splitlines() if not line.startswith("#")]
    for label in ("same", "different"):
        dropped = [likeness.repeats(new, [old]) for kind, old, new in rows if kind == label]
        print(f"{file.name}: {sum(dropped)} of {len(dropped)} {label} steps dropped as repeats")


def score_vault(file: Path, *, show: bool) -> None:
    """Each folder is grouped as a project. Then all are mixed, to see if themes find the author's folders again."""
    rows = [row for row in map(json.loads, file.read_text().splitlines()) if row["folder"]]
    folders = defaultdict(list)
    for row in rows:
        note, path = Note(row["text"]), f"{row['folder']}/{row['name']}"
        folders[row["folder"]].append(Member(path, title_of(note, path), "", *gist_of(note)))
    grouped = {folder: themes(notes, folder) for folder, notes in folders.items()}
    other = sum(len(groups.get(OTHER, [])) for groups in grouped.values())
    mixed = themes([note for notes in folders.values() for note in notes], "")
    named = [Counter(note.path.rpartition("/")[0] for note in notes) for name, notes in mixed.items() if name != OTHER]
    agreeing, placed = sum(max(counts.values()) for counts in named), sum(counts.total() for counts in named)
    noisy = sum(bool(findings(row["text"])) for row in rows)
    print(
        f"{file.stem}: {len(rows)} notes, {other / len(rows):.0%} in other; mixed, {agreeing / placed:.0%} of the "
        f"{placed} in a theme are from its main folder; {noisy / len(rows):.1%} yield a task, decision or blocker"
    )
    for folder, groups in grouped.items() if show else ():
        print(f"  {folder}: " + ", ".join(f"{name} {len(notes)}" for name, notes in groups.items()))


def themes(notes: list[Member], project: str) -> dict[str, list[Member]]:
    return group(notes, project, {}, open_vectors(CACHE, download=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vaults", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true", help="list each folder's themes")
    options = parser.parse_args()
    for file in sorted(DATA.glob("notes_*.md")):
        score_digest(file)
    for file in sorted(DATA.glob("pairs_*.tsv")):
        score_repeats(file)
    for file in options.vaults:
        score_vault(file, show=options.show)


if __name__ == "__main__":
    main()
