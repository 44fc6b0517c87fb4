"""The first stage: whatever was dropped becomes a note in the Inbox, or goes to review with the reason."""

from pipeline.normalize import formats
from pipeline.normalize.external import external_files, not_yet_taken
from pipeline.normalize.waiting import STAGE, Found, dropped, settled
from pipeline.vault.catalog import Catalog
from pipeline.vault.tick import Tick


def normalize(catalog: Catalog, tick: Tick) -> None:
    inside, outside = dropped(catalog, tick), external_files(catalog.vault, tick)
    changed = not_yet_taken(catalog, outside) if outside else []
    due = _without_attachment_folders(inside) + changed
    if not due:
        return
    # Files that are not due themselves may be attachments of those that are.
    found = list(
        dict.fromkeys([*due, *inside, *(file for file in outside if changed and not formats.is_note(file.name))])
    )
    ready = settled(catalog, tick, found)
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
            Taker(Intake(catalog, tick), found, ready).take(due)
        finally:
            catalog.refresh()


def _without_attachment_folders(found: list[Found]) -> list[Found]:
    """A folder in the Inbox that has no note in it is where an editor keeps pasted files, not a drop."""
    with_notes = {"", *(file.top_folder for file in found if file.origin == "inbox" and formats.is_note(file.name))}
    return [file for file in found if file.origin != "inbox" or file.top_folder in with_notes]
