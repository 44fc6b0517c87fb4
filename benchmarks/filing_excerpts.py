"""The model's time on notes of 10 kB or more: with the excerpt that filing sends, and with the whole note.

    export VAULTPIPE_TEST_OLLAMA=$(.ci/install-ollama)
    python -m benchmarks.filing_excerpts CORPUS [--notes 5]

It takes the shortest such notes, where an excerpt saves least, and which still fit the model's context whole.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from benchmarks.filing_cases import from_corpus
from pipeline.route.reading import EXCERPT_TOKENS, ModelJudge
from pipeline.services import model, server
from pipeline.services.tokens import CONTEXT_TOKENS
from pipeline.text.frontmatter import Note
from pipeline.vault.catalog import Catalog
from pipeline.vault.creation import create_project, create_vault
from pipeline.vault.machine import Local
from pipeline.vault.root import Vault
from tests.servers.ollama import REAL_MODEL, real_ollama

LONG_BYTES = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--notes", type=int, default=5)
    options = parser.parse_args()
    # On a slow machine a whole note takes longer than filing would wait.
    server.FIRST_SILENCE_SECONDS = server.REPLY_SECONDS = 1800
    case = from_corpus(options.corpus, seed=0)
    long = [note for note in case.filed + case.drops if len(note.text.encode()) >= LONG_BYTES]
    seconds = {EXCERPT_TOKENS: 0.0, CONTEXT_TOKENS: 0.0}
    with tempfile.TemporaryDirectory() as folder, real_ollama() as host:
        os.environ["OLLAMA_HOST"] = host
        vault = Vault(
            Path(folder, "vault"), model=REAL_MODEL, local=Local(Path(folder, "cache"), Path(folder, "state"))
        )
        create_vault(vault)
        for project in case.states:
            create_project(vault, project, "")
        with Catalog(vault) as catalog:
            judge = ModelJudge(catalog, model.Model(vault))
        for note in sorted(long, key=lambda note: len(note.text))[: options.notes]:
            for tokens in seconds:
                # Leaves the server with the fixed part of the prompt ready, and nothing of this note.
                judge.ask("warm-up.md", Note("Hello."))
                started = time.perf_counter()
                judge.ask(note.name, Note(note.text), tokens)
                seconds[tokens] += time.perf_counter() - started
            print(f"after {note.name}:", *(f"{total:.1f} s" for total in seconds.values()), flush=True)
    excerpt, whole = seconds.values()
    print(f"excerpts {excerpt:.1f} s  whole notes {whole:.1f} s  ratio {excerpt / whole:.2f}")


if __name__ == "__main__":
    main()
