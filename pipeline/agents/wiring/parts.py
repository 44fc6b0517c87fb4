"""What `connect` puts in each agent's files. Each part is a pair of pure functions on a file's text: add and remove."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.agents import homes
from pipeline.agents.wiring.syntaxes import JSON, JSONC, TOML, YAML, Keys, SettingsText, Syntax
from pipeline.text.encoding import decode
from pipeline.vault import files, layout
from pipeline.vault.blocks import find_block, with_block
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

- Start at `{root}/{context}/MyContext.md`. Read the rest on demand.
- Search it with the vaultpipe MCP tools. Without them, run `{command} search QUESTION`.
- Edit by line and never rewrite a whole file. Re-read a file just before writing to it.
- Never resolve a sync conflict unasked.
- Keep secrets out of the vault. Leave alone notes with `private: true` and paths listed as private in `vaultpipe.toml`.
- Write absolute dates, as YYYY-MM-DD.
- To keep a lasting fact, write `<remember>the fact</remember>` in your reply, outside code.
- Before stopping in mid-task, leave a handoff, with the MCP tool or `{command} handoff`."""

_Events = dict[str, tuple[str, list[str]]]
"""For each of our hooks, the agent's name for the event and the words of the command."""

_BLOCK = "instructions"
_SIGNATURE = "// Written by `vaultpipe connect`"


class Invocation(NamedTuple):
    words: list[str]
    environment: dict[str, str]


@dataclass
class WiringPart:
    """Its methods raise ValueError for a file that they cannot make sense of."""

    path: Path
    wanted: bool = field(default=True, kw_only=True)
    """False for a place where the entry may have been put earlier, and no longer belongs."""
    instructs = True
    """Whether it gives the agent our instructions, as opposed to a command."""

    def add(self, text: str) -> str:
        raise NotImplementedError

    def remove(self, text: str) -> str:
        raise NotImplementedError

    def keep_empty(self, original: str, text: str) -> str:
        """Put back the empty tables and lists that the person had, and that went with our entry."""
        return text

    def commands(self, text: str) -> dict[str, Invocation]:
        """What the file now tells the agent to run: by hook, or under `mcp`."""
        return {}


@dataclass
class Instructions(WiringPart):
    content: str

    def add(self, text: str) -> str:
        return with_block(text, _BLOCK, self.content)

    def remove(self, text: str) -> str:
        return _without_block(text)


@dataclass
class Plugin(WiringPart):
    hooks: dict[str, list[str]]
    instructs = False

    def add(self, text: str) -> str:
        if text.strip() and not text.startswith(_SIGNATURE):
            raise ValueError("it is not the plugin that vaultpipe wrote")
        template = Path(__file__).with_name("opencode_plugin.js").read_text(encoding="utf-8")
        return template.replace("const HOOKS = {};", f"const HOOKS = {json.dumps(self.hooks)};")

    def remove(self, text: str) -> str:
        return "" if text.startswith(_SIGNATURE) else text

    def commands(self, text: str) -> dict[str, Invocation]:
        found = re.search(r"(?m)^const HOOKS = (\{.*\});$", text)
        return {hook: Invocation(words, {}) for hook, words in json.loads(found[1] if found else "{}").items()}


@dataclass
class Setting(WiringPart):
    syntax: Syntax
    keys: Keys

    def add(self, text: str) -> str:
        self._add(document := SettingsText(text, self.syntax))
        return document.text

    def remove(self, text: str) -> str:
        self._remove(document := SettingsText(text, self.syntax))
        return document.text

    def keep_empty(self, original: str, text: str) -> str:
        before, document = SettingsText(original, self.syntax), SettingsText(text, self.syntax)
        for place in self._containers():
            if before.get(place) in ({}, []) and document.get(place) is None:
                document.put(place, before.get(place))
        return document.text

    def _add(self, document: SettingsText) -> None:
        raise NotImplementedError

    def _remove(self, document: SettingsText) -> None:
        raise NotImplementedError

    def _containers(self) -> list[Keys]:
        return [self.keys]


@dataclass
class HookEntries(Setting):
    events: _Events
    grouped: bool = True
    """Claude Code and Codex list groups of handlers; Hermes lists handlers."""
    instructs = False

    def _add(self, document: SettingsText) -> None:
        for event, words in self.events.values():
            # In place if it is there: Codex ties its trust in each hook to that hook's position.
            if found := next(self._ours(document, event), None):
                document.put((*found, "command"), shlex.join(words))
                continue
            handler = {"command": shlex.join(words), "timeout": TIMEOUT_SECONDS}
            entry = {"hooks": [{"type": "command", **handler}]} if self.grouped else handler
            document.append((*self.keys, event), entry)

    def _remove(self, document: SettingsText) -> None:
        for event, _ in self.events.values():
            while found := next(self._ours(document, event), None):
                alone_in_group = self.grouped and len(document.get(found[:-1])) == 1
                document.delete(found[:-2] if alone_in_group else found)

    def commands(self, text: str) -> dict[str, Invocation]:
        document = SettingsText(text, self.syntax)
        return {
            hook: Invocation(shlex.split(document.get((*found, "command"))), {})
            for hook, (event, _) in self.events.items()
            for found in self._ours(document, event)
        }

    def _containers(self) -> list[Keys]:
        return [self.keys, *((*self.keys, event) for event, _ in self.events.values())]

    def _ours(self, document: SettingsText, event: str) -> Iterator[Keys]:
        places = document.items((*self.keys, event))
        if self.grouped:
            places = [place for group in places for place in document.items((*group, "hooks"))]
        return (place for place in places if _is_our_hook(document.get((*place, "command"))))


