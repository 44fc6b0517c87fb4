"""The command line. A command's module loads only when that command runs, which keeps `--help` instant."""

from importlib import import_module
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# Each command is the attribute `<name>_command` of its module.
SECTIONS = {
    "Start": (
        ("init", "start_commands", "Make a vault, or adopt a folder of notes."),
        ("demo", "start_commands", "Show the whole pipeline on a sample vault."),
        ("project", "project_command", "Start a project."),
        ("add", "start_commands", "Drop text, a link or a file into the Inbox."),
        ("schedule", "start_commands", "Run every ten minutes."),
        ("telegram", "telegram", "Set up messages to and from your phone."),
    ),
    "Each day": (
        ("today", "owner_commands", "What needs you now, on one screen."),
        ("week", "owner_commands", "What was decided, finished and newly stuck."),
        ("done", "owner_commands", "Finish tasks."),
        ("undo", "owner_commands", "Take back the last thing that you did."),
    ),
    "Run": (
        ("run", "run_commands", "One tick: normalize, file, propose, index, notify."),
        ("normalize", "run_commands", "Only turn drops into notes."),
        ("route", "run_commands", "Only file the notes in the Inbox."),
        ("synthesize", "run_commands", "Only write proposals."),
    ),
    "Filing": (
        ("review", "review_commands", "Settle doubtful notes."),
        ("move", "filing_commands", "Move notes, and learn from it."),
        ("share", "filing_commands", "Share what is private for where it came from."),
        ("why", "filing_commands", "Explain where a note or a drop went."),
        ("eval", "filing_commands", "Measure filing on this vault."),
    ),
    "Proposals": (
        ("suggestions", "proposal_commands", "List open proposals."),
        ("accept", "owner_commands", "Agree with proposals."),
        ("reject", "owner_commands", "Turn proposals down."),
        ("draft", "proposal_commands", "Start the draft for work that is to be built."),
        ("gate", "proposal_commands", "Pass only if the draft is filled in."),
        ("versions", "proposal_commands", "Get back a STATE.md that was overwritten."),
    ),
    "Shared memory": (
        ("ask", "search_commands", "Answer a question from the vault."),
        ("search", "search_commands", "Search by words and meaning."),
        ("reindex", "search_commands", "Bring the search cache up to date."),
        ("remember", "memory_commands", "Save a fact for every agent."),
        ("handoff", "memory_commands", "Leave or take a handoff."),
        ("context", "memory_commands", "Print the brief that agents get."),
        ("import", "import_command", "Keep a digest of the agents' conversations."),
        ("connect", "connect_commands", "Wire up the installed agents."),
        ("disconnect", "connect_commands", "Undo connect."),
        ("mcp", "mcp_command", "Serve the vault to agents."),
        ("hook", "memory_commands", "What agents call as a session starts and a turn ends."),
    ),
    "Health": (
        ("status", "status_command", "The flow, on one screen."),
        ("doctor", "doctor_command", "Try each part of the set-up."),
        ("check", "check_command", "Look for secrets, broken links and clutter."),
        ("conflicts", "sync_commands", "Show and settle sync conflicts."),
        ("takeover", "sync_commands", "Make this machine the one that files."),
    ),
}
_MODULES = {name: module for commands in SECTIONS.values() for name, module, _ in commands}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{_MODULES[cmd_name]}"), f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(11), summary) for name, _, summary in commands])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        rows = (row for commands in SECTIONS.values() for row in commands if row[0].startswith(incomplete))
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=summary) for name, _, summary in rows), *options]


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("--vault", metavar="PATH", help="The vault. Default: $VAULTPIPE_VAULT, else the one that init made.")
@click.option("--model", metavar="NAME", help="An Ollama model, `none` or `auto`. Default: $VAULTPIPE_MODEL.")
@click.version_option(package_name="vaultpipe")
def cli(vault: str | None, model: str | None) -> None:
    """One Markdown vault for you and your AI agents, kept in order unattended."""
