"""Times the hooks, the idle tick and search beside another installation of vaultpipe, turn and turn about.

    python -m benchmarks.beside OTHER/bin/vaultpipe CORPUS.jsonl... [--size 3000] [--repeats 21]

Each gets a vault of its own with the same notes. The corpus is as for `benchmarks.speed`.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.speed import QUERIES, fill, read_corpus
from benchmarks.timing import VAULTPIPE, Shell, Timing

STATE = "Projects/shop/STATE.md"
ITEMS = (
    "## Focus\n\nThe shop.\n\n## Stuck\n\n- The `card` provider\n    - has not replied\n\n## Next Up\n\n- [ ] Ship\n"
)


def start(shell: Shell) -> Timing:
    return shell("hook", "session-start", stdin=json.dumps({"cwd": str(shell.home / "vault/Projects/shop")}))


def start_after_edit(shell: Shell, number: int) -> Timing:
    (shell.home / "vault" / STATE).write_text(f"{ITEMS}- Step {number}\n")
    return start(shell)


def stop(shell: Shell, reply: str) -> Timing:
    return shell("hook", "stop", stdin=json.dumps({"last_assistant_message": reply}))


CASES: dict[str, Callable[[Shell, int], Timing]] = {
    "idle tick": lambda shell, _: shell("run", "--scheduled"),
    "keyword search": lambda shell, n: shell("search", "--keyword", QUERIES[n % len(QUERIES)]),
    "search by words and meaning": lambda shell, n: shell("search", QUERIES[n % len(QUERIES)]),
    "session-start hook": lambda shell, _: start(shell),
    "the same, STATE.md edited since the last tick": start_after_edit,
    "stop hook, no tag": lambda shell, _: stop(shell, "Done. Run `make`."),
    "stop hook, a tag": lambda shell, n: stop(shell, f"Run `make`. <remember>Fact {n}</remember>"),
    "stop hook, a tag below fenced code": lambda shell, n: stop(
        shell, f"```\nmake\n```\n<remember>Rule {n}</remember>"
    ),
}


def prepared(program: str, home: Path, corpus: list[dict[str, str]], size: int) -> Shell:
    fill(home / "vault", corpus, size)
    shell = Shell(program, home, VAULTPIPE_MODEL="none")
    shell("init")
    shell("project", "shop")
    (home / "vault" / STATE).write_text(ITEMS)
    for number in range(5):
        shell("remember", f"Service {number} listens on port {number}.", "--project", "shop")
    shell("handoff", "--done", "The cart", "--project", "shop")
    for command in ("reindex", "run", "run --scheduled", "run --scheduled"):
        shell(*command.split())
    return shell


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other")
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--size", type=int, default=3000)
    parser.add_argument("--repeats", type=int, default=21)
    options = parser.parse_args()
    corpus = read_corpus(options.corpora)
    with tempfile.TemporaryDirectory() as folder:
        programs = (options.other, VAULTPIPE)
        shells = [prepared(program, Path(folder, str(n)), corpus, options.size) for n, program in enumerate(programs)]
        print("| Milliseconds | The other | This one | Ratio |\n|---|--:|--:|--:|")
        for name, measure in CASES.items():
            turns = [[measure(shell, number).seconds for shell in shells] for number in range(options.repeats)]
            other, ours = (1000 * median(column) for column in zip(*turns, strict=True))
            print(f"| {name} | {other:.0f} | {ours:.0f} | {ours / other:.2f} |", flush=True)


if __name__ == "__main__":
    main()
