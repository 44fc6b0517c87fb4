"""When the model is asked, waited for or done without."""

from datetime import timedelta
from functools import cached_property

from pipeline.route.cases import Case
from pipeline.route.decision import Decision, decide, sure_place
from pipeline.route.model_opinion import ModelJudge
from pipeline.route.model_record import ModelRecord
from pipeline.search.catalog import Catalog
from pipeline.services.ollama import Model, ModelDown
from pipeline.vault import layout
from pipeline.vault.ledger import time_of
from pipeline.vault.root import Vault

BACKLOG = 50
PATIENCE = timedelta(hours=6)


class Consultation:
    """The model's part in filing the notes of one tick."""

    def __init__(self, vault: Vault, catalog: Catalog, model: Model, cases: list[Case]) -> None:
        self._vault, self._catalog, self._model = vault, catalog, model
        self._backlog = len(cases) > BACKLOG
        self._any_doubtful = not all(case.is_sure for case in cases)
        self.outage: ModelDown | None = None
        self.record: ModelRecord | None = None
        try:
            if name := model.name:
                self.record = ModelRecord(vault, name)
        except ModelDown as error:
            self.outage = error

    @cached_property
    def _judge(self) -> ModelJudge:
        return ModelJudge(self._vault, self._catalog, self._model)

    def hear(self, case: Case) -> None:
        """Get the model's reading of a note, if it is worth a call."""
        if self.record is None or self.outage or not self._worth_asking(case, self.record):
            return
        try:
            case.reading = self._judge.ask(case.name, case.note)
        except ModelDown as error:
            self.outage = error
            return
        sure = case.opinion and sure_place(case.opinion)
        if sure and not case.reading.fault and sure not in case.where.taken_from:
            self.record.add(case.reading.place == sure)

    def _worth_asking(self, case: Case, record: ModelRecord) -> bool:
        is_a_check = bool(case.opinion and case.opinion.sure)
        if record.faulty:
            return is_a_check and record.wants_checks
        if self._backlog and case.is_sure:
            # Before the model is relied on for the doubtful notes, it must have shown that it deserves that.
            return is_a_check and self._any_doubtful and record.wants_checks
        return True

    def verdict(self, case: Case) -> Decision | None:
        """None for a note that waits for the model to come back."""
        faulty = bool(self.record and self.record.faulty)
        if faulty:
            case.reading = None
        if case.instruction or case.opinion is None:
            return case.instruction
        if case.reading is None and self.outage and not faulty and not self._goes_without(case):
            return None
        return decide(case.opinion, case.reading, case.where.taken_from)

    def _goes_without(self, case: Case) -> bool:
        waited = abs(self._vault.now() - time_of(case.where.placement))
        in_inbox = layout.place_of(case.where.path) == layout.INBOX
        return case.is_sure and in_inbox and (self._backlog or waited >= PATIENCE)
