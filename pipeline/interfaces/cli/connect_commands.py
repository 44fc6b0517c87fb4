"""`connect` and `disconnect`. The wiring is slow to load, so it loads late."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.agents import homes
from pipeline.agents.server import Server, Unavailable, known_servers
from pipeline.interfaces.cli.common import dry_run_option, has_terminal, json_option, print_json, say, with_any_vault
from pipeline.text.encoding import decode
from pipeline.text.markup import counted
from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.agents.wiring.connections import FileChange

_TOKEN_VARIABLE = "VAULTPIPE_SERVER_TOKEN"
_FILE = click.Path(exists=True, dir_okay=False)
_Planner = Callable[[str], list["FileChange"]]
_Adviser = Callable[[str], str]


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
@click.option("--server", "address", metavar="URL", help="Use the vault that `mcp --http` serves there.")
@click.option("--ca", type=_FILE, help="With --server: trust this certificate or authority, and no other.")
@dry_run_option
@yes_option
@json_option
@with_any_vault
def connect_command(
    vault: Vault,
    named: list[str],
    printing: bool,
    check: bool,
    address: str | None,
    ca: str | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Give each installed agent the instructions, the hooks and the MCP server.

    AGENT is claude, codex, hermes or opencode. A server's token is asked for, or read from standard input or
    $VAULTPIPE_SERVER_TOKEN.
    """
    from pipeline.agents.wiring import connections

    if printing and check:
        raise click.UsageError("Give --print or --check, not both.")
    if ca and not address:
        raise click.UsageError("--ca needs --server.")
    agents = named or connections.installed()
    target = vault if check and not address and connections.servers_in_use(vault) else _target(vault, address)
    if printing:
        data = {agent: connections.as_data(target, agent) for agent in agents or homes.AGENTS}
        click.echo(json.dumps(data, indent=None if as_json else 2))
    elif check:
        _check(vault, target, agents, as_json, all_needed=bool(named))
    elif agents or as_json:
        if isinstance(target, Server) and not dry_run:
            _sign_in(target, ca)
        with nullcontext() if dry_run else _keeping_tokens(vault, target):
            _change(agents, partial(connections.connecting, target), dry_run, yes, as_json, connections.advice)
    else:
        say(f"None of {', '.join(homes.TITLES.values())} is installed. Name one to wire it up all the same.")


def _target(vault: Vault, address: str | None) -> Vault | Server:
    """Without a vault, a machine stays with the server that it has."""
    from pipeline.agents.wiring.connections import servers_in_use

    if address is not None:
        return Server(address)
    context = click.get_current_context()
    is_named = context.params.get("_vault") or context.find_root().params.get("vault")
    if not is_named and not (vault / layout.SETTINGS).exists() and len(servers := servers_in_use(vault)) == 1:
        return servers.popitem()[1]
    vault.require()
    return vault


def _sign_in(server: Server, ca: str | None) -> None:
    """A token or certificate that does not work never replaces a stored one."""
    is_asked = sys.stdin.isatty()
    given = os.environ.get(_TOKEN_VARIABLE) or ("" if is_asked else sys.stdin.readline())
    server.token = given.strip() or server.token
    server.authority = decode(Path(ca).read_bytes()) if ca else server.authority
    try:
        server.hello()
    except Unavailable as error:
        if error.status != 401 or given or not is_asked:
            raise
        question = "The token that `vaultpipe mcp --show-token` prints on the server"
        server.token = click.prompt(question, hide_input=True, err=True).strip()
        server.close()
        server.hello()
    finally:
        server.close()


@contextmanager
def _keeping_tokens(vault: Vault, target: Vault | Server, known: Sequence[Server] = ()) -> Iterator[None]:
    """A server's token is kept for as long as an agent is wired to it."""
    from pipeline.agents.wiring.connections import release, servers_in_use

    before = {server.url: server for server in known} | servers_in_use(vault)
    if isinstance(target, Server):
        target.store()
        before[target.url] = target
    try:
        yield
    finally:
        for server in release(vault, before):
            turns = counted(len(server.waiting()), "turn")
            say(f"Not yet sent to {server.url}: {turns}, kept in {server.state} until you connect again.", err=True)


