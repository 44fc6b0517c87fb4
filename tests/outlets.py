"""All that can be got out of a vault by someone who is not its owner."""

from contextlib import suppress

from pipeline.memory.lines import read_lines
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

REPORTS = (
    ["today", "--all"],
    ["week"],
    ["suggestions", "--all"],
    ["status", "--all"],
    ["review"],
    ["check", "--all"],
    ["conflicts"],
    ["handoff"],
)


def served(cli, vault, query):
    """What the commands print without a terminal, each project's brief, and each file as MCP reads it."""
    commands = [
        *([*report, "--json"] for report in REPORTS),
        ["search", query, "--keyword", "--limit", 200, "--archived", "--json"],
        ["ask", query, "--json"],
        *(["context", project] for project in {"health", *vault.projects()}),
        *(["versions", project, "--json"] for project in {"health", *vault.projects()}),
    ]
    texts = [(done := cli(*command, code=None)).stdout + done.stderr for command in commands]
    with Catalog(Vault(vault.root)) as catalog:
        for file in vault.root.rglob("*.*"):
            with suppress(VaultError):
                excerpt = read_lines(catalog, str(file.relative_to(vault.root)))
                texts.append("\n".join([excerpt.path, *excerpt.lines]))
    return [text.replace(str(vault.root), "") for text in texts]
