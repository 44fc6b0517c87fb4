"""Filing from outside: a vault with history, a backlog of drops, one `vaultpipe run`, and where each drop ended.

    python -m benchmarks.filing CORPUS... [--examples 3] [--seed 0] [--model none|random|simulated|tiny] [--drops N]

`random` and `simulated` are scripted servers: one picks any destination, the other is right nine times in ten.
`tiny` is a real Ollama with a very small model; first `export VAULTPIPE_TEST_OLLAMA=$(.ci/install-ollama)`.
"""

import argparse
import random
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.filing_cases import Case, Tally, from_corpus, summary, tally
from benchmarks.timing import VAULTPIPE, Shell
from pipeline.route.reading import NONE_FITS
from pipeline.vault import layout
from pipeline.vault.layout import Folders
from tests.servers.ollama import REAL_MODEL, Chat, ScriptedOllama, real_ollama

MARK = re.compile(r"<!-- drop (\d+) -->")


@contextmanager
def model_for(kind: str, case: Case, seed: int) -> Iterator[dict[str, str]]:
    """The variables that point a run at this kind of model."""

    def answer(chat: Chat) -> dict[str, object]:
        mark = MARK.findall(chat.user)[-1]
        chance, label = random.Random(f"{seed} {mark}"), case.drops[int(mark)].project or NONE_FITS
        choices = chat.schema["properties"]["destination"]["enum"]
        if kind == "simulated":
            choices = [label] if chance.random() < 0.9 else [choice for choice in choices if choice != label]
        return {"summary": "A note.", "themes": [], "destination": chance.choice(choices)}

    if kind == "none":
        yield {"VAULTPIPE_MODEL": "none"}
    elif kind == "tiny":
        with real_ollama() as host:
            yield {"VAULTPIPE_MODEL": REAL_MODEL, "OLLAMA_HOST": host}
    else:
        with ScriptedOllama(answer) as server:
            yield {"VAULTPIPE_MODEL": "auto", "OLLAMA_HOST": server.host}


def lay_out(vault: Path, case: Case) -> None:
    for project, state in case.states.items():
        _add(vault / Folders().projects / project, layout.STATE, f"# {project}\n\n## Focus\n\n{state}\n")
    for note in case.filed:
        _add(vault / Folders().projects / str(note.project), note.name, note.text)
    for number, note in enumerate(case.drops):
        _add(vault / Folders().incoming, note.name, f"{note.text}\n\n<!-- drop {number} -->\n")


def _add(folder: Path, name: str, text: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    names = (f"{Path(name).stem} {copy}.md" if copy > 1 else name for copy in range(1, 1000))
    next(folder / name for name in names if not (folder / name).exists()).write_bytes(text.encode())


def outcome(vault: Path, case: Case) -> Tally:
    """A stray may go to Ideas, Resources or the tasks. For any other note that is a misfile."""
    ended_in: dict[int, str | None] = {}
    for file in vault.rglob("*.md"):
        path = file.relative_to(vault).as_posix()
        if (place := Folders().place_of(path)) and Folders().kind_of(path) in ("note", "task"):
            for number in map(int, MARK.findall(file.read_text(errors="replace"))):
                astray = place in Folders().general_places and case.drops[number].project
                ended_in[number] = place if astray else Folders().project_of(path)
    return tally(case.drops, [ended_in[number] for number in range(len(case.drops))])


def measure(case: Case, model: str, seed: int) -> tuple[Tally, float]:
    with tempfile.TemporaryDirectory() as folder, model_for(model, case, seed) as variables:
        vault = Path(folder, "vault")
        vaultpipe = Shell(VAULTPIPE, Path(folder, "home"), VAULTPIPE_VAULT=str(vault), **variables)
        vaultpipe("init", str(vault))
        (vault / layout.SETTINGS).write_text("[proposals]\nthreshold = 10000\n")
        lay_out(vault, case)
        timing = vaultpipe("run", "--settle", "0", codes=(0, 1))
        return outcome(vault, case), timing.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--examples", type=int, help="notes already in each project (default: two thirds)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", choices=["none", "random", "simulated", "tiny"], default="none")
    parser.add_argument("--drops", type=int, help="at most this many for each corpus")
    options = parser.parse_args()
    tallies = []
    for corpus in options.corpora:
        case = from_corpus(corpus, options.seed, options.examples)
        result, seconds = measure(case._replace(drops=case.drops[: options.drops]), options.model, options.seed)
        tallies.append(result)
        print(f"{summary(corpus.stem, [result])}  {seconds:.0f} s", flush=True)
    print(summary("all", tallies))


if __name__ == "__main__":
    main()
