"""When each decision, stuck item and ticked item first stood in a STATE.md, which keeps no history of its own."""

from contextlib import suppress

from pipeline.text.encoding import fingerprint
from pipeline.text.quotes import wording_of
from pipeline.vault.catalog import Catalog, version_of
from pipeline.vault.records import Noticed
from pipeline.vault.root import Vault
from pipeline.vault.state import DECISIONS, STUCK

_KINDS = {DECISIONS: "decided", STUCK: "stuck"}


def notice_changes(catalog: Catalog) -> None:
    """Part of the tick. The ledger gets only digests, so nothing of a private project."""
    vault = catalog.vault
    states = [entry for entry in catalog.entries.values() if entry.kind == "state"]
    if not states or catalog.cache.is_done("noticed", inputs := version_of("", states)):
        return
    known, new = noticed_on(vault), set[str]()
    for entry in states:
        with suppress(OSError):  # The catalog reports what cannot be read.
            new |= {key_of(*news) for news in news_in(catalog, entry.path)} - known.keys()
    if new or not known:
        vault.ledger.append(Noticed(keys=sorted(new)))
    catalog.cache.mark_done("noticed", inputs)


def noticed_on(vault: Vault) -> dict[str, str]:
    """The day for each key. What the first look found has none, since nobody knows how old it is."""
    records = vault.ledger.of(Noticed)
    days = {key: record.at[:10] for record in reversed(records[1:]) for key in record.keys}
    return days | dict.fromkeys(["", *records[0].keys], "") if records else {}


def news_in(catalog: Catalog, path: str) -> list[tuple[str, str]]:
    """Each item that is `decided`, `stuck` or `finished`, after that word."""
    from pipeline.synthesize.standing import plain_items

    items = plain_items(catalog.read(path).text)
    kinds = ("finished" if item.done and item.section != DECISIONS else _KINDS.get(item.section) for item in items)
    return [(kind, item.text) for kind, item in zip(kinds, items, strict=True) if kind]


def key_of(kind: str, text: str) -> str:
    return fingerprint(f"{kind} {wording_of(text)}", 10)
