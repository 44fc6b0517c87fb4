"""The tick's step that writes Context/Today.md, tasks.json and LATEST.md. All three hold shared material only."""

from datetime import date, datetime, time, timedelta

from pipeline.search.catalog import Catalog, Entry
from pipeline.vault import layout
from pipeline.vault.root import Vault
from pipeline.vault.text import fingerprint
from pipeline.vault.tick import Tick

_OUTPUTS = (f"{layout.CONTEXT}/Today.md", f"{layout.CONTEXT}/tasks.json", f"{layout.HANDOFFS}/LATEST.md")
_MOST_RECENT_NOTES = 50
_SHELF = "context"


def write_context(vault: Vault, catalog: Catalog, tick: Tick) -> None:
    written = catalog.cache.get_all(_SHELF)
    _prepare_facts(vault, catalog, written.get("facts"))
    if not vault.is_filer:
        return
    today = vault.now().date()
    recent = _recent_notes(catalog, today)
    lasting = sorted(entry for entry in catalog.entries.values() if entry.kind in ("state", "task", "handoff"))
    inputs = repr((today, vault.settings.private, lasting, recent, _stamp(vault, f"{layout.HANDOFFS}/_taken")))
    if written.get("written") == _signature(vault, inputs):
        return
    # An idle tick loads none of what follows.
    from pipeline.memory.agenda import write_agenda
    from pipeline.memory.handoffs import write_latest

    write_latest(vault)
    write_agenda(
        vault, [entry.path for entry in lasting if entry.kind != "handoff"], [entry.path for entry in recent], tick
    )
    if not any(map(catalog.is_unreadable, (entry.path for entry in lasting))) and "tasks" not in tick.problems:
        catalog.cache.put_many(_SHELF, {"written": _signature(vault, inputs)})


def _prepare_facts(vault: Vault, catalog: Catalog, before: bytes | None) -> None:
    """Read the facts that arrived by sync or import now, so that no hook has to."""
    changed = str(sum(entry.ctime_ns for entry in catalog.entries.values() if entry.kind == "memory")).encode()
    if changed != before:
        from pipeline.memory.facts import FactBook

        FactBook(vault)
        catalog.cache.put_many(_SHELF, {"facts": changed})


def _recent_notes(catalog: Catalog, today: date) -> list[Entry]:
    """Changed since yesterday began, and not dated earlier by their author."""
    yesterday = today - timedelta(days=1)
    since = datetime.combine(yesterday, time()).timestamp() * 1e9
    changed = (entry for entry in catalog.entries.values() if entry.mtime_ns >= since)
    day = yesterday.isoformat()
    fresh = [entry for entry in changed if entry.kind in ("note", "decision", "session") and (entry.date or day) >= day]
    return sorted(fresh, key=lambda entry: (-entry.mtime_ns, entry.path))[:_MOST_RECENT_NOTES]


def _signature(vault: Vault, inputs: str) -> bytes:
    """Covers the outputs too, so that one that was deleted comes back."""
    outputs = [_stamp(vault, path) for path in _OUTPUTS]
    return fingerprint(f"{inputs}{outputs}").encode()


def _stamp(vault: Vault, path: str) -> int | None:
    try:
        return (vault / path).stat().st_ctime_ns
    except FileNotFoundError:
        return None
