"""What became of each drop, as of now."""

from collections import Counter
from datetime import timedelta
from typing import Literal, NamedTuple

from pipeline.health.flow import Waiting
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.ledger import Record, time_of
from pipeline.vault.root import Vault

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


def fates(vault: Vault, catalog: Catalog, waiting: list[Waiting], problems: dict[str, str]) -> list[Fate]:
    """Every drop there has been: those that wait, then the others, newest first."""
    latest = {record.get("name"): record for record in vault.ledger.of("drop")}
    pending = []
    for drop in waiting:
        note = vault.trail.at.get(drop.path)
        made_from = (note and note.drop) or {}
        reason = _why_waiting(vault, drop, latest.get(drop.path, {}), problems)
        name, original = made_from.get("name", drop.path), made_from.get("original", "")
        pending.append(Fate(name, drop.since.isoformat(), "waiting", drop.path, reason, original))
    waits = {drop.path for drop in waiting}
    present = {*catalog.entries, *catalog.listing.attachments, *catalog.listing.unreadable}
    settled = (_fate(vault, record, present) for record in reversed(_taken(vault)))
    return [*pending, *(fate for fate in settled if fate.outcome == "duplicate" or fate.path not in waits)]


def _taken(vault: Vault) -> list[Record]:
    taken: dict[object, Record] = {}
    for record in vault.ledger.of("drop"):
        # A recording or picture in review that a later note has claimed is now part of that note.
        for path in record.get("enclosed", ()):
            taken.pop(("review", path), None)
        if record["outcome"] == "note":
            # Two machines that both filed while out of touch have each recorded the same note.
            taken[record.get("id") or id(record)] = record
        elif record["outcome"] != "retry":
            taken[("review", record.get("path")) if record["outcome"] == "review" else id(record)] = record
    return list(taken.values())


def _why_waiting(vault: Vault, drop: Waiting, last: Record, problems: dict[str, str]) -> str:
    if drop.empty:
        return "it is empty so far"
    if f"drop:{drop.path}" in problems:
        return problems[f"drop:{drop.path}"].removeprefix(f"{drop.path} ")
    if last.get("outcome") == "retry":
        return f"will be tried again: {last.get('reason', '')}"
    if not vault.is_filer:
        return "for the filing machine"
    if drop.path in vault.trail.at:
        return "for the model" if "model-down" in problems else problems.get("filing", "for the next tick")
    return "for the next tick" if drop.path.startswith(layout.INCOMING) else "for a tick after you have stopped typing"


def _fate(vault: Vault, record: Record, present: set[str]) -> Fate:
    note = vault.trail.notes.get(record.get("id", ""))
    path, reason = note.path if note else record.get("path", ""), record.get("reason", "")
    outcome: Outcome
    if record["outcome"] == "duplicate":
        outcome = "duplicate"
    elif path not in present:
        outcome, path, reason = "deleted", "", "it was deleted, or has moved since the last tick"
    elif note is None or note.by == "unreadable":
        outcome = "failed"
    else:
        outcome, reason = "review" if layout.place_of(path) == layout.REVIEW else "filed", note.reason
    return Fate(record.get("name", ""), record["at"], outcome, path, reason, record.get("original", ""))


def drops_by_day(vault: Vault) -> dict[str, int]:
    """How many drops were taken on each recent day, oldest first."""
    now = vault.now()
    counts = Counter(time_of(record).astimezone(now.tzinfo).date() for record in _taken(vault))
    days = [now.date() - timedelta(days=back) for back in reversed(range(CHART_DAYS))]
    return {day.isoformat(): counts[day] for day in days}
