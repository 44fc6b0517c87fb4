"""`connect --check`: proving that a wiring works, without starting the agent."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping

from pipeline.agents.server import Server, Unavailable
from pipeline.agents.wiring.connections import SERVER_SECONDS, WiringState
from pipeline.agents.wiring.parts import START, STOP, TIMEOUT_SECONDS, Invocation
from pipeline.text.encoding import decode
from pipeline.text.markup import one_line
from pipeline.vault import files, layout
from pipeline.vault.root import Vault

_TRIALS = f"{layout.MEMORY}/user"


def round_trip(vault: Vault, state: WiringState) -> list[str]:
    """Run the commands just as they stand in the agent's settings, and tell what failed.

    A trial fact goes in through one hook, must come out of the other, and is deleted again.
    """
    if state.server:
        return _round_trip_through(state.server, state)
    trial, folder = os.urandom(6).hex(), vault / _TRIALS
    new_folders = [path for path in (folder, folder.parent) if not path.exists()]
    try:
        return _faults(state, trial)
    finally:
        delete_trial(vault, trial)
        for path in new_folders:
            files.remove_if_empty(path)


def _round_trip_through(server: Server, state: WiringState) -> list[str]:
    trial = os.urandom(6).hex()
    try:
        server.hello()
        server.deliver(SERVER_SECONDS)
        try:
            return _faults(state, trial)
        finally:
            for file in server.waiting():
                if trial in decode(files.read(file) or b""):
                    file.unlink(missing_ok=True)
            server.close()
            server.post("client/trial", {"id": trial})
    except Unavailable as error:
        return [str(error)]


def _faults(state: WiringState, trial: str) -> list[str]:
    faults = _hooks_fault(state, f"Trial {trial} of vaultpipe connect"), _server_fault(state.commands["mcp"])
    return [fault for fault in faults if fault]


def delete_trial(vault: Vault, trial: str) -> None:
    for file in (vault / _TRIALS).glob(f"trial-{trial}-*.md"):
        files.remove(file, expected=file.read_bytes())


def _hooks_fault(state: WiringState, fact: str) -> str | None:
    from pipeline.memory.brief import BRIEF_MARKER

    reply = f'Done. <remember type="user">{fact}</remember>'
    said = {"extra": {"assistant_response": reply}} if state.agent == "hermes" else {"last_assistant_message": reply}
    try:
        with tempfile.TemporaryDirectory() as folder:
            stop, start = (_run(state.commands[hook], folder, fields) for hook, fields in ((STOP, said), (START, {})))
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"a hook could not be run: {one_line(str(error), 300)}"
    brief, complaint = decode(start.stdout), one_line(decode(stop.stderr or start.stderr), 300) or "it gave no reason"
    if stop.returncode or start.returncode or BRIEF_MARKER not in brief:
        return f"the hooks failed: {complaint}"
    return None if fact in brief else f"a fact given to the stop hook was not in the next brief: {complaint}"


def _run(command: Invocation, folder: str, fields: Mapping[str, object]) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        command.words,
        input=json.dumps({"session_id": "check", "cwd": folder, **fields}).encode(),
        cwd=folder,
        env={name: os.environ[name] for name in ("HOME", "PATH") if name in os.environ},
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
    )


def _server_fault(command: Invocation) -> str | None:
    import asyncio

    from mcp import Client, MCPError, StdioServerParameters

    async def works() -> bool:
        environment = {name: str(value) for name, value in command.environment.items()}
        server = StdioServerParameters(command=command.words[0], args=command.words[1:], env=environment)
        async with asyncio.timeout(SERVER_SECONDS), Client(server) as client:
            # The agent may still run an older installation, and every release has this tool.
            return bool((await client.list_tools()).tools) and not (await client.call_tool("brief")).is_error

    try:
        return None if asyncio.run(works()) else "the MCP server's tools do not work"
    except (OSError, MCPError, ExceptionGroup):
        return "the MCP server did not answer"
