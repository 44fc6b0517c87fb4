"""`status`."""

from datetime import datetime
from typing import Any

import click

from pipeline.health.status import Fate, ProjectStatus, Status, read_status
from pipeline.interfaces.cli.common import json_option, print_json, private_option, say, with_vault
from pipeline.interfaces.cli.screening import boundary_for_caller, mention_withheld
from pipeline.interfaces.cli.wrapping import room_after, wrapped
from pipeline.telegram.outbox import Backlog, waiting
from pipeline.text.markup import counted, one_line
from pipeline.text.paths import folder_of, name_of
from pipeline.text.secrets import mask
from pipeline.vault.catalog import Catalog
from pipeline.vault.layout import Folders
from pipeline.vault.root import Vault

_OUTCOME_COLOURS = {"waiting": "cyan", "filed": "green", "review": "yellow", "failed": "red"}
_BARS = "▁▂▃▄▅▆▇█"
_DROPS_SHOWN, _PROJECTS_SHOWN, _PROBLEMS_SHOWN, _DROPS_IN_JSON = 6, 5, 4, 200


@click.command("status")
@click.option("--all", "everything", is_flag=True, help="List every drop and every project.")
@private_option
@json_option
@with_vault
def status_command(vault: Vault, everything: bool, as_json: bool) -> None:
    """The flow on one screen: ticks, drops, proposals and the outbox. Exits 1 when something is stuck."""
    with Catalog(vault) as catalog:
        status = read_status(catalog, boundary_for_caller(catalog))
    if as_json:
        print_json(_status_as_json(vault, status, waiting(vault), everything=everything))
    else:
        _show_status(vault, status, waiting(vault), everything=everything)
    if status.problems:
        raise SystemExit(1)


def _status_as_json(vault: Vault, status: Status, outbox: Backlog | None, *, everything: bool) -> dict[str, Any]:
    drops = status.drops if everything else status.drops[:_DROPS_IN_JSON]
    shown = status._replace(drops=drops)._asdict()
    return _plain_record({"vault": str(vault.root), "ok": not status.problems, **shown, "outbox": outbox})


def _plain_record(record: dict[str, Any]) -> dict[str, Any]:
    return {mask(key): _plain(value) for key, value in record.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | dict):
        return _plain_record(value if isinstance(value, dict) else value._asdict())  # type: ignore[attr-defined]
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return mask(value) if isinstance(value, str) else value


def _show_status(vault: Vault, status: Status, outbox: Backlog | None, *, everything: bool) -> None:
    now, problems = vault.now(), list(status.problems.values())
    verdict, colour = ("✗ Needs attention", "red") if problems else ("✓ Nothing is stuck", "green")
    say(verdict, fg=colour, bold=True, nl=False)
    say(f"  {vault.root}", dim=True)
    for problem in problems if everything else problems[:_PROBLEMS_SHOWN]:
        say(f"  • {wrapped(problem, 4)}", fg="red")
    _more(len(problems) - _PROBLEMS_SHOWN, "problem", everything)
    say()
    _row("Ticks", _ticks(status, now))
    if status.filer and not status.filer["this_machine"]:
        heard = _when(status.filer["last_heard"], now)
        _row("Filing", f"by {status.filer['name']}, last heard from {heard} (`vaultpipe takeover`)")
    _row("Outbox", _outbox(outbox, now, vault.settings.telegram.quiet_hours))
    if status.history:
        _row("History", status.history)
    _row("Accuracy", status.filing.in_words)
    _row("Activity", _chart(list(status.activity.values())))
    _show_drops(vault.folders, status, everything)
    _show_projects(status.projects, everything)
    mention_withheld(status.withheld, "item")


def _row(label: str, text: str) -> None:
    say(f"{label:10}", bold=True, nl=False)
    say(wrapped(text, 10))


def _more(hidden: int, noun: str, everything: bool) -> None:
    if hidden > 0 and not everything:
        say(f"  … {counted(hidden, f'more {noun}')} with --all", dim=True)


def _ticks(status: Status, now: datetime) -> str:
    last = f"last {_when(status.last_tick, now)}" if status.last_tick else "none yet"
    schedule = status.schedule
    if schedule.stopped:
        return f"{last} · the scheduler has stopped"
    if schedule.next:
        return f"{last} · next at {schedule.next:%H:%M} ({schedule.kind})"
    return f"{last} · " + (
        "run by your own scheduler" if schedule.last else "not scheduled (`vaultpipe schedule install`)"
    )


