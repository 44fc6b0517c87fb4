"""Times `vaultpipe import` on made-up histories, in a scratch home.

    python -m benchmarks.histories [--conversations 750] [--megabytes 500] [--short-lines]

Half the conversations are Claude Code's, three tenths Codex's, and a tenth each Hermes's and opencode's.
"""

import argparse
import json
import os
import random
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.timing import VAULTPIPE, Shell, median_of
from tests.agents import recordings as made

_WORDS = "the cart total key token test fails when tax is rounded please check module and fix it in src/cart.py".split()  # noqa: SIM905
_CODE = 'def total(items):\n    return sum(item["price"] for item in items)  # rounded later\n'

Turn = tuple[str, list[str], str]
"""A prompt, the outputs of its tool calls, and the reply."""
Turns = Callable[[int, int], Iterator[Turn]]


def made_up_turns(chance: random.Random, size: int, short_lines: bool, overhead: int, copies: int) -> Iterator[Turn]:
    """About `size` bytes, for a format that adds `overhead` to a tool call and stores its output `copies` times."""
    while size > 0:
        lengths = [int(chance.lognormvariate(2.5, 1.1) + 1) for _ in range(chance.randint(2, 14))]
        outputs = [_CODE * (1 if short_lines else length) for length in lengths]
        prompt, reply = (" ".join(chance.choices(_WORDS, k=chance.randint(5, most))) for most in (120, 300))
        size -= sum(overhead + copies * len(json.dumps(output)) for output in outputs) + len(prompt) + len(reply)
        yield prompt, outputs, reply


def claude_lines(turns: Turns) -> Iterator[dict[str, Any]]:
    for at, (prompt, outputs, reply) in enumerate(turns(620, 2)):
        yield made.user(prompt, at)
        for number, output in enumerate(outputs):
            call = f"call{at}-{number}"
            yield made.assistant(made.tool_use("Edit", call, file_path=f"src/m{(at + number) % 30}.py"), at=at)
            yield made.tool_result(output, call, at=at) | {"toolUseResult": {"stdout": output}}
        yield made.assistant(reply, at=at)


def codex_lines(turns: Turns) -> Iterator[dict[str, Any]]:
    for at, (prompt, outputs, reply) in enumerate(turns(420, 1)):
        yield made.event("user_message", at, message=prompt)
        for output in outputs:
            yield made.codex_line("response_item", at, type="function_call", name="shell", arguments='{"cmd":"ls"}')
            yield made.codex_line("response_item", at, type="function_call_output", output=output)
            yield made.event("token_count", at, info={"total_tokens": 1000})
        yield made.event("agent_message", at, message=reply)


def hermes_rows(turns: Turns) -> Iterator[tuple[Any, ...]]:
    for prompt, outputs, reply in turns(500, 1):
        yield "user", prompt
        for output in outputs:
            yield "assistant", "", {"tool_calls": [{"id": "c", "function": {"name": "terminal", "arguments": "{}"}}]}
            yield "tool", output
        yield "assistant", reply


def opencode_rows(turns: Turns) -> Iterator[tuple[Any, ...]]:
    for prompt, outputs, reply in turns(600, 1):
        yield {"role": "user"}, [made.text(prompt)]
        tools = [{"type": "tool", "tool": "bash", "state": {"status": "completed", "output": out}} for out in outputs]
        yield {"role": "assistant"}, [*tools, made.text(reply)]


def build(home: Path, conversations: int, megabytes: float, short_lines: bool) -> None:
    turns = partial(made_up_turns, random.Random(7), int(megabytes * 1e6 / conversations), short_lines)
    hermes, opencode = made.hermes(home), made.opencode(home)
    for connection in (hermes, opencode):
        connection.execute("BEGIN")
    for number in range(conversations):
        made.NOON += 365 * 86_400 // conversations
        identifier, folder = made.new_id(number), f"/src/project-{number % 23}"
        if number % 10 < 5:
            made.claude(home, claude_lines(turns), identifier, folder)
        elif number % 10 < 8:
            made.codex(home, codex_lines(turns), identifier, cwd=folder)
        elif number % 10 == 8:
            made.hermes_session(hermes, identifier, hermes_rows(turns), cwd=folder)
        else:
            made.opencode_1_session(opencode, identifier, opencode_rows(turns), directory=folder)
    for connection in (hermes, opencode):
        connection.execute("COMMIT")
        connection.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=750)
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--short-lines", action="store_true", help="make every tool's output two lines long")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        run = Shell(VAULTPIPE, home, VAULTPIPE_HOME=f"{folder}/local", VAULTPIPE_MODEL="none")
        build(home, options.conversations, options.megabytes, options.short_lines)
        size = sum(file.stat().st_size for file in home.rglob("*") if file.is_file())
        os.sync()
        run("init")
        results = {"first import": run("import"), "nothing changed": median_of(5, lambda _: run("import"))}
        made.claude(home, [made.assistant("One more thing.", at=99)], made.new_id(0), "/src/project-0", "a")
        results["one grew"] = run("import")
        digests = len(list(home.glob("vault/Sessions/*/*/*.md")))
    print(f"{options.conversations:,} conversations, {size / 1e6:,.0f} MB, {digests:,} digests")
    for name, timing in results.items():
        print(f"{name:<16} {timing.seconds:6.2f} s wall {timing.cpu_seconds:6.2f} s CPU {timing.megabytes:5.0f} MB")


if __name__ == "__main__":
    main()
