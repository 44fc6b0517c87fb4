"""The command line. A command's module loads only when that command runs, which keeps `--help` instant."""

from importlib import import_module

import click
from click.shell_completion import CompletionItem

# Each command is the attribute `<name>_command` of its module.
SECTIONS = {
    "Start": (
        ("init", "setup", "Make a vault, or adopt a folder of notes."),
        ("demo", "demo", "Show the whole pipeline on a sample vault."),
        ("project", "setup", "Start a project."),
        ("add", "setup", "Drop text, a link or a file into the Inbox."),
        ("schedule", "schedule", "Run every ten minutes."),
        ("telegram", "telegram", "Set up messages to and from your phone."),
    ),
    "Run": (
        ("run", "running", "One tick: normalize, file, propose, index, notify."),
        ("normalize", "running", "Only turn drops into notes."),
        ("route", "running", "Only file the notes in the Inbox."),
        ("synthesize", "running", "Only write proposals."),
    ),
    "Filing": (
        ("review", "review", "Settle doubtful notes."),
        ("move", "filing", "Move a note, and learn from it."),
        ("why", "filing", "Explain where a note or a drop went."),
        ("eval", "evaluation", "Measure filing on this vault."),
    ),
    "Proposals": (
        ("suggestions", "gate", "List open proposals."),
        ("draft", "gate", "Start the draft that a proposal needs."),
        ("gate", "gate", "Pass only if a person has written the draft."),
        ("reject", "gate", "Turn a proposal down."),
    ),
    "Shared memory": (
        ("search", "search", "Search by words and meaning."),
        ("reindex", "search", "Bring the search cache up to date."),
        ("remember", "memory", "Save a fact for every agent."),
        ("handoff", "memory", "Leave or take a handoff."),
        ("context", "memory", "Print the brief that agents get."),
        ("import", "importing", "Keep a digest of the agents' conversations."),
        ("connect", "wiring", "Wire up the installed agents."),
        ("disconnect", "wiring", "Undo connect."),
        ("mcp", "serve", "Serve the vault to agents."),
        ("hook", "memory", "What agents call as a session starts and a turn ends."),
    ),
    "Health": (
        ("status", "health", "The flow, on one screen."),
        ("doctor", "doctor", "Try each part of the set-up."),
        ("check", "health", "Look for secrets, broken links and clutter."),
        ("conflicts", "conflicts", "Show and settle sync conflicts."),
        ("takeover", "running", "Make this machine the one that files."),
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

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        rows = (row for commands in SECTIONS.values() for row in commands if row[0].startswith(incomplete))
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=summary) for name, _, summary in rows), *options]


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("--vault", metavar="PATH", help="The vault. Default: $VAULTPIPE_VAULT, else the one that init made.")
@click.option("--model", metavar="NAME", help="An Ollama model, `none` or `auto`. Default: $VAULTPIPE_MODEL.")
@click.version_option(package_name="vaultpipe")
def cli(vault: str | None, model: str | None) -> None:
    """One Markdown vault for you and your AI agents, kept in order unattended."""
