"""Digests of the chat exports that were dropped. The first stage has archived them, and they are read from there."""

from collections import Counter
from contextlib import suppress

from pipeline.agents.digest import IMPORTED, UPDATED, DigestStore
from pipeline.agents.readers.exports import conversations_in
from pipeline.agents.readers.history import BadHistory, Skipped
from pipeline.agents.sessions import session_key
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Digested, Dropped
from pipeline.vault.tick import Tick, drop_trouble


def digest_export(catalog: Catalog, tick: Tick, key: str, drop: Dropped) -> None:
    """It is recorded last. Until then each tick goes through it again, and writes only what is missing."""
    store, outcomes = DigestStore(catalog), Counter[str]()
    with tick.carrying_on(drop_trouble(drop.name), f"{drop.name} waits to be imported"):
        try:
            _keep_all(store, tick, drop, (catalog.vault / drop.original).read_bytes(), outcomes)
            summary = f"{outcomes.total():,} found, {outcomes[IMPORTED]:,} new, {outcomes[UPDATED]:,} updated"
        except (BadHistory, FileNotFoundError) as error:
            summary = f"not imported: {error if isinstance(error, BadHistory) else 'its original is gone'}"
        finally:
            store.flush()
            store.record()
            catalog.refresh()
        for failure in store.failed.values():
            raise failure
        if not tick.cut_short:
            catalog.vault.ledger.append(Digested(keys=[key]))
        tick.report("import", drop.name, "imported", summary)


def _keep_all(store: DigestStore, tick: Tick, drop: Dropped, data: bytes, outcomes: Counter[str]) -> None:
    seen = set()
    for identifier, said in conversations_in(data):
        if tick.seconds_left() <= 0:
            tick.cut_short = True
            return
        key, outcome = session_key(drop.export, identifier), "skipped"
        if said.prompts and key not in seen and not store.was_deleted(key):
            seen.add(key)
            said.project = drop.project
            with suppress(Skipped):
                outcome = store.keep(key, drop.export, identifier, said)[0]
        outcomes[outcome] += 1
