"""Notes that were filed without the model get its summary later, when a tick has time to spare."""

import time
from contextlib import suppress

from pipeline.route.cases import Case, is_being_typed
from pipeline.route.filing import STAGE, described, handling
from pipeline.route.model_record import ModelRecord, distrusted_model
from pipeline.search.catalog import Catalog
from pipeline.services.ollama import Model, ModelDown
from pipeline.vault import files, layout
from pipeline.vault.notes import ADDED
from pipeline.vault.root import Vault
from pipeline.vault.text import encode_like
from pipeline.vault.tick import Tick
from pipeline.vault.trail import Whereabouts

_SECONDS_A_TICK = 90


def improve_summaries(vault: Vault, catalog: Catalog, tick: Tick, model: Model) -> None:
    if vault.model == "none" or not vault.ledger.of("model") or distrusted_model(vault):
        return
    done = {record["id"] for record in vault.ledger.of("described")}
    due = [
        note
        for path, note in vault.trail.at.items()
        if note.placement.get("extracted") and note.by != "doubt" and note.id not in done
        if path in catalog.entries and not is_being_typed(vault, catalog, tick, note)
    ]
    if not due:
        return
    with suppress(ModelDown):  # Nothing waits for these summaries, so an outage is no trouble here.
        if name := model.name:
            _summarise(vault, catalog, tick, model, ModelRecord(vault, name), due[::-1])
    catalog.refresh()


def _summarise(
    vault: Vault, catalog: Catalog, tick: Tick, model: Model, record: ModelRecord, due: list[Whereabouts]
) -> None:
    from pipeline.route.model_opinion import ModelJudge

    judge = ModelJudge(vault, catalog, model)
    stop = time.monotonic() + min(_SECONDS_A_TICK, tick.seconds_left() / 3)
    for where in tick.each("Summarising", due):
        if time.monotonic() > stop or record.faulty:
            break
        with handling(tick, where.path):
            case = Case.open(vault, where)
            if case.note.get_list(ADDED):
                reading = judge.ask(case.name, case.note)
                # After a backlog the model may be unproven, and must not spoil a thousand summaries.
                if where.by == "learned" and not reading.fault and record.wants_checks:
                    record.add(reading.place == layout.place_of(where.path))
                    record.save()
                improved = encode_like(case.data, described(case.note, reading))
                if reading.summary and files.replace(vault / where.path, improved, expected=case.data):
                    tick.report(STAGE, where.path, "summarised")
            vault.ledger.append("described", id=where.id)
