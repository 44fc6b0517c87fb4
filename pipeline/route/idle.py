"""What the model does when nothing is to be filed: it reads notes that were filed without it, and sits trials."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from pipeline.route.decide import Case, has_model, is_being_typed
from pipeline.route.filing import STAGE, described, handling, keep_from_sharing
from pipeline.route.learned.examples import learned_router, training_set
from pipeline.route.trials import placed_by_hand
from pipeline.services.model import Model, ModelDown, was_just_down
from pipeline.text.frontmatter import ADDED
from pipeline.text.gist import only_line
from pipeline.text.splice import spliced
from pipeline.vault import files
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import BY_HAND, Described
from pipeline.vault.tick import Tick
from pipeline.vault.views import Whereabouts

Item = TypeVar("Item")

ENOUGH_SETTLED = 40
_RECENT_DAYS = 14


def use_spare_time(catalog: Catalog, tick: Tick, model: Model) -> None:
    vault = catalog.vault
    if not has_model(vault) or (not tick.manual and was_just_down(vault)):
        return
    stop = time.monotonic() + tick.spare_seconds()
    readings = vault.ledger.readings
    read = {*readings.by_note, *(record.id for record in vault.ledger.of(Described))} - readings.retries
    since = (vault.now() - timedelta(days=_RECENT_DAYS)).date().isoformat()
    unread = [
        note
        for path, note in vault.trail.at.items()
        if note.id not in read and path in catalog.entries
        if _wants_reading(catalog, note, since) and not is_being_typed(catalog, tick, note)
    ]
    with suppress(ModelDown):  # Nothing waits for this work, so an outage is no trouble here.
        if not tick.manual:
            _hold_trials(catalog, tick, model, stop)
        if unread and model.name:
            _catch_up(catalog, tick, model, unread[::-1], stop)
            catalog.refresh()


def _wants_reading(catalog: Catalog, note: Whereabouts, since: str) -> bool:
    """For its summary or, if a person has lately written it straight into its place, for its tasks."""
    if note.placement.extracted:
        return note.by != "doubt"
    is_filed = catalog.vault.folders.place_of(note.path) and not catalog.vault.folders.is_waiting(note.path)
    return note.first.by == "person" and bool(is_filed) and catalog.day_of(catalog.entries[note.path]) >= since


def _hold_trials(catalog: Catalog, tick: Tick, model: Model, stop: float) -> None:
    """The server is asked for the model's name only if the last one that was used has trials to sit."""
    vault, readings = catalog.vault, catalog.vault.ledger.readings.by_note
    last_used = next(reversed(readings.values())).model if readings else ""
    if not _untried(catalog, last_used) or not model.name:
        return
    from pipeline.route.evaluate import examine, hide

    router = learned_router(catalog)
    notes = hide(vault.folders, router, _untried(catalog, model.name))
    for _, reading in _until(stop, examine(catalog, model, router, notes)):
        vault.ledger.append(reading)
        if tick.seconds_left() <= 0:
            return


def _untried(catalog: Catalog, model: str) -> list[str]:
    vault, readings = catalog.vault, catalog.vault.ledger.readings.by_note
    tried = {reading.id for reading in readings.values() if reading.model == model}
    lacking = ENOUGH_SETTLED - sum(note.id in tried and note.by in BY_HAND for note in vault.trail.at.values())
    if lacking <= 0:
        return []
    followed = (vault.trail.at.get(path) for path in placed_by_hand(catalog))
    return [note.path for note in followed if note and note.id not in tried][:lacking]


def _catch_up(catalog: Catalog, tick: Tick, model: Model, unread: Sequence[Whereabouts], stop: float) -> None:
    from pipeline.route.reading import ModelJudge
    from pipeline.route.trust import trust_in

    vault = catalog.vault
    router = learned_router(catalog)
    # Shown among its project's recent notes, a note would be read in the light of itself.
    judge = ModelJudge(catalog, model, router, [where.path for where in unread])
    examples = {example.path for example in training_set(catalog)[1]}
    is_skilled = trust_in(vault, model.name or "").is_skilled
    for where in _until(stop, tick.each("Summarising", unread)):
        with handling(tick, where.path):
            case, home = Case.open(vault, where), vault.folders.place_of(where.path) or ""
            is_trial = where.by != "instruction" and where.path in examples
            opinion = router.held_out([where.path])[0] if is_trial else None
            reading = judge.ask(where.id, case.name, case.note, opinion, home)
            is_ours = where.placement.extracted  # A person's own note is never edited.
            keep_from_sharing(vault, where, (part.place for part in reading.others if is_ours))
            vault.ledger.append(reading)
            # Unless a person has taken our lines out.
            if is_ours and (case.note.get_list(ADDED) or only_line(case.note)):
                projects = reading.projects_with(home) if is_skilled else []
                keep_from_sharing(vault, where, projects)
                improved = spliced(case.data, described(vault.folders, case.note, where.path, reading, projects))
                if files.annotate(vault / where.path, improved, expected=case.data):
                    tick.report(STAGE, where.path, "summarised")


def _until(stop: float, items: Iterator[Item]) -> Iterator[Item]:
    for item in items:
        yield item
        if time.monotonic() > stop:
            return
