"""Shared memory from the shell: `remember`, `handoff`, `context` and `hook`."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from pipeline.agents.homes import agent_named
from pipeline.agents.turns import note_interrupted
from pipeline.interfaces import hooks
from pipeline.interfaces.cli.common import is_owner, json_option, private_option, show, with_vault
from pipeline.memory import fact_file, facts, handoffs
from pipeline.memory.projects import project_for
from pipeline.memory.serving import OUTDATED, Serving
from pipeline.text.encoding import decode
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

project_option = click.option("--project", metavar="NAME", help="Default: the project of the working folder.")
agent_option = click.option("--agent", default="cli", metavar="NAME", help="Who is speaking.")


@click.command("remember")
@click.argument("text", nargs=-1)
@click.option(
    "--type",
    "type",
    type=click.Choice(fact_file.TYPES, case_sensitive=False),
    help="user and feedback hold in every project.",
)
@project_option
@agent_option
@click.option("--supersedes", metavar="ID", help="The fact that this one replaces, by id or by its words. It is kept.")
@click.option("--retire", metavar="ID", help="Stop serving a fact. Its file stays.")
@click.option("--pin", is_flag=True, help="Always have it in the brief. TEXT may be the id of a fact.")
@click.option("--unpin", metavar="ID", help="Serve a fact only where it bears on the work, even if it reads as a rule.")
@click.option("--list", "listing", is_flag=True, help="Show the facts that agents get here, with their ids.")
@json_option
@with_vault
def remember_command(
    vault: Vault,
    text: tuple[str, ...],
    type: str | None,
    project: str | None,
    agent: str,
    supersedes: str | None,
    retire: str | None,
    pin: bool,
    unpin: str | None,
    listing: bool,
    as_json: bool,
) -> None:
    """Save a fact for every agent. With - as TEXT, read it from standard input."""
    if sum(map(bool, (text, retire, unpin, listing))) != 1:
        raise click.UsageError("Give one of TEXT, --retire ID, --unpin ID and --list.")
    if listing:
        _list_facts(vault, _project(vault, project, share=False), as_json)
    elif reference := retire or unpin or (pin and re.fullmatch(fact_file.ID, " ".join(text)) and text[0]):
        book = facts.FactBook(vault)
        fact = book.find(reference, _project(vault, project, share=False))
        fact = book.set_status(fact, fact_file.RETIRED) if retire else book.set_pinned(fact, not unpin)
        news = "Retired" if retire else "Unpinned" if unpin else "Pinned"
        if is_owner() or book.is_shared(fact):
            show(as_json, _fact_data(fact), f"{news}: {fact.path}")
        else:
            show(as_json, {"id": fact.id, "status": fact.status}, f"{news}: {fact.id}")
    else:
        here = None if project else _project(vault, None)
        words, revive = _typed(text), (fact_file.SUPERSEDED, fact_file.RETIRED)
        result = facts.remember(
            vault,
            words,
            type=type,
            project=project,
            here=here,
            agent=agent,
            pin=pin,
            supersedes=supersedes,
            revive=revive,
        )
        fact = result.fact
        data = {**_fact_data(fact), "outcome": result.outcome, "twins": list(map(_fact_data, result.twins))}
        news = f"{facts.OUTCOMES[result.outcome]} for {fact.project or 'every project'} as {fact.id}: {fact.path}"
        show(as_json, data, news, *result.remarks("repeat the command with --supersedes ID"))


def _list_facts(vault: Vault, project: str | None, as_json: bool) -> None:
    serving, rows, lines = Serving(vault, facts.FactBook(vault), project), [], []
    for fact in serving.facts:
        newer = serving.replacement_of(fact)
        rows.append({**_fact_data(fact), "replaced_by": newer.path if newer else ""})
        remarks = "  (pinned)" * bool(fact.pinned) + (f"  ({OUTDATED} {newer.id})" if newer else "")
        lines.append(f"{fact.id}  {fact.day}  {fact.line}{remarks}")
    show(as_json, {"facts": rows}, *lines or ["No facts yet."])


def _fact_data(fact: fact_file.Fact) -> dict[str, Any]:
    shown = {name: getattr(fact, name) for name in ("id", "path", "type", "project", "agent", "status")}
    return {**shown, "date": fact.day, "text": fact.line, "pinned": bool(fact.pinned)}


@click.command("handoff")
@click.argument("text", nargs=-1)
@project_option
@click.option("--done", multiple=True, metavar="TEXT", help="What was finished. Each of these three can be repeated.")
@click.option(
    "--attention", "--needs-attention", multiple=True, metavar="TEXT", help="What the next agent should know first."
)
@click.option("--blocked", multiple=True, metavar="TEXT", help="What cannot go on, and why.")
@agent_option
@click.option(
    "--take",
    is_flag=False,
    flag_value="",
    metavar="[ID]",
    help="Mark one as handled; without ID, the only one that waits.",
)
@click.option("--list", "listing", is_flag=True, help="Show those that wait. Also the default.")
@private_option
@json_option
@with_vault
def handoff_command(
    vault: Vault,
    text: tuple[str, ...],
    project: str | None,
    done: tuple[str, ...],
    attention: tuple[str, ...],
    blocked: tuple[str, ...],
    agent: str,
    take: str | None,
    listing: bool,
    as_json: bool,
) -> None:
    """Leave a handoff for the next agent, or take one. Plain TEXT, or - for standard input, needs attention."""
    writing = any((text, done, attention, blocked))
    if writing + (take is not None) + listing > 1:
        raise click.UsageError("Leave a handoff, --take one or --list them: one at a time.")
    if writing:
        parts = {"done": done, "attention": (_typed(text), *attention), "blocked": blocked}
        new = handoffs.write_handoff(vault, project=_project(vault, project), agent=agent, **parts)
        show(as_json, _handoff_data(new), f"Left for {new.project or 'any project'}: {new.path}")
    elif take is not None:
        taken = handoffs.take(vault, take or _only_waiting(vault, project), agent=agent, private_too=is_owner())
        show(as_json, _handoff_data(taken), f"Taken: {taken.path}")
    else:
        waiting = handoffs.waiting(vault, _project(vault, project, share=False), private_too=is_owner())
        lines = [f"{one.id}  {one.project or 'any project'}  {_gist(vault, one)}" for one in waiting]
        show(as_json, {"handoffs": list(map(_handoff_data, waiting))}, *lines or ["No handoff is waiting."])


def _only_waiting(vault: Vault, project: str | None) -> str:
    waiting = handoffs.waiting(vault, _project(vault, project, share=False), private_too=is_owner())
    if len(waiting) != 1:
        names = ", ".join(one.id for one in waiting[:10])
        raise VaultError(
            f"{len(waiting)} handoffs are waiting, so name one: {names}" if waiting else "no handoff is waiting"
        )
    return waiting[0].id


def _gist(vault: Vault, handoff: handoffs.Handoff) -> str:
    note = vault.read_shared(handoff.path)
    return handoffs.gist(note.body) if note else "(private)"


def _handoff_data(handoff: handoffs.Handoff) -> dict[str, Any]:
    return {name: getattr(handoff, name) for name in ("id", "path", "project", "agent", "taken")}


@click.command("context")
@click.argument("name", metavar="[PROJECT]", required=False)
@project_option
@click.option("--agent", default="claude", metavar="NAME", help="Whose size limit to keep. Default: claude.")
@json_option
@with_vault
def context_command(vault: Vault, name: str | None, project: str | None, agent: str, as_json: bool) -> None:
    """Print the brief that agents get as a session starts."""
    from pipeline.memory.brief import brief

    project = _project(vault, name or project, share=False)
    note_interrupted(vault)
    text = brief(vault, project, agent_named(agent) or agent)
    show(as_json, {"project": project, "brief": text}, text)


@click.command("hook")
@click.argument("event", type=click.Choice(list(hooks.HOOKS)))
@click.option("--agent", metavar="NAME", help="claude, codex, hermes or opencode. Default: judged from the input.")
@click.option("--server", metavar="URL", help="Use the vault on this server.")
def hook_command(event: str, agent: str | None, server: str | None) -> None:
    """What agents call, with their JSON on standard input. Always exits 0.

    session-start prints the brief, and prompt what bears on a prompt. stop saves a turn's <remember> tags. guard
    refuses a file tool what is yours alone. `connect` sets them up.
    """
    hooks.main(event, agent, click.get_current_context().find_root().params.get("vault"), server)


def _project(vault: Vault, typed: str | None, *, share: bool = True) -> str | None:
    return (vault.project_named(typed) or typed) if typed else project_for(vault, Path.cwd(), share=share)


def _typed(words: tuple[str, ...]) -> str:
    return decode(sys.stdin.buffer.read()) if words == ("-",) else " ".join(words)
