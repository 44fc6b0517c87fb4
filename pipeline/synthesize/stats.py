"""How often a project gets proposals and what comes of them, and the threshold that this suggests."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from statistics import median
from typing import Any, NamedTuple

from pipeline.synthesize.arrivals import DAY
from pipeline.synthesize.standing import Standing, standings
from pipeline.synthesize.suggestions import Logs
from pipeline.vault.records import Block
from pipeline.vault.root import Vault

IGNORED_AFTER_DAYS = 7
FEWEST_BLOCKS = 3
HIGHEST_THRESHOLD = 20
_FATES = ("drafted", "accepted", "closed", "rejected", "ignored", "open")


class Stats(NamedTuple):
    project: str
    blocks: int
    blocks_per_week: float
    notes_per_block: float
    median_wait_days: float
    longest_wait_days: float
    proposals: int
    drafted: float
    """A share of the proposals, as are the next five."""
    accepted: float
    closed: float
    rejected: float
    ignored: float
    open: float
    threshold: int
    suggested_threshold: int = 0
    reason: str = ""


def stats_of(vault: Vault) -> list[Stats]:
    everything, logs = standings(vault), Logs(vault)
    return [
        measure(
            project,
            [block for block in logs.blocks_of(project) if block.read],
            [standing for standing in everything if standing.project == project],
            vault.settings.cadence(project).threshold,
            vault.now(),
        )
        for project in vault.projects()
    ]


def measure(
    project: str, blocks: Sequence[Block], proposed: Sequence[Standing], threshold: int, now: datetime
) -> Stats:
    arrivals = [(datetime.fromisoformat(note.since), block.time) for block in blocks for note in block.read]
    waits = [max(_days(since, read), 0) for since, read in arrivals] or [0]
    weeks = max(_days(min(arrivals)[0], now) / 7, 1) if arrivals else 1
    fates = Counter(_fate(standing, now) for standing in proposed)
    shares: dict[str, Any] = {fate: round(fates[fate] / (len(proposed) or 1), 2) for fate in _FATES}
    stats = Stats(
        project,
        len(blocks),
        round(len(blocks) / weeks, 2),
        round(len(arrivals) / (len(blocks) or 1), 1),
        round(median(waits), 1),
        round(max(waits), 1),
        len(proposed),
        **shares,
        threshold=threshold,
    )
    suggested, reason = _suggest(stats, len(arrivals) / weeks)
    return stats._replace(suggested_threshold=suggested, reason=reason)


def _fate(standing: Standing, now: datetime) -> str:
    if standing.state == "deleted" or (standing.state == "open" and _days(standing.at, now) >= IGNORED_AFTER_DAYS):
        return "ignored"
    return "drafted" if standing.state == "ready" else standing.state


def _suggest(stats: Stats, notes_per_week: float) -> tuple[int, str]:
    """Aim at a block a day at most, two a week if most are ignored, and one a week at least."""
    if stats.blocks < FEWEST_BLOCKS:
        return stats.threshold, "too few blocks to judge"
    unheeded = stats.ignored > stats.drafted + stats.accepted + stats.closed + stats.rejected
    wanted = 2 if unheeded else 7
    higher = min(round(notes_per_week / wanted), HIGHEST_THRESHOLD)
    if stats.blocks_per_week > wanted and higher > stats.threshold:
        return higher, "blocks come often, and most are ignored" if unheeded else "more than a block a day"
    lower = max(round(notes_per_week), 1)
    if not unheeded and stats.median_wait_days > 3.5 and lower < stats.threshold:
        return lower, "notes wait long to be read"
    return stats.threshold, "the pace fits"


def _days(start: datetime, end: datetime) -> float:
    return (end - start).total_seconds() / DAY
