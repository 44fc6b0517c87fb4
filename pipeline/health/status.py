"""The state of the flow and the fate of each drop, read from the vault and this machine without changing either."""

import os
from collections import Counter
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple, get_args

from pipeline.health.conflicts import find_conflicts, shared_conflicts, unsettled
from pipeline.health.flow import Waiting, last_heard, pending_retry, stall, unreadable_files, waiting_drops
from pipeline.health.git import repository
from pipeline.route.achieved import Achieved, achieved
from pipeline.services import scheduler
from pipeline.synthesize.arrivals import new_notes
from pipeline.synthesize.standing import open_proposals
from pipeline.text.paths import name_of
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.layout import SESSIONS
from pipeline.vault.records import Dropped, Moved
from pipeline.vault.root import Vault
from pipeline.vault.tick import Trouble, drop_in_trouble, drop_trouble, last_tick

Outcome = Literal["waiting", "filed", "duplicate", "review", "failed", "deleted"]

CHART_DAYS = 14


class Fate(NamedTuple):
    name: str
    """Where it was dropped."""
    at: str
    outcome: Outcome
    path: str
    """Where its note lies, or the note that it repeats."""
    reason: str
    original: str
    title: str = ""


def fates(catalog: Catalog, waiting: list[Waiting], problems: dict[str, str]) -> list[Fate]:
    """Every drop there has been: those that wait, then the others, newest first."""
    vault = catalog.vault
    pending = []
    for drop in waiting:
        note = vault.trail.at.get(drop.path)
        reason = _why_waiting(vault, drop, problems)
        name, original = (note.drop.name, note.drop.original) if note and note.drop else (drop.path, "")
        pending.append(Fate(name, drop.since.isoformat(), "waiting", drop.path, reason, original))
    waits = {drop.path for drop in waiting}
    present = {*catalog.entries, *catalog.listing.attachments, *catalog.listing.unreadable, *catalog.listing.ignored}
    settled = (_fate(vault, record, present) for record in reversed(_taken(vault)))
    found = [*pending, *(fate for fate in settled if fate.outcome == "duplicate" or fate.path not in waits)]
    return [fate._replace(title=entry.title) if (entry := catalog.entries.get(fate.path)) else fate for fate in found]


def _taken(vault: Vault) -> list[Dropped]:
    taken: dict[object, Dropped] = {}
    stand_ins: dict[str, str] = {}
    for record in vault.ledger.records:
        # A file in review whose reading was accepted is counted as the drop that it became.
        for move in record.moves if isinstance(record, Moved) else ():
            if move.target.startswith(f"{vault.folders.incoming}/"):
                taken.pop(("review", move.source), None)
        if not isinstance(record, Dropped):
            continue
        # A recording or picture in review that a later note has claimed is now part of that note.
        for path in record.enclosed:
            taken.pop(("review", path), None)
            if (early := vault.trail.notes.get(stand_ins.get(name_of(path), ""))) and early.gone:
                taken.pop(early.id, None)
        if record.outcome == "note":
            stand_ins |= dict.fromkeys(record.unread or (), record.id) if record.reason else {}
            # Two machines that both filed while out of touch have each recorded the same note.
            taken[record.id or id(record)] = record
        elif record.export or (record.outcome not in ("retry", "archived") and not record.filled):
            taken[("review", record.path) if record.outcome == "review" else id(record)] = record
    return list(taken.values())


def _why_waiting(vault: Vault, drop: Waiting, problems: dict[str, str]) -> str:
    if drop.obstacle or drop.empty:
        return drop.obstacle or "it is empty so far"
    if drop_trouble(drop.path) in problems:
        return problems[drop_trouble(drop.path)].removeprefix(f"{drop.path} ")
    if last := pending_retry(vault, drop.path):
        return f"will be tried again: {last.reason}"
    if not vault.is_filer:
        return "for the filing machine"
    if drop.path in vault.trail.at:
        return "for the model" if Trouble.MODEL_DOWN in problems else problems.get(Trouble.FILING, "for the next tick")
    is_dropped = drop.path.startswith(vault.folders.incoming)
    return "for the next tick" if is_dropped else "for a tick after you have stopped typing"


def _fate(vault: Vault, record: Dropped, present: set[str]) -> Fate:
    note = vault.trail.notes.get(record.id)
    path, reason = note.path if note else record.path, record.reason
    outcome: Outcome
    if record.export:
        outcome, path = "filed", f"{SESSIONS}/{record.export}"
    elif record.outcome == "duplicate":
        outcome, reason = "duplicate", reason.replace(record.path, path)
    elif path not in present:
        outcome, path, reason = "deleted", "", "it was deleted, or has moved since the last tick"
    elif note is None or note.by == "unreadable":
        outcome = "failed"
    else:
        outcome = "review" if vault.folders.is_in_review(path) else "filed"
        reason = note.placement.reason
    return Fate(record.name, record.at, outcome, path, reason, record.original)


