"""Codex: AGENTS.md or the file that overrides it, hooks.json, and the MCP server in config.toml."""

from pipeline.agents import homes
from pipeline.agents.wiring.claude import events
from pipeline.agents.wiring.commands import instructions, server_entry
from pipeline.agents.wiring.documents import JSON, TOML
from pipeline.agents.wiring.parts import Block, Hooks, Part, Server, current_setting, own_words
from pipeline.vault.root import Vault

ADVICE = "Open /hooks in Codex and trust both hooks. It skips a new or changed hook until you do."


def parts(vault: Vault) -> list[Part]:
    usual, override = homes.instruction_files("codex")
    config, hooks_file = homes.home("codex") / "config.toml", homes.home("codex") / "hooks.json"
    overridden = bool(own_words(override))
    # Codex warns when hooks stand in both files. `hooks.state` is only its record of trust.
    tables = current_setting(config, TOML, "hooks")
    in_config = isinstance(tables, dict) and bool(tables.keys() - {"state"}) and not hooks_file.exists()
    return [
        Block(usual, instructions(vault), wanted=not overridden),
        Block(override, instructions(vault), wanted=overridden),
        Hooks(hooks_file, JSON, ("hooks",), events(vault, "codex"), wanted=not in_config),
        Hooks(config, TOML, ("hooks",), events(vault, "codex"), wanted=in_config),
        Server(config, TOML, ("mcp_servers",), server_entry(vault)),
    ]


def obstacle() -> str | None:
    config = homes.home("codex") / "config.toml"
    off = any(current_setting(config, TOML, "features", name) is False for name in ("hooks", "codex_hooks"))
    return f"[features] in {config} turns the hooks off" if off else None
