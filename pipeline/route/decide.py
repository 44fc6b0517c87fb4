"""Two independent opinions on a note, and what follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.route.learned.examples import Candidate, Opinion
from pipeline.text.frontmatter import Note
from pipeline.text.paths import name_of
from pipeline.vault.catalog import Catalog
from pipeline.vault.layout import Folders
from pipeline.vault.records import By
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from pipeline.vault.views import Whereabouts


class Reading(NamedTuple):
    """The model's checked reply."""

    place: str | None
    """None if the model found that nothing fits, or said nothing valid."""
    summary: str = ""
    themes: Sequence[str] = ()
    fault: str = ""
    """Why the reply was of no use, if it was not."""


class Decision(NamedTuple):
    place: str
    by: By
    reason: str
    candidates: Sequence[str] = ()
    """For a note that goes to review: the places to offer, best first."""


def sure_place(folders: Folders, opinion: Opinion) -> str | None:
    return folders.of_project(opinion.ranked[0][0]) if opinion.sure else None


def decide(folders: Folders, opinion: Opinion, reading: Reading | None, taken_from: Sequence[str] = ()) -> Decision:
    """`reading` is None when there is no model to ask."""
    decision = _alone(folders, opinion) if reading is None else _together(folders, opinion, reading)
    if decision.place in taken_from:
        decision = _doubt(folders, f"it looks like {folders.label_of(decision.place)}, which is where you took it from")
    if decision.place != folders.review:
        return decision
    offered = [*decision.candidates, *(folders.of_project(project) for project, _ in opinion.ranked[:4])]
    return decision._replace(candidates=[place for place in dict.fromkeys(offered) if place not in taken_from][:3])


def _alone(folders: Folders, opinion: Opinion) -> Decision:
    if place := sure_place(folders, opinion):
        return Decision(place, "learned", f"the learned router is sure of {_best(opinion)}")
    if not opinion.ranked:
        return _doubt(folders, "there is no project yet")
    return _doubt(folders, f"the learned router is not sure; the nearest is {_best(opinion)}")


def _together(folders: Folders, opinion: Opinion, reading: Reading) -> Decision:
    sure, chosen = sure_place(folders, opinion), reading.place
    routers_view = f"the learned router {'is sure of' if sure else 'leans to'} {_best(opinion)}"
    if chosen is None:
        models_view = (
            f"the model gave no usable answer ({reading.fault})" if reading.fault else "the model finds no fit"
        )
        return _doubt(folders, f"{models_view}, but {routers_view}" if sure else models_view)
    if chosen in folders.general_places:
        if not sure:
            return Decision(chosen, "model", f"the model chose {chosen}, and no project is a sure fit")
        return _doubt(folders, f"the model chose {chosen}, but {routers_view}", sure, chosen)
    project = folders.label_of(chosen)
    leaders = [name for name, _ in opinion.ranked[: 2 if opinion.close_second else 1]]
    if project in leaders:
        rank = "first" if project == leaders[0] else "a close second"
        return Decision(chosen, "agreement", f"the model chose {project}, and the learned router ranks it {rank}")
    if project in opinion.thin and not sure:
        return Decision(chosen, "model", f"the model chose {project}, which has too few notes to check that against")
    return _doubt(folders, f"the model chose {project}, but {routers_view}", chosen)


def _doubt(folders: Folders, reason: str, *candidates: str) -> Decision:
    return Decision(folders.review, "doubt", reason, candidates)


def _best(opinion: Opinion) -> str:
    if not opinion.ranked:
        return "nothing"
    project, probability = opinion.ranked[0]
    return f"{project} ({min(probability, 0.99):.0%})"


@dataclass
class Case:
    where: Whereabouts
    data: bytes
    """As it was read. A note that no longer holds these bytes is not written."""
    note: Note
    instruction: Decision | None = None
    opinion: Opinion | None = None
    reading: Reading | None = None

    @classmethod
    def open(cls, vault: Vault, where: Whereabouts) -> "Case":
        data = (vault / where.path).read_bytes()
        return cls(where, data, Note.from_bytes(data))

    @property
    def name(self) -> str:
        return name_of(self.where.path)

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.name, self.note.as_written)

    @property
    def is_sure(self) -> bool:
        """Whether it can be settled without the model."""
        return self.instruction is not None or bool(self.opinion and self.opinion.sure)


def was_edited(catalog: Catalog, where: Whereabouts) -> bool:
    """Since it came to its present place. A repair of its links is no edit."""
    return not catalog.vault.trail.same_writing(catalog.entries[where.path].digest, where.placement.digest)


def is_being_typed(catalog: Catalog, tick: Tick, where: Whereabouts) -> bool:
    return was_edited(catalog, where) and tick.is_being_typed(catalog.vault, catalog.entries[where.path].mtime_ns)
