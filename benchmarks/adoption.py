"""Times `init` on a folder of notes, and the first drop there: after it, with the cache deleted, and never warmed.

python -m benchmarks.adoption CORPUS.jsonl... [--size 3000]
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.speed import fill, read_corpus
from benchmarks.timing import VAULTPIPE, Shell, Timing

REPEATS = 3
DROPS = ("Use git rebase --onto to move a branch to another base.", "In psql, \\d lists the columns of a table.")


def measure(home: Path, corpus: list[dict[str, str]], size: int) -> dict[str, Timing]:
    def file_a_drop(shell: Shell, text: str) -> Timing:
        shell("add", text)
        timing = shell("run", "--settle", "0")
        if not shell.output.startswith(("filed", "review")):
            raise SystemExit(shell.output)
        return timing

    adopted, later = (
        Shell(VAULTPIPE, home / name, VAULTPIPE_MODEL="none", VAULTPIPE_HOME=str(home / name / "local"))
        for name in ("adopted", "later")
    )
    later("init")
    for shell in (adopted, later):
        fill(shell.home / "vault", corpus, size)
    timings = {"`init`": adopted("init"), "the first drop after it": file_a_drop(adopted, DROPS[0])}
    shutil.rmtree(adopted.home / "local/cache")
    timings["a drop after the cache was deleted"] = file_a_drop(adopted, DROPS[1])
    timings["the first drop, notes copied in after `init`"] = file_a_drop(later, DROPS[0])
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--size", type=int, default=3000)
    options = parser.parse_args()
    corpus, rows = read_corpus(options.corpora), defaultdict(list)
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            for name, timing in measure(Path(folder), corpus, options.size).items():
                rows[name].append(timing)
    print("| | Seconds | Of CPU |\n|---|--:|--:|")
    for name, timings in rows.items():
        median = sorted(timings)[REPEATS // 2]
        print(f"| {name} | {median.seconds:.1f} | {median.cpu_seconds:.1f} |")


if __name__ == "__main__":
    main()
