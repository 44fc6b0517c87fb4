"""The steps of a tick, in order. One that fails is reported, and stops no other."""

from collections.abc import Callable
from functools import partial

from pipeline.agents.daily import write_daily
from pipeline.agents.importer import import_step
from pipeline.health.flow import take_snapshot
from pipeline.health.git import commit_history
from pipeline.memory.agenda import keep_facts, write_context
from pipeline.normalize.attached import read_attached
from pipeline.normalize.stage import normalize
from pipeline.owner.boxes import act_on_ticks
from pipeline.owner.noticed import notice_changes
from pipeline.owner.page import keep_today
from pipeline.route.index_pages import write_indexes
from pipeline.route.stage import route
from pipeline.search.index import index_step
from pipeline.services.model import Model
from pipeline.synthesize.stage import synthesize
from pipeline.telegram.account import notify, receive
from pipeline.vault.cache import CacheError, is_damage
from pipeline.vault.catalog import Catalog
from pipeline.vault.cleared import list_cleared
from pipeline.vault.errors import VaultError, reason_of
from pipeline.vault.reconcile import reconcile
from pipeline.vault.relink.step import keep_links
from pipeline.vault.rest import Rest
from pipeline.vault.root import Vault
from pipeline.vault.sharing import keep_private, record_tags
from pipeline.vault.state_versions import keep_states
from pipeline.vault.tick import DROP_WAITS, FOR_DROPS, Tick, Trouble, step_trouble

Step = Callable[[], object]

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


def _steps(catalog: Catalog, tick: Tick) -> dict[str, Step]:
    model = Model(catalog.vault, scheduled=not tick.manual, on_use=tick.come_back)
    return {
        "versions": partial(keep_states, catalog),
        "follow": partial(reconcile, catalog),
        "boxes": partial(act_on_ticks, catalog, tick),
        "receive": partial(receive, catalog, tick),
        "normalize": partial(normalize, catalog, tick),
        "tags": partial(record_tags, catalog),
        "route": partial(route, catalog, tick, model),
        "privacy": partial(keep_private, catalog, tick),
        "links": partial(keep_links, catalog, tick),
        "synthesize": partial(synthesize, catalog, tick, model),
        "indexes": partial(write_indexes, catalog, tick),
        "import": partial(import_step, catalog, tick),
        "facts": partial(keep_facts, catalog, tick, model),
        "daily": partial(write_daily, catalog, tick),
        "week": partial(notice_changes, catalog),
        "today": partial(keep_today, catalog, tick),
        "context": partial(write_context, catalog, tick),
        "attached": partial(read_attached, catalog, tick),
        "search": partial(index_step, catalog, tick),
        "health": partial(take_snapshot, catalog, tick),
        "history": partial(commit_history, catalog.vault, tick),
        "guard": partial(list_cleared, catalog),
        "notify": partial(notify, catalog, tick),
    }


def take_steps(catalog: Catalog, tick: Tick, stage: str | None, rest: Rest) -> list[str]:
    """Returns those that failed."""
    vault, steps = catalog.vault, _steps(catalog, tick)
    failed = [] if rest.lasts() else _begin(vault, tick)
    for name in _STEPS_OF_STAGE[stage] if stage else steps:
        if not rest.spares(name):
            # After those two fail, a stage could take a filed note for a new one, or share a private one.
            is_safe = not {"follow", "tags"}.intersection(failed)
            may_run = name in _ON_EVERY_MACHINE or (is_safe and (rest.lasts() or vault.is_filer))
            if may_run and not _attempt(name, steps[name], tick):
                failed.append(name)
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
    if not vault.ledger.filer and not _attempt("follow", vault.take_over, tick):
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
