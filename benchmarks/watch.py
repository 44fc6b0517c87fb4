"""Times a drop from its last write until it is filed, under an imitation of systemd's path unit, and counts the runs.

    python -m benchmarks.watch

Linux only, and with no model. No scheduler is installed or spoken to.
"""

import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import VAULTPIPE, Shell
from tests.servers.path_unit import PathUnit

NOTE = "---\nproject: garden\n---\nSow the beans.\n"


def plain(drop: Path) -> None:
    drop.write_text(NOTE)


def slowly(drop: Path) -> None:
    with drop.open("w", buffering=1) as file:
        file.write(NOTE)
        for number in range(2):
            time.sleep(5)
            file.write(f"Row {number}.\n")


def after_another(drop: Path) -> None:
    drop.with_stem("first").write_text(NOTE.replace("Sow the beans", "Stake the peas"))
    time.sleep(8.5)
    plain(drop)


def beside_stuck_files(drop: Path) -> None:
    drop.with_stem("link").symlink_to("nowhere")
    (drop.parent / "code/node_modules").mkdir(parents=True)
    (drop.parent / "code/package.json").write_text("{}")
    plain(drop)


def in_a_restless_folder(drop: Path) -> None:
    for _ in range(600):
        drop.with_name(".sync.tmp").write_text("x")
        time.sleep(0.05)
    plain(drop)


def during_a_long_tick(drop: Path) -> None:
    """Needs the embedding model, or the tick has little to do."""
    home = drop.parents[3]
    for number in range(500):
        rows = (f"## Week {week}\n\n" + f"Bed {number} had {week} rows of leeks. " * 25 for week in range(10))
        (home / f"vault/Projects/garden/bed {number}.md").write_text("\n\n".join(rows))
    environment = Shell(VAULTPIPE, home, VAULTPIPE_MODEL="none").environment
    tick = subprocess.Popen([VAULTPIPE, "run", "--scheduled"], env=environment)
    threading.Thread(target=tick.wait).start()
    time.sleep(10)
    if tick.poll() is not None:
        raise SystemExit("The tick has ended already.")
    plain(drop)


CASES: dict[str, Callable[[Path], None]] = {
    "a note": plain,
    "written over 10 s, with pauses of 5 s": slowly,
    "dropped while another is being filed": after_another,
    "while a scheduled tick computes vectors": during_a_long_tick,
    "beside a broken link and a refused folder": beside_stuck_files,
    "after 30 s of a temporary file changing 20 times a second": in_a_restless_folder,
}


def measure(home: Path, write: Callable[[Path], None]) -> str:
    shell = Shell(VAULTPIPE, home, VAULTPIPE_MODEL="none")
    for command in (["init"], ["project", "garden"], ["run"], ["schedule", "show", "--json"]):
        shell(*command)
    job = json.loads(shell.output)
    filed = home / "vault/Projects/garden/beans.md"
    with PathUnit(job["watched"], [*job["command"][:-1], "--triggered"], shell.environment) as unit:
        write(Path(job["watched"][0]) / "beans.md")
        written = time.monotonic()
        while not filed.exists() and time.monotonic() - written < 120:
            time.sleep(0.05)
        took = f"{time.monotonic() - written:.1f} s" if filed.exists() else "not filed"
    return f"{took} | {len(unit.runs)}"


def main() -> None:
    print("| Drop | Filed after | Runs |\n|---|--:|--:|")
    for name, write in CASES.items():
        with tempfile.TemporaryDirectory() as home:
            print(f"| {name} | {measure(Path(home), write)} |", flush=True)


if __name__ == "__main__":
    main()
