"""`status`, `doctor`, `check`, `conflicts` and `takeover`. Each loads for itself what `status` does not need."""

import os
import re
import shutil
import sys
import textwrap
from collections import Counter
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from pipeline.health import conflicts as settling
from pipeline.health.conflicts import Conflict, Keep, Versions
from pipeline.health.status import Fate, ProjectStatus, Status, read_status
from pipeline.interfaces.cli.common import (
    has_terminal,
    is_owner,
    json_option,
    print_json,
    private_option,
    say,
    show,
    with_any_vault,
    with_vault,
)
from pipeline.interfaces.cli.screening import boundary_for_caller, mention_withheld, screening, withheld_field
from pipeline.telegram.outbox import Backlog, waiting
from pipeline.text.encoding import decode, encode_like, newline_of
from pipeline.text.markup import counted, one_line
from pipeline.text.paths import folder_of, name_of
from pipeline.text.secrets import mask
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import SETTINGS, Folders
from pipeline.vault.records import Filer
from pipeline.vault.root import Vault, vault_path
from pipeline.vault.tick import tick_lock

if TYPE_CHECKING:
    from pipeline.health.check.content import Finding
    from pipeline.health.doctor import Diagnosis

_LEAST_ROOM = 30
_OUTCOME_COLOURS = {"waiting": "cyan", "filed": "green", "review": "yellow", "failed": "red"}
_BARS = "▁▂▃▄▅▆▇█"
_DROPS_SHOWN, _PROJECTS_SHOWN, _PROBLEMS_SHOWN, _DROPS_IN_JSON = 6, 5, 4, 200

_PARTS = ("settings", "folders", "schedule", "model", "embeddings", "qdrant", "media", "telegram", "agents")
_STATUS_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_FAULTS = {"failed": "failure", "warning": "warning"}
_INDENT = 19

_ERRORS_SHOWN, _WARNINGS_SHOWN = 20, 5

