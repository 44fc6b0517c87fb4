"""The route stage: instructions first, then the learned router, then the model, then the decision."""

import time

from pipeline.route.decide import Case, is_being_typed
from pipeline.route.filing import STAGE, carry_out, file_notes, handling, improve_summaries
from pipeline.route.learned.examples import training_set, warm_router
from pipeline.route.move import Mover
from pipeline.route.review import SecondLook
from pipeline.route.rules import instructed
from pipeline.route.trust import Consultation, distrusted_model, report_model
from pipeline.services.model import Model
from pipeline.text.paths import folder_of
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from pipeline.vault.trail import Whereabouts

# Decisions are carried out in batches: small enough that a kill wastes little, large enough to spare the disk.
_BATCH = 20
_JUDGED_TOGETHER = 100
_LEAST_SECONDS_TO_FILE = 1
# Bounds the memory that a backlog takes. The next tick goes on with the rest.
_BYTES_A_TICK = 150_000_000


def route(vault: Vault, catalog: Catalog, tick: Tick, model: Model) -> None:
    _finish_interrupted(vault, catalog, tick)
    second_look = SecondLook(vault, catalog)
    in_inbox = [note for path, note in vault.trail.at.items() if folder_of(path) == layout.INBOX]
    cases = _open(vault, catalog, tick, [*in_inbox, *second_look.due()])
    _judge(vault, catalog, tick, [case for case in cases if case.instruction is None])
    cases = [case for case in cases if case.instruction or case.opinion]
    cases = [case for case in cases if case.where.by != "doubt" or second_look.is_worthwhile(case)]
    if cases:
        _settle(vault, catalog, tick, model, cases)
        catalog.refresh()
    elif not tick.cut_short:
        improve_summaries(vault, catalog, tick, model)
        if not tick.manual:
            warm_router(vault, catalog, unless_recent=True)
    if not tick.cut_short and not tick.problems.keys() & {"model-down", "filing"}:
        (SecondLook(vault, catalog) if cases else second_look).close()
    report_model(vault, tick)
    if distrusted_model(vault):
        model.set_aside()


def _finish_interrupted(vault: Vault, catalog: Catalog, tick: Tick) -> None:
    """Attachments may already have gone ahead, so an announced move is completed rather than decided again."""
    announcements = [
        announced
        for announced in vault.trail.unfinished.values()
        if (entry := catalog.entries.get(vault.trail.notes[announced["id"]].path))
        and entry.digest == announced["digest"]
        and not (vault / announced["path"]).exists()
        and (not layout.project_of(announced["path"]) or layout.project_of(announced["path"]) in vault.projects())
    ]
    if announcements:
        carry_out(vault, tick, Mover(vault), announcements)
        catalog.refresh()


def _open(vault: Vault, catalog: Catalog, tick: Tick, notes: list[Whereabouts]) -> list[Case]:
    cases: list[Case] = []
    projects = vault.projects() if notes else []
    stuck = {event.subject for event in tick.events if event.stage == STAGE}
    room = _BYTES_A_TICK
    for where in sorted(notes, key=lambda note: note.path):
        if where.path not in catalog.entries or where.path in stuck:
            continue
        if is_being_typed(vault, catalog, tick, where):
            tick.report(STAGE, where.path, "waiting", "it was edited a moment ago")
        elif (room := room - catalog.entries[where.path].size) < 0:
            tick.cut_short = True
        else:
            with handling(tick, where.path):
                case = Case.open(vault, where)
                case.instruction = instructed(case.note, where, projects, vault.settings.rules)
                cases.append(case)
    return cases


def _judge(vault: Vault, catalog: Catalog, tick: Tick, cases: list[Case]) -> None:
    if not cases:
        return
    if tick.seconds_left() <= 0:
        tick.cut_short = True
        return
    from pipeline.route.learned.router import LearnedRouter

    tick.progress("Learning from the filed notes", 0, 1)
    router = LearnedRouter(*training_set(vault, catalog), catalog.cache)
    tick.progress("Learning from the filed notes", 1, 1)
    if router.notice:
        tick.report(STAGE, "", "notice", router.notice)
    for start in range(0, len(cases), _JUDGED_TOGETHER):
        batch = cases[start : start + _JUDGED_TOGETHER]
        for case, opinion in zip(batch, router.judge([case.candidate for case in batch]), strict=True):
            case.opinion = opinion
        tick.progress("Reading", start + len(batch), len(cases))
        if tick.seconds_left() <= 0 and start + len(batch) < len(cases):
            tick.cut_short = True
            break
    # Were the time to run out here on every tick, no note would ever be filed.
    tick.deadline = max(tick.deadline, time.monotonic() + _LEAST_SECONDS_TO_FILE)


def _settle(vault: Vault, catalog: Catalog, tick: Tick, model: Model, cases: list[Case]) -> None:
    consultation = Consultation(vault, catalog, model, cases)
    mover = Mover(vault)
    heard: list[Case] = []

    def flush() -> None:
        verdicts = [(case, consultation.verdict(case)) for case in heard]
        if consultation.record:
            consultation.record.save()
        file_notes(vault, tick, mover, [(case, decision) for case, decision in verdicts if decision])
        for case in (case for case, decision in verdicts if not decision):
            tick.report(STAGE, case.where.path, "waiting", "the model is out of reach")
        heard.clear()

    # Sure notes go first: they show whether the model can be trusted with the others.
    for case in tick.each("Filing", sorted(cases, key=lambda case: not case.is_sure)):
        consultation.hear(case)
        heard.append(case)
        if len(heard) == _BATCH:
            flush()
    flush()
    if consultation.outage and any(event.stage == STAGE and event.outcome == "waiting" for event in tick.events):
        tick.problem("model-down", f"notes are waiting for the model: {consultation.outage}")
