"""The first stage: whatever was dropped becomes a note in the Inbox, or goes to review with the reason."""

from pipeline.normalize import formats
from pipeline.normalize.external import external_files, not_yet_taken
from pipeline.normalize.waiting import STAGE, dropped, settled
from pipeline.search.catalog import Catalog
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick


def normalize(vault: Vault, catalog: Catalog, tick: Tick) -> None:
    inside, outside = dropped(vault, catalog, tick), external_files(vault, tick)
    due = inside + (not_yet_taken(vault, catalog, outside) if outside else [])
    if not due:
        return
    # Unchanged files in an external folder may be attachments of the ones that changed.
    found = (
        list(dict.fromkeys([*due, *(file for file in outside if not formats.is_note(file.name))]))
        if len(due) > len(inside)
        else due
    )
    ready = settled(vault, catalog, tick, found)
    for file in sorted(set(due).difference(ready), key=lambda file: file.path):
        typed = file.origin == "inbox"
        reason = (
            "it is empty so far" if not file.size else "it was edited a moment ago" if typed else "it is still changing"
        )
        tick.report(STAGE, file.path, "waiting", reason)
    if ready:
        from pipeline.normalize.intake import Intake
        from pipeline.normalize.taking import Taker

        catalog.refresh()
        try:
            Taker(Intake(vault, catalog, tick), found, ready).take(due)
        finally:
            catalog.refresh()
