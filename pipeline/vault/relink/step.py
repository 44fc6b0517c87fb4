"""The step that follows every move. Each machine sees to its own moves, and the caller holds the tick's lock."""

from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Traced
from pipeline.vault.relink.meanings import Meanings, untraced
from pipeline.vault.tick import Tick


def keep_links(catalog: Catalog, tick: Tick, *, is_heard: bool = True) -> None:
    """Unless the tick `is_heard` by someone, what cannot be repaired is left for the next one to report."""
    due, moved = untraced(catalog.vault)
    if not (due or moved):
        return
    from pipeline.vault.relink.repair import Repairs

    tick.come_back()
    catalog.refresh()
    meanings = Meanings(catalog)
    astray = meanings.astray()
    # On record before any link changes: a link that has been repaired must not be read as of before the moves.
    if moved or astray != due:
        catalog.vault.ledger.append(Traced(astray))
    Repairs(catalog, tick, meanings, is_heard=is_heard).make(astray)
