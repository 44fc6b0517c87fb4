"""What `connect` puts in each agent's files. Each part is a pair of pure functions on a file's text: add and remove."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.agents import homes
from pipeline.agents.server import Server
from pipeline.agents.wiring.syntaxes import JSON, JSONC, TOML, YAML, Keys, SettingsText, Syntax
from pipeline.text.encoding import decode, fingerprint
from pipeline.vault import files, layout
from pipeline.vault.blocks import find_block, with_block
from pipeline.vault.errors import VaultError
from pipeline.vault.machine import PYTHON_ARGUMENTS, app_folders, command_line
from pipeline.vault.root import Vault

NAME = "vaultpipe"
START, GUARD, STOP = "session-start", "guard", "stop"
HOOKS = (START, "prompt", GUARD, STOP)
TIMEOUT_SECONDS = 10

GRANTED_TOOLS = ("brief", "search", "read", "gate", "list_handoffs", "list_conflicts", "handoff", "remember")
"""What our instructions need. Not `edit` and `conflicts`, which change notes, nor `drop`, which has links fetched."""
GRANTS = "granted"
"""The record of the permissions that we added to a file."""

_CLAUDES_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop")
# Hermes's `on_session_start` cannot add context. It runs both hooks of `pre_llm_call`, in order, and keeps both texts.
_HERMES_EVENTS = ("pre_llm_call", "pre_llm_call", "pre_tool_call", "post_llm_call")
_FILE_TOOLS = {
    "claude": "Edit|Write|MultiEdit|NotebookEdit|Read|Grep",
    "codex": "apply_patch",
    "hermes": "write_file|patch|read_file|search_files|terminal",
}

# An agent started from a desktop has none of the shell's variables, yet must find the same cache and state.
_CARRIED_FOLDERS = ("VAULTPIPE_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME")
_MODEL_FOLDERS = ("HF_HOME", "HF_HUB_CACHE")

# Hermes drops the whole file if a phrase looks like an injection to it, so the wording is plain.
_INSTRUCTIONS = """\
## Shared vault

The user keeps one Markdown vault for all their agents, {where}.

