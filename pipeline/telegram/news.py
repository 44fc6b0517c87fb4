"""What the owner has not heard of yet: blocks, notes in review, conflict copies, and where their own drops went."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from pipeline.telegram.outbox import Awaited, Outbox, Pending, load_outbox
from pipeline.text.encoding import fingerprint
from pipeline.text.paths import name_of
from pipeline.vault import files
from pipeline.vault.records import Block, By, Dropped, TelegramSwitched
from pipeline.vault.root import Vault
from pipeline.vault.tick import HEALTH
from pipeline.vault.views import Whereabouts

_FILE = "file:"


class Subject(NamedTuple):
    id: str
    path: str
    by: By
    candidates: list[str]
    drop: Dropped | None
    gone: bool
    needs_review: bool

    def id_at(self, path: str) -> str:
        """What it is known by after a move."""
        return _FILE + path if self.id.startswith(_FILE) else self.id


def locate(vault: Vault, subject_id: str) -> Subject | None:
    if not subject_id.startswith(_FILE):
        note = vault.trail.notes.get(subject_id)
        return _note(vault, note) if note else None
    path = subject_id.removeprefix(_FILE)
    namesakes = [drop for drop in vault.ledger.drops.refused.values() if name_of(drop.path) == name_of(path)]
    return _file(vault, path, namesakes[-1] if namesakes else None)


def locate_all(vault: Vault, ids: Iterable[str]) -> list[Subject]:
    return [subject for subject_id in dict.fromkeys(ids) if (subject := locate(vault, subject_id))]


def in_review(vault: Vault) -> list[Subject]:
    """What the program put there. The ledger of another machine can arrive before its files do."""
    notes = [_note(vault, note) for path, note in vault.trail.at.items() if vault.folders.is_in_review(path)]
    others = [_file(vault, path, drop) for path, drop in vault.ledger.drops.refused.items()]
    return [subject for subject in (*notes, *others) if subject.needs_review and (vault / subject.path).exists()]


def _note(vault: Vault, note: Whereabouts) -> Subject:
    is_in_review = not note.gone and vault.folders.is_in_review(note.path)
    needs_review = is_in_review and note.by in ("doubt", "unreadable")
    return Subject(note.id, note.path, note.by, note.placement.candidates, note.drop, note.gone, needs_review)


def _file(vault: Vault, path: str, drop: Dropped | None) -> Subject:
    gone = not (vault / path).is_file()
    needs_review = not gone and vault.folders.is_in_review(path)
    return Subject(_FILE + path, path, "unreadable", [], drop, gone, needs_review)


def open_outbox(vault: Vault) -> Outbox:
    """A new one takes the vault's past as told."""
    return load_outbox(vault) or Outbox(vault.now().timestamp(), [_name(item) for item in _blocks_and_reviews(vault)])


def collect_news(vault: Vault, outbox: Outbox) -> None:
    known = set(outbox.known)
    present = [*_blocks_and_reviews(vault), *_conflicts(vault, known)]
    new = [item for item in present if _name(item) not in known]
    if new and speaker(vault) == vault.machine:
        history = {block_key(record) for record in vault.ledger.of(Block) if _is_history(vault, outbox, record)}
        outbox.queue += [item for item in new if item.key not in history]
    # A block stays known even if a sync tool takes its ledger file away for a moment.
    known = {*map(_name, present), *(name for name in known if name.startswith("block "))}
    outbox.known = sorted(known)
    outbox.queue = [item for item in outbox.queue if item.kind not in ("review", "conflict") or _name(item) in known]


def speaker(vault: Vault) -> str:
    """Of the machines that have Telegram, the one that announces: the filing one, or else the last to be set up."""
    latest = {record.machine: record for record in vault.ledger.of(TelegramSwitched)}
    able = [record.machine for record in sorted(latest.values(), key=lambda record: record.n) if record.on]
    filer = vault.ledger.filer
    if filer and filer.machine in able:
        return filer.machine
    return able[-1] if able else vault.machine


def block_key(record: Block) -> str:
    return f"{record.machine} {record.n} {record.at}"


def _blocks_and_reviews(vault: Vault) -> list[Pending]:
    blocks = [Pending("block", block_key(record)) for record in vault.ledger.of(Block)]
    return [*blocks, *(Pending("review", note.id) for note in in_review(vault))]


def _conflicts(vault: Vault, known: set[str]) -> list[Pending]:
    """By the fingerprint of the copy's path, which is all that the health step gives of a private one."""
    try:
        snapshot = json.loads(files.read(vault.local.state / HEALTH) or b"")
    except ValueError:
        return [Pending("conflict", name.removeprefix("conflict ")) for name in known if name.startswith("conflict ")]
    named = [Pending("conflict", fingerprint(path), path) for path in snapshot["conflicts"]]
    return [*named, *(Pending("conflict", key) for key in snapshot["private_conflicts"])]


def _is_history(vault: Vault, outbox: Outbox, record: Block) -> bool:
    """A vault that was still syncing during set-up brings its old blocks afterwards."""
    return record.machine != vault.machine and record.time.timestamp() < int(outbox.since)


def _name(item: Pending) -> str:
    return f"{item.kind} {item.key}"


def follow_drops(vault: Vault, outbox: Outbox) -> None:
    for drop in list(outbox.awaited):
        # A drop of several links stays until the last of them is settled.
        untaken = not drop.notes and (vault / drop.path).exists()
        if not untaken and not drop.notes:
            _find_notes(vault, drop)
        notes = locate_all(vault, drop.notes)
        if untaken or any(not note.gone and vault.folders.place_of(note.path) == vault.folders.inbox for note in notes):
            if not drop.acknowledged:
                outbox.queue.append(Pending("text", text="Saved. I will say where it goes.", reply_to=drop.message_id))
                drop.acknowledged = True
            continue
        outbox.awaited.remove(drop)
        # The answer asks about a note in review, so the general question would be a second one.
        outbox.queue = [item for item in outbox.queue if item.kind != "review" or item.key not in drop.notes]
        remark = "I had this already." if drop.duplicate else "" if notes else "Saved."
        outbox.queue.append(Pending("placed", text=remark, notes=drop.notes, reply_to=drop.message_id))


def _find_notes(vault: Vault, drop: Awaited) -> None:
    records = [
        record
        for record in vault.ledger.of(Dropped)
        if record.n > drop.after and record.path and (record.name == drop.path or drop.path in record.enclosed)
    ]
    drop.notes = [record.id or _FILE + record.path for record in records]
    drop.duplicate = bool(records) and all(record.outcome == "duplicate" for record in records)
