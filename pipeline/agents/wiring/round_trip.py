"""`connect --check`: run the commands just as they stand in an agent's settings. The agent itself is never started."""

import asyncio
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping

from pipeline.agents.wiring.commands import START, STOP, TIMEOUT_SECONDS, Command
from pipeline.agents.wiring.connections import WiringState
from pipeline.memory.brief import BRIEF_MARKER
from pipeline.text.markup import one_line
from pipeline.vault import files, layout
from pipeline.vault.root import Vault

_SERVER_SECONDS = 30


def round_trip(vault: Vault, state: WiringState) -> list[str]:
    """What failed. A trial fact goes in through one hook, must come out of the other, and is deleted again."""
    token = os.urandom(6).hex()
    folder = vault / layout.MEMORY / "user"
    new_folders = [path for path in (folder, folder.parent) if not path.exists()]
    try:
        faults = [_hooks_fault(state, f"Trial {token} of vaultpipe connect"), _server_fault(state.commands["mcp"])]
    finally:
        for trial in folder.glob(f"trial-{token}-*.md"):
            files.remove(trial, expected=trial.read_bytes())
        for path in new_folders:
            files.remove_if_empty(path)
    return [fault for fault in faults if fault]


def _hooks_fault(state: WiringState, fact: str) -> str | None:
    reply = f'Done. <remember type="user">{fact}</remember>'
    said = {"extra": {"assistant_response": reply}} if state.agent == "hermes" else {"last_assistant_message": reply}
    try:
        with tempfile.TemporaryDirectory() as folder:
            stop, start = (_run(state.commands[hook], folder, fields) for hook, fields in ((STOP, said), (START, {})))
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"a hook could not be run: {one_line(str(error), 300)}"
    complaint = one_line(stop.stderr or start.stderr, 300) or "it gave no reason"
    if stop.returncode or start.returncode or BRIEF_MARKER not in start.stdout:
        return f"the hooks failed: {complaint}"
    return None if fact in start.stdout else f"a fact given to the stop hook was not in the next brief: {complaint}"


def _run(command: Command, folder: str, fields: Mapping[str, object]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command.words,
        input=json.dumps({"session_id": "check", "cwd": folder, **fields}),
        cwd=folder,
        env={name: os.environ[name] for name in ("HOME", "PATH") if name in os.environ},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=TIMEOUT_SECONDS,
    )


def _server_fault(command: Command) -> str | None:
    from mcp import Client, MCPError, StdioServerParameters

    async def list_tools() -> int:
        environment = {name: str(value) for name, value in command.environment.items()}
        server = StdioServerParameters(command=command.words[0], args=command.words[1:], env=environment)
        async with asyncio.timeout(_SERVER_SECONDS), Client(server) as client:
            return len((await client.list_tools()).tools)

    try:
        return None if asyncio.run(list_tools()) else "the MCP server offers no tools"
    except (OSError, MCPError, ExceptionGroup):
        return "the MCP server did not answer"
