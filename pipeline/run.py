"""The tick: one lock, one deadline, and its record. A tick that has no step to take does not load them."""

import json
import time
from contextlib import suppress

from pipeline.vault import files
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.rest import Rest
from pipeline.vault.root import Vault
from pipeline.vault.tick import FOR_DROPS, LAST_TICK, Tick, last_tick, tick_lock, write_log

# So that a watch, which is at work for seconds, does not cost a whole tick.
_SCHEDULED_WAIT_SECONDS = 60


def run_tick(vault: Vault, tick: Tick, stage: str | None = None) -> list[str]:
    """Run every step, or one stage. Returns the steps that failed. Raises Busy if another run is at work."""
    tick.for_drops = stage == FOR_DROPS
    with tick_lock(vault, wait_seconds=0 if tick.manual or stage else _SCHEDULED_WAIT_SECONDS):
        try:
            return _run_locked(vault, tick, stage)
        except (VaultError, OSError) as error:
            if stage is None:
                from pipeline.telegram.account import notify_failure

                notify_failure(vault, str(error))
            raise


def _run_locked(vault: Vault, tick: Tick, stage: str | None) -> list[str]:
    started = time.monotonic()
    tick.deadline = min(tick.deadline, started + vault.settings.deadline_seconds)
    with Catalog(vault) as catalog:
        rest = Rest(catalog, tick, may_last=stage is None)
        if not rest.lasts():
            from pipeline.vault.reconcile import require_project_folders

            require_project_folders(catalog)
        running, failed = vault.local.state / "running", []
        if running.exists():
            files.sweep(vault.root)
        running.touch()
        if not rest.is_whole():
            from pipeline.steps import take_steps

            failed = take_steps(catalog, tick, stage, rest)
        with suppress(OSError):  # A full disk has already been reported by the step that met it.
            write_log(vault, tick)
            if stage is None:
                rest.record()
                _remember(catalog, tick, time.monotonic() - started, is_filer=rest.lasts() or vault.is_filer)
            if tick.manual:
                tick.held = catalog.from_ledger("held", None, lambda: sorted(vault.trail.held))
        running.unlink()
    return failed


def _remember(catalog: Catalog, tick: Tick, seconds: float, *, is_filer: bool) -> None:
    vault = catalog.vault
    now = vault.now().isoformat(timespec="seconds")
    scheduled_at = (last_tick(vault) or {}).get("scheduled_at") if tick.manual else now
    summary = {"at": now, "seconds": round(seconds, 2), "problems": tick.problems, "filer": is_filer}
    summary["private_folders"] = sorted(catalog.private.rules.marked)
    if scheduled_at:
        summary["scheduled_at"] = scheduled_at
    files.put(vault.local.state / LAST_TICK, json.dumps(summary))
