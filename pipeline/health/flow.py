"""The tick's health step: what waits to be filed, whether it has waited too long, and the conflicts to report."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from pipeline.health.conflicts import find_conflicts, shared_conflicts, unsettled
from pipeline.normalize.scan import dropped
from pipeline.text.encoding import fingerprint
from pipeline.text.markup import counted
from pipeline.text.paths import folder_of
from pipeline.vault import files
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.reconcile import renamed_places
from pipeline.vault.records import Dropped
from pipeline.vault.root import Vault
from pipeline.vault.tick import HEALTH, Tick, Trouble, drop_in_trouble, drop_trouble, step_trouble

_PATIENCE = timedelta(hours=2)
_EXPLANATIONS = (Trouble.MODEL_DOWN, Trouble.FILING, *map(step_trouble, ("follow", "normalize", "route")))


class Waiting(NamedTuple):
    path: str
    since: datetime
    """When it last changed on this disk. Not the modification time, which sync tools and `cp -p` preserve."""
    empty: bool
    obstacle: str
    """Why no tick will take it as it is, if so."""


def waiting_drops(catalog: Catalog) -> list[Waiting]:
    """Files in the drop folder and notes in the Inbox, oldest first."""
    look = Tick()
    paths = {found.path for found in dropped(catalog, look)}
    paths.update(filter(None, map(drop_in_trouble, look.problems)))
    in_inbox = (path for path in catalog.entries if folder_of(path) == catalog.vault.folders.inbox)
    paths.update(path for path in in_inbox if path in catalog.vault.trail.at)
    waiting = []
    for path in paths:
        with suppress(OSError):
            status = os.lstat(catalog.vault / path)
            since = datetime.fromtimestamp(int(status.st_ctime)).astimezone()
            obstacle = look.problems.get(drop_trouble(path), "").removeprefix(f"{path} ")
            waiting.append(Waiting(path, since, not status.st_size, obstacle))
    return sorted(waiting, key=lambda drop: (drop.since, drop.path))


def stall(vault: Vault, waiting: list[Waiting], known_problems: Collection[str]) -> dict[str, str]:
    """The problem, if drops have waited too long and no other says why. It names no file: one may be private."""
    long_ago = vault.now() - _PATIENCE
    takeable = (drop for drop in waiting if not (drop.empty or drop.obstacle))
    late = [drop for drop in takeable if drop.since < long_ago and drop_trouble(drop.path) not in known_problems]
    # A link that is being retried has its own patience, and its own alert.
    late = [drop for drop in late if not pending_retry(vault, drop.path)]
    if not late:
        return {}
    facts = f"{counted(len(late), 'drop')} {'have' if late[1:] else 'has'} waited since {late[0].since:%Y-%m-%d %H:%M}"
    claim = vault.ledger.filer
    if claim is None or vault.is_filer:
        explained = any(key in known_problems for key in _EXPLANATIONS)
        return {} if explained else {Trouble.STALLED: f"{facts}; `vaultpipe status` says why"}
    # A filing machine that is at work reports its own troubles.
    if (heard := last_heard(vault, claim.machine)) > long_ago:
        return {}
    return {
        Trouble.FILER_SILENT: f"{facts}, and {claim.name}, which files this vault, was last heard from on "
        f"{heard:%Y-%m-%d %H:%M}. Check that it is on and syncing, or run `vaultpipe takeover` here"
    }


def pending_retry(vault: Vault, path: str) -> Dropped | None:
    last = vault.ledger.drops.latest(path)
    return last if last and last.outcome == "retry" else None


def last_heard(vault: Vault, machine: str) -> datetime:
    """An idle tick writes nothing, so silence means trouble only while there is work."""
    return next(record.time.astimezone() for record in reversed(vault.ledger.records) if record.machine == machine)


def unreadable_files(catalog: Catalog) -> dict[str, str]:
    """The problem, if there are any. Whether such a file is private cannot be told, so none is named."""
    unreadable = catalog.listing.unreadable
    reasons = [reason for path, reason in unreadable.items() if folder_of(path) != catalog.vault.folders.inbox]
    if not reasons:
        return {}
    what = "1 file or folder" if len(reasons) == 1 else f"{len(reasons):,} files or folders"
    return {Trouble.UNREADABLE: f"{what} cannot be read ({min(reasons)}); `vaultpipe check` lists them"}


def take_snapshot(catalog: Catalog, tick: Tick) -> None:
    vault = catalog.vault
    problems = unreadable_files(catalog)
    if renamed := renamed_places(vault):
        problems["folders"] = renamed[0]
    # A filing machine that ran out of time is working through a backlog.
    if not (tick.cut_short and vault.is_filer):
        if waiting := waiting_drops(catalog):
            tick.come_back()
        problems |= stall(vault, waiting, tick.problems)
    for key, message in problems.items():
        tick.problem(key, message)

    conflicts = find_conflicts(catalog)
    shared = [conflict.copy for conflict in shared_conflicts(Boundary(catalog), conflicts)]
    private = {conflict.copy for conflict in conflicts}.difference(shared)
    snapshot = {"conflicts": shared, "private_conflicts": sorted(map(fingerprint, private))}
    files.put(vault.local.state / HEALTH, json.dumps(snapshot))
    if conflicts:
        tick.report("health", "", "notice", unsettled(len(conflicts)))
