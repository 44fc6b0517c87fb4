"""The tick's step for what agents read in Context/: tasks.json, the latest handoff, and what the hooks need."""

from pipeline.memory.handoffs import LATEST, RECEIPTS, write_latest
from pipeline.memory.task_list import write_task_list
from pipeline.search.succession import pairs_file
from pipeline.services.model import Model, was_just_down
from pipeline.vault.catalog import Catalog, version_of
from pipeline.vault.records import Compared, ModelUsed
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick


def write_context(catalog: Catalog, tick: Tick) -> None:
    vault = catalog.vault
    _prepare_for_hooks(catalog)
    if not vault.is_filer:
        return
    write_task_list(catalog, tick)
    handoffs = [entry for entry in catalog.entries.values() if entry.kind == "handoff"]
    inputs = version_of(catalog.private.version, handoffs)
    if not catalog.cache.is_done("context", (inputs, _stamps(vault))):
        write_latest(vault)
        if not any(catalog.is_unreadable(entry.path) for entry in handoffs):
            catalog.cache.mark_done("context", (inputs, _stamps(vault)))


def _prepare_for_hooks(catalog: Catalog) -> None:
    """Read now what was edited, or arrived by sync or import, so that no hook has to."""
    entries = catalog.entries.values()
    quoted = version_of("", [entry for entry in entries if entry.kind in ("context", "state", "card", "handoff")])
    if not catalog.cache.is_done("briefs", quoted):
        from pipeline.memory.brief import prepare_briefs

        prepare_briefs(catalog.vault)
        catalog.cache.mark_done("briefs", quoted)


def keep_facts(catalog: Catalog, tick: Tick, model: Model | None) -> None:
    """The tick's step. It also reads the facts that have changed, so that no hook has to."""
    vault = catalog.vault
    if not catalog.cache.is_done("served", vault.now().date()):
        from pipeline.memory.served import forget_old_sessions

        forget_old_sessions(vault)
        catalog.cache.mark_done("served", vault.now().date())
    facts = [entry for entry in catalog.entries.values() if entry.kind == "memory"]
    is_idle = not any(event.outcome in ("filed", "review") for event in tick.events)
    may_ask = is_idle and vault.is_filer and vault.model != "none" and (tick.manual or not was_just_down(vault))
    model = model if may_ask else None

    def inputs() -> object:
        ledger = vault.ledger
        asked = vault.model, len(ledger.of(ModelUsed)), len(ledger.of(Compared)), ledger.acts.turns.total()
        return version_of(catalog.private.version, facts), asked, pairs_file(vault).exists()

    job = "facts compared" if model else "facts"
    if facts and not catalog.cache.is_done(job, inputs()):
        from pipeline.memory.comparing import pair_facts

        if pair_facts(catalog, tick, model):
            catalog.cache.mark_done(job, inputs())
        else:
            tick.come_back()


def _stamps(vault: Vault) -> list[int | None]:
    """Of the receipts, and of LATEST.md too, so that it comes back if it is deleted."""
    watched = (vault / path for path in (RECEIPTS, LATEST))
    return [file.stat().st_ctime_ns if file.exists() else None for file in watched]
