"""`vaultpipe hook session-start|stop`: called by agents with their JSON on standard input.

An agent waits for its hooks, and takes exit code 2 as an order to keep working. So a hook imports only what it is about
to use, takes no lock, and exits 0 whatever happens.
"""

import gc
import json
import os
import select
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pipeline.text.encoding import decode

if TYPE_CHECKING:
    from pipeline.vault.root import Vault

_INPUT_WAIT_SECONDS = 2
_HERMES_EVENTS = ("pre_llm_call", "post_llm_call")
_UNREADABLE = "The vault or its settings cannot be read, so nothing is shared. Tell the user to run `vaultpipe doctor`."


def main(argv: list[str]) -> int:
    gc.disable()  # The process is short, and collecting would only walk the list of facts again and again.
    try:
        event, options = _arguments(argv)
        if event not in ("session-start", "stop"):
            raise ValueError("usage: vaultpipe hook session-start|stop [--agent NAME]")
        payload = _payload()
        agent = _agent(options.get("--agent"), payload)
        (_start if event == "session-start" else _stop)(options.get("--vault"), agent, payload)
    except Exception as error:  # noqa: BLE001 - no fault of ours may disturb the agent's session
        from pipeline.text.markup import one_line

        with suppress(OSError):
            os.write(2, f"vaultpipe hook: {one_line(str(error) or repr(error), 500)}\n".encode(errors="replace"))
    gc.freeze()  # Nor is there any need to as it ends.
    gc.enable()
    return 0


def _start(vault_path: str | None, agent: str, payload: dict[str, Any]) -> None:
    if _field(payload, "is_first_turn") is False:
        return  # Hermes calls on every turn.
    from pipeline.memory.brief import BRIEF_END, BRIEF_MARKER, brief
    from pipeline.memory.facts import catch_up
    from pipeline.memory.projects import project_for
    from pipeline.vault.errors import VaultError

    vault = _vault(vault_path)
    vault.require()
    catch_up(vault)
    try:
        text = brief(vault, project_for(vault, _folder(payload), share=False), agent, in_hook=True)
    except (VaultError, OSError):
        _print(agent, f"{BRIEF_MARKER}\n{_UNREADABLE}\n{BRIEF_END}")
        raise
    _print(agent, text)


def _stop(vault_path: str | None, agent: str, payload: dict[str, Any]) -> None:
    from pipeline.memory.tags import typed_tags

    if tags := typed_tags(_reply(payload)):
        from pipeline.memory.facts import catch, catch_up

        vault = _vault(vault_path)
        catch_up(vault)
        catch(vault, tags, _folder(payload), agent)


def _reply(payload: dict[str, Any]) -> str:
    reply = _field(payload, "last_assistant_message") or _field(payload, "assistant_response")
    transcript = payload.get("transcript_path")
    if not reply and isinstance(transcript, str) and os.path.isfile(os.path.expanduser(transcript)):
        from pipeline.agents.readers import last_reply

        return last_reply(os.path.expanduser(transcript))
    return reply if isinstance(reply, str) else ""


def _print(agent: str, text: str) -> None:
    shapes = {"hermes": {"context": text}, "opencode": None}
    shape = shapes.get(agent, {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}})
    with open(1, "wb", closefd=False) as output:
        output.write(f"{json.dumps(shape, ensure_ascii=False) if shape else text}\n".encode(errors="replace"))


def _vault(path: str | None) -> "Vault":
    from pipeline.vault.root import Vault, chosen_root

    return Vault(chosen_root(path))


def _arguments(argv: list[str]) -> tuple[str, dict[str, str]]:
    """The event and the options, wherever they stand."""
    options, words = {}, []
    remaining = iter(argv)
    for word in remaining:
        name, equals, value = word.partition("=")
        if name in ("--vault", "--model", "--agent"):
            options[name] = value if equals else next(remaining, "")
        elif not word.startswith("-"):
            words.append(word)
    return "".join(words[1:2]), options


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


def _agent(named: str | None, payload: dict[str, Any]) -> str:
    if named:
        from pipeline.agents.homes import agent_named

        return agent_named(named) or named
    if payload.get("hook_event_name") in _HERMES_EVENTS:
        return "hermes"
    is_codex = "turn_id" in payload or os.path.basename(str(payload.get("transcript_path"))).startswith("rollout-")
    return "codex" if is_codex else "claude"


def _field(payload: dict[str, Any], name: str) -> Any:
    """Hermes keeps most of what it sends under `extra`."""
    extra = payload.get("extra")
    return payload.get(name, extra.get(name) if isinstance(extra, dict) else None)


def _folder(payload: dict[str, Any]) -> str:
    folder = payload.get("cwd")
    return os.path.abspath(os.path.expanduser(folder)) if folder and isinstance(folder, str) else os.getcwd()
