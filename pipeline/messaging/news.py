"""What has happened in the vault that the owner has not heard of: blocks, notes in review, conflict copies."""

import json

from pipeline.health.snapshot import SNAPSHOT
from pipeline.messaging.outbox import Item, Outbox, load_outbox
from pipeline.messaging.subjects import in_review
from pipeline.vault import files
from pipeline.vault.ledger import Record, time_of
from pipeline.vault.root import Vault
from pipeline.vault.text import fingerprint


def open_outbox(vault: Vault) -> Outbox:
    """A new one takes the vault's past as told."""
    return load_outbox(vault) or Outbox(vault.now().timestamp(), [_name(item) for item in _blocks_and_reviews(vault)])


def collect_news(vault: Vault, outbox: Outbox) -> None:
    known = set(outbox.known)
    present = [*_blocks_and_reviews(vault), *_conflicts(vault, known)]
    new = [item for item in present if _name(item) not in known]
    if new and speaker(vault) == vault.machine:
        history = {block_key(record) for record in vault.ledger.of("block") if _is_history(vault, outbox, record)}
        outbox.queue += [item for item in new if item.key not in history]
    # A block stays known even if a sync tool takes its ledger file away for a moment.
    known = {*map(_name, present), *(name for name in known if name.startswith("block "))}
    outbox.known = sorted(known)
    outbox.queue = [item for item in outbox.queue if item.kind not in ("review", "conflict") or _name(item) in known]


def speaker(vault: Vault) -> str:
    """Of the machines that have Telegram, the one that announces: the filing one, or else the last to be set up."""
    latest = {record["machine"]: record for record in vault.ledger.of("telegram")}
    able = [record["machine"] for record in sorted(latest.values(), key=lambda record: record["n"]) if record["on"]]
    filer = vault.ledger.last("filer")
    if filer and filer["machine"] in able:
        return str(filer["machine"])
    return str(able[-1]) if able else vault.machine


def block_key(record: Record) -> str:
    return f"{record['machine']} {record['n']} {record['at']}"


def _blocks_and_reviews(vault: Vault) -> list[Item]:
    blocks = [Item("block", block_key(record)) for record in vault.ledger.of("block")]
    return [*blocks, *(Item("review", note.id) for note in in_review(vault))]


def _conflicts(vault: Vault, known: set[str]) -> list[Item]:
    """By the fingerprint of the copy's path, which is all that the health step gives of a private one."""
    try:
        snapshot = json.loads(files.read(vault.local.state / SNAPSHOT) or b"")
    except ValueError:
        return [Item("conflict", name.removeprefix("conflict ")) for name in known if name.startswith("conflict ")]
    named = [Item("conflict", fingerprint(path), path) for path in snapshot["conflicts"]]
    return [*named, *(Item("conflict", key) for key in snapshot["private_conflicts"])]


def _is_history(vault: Vault, outbox: Outbox, record: Record) -> bool:
    """A vault that was still syncing during set-up brings its old blocks afterwards."""
    return bool(record["machine"] != vault.machine and time_of(record).timestamp() < int(outbox.since))


def _name(item: Item) -> str:
    return f"{item.kind} {item.key}"
