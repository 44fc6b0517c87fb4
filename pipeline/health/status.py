"""The state of the flow, read from the vault and this machine without changing either."""

import os
from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple, get_args

from pipeline.health import flow
from pipeline.health.conflicts import find_conflicts, unsettled
from pipeline.health.history import repository
from pipeline.health.outcomes import Fate, Outcome, drops_by_day, fates
from pipeline.search.catalog import Catalog
from pipeline.services import scheduler
from pipeline.synthesize.arrivals import new_notes
from pipeline.synthesize.standing import open_proposals
from pipeline.vault import layout
from pipeline.vault.root import Vault
from pipeline.vault.tick import last_tick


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
    conflicts: list[str]
    history: str | None
    problems: dict[str, str]
    """What is stuck."""


def read_status(vault: Vault, catalog: Catalog) -> Status:
    tick = last_tick(vault) or {}
    ticked = datetime.fromisoformat(tick["at"]) if "at" in tick else None
    standing, waiting = scheduler.standing(vault), flow.waiting_drops(vault, catalog)
    conflicts = [conflict.copy for conflict in find_conflicts(vault, catalog)]

    reported: dict[str, str] = tick.get("problems", {})
    problems = {key: text for key, text in reported.items() if _is_believed(vault, key)}
    in_backlog = ticked and vault.now() - ticked < scheduler.OVERDUE and vault.is_filer and flow.STALLED not in reported
    if not in_backlog:
        problems |= flow.stall(vault, waiting, problems)
    problems |= flow.unreadable_files(catalog)
    if vault.unknown_settings:
        problems["settings"] = vault.unknown_settings[0]
    if standing.fault:
        problems["scheduler"] = f"the scheduler has stopped: {standing.fault}. Run `vaultpipe doctor`"
    if conflicts:
        problems["conflicts"] = unsettled(len(conflicts))

    drops = fates(vault, catalog, waiting, problems)
    kind = standing.scheduler.kind if standing.scheduler else None
    return Status(
        last_tick=ticked,
        schedule=Schedule(kind, standing.last, None if standing.fault else standing.next, bool(standing.fault)),
        filer=_filer(vault),
        counts=_counts(catalog, drops),
        drops=drops,
        activity=drops_by_day(vault),
        projects=_projects(vault, catalog),
        conflicts=conflicts,
        history=str(repository(vault)) if vault.settings.history.enabled else None,
        problems=problems,
    )


def _is_believed(vault: Vault, key: str) -> bool:
    """What can be seen at a glance is looked at afresh; for the rest, the last tick is believed."""
    kind, _, path = key.partition(":")
    if kind == "drop" and path.startswith(f"{layout.INBOX}/"):
        return os.path.lexists(vault / path)
    return key not in (flow.STALLED, flow.FILER_SILENT, flow.UNREADABLE, "settings")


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
