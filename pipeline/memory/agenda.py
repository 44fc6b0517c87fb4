"""The tick's step for what agents read in Context/: tasks.json, the latest handoff, and what the hooks need."""

from pipeline.memory.handoffs import LATEST, RECEIPTS, write_latest
from pipeline.memory.task_list import write_task_list
from pipeline.vault.catalog import Catalog, version_of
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
    facts = version_of("", [entry for entry in entries if entry.kind == "memory"])
    quoted = version_of("", [entry for entry in entries if entry.kind in ("context", "state", "card", "handoff")])
    if not catalog.cache.is_done("facts", facts):
        from pipeline.memory.facts import FactBook

        FactBook(catalog.vault)
        catalog.cache.mark_done("facts", facts)
    if not catalog.cache.is_done("briefs", quoted):
        from pipeline.memory.brief import prepare_briefs

        prepare_briefs(catalog.vault)
        catalog.cache.mark_done("briefs", quoted)


def _stamps(vault: Vault) -> list[int | None]:
    """Of the receipts, and of LATEST.md too, so that it comes back if it is deleted."""
    watched = (vault / path for path in (RECEIPTS, LATEST))
    return [file.stat().st_ctime_ns if file.exists() else None for file in watched]
