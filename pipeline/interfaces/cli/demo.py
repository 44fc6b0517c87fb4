"""`demo`: the real pipeline on a sample vault, with no model and no account."""

import shlex
import shutil
import tempfile
from pathlib import Path

import click

from pipeline.interfaces.cli.common import progress_bars, say, with_choices
from pipeline.interfaces.cli.running import show_tick
from pipeline.run import run_tick
from pipeline.vault import layout
from pipeline.vault.creation import create_vault
from pipeline.vault.machine import Local, asset
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

_SHOWN_PROJECT = "garden"


@click.command("demo")
@with_choices
def demo_command(_vault_path: str | None, _model: str | None) -> None:
    """Run the pipeline on a sample vault in a temporary folder. Your own vault is not touched."""
    folder = Path(tempfile.mkdtemp(prefix="vaultpipe-demo-"))
    vault = Vault(folder / "vault", model="none", local=Local(folder / "cache", folder / "state"))
    shutil.copytree(asset("demo"), vault.root, copy_function=shutil.copyfile)
    create_vault(vault)
    drops = sorted(file.name for file in (vault / vault.folders.incoming).iterdir())

    projects = ", ".join(vault.projects())
    _title(f"A vault with three projects ({projects}) and {len(drops)} drops in {vault.folders.incoming}/")
    say("\n".join(f"  {name}" for name in drops))
    _title("One tick: where each drop went, and why")
    with progress_bars() as on_progress:
        tick = Tick(settle=0, on_progress=on_progress)
        failed = run_tick(vault, tick)
    show_tick(tick)
    for name in (layout.INDEX, layout.SUGGESTIONS):
        _title(f"{vault.folders.of_project(_SHOWN_PROJECT)}/{name}")
        lines = (vault.read_text(f"{vault.folders.of_project(_SHOWN_PROJECT)}/{name}") or "").splitlines()
        say("\n".join(line for line in lines if not line.startswith("<!--")).strip())
    _title("Next")
    say(f"Look around:    vaultpipe --vault {shlex.quote(str(vault.root))} --model none review")
    say("Make your own:  vaultpipe init")
    if failed:
        raise SystemExit(1)


def _title(text: str) -> None:
    say(f"\n{text}\n", bold=True, fg="blue")