def drops_by_day(vault: Vault) -> dict[str, int]:
    """How many drops were taken on each recent day, oldest first."""
    now = vault.now()
    counts = Counter(record.time.astimezone(now.tzinfo).date() for record in _taken(vault))
    days = [now.date() - timedelta(days=back) for back in reversed(range(CHART_DAYS))]
    return {day.isoformat(): counts[day] for day in days}


class Schedule(NamedTuple):
    kind: str | None
    """None also when cron or the like runs the ticks."""
    last: datetime | None
    next: datetime | None
    stopped: bool


class ProjectStatus(NamedTuple):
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
    projects: list[ProjectStatus]
    filing: Achieved
    conflicts: list[str]
    history: str | None
    problems: dict[str, str]
    """What is stuck."""
    withheld: int
    """How many private drops, projects and conflicts are left out."""


def read_status(catalog: Catalog, boundary: Boundary) -> Status:
    """The counts take in everything. What the boundary hides is not named."""
    vault = catalog.vault
    tick = last_tick(vault) or {}
    ticked = datetime.fromisoformat(tick["at"]) if "at" in tick else None
    standing, waiting = scheduler.standing(vault), waiting_drops(catalog)
    conflicts = find_conflicts(catalog)

    reported: dict[str, str] = tick.get("problems", {})
    problems = {key: text for key, text in reported.items() if _is_believed(vault, key)}
    in_backlog = (
        ticked and vault.now() - ticked < scheduler.OVERDUE and vault.is_filer and Trouble.STALLED not in reported
    )
    if not in_backlog:
        problems |= stall(vault, waiting, problems)
    problems |= unreadable_files(catalog)
    if vault.unknown_settings:
        problems[Trouble.SETTINGS] = vault.unknown_settings[0]
    if standing.fault:
        problems["scheduler"] = f"the scheduler has stopped: {standing.fault}. Run `vaultpipe doctor`"
    if conflicts:
        problems["conflicts"] = unsettled(len(conflicts))

    drops = fates(catalog, waiting, problems)
    projects = _projects(catalog)
    shared_drops = [
        fate._replace(reason=boundary.told(fate.reason)) for fate in drops if not _is_hidden(boundary, fate)
    ]
    shared_projects = [project for project in projects if not boundary.hides_project(project.name)]
    copies = [conflict.copy for conflict in shared_conflicts(boundary, conflicts)]
    kind = standing.scheduler.kind if standing.scheduler else None
    return Status(
        last_tick=ticked,
        schedule=Schedule(kind, standing.last, None if standing.fault else standing.next, bool(standing.fault)),
        filer=_filer(vault),
        counts=_counts(catalog, drops),
        drops=shared_drops,
        activity=drops_by_day(vault),
        projects=shared_projects,
        filing=achieved(catalog),
        conflicts=copies,
        history=str(repository(vault)) if vault.settings.history.enabled else None,
        problems=boundary.shared_problems(problems),
        withheld=len([*drops, *projects, *conflicts]) - len([*shared_drops, *shared_projects, *copies]),
    )


def _is_hidden(boundary: Boundary, fate: Fate) -> bool:
    is_still_dropped = fate.outcome == "waiting" and fate.path == fate.name
    return boundary.hides_subject(fate.name) or bool(fate.path and not is_still_dropped and boundary.hides(fate.path))


def _is_believed(vault: Vault, key: str) -> bool:
    """What can be seen at a glance is looked at afresh; for the rest, the last tick is believed."""
    if (path := drop_in_trouble(key)) and path.startswith(f"{vault.folders.inbox}/"):
        return os.path.lexists(vault / path)
    return key not in (Trouble.STALLED, Trouble.FILER_SILENT, Trouble.UNREADABLE, Trouble.SETTINGS)


def _filer(vault: Vault) -> dict[str, Any] | None:
    claim = vault.ledger.filer
    if claim is None:
        return None
    return {"name": claim.name, "this_machine": vault.is_filer, "last_heard": last_heard(vault, claim.machine)}


def _counts(catalog: Catalog, drops: list[Fate]) -> dict[str, int]:
    counts = Counter(fate.outcome for fate in drops)
    # A person can also put a note in review that was never a drop.
    failed = {fate.path for fate in drops if fate.outcome == "failed"}
    counts["review"] = sum(catalog.vault.folders.is_in_review(path) and path not in failed for path in catalog.entries)
    return {outcome: counts[outcome] for outcome in get_args(Outcome)}


def _projects(catalog: Catalog) -> list[ProjectStatus]:
    """Those nearest to a proposal first."""
    vault = catalog.vault
    arrived, still_open = new_notes(catalog), Counter(item.project for item in open_proposals(vault))
    projects = []
    for name in vault.projects():
        new = len(arrived.get(name, ()))
        projects.append(
            ProjectStatus(name, new, max(0, vault.settings.cadence(name).threshold - new), still_open[name])
        )
    return sorted(projects, key=lambda project: (project.notes_until_proposal, -project.open_proposals))
