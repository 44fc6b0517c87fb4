"""Following each drop that came by Telegram through the ledger, to tell the owner where it went."""

from pipeline.messaging.outbox import Awaited, Item, Outbox
from pipeline.vault import layout
from pipeline.vault.root import Vault


def follow_drops(vault: Vault, outbox: Outbox) -> None:
    for drop in list(outbox.awaited):
        if not drop.notes:
            _find_notes(vault, drop)
        notes = [vault.trail.notes[note_id] for note_id in drop.notes if note_id in vault.trail.notes]
        in_inbox = any(not note.gone and layout.place_of(note.path) == layout.INBOX for note in notes)
        if in_inbox or (not notes and (vault / drop.path).exists()):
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
        if record["n"] > drop.after and record.get("name") == drop.path and record["outcome"] != "retry"
    ]
    drop.notes = [record["id"] for record in records if record.get("id")]
    drop.duplicate = bool(records) and all(record["outcome"] == "duplicate" for record in records)
