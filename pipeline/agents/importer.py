"""One import of everything that the agents on this machine keep, by hand or as a step of the tick.

Every tick loads this module, so it loads the readers only where importing is switched on.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.agents import homes
from pipeline.agents.sessions import digest_paths
from pipeline.vault import files
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Digested
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

if TYPE_CHECKING:
    from pipeline.agents.conversations import ImportReport

# Its number goes up whenever the same digest would be labelled otherwise.
_LABELS = "labels 2"


def is_enabled(vault: Vault) -> bool:
    return _switch(vault).exists()


def set_enabled(vault: Vault, enabled: bool) -> None:
    """Local, not a setting: each machine's owner decides whether its conversations enter the vault."""
    if enabled:
        files.put(_switch(vault), "")
    else:
        _switch(vault).unlink(missing_ok=True)


def _switch(vault: Vault) -> Path:
    return vault.local.state / "import-enabled"


def import_step(catalog: Catalog, tick: Tick) -> None:
    _import_exports(catalog, tick)
    if not is_enabled(catalog.vault):
        _relabel(catalog)
        return
    tick.come_back()
    report = import_all(catalog, tick)
    for agent, failure in report.failures().items():
        tick.problem(f"import:{agent}", f"Importing from {homes.TITLES[agent]}: {failure}")
    for agent, account in report.agents.items():
        if account.has_news():
            news = "{imported} new, {updated} updated".format_map(account.counts())
            tick.report("import", homes.TITLES[agent], "imported", news)


def _import_exports(catalog: Catalog, tick: Tick) -> None:
    """Dropping one is the owner's word, so it needs no switch."""
    ledger = catalog.vault.ledger
    if catalog.vault.is_filer and (exports := ledger.drops.exports):
        for key in [key for key in exports if key not in ledger.keys(Digested)]:
            from pipeline.agents.exports import digest_export

            tick.come_back()
            digest_export(catalog, tick, key, exports[key])


def import_all(catalog: Catalog, tick: Tick, *, restore: bool = False) -> "ImportReport":
    """The caller holds the tick's lock. With `restore`, digests that the person deleted are made again."""
    from pipeline.agents.conversations import ImportReport, import_conversations
    from pipeline.agents.memories import copy_instructions, mirror_memories

    report = ImportReport(relabelled=_relabel(catalog))
    import_conversations(catalog, tick, report, restore=restore)
    if report.facts or any(account.has_news() for account in report.agents.values()):
        catalog.refresh()
    mirror_memories(catalog, report)
    copy_instructions(catalog, report)
    if report.memories or report.instructions:
        catalog.refresh()
    return report


def _relabel(catalog: Catalog) -> int:
    """A new alias or a newly private project also applies to digests whose source is long gone."""
    vault = catalog.vault
    inputs = (vault.settings.aliases, vault.projects(), vault.settings.private, sorted(catalog.private.rules.moved))
    if catalog.cache.is_done(_LABELS, inputs):
        return 0
    changed, is_whole = 0, True
    if digest_paths(catalog):
        from pipeline.agents.digest import DigestStore

        changed, is_whole = DigestStore(catalog).relabel()
    if changed:
        catalog.refresh()
    if is_whole:
        catalog.cache.mark_done(_LABELS, inputs)
    return changed
