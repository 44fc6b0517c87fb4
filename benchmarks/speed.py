"""Times every command, hook and MCP tool as users call them, and the peers in the same run.

    python -m benchmarks.speed CORPUS.jsonl... [--sizes 30 3000 30000 year] [--headlines]

A corpus has one note a line: `folder`, `name`, `text`. Vaults larger than the corpus repeat it with the lines of each
note shuffled. Above 3,000 notes the search vectors are random: real ones would take half an hour to make, and cost a
search the same. `qmd` and `basic-memory` are timed if they are on PATH, in keyword mode, on the same notes.
`schedule` and `telegram` wait on outside services, and are not timed.
"""

import argparse
import asyncio
import json
import random
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date
from itertools import count, cycle, islice
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks import year
from benchmarks.timing import VAULTPIPE, Shell, Timing, median_of

Row = tuple[str, Timing]

REPEATS = 5
PEER_SIZE = 3000
IDLE = "idle run, or unchanged re-index"
HEADLINES = 6
"""So many rows come before anything is embedded."""
QUERIES = ["undo the last commit", "index on a table column", "quantum gate", "colour temperature", "split a window"]
SESSION = json.dumps({"session_id": "s", "hook_event_name": "SessionStart", "source": "startup", "cwd": "."})
PROJECT = "benchmark"
RANDOM_VECTORS = """
import numpy
from pipeline.vault.catalog import Catalog
from pipeline.search.index import reindex
from pipeline.services.embeddings import DIMENSIONS, Embedder
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

chance = numpy.random.default_rng(0)
Embedder.embed = lambda _, texts: chance.normal(0, DIMENSIONS**-0.5, (len(texts), DIMENSIONS))
vault = Vault.open()
reindex(Catalog(vault), Tick())
"""


def read_corpus(files: list[Path]) -> list[dict[str, str]]:
    corpus = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    random.Random(0).shuffle(corpus)
    return corpus


