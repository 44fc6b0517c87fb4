"""Times hooks, the idle tick, search, `check`, `eval` and all vectors beside another vaultpipe, turn and turn about.

    python -m benchmarks.beside OTHER/bin/vaultpipe CORPUS.jsonl... [--size 3000] [--repeats 21] [--whole-vault]

Each gets a vault of its own with the same notes. The corpus is as for `benchmarks.speed`. `--whole-vault` times
`check`, `eval` and the vectors in place of the others; each case with no cache is timed once.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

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


def uncached(shell: Shell, *arguments: str) -> Timing:
    for file in list(shell.home.rglob("*.sqlite*")):
        file.unlink()
    return shell(*arguments, codes=(0, 1) if "check" in arguments else (0,))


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
WHOLE_VAULT: dict[str, Callable[[Shell, int], Timing]] = {
    "check, again": lambda shell, _: shell("check", codes=(0, 1)),
    "eval, again": lambda shell, _: shell("eval"),
    "check, no cache": lambda shell, _: uncached(shell, "check"),
    "eval, no cache": lambda shell, _: uncached(shell, "eval"),
    "words and all search vectors, no cache": lambda shell, _: uncached(shell, "reindex"),
}


def prepared(program: str, home: Path, corpus: list[dict[str, str]], size: int, *, settled: bool) -> Shell:
    fill(home / "vault", corpus, size)
    shell = Shell(program, home, VAULTPIPE_MODEL="none")
    shell("init")
    shell("project", "shop")
    (home / "vault" / STATE).write_text(ITEMS)
    for number in range(5):
        shell("remember", f"Service {number} listens on port {number}.", "--project", "shop")
    shell("handoff", "--done", "The cart", "--project", "shop")
    for command in ("reindex", "run", "run --scheduled", "run --scheduled") if settled else ("run",):
        shell(*command.split())
    return shell


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other")
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--size", type=int, default=3000)
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--whole-vault", action="store_true")
    options = parser.parse_args()
    corpus = read_corpus(options.corpora)
    with tempfile.TemporaryDirectory() as folder:
        programs = (options.other, VAULTPIPE)
        shells = [
            prepared(program, Path(folder, str(n)), corpus, options.size, settled=not options.whole_vault)
            for n, program in enumerate(programs)
        ]
        print("| Milliseconds | The other | This one | Ratio | Of CPU | Of CPU | MB | MB |\n|---|" + "--:|" * 7)
        for name, measure in (WHOLE_VAULT if options.whole_vault else CASES).items():
            repeats = 1 if name.endswith("no cache") else options.repeats
            turns = [[measure(shell, number) for shell in shells] for number in range(repeats)]
            other, ours = (sorted(column)[repeats // 2] for column in zip(*turns, strict=True))
            wall = f"{1000 * other.seconds:.0f} | {1000 * ours.seconds:.0f} | {ours.seconds / other.seconds:.2f}"
            cpu = f"{1000 * other.cpu_seconds:.0f} | {1000 * ours.cpu_seconds:.0f}"
            print(f"| {name} | {wall} | {cpu} | {other.megabytes:.0f} | {ours.megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
