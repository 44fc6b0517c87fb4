"""connect and disconnect."""

import json
from collections.abc import Callable

import click

from pipeline.agents import homes
from pipeline.agents.wiring import connections
from pipeline.agents.wiring.connections import FileChange, apply, round_trip
from pipeline.agents.wiring.parts import obstacle
from pipeline.interfaces.cli.common import (
    dry_run_option,
    has_terminal,
    json_option,
    print_json,
    say,
    with_choices,
    with_vault,
)
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault, chosen_root


def _agents(_context: click.Context, _parameter: click.Parameter, typed: tuple[str, ...]) -> list[str]:
    if unknown := [name for name in typed if not homes.agent_named(name)]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(homes.AGENTS)}")
    return [agent for agent in homes.AGENTS if agent in map(homes.agent_named, typed)]


agents_argument = click.argument("named", metavar="[AGENT]...", nargs=-1, callback=_agents)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first. Without a terminal, it never asks.")


@click.command("connect")
@agents_argument
@click.option("--print", "printing", is_flag=True, help="Give the entries as JSON, and change nothing.")
@click.option("--check", is_flag=True, help="Prove the round trip by running the commands as configured.")
@dry_run_option
@yes_option
@json_option
@with_vault
def connect_command(
    vault: Vault, named: list[str], printing: bool, check: bool, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Give each installed agent the instructions, the hooks and the MCP server.

    AGENT is claude, codex, hermes or opencode.
    """
    if printing and check:
        raise click.UsageError("Give --print or --check, not both.")
    agents = named or connections.installed()
    if printing:
        data = {agent: connections.as_data(vault, agent) for agent in agents or homes.AGENTS}
        click.echo(json.dumps(data, indent=None if as_json else 2))
    elif check:
        _check(vault, agents, as_json, all_needed=bool(named))
    elif agents or as_json:
        _change(agents, lambda agent: connections.connecting(vault, agent), dry_run, yes, as_json, advise=True)
    else:
        say(f"None of {', '.join(homes.TITLES.values())} is installed. Name one to wire it up all the same.")


@click.command("disconnect")
@agents_argument
@dry_run_option
@yes_option
@json_option
@with_choices
def disconnect_command(
    path: str | None, _model: str | None, named: list[str], dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Take out what connect put in. The vault is not touched, and need not exist any more."""
    vault = Vault(chosen_root(path))
    agents = named or [agent for agent in homes.AGENTS if connections.disconnecting(vault, agent, [])]
    staying = [agent for agent in homes.AGENTS if agent not in agents]
    if agents or as_json:
        _change(
            agents, lambda agent: connections.disconnecting(vault, agent, staying), dry_run, yes, as_json, advise=False
        )
    else:
        say("No agent is connected.")


def _change(
    agents: list[str], plan: Callable[[str], list[FileChange]], dry_run: bool, yes: bool, as_json: bool, *, advise: bool
) -> None:
    planned = {agent: plan(agent) for agent in agents}
    if not as_json:
        for agent, changes in planned.items():
            _show(agent, changes)
        is_any_change = any(not change.refusal for changes in planned.values() for change in changes)
        if is_any_change and has_terminal() and not (yes or dry_run):
            click.confirm("Make these changes?", default=True, abort=True)
    # Planned afresh: a running agent rewrites its own files, and two agents may share one.
    done = {agent: [_made(change, dry_run) for change in plan(agent)] for agent in agents}
    advice = {agent: _advice(agent) for agent in agents if advise}
    if as_json:
        print_json({agent: {"files": done[agent], "then": advice.get(agent)} for agent in agents})
    elif dry_run:
        say("Nothing was changed.")
    else:
        for agent in agents:
            for file in done[agent]:
                if not file["error"]:
                    say(f"Changed {file['path']}" + (f" (backup: {file['backup']})" if file["backup"] else ""))
        for agent, words in advice.items():
            say(f"{homes.TITLES[agent]}: {words}")
    if errors := [file["error"] for files in done.values() for file in files if file["error"]]:
        raise VaultError("\n".join(map(str, errors)))


def _show(agent: str, changes: list[FileChange]) -> None:
    say(homes.TITLES[agent] + ("" if changes else ": nothing to change"), bold=True)
    for change in changes:
        say(f"  {change.path}{_remark(change)}")
        for line in [] if change.path.suffix == ".js" else change.diff():
            say(f"    {line}", fg="green" if line.startswith("+") else "red")


def _remark(change: FileChange) -> str:
    if change.refusal:
        return " (left alone)"
    if change.before is None:
        return " (new)"
    return " (deleted)" if change.after is None else ""


def _made(change: FileChange, dry_run: bool) -> dict[str, object]:
    refusal, backup = change.refusal, None
    if not (refusal or dry_run):
        try:
            backup = apply(change)
        except (VaultError, OSError) as error:
            refusal = getattr(error, "strerror", None) or "it changed meanwhile; run the command again"
    failure = refusal and f"{change.path} was left alone: {refusal}"
    return {"path": str(change.path), "diff": change.diff(), "backup": backup, "error": failure}


def _advice(agent: str) -> str:
    return connections.ADVICE[agent] + (f" Note that {found}." if (found := obstacle(agent)) else "")


def _check(vault: Vault, agents: list[str], as_json: bool, *, all_needed: bool) -> None:
    results = {}
    for agent in agents:
        state = connections.wiring_state(vault, agent)
        problems = round_trip(vault, state) if state.status == "connected" else state.problems
        results[agent] = {"status": "broken" if problems else state.status, "problems": problems}
        if not as_json:
            worked = "a fact went in through one hook and came out of the other, and the MCP server answers"
            say(f"{homes.TITLES[agent]}: {'; '.join(problems) or (worked if state.commands else state.status)}")
    if as_json:
        print_json(results)
    statuses = [result["status"] for result in results.values()]
    if "connected" not in statuses or "broken" in statuses or (all_needed and "not connected" in statuses):
        raise VaultError("the check failed; `vaultpipe connect` writes the entries afresh")
