"""opencode: AGENTS.md, a plugin that runs the hooks, and the MCP server in opencode.json or opencode.jsonc."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from pipeline.agents import homes
from pipeline.agents.wiring.commands import NAME, START, STOP, Command, hook_words, instructions, server_command
from pipeline.agents.wiring.documents import JSONC, Document
from pipeline.agents.wiring.parts import Block, Part, Server, Setting, current_setting, own_words
from pipeline.vault.root import Vault

ADVICE = "Restart opencode. The plugin needs version 1.18.29 or later."

_SIGNATURE = "// Written by `vaultpipe connect`"


@dataclass
class Plugin(Part):
    hooks: dict[str, list[str]]
    purpose = "hooks"

    def add(self, text: str) -> str:
        if text.strip() and not text.startswith(_SIGNATURE):
            raise ValueError("it is not the plugin that vaultpipe wrote")
        template = Path(__file__).with_name("opencode_plugin.js").read_text(encoding="utf-8")
        return template.replace("const HOOKS = {};", f"const HOOKS = {json.dumps(self.hooks)};")

    def remove(self, text: str) -> str:
        return "" if text.startswith(_SIGNATURE) else text

    def commands(self, text: str) -> dict[str, Command]:
        found = re.search(r"(?m)^const HOOKS = (\{.*\});$", text)
        return {hook: Command(words, {}) for hook, words in json.loads(found[1] if found else "{}").items()}


@dataclass
class Listed(Setting):
    value: str

    def add(self, text: str) -> str:
        document = Document(text, self.syntax)
        if self.value not in map(document.get, document.items(self.keys)):
            document.append(self.keys, self.value)
        return document.text

    def remove(self, text: str) -> str:
        document = Document(text, self.syntax)
        for place in reversed(document.items(self.keys)):
            if document.get(place) == self.value:
                document.delete(place)
        return document.text


def parts(vault: Vault) -> list[Part]:
    home, usual = homes.home("opencode"), homes.instruction_files("opencode")[0]
    extra, plain, commented = home / f"{NAME}.md", home / "opencode.json", home / "opencode.jsonc"
    config = commented if commented.exists() else plain
    # Version 1 reads Claude Code's instructions only while it has no AGENTS.md, so making one would cut them off.
    beside = not usual.exists() and bool(own_words(Path.home() / ".claude/CLAUDE.md"))
    # A list in the file that wins could hide the list in the other, so ours joins the list that is there.
    listing = next((file for file in (commented, plain) if current_setting(file, JSONC, "instructions")), config)
    words, environment = server_command(vault)
    server = {"type": "local", "command": words, "environment": environment, "enabled": True}
    return [
        Block(usual, instructions(vault), wanted=not beside),
        Block(extra, instructions(vault), wanted=beside),
        Plugin(home / f"plugins/{NAME}.js", {hook: hook_words(vault, "opencode", hook) for hook in (START, STOP)}),
        *(
            Listed(file, JSONC, ("instructions",), str(extra), wanted=beside and file == listing)
            for file in (plain, commented)
        ),
        *(Server(file, JSONC, ("mcp",), server, wanted=file == config) for file in (plain, commented)),
    ]


def obstacle() -> str | None:
    return None
