"""Times the hooks on a vault with many facts, all of one project, which is the worst case.

python -m benchmarks.hooks CORPUS.jsonl... [--notes 3000] [--facts 5000] [--keep FOLDER]

The corpus is that of benchmarks.speed. Its sentences stand in for facts and for prompts. The hooks are timed on the
vault's machine, then from a second home through `mcp --http` on loopback, then with that server silent.
"""

import argparse
import json
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from benchmarks.speed import Row, fill, print_table, read_corpus
from benchmarks.timing import VAULTPIPE, Shell, median_of

REPEATS = 9
PROJECT = "shop"


def prepare(shell: Shell, corpus: list[dict[str, str]], notes: int, facts: list[str]) -> None:
    vault = shell.home / "vault"
    fill(vault, corpus, notes)
    shell("init")
    shell("project", PROJECT)
    (vault / "Memory/project").mkdir(parents=True, exist_ok=True)
    for number, fact in enumerate(facts):
        (vault / f"Memory/project/fact-{number}.md").write_text(f"---\nproject: {PROJECT}\n---\n{fact}\n")
    shell("reindex")
    shell("run")


def time_hooks(shell: Shell, prompts: list[str], server: str | None = None) -> Iterator[Row]:
    vault, folder, serial = shell.home / "vault", shell.home / PROJECT, count()
    folder.mkdir(exist_ok=True)
    options = ["--server", server] if server else []

    def hook(name: str, fields: Callable[[int], dict[str, object]]) -> Row:
        def event(repeat: int) -> str:
            return json.dumps({"session_id": f"{shell.home.name}-{repeat}", "cwd": str(folder), **fields(next(serial))})

        return name, median_of(REPEATS, lambda repeat: shell("hook", name.split(",")[0], *options, stdin=event(repeat)))

    def guard(what: str, tool: str, file: Path) -> Row:
        return hook(f"guard, {what}", lambda _: {"tool_name": tool, "tool_input": {"file_path": str(file)}})

    if not server:
        yield "idle run", median_of(REPEATS, lambda _: shell("run"))
        yield guard("a file outside the vault", "Edit", folder / "cart.py")
        yield guard("STATE.md", "Write", vault / f"Projects/{PROJECT}/STATE.md")
        yield guard("a note", "Read", max(vault.glob("Projects/*/* *.md")))
        yield guard("a generated page", "Read", vault / "Context/Today.md")
    yield hook("session-start", lambda _: {})
    yield hook("prompt, the first", lambda number: {"prompt": prompts[number]})
    yield hook("prompt, a later one", lambda number: {"prompt": prompts[number]})
    yield hook("prompt, small talk", lambda _: {"prompt": "ok, thanks"})
    yield hook("stop, no tag", lambda number: {"last_assistant_message": prompts[number]})
    yield hook("stop, a tag", lambda number: {"last_assistant_message": f"<remember>{prompts[number]}</remember>"})
    if not server:
        yield "run after those new facts", shell("run")


@contextmanager
def serving(box: Shell, client: Shell) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    box("mcp", "--show-token")
    command = [VAULTPIPE, "mcp", "--http", "--port", "0"]
    with subprocess.Popen(command, env=box.environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            client("connect", "claude", "--server", url, stdin=box.output)
            yield url, server
        finally:
            server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--notes", type=int, default=3000)
    parser.add_argument("--facts", type=int, default=5000)
    parser.add_argument("--keep", type=Path, help="build the vault here, or use the one that was")
    options = parser.parse_args()
    corpus = read_corpus(options.corpora)
    found = (sentence for note in corpus for sentence in re.findall(r"[A-Z][\w ,'`/-]{60,200}\.", note["text"]))
    sentences = list(dict.fromkeys(found))
    with tempfile.TemporaryDirectory() as folder:
        shell = Shell(VAULTPIPE, options.keep or Path(folder), VAULTPIPE_MODEL="none")
        if not (shell.home / "vault").exists():
            prepare(shell, corpus, options.notes, sentences[: options.facts])
        tables = {"local": dict(time_hooks(shell, sentences[::-1]))}
        client = Shell(VAULTPIPE, Path(folder) / "client")
        with serving(shell, client) as (url, server):
            tables["through a server"] = dict(time_hooks(client, sentences[-100::-1], url))
            server.send_signal(signal.SIGSTOP)
            tables["server silent"] = dict(time_hooks(client, sentences[-200::-1], url))
    for title, rows in tables.items():
        cpu = {name: timing._replace(seconds=timing.cpu_seconds) for name, timing in rows.items()}
        print_table({f"{options.notes:,} notes, {options.facts:,} facts, {title}": rows, "of the processor": cpu})


if __name__ == "__main__":
    main()
