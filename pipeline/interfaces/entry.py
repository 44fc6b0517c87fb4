"""The `vaultpipe` command."""

import gc
import sys


def main() -> None:
    # Hooks bypass the argument parser: it is slow to load, and its exit code 2 would keep an agent working.
    if _command_in(sys.argv[1:]) == "hook" and "--help" not in sys.argv:
        from pipeline.interfaces.hooks import main as hook

        sys.exit(hook(sys.argv[1:]))
    # A command makes a row for each note and hardly any cycle, so frequent collections would only walk those rows.
    gc.set_threshold(50_000)
    from pipeline.interfaces.cli import cli

    try:
        cli(prog_name="vaultpipe")
    finally:
        gc.freeze()  # Nor is there any need to walk them as the process ends.


def _command_in(arguments: list[str]) -> str | None:
    words = iter(arguments)
    for word in words:
        if word in ("--vault", "--model"):
            next(words, None)
        elif not word.startswith("-"):
            return word
    return None
