"""The vectors of shared notes move from the index to Qdrant. Those of private notes never do: one can be inverted.

A point's id is the hash of its vectors, so it cannot be taken for another note's. What to remove is found by asking
Qdrant what it has, so neither an outage nor a lost cache leaves anything behind.
"""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from uuid import UUID

from pipeline.search.store import Store
from pipeline.services.qdrant import QdrantDown, outage, own_collection
from pipeline.text.encoding import fingerprint
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.listing import Stamp
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

SEARCH_SECONDS = 2
_BATCH_BYTES = 200_000
_TROUBLE = "qdrant"


def remove_points(catalog: Catalog, store: Store, stamps: Mapping[str, Stamp], tick: Tick, *, always: bool) -> None:
    """All but those of notes that are shared and unchanged. A note that has lost its point gets vectors anew.

    Loading the client takes several idle ticks' time, so while nothing changes Qdrant is asked once an hour.
    """
    vault, points = catalog.vault, store.points()
    inputs = vault.settings.qdrant, catalog.version, catalog.private.version, len(points), f"{vault.now():%F %H}"
    if not (always or outage(vault).is_recent(0, math.inf)) and catalog.cache.is_done(_TROUBLE, inputs):
        return
    wanted = {note: points[note] for note in _shared(catalog, store, stamps, points)}
    store.drop_vectors(points.keys() - wanted.keys())
    with _reporting(tick), own_collection(catalog.vault) as collection:
        present = collection.ids()
        collection.remove(present.difference(wanted.values()))
        store.drop_vectors([note for note, point in wanted.items() if point not in present])
        catalog.cache.mark_done(_TROUBLE, inputs)


def notes_to_move(catalog: Catalog, store: Store, stamps: Mapping[str, Stamp], tick: Tick) -> list[int]:
    return [] if _TROUBLE in tick.problems else _shared(catalog, store, stamps, store.with_own_vectors())


def add_points(vault: Vault, store: Store, notes: list[int], tick: Tick, seconds: float) -> None:
    end = time.monotonic() + seconds
    with _reporting(tick), own_collection(vault) as collection:
        for batch in _batches(store, tick.each("Sending vectors", notes)):
            ids = {note: str(UUID(fingerprint(rows, 32))) for note, rows in batch.items()}
            collection.add({ids[note]: rows for note, rows in batch.items()})
            store.replace_vectors(ids)
            if time.monotonic() > end:
                break


def scores_in_qdrant(vault: Vault, points: Mapping[int, str], question: list[float]) -> dict[int, float]:
    """None while it is down, which leaves those notes to their words. The tick reports that."""
    if vault.settings.qdrant.location and not outage(vault).is_recent(vault.now().timestamp()):
        with suppress(QdrantDown), own_collection(vault, SEARCH_SECONDS) as collection:
            scores = collection.scores(question)
            return {note: scores[point] for note, point in points.items() if point in scores}
    return {}


def _shared(catalog: Catalog, store: Store, stamps: Mapping[str, Stamp], notes: Iterable[int]) -> list[int]:
    """A generated file may still quote what has become private, so it counts as private."""
    boundary, indexed = Boundary(catalog), store.stamps()
    return [
        note.id
        for note in filter(None, map(store.note, notes))
        if note.path in stamps and indexed.get(note.path) == stamps[note.path]
        if not (boundary.hides(note.path) or boundary.derived_kind(note.path))
    ]


def _batches(store: Store, notes: Iterable[int]) -> Iterator[dict[int, bytes]]:
    batch: dict[int, bytes] = {}
    for note in notes:
        if rows := store.own_vectors(note):
            batch[note] = rows
        if sum(map(len, batch.values())) > _BATCH_BYTES:
            yield batch
            batch = {}
    if batch:
        yield batch


@contextmanager
def _reporting(tick: Tick) -> Iterator[None]:
    try:
        yield
    except QdrantDown as error:
        tick.problem(_TROUBLE, f"{error}. The notes whose vectors are there are searched by words")
