"""Whether the model can be trusted, and so when it is asked, waited for or done without.

It is judged by how it did on notes that the learned router was sure of.
"""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

from pipeline.route.decide import Case, Decision, decide, sure_place
from pipeline.route.reading import ModelJudge
from pipeline.services.model import Model, ModelDown
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Checked, Placed
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

ENOUGH_CHECKS = 5
_REMEMBERED_CHECKS = 10
_SECOND_CHANCE_AFTER = timedelta(days=1)

BACKLOG = 50
PATIENCE = timedelta(hours=6)


def is_faulty(agreed: Sequence[bool]) -> bool:
    """A sound model and the router disagree on about one sure note in six; seven in ten is no accident."""
    recent = agreed[-_REMEMBERED_CHECKS:]
    return len(recent) >= ENOUGH_CHECKS and recent.count(False) >= 0.7 * len(recent)


class ModelRecord:
    """One model's checks: those in the ledger, and those of this tick until they are saved."""

    def __init__(self, vault: Vault, name: str) -> None:
        self._vault = vault
        self._name = name
        self._past = _checks_of(vault, name)
        self._new: list[bool] = []

    @property
    def _agreed(self) -> list[bool]:
        return [*_flatten(self._past), *self._new]

    @property
    def faulty(self) -> bool:
        return is_faulty(self._agreed)

    @property
    def wants_checks(self) -> bool:
        """An unproven model is checked even in a backlog, and a faulty one gets a few chances a day."""
        agreed = self._agreed
        if self.faulty:
            rested = bool(self._past) and abs(self._vault.now() - self._past[-1].time) > _SECOND_CHANCE_AFTER
            return rested and len(self._new) < ENOUGH_CHECKS
        return len(agreed) < ENOUGH_CHECKS or (len(agreed) < _REMEMBERED_CHECKS and agreed.count(False) > 1)

    def add(self, agreed: bool) -> None:
        self._new.append(agreed)

    def save(self) -> None:
        if self._new:
            self._past = [*self._past, self._vault.ledger.append(Checked(model=self._name, agreed=self._new))]
            self._new = []


def distrusted_model(vault: Vault) -> str | None:
    """Known from the ledger alone, so that an idle tick need not ask Ollama."""
    last = vault.ledger.last(Checked)
    if last and vault.model in ("auto", last.model) and is_faulty(_flatten(_checks_of(vault, last.model))):
        return last.model
    return None


def report_model(vault: Vault, tick: Tick) -> None:
    if name := distrusted_model(vault):
        tick.problem(
            "model-faulty",
            f"{name} keeps contradicting filings that are sure, so notes are filed without it. "
            "Compare models with `vaultpipe eval`",
        )
    asked = next((record for record in reversed(vault.ledger.of(Placed)) if record.answered is not None), None)
    if asked and not asked.answered and vault.model != "none":
        note = vault.trail.notes[asked.id]
        if not note.gone and vault.folders.place_of(note.path) == vault.folders.review:
            tick.problem(
                "model-replies", "the model's replies are of no use, so notes go to review. Run `vaultpipe doctor`"
            )


def _checks_of(vault: Vault, name: str) -> list[Checked]:
    return [record for record in vault.ledger.of(Checked) if record.model == name][-_REMEMBERED_CHECKS:]


def _flatten(checks: list[Checked]) -> list[bool]:
    return [agreed for record in checks for agreed in record.agreed]


class Consultation:
    """The model's part in filing the notes of one tick."""

    def __init__(self, catalog: Catalog, model: Model, cases: list[Case]) -> None:
        self._vault, self._catalog, self._model = catalog.vault, catalog, model
        self._backlog = len(cases) > BACKLOG
        self._any_doubtful = not all(case.is_sure for case in cases)
        self.outage: ModelDown | None = None
        self.record: ModelRecord | None = None
        try:
            if name := model.name:
                self.record = ModelRecord(catalog.vault, name)
        except ModelDown as error:
            self.outage = error

    @cached_property
    def _judge(self) -> ModelJudge:
        return ModelJudge(self._catalog, self._model)

    def hear(self, case: Case) -> Case:
        """With the model's reading of the note, if it is worth a call."""
        if self.record is None or self.outage or not self._worth_asking(case, self.record):
            return case
        try:
            case.reading = self._judge.ask(case.name, case.note)
        except ModelDown as error:
            self.outage = error
            return case
        sure = case.opinion and sure_place(self._vault.folders, case.opinion)
        if sure and not case.reading.fault and sure not in case.where.taken_from:
            self.record.add(case.reading.place == sure)
        return case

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
        return decide(self._vault.folders, case.opinion, case.reading, case.where.taken_from)

    def _goes_without(self, case: Case) -> bool:
        waited = abs(self._vault.now() - case.where.placement.time)
        in_inbox = self._vault.folders.place_of(case.where.path) == self._vault.folders.inbox
        return case.is_sure and in_inbox and (self._backlog or waited >= PATIENCE)