_LINES_IN_A_LIST = 40
_DIFFERENCE_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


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
        say(f"  • {_wrapped(problem, 4)}", fg="red")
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
    say(_wrapped(text, 10))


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
        width = None if everything else _room(12)
        lines = 2 if fate.outcome in ("failed", "waiting") else 1  # There, the reason is what the person came for.
        say(_wrapped(one_line(_story(folders, fate, width and width // 3), width and width * lines), 12))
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


@click.command("doctor")
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS, case_sensitive=False), metavar="[PART]...")
@private_option
@json_option
@with_any_vault
def doctor_command(vault: Vault, parts: tuple[str, ...], as_json: bool) -> None:
    """Try each part of the set-up, and print the fix for what does not work. Exits 1 if a part failed.

    PART is one of settings, folders, schedule, model, embeddings, qdrant, media, telegram and agents. Default: all.
    """
    from pipeline.agents.wiring.connections import servers_in_use
    from pipeline.health import doctor
    from pipeline.health.media import examine_media
    from pipeline.health.qdrant import examine_qdrant
    from pipeline.telegram.setup import examine_telegram

    examinations: dict[str, doctor.Examination] = {
        "settings": doctor.examine_settings,
        "folders": doctor.examine_folders,
        "schedule": doctor.examine_schedule,
        "model": doctor.examine_model,
        "embeddings": doctor.examine_embeddings,
        "qdrant": examine_qdrant,
        "media": lambda _: examine_media(download="media" in parts),
        "telegram": examine_telegram,
        "agents": doctor.examine_agents,
    }
    found: list[tuple[str, Diagnosis]] = []
    has_vault = os.path.isfile(vault / SETTINGS)
    for part in (parts or _PARTS) if has_vault else ["agents" if servers_in_use(vault) else "settings"]:
        for finding in _screened(vault, list(doctor.examine(vault, examinations[part]))):
            # Settings that cannot be read stop several parts in the same way.
            if all(finding.detail != earlier.detail for _, earlier in found):
                found.append((part, finding))
                if not as_json:
                    _show_diagnosis(part, finding)
    failed = any(finding.status == "failed" for _, finding in found)
    if as_json:
        print_json({"ok": not failed, "findings": [{"part": part, **finding._asdict()} for part, finding in found]})
    else:
        _sum_up([finding.status for _, finding in found])
    if failed:
        raise SystemExit(1)


def _screened(vault: Vault, findings: "list[Diagnosis]") -> "list[Diagnosis]":
    """Only a fault names a note or a pattern, so a sound set-up is spared the catalog."""
    if any(finding.status in _FAULTS for finding in findings):
        with suppress(VaultError, OSError), screening(vault) as boundary:
            return [
                one._replace(detail=_told(boundary, one.detail)) if one.status in _FAULTS else one for one in findings
            ]
    return findings


def _told(boundary: Boundary, detail: str) -> str:
    """A setting's value stands in quotes, and the rest may say enough without it."""
    return boundary.told(re.sub(r"'[^']*'", lambda value: boundary.told(value[0]), detail))


def _show_diagnosis(part: str, finding: "Diagnosis") -> None:
    say(f"{finding.status:8}", nl=False, fg=_STATUS_COLOURS.get(finding.status), dim=finding.status == "off")
    say(f"{part:11}", nl=False, bold=True)
    say(_wrapped(finding.detail, _INDENT))
    if finding.fix:
        say(f"{'':{_INDENT}}→ {_wrapped(finding.fix, _INDENT + 2)}", fg="cyan")


def _sum_up(statuses: list[str]) -> None:
    faults = [counted(statuses.count(status), noun) for status, noun in _FAULTS.items() if status in statuses]
    colour = "red" if "failed" in statuses else "yellow" if faults else "green"
    say(f"\n{' and '.join(faults)}." if faults else "\nAll that is set up works.", fg=colour, bold=True)


@click.command("check")
@click.option("--all", "everything", is_flag=True, help="List every finding, with none summed up.")
@private_option
@json_option
@with_vault
def check_command(vault: Vault, everything: bool, as_json: bool) -> None:
    """Look for secrets, broken links and clutter. Changes nothing, and exits 1 on errors but not on warnings."""
    from pipeline.health.check.content import ALLOW, CLUTTER, RULES
    from pipeline.health.check.survey import survey

    files, findings = survey(vault)
    errors = sum(RULES[finding.rule].severity == "error" for finding in findings)
    warnings = len(findings) - errors
    if findings and not is_owner():
        with screening(vault) as boundary:
            shared = (finding for finding in findings if not boundary.hides_subject(finding.path))
            findings = [finding._replace(message=boundary.told(finding.message)) for finding in shared]
    withheld = errors + warnings - len(findings)
    if as_json:
        listed = [{"severity": RULES[finding.rule].severity, **finding._asdict()} for finding in findings]
        print_json(
            {"files": files, "errors": errors, "warnings": warnings, "findings": listed, **withheld_field(withheld)}
        )
    else:
        kinds = {name: list(group) for name, group in groupby(findings, key=lambda finding: finding.rule)}
        clutter = {name: kinds.pop(name) for name in CLUTTER if name in kinds}
        if everything or sum(map(len, clutter.values())) <= _WARNINGS_SHOWN:
            kinds, clutter = kinds | clutter, {}
        for name, found in kinds.items():
            rule = RULES[name]
            is_error = rule.severity == "error"
            say(f"{rule.severity}: {rule.title} ({len(found):,})", fg="red" if is_error else "yellow", bold=True)
            _show_findings(found, None if everything else _ERRORS_SHOWN if is_error else _WARNINGS_SHOWN)
            say(f"  {rule.advice}\n", dim=True)
        if clutter:
            say("Not urgent; `vaultpipe check --all` lists them:", bold=True)
            say("".join(f"{len(found):7,}  {RULES[name].title}\n" for name, found in clutter.items()))
        verdict = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}" if errors + warnings else "all clean"
        say(f"Checked {counted(files, 'file')}: {verdict}.", fg=None if errors + warnings else "green")
        mention_withheld(withheld, "finding")
        if errors:
            say(f"If a line is harmless, put `{ALLOW}` anywhere on it.", dim=True)
    if errors:
        raise SystemExit(1)


def _show_findings(findings: "list[Finding]", most: int | None) -> None:
    """Where not all fit, a file gets one line, so that one full of examples does not crowd out the others."""
    rows = [[finding] for finding in findings]
    if most and len(rows) > most:
        rows = [list(group) for _, group in groupby(findings, key=lambda finding: finding.path)]
    for first, *others in rows[:most]:
        more = f", and {len(others):,} more in this file" * bool(others)
        say(f"  {first.path}{f':{first.line}' if first.line else ''}  {first.message}{more}".rstrip())
    if rest := findings[sum(map(len, rows[:most])) :]:
        folder, count = Counter(folder_of(finding.path) for finding in rest).most_common(1)[0]
        say(f"  … and {len(rest):,} more, {count:,} of them in {folder or 'the top folder'}; --all lists them")


@click.command("conflicts")
@click.argument("path", required=False)
@click.option("--keep", type=click.Choice(["original", "copy"]), help="Keep this version of PATH; archive the other.")
@click.option("--merged", type=click.File("rb"), metavar="FILE", help="Keep your own merge of PATH; archive both.")
@private_option
@json_option
@with_vault
def conflicts_command(
    vault: Vault, path: str | None, keep: Keep | None, merged: BinaryIO | None, as_json: bool
) -> None:
    """Show the copies left by Syncthing, Dropbox or Obsidian Sync, and settle them.

    In a terminal it asks about each. PATH names one conflict, by its copy or its original.
    """
    if (keep and merged) or ((keep or merged) and not path):
        raise click.UsageError("name one conflict and one choice: conflicts PATH --keep original|copy")
    with Catalog(vault) as catalog:
        found, boundary = settling.find_conflicts(catalog, hidden_too=True), boundary_for_caller(catalog)
        conflicts = [conflict for conflict in found if not settling.is_hidden(boundary, conflict)]
        keeps_back = not is_owner() and boundary.has_private
    withheld = len(found) - len(conflicts)
    if path:
        conflicts = [settling.conflict_named(conflicts, vault_path(vault, path))]
    if keep or merged:
        _carry_out(vault, conflicts[0], keep, merged, as_json)
    elif has_terminal() and conflicts and not as_json:
        _go_through(vault, conflicts)
    else:
        reports = [settling.describe(vault, conflict) for conflict in conflicts]
        for report in reports:
            if keeps_back and settling.may_tell_of_others(vault, report["original"]):
                report["difference"] = settling.UNSHOWN
        if as_json:
            print_json({"conflicts": reports, **withheld_field(withheld)})
        else:
            if reports or not withheld:
                _list_conflicts(reports, whole=bool(path))
            mention_withheld(withheld, "conflict")


def _carry_out(vault: Vault, conflict: Conflict, keep: Keep | None, merged: BinaryIO | None, as_json: bool) -> None:
    seen = settling.read_versions(vault, conflict)
    if keep:
        archived = settling.keep_version(vault, conflict, keep, seen)
    else:
        archived = _keep_merge(vault, conflict, seen, merged.read() if merged else b"")
    data = {**conflict._asdict(), "kept": keep or "merge", "archived": archived}
    show(as_json, data, settling.outcome(vault, conflict, keep or "merge", archived))


def _go_through(vault: Vault, conflicts: list[Conflict]) -> None:
    for conflict in conflicts:
        try:
            seen = settling.read_versions(vault, conflict)
            _show_conflict(settling.describe(vault, conflict), whole=True)
            say(_ask(vault, conflict, seen) + "\n")
        except (OSError, VaultError) as error:
            say(f"{error}\n", fg="yellow")


def _list_conflicts(reports: list[dict[str, Any]], *, whole: bool) -> None:
    for report in reports:
        _show_conflict(report, whole=whole)
    if reports:
        say(f"{counted(len(reports), 'conflict')}. Settle one with: vaultpipe conflicts PATH --keep original|copy")
    else:
        say("No sync conflicts.")


def _show_conflict(report: dict[str, Any], *, whole: bool) -> None:
    say(report["original"], bold=True)
    say(f"  copy: {report['copy']}")
    say(f"  left by {report['tool']} {report['made']}".rstrip())
    if report["device"]:
        say(f"  device in its name: {report['device']} (a clue, not a verdict)")
    for line in filter(None, (report["summary"], report["advice"])):
        say(f"  {_wrapped(line, 2)}")
    lines = report["difference"].split("\n") if report["difference"] else []
    for line in lines if whole else lines[:_LINES_IN_A_LIST]:
        say(f"    {line}", fg=_DIFFERENCE_COLOURS.get(line[0]))
    if not whole and len(lines) > _LINES_IN_A_LIST:
        say(f"    … {counted(len(lines) - _LINES_IN_A_LIST, 'more line')}; name this conflict to see them", dim=True)
    say()


def _ask(vault: Vault, conflict: Conflict, seen: Versions) -> str:
    choices = {"o": "keep the [o]riginal" if seen.original is not None else "let the [o]riginal stay gone"}
    choices["c"] = "keep the [c]opy"
    if seen.original is not None and settling.is_text(seen):
        choices["m"] = "[m]erge by hand"
    choices["s"] = "[s]kip"
    kind = click.Choice(list(choices), case_sensitive=False)
    answer = click.prompt(", ".join(choices.values()), type=kind, default="s", show_choices=False)
    if answer in ("o", "c"):
        keep: Keep = "original" if answer == "o" else "copy"
        return settling.outcome(vault, conflict, keep, settling.keep_version(vault, conflict, keep, seen))
    if answer == "m" and (merge := _edit(conflict, seen)) is not None:
        return settling.outcome(vault, conflict, "merge", _keep_merge(vault, conflict, seen, merge))
    return "Left as it is."


def _edit(conflict: Conflict, seen: Versions) -> bytes | None:
    """The person's merge, in the original's encoding and line ends. None if they gave up."""
    extension = os.path.splitext(conflict.original)[1]
    text = click.edit(settling.with_markers(seen), extension=extension)
    while text is not None and settling.has_markers(text):
        if not click.confirm("The conflict markers are still there. Edit again?", default=True):
            return None
        text = click.edit(text, extension=extension, require_save=False)
    original = seen.original or b""
    return None if text is None else encode_like(original, text.replace("\n", newline_of(decode(original))))


def _keep_merge(vault: Vault, conflict: Conflict, seen: Versions, merge: bytes) -> list[str]:
    if not merge.strip():
        raise VaultError("the merge is empty, so nothing was changed")
    if settling.has_markers(decode(merge)):
        raise VaultError("the merge still has conflict markers, so nothing was changed")
    return settling.settle(vault, conflict, seen, merge)


@click.command("takeover")
@with_vault
def takeover_command(vault: Vault) -> None:
    """Make this machine the one that files and proposes. The other stops once the change has synced."""
    from pipeline.run import take_over

    with tick_lock(vault, wait_seconds=30):
        if vault.is_filer and vault.ledger.of(Filer):
            say("This machine already files this vault.")
        else:
            take_over(vault)
            say("This machine files this vault from now on.")


def _room(indent: int) -> int | None:
    """The columns that are left after an indent, or None without a terminal: a pipe gets whole lines, for grep."""
    return max(shutil.get_terminal_size().columns - indent - 1, _LEAST_ROOM) if sys.stdout.isatty() else None


def _wrapped(text: str, indent: int) -> str:
    """For text that starts at column `indent`. Paths are never broken."""
    width = _room(indent)
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) if width else [text]
    return f"\n{' ' * indent}".join(lines)
