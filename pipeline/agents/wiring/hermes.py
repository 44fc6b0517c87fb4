"""Hermes: SOUL.md, and hooks and the MCP server in config.yaml."""

from dataclasses import dataclass

from pipeline.agents import homes
from pipeline.agents.wiring.commands import START, STOP, hook_words, instructions, server_entry
from pipeline.agents.wiring.documents import YAML, Document
from pipeline.agents.wiring.parts import BLOCK, Block, Hooks, Part, Server, Setting, own_words, without_block
from pipeline.vault.blocks import with_block
from pipeline.vault.root import Vault

ADVICE = (
    "Start Hermes in a terminal and approve both hooks; without a terminal it skips them. MCP needs hermes-agent[mcp]. "
    "Whoever can chat with this Hermes can learn what the vault shares."
)


@dataclass
class Hint(Setting):
    """The marked block inside a text setting."""

    content: str

    def add(self, text: str) -> str:
        document = Document(text, self.syntax)
        document.put(self.keys, with_block(str(document.get(self.keys) or ""), BLOCK, self.content).rstrip())
        return document.text

    def remove(self, text: str) -> str:
        document = Document(text, self.syntax)
        hint = str(document.get(self.keys) or "")
        if (rest := without_block(hint)) != hint:
            if rest:
                document.put(self.keys, rest.rstrip("\n"))
            else:
                document.delete(self.keys)
        return document.text


def parts(vault: Vault) -> list[Part]:
    soul, config = homes.instruction_files("hermes")[0], homes.home("hermes") / "config.yaml"
    # A SOUL.md of our making would replace Hermes's default persona.
    has_soul = bool(own_words(soul))
    # `on_session_start` cannot add context, so the brief goes with the first call to the model.
    names = {START: "pre_llm_call", STOP: "post_llm_call"}
    events = {hook: (event, hook_words(vault, "hermes", hook)) for hook, event in names.items()}
    return [
        Block(soul, instructions(vault), wanted=has_soul),
        Hint(config, YAML, ("agent", "environment_hint"), instructions(vault), wanted=not has_soul),
        Hooks(config, YAML, ("hooks",), events, grouped=False),
        Server(config, YAML, ("mcp_servers",), server_entry(vault)),
    ]


def obstacle() -> str | None:
    return None
