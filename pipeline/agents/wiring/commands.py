"""The commands and the instructions that agents are given, and how to tell them from another tool's."""

import os
import re
import shlex
from typing import NamedTuple

from pipeline.vault.errors import VaultError
from pipeline.vault.machine import command_line
from pipeline.vault.root import Vault

NAME = "vaultpipe"
START, STOP = "session-start", "stop"
TIMEOUT_SECONDS = 10

# An agent started from a desktop has none of the shell's variables, yet must find the same cache and state.
_CARRIED_FOLDERS = ("VAULTPIPE_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME")
_MODEL_FOLDERS = ("HF_HOME", "HF_HUB_CACHE")

# Hermes drops the whole file if a phrase looks like an injection to it, so the wording is plain.
_INSTRUCTIONS = """\
## Shared vault

The user keeps one Markdown vault for all their agents, at `{root}`.

- Start at `{root}/Context/MyContext.md`. Read the rest on demand.
- Search it with the vaultpipe MCP tools. Without them, run `{command} search QUESTION`.
- Edit by line and never rewrite a whole file. Re-read a file just before writing to it.
- Never resolve a sync conflict unasked.
- Keep secrets out of the vault. Leave alone notes with `private: true` and paths listed as private in `vaultpipe.toml`.
- Write absolute dates, as YYYY-MM-DD.
- To keep a lasting fact, write `<remember>the fact</remember>` in your reply, outside code.
- Before stopping in mid-task, leave a handoff, with the MCP tool or `{command} handoff`."""


class Command(NamedTuple):
    words: list[str]
    environment: dict[str, str]


def hook_words(vault: Vault, agent: str, hook: str) -> list[str]:
    settings = [f"{name}={value}" for name, value in _environment(_CARRIED_FOLDERS).items()]
    return [*(["/usr/bin/env", *settings] if settings else []), *_program(vault), "hook", hook, "--agent", agent]


def server_command(vault: Vault) -> Command:
    return Command([*_program(vault), "mcp"], _environment((*_CARRIED_FOLDERS, *_MODEL_FOLDERS)))


def server_entry(vault: Vault) -> dict[str, object]:
    """In the shape that all but opencode take."""
    (program, *arguments), environment = server_command(vault)
    return {"command": program, "args": arguments, "env": environment}


def instructions(vault: Vault) -> str:
    return _INSTRUCTIONS.format(root=vault.root, command=shlex.join([NAME, "--vault", str(vault.root)]))


def our_hook(command: object) -> list[str] | None:
    """The words of a command line that does nothing but run one of our hooks, from whichever installation."""
    try:
        words = shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return None
    program = without_environment(words)
    ours = program[1:4] == command_line()[1:] or os.path.basename("".join(program[:1])) == NAME
    runs_more = any(word in ("&&", "||", "|", "&") or word.endswith(";") for word in words)
    return words if ours and "hook" in program and not runs_more else None


def without_environment(words: list[str]) -> list[str]:
    if words[:1] != ["/usr/bin/env"]:
        return words
    return next((words[number:] for number in range(1, len(words)) if "=" not in words[number]), [])


def _program(vault: Vault) -> list[str]:
    words = [*command_line(), "--vault", str(vault.root)]
    if re.search("[\x00-\x1f\ud800-\udfff]", "".join(words)):
        raise VaultError(f"agents cannot be given {str(vault.root)!r}: it has a control character or is not UTF-8")
    return words


def _environment(folders: tuple[str, ...]) -> dict[str, str]:
    carried = {name: os.path.abspath(os.path.expanduser(os.environ[name])) for name in folders if os.environ.get(name)}
    if machine := os.environ.get("VAULTPIPE_MACHINE"):
        carried["VAULTPIPE_MACHINE"] = machine
    return carried