@click.command("disconnect")
@agents_argument
@dry_run_option
@yes_option
@json_option
@with_any_vault
def disconnect_command(vault: Vault, named: list[str], dry_run: bool, yes: bool, as_json: bool) -> None:
    """Take out what connect put in. The vault is not touched, and need not exist any more."""
    from pipeline.agents.wiring import connections

    agents = named or [agent for agent in homes.AGENTS if connections.disconnecting(vault, agent, [])]
    staying = [agent for agent in homes.AGENTS if agent not in agents]
    with nullcontext() if dry_run else _keeping_tokens(vault, vault, known_servers()):
        if agents or as_json:
            _change(agents, partial(connections.disconnecting, vault, staying=staying), dry_run, yes, as_json)
        else:
            say("No agent is connected.")


def _change(
    agents: list[str], plan: _Planner, dry_run: bool, yes: bool, as_json: bool, advise: _Adviser | None = None
) -> None:
    planned = {agent: plan(agent) for agent in agents}
    if not as_json:
        for agent, changes in planned.items():
            _show_changes(agent, changes)
        is_any_change = any(not change.refusal for changes in planned.values() for change in changes)
        if is_any_change and has_terminal() and not (yes or dry_run):
            click.confirm("Make these changes?", default=True, abort=True)
    # Planned afresh: a running agent rewrites its own files, and two agents may share one.
    done = {agent: [_made(change, dry_run) for change in plan(agent)] for agent in agents}
    advice = {agent: advise(agent) for agent in agents if advise}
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


def _show_changes(agent: str, changes: list["FileChange"]) -> None:
    say(homes.TITLES[agent] + ("" if changes else ": nothing to change"), bold=True)
    for change in changes:
        say(f"  {change.path}{_remark(change)}")
        for line in [] if change.path.suffix == ".js" else change.diff():
            say(f"    {line}", fg="green" if line.startswith("+") else "red")
        if change.granted:
            say(f"  It may then use these without asking: {', '.join(change.granted)}")


def _remark(change: "FileChange") -> str:
    if change.refusal:
        return " (left alone)"
    if change.before is None:
        return " (new)"
    return " (deleted)" if change.after is None else ""


def _made(change: "FileChange", dry_run: bool) -> dict[str, object]:
    from pipeline.agents.wiring.connections import apply

    refusal, backup = change.refusal, None
    if not (refusal or dry_run):
        try:
            backup = apply(change)
        except (VaultError, OSError) as error:
            refusal = getattr(error, "strerror", None) or "it changed meanwhile; run the command again"
    failure = refusal and f"{change.path} was left alone: {refusal}"
    return {"path": str(change.path), "diff": change.diff(), "backup": backup, "error": failure}


def _check(vault: Vault, expected: Vault | Server, agents: list[str], as_json: bool, *, all_needed: bool) -> None:
    from pipeline.agents.wiring.connections import wiring_state
    from pipeline.agents.wiring.trial import round_trip

    results = {}
    for agent in agents:
        state = wiring_state(expected, agent)
        problems = round_trip(vault, state) if state.status == "connected" else state.problems
        warnings = [f"{detail}. {fix}" for detail, fix in state.cautions if state.status == "connected"]
        results[agent] = {"status": "broken" if problems else state.status, "problems": problems, "warnings": warnings}
        if not as_json:
            worked = "a fact went in through one hook and came out of the other, and the MCP server answers"
            outcome = "; ".join(problems) or (worked if state.commands else state.status)
            # A warning can be the cause of a failure, and says what to do.
            for warning in warnings:
                say(f"{homes.TITLES[agent]}: {warning}", fg="yellow")
            say(f"  As it is wired now, {outcome}" if warnings else f"{homes.TITLES[agent]}: {outcome}")
    if as_json:
        print_json(results)
    statuses = [result["status"] for result in results.values()]
    if "connected" not in statuses or "broken" in statuses or (all_needed and "not connected" in statuses):
        raise VaultError("the check failed; `vaultpipe connect` writes the entries afresh")
