"""The first stage: whatever was dropped becomes a note in the Inbox, even if it cannot be read.

Most ticks find nothing to take, so all but the scan is imported where it is used.
"""

from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING

from pipeline.normalize.abilities import Try
from pipeline.normalize.reading import Readers
from pipeline.normalize.scan import (
    Drop,
    Scan,
    can_be_container,
    extension_of,
    is_apps_own,
    is_note,
    scan,
    scan_unpacked,
    turn_of,
)
from pipeline.normalize.unread import drop_refused_again, fill_in
from pipeline.vault.catalog import Catalog
from pipeline.vault.tick import Tick

if TYPE_CHECKING:
    from pipeline.normalize.attachments import Pool
    from pipeline.normalize.commit import Batch


def normalize(catalog: Catalog, tick: Tick) -> None:
    drop_refused_again(catalog, tick)
    waiting = scan(catalog, tick)
    with closing(Readers(catalog.vault, tick)) as readers:
        if waiting.ready:
            catalog.refresh()
            try:
                while unpacked := _take_in_turns(catalog, tick, waiting, readers):
                    catalog.refresh()
                    waiting = scan_unpacked(catalog, unpacked)
            finally:
                catalog.refresh()
        if fill_in(catalog, tick, readers):
            catalog.refresh()


def _take(drop: Drop, pool: "Pool", batch: "Batch", readers: Readers) -> None:
    """The way of one drop: it is read, converted and planned, and the batch commits the plan."""
    from pipeline.normalize import plan

    preview = batch.preview
    with batch.guarding(drop):
        if preview.is_in_place(drop) or not pool.is_free(drop):
            return None
        if not drop.fits:
            return batch.add(plan.for_oversized(preview, drop))
        data = drop.read()
        if decided := plan.for_stray(preview, pool.strays, drop, data) or plan.for_blank(preview, drop, data):
            return batch.add(decided)
        if drop in pool.held_back:
            return batch.add(plan.for_review(preview, drop, data, "the note that refers to it is in review"))
        return _convert(drop, data, pool, batch, readers)


def _convert(drop: Drop, data: bytes, pool: "Pool", batch: "Batch", readers: Readers) -> None:
    from pipeline.normalize import kinds, plan

    preview, failure = batch.preview, None
    try:
        if can_be_container(drop.name) or is_apps_own(drop.path):
            from pipeline.normalize.containers import for_container

            if decided := for_container(preview, drop, data):
                return batch.add(decided)
        converted = readers.convert(drop.name, data)
    except kinds.NotYet as error:
        return batch.add(plan.for_later(preview, drop, data, str(error)))
    except kinds.Unconvertible as error:
        if isinstance(error, kinds.Uncertain) or (is_note(drop.name) and extension_of(drop.name)):
            pool.hold_back_for(drop, data)
            return batch.add(plan.for_review(preview, drop, data, str(error)))
        converted, failure = kinds.stand_in(drop.name, data, str(error)), error
    if isinstance(converted, kinds.Conversion):
        parcel = pool.parcel(drop, data, converted, preview.home_of(drop))
        if any(can_be_container(file.name) for file in parcel.enclosed):
            from pipeline.normalize.containers import leaving_containers

            parcel = leaving_containers(parcel)
        kept_as = next((item.path for item in parcel.attachments if not item.source), drop.name)
        tried = Try().followed_by(failure, readers.ability(kept_as), preview.vault.now().timestamp())
        return batch.add(plan.for_note(preview, parcel, str(tried)))
    from pipeline.normalize.link_drops import take_links

    return take_links(batch, drop, data, converted)


def _take_in_turns(catalog: Catalog, tick: Tick, waiting: Scan, readers: Readers) -> set[str]:
    """Each turn is committed before the next, so that the ledger says which files have gone with a note.

    Returns the files that came out of zips.
    """
    from pipeline.normalize.attachments import Pool
    from pipeline.normalize.commit import Batch
    from pipeline.normalize.plan import Plan

    pool, batch = Pool(catalog, waiting), Batch(catalog, tick)
    for _, turn in groupby(tick.each("Reading drops", waiting.due), turn_of):
        tried = []
        for drop in turn:
            tried.append(drop)
            _take(drop, pool, batch, readers)
        batch.commit()
        while batch.set_back:
            _take(batch.set_back.pop(0), pool, batch, readers)
            batch.commit()
        pool.end_turn([drop for drop in tried if drop not in batch.taken])
    for file in pool.came_early:
        with batch.guarding(file):
            if file.path in pool.strays.enclosed and pool.strays.went_with_note(file, data := file.read()):
                batch.add(Plan(file, data, replaces=pool.stand_in_for(file)))
    batch.commit()
    return batch.unpacked
