"""Following each drop that came by Telegram through the ledger, to tell the owner where it went."""

from pipeline.messaging.outbox import Awaited, Item, Outbox
from pipeline.messaging.subjects import id_of, locate_all
from pipeline.vault import layout
from pipeline.vault.root import Vault


def follow_drops(vault: Vault, outbox: Outbox) -> None:
    for drop in list(outbox.awaited):
        # A drop of several links stays until the last of them is settled.
        untaken = not drop.notes and (vault / drop.path).exists()
        if not untaken and not drop.notes:
            _find_notes(vault, drop)
        notes = locate_all(vault, drop.notes)
        if untaken or any(not note.gone and layout.place_of(note.path) == layout.INBOX for note in notes):
            if not drop.acknowledged:
                outbox.queue.append(Item("text", text="Saved. I will say where it goes.", reply_to=drop.message_id))
                drop.acknowledged = True
            continue
        outbox.awaited.remove(drop)
        # The answer asks about a note in review, so the general question would be a second one.
        outbox.queue = [item for item in outbox.queue if item.kind != "review" or item.key not in drop.notes]
        remark = "I had this already." if drop.duplicate else "" if notes else "Saved."
        outbox.queue.append(Item("placed", text=remark, notes=drop.notes, reply_to=drop.message_id))


def _find_notes(vault: Vault, drop: Awaited) -> None:
    records = [
        record
        for record in vault.ledger.of("drop")
        if record["n"] > drop.after
        and record.get("path")
        and (record.get("name") == drop.path or drop.path in record.get("enclosed", ()))
    ]
    drop.notes = list(map(id_of, records))
    drop.duplicate = bool(records) and all(record["outcome"] == "duplicate" for record in records)