def fill(folder: Path, corpus: list[dict[str, str]], size: int) -> None:
    chance = random.Random(0)
    projects = sorted({note["folder"] for note in corpus if note["folder"]})[: max(3, size // 10)]
    notes = [note for note in corpus if note["folder"] in projects or size >= len(corpus)]
    for number, note in enumerate(islice(cycle(notes), size)):
        lines = note["text"].split("\n")
        if number >= len(notes):
            chance.shuffle(lines)
        place = f"Projects/{note['folder'].replace('/', ' ')}" if note["folder"] else "Resources"
        file = folder / place / f"{note['name'].removesuffix('.md')} {number}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join(lines))


def time_commands(shell: Shell, vault: Path, embeds: bool, drops: Iterator[dict[str, str]]) -> Iterator[Row]:
    serial = count()

    def repeated(*arguments: str, stdin: str = "") -> Timing:
        """`{n}` in an argument becomes a new number each time, and `{q}` one of the queries."""

        def once(repeat: int) -> Timing:
            number = str(next(serial))
            filled = [word.replace("{n}", number).replace("{q}", QUERIES[repeat]) for word in (stdin, *arguments)]
            return shell(
                *filled[1:], stdin=filled[0], codes=(0, 1) if arguments[0] in ("check", "gate", "doctor") else (0,)
            )

        return median_of(REPEATS, once)

    def file_a_drop(_: int, *options: str) -> Timing:
        note = next(drops)
        (vault / "Inbox/_incoming" / note["name"]).write_text(f"{note['text']}\n\nSeen again, {next(serial)}.\n")
        return shell("run", *options, "--settle", "0")

    def take_every_step(_: int) -> Timing:
        """As the first tick of an hour does, or the first after any change."""
        (vault / "vaultpipe.toml").touch()
        return shell("run")

    initial = shell("init")
    shutil.rmtree(shell.home / "local/cache")  # The first index and run are timed without what `init` read.
    yield "--help", repeated("--help")
    yield "first keyword index", shell("reindex", "--keyword")
    yield "first run", shell("run")
    yield "idle run that takes every step", median_of(REPEATS, take_every_step)
    yield IDLE, repeated("run")
    yield "keyword search", repeated("search", "--keyword", "{q}")
    yield "init", initial
    if embeds:
        yield "reindex, all vectors", shell("reindex")
    else:
        stand_in = Shell(sys.executable, shell.home, **shell.environment)
        stand_in("-c", RANDOM_VECTORS)
        shell("reindex")
    yield "search by words and meaning", repeated("search", "{q}")
    yield "ask", repeated("ask", "{q}")
    for _ in range(2):  # It has work that a run by hand leaves.
        shell("run", "--scheduled")
    yield "idle run, scheduled", repeated("run", "--scheduled")
    yield "idle dry run", shell("run", "--dry-run")
    yield "one drop filed", median_of(REPEATS, file_a_drop)
    yield "one drop filed by the watch", file_a_drop(0, "--triggered")
    yield "project", shell("project", PROJECT)
    yield "add", repeated("add", "We decided to use plan {n}.", "--project", PROJECT)
    for stage in ("normalize", "route", "synthesize"):
        yield stage, shell(stage, "--settle", "0")
    yield "remember", repeated("remember", "Service {n} listens on port {n}.")
    yield "handoff", repeated("handoff", "--done", "Step {n}")
    yield "remember --list", repeated("remember", "--list")
    yield "handoff --list", repeated("handoff", "--list")
    yield "prompt hook", repeated("hook", "prompt", stdin=json.dumps({"session_id": "{n}", "prompt": "How do I {q}?"}))
    for what, file in (("a note", max(vault.glob("Projects/*/* *.md"))), ("elsewhere", shell.home / "cart.py")):
        call = json.dumps({"tool_name": "Read", "tool_input": {"file_path": str(file)}, "cwd": "."})
        yield f"guard hook, {what}", repeated("hook", "guard", stdin=call)
    yield "session-start hook", repeated("hook", "session-start", stdin=SESSION)
    yield (
        "stop hook",
        repeated("hook", "stop", stdin=json.dumps({"last_assistant_message": "<remember>Fact {n}</remember>"})),
    )
    yield "suggestions", repeated("suggestions", "--json")
    proposal = re.findall(r"p-[0-9a-f]+", shell.output)[0]
    yield "draft", shell("draft", proposal)
    yield "gate", repeated("gate", proposal)
    yield "accept", shell("accept", proposal)
    shell("undo")
    yield "reject", shell("reject", proposal)
    yield from time_today(shell, vault)
    (vault / f"Projects/{PROJECT}/moved.md").write_text("A note to move.\n")
    yield "move", median_of(REPEATS, lambda repeat: shell("move", "moved.md", ("Ideas", PROJECT)[repeat % 2]))
    yield "why", repeated("why", "moved.md")
    for command in (
        f"versions {PROJECT}",
        "share --private",
        "context",
        "review",
        "status",
        "check",
        "conflicts",
        "import",
        "takeover",
        "connect --print",
        "disconnect",
        "mcp --show-token",
    ):
        yield command, repeated(*command.split())
    shell("run", "--scheduled")
    yield "idle run, scheduled, import on", repeated("run", "--scheduled")
    yield "doctor", repeated("doctor", "settings", "embeddings", "telegram", "agents")
    yield "eval", shell("eval")
    yield "demo", shell("demo")


def time_today(shell: Shell, vault: Path) -> Iterator[Row]:
    tasks = "".join(f"- Send part {number} by {date.today()}\n" for number in range(4 * REPEATS))
    (vault / f"Projects/{PROJECT}/STATE.md").write_text(f"## Next Up\n{tasks}")
    shell("run")
    page = vault / "Context/Today.md"

    def tick_a_box(_: int) -> Timing:
        page.write_text(page.read_text().replace("- [ ]", "- [x]", 1))
        return shell("run")

    yield "today", median_of(REPEATS, lambda _: shell("today"))
    ids = re.findall(r"t-[0-9a-f]{6}", shell.output)
    yield "done", median_of(REPEATS, lambda repeat: shell("done", ids[repeat]))
    yield "undo", median_of(REPEATS, lambda _: shell("undo"))
    yield "run that acts on a ticked box", median_of(REPEATS, tick_a_box)
    yield "week", shell("week")


async def time_mcp(shell: Shell) -> list[Row]:
    vault = shell.home / "vault"
    proposal = re.findall(r"p-[0-9a-f]+", "".join(file.read_text() for file in vault.glob("**/drafts/*.md")))[0]

    def conflict(number: int) -> str:
        path = f"Ideas/moved.sync-conflict-20260101-1200{number:02}-ABCDEFG.md"
        (vault / path).write_text(f"Another version, {number}.\n")
        return path

    started = time.perf_counter()
    server = StdioServerParameters(command=shell.program, args=["mcp"], env=shell.environment, cwd=shell.home)
    async with Client(server) as client:
        rows = [("MCP start", Timing(time.perf_counter() - started))]
        note = "Ideas/moved.md"
        calls = {
            "search": lambda n: {"query": QUERIES[n % len(QUERIES)] + " again" * (n // len(QUERIES))},
            "brief": lambda n: {},
            "read": lambda n: {"path": note},
            "gate": lambda n: {"id": proposal},
            "list_handoffs": lambda n: {},
            "list_conflicts": lambda n: {},
            "conflicts": lambda n: {"path": conflict(n), "keep": "original"},
            "edit": lambda n: {"path": note, "action": "append", "text": f"Line {n}"},
            "remember": lambda n: {"text": f"Queue {n} holds {n} jobs."},
            "drop": lambda n: {"text": f"A thought, {n}"},
            "handoff": lambda n: {"done": f"Part {n}"},
        }
        for tool, arguments in calls.items():
            timings = []
            for number in range(3 * REPEATS):
                given, started = arguments(number), time.perf_counter()
                result = await client.call_tool(tool, given)
                timings.append(Timing(time.perf_counter() - started))
                if result.is_error:
                    raise SystemExit(f"MCP {tool}: {result.content}")
            rows.append((f"MCP {tool}, warm", sorted(timings)[len(timings) // 2]))
    return rows


def time_qmd(program: str, home: Path, notes: Path, limit: float) -> Iterator[Row]:
    shell = Shell(program, home, limit, NO_UPDATE_NOTIFIER="1", DO_NOT_TRACK="1")
    yield "--help", median_of(REPEATS, lambda _: shell("--help"))
    yield "first keyword index", shell("collection", "add", str(notes), "--name", "notes")
    yield IDLE, median_of(REPEATS, lambda _: shell("update"))
    yield "keyword search", median_of(REPEATS, lambda repeat: shell("search", QUERIES[repeat]))


def time_basic_memory(program: str, home: Path, notes: Path, limit: float) -> Iterator[Row]:
    settings = {"AUTO_UPDATE": "false", "NO_PROMOS": "1", "DEFAULT_SEARCH_TYPE": "text", "HOME": str(notes)}
    variables = {f"BASIC_MEMORY_{name}": value for name, value in settings.items()}
    shell = Shell(program, home, limit, LITELLM_LOCAL_MODEL_COST_MAP="True", HF_HUB_OFFLINE="1", **variables)
    yield "--help", median_of(REPEATS, lambda _: shell("--help"))
    yield "first keyword index", (first := shell("reindex", "--search"))
    if first.finished:
        yield IDLE, shell("reindex", "--search")
    yield "keyword search", median_of(3, lambda repeat: shell("tool", "search-notes", QUERIES[repeat]))
    yield "session-start hook", median_of(3, lambda _: shell("hook", "session-start", stdin=SESSION))


def print_table(columns: dict[str, dict[str, Timing]]) -> None:
    def cell(timing: Timing | None) -> str:
        if timing is None:
            return ""
        return f"{'' if timing.finished else 'over '}{timing.seconds:.{3 if timing.seconds < 1 else 1}f}"

    print(f"| Seconds | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in max(columns.values(), key=len):
        print(f"| {name} | {' | '.join(cell(column.get(name)) for column in columns.values())} |")
    peaks = (max(column.items(), key=lambda row: row[1].megabytes) for column in columns.values())
    print(f"| most memory, MB | {' | '.join(f'{timing.megabytes:.0f} ({name})' for name, timing in peaks)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--sizes", nargs="+", default=["30", "3000", "30000", "year"])
    parser.add_argument(
        "--headlines", action="store_true", help="only the first index, the idle run and keyword search"
    )
    parser.add_argument("--peer-limit", type=float, default=400, help="seconds after which a peer's command is stopped")
    options = parser.parse_args()
    corpus = read_corpus(options.corpora)
    columns = {}
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder, "home")
            shell = Shell(VAULTPIPE, home, VAULTPIPE_MODEL="none", VAULTPIPE_HOME=str(home / "local"))
            shell("--help")  # Compiles the modules, as installing a wheel does.
            if size == "year":
                year.age(shell, corpus)
            else:
                fill(home / "vault", corpus, int(size))
            rows = time_commands(shell, home / "vault", size != "year" and int(size) <= PEER_SIZE, reversed(corpus))
            columns["a year" if size == "year" else f"{int(size):,} notes"] = dict(
                islice(rows, HEADLINES) if options.headlines else [*rows, *asyncio.run(time_mcp(shell))]
            )
            for name, measure in (("qmd", time_qmd), ("basic-memory", time_basic_memory)):
                if size == str(PEER_SIZE) and (program := shutil.which(name)):
                    fill(notes := Path(folder, name, "notes"), corpus, PEER_SIZE)
                    columns[f"{name}, {PEER_SIZE:,}"] = dict(measure(program, notes.parent, notes, options.peer_limit))
    print_table(columns)


if __name__ == "__main__":
    main()
