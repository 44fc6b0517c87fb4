"""The model's part in filing the notes of one tick: when it is asked, waited for or done without."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cached_property

from pipeline.route.decide import Case, Decision, decide, with_chances
from pipeline.route.filing import keep_from_sharing
from pipeline.route.learned.router import LearnedRouter
from pipeline.route.reading import ModelJudge, choice_in
from pipeline.route.trials import trials_of
from pipeline.route.trust import Trust, trust_in
from pipeline.services.model import Model, ModelDown
from pipeline.text.markup import one_line
from pipeline.text.secrets import mask
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Reading

BACKLOG = 50
PATIENCE = timedelta(hours=6)
ENOUGH_TRIALS = 20


class Consultation:
    def __init__(
        self, catalog: Catalog, model: Model, learn: Callable[[], LearnedRouter], cases: Sequence[Case]
    ) -> None:
        self._vault, self._catalog, self._model, self._learn = catalog.vault, catalog, model, learn
        self._backlog = len(cases) > BACKLOG
        self._any_doubtful = not all(case.is_sure for case in cases)
        self._among = choice_in(self._vault)
        self._trusts: dict[str, Trust] = {}
        self._is_stale = False
        self.outage: ModelDown | None = None
        self._name: str | None = None
        try:
            self._name = model.name
        except ModelDown as error:
            self.outage = error
        self._trials = len(trials_of(self._vault, self._name or ""))

    @cached_property
    def _judge(self) -> ModelJudge:
        return ModelJudge(self._catalog, self._model, self._learn())

    def hear(self, case: Case) -> Case:
        """With the model's reading of the note: the one on record if that still holds, or a new one if it pays."""
        case.reading = self._on_record(case)
        if case.reading or not self._name or self.outage or not self._is_worth_asking(case, self._name):
            return case
        home = case.instruction.place if case.instruction else ""
        try:
            case.reading = self._vault.ledger.append(
                self._judge.ask(case.where.id, case.name, case.note, case.opinion, home)
            )
        except ModelDown as error:
            self.outage = error
        else:
            self._trials += case.opinion is not None
            self._is_stale = True
        return case

    def _on_record(self, case: Case) -> Reading | None:
        readings = self._vault.ledger.readings
        reading = readings.by_note.get(case.where.id)
        if reading is None or reading.id in readings.retries or not (self.outage or reading.model == self._name):
            return None
        is_current = self._vault.trail.same_writing(reading.digest, case.note.digest)
        return reading if is_current and reading.among == self._among else None

    def _is_worth_asking(self, case: Case, name: str) -> bool:
        """In a backlog, what the model can add to a note waits for an idle tick, unless it is the note's place."""
        if not self._backlog:
            return True
        if self._trials < ENOUGH_TRIALS:
            # Before it is relied on for the doubtful notes, the sure ones show what it can do.
            return self._any_doubtful and case.opinion is not None
        return not case.is_sure and not self._trust(name).is_useless

    def _trust(self, name: str) -> Trust:
        if name not in self._trusts:
            self._trusts[name] = trust_in(self._vault, name)
        return self._trusts[name]

    def verdict(self, case: Case) -> Decision | None:
        """None for a note that waits for the model to come back."""
        if self._is_stale:
            self._trusts, self._is_stale = {}, False
        reading, folders = case.reading, self._vault.folders
        if case.opinion is None:
            decision = case.instruction
        elif reading:
            weighing = self._trust(reading.model).weigh(with_chances(folders, reading, case.opinion))
            decision = decide(folders, case.opinion, weighing, case.where.taken_from)
        elif self.outage and not self._goes_without(case):
            decision = None
        else:
            decision = decide(folders, case.opinion, None, case.where.taken_from)
        if decision and decision.place == folders.review and (cause := case.note.get("vp_missing")):
            decision = decision._replace(reason=f"it was not all read: {one_line(mask(cause), 200)}")
        if decision is None or reading is None:
            return decision
        if not self._trust(reading.model).is_skilled:
            return self._unless_partly_private(decision, reading)
        keep_from_sharing(self._vault, case.where, (part.place for part in reading.others))
        read = reading.projects_with(None if decision.place == folders.review else decision.place)
        return decision._replace(projects=list(dict.fromkeys([*decision.projects, *read])))

    def _unless_partly_private(self, decision: Decision, reading: Reading) -> Decision:
        """A poor model's word is too little to hide a note for good, and too much to share it unasked."""
        is_private, review = self._vault.privacy.covers_folder, self._vault.folders.review
        is_partly_private = any(is_private(part.place) for part in reading.others)
        if decision.place == review or is_private(decision.place) or not is_partly_private:
            return decision
        return Decision(review, "doubt", "the model takes part of it to be about a private project", [decision.place])

    def _goes_without(self, case: Case) -> bool:
        waited = abs(self._vault.now() - case.where.placement.time)
        return case.where.by == "doubt" or (case.is_sure and (self._backlog or waited >= PATIENCE))