- A session starts with a brief from it. If yours did not, call the vaultpipe MCP tool `brief`.
- Reach the vault through the vaultpipe MCP tools, not through its files: `search` finds passages, and `read` opens a \
note. Its rules are in `{context}/MyContext.md`. Where a note names a `vaultpipe` command, use the tool for it.
- Edit by line and never rewrite a whole file. Never resolve a sync conflict unasked.
- Keep secrets out of the vault. Leave alone notes with `private: true` and paths listed as private in `vaultpipe.toml`.
- Write absolute dates, as YYYY-MM-DD.
- To keep a lasting fact, write `<remember>the fact</remember>` in your reply, outside code. \
`<remember pin>` is for a rule that every session needs.
- Facts are shown with an `[id]`. To correct one, write `<remember supersedes="id">the new fact</remember>`.
- Before stopping in mid-task, call `handoff`."""

_BLOCK = "instructions"
_SIGNATURE = "// Written by `vaultpipe connect`"


Target = Vault | Server
"""The vault, or the server that has it."""


class Hook(NamedTuple):
    event: str
    words: list[str]
    """Empty for a hook that is not wanted."""
    matcher: str | None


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

    def is_current(self, text: str) -> bool:
        """Whether the file has what this version writes, be it for another installation."""
        return self.add(text) == text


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
    instructions: str
    instructs = False

    def add(self, text: str) -> str:
        if text.strip() and not text.startswith(_SIGNATURE):
            raise ValueError("it is not the plugin that vaultpipe wrote")
        template = Path(__file__).with_name("opencode_plugin.js").read_text(encoding="utf-8")
        filled = f"const HOOKS = {json.dumps(self.hooks)};\nconst INSTRUCTIONS = {json.dumps(self.instructions)};"
        return template.replace('const HOOKS = {};\nconst INSTRUCTIONS = "";', filled)

    def remove(self, text: str) -> str:
        return "" if text.startswith(_SIGNATURE) else text

    def commands(self, text: str) -> dict[str, Invocation]:
        found = re.search(r"(?m)^const HOOKS = (\{.*\});$", text)
        return {hook: Invocation(words, {}) for hook, words in json.loads(found[1] if found else "{}").items()}

    def is_current(self, text: str) -> bool:
        hooks = {hook: command.words for hook, command in self.commands(text).items()}
        return replace(self, hooks=hooks).add("") == text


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
    events: dict[str, Hook]
    grouped: bool = True
    """Claude Code and Codex list groups of handlers; Hermes lists handlers."""
    instructs = False

    def _add(self, document: SettingsText) -> None:
        for hook, (event, words, matcher) in self.events.items():
            if not words:
                self._remove_hook(document, hook)
                continue
            # In place if it is there: Codex ties its trust in each hook to that hook's position.
            if found := next(self.places(document, hook), None):
                document.put((*found, "command"), shlex.join(words))
                if matcher and not self.grouped:
                    document.put((*found, "matcher"), matcher)
                continue
            handler = {"command": shlex.join(words), "timeout": TIMEOUT_SECONDS}
            entry = {"hooks": [{"type": "command", **handler}]} if self.grouped else handler
            document.append((*self.keys, event), {"matcher": matcher, **entry} if matcher else entry)

    def _remove(self, document: SettingsText) -> None:
        for hook in self.events:
            self._remove_hook(document, hook)

    def _remove_hook(self, document: SettingsText, hook: str) -> None:
        while found := next(self.places(document, hook), None):
            alone_in_group = self.grouped and len(document.get(found[:-1])) == 1
            document.delete(found[:-2] if alone_in_group else found)

    def commands(self, text: str) -> dict[str, Invocation]:
        document = SettingsText(text, self.syntax)
        return {
            hook: Invocation(shlex.split(document.get((*found, "command"))), {})
            for hook in self.events
            for found in self.places(document, hook)
        }

    def is_current(self, text: str) -> bool:
        document = SettingsText(text, self.syntax)
        return self.commands(text).keys() == {hook for hook, event in self.events.items() if event.words} and all(
            document.get((*found, "matcher")) == event.matcher
            for hook, event in self.events.items()
            if event.matcher and not self.grouped
            for found in self.places(document, hook)
        )

    def _containers(self) -> list[Keys]:
        return [self.keys, *((*self.keys, hook.event) for hook in self.events.values())]

    def places(self, document: SettingsText, hook: str) -> Iterator[Keys]:
        """Of the handlers that run this hook of ours."""
        places = document.items((*self.keys, self.events[hook].event))
        if self.grouped:
            places = [place for group in places for place in document.items((*group, "hooks"))]
        return (place for place in places if _runs_our_hook(document.get((*place, "command")), hook))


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

    def is_current(self, text: str) -> bool:
        return True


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
class Listed(Setting):
    """Values in a list. Nothing marks them as ours, so the person may have had some of them before."""

    values: list[str]
    ours: list[str]
    """Those that we put there, and may take out."""
    instructs = False

    def missing(self, text: str) -> list[str]:
        document = SettingsText(text, self.syntax)
        return [value for value in self.values if value not in map(document.get, document.items(self.keys))]

    def _add(self, document: SettingsText) -> None:
        for value in self.missing(document.text):
            document.append(self.keys, value)

    def _remove(self, document: SettingsText) -> None:
        for place in reversed(document.items(self.keys)):
            if document.get(place) in self.ours:
                document.delete(place)

    def _containers(self) -> list[Keys]:
        return [self.keys[:depth] for depth in range(1, len(self.keys) + 1)]


def records_of(path: Path) -> Path:
    """The folder of a file's backups: not beside it, where a dotfiles repository would pick up the keys in it."""
    return app_folders().state / "agent-backups" / fingerprint(os.fsencode(os.path.realpath(path)), 12)


