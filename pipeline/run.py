"""The tick: under one lock and one deadline, each step in order."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pipeline.vault import files
from pipeline.vault.cache import CacheError, is_damage
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError, reason_of
from pipeline.vault.machine import machine_name
from pipeline.vault.rest import Rest
from pipeline.vault.root import Vault
from pipeline.vault.tick import DROP_WAITS, LAST_TICK, Tick, Trouble, last_tick, step_trouble, tick_lock, write_log

Step = Callable[[], object]

FOR_DROPS = "drops"
# So that a watch, which is at work for seconds, does not cost a whole tick.
_SCHEDULED_WAIT_SECONDS = 60

# What a single stage needs around it to leave the vault in order.
_STEPS_OF_STAGE = {
    "normalize": ("follow", "normalize", "privacy", "links"),
    "route": ("follow", "tags", "route", "privacy", "links", "indexes"),
    "synthesize": ("follow", "privacy", "synthesize", "indexes"),
    FOR_DROPS: ("follow", "normalize", "tags", "route", "privacy", "links", "indexes", "today", "context", "guard"),
}
_ON_EVERY_MACHINE = (
    "versions",
    "guard",
    "privacy",
    "links",
    "import",
    "facts",
    "context",
    "attached",
    "search",
    "health",
    "history",
    "notify",
)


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
        rest = None if stage else Rest(catalog, tick)
        if not (rest and rest.lasts()):
            from pipeline.vault.reconcile import require_project_folders

            require_project_folders(catalog)
        running = vault.local.state / "running"
        if running.exists():
            files.sweep(vault.root)
        running.touch()
        failed = [] if rest and rest.is_whole() else _run_steps(catalog, tick, stage, rest)
        with suppress(OSError):  # A full disk has already been reported by the step that met it.
            write_log(vault, tick)
            if rest:
                rest.record()
                _remember(catalog, tick, time.monotonic() - started, is_filer=rest.lasts() or vault.is_filer)
            if tick.manual:
                tick.held = catalog.from_ledger("held", None, lambda: sorted(vault.trail.held))
        running.unlink()
    return failed


def take_over(vault: Vault) -> None:
    """Make this machine the one that files, proposes and writes the generated files."""
    from pipeline.vault.records import Filer

    vault.ledger.append(Filer(name=machine_name()))


def _run_steps(catalog: Catalog, tick: Tick, stage: str | None, rest: Rest | None) -> list[str]:
    from pipeline.steps import steps_of

    vault, steps = catalog.vault, steps_of(catalog, tick)
    failed = [] if rest and rest.lasts() else _begin(vault, tick)
    for name in _STEPS_OF_STAGE[stage] if stage else steps:
        if not (rest and rest.spares(name)):
            # After those two fail, a stage could take a filed note for a new one, or share a private one.
            may_run = name in _ON_EVERY_MACHINE or (
                ((rest and rest.lasts()) or vault.is_filer) and not {"follow", "tags"}.intersection(failed)
            )
            if may_run and not _attempt(name, steps[name], tick):
                failed.append(name)
            if rest:
                rest.after(name)
        if name == "normalize" and not (tick.manual or stage):
            # Whatever waited has had its turn. A watch that has more asks again.
            tick.gives_way_at = vault.local.state / DROP_WAITS
            tick.gives_way_at.unlink(missing_ok=True)
    return failed


def _begin(vault: Vault, tick: Tick) -> list[str]:
    """Settle which machine files. Returns the steps that thereby failed."""
    for message in vault.unknown_settings[:1]:
        tick.problem(Trouble.SETTINGS, message)
    if not vault.ledger.filer and not _attempt("follow", partial(take_over, vault), tick):
        return ["follow"]
    if (filer := vault.ledger.filer) and not vault.is_filer:
        notice = f"{filer.name} files this vault. To file on this machine instead, run `vaultpipe takeover`"
        tick.report("run", "", "notice", notice)
    return []


def _attempt(name: str, step: Step, tick: Tick) -> bool:
    """A step that fails, even through a bug, must not keep the owner from being told about it."""
    try:
        step()
    except (VaultError, OSError, CacheError) as error:
        if is_damage(error):
            raise
        tick.problem(step_trouble(name), f"the {name} step failed: {reason_of(error)}")
        tick.errors.append(error)
    except Exception as error:  # noqa: BLE001
        tick.problem(step_trouble(name), f"the {name} step failed with {type(error).__name__}; the log has the details")
        tick.errors.append(error)
    else:
        return True
    return False


def _remember(catalog: Catalog, tick: Tick, seconds: float, *, is_filer: bool) -> None:
    vault = catalog.vault
    now = vault.now().isoformat(timespec="seconds")
    scheduled_at = (last_tick(vault) or {}).get("scheduled_at") if tick.manual else now
    summary = {"at": now, "seconds": round(seconds, 2), "problems": tick.problems, "filer": is_filer}
    summary["private_folders"] = sorted(catalog.private.rules.marked)
    if scheduled_at:
        summary["scheduled_at"] = scheduled_at
    files.put(vault.local.state / LAST_TICK, json.dumps(summary))
