"""Word errors on recordings and words found in pictures and PDFs, through the command, with time and memory.

    python -m benchmarks.media FILE...

A file's true text is the `.txt` beside it whose name is the longest start of its own. Files with the same extension are
dropped together, without that text. A word that the true text breaks at a line's end counts as one.
VAULTPIPE_SPEECH_MODEL chooses the model.
"""

import argparse
import os
import re
import shutil
import tempfile
import unicodedata
from collections import Counter
from itertools import groupby
from pathlib import Path

from benchmarks.timing import VAULTPIPE, Shell
from pipeline.normalize.scan import is_recording
from pipeline.services import speech_models


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower())


def word_errors(true: list[str], found: list[str]) -> int:
    """The fewest words to add, remove or replace."""
    row = list(range(len(found) + 1))
    for number, word in enumerate(true, 1):
        above, row = row, [number]
        for place, other in enumerate(found):
            row.append(min(above[place + 1] + 1, row[-1] + 1, above[place] + (word != other)))
    return row[-1]


def truth_of(file: Path) -> list[str]:
    texts = [text for text in file.parent.glob("*.txt") if file.stem.startswith(text.stem)]
    return words(max(texts, key=lambda text: len(text.stem)).read_text().replace("-\n", "")) if texts else []


def measure(files: list[Path], home: Path) -> None:
    model = speech_models.prepare(speech_models.chosen(), float("inf")) if is_recording(files[0].name) else ""
    shell = Shell(VAULTPIPE, home, VAULTPIPE_MODEL="none", VAULTPIPE_SPEECH_MODEL=str(model))
    shell("init")
    shell("project", "media")
    (incoming := home / "vault/Inbox/_incoming/media").mkdir(exist_ok=True)
    for file in files:
        shutil.copyfile(file, incoming / file.name)
    runs = []
    while len(runs) < 100 and any(os.path.exists(incoming / file.name) for file in files):
        runs.append(shell("run", "--settle", "0"))
    notes = [note.read_text() for note in home.glob("vault/Projects/*/*.md") if note.name != "INDEX.md"]
    wrong = total = 0
    for file in filter(truth_of, files):
        true, embed = truth_of(file), f"![[{file.name}]]"
        found = words(next((note.partition(embed)[2] for note in notes if embed in note), ""))
        errors, share = word_errors(true, found), (Counter(true) & Counter(found)).total() / len(true)
        print(f"  {file.name}: {share:.1%} of {len(true)} words found, {errors / len(true):.1%} word errors")
        wrong, total = wrong + errors, total + len(true)
    seconds, cpu = sum(run.seconds for run in runs), sum(run.cpu_seconds for run in runs)
    print(
        f"{len(files)} {files[0].suffix}: {f'{wrong / total:.1%} word errors, ' if total else ''}{len(runs)} runs,"
        f" {seconds:.1f} s, {cpu:.1f} s of CPU, {max(run.megabytes for run in runs):.0f} MB in the largest process",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    files = sorted(parser.parse_args().files, key=lambda file: file.suffix)
    for extension, group in groupby(files, lambda file: file.suffix):
        if extension != ".txt":
            with tempfile.TemporaryDirectory() as folder:
                measure(list(group), Path(folder))


if __name__ == "__main__":
    main()
