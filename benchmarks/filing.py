"""Filing from outside, through the command: a backlog into a vault with history, or a stream into a new one.

    python -m benchmarks.filing CORPUS... [--examples 3] [--seed 0] [--drops N] [MODEL]
    python -m benchmarks.filing --streams STREAM... [--corrects 0.5] [--drops N] [MODEL]

MODEL is `--simulated 0.7` for a scripted server that is sure of itself and right that often, or `--model NAME` for the
server that OLLAMA_HOST names. In a stream, drops come five a tick. The owner then empties review, and corrects that
share of the misfiles.
"""

import argparse
import os
import random
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.filing_cases import Case, Labelled, Tally, from_corpus, from_stream, summary, tally
from benchmarks.filing_router import A_TICK
from benchmarks.timing import VAULTPIPE, Shell
from pipeline.route.reading import NONE_FITS
from pipeline.vault import layout
from pipeline.vault.layout import Folders
from tests.route.replies import says
from tests.servers.ollama import Chat, ScriptedOllama

MARK = re.compile(r"<!-- drop (\d+) -->")
FOLDERS = Folders()


@contextmanager
def model_for(options: argparse.Namespace, case: Case) -> Iterator[dict[str, str]]:
    """The variables that point a run at the model."""

    def answer(chat: Chat) -> dict[str, object]:
        mark = MARK.findall(chat.user)[-1]
        chance, label = random.Random(f"{options.seed} {mark}"), case.drops[int(mark)].project or NONE_FITS
        others = [project for project in case.states if project != label]
        return says(label if chance.random() < options.simulated else chance.choice(others))(chat)

    if options.simulated is None:
        yield {"VAULTPIPE_MODEL": options.model, "OLLAMA_HOST": os.environ.get("OLLAMA_HOST", "")}
    else:
        with ScriptedOllama(answer) as server:
            yield {"VAULTPIPE_MODEL": "auto", "OLLAMA_HOST": server.host}


def add(folder: Path, name: str, text: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    names = (f"{Path(name).stem} {copy}.md" if copy > 1 else name for copy in range(1, 1000))
    next(folder / name for name in names if not (folder / name).exists()).write_bytes(text.encode())


def paths_of_drops(vault: Path) -> dict[int, str]:
    files = {file.relative_to(vault).as_posix(): file for file in vault.rglob("*.md")}
    return {
        int(number): path
        for path, file in files.items()
        if FOLDERS.place_of(path) and FOLDERS.kind_of(path) in layout.FILED_KINDS
        for number in MARK.findall(file.read_text(errors="replace"))
    }


def filed_as(drop: Labelled, path: str) -> str | None:
    """A stray may go to Ideas, Resources or the tasks. For any other note that is a misfile."""
    place = FOLDERS.place_of(path)
    return place if place in FOLDERS.general_places and drop.project else FOLDERS.project_of(path)


def measure(case: Case, options: argparse.Namespace) -> Tally:
    step, chance, ended_in = A_TICK if options.streams else len(case.drops), random.Random(options.seed), []
    with tempfile.TemporaryDirectory() as folder, model_for(options, case) as variables:
        vault = Path(folder, "vault")
        vaultpipe = Shell(VAULTPIPE, Path(folder, "home"), VAULTPIPE_VAULT=str(vault), **variables)
        vaultpipe("init", str(vault))
        (vault / layout.SETTINGS).write_text("[proposals]\nthreshold = 10000\nlongest_wait_days = 0\n")
        for project, state in case.states.items():
            add(vault / FOLDERS.of_project(project), layout.STATE, state or f"# {project}\n")
        for note in case.filed:
            add(vault / FOLDERS.of_project(str(note.project)), note.name, note.text)
        for start in range(0, len(case.drops), step):
            drops = dict(list(enumerate(case.drops))[start : start + step])
            for number, drop in drops.items():
                add(vault / FOLDERS.incoming, drop.name, f"{drop.text}\n\n<!-- drop {number} -->\n")
            vaultpipe("run", "--settle", "0", codes=(0, 1))
            paths = paths_of_drops(vault)
            for number, drop in drops.items():
                ended_in.append(place := filed_as(drop, paths[number]))
                is_corrected = place not in (None, drop.project, *drop.also) and chance.random() < options.corrects
                if options.streams and (is_corrected or FOLDERS.is_waiting(paths[number])):
                    home = FOLDERS.of_project(drop.project) if drop.project else FOLDERS.ideas
                    (vault / home).mkdir(exist_ok=True)
                    (vault / paths[number]).rename(vault / home / f"{number} {Path(paths[number]).name}")
    return tally(case.drops, ended_in)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--streams", action="store_true", help="the files are streams, not corpora")
    parser.add_argument("--examples", type=int, help="notes already in each project (default: two thirds)")
    parser.add_argument("--corrects", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="none")
    parser.add_argument("--simulated", type=float)
    parser.add_argument("--drops", type=int, help="at most this many from each file")
    options = parser.parse_args()
    tallies = []
    for file in options.files:
        case = from_stream(file) if options.streams else from_corpus(file, options.seed, options.examples)
        tallies.append(measure(case._replace(drops=case.drops[: options.drops]), options))
        print(summary(file.stem, tallies[-1:]), flush=True)
    print(summary("all", tallies))


if __name__ == "__main__":
    main()