def parts_of(target: Target, agent: str) -> list[WiringPart]:
    makers = {"claude": _claude_parts, "codex": _codex_parts, "hermes": _hermes_parts, "opencode": _opencode_parts}
    return makers[agent](target)


def _claude_parts(target: Target) -> list[WiringPart]:
    """CLAUDE.md, hooks and permissions in settings.json, and the MCP server in .claude.json."""
    settings, tools = homes.home("claude") / "settings.json", [f"mcp__{NAME}__{tool}" for tool in GRANTED_TOOLS]
    granted = decode(files.read(records_of(settings) / GRANTS) or b"").split()
    return [
        Instructions(homes.instruction_files("claude")[0], _instructions(target)),
        HookEntries(settings, JSON, ("hooks",), _events(target, "claude")),
        Listed(settings, JSON, ("permissions", "allow"), tools, granted),
        ServerEntry(
            homes.claude_state_file(), JSON, ("mcpServers",), {"type": "stdio", **_server_entry(target, "claude")}
        ),
    ]


def _codex_parts(target: Target) -> list[WiringPart]:
    """AGENTS.md or the file that overrides it, hooks.json, and the MCP server in config.toml."""
    usual, override = homes.instruction_files("codex")
    config, hooks_file = homes.home("codex") / "config.toml", homes.home("codex") / "hooks.json"
    overridden = bool(_own_words(override))
    # Codex warns when hooks stand in both files. `hooks.state` is only its record of trust.
    tables = current_setting(config, TOML, "hooks")
    in_config = isinstance(tables, dict) and bool(tables.keys() - {"state"}) and not hooks_file.exists()
    return [
        Instructions(usual, _instructions(target), wanted=not overridden),
        Instructions(override, _instructions(target), wanted=overridden),
        HookEntries(hooks_file, JSON, ("hooks",), _events(target, "codex"), wanted=not in_config),
        HookEntries(config, TOML, ("hooks",), _events(target, "codex"), wanted=in_config),
        ServerEntry(config, TOML, ("mcp_servers",), _server_entry(target, "codex")),
    ]


def _hermes_parts(target: Target) -> list[WiringPart]:
    """SOUL.md, and hooks and the MCP server in config.yaml."""
    soul, config = homes.instruction_files("hermes")[0], homes.home("hermes") / "config.yaml"
    # A SOUL.md of our making would replace Hermes's default persona. It writes that file at its first start,
    # which is no reason to move a block that works where it is.
    hint = str(current_setting(config, YAML, "agent", "environment_hint"))
    in_soul = bool(_own_words(soul)) and not find_block(hint, _BLOCK)
    return [
        Instructions(soul, _instructions(target), wanted=in_soul),
        Hint(config, YAML, ("agent", "environment_hint"), _instructions(target), wanted=not in_soul),
        HookEntries(config, YAML, ("hooks",), _events(target, "hermes", _HERMES_EVENTS), grouped=False),
        ServerEntry(config, YAML, ("mcp_servers",), _server_entry(target, "hermes")),
    ]


def _opencode_parts(target: Target) -> list[WiringPart]:
    """AGENTS.md, a plugin that runs the hooks, and the MCP server in opencode.json or opencode.jsonc."""
    home, usual = homes.home("opencode"), homes.instruction_files("opencode")[0]
    extra, plain, commented = home / f"{NAME}.md", home / "opencode.json", home / "opencode.jsonc"
    config = commented if commented.exists() else plain
    # Version 1 reads Claude Code's instructions only while it has no AGENTS.md, so making one would cut them off.
    # The plugin then adds ours, unless that file has them too.
    beside = not usual.exists() and bool(_own_words(Path.home() / ".claude/CLAUDE.md"))
    words, environment = _server_command(target, "opencode")
    server = {"type": "local", "command": words, "environment": environment, "enabled": True}
    hooks = {hook: _hook_words(target, "opencode", hook) for hook in HOOKS}
    return [
        Instructions(usual, _instructions(target), wanted=not beside),
        Plugin(home / f"plugins/{NAME}.js", hooks, _instructions(target)),
        # Where 0.1.0 put them in that case.
        Instructions(extra, "", wanted=False),
        *(Listed(file, JSONC, ("instructions",), [], [str(extra)], wanted=False) for file in (plain, commented)),
        *(ServerEntry(file, JSONC, ("mcp",), server, wanted=file == config) for file in (plain, commented)),
    ]


