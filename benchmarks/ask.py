"""How often `ask` answers from the right note, keeps silent when it should, and quotes truly.

    python -m benchmarks.ask SET --model NAME [--answers FILE]

SET is as for `benchmarks.search`, with a `group` in each record. Its labels name the documents that hold an answer, and
not the answer. So an answer counts as right if it cites one of those; `--answers` keeps its words, for reading.
A question that the vault cannot answer is one whose documents were taken out, and is right if it gets no answer.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.search import Record, records
from pipeline.search.index import reindex
from pipeline.text.dates import parse_date
from pipeline.vault import files
from pipeline.vault.catalog import Catalog
from pipeline.vault.creation import create_vault
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

ANSWERABLE, UNANSWERABLE, SEED = 50, 10, 1


def put(vault: Vault, documents: list[Record], query: Record, model: str, *, answerable: bool) -> Record:
    """Ask one question through the command, of a vault that holds these documents."""
    paths = {}
    for number, document in enumerate(documents):
        day = parse_date(document["text"].partition("\n")[0])
        paths[document["id"]] = path = f"{vault.folders.of_project('set')}/{day or ''} n{number}.md"
        if not answerable and document["id"] in query["relevant"]:
            (vault / path).unlink(missing_ok=True)
        else:
            files.put(vault / path, document["text"])
    with Catalog(vault) as catalog:
        if reindex(catalog, Tick()).without_vectors:
            raise SystemExit("the embedding model cannot be downloaded")
    command = [sys.executable, "-m", "pipeline", "--vault", str(vault.root), "--model", model, "ask", "--json", "--"]
    done = subprocess.run([*command, query["query"]], capture_output=True, text=True, check=True)
    reply = json.loads(done.stdout)
    cited = {source["path"] for source in reply["sources"]}
    return query | reply | {
        "answerable": answerable,
        "notice": done.stderr.strip(),
        "cites_relevant": any(paths.get(relevant) in cited for relevant in query["relevant"]),
        "misplaced": sum(not is_there(vault, **source) for source in reply["sources"]),
    }  # fmt: skip


def is_there(vault: Vault, path: str, line: int, quote: str) -> bool:
    """Letter for letter, and starting on that line."""
    lines = (vault.read_text(path) or "").split("\n")[line - 1 :]
    return bool(lines and quote) and 0 <= "\n".join(lines).find(quote) < len(lines[0])


def report(rows: list[Record]) -> None:
    known, unknown = ([row for row in rows if row["answerable"] == wanted] for wanted in (True, False))
    answered = [row for row in known if row["answer"]]
    right = sum(row["cites_relevant"] for row in answered)
    print(f"{len(known)} questions: {right} answered from a labelled note, {len(answered) - right} from others only,")
    print(f"  {len(known) - len(answered)} not answered")
    print(f"{len(unknown)} without their notes: {sum(not row['answer'] for row in unknown)} not answered")
    quotations, misplaced = sum(len(row["sources"]) for row in rows), sum(row["misplaced"] for row in rows)
    print(f"{quotations} quotations and passages: {misplaced} not at their path and line")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--answers", type=Path, help="write each question and its answer to this file")
    options = parser.parse_args()
    documents = records(options.set / "docs.jsonl")
    queries = random.Random(SEED).sample(records(options.set / "queries.jsonl"), ANSWERABLE + UNANSWERABLE)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VAULTPIPE_HOME"] = f"{scratch}/local"
        for number, query in sorted(enumerate(queries), key=lambda pair: pair[1]["group"]):
            vault = Vault(Path(scratch, query["group"]))
            if not vault.root.exists():
                create_vault(vault)
                for page in vault.root.rglob("*.md"):  # The template's pages are dated today, so runs would differ.
                    page.unlink()
            group = [document for document in documents if document["group"] == query["group"]]
            rows.append(put(vault, group, query, options.model, answerable=number < ANSWERABLE))
    if options.answers:
        options.answers.write_text("".join(json.dumps(row) + "\n" for row in rows))
    report(rows)


if __name__ == "__main__":
    main()
