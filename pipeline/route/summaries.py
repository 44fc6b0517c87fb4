"""Notes that were filed without the model get its summary later, when a tick has time to spare."""

import time

from pipeline.route.cases import Case, is_being_typed
from pipeline.route.filing import STAGE, described, handling
from pipeline.route.model_record import distrusted_model
from pipeline.search.catalog import Catalog
from pipeline.services.ollama import Model, ModelDown
from pipeline.vault import files
from pipeline.vault.notes import ADDED
from pipeline.vault.root import Vault
from pipeline.vault.text import encode_like
from pipeline.vault.tick import Tick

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
    from pipeline.route.model_opinion import ModelJudge

    judge = ModelJudge(vault, catalog, model)
    stop = time.monotonic() + min(_SECONDS_A_TICK, tick.seconds_left() / 3)
    try:
        for where in tick.each("Summarising", due[::-1]):
            if time.monotonic() > stop:
                break
            with handling(tick, where.path):
                case = Case.open(vault, where)
                if case.note.get_list(ADDED):
                    reading = judge.ask(case.name, case.note)
                    improved = encode_like(case.data, described(case.note, reading))
                    if reading.summary and files.replace(vault / where.path, improved, expected=case.data):
                        tick.report(STAGE, where.path, "summarised")
                vault.ledger.append("described", id=where.id)
    except ModelDown:
        pass  # Nothing waits for these summaries, so an outage is no trouble here.
    catalog.refresh()
