"""The `vaultpipe` command."""

import gc
import sys


def main() -> None:
    # Hooks bypass the argument parser: it is slow to load, and its exit code 2 would keep an agent working.
    words, options = _words_and_options(sys.argv[1:])
    if words[:1] == ["hook"] and "--help" not in sys.argv:
        from pipeline.interfaces.hooks import main as hook

        hook("".join(words[1:2]), options.get("--agent"), options.get("--vault"), options.get("--server"))
        return
    # A command makes a row for each note and hardly any cycle, so frequent collections would only walk those rows.
    gc.set_threshold(50_000)
    from pipeline.interfaces.cli import cli

    try:
        cli(prog_name="vaultpipe")
    finally:
        gc.freeze()  # Nor is there any need to walk them as the process ends.


def _words_and_options(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    """The options are those that a hook takes, wherever they stand."""
    words, options = [], {}
    remaining = iter(arguments)
    for word in remaining:
        name, equals, value = word.partition("=")
        if name in ("--vault", "--model", "--agent", "--server"):
            options[name] = value if equals else next(remaining, "")
        elif not word.startswith("-"):
            words.append(word)
    return words, options