def _when(moment: datetime, now: datetime) -> str:
    minutes = int((now - moment).total_seconds() // 60)
    if 0 <= minutes < 120:
        return f"{minutes} min ago" if minutes else "a moment ago"
    return f"on {moment.astimezone(now.tzinfo):%Y-%m-%d %H:%M}"


def _outbox(outbox: Backlog | None, now: datetime, quiet_hours: str) -> str:
    if outbox is None:
        return "Telegram is not set up (`vaultpipe telegram setup`)"
    if outbox.since is None:
        return "empty"
    queued = f"{counted(outbox.items, 'message')} waiting, the first queued {_when(outbox.since, now)}"
    if outbox.error:
        return f"{queued}: {one_line(outbox.error)}"
    return f"{queued} (quiet hours: {one_line(quiet_hours)})" if quiet_hours else queued


def _chart(counts: list[int]) -> str:
    highest = max(counts)
    bars = "".join(_BARS[(count * len(_BARS) - 1) // highest] if count else "·" for count in counts)
    return f"{bars}  {counted(sum(counts), 'drop')} in {len(counts)} days, {counts[-1]:,} today"


def _show_drops(folders: Folders, status: Status, everything: bool) -> None:
    say(f"\n{'Drops':10}", bold=True, nl=False)
    totals = [
        click.style(
            f"{count:,} {'in review' if outcome == 'review' else outcome}",
            fg=_OUTCOME_COLOURS.get(outcome) if count else None,
        )
        for outcome, count in status.counts.items()
        if count or outcome != "deleted"
    ]
    click.echo(" · ".join(totals))
    for fate in status.drops if everything else _most_telling(status.drops):
        say(f"  {fate.outcome:10}", fg=_OUTCOME_COLOURS.get(fate.outcome), nl=False)
        width = None if everything else room_after(12)
        lines = 2 if fate.outcome in ("failed", "waiting") else 1  # There, the reason is what the person came for.
        say(wrapped(one_line(_story(folders, fate, width and width // 3), width and width * lines), 12))
    _more(len(status.drops) - _DROPS_SHOWN, "drop", everything)
    if status.counts["review"] or status.counts["failed"]:
        say("  `vaultpipe review` settles these; `vaultpipe why NAME` explains one", dim=True)


def _most_telling(drops: list[Fate]) -> list[Fate]:
    """One of each outcome, so that a backlog cannot hide a failure, and then the newest."""
    firsts = {fate.outcome: number for number, fate in reversed(list(enumerate(drops))) if fate.outcome != "deleted"}
    chosen = list(dict.fromkeys([*firsts.values(), *range(min(len(drops), _DROPS_SHOWN))]))[:_DROPS_SHOWN]
    return [drops[number] for number in sorted(chosen)]


def _story(folders: Folders, fate: Fate, longest_name: int | None) -> str:
    name = name_of(fate.name)
    # A name that the pipeline replaced, such as Untitled.md, means less to the person than the new one.
    if fate.path and name.startswith("Untitled") and fate.outcome != "duplicate":
        name = fate.title or name_of(fate.path)
    if longest_name and len(name) > longest_name:  # The reason must fit too.
        name = one_line(name, longest_name)
    if fate.outcome == "duplicate":
        return f"{name}: same as {fate.path or 'an earlier drop'}"
    where = f" → {folders.label_of(folder_of(fate.path))}" if fate.outcome == "filed" else ""
    return f"{name}{where}: {fate.reason}" if fate.reason else f"{name}{where}"


def _show_projects(projects: list[ProjectStatus], everything: bool) -> None:
    say()
    _row("Projects", "notes until the next proposal" if projects else "none yet (`vaultpipe project NAME`)")
    shown = projects if everything else projects[:_PROJECTS_SHOWN]
    width = max((len(project.name) for project in shown), default=0)
    for name, new, to_go, proposals in shown:
        filled = 6 * new // (new + to_go)
        say(f"  {name:{width}}  ", nl=False)
        say("█" * filled + "░" * (6 - filled), fg="cyan", nl=False)
        progress = f"{new} new, {to_go} to go" if to_go else f"{new:,} new, enough"
        say(f"  {progress}" + (f" · {counted(proposals, 'open proposal')}" if proposals else ""))
    _more(len(projects) - _PROJECTS_SHOWN, "project", everything)
