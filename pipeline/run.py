"""The tick: under one lock and one deadline, each step in order."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pipeline.agents.daily import write_daily
from pipeline.agents.importing import import_step
from pipeline.health.flow import take_snapshot
from pipeline.health.git import commit_history
from pipeline.memory.agenda import write_context
from pipeline.normalize.stage import normalize
from pipeline.route.index_pages import write_indexes
from pipeline.route.stage import route
from pipeline.search.index import index_step
from pipeline.services.model import Model
from pipeline.synthesize.stage import synthesize
from pipeline.telegram.account import notify, notify_failure, receive
from pipeline.vault import files
from pipeline.vault.cache import CacheError, is_damage
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.machine import machine_name
from pipeline.vault.reconcile import reconcile
from pipeline.vault.root import Vault
from pipeline.vault.tick import LAST_TICK, Tick, last_tick, tick_lock, write_log

Step = Callable[[], object]

# What a single stage needs around it to leave the vault in order.
_STEPS_OF_STAGE = {
    "normalize": ("follow", "normalize"),
    "route": ("follow", "route", "indexes"),
    "synthesize": ("follow", "synthesize", "indexes"),
}
_ON_EVERY_MACHINE = ("import", "context", "search", "health", "history", "notify")


def _steps(vault: Vault, catalog: Catalog, tick: Tick) -> dict[str, Step]:
    model = Model(vault)
    return {
        "follow": partial(reconcile, vault, catalog),
        "receive": partial(receive, vault, catalog, tick),
        "normalize": partial(normalize, vault, catalog, tick),
        "route": partial(route, vault, catalog, tick, model),
        "synthesize": partial(synthesize, vault, catalog, tick, model),
        "indexes": partial(write_indexes, vault, catalog, tick),
        "import": partial(import_step, vault, catalog, tick),
        "daily": partial(write_daily, vault, catalog, tick),
        "context": partial(write_context, vault, catalog, tick),
        "search": partial(index_step, vault, catalog, tick),
        "health": partial(take_snapshot, vault, catalog, tick),
        "history": partial(commit_history, vault, tick),
        "notify": partial(notify, vault, catalog, tick),
    }


def run_tick(vault: Vault, tick: Tick, stage: str | None = None) -> list[str]:
    """Run every step, or one stage. Returns the steps that failed. Raises Busy if another run is at work."""
    with tick_lock(vault):
        try:
            return _run_locked(vault, tick, stage)
        except (VaultError, OSError) as error:
            if stage is None:
                notify_failure(vault, str(error))
            raise


def _run_locked(vault: Vault, tick: Tick, stage: str | None) -> list[str]:
    started = time.monotonic()
    tick.deadline = min(tick.deadline, started + vault.settings.deadline_seconds)
    with Catalog(vault) as catalog:
        running = vault.local.state / "running"
        if running.exists():
            files.sweep(vault.root)
        running.touch()
        failed = _run_steps(vault, catalog, tick, stage)
        with suppress(OSError):  # A full disk has already been reported by the step that met it.
            write_log(vault, tick)
            if stage is None:
                _remember(vault, tick, time.monotonic() - started)
        running.unlink()
    return failed


def take_over(vault: Vault) -> None:
    """Make this machine the one that files, proposes and writes the generated files."""
    vault.ledger.append("filer", name=machine_name())


def _run_steps(vault: Vault, catalog: Catalog, tick: Tick, stage: str | None) -> list[str]:
    for message in vault.unknown_settings[:1]:
        tick.problem("settings", message)
    steps = _steps(vault, catalog, tick)
    failed = []
    if not vault.ledger.of("filer") and not _attempt("follow", partial(take_over, vault), tick):
        failed.append("follow")
    if not vault.is_filer:
        filer = vault.ledger.of("filer")[-1]["name"]
        notice = f"{filer} files this vault. To file on this machine instead, run `vaultpipe takeover`"
        tick.report("run", "", "notice", notice)
    for name in _STEPS_OF_STAGE[stage] if stage else steps:
        # Without knowing where the notes are, a stage could take a filed note for a new one.
        may_run = name in _ON_EVERY_MACHINE or (vault.is_filer and "follow" not in failed)
        if may_run and not _attempt(name, steps[name], tick):
            failed.append(name)
    return failed


def _attempt(name: str, step: Step, tick: Tick) -> bool:
    """A step that fails, even through a bug, must not keep the owner from being told about it."""
    try:
        step()
    except (VaultError, OSError, CacheError) as error:
        if is_damage(error):
            raise
        tick.problem(f"step-{name}", f"the {name} step failed: {getattr(error, 'strerror', None) or error}")
        tick.errors.append(error)
    except Exception as error:  # noqa: BLE001
        tick.problem(f"step-{name}", f"the {name} step failed with {type(error).__name__}; the log has the details")
        tick.errors.append(error)
    else:
        return True
    return False


def _remember(vault: Vault, tick: Tick, seconds: float) -> None:
    now = vault.now().isoformat(timespec="seconds")
    scheduled_at = (last_tick(vault) or {}).get("scheduled_at") if tick.manual else now
    summary = {"at": now, "seconds": round(seconds, 2), "problems": tick.problems, "filer": vault.is_filer}
    if scheduled_at:
        summary["scheduled_at"] = scheduled_at
    files.put(vault.local.state / LAST_TICK, json.dumps(summary))