def obstacle(agent: str) -> str | None:
    """A setting of the person's own that keeps the wiring from working."""
    settings, config = homes.home("claude") / "settings.json", homes.home("codex") / "config.toml"
    if agent == "claude" and current_setting(settings, JSON, "disableAllHooks"):
        return f"`disableAllHooks` in {settings} turns the hooks off"
    switches = (current_setting(config, TOML, "features", name) for name in ("hooks", "codex_hooks"))
    if agent == "codex" and any(switch is False for switch in switches):
        return f"[features] in {config} turns the hooks off"
    return None


def _events(target: Target, agent: str, names: tuple[str, ...] = _CLAUDES_EVENTS) -> dict[str, Hook]:
    return {
        hook: Hook(event, _hook_words(target, agent, hook), _FILE_TOOLS[agent] if hook == GUARD else None)
        for hook, event in zip(HOOKS, names, strict=True)
    }


def _hook_words(target: Target, agent: str, hook: str) -> list[str]:
    # A client has no files to guard. opencode's plugin asks all the same, and is let through at once.
    if hook == GUARD and isinstance(target, Server) and agent != "opencode":
        return []
    settings = [f"{name}={value}" for name, value in _environment(_CARRIED_FOLDERS).items()]
    return [*(["/usr/bin/env", *settings] if settings else []), *_command(target, "hook", hook, "--agent", agent)]


def _server_command(target: Target, agent: str) -> Invocation:
    """It is told the agent's name, since Hermes gives none of its own."""
    return Invocation(_command(target, "mcp", "--agent", agent), _environment((*_CARRIED_FOLDERS, *_MODEL_FOLDERS)))


def _server_entry(target: Target, agent: str) -> dict[str, object]:
    """In the shape that all but opencode take."""
    (program, *arguments), environment = _server_command(target, agent)
    return {"command": program, "args": arguments, "env": environment}


def _instructions(target: Target) -> str:
    where = "on another machine" if isinstance(target, Server) else f"at `{target.root}`"
    return _INSTRUCTIONS.format(where=where, context=layout.CONTEXT)


def _command(target: Target, *arguments: str) -> list[str]:
    if isinstance(target, Server):
        return [*command_line(), *arguments, "--server", target.url]
    words = [*command_line(), "--vault", str(target.root), *arguments]
    if re.search("[\x00-\x1f\ud800-\udfff]", "".join(words)):
        raise VaultError(f"agents cannot be given {str(target.root)!r}: it has a control character or is not UTF-8")
    return words


def _environment(folders: tuple[str, ...]) -> dict[str, str]:
    carried = {name: os.path.abspath(os.path.expanduser(os.environ[name])) for name in folders if os.environ.get(name)}
    if machine := os.environ.get("VAULTPIPE_MACHINE"):
        carried["VAULTPIPE_MACHINE"] = machine
    return carried


def _runs_our_hook(command: object, hook: str) -> bool:
    """Whether a command line does nothing but run this hook of ours, from whichever installation."""
    try:
        words = shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return False
    program = without_environment(words)
    ours = program[1:4] == PYTHON_ARGUMENTS or os.path.basename("".join(program[:1])) == NAME
    runs_more = any(word in ("&&", "||", "|", "&") or word.endswith(";") for word in words)
    return ours and "hook" in program and hook in program[program.index("hook") :] and not runs_more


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


def current_setting(path: Path, syntax: Syntax, *keys: str) -> Any:
    """None also for a broken file, which is reported when it is edited."""
    with suppress(OSError, ValueError):
        return SettingsText(decode(files.read(path) or b""), syntax).get(keys)
    return None
