"""The tick's health step: raise what is stuck, and leave the conflicts where the brief and the messages find them."""

import json

from pipeline.health.conflicts import find_conflicts, is_private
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

    conflicts = [conflict for conflict in find_conflicts(vault, catalog) if conflict.matters]
    private = {conflict for conflict in conflicts if is_private(catalog, conflict)}
    originals = {conflict.copy: conflict.original for conflict in conflicts if conflict not in private}
    snapshot = {
        "conflicts": list(originals),
        "originals": originals,
        "private_conflicts": sorted(fingerprint(conflict.copy) for conflict in private),
    }
    files.put(vault.local.state / SNAPSHOT, json.dumps(snapshot))
    if conflicts:
        tick.report("health", "", "notice", f"unsettled sync conflicts: {len(conflicts):,}; see `vaultpipe conflicts`")
