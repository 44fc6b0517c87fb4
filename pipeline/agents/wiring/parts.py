"""The kinds of entry that `connect` puts in an agent's files. Each is a pair of pure functions on a file's text."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.agents.wiring.commands import NAME, TIMEOUT_SECONDS, Command, our_hook
from pipeline.agents.wiring.documents import Document, Format
from pipeline.agents.wiring.json_text import Keys
from pipeline.text.encoding import decode
from pipeline.vault import files
from pipeline.vault.blocks import find_block, with_block

BLOCK = "instructions"


@dataclass
class Part:
    """Its methods raise ValueError for a file that they cannot make sense of."""

    path: Path
    wanted: bool = field(default=True, kw_only=True)
    """False for a place where the entry may have been put earlier, and no longer belongs."""
    purpose = "instructions"

    def add(self, text: str) -> str:
        raise NotImplementedError

    def remove(self, text: str) -> str:
        raise NotImplementedError

    def keep_empty(self, original: str, text: str) -> str:
        """Put back the empty tables and lists that the person had, and that went with our entry."""
        return text

    def commands(self, text: str) -> dict[str, Command]:
        """What the file now tells the agent to run: by hook, or under `mcp`."""
        return {}


@dataclass
class Block(Part):
    content: str

    def add(self, text: str) -> str:
        return with_block(text, BLOCK, self.content)

    def remove(self, text: str) -> str:
        return without_block(text)


@dataclass
class Setting(Part):
    syntax: Format
    keys: Keys

    def keep_empty(self, original: str, text: str) -> str:
        before, document = Document(original, self.syntax), Document(text, self.syntax)
        for place in self._containers():
            if before.get(place) in ({}, []) and document.get(place) is None:
                document.put(place, before.get(place))
        return document.text

    def _containers(self) -> list[Keys]:
        return [self.keys]


@dataclass
class Hooks(Setting):
    events: dict[str, tuple[str, list[str]]]
    """For each of our hooks, the agent's name for the event and the words of the command."""
    grouped: bool = True
    """Claude Code and Codex list groups of handlers; Hermes lists handlers."""
    purpose = "hooks"

    def add(self, text: str) -> str:
        document = Document(text, self.syntax)
        for event, words in self.events.values():
            # In place if it is there: Codex ties its trust in each hook to that hook's position.
            if found := next(self._ours(document, event), None):
                document.put((*found, "command"), shlex.join(words))
                continue
            handler = {"command": shlex.join(words), "timeout": TIMEOUT_SECONDS}
            entry = {"hooks": [{"type": "command", **handler}]} if self.grouped else handler
            document.append((*self.keys, event), entry)
        return document.text

    def remove(self, text: str) -> str:
        document = Document(text, self.syntax)
        for event, _ in self.events.values():
            while found := next(self._ours(document, event), None):
                alone_in_group = self.grouped and len(document.get(found[:-1])) == 1
                document.delete(found[:-2] if alone_in_group else found)
        return document.text

    def commands(self, text: str) -> dict[str, Command]:
        document = Document(text, self.syntax)
        return {
            hook: Command(shlex.split(document.get((*found, "command"))), {})
            for hook, (event, _) in self.events.items()
            for found in self._ours(document, event)
        }

    def _containers(self) -> list[Keys]:
        return [self.keys, *((*self.keys, event) for event, _ in self.events.values())]

    def _ours(self, document: Document, event: str) -> Iterator[Keys]:
        places = document.items((*self.keys, event))
        if self.grouped:
            places = [place for group in places for place in document.items((*group, "hooks"))]
        return (place for place in places if our_hook(document.get((*place, "command"))))


@dataclass
class Server(Setting):
    """Keys that the person added to our entry, such as a time limit or a variable, are kept."""

    entry: dict[str, Any]
    purpose = "MCP server"

    def add(self, text: str) -> str:
        document, place = Document(text, self.syntax), (*self.keys, NAME)
        entry = {key: value for key, value in self.entry.items() if value != {}}
        if document.get(place) is None:
            document.put(place, entry)
        for key, value in entry.items():
            if isinstance(value, dict):
                for name, setting in value.items():
                    document.put((*place, key, name), setting)
            else:
                document.put((*place, key), value)
        return document.text

    def remove(self, text: str) -> str:
        document = Document(text, self.syntax)
        if document.get((*self.keys, NAME)) is not None:
            document.delete((*self.keys, NAME))
        return document.text

    def commands(self, text: str) -> dict[str, Command]:
        entry = Document(text, self.syntax).get((*self.keys, NAME))
        if not isinstance(entry, dict) or not entry.get("command") or entry.get("enabled") is False:
            return {}
        command = entry["command"]
        words = command if isinstance(command, list) else [command, *(entry.get("args") or [])]
        return {"mcp": Command(list(map(str, words)), entry.get("env") or entry.get("environment") or {})}


def without_block(text: str) -> str:
    """Also takes out the line ends that were added with the block."""
    while found := find_block(text, BLOCK):
        before, after = text[: found.start()], text[found.end() :].removeprefix("\r").removeprefix("\n")
        text = (before[:-1] if before.endswith("\n\n") and after[:1] in ("", "\n") else before) + after
    return text


def own_words(path: Path) -> str:
    """What a person's instruction file says apart from our block."""
    with suppress(OSError):
        return without_block(decode(files.read(path) or b"")).strip()
    return ""


def current_setting(path: Path, syntax: Format, *keys: str) -> Any:
    """None also for a broken file, which is reported when it is edited."""
    with suppress(OSError, ValueError):
        return Document(decode(files.read(path) or b""), syntax).get(keys)
    return None
