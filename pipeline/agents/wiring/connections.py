"""What `connect`, `disconnect` and `doctor` ask about an agent's wiring."""

import os
import shutil
from typing import Any, Literal, NamedTuple, Protocol

from pipeline.agents import homes
from pipeline.agents.wiring import claude, codex, hermes, opencode
from pipeline.agents.wiring.changes import Change, plan
from pipeline.agents.wiring.commands import START, STOP, Command, without_environment
from pipeline.agents.wiring.parts import Block, Part, Setting
from pipeline.text.encoding import decode, unix_lines
from pipeline.vault import files
from pipeline.vault.root import Vault


class Wiring(Protocol):
    ADVICE: str
    """What the person must still approve."""

    def parts(self, vault: Vault) -> list[Part]: ...

    def obstacle(self) -> str | None:
        """A setting of the person's own that keeps the wiring from working."""


WIRINGS: dict[str, Wiring] = {"claude": claude, "codex": codex, "hermes": hermes, "opencode": opencode}


class WiringState(NamedTuple):
    agent: str
    status: Literal["connected", "not connected", "broken"]
    problems: list[str]
    commands: dict[str, Command]
    """As configured: by hook, and under `mcp`."""


def installed() -> list[str]:
    return list(filter(homes.is_installed, homes.AGENTS))


def connecting(vault: Vault, agent: str) -> list[Change]:
    return plan(WIRINGS[agent].parts(vault), connecting=True)


def disconnecting(vault: Vault, agent: str, staying: list[str]) -> list[Change]:
    """An instruction file that is linked to one of an agent that stays connected keeps its block."""
    connected = [other for other in staying if wiring_state(vault, other).commands]
    shared = {os.path.realpath(part.path) for other in connected for part in WIRINGS[other].parts(vault) if part.wanted}
    parts = [part for part in WIRINGS[agent].parts(vault) if os.path.realpath(part.path) not in shared]
    return plan(parts, connecting=False)


def as_data(vault: Vault, agent: str) -> dict[str, Any]:
    """Each file's entries: `merge` into settings, `append` to instructions, or the whole `text` of a file."""
    texts: dict[str, tuple[Part, str]] = {}
    for part in WIRINGS[agent].parts(vault):
        if part.wanted:
            texts[str(part.path)] = part, part.add(texts.get(str(part.path), (part, ""))[1])
    entries = [
        {"path": path, "format": part.syntax.name, "merge": part.syntax.load(text)}
        if isinstance(part, Setting)
        else {"path": path, "append" if isinstance(part, Block) else "text": text}
        for path, (part, text) in texts.items()
    ]
    return {"files": entries, "then": WIRINGS[agent].ADVICE}


def wiring_states(vault: Vault) -> list[WiringState]:
    """The state of each installed agent. Only reads files; `vaultpipe connect` mends what is `broken`."""
    return [wiring_state(vault, agent) for agent in installed()]


def wiring_state(vault: Vault, agent: str) -> WiringState:
    commands: dict[str, Command] = {}
    problems, has_any = [], False
    for part in WIRINGS[agent].parts(vault):
        try:
            text = unix_lines(decode(files.read(part.path) or b""))
            present = part.remove(text) != text
            commands |= part.commands(text)
        except (OSError, ValueError):
            problems.append(f"{part.path} cannot be read or parsed")
            continue
        has_any |= present
        if part.wanted and not present and part.purpose == "instructions":
            problems.append(f"{part.path} lacks the instructions")
    if not has_any:
        return WiringState(agent, "not connected", [], {})
    faults = (_fault(vault, name, commands.get(name)) for name in (START, STOP, "mcp"))
    problems = list(dict.fromkeys(filter(None, [*problems, *faults, WIRINGS[agent].obstacle()])))
    return WiringState(agent, "broken" if problems else "connected", problems, commands)


def _fault(vault: Vault, name: str, command: Command | None) -> str | None:
    if command is None:
        return "the MCP server is missing or switched off" if name == "mcp" else f"the {name} hook is missing"
    program, *arguments = without_environment(command.words) or [""]
    if not shutil.which(program):
        return f"it runs {program}, which is not there"
    named = arguments[arguments.index("--vault") + 1] if "--vault" in arguments[:-1] else str(vault.root)
    return None if os.path.realpath(named) == os.path.realpath(vault.root) else f"it uses another vault, {named}"
