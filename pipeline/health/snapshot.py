"""The tick's health step: raise what is stuck, and leave the conflicts where the brief and the messages find them."""

import json

from pipeline.health.conflicts import find_conflicts, is_private, unsettled
from pipeline.health.flow import stall, unreadable_files, waiting_drops
from pipeline.search.catalog import Catalog
from pipeline.vault import files
from pipeline.vault.root import Vault
from pipeline.vault.text import fingerprint
from pipeline.vault.tick import Tick

SNAPSHOT = "health.json"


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
