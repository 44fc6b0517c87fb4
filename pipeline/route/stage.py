"""The route stage: instructions first, then the learned router and the model, then the decision."""

from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING

from pipeline.route.achieved import keep_measure
from pipeline.route.decide import Case, is_being_typed
from pipeline.route.filing import STAGE, carry_out, file_notes, handling
from pipeline.route.idle import use_spare_time
from pipeline.route.learned.examples import is_warm, learned_router, warm_router
from pipeline.route.mover import Mover
from pipeline.route.review import SecondLook
from pipeline.route.rules import instructed
from pipeline.services.model import Model
from pipeline.text.paths import folder_of
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Reading
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick, Trouble
from pipeline.vault.views import Whereabouts

if TYPE_CHECKING:
    from pipeline.route.consultation import Consultation
    from pipeline.route.learned.router import LearnedRouter

# Decisions are carried out in batches: small enough that a kill wastes little, large enough to spare the disk.
_BATCH = 20
_JUDGED_TOGETHER = 100
_LEAST_SECONDS_TO_FILE = 1
# Bounds the memory that a backlog takes. The next tick goes on with the rest.
_BYTES_A_TICK = 150_000_000


def route(catalog: Catalog, tick: Tick, model: Model) -> None:
    vault = catalog.vault
    stuck = _finish_interrupted(catalog, tick)
    second_look = SecondLook(catalog)
    in_inbox = [note for path, note in vault.trail.at.items() if folder_of(path) == vault.folders.inbox]
    in_inbox = [note for note in in_inbox if note.drop or note.path not in vault.trail.held]  # After an `undo`.
    cases, is_whole = _open(catalog, tick, [note for note in (*in_inbox, *second_look.due()) if note.id not in stuck])
    router = cache(partial(learned_router, catalog))
    _judge(catalog, tick, router, [case for case in cases if case.instruction is None])
    cases = [case for case in cases if case.instruction or case.opinion]
    cases = [case for case in cases if case.where.by != "doubt" or second_look.is_worthwhile(case)]
    if cases:
        from pipeline.route.consultation import Consultation

        is_whole &= _settle(catalog, tick, Consultation(catalog, model, router, cases), second_look, cases)
        catalog.refresh()
    if is_whole and not stuck and not tick.cut_short:
        (SecondLook(catalog) if cases else second_look).close()
    if not (cases or tick.cut_short or tick.for_drops):
        use_spare_time(catalog, tick, model)
        if not tick.manual and not is_warm(catalog):
            warm_router(catalog)
    _report_useless_replies(vault, tick)


def _finish_interrupted(catalog: Catalog, tick: Tick) -> set[str]:
    """Attachments may already have gone ahead, so an announced move is completed rather than decided again.

    Returns the ids of the notes whose move failed again.
    """
    vault = catalog.vault
    announcements = [
        announced
        for announced in vault.trail.unfinished.values()
        if (entry := catalog.entries.get(vault.trail.notes[announced.id].path))
        and vault.trail.same_writing(entry.digest, announced.digest)
        and not (vault / announced.path).exists()
        and (not (project := vault.folders.project_of(announced.path)) or project in vault.projects())
    ]
    if not announcements:
        return set()
    made = carry_out(vault, tick, Mover(catalog), announcements)
    catalog.refresh()
    return {announced.id for announced in announcements} - {placed.id for placed in made}


def _open(catalog: Catalog, tick: Tick, notes: list[Whereabouts]) -> tuple[list[Case], bool]:
    """The notes that are ready to be filed, and whether each of those could be read."""
    vault = catalog.vault
    cases: list[Case] = []
    projects = vault.projects() if notes else []
    room, ready = _BYTES_A_TICK, 0
    for where in sorted(notes, key=lambda note: note.path):
        if where.path not in catalog.entries:
            continue
        if is_being_typed(catalog, tick, where):
            tick.report(STAGE, where.path, "waiting", "it was edited a moment ago")
        elif (room := room - catalog.entries[where.path].size) < 0:
            tick.cut_short = True
        else:
            ready += 1
            with handling(tick, where.path):
                case = Case.open(vault, where)
                case.instruction = instructed(vault, case.note, where, projects)
                cases.append(case)
    return cases, len(cases) == ready


def _judge(catalog: Catalog, tick: Tick, learn: "Callable[[], LearnedRouter]", cases: list[Case]) -> None:
    if not cases:
        return
    if tick.seconds_left() <= 0:
        tick.cut_short = True
        return
    tick.progress("Learning from the filed notes", 0, 1)
    router = learn()
    keep_measure(catalog.cache, router.measured)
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


def _settle(
    catalog: Catalog, tick: Tick, consultation: "Consultation", second_look: SecondLook, cases: list[Case]
) -> bool:
    """Tells whether every note that had its turn went to a folder or to review."""
    mover = Mover(catalog)
    # Sure notes go first, since they show how far the model can be trusted with the others.
    ordered = sorted(cases, key=lambda case: (case.where.by == "doubt", not case.is_sure))
    # Were the time to run out before this on every tick, no note would ever be filed.
    turns = tick.each("Filing", ordered, at_least_seconds=_LEAST_SECONDS_TO_FILE)
    is_whole = True
    while heard := [consultation.hear(case) for case in islice(turns, _BATCH)]:
        decided = []
        for case in heard:
            if (decision := consultation.verdict(case)) is None:
                tick.report(STAGE, case.where.path, "waiting", "the model is out of reach")
                tick.problem(Trouble.MODEL_DOWN, f"notes are waiting for the model: {consultation.outage}")
                is_whole = False
            elif case.where.by != "doubt" or second_look.is_progress(case, decision):
                decided.append((case, decision))
        is_whole &= file_notes(catalog.vault, tick, mover, decided)
    return is_whole


def _report_useless_replies(vault: Vault, tick: Tick) -> None:
    last = vault.ledger.last(Reading)
    note = vault.trail.notes.get(last.id) if last and last.fault and vault.model != "none" else None
    if note and not note.gone and vault.folders.is_in_review(note.path):
        tick.problem(
            "model-replies",
            "the model's replies are of no use, so notes are filed without it or go to review. Run `vaultpipe doctor`",
        )
