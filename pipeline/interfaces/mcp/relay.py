"""The tools of a machine without the vault. It lists them itself, so an agent can start while the server is down."""

import functools
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mcp.server.mcpserver.exceptions import ToolError

from pipeline.agents.server import FOLDER_HEADER, Server, Unavailable
from pipeline.interfaces.mcp.tools import Tools
from pipeline.memory.workplace import description

_CALL_SECONDS = 50
"""Codex gives up after 60."""


class Relay(Tools):
    def __init__(self, address: str, folder: Path, agent: str | None = None) -> None:
        self._address, self._working_in, self._named = Server(address).url, folder, agent

    def close(self) -> None:
        """It keeps nothing between calls, not even the token, so it recovers by itself."""

    def guarded(self, tool: Callable[..., str]) -> Callable[..., str]:
        @functools.wraps(tool)
        def call(**arguments: Any) -> str:
            agent = self._agent(arguments.pop("ctx")) if "ctx" in arguments else ""
            params = {"name": tool.__name__, "arguments": arguments}
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            outcome = "Nothing was done. Try again later; a fact in a <remember> tag is kept until then"
            with closing(Server(self._address)) as server:
                try:
                    server.hello()  # A silent server is found out in seconds, where a call may rightly take long.
                    server.deliver_if_it_can()
                    outcome = "The call may have been carried out all the same"
                    headers = {FOLDER_HEADER: description(self._working_in)}
                    answer = server.post(f"mcp?agent={quote(agent)}", request, _CALL_SECONDS, headers)
                except Unavailable as error:
                    raise ToolError(f"The vault is unavailable: {error.reason}. {outcome}.") from error
            if "result" not in answer:
                raise ToolError(f"The server did not take the call: {answer.get('error')}")
            text = "\n".join(part["text"] for part in answer["result"]["content"])
            if answer["result"].get("isError"):
                raise ToolError(text.removeprefix(f"Error executing tool {tool.__name__}: "))
            return text

        return call
