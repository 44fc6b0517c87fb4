"""The tick's health step: what waits to be filed, whether it has waited too long, and the conflicts to report."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from pipeline.health.conflicts import find_conflicts, is_private, unsettled
from pipeline.normalize.waiting import dropped
from pipeline.text.encoding import fingerprint
from pipeline.text.paths import folder_of
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.ledger import time_of
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

STALLED, FILER_SILENT, UNREADABLE = "stalled", "filer-silent", "unreadable"

_PATIENCE = timedelta(hours=2)
_EXPLANATIONS = ("model-down", "filing", "step-follow", "step-normalize", "step-route")

SNAPSHOT = "health.json"


class Waiting(NamedTuple):
    path: str
    since: datetime
    """When it last changed on this disk. Not the modification time, which sync tools and `cp -p` preserve."""
    empty: bool


def waiting_drops(vault: Vault, catalog: Catalog) -> list[Waiting]:
    """Files in the drop folder and notes in the Inbox, oldest first."""
    paths = {found.path for found in dropped(vault, catalog, Tick())}
    in_inbox = (path for path in catalog.entries if path.startswith("Inbox/") and path.count("/") == 1)
    paths.update(path for path in in_inbox if path in vault.trail.at)
    waiting = []
    for path in paths:
        with suppress(OSError):
            status = os.lstat(vault / path)
            waiting.append(Waiting(path, datetime.fromtimestamp(int(status.st_ctime)).astimezone(), not status.st_size))
    return sorted(waiting, key=lambda drop: (drop.since, drop.path))


def stall(vault: Vault, waiting: list[Waiting], known_problems: Collection[str]) -> dict[str, str]:
    """The problem, if drops have waited too long and no other says why. It names no file: one may be private."""
    long_ago = vault.now() - _PATIENCE
    late = [d for d in waiting if d.since < long_ago and not d.empty and f"drop:{d.path}" not in known_problems]
    if late:
        # A link that is being retried has its own patience, and its own alert.
        outcomes = {record.get("name"): record["outcome"] for record in vault.ledger.of("drop")}
        late = [drop for drop in late if outcomes.get(drop.path) != "retry"]
    if not late:
        return {}
    facts = (
        f"{len(late):,} {'drop has' if len(late) == 1 else 'drops have'} waited since {late[0].since:%Y-%m-%d %H:%M}"
    )
    claim = vault.ledger.last("filer")
    if claim is None or vault.is_filer:
        explained = any(key in known_problems for key in _EXPLANATIONS)
        return {} if explained else {STALLED: f"{facts}; `vaultpipe status` says why"}
    # A filing machine that is at work reports its own troubles.
    if (heard := last_heard(vault, claim["machine"])) > long_ago:
        return {}
    return {
        FILER_SILENT: f"{facts}, and {claim['name']}, which files this vault, was last heard from on "
        f"{heard:%Y-%m-%d %H:%M}. Check that it is on and syncing, or run `vaultpipe takeover` here"
    }


def last_heard(vault: Vault, machine: str) -> datetime:
    """An idle tick writes nothing, so silence means trouble only while there is work."""
    return next(
        time_of(record).astimezone() for record in reversed(vault.ledger.records) if record["machine"] == machine
    )


def unreadable_files(catalog: Catalog) -> dict[str, str]:
    """The problem, if there are any. Whether such a file is private cannot be told, so none is named."""
    unreadable = catalog.listing.unreadable
    reasons = [reason for path, reason in unreadable.items() if folder_of(path) != layout.INBOX]
    if not reasons:
        return {}
    what = "1 file or folder" if len(reasons) == 1 else f"{len(reasons):,} files or folders"
    return {UNREADABLE: f"{what} cannot be read ({min(reasons)}); `vaultpipe check` lists them"}


def take_snapshot(vault: Vault, catalog: Catalog, tick: Tick) -> None:
    problems = unreadable_files(catalog)
    # A filing machine that ran out of time is working through a backlog.
    if not (tick.cut_short and vault.is_filer):
        problems |= stall(vault, waiting_drops(vault, catalog), tick.problems)
    for key, message in problems.items():
        tick.problem(key, message)

    conflicts = find_conflicts(vault, catalog)
    private = {conflict.copy for conflict in conflicts if is_private(catalog, conflict)}
    shared = [conflict.copy for conflict in conflicts if conflict.copy not in private]
    snapshot = {"conflicts": shared, "private_conflicts": sorted(map(fingerprint, private))}
    files.put(vault.local.state / SNAPSHOT, json.dumps(snapshot))
    if conflicts:
        tick.report("health", "", "notice", unsettled(len(conflicts)))
