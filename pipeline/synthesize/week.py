"""Whether this week's upkeep has been done.

A pass that changed something is in the ledger. One that changed nothing is noted only in the cache, so that it leaves
the vault as it was; doing it again is harmless.
"""

from datetime import date, timedelta

from pipeline.search.catalog import Catalog
from pipeline.vault.root import Vault
from pipeline.vault.text import fingerprint

_SHELF = "upkeep"


def monday(vault: Vault) -> date:
    today = vault.now().date()
    return today - timedelta(days=today.weekday())


def is_due(vault: Vault, catalog: Catalog) -> bool:
    key, last = _key(vault, catalog), vault.ledger.last("upkeep")
    return not (last and last["key"] == key) and catalog.cache.get_all(_SHELF).get("done") != key.encode()


def mark_done(vault: Vault, catalog: Catalog, *, changed: bool) -> None:
    key = _key(vault, catalog)
    if changed:
        vault.ledger.append("upkeep", key=key)
    catalog.cache.put_many(_SHELF, {"done": key.encode()})


def _key(vault: Vault, catalog: Catalog) -> str:
    """A note that was made private must leave its theme now, not next Monday. A renamed project takes its along."""
    private = sorted(path for path, entry in catalog.entries.items() if entry.private)
    urgent = (private, vault.settings.private, vault.settings.themes, vault.projects())
    return f"{monday(vault)} {fingerprint(repr(urgent), 8)}"