@dataclass
class ServerEntry(Setting):
    """Keys that the person added to our entry, such as a time limit or a variable, are kept."""

    entry: dict[str, Any]
    instructs = False

    def _add(self, document: SettingsText) -> None:
        place = (*self.keys, NAME)
        entry = {key: value for key, value in self.entry.items() if value != {}}
        if document.get(place) is None:
            document.put(place, entry)
        for key, value in entry.items():
            if isinstance(value, dict):
                for name, setting in value.items():
                    document.put((*place, key, name), setting)
            else:
                document.put((*place, key), value)

    def _remove(self, document: SettingsText) -> None:
        if document.get((*self.keys, NAME)) is not None:
            document.delete((*self.keys, NAME))

    def commands(self, text: str) -> dict[str, Invocation]:
        entry = SettingsText(text, self.syntax).get((*self.keys, NAME))
        if not isinstance(entry, dict) or not entry.get("command") or entry.get("enabled") is False:
            return {}
        command = entry["command"]
        words = command if isinstance(command, list) else [command, *(entry.get("args") or [])]
        return {"mcp": Invocation(list(map(str, words)), entry.get("env") or entry.get("environment") or {})}


@dataclass
class Hint(Setting):
    """The marked block inside a text setting."""

    content: str

    def _add(self, document: SettingsText) -> None:
        document.put(self.keys, with_block(str(document.get(self.keys) or ""), _BLOCK, self.content).rstrip())

    def _remove(self, document: SettingsText) -> None:
        hint = str(document.get(self.keys) or "")
        if (rest := _without_block(hint)) != hint:
            if rest:
                document.put(self.keys, rest.rstrip("\n"))
            else:
                document.delete(self.keys)


@dataclass
class ListedFile(Setting):
    value: str

    def _add(self, document: SettingsText) -> None:
        if self.value not in map(document.get, document.items(self.keys)):
            document.append(self.keys, self.value)

    def _remove(self, document: SettingsText) -> None:
        for place in reversed(document.items(self.keys)):
            if document.get(place) == self.value:
                document.delete(place)


def parts_of(vault: Vault, agent: str) -> list[WiringPart]:
    makers = {"claude": _claude_parts, "codex": _codex_parts, "hermes": _hermes_parts, "opencode": _opencode_parts}
    return makers[agent](vault)


def _claude_parts(vault: Vault) -> list[WiringPart]:
    """CLAUDE.md, hooks in settings.json, and the MCP server in .claude.json."""
    return [
        Instructions(homes.instruction_files("claude")[0], _instructions(vault)),
        HookEntries(homes.home("claude") / "settings.json", JSON, ("hooks",), _events(vault, "claude")),
        ServerEntry(homes.claude_state_file(), JSON, ("mcpServers",), {"type": "stdio", **_server_entry(vault)}),
    ]


def _codex_parts(vault: Vault) -> list[WiringPart]:
    """AGENTS.md or the file that overrides it, hooks.json, and the MCP server in config.toml."""
    usual, override = homes.instruction_files("codex")
    config, hooks_file = homes.home("codex") / "config.toml", homes.home("codex") / "hooks.json"
    overridden = bool(_own_words(override))
    # Codex warns when hooks stand in both files. `hooks.state` is only its record of trust.
    tables = _current_setting(config, TOML, "hooks")
    in_config = isinstance(tables, dict) and bool(tables.keys() - {"state"}) and not hooks_file.exists()
    return [
        Instructions(usual, _instructions(vault), wanted=not overridden),
        Instructions(override, _instructions(vault), wanted=overridden),
        HookEntries(hooks_file, JSON, ("hooks",), _events(vault, "codex"), wanted=not in_config),
        HookEntries(config, TOML, ("hooks",), _events(vault, "codex"), wanted=in_config),
        ServerEntry(config, TOML, ("mcp_servers",), _server_entry(vault)),
    ]


def _hermes_parts(vault: Vault) -> list[WiringPart]:
    """SOUL.md, and hooks and the MCP server in config.yaml."""
    soul, config = homes.instruction_files("hermes")[0], homes.home("hermes") / "config.yaml"
    # A SOUL.md of our making would replace Hermes's default persona.
    has_soul = bool(_own_words(soul))
    # `on_session_start` cannot add context, so the brief goes with the first call to the model.
    events = _events(vault, "hermes", "pre_llm_call", "post_llm_call")
    return [
        Instructions(soul, _instructions(vault), wanted=has_soul),
        Hint(config, YAML, ("agent", "environment_hint"), _instructions(vault), wanted=not has_soul),
        HookEntries(config, YAML, ("hooks",), events, grouped=False),
        ServerEntry(config, YAML, ("mcp_servers",), _server_entry(vault)),
    ]


