"""Claude Code: CLAUDE.md, hooks in settings.json, and the MCP server in .claude.json."""

from pipeline.agents import homes
from pipeline.agents.wiring.commands import START, STOP, hook_words, instructions, server_entry
from pipeline.agents.wiring.documents import JSON
from pipeline.agents.wiring.parts import Block, Hooks, Part, Server, current_setting
from pipeline.vault.root import Vault

ADVICE = "Start a new session. Hooks run only in folders that you have trusted, and each MCP tool needs your approval."


def parts(vault: Vault) -> list[Part]:
    return [
        Block(homes.instruction_files("claude")[0], instructions(vault)),
        Hooks(homes.home("claude") / "settings.json", JSON, ("hooks",), events(vault, "claude")),
        Server(homes.claude_state_file(), JSON, ("mcpServers",), {"type": "stdio", **server_entry(vault)}),
    ]


def events(vault: Vault, agent: str) -> dict[str, tuple[str, list[str]]]:
    return {hook: (event, hook_words(vault, agent, hook)) for hook, event in ((START, "SessionStart"), (STOP, "Stop"))}


def obstacle() -> str | None:
    settings = homes.home("claude") / "settings.json"
    off = current_setting(settings, JSON, "disableAllHooks")
    return f"`disableAllHooks` in {settings} turns the hooks off" if off else None
