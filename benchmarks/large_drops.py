"""Times a whole `run`, with no model, on a backlog and on very large drops.

    python -m benchmarks.large_drops CORPUS.jsonl...

The backlog is 1,000 notes of the corpora, dropped into a vault that holds the rest and has an empty cache. The large
drops follow in the same vault, and are made of the same notes' text.
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.speed import fill, read_corpus
from benchmarks.timing import VAULTPIPE, Shell

BACKLOG = 1000
_WORDS_A_CAPTION = 8


def captions(words: list[str], hours: int) -> str:
    def stamp(seconds: int) -> str:
        return time.strftime("%H:%M:%S,000", time.gmtime(seconds))

    spoken = (" ".join(words[n * _WORDS_A_CAPTION : (n + 1) * _WORDS_A_CAPTION]) for n in range(hours * 1200))
    return "\n".join(f"{n + 1}\n{stamp(3 * n)} --> {stamp(3 * n + 3)}\n{line}\n" for n, line in enumerate(spoken))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    corpus = read_corpus(parser.parse_args().corpora)
    text = "\n\n".join(note["text"] for note in corpus)
    cases = {
        "1,000 drops": {f"{number} {note['name']}": note["text"] for number, note in enumerate(corpus[:BACKLOG])},
        "a 5 MB note": {"large.md": f"# Large\n\n{text * 2}".encode()[:5_000_000].decode(errors="ignore")},
        "a four-hour transcript": {"talk.srt": captions(text.split()[:50_000], 4)},
    }
    with tempfile.TemporaryDirectory() as folder:
        shell, vault = Shell(VAULTPIPE, Path(folder), VAULTPIPE_MODEL="none"), Path(folder, "vault")
        shell("init")  # First, so that the cache is empty.
        fill(vault, corpus[BACKLOG:], len(corpus) - BACKLOG)
        for case, drops in cases.items():
            for name, content in drops.items():
                (vault / "Inbox/_incoming" / name).write_text(content)
            timing = shell("run", "--settle", "0")
            left = len(list(vault.glob("Inbox/*.md")) + list(vault.glob("Inbox/_incoming/*")))
            print(f"{case}: {timing.seconds:.1f} s, {timing.megabytes:.0f} MB, {left} left waiting", flush=True)


if __name__ == "__main__":
    main()
