"""The first stage: whatever was dropped becomes a note in the Inbox, or goes to review with the reason.

Most ticks find nothing to take, so all but the scan is imported where it is used.
"""

from itertools import groupby
from typing import TYPE_CHECKING

from pipeline.normalize.scan import Drop, Scan, scan, turn_of
from pipeline.vault.catalog import Catalog
from pipeline.vault.tick import Tick

if TYPE_CHECKING:
    from pipeline.normalize.attachments import Pool
    from pipeline.normalize.commit import Batch


def normalize(catalog: Catalog, tick: Tick) -> None:
    waiting = scan(catalog, tick)
    if waiting.ready:
        catalog.refresh()
        try:
            _take_in_turns(catalog, tick, waiting)
        finally:
            catalog.refresh()


def _take(drop: Drop, pool: "Pool", batch: "Batch") -> None:
    """The way of one drop: it is read, converted and planned, and the batch commits the plan."""
    from pipeline.normalize import kinds, plan

    preview = batch.preview
    with batch.guarding(drop):
        if preview.is_in_place(drop) or not pool.is_free(drop):
            return None
        if not drop.fits:
            return batch.add(plan.for_oversized(preview, drop))
        data = drop.read()
        if decided := plan.for_stray(preview, pool.strays, drop, data) or plan.for_blank(preview, drop, data):
            return batch.add(decided)
        try:
            converted = kinds.convert(kinds.Original(drop.name, data))
        except kinds.Unconvertible as error:
            return batch.add(plan.for_review(preview, drop, data, str(error)))
        if isinstance(converted, kinds.Conversion):
            return batch.add(plan.for_note(preview, pool.parcel(drop, data, converted, preview.home_of(drop))))
        from pipeline.normalize.link_drops import take_links

        return take_links(batch, drop, data, converted)


def _take_in_turns(catalog: Catalog, tick: Tick, waiting: Scan) -> None:
    """Each turn is committed before the next, so that the ledger says which files have gone with a note."""
    from pipeline.normalize.attachments import Pool
    from pipeline.normalize.commit import Batch
    from pipeline.normalize.plan import Plan

    pool, batch = Pool(catalog, waiting), Batch(catalog, tick)
    for _, turn in groupby(tick.each("Reading drops", waiting.due), turn_of):
        tried = []
        for drop in turn:
            tried.append(drop)
            _take(drop, pool, batch)
        batch.commit()
        while batch.set_back:
            _take(batch.set_back.pop(0), pool, batch)
            batch.commit()
        pool.end_turn([drop for drop in tried if drop not in batch.taken])
    for file in pool.in_review:
        with batch.guarding(file):
            if file.path in pool.strays.enclosed and pool.strays.went_with_note(file, data := file.read()):
                batch.add(Plan(file, data))
    batch.commit()