def _opencode_parts(vault: Vault) -> list[WiringPart]:
    """AGENTS.md, a plugin that runs the hooks, and the MCP server in opencode.json or opencode.jsonc."""
    home, usual = homes.home("opencode"), homes.instruction_files("opencode")[0]
    extra, plain, commented = home / f"{NAME}.md", home / "opencode.json", home / "opencode.jsonc"
    config = commented if commented.exists() else plain
    # Version 1 reads Claude Code's instructions only while it has no AGENTS.md, so making one would cut them off.
    beside = not usual.exists() and bool(_own_words(Path.home() / ".claude/CLAUDE.md"))
    # A list in the file that wins could hide the list in the other, so ours joins the list that is there.
    listing = next((file for file in (commented, plain) if _current_setting(file, JSONC, "instructions")), config)
    words, environment = _server_command(vault)
    server = {"type": "local", "command": words, "environment": environment, "enabled": True}
    return [
        Instructions(usual, _instructions(vault), wanted=not beside),
        Instructions(extra, _instructions(vault), wanted=beside),
        Plugin(home / f"plugins/{NAME}.js", {hook: _hook_words(vault, "opencode", hook) for hook in (START, STOP)}),
        *(
            ListedFile(file, JSONC, ("instructions",), str(extra), wanted=beside and file == listing)
            for file in (plain, commented)
        ),
        *(ServerEntry(file, JSONC, ("mcp",), server, wanted=file == config) for file in (plain, commented)),
    ]


def obstacle(agent: str) -> str | None:
    """A setting of the person's own that keeps the wiring from working."""
    settings, config = homes.home("claude") / "settings.json", homes.home("codex") / "config.toml"
    if agent == "claude" and _current_setting(settings, JSON, "disableAllHooks"):
        return f"`disableAllHooks` in {settings} turns the hooks off"
    switches = (_current_setting(config, TOML, "features", name) for name in ("hooks", "codex_hooks"))
    if agent == "codex" and any(switch is False for switch in switches):
        return f"[features] in {config} turns the hooks off"
    return None


def _events(vault: Vault, agent: str, start: str = "SessionStart", stop: str = "Stop") -> _Events:
    return {hook: (event, _hook_words(vault, agent, hook)) for hook, event in ((START, start), (STOP, stop))}


def _hook_words(vault: Vault, agent: str, hook: str) -> list[str]:
    settings = [f"{name}={value}" for name, value in _environment(_CARRIED_FOLDERS).items()]
    return [*(["/usr/bin/env", *settings] if settings else []), *_program(vault), "hook", hook, "--agent", agent]


def _server_command(vault: Vault) -> Invocation:
    return Invocation([*_program(vault), "mcp"], _environment((*_CARRIED_FOLDERS, *_MODEL_FOLDERS)))


def _server_entry(vault: Vault) -> dict[str, object]:
    """In the shape that all but opencode take."""
    (program, *arguments), environment = _server_command(vault)
    return {"command": program, "args": arguments, "env": environment}


def _instructions(vault: Vault) -> str:
    command = shlex.join([NAME, "--vault", str(vault.root)])
    return _INSTRUCTIONS.format(root=vault.root, context=layout.CONTEXT, command=command)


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


def _is_our_hook(command: object) -> bool:
    """Whether a command line does nothing but run one of our hooks, from whichever installation."""
    try:
        words = shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return False
    program = without_environment(words)
    ours = program[1:4] == command_line()[1:] or os.path.basename("".join(program[:1])) == NAME
    runs_more = any(word in ("&&", "||", "|", "&") or word.endswith(";") for word in words)
    return ours and "hook" in program and not runs_more


def without_environment(words: list[str]) -> list[str]:
    if words[:1] != ["/usr/bin/env"]:
        return words
    return next((words[number:] for number in range(1, len(words)) if "=" not in words[number]), [])


def _without_block(text: str) -> str:
    """Also takes out the line ends that were added with the block."""
    while found := find_block(text, _BLOCK):
        before, after = text[: found.start()], text[found.end() :].removeprefix("\r").removeprefix("\n")
        text = (before[:-1] if before.endswith("\n\n") and after[:1] in ("", "\n") else before) + after
    return text


def _own_words(path: Path) -> str:
    """What a person's instruction file says apart from our block."""
    with suppress(OSError):
        return _without_block(decode(files.read(path) or b"")).strip()
    return ""


def _current_setting(path: Path, syntax: Syntax, *keys: str) -> Any:
    """None also for a broken file, which is reported when it is edited."""
    with suppress(OSError, ValueError):
        return SettingsText(decode(files.read(path) or b""), syntax).get(keys)
    return None
