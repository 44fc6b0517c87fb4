"""The state of the flow, read from the vault and this machine without changing either."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any, NamedTuple, get_args

from pipeline.health import flow
from pipeline.health.conflicts import Conflict, find_conflicts
from pipeline.health.history import repository
from pipeline.health.outcomes import Fate, Outcome, drops_by_day, fates
from pipeline.search.catalog import Catalog
from pipeline.services import scheduler
from pipeline.synthesize.arrivals import new_notes
from pipeline.synthesize.standing import open_proposals
from pipeline.vault import layout
from pipeline.vault.root import Vault
from pipeline.vault.tick import INTERVAL_SECONDS, last_tick

_INTERVAL = timedelta(seconds=INTERVAL_SECONDS)
_OVERDUE = 3 * _INTERVAL


class Schedule(NamedTuple):
    kind: str | None
    """None also when cron or the like runs the ticks."""
    last: datetime | None
    next: datetime | None
    stopped: bool


class Project(NamedTuple):
    name: str
    new_notes: int
    notes_until_proposal: int
    open_proposals: int


class Status(NamedTuple):
    last_tick: datetime | None
    schedule: Schedule
    filer: dict[str, Any] | None
    counts: dict[str, int]
    drops: list[Fate]
    activity: dict[str, int]
    projects: list[Project]
    conflicts: list[Conflict]
    history: str | None
    problems: dict[str, str]
    """What is stuck."""


def read_status(vault: Vault, catalog: Catalog) -> Status:
    tick = last_tick(vault) or {}
    ticked = datetime.fromisoformat(tick["at"]) if "at" in tick else None
    schedule, waiting = _schedule(vault), flow.waiting_drops(vault, catalog)
    conflicts = [conflict for conflict in find_conflicts(vault, catalog) if conflict.matters]

    # What can be seen at a glance is looked at afresh; for the rest, the last tick is believed.
    reported: dict[str, str] = tick.get("problems", {})
    problems = {
        key: text for key, text in reported.items() if key not in (flow.STALLED, flow.FILER_SILENT, flow.UNREADABLE)
    }
    in_backlog = ticked and vault.now() - ticked < _OVERDUE and vault.is_filer and flow.STALLED not in reported
    problems |= {} if in_backlog else flow.stall(vault, waiting, problems)
    problems |= flow.unreadable_files(catalog)
    if schedule.stopped:
        since = f"since {schedule.last:%Y-%m-%d %H:%M}" if schedule.last else "yet"
        problems["scheduler"] = f"the scheduler has stopped: it has run no tick {since}. Run `vaultpipe doctor`"
    if conflicts:
        problems["conflicts"] = f"unsettled sync conflicts: {len(conflicts):,}. Run `vaultpipe conflicts`"

    drops = fates(vault, catalog, waiting, problems)
    history = str(repository(vault)) if vault.settings.history.enabled else None
    counts, projects = _counts(catalog, drops), _projects(vault, catalog)
    return Status(
        ticked, schedule, _filer(vault), counts, drops, drops_by_day(vault), projects, conflicts, history, problems
    )


def _schedule(vault: Vault) -> Schedule:
    installed, last = scheduler.installed(vault), scheduler.last_scheduled_tick(vault)
    signs_of_life = [last.timestamp()] if last else []
    signs_of_life += [file.stat().st_mtime for file in installed.files if file.exists()] if installed else []
    stopped = bool(signs_of_life) and vault.now().timestamp() - max(signs_of_life) > _OVERDUE.total_seconds()
    # Where the scheduler is not to be had, cron may be running the same command.
    active = bool(installed and installed.is_active())
    if installed and not active and not (last and vault.now() - last < 1.5 * _INTERVAL):
        stopped = True
    upcoming = scheduler.next_tick(vault) if active and not stopped else None
    return Schedule(installed.kind if installed else None, last, upcoming, stopped)


def _filer(vault: Vault) -> dict[str, Any] | None:
    claim = vault.ledger.last("filer")
    if claim is None:
        return None
    return {
        "name": claim["name"],
        "this_machine": vault.is_filer,
        "last_heard": flow.last_heard(vault, claim["machine"]),
    }


def _counts(catalog: Catalog, drops: list[Fate]) -> dict[str, int]:
    counts = Counter(fate.outcome for fate in drops)
    # A person can also put a note in review that was never a drop.
    failed = {fate.path for fate in drops if fate.outcome == "failed"}
    counts["review"] = sum(path.startswith(f"{layout.REVIEW}/") and path not in failed for path in catalog.entries)
    return {outcome: counts[outcome] for outcome in get_args(Outcome)}


def _projects(vault: Vault, catalog: Catalog) -> list[Project]:
    """Those nearest to a proposal first."""
    arrived, still_open = new_notes(vault, catalog), Counter(item.project for item in open_proposals(vault))
    projects = []
    for name in vault.projects():
        new = len(arrived.get(name, ()))
        projects.append(Project(name, new, max(0, vault.settings.cadence(name).threshold - new), still_open[name]))
    return sorted(projects, key=lambda project: (project.notes_until_proposal, -project.open_proposals))
