"""`vaultpipe hook NAME`: called by agents with their JSON on standard input.

An agent waits for its hooks, and takes exit code 2 as an order to keep working. So a hook imports only what it is about
to use, takes no lock, and exits 0 whatever happens. Each is a module whose `answer(call)` gives what to print.
"""

import gc
import json
import os
import select
from contextlib import suppress
from importlib import import_module
from typing import Any

from pipeline.interfaces.hooks.call import Call
from pipeline.text.encoding import decode

HOOKS = {"session-start": "start", "prompt": "prompt", "stop": "stop", "guard": "guard"}
"""The module of each."""

_INPUT_WAIT_SECONDS = 2


def main(event: str, agent: str | None = None, vault: str | None = None, server: str | None = None) -> None:
    gc.disable()  # The process is short, and collecting would only walk the list of facts again and again.
    try:
        if event not in HOOKS:
            raise ValueError(f"usage: vaultpipe hook {'|'.join(HOOKS)} [--agent NAME]")
        call = Call(_payload(), agent, vault)
        if event != "guard" and call.is_housekeeping:
            printed = ""
        elif server:
            printed = import_module(f"{__name__}.remote").answer(call, event, server)
        else:
            printed = import_module(f"{__name__}.{HOOKS[event]}").answer(call)
        if printed:
            with open(1, "wb", closefd=False) as output:
                output.write(f"{printed}\n".encode(errors="replace"))
        if call.failure:
            raise call.failure
    except Exception as error:  # noqa: BLE001 - no fault of ours may disturb the agent's session
        from pipeline.text.markup import one_line

        with suppress(OSError):
            os.write(2, f"vaultpipe hook: {one_line(str(error) or repr(error), 500)}\n".encode(errors="replace"))
    gc.freeze()  # Nor is there any need to as it ends.
    gc.enable()


def _payload() -> dict[str, Any]:
    """Empty for anything but a JSON object. A caller that leaves the pipe open is not waited for."""
    data = bytearray()
    while not os.isatty(0) and select.select([0], [], [], _INPUT_WAIT_SECONDS)[0] and (chunk := os.read(0, 1 << 20)):
        data += chunk
    try:
        found = json.loads(decode(bytes(data)), strict=False)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
