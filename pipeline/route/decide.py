"""From the evidence on a note to a decision: it is filed when the chance that the choice is right is high enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from pipeline.route.learned.examples import Candidate, Opinion
from pipeline.text.frontmatter import Note
from pipeline.text.markup import one_line
from pipeline.text.paths import name_of
from pipeline.vault.catalog import Catalog
from pipeline.vault.layout import Folders
from pipeline.vault.records import By, ModelUsed, Reading
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from pipeline.vault.views import Whereabouts

_CHANCES_KEPT = 6
_PLACES_OFFERED = 3
_WORTH_NAMING = 0.2


class Decision(NamedTuple):
    place: str
    by: By
    reason: str
    candidates: Sequence[str] = ()
    """For a note that goes to review: the places to offer, best first."""
    projects: Sequence[str] = ()
    """The folders of all the projects that the note is about, if they are several."""


class Weighing(NamedTuple):
    """The model's reading and the router's opinion, weighed by how each has done in this vault."""

    reading: Reading
    chances: dict[str, float]
    """By the project's folder, and under "" for none. The likeliest comes first."""
    bar: float


def class_of(folders: Folders, place: str) -> str:
    """The router cannot tell the places outside the projects apart, so they count as one."""
    return "" if place in folders.general_places else place


def with_chances(folders: Folders, reading: Reading, opinion: Opinion) -> Reading:
    ranked = ((folders.of_project(project), chance) for project, chance in opinion.ranked)
    kept = {place: chance for at, (place, chance) in enumerate(ranked) if at < _CHANCES_KEPT or place == reading.place}
    return replace(reading, chances=kept | {"": round(max(0, 1 - sum(chance for _, chance in opinion.ranked)), 3)})


def sure_place(folders: Folders, opinion: Opinion) -> str | None:
    return folders.of_project(opinion.ranked[0][0]) if opinion.sure else None


def decide(folders: Folders, opinion: Opinion, weighing: Weighing | None, taken_from: Sequence[str] = ()) -> Decision:
    """Without a `weighing`, the router decides alone."""
    decision = _together(folders, opinion, weighing) if weighing else _alone(folders, opinion)
    if decision.place in taken_from:
        decision = _doubt(folders, f"it looks like {folders.label_of(decision.place)}, which is where you took it from")
    if decision.place != folders.review:
        return decision
    offered = dict.fromkeys([*decision.candidates, *(folders.of_project(name) for name, _ in opinion.ranked[:4])])
    return decision._replace(candidates=[place for place in offered if place not in taken_from][:_PLACES_OFFERED])


def _alone(folders: Folders, opinion: Opinion) -> Decision:
    if not opinion.ranked:
        return _doubt(folders, "there is no project yet")
    project, chance = opinion.ranked[0]
    if place := sure_place(folders, opinion):
        return Decision(place, "learned", f"it fits {project} ({_sure(chance)})")
    if chance < _WORTH_NAMING:
        return _doubt(folders, "it is not much like any project")
    return _doubt(folders, f"it is most like {project}, but that is only {_sure(chance)}")


def _together(folders: Folders, opinion: Opinion, weighing: Weighing) -> Decision:
    reading, chances, bar = weighing
    best, chance = next(iter(chances.items()))
    nearest = folders.of_project(opinion.ranked[0][0]) if opinion.ranked else ""
    chose = f"the model chose {folders.label_of(reading.place)}" if reading.place else "the model finds no fit"
    if reading.place and best == reading.choice and (chance >= bar or best == sure_place(folders, opinion)):
        quoted = f" for “{one_line(reading.quote, 60)}”" * bool(reading.quote)
        by: By = "agreement" if best and best == nearest else "model"
        return Decision(reading.place, by, f"{chose}{quoted} ({_sure(chance)})")
    if chance >= bar and best == sure_place(folders, opinion):
        return Decision(best, "learned", f"it fits {folders.label_of(best)} ({_sure(chance)})")
    rival = next((place for place in chances if place not in ("", reading.choice)), "")
    if rival and chances[rival] > max(chances[reading.choice] / 2, _WORTH_NAMING):
        chose += f", but it may belong in {folders.label_of(rival)}"
    elif reading.place:
        chose += f", but that is only {_sure(chances[reading.choice])}"
    offered = [place or (reading.place if not reading.choice else "") for place in chances]
    first = dict.fromkeys(filter(None, [offered[0], reading.place, *offered]))
    return _doubt(folders, chose, *first)


def _doubt(folders: Folders, reason: str, *candidates: str) -> Decision:
    return Decision(folders.review, "doubt", reason, candidates)


def _sure(chance: float) -> str:
    return f"{min(chance, 0.99):.0%} sure"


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


def has_model(vault: Vault) -> bool:
    """Going by the settings and the ledger, without asking any server."""
    return vault.model != "none" and bool(vault.ledger.of(ModelUsed))


def was_edited(catalog: Catalog, where: Whereabouts) -> bool:
    """Since it came to its present place. A repair of its links is no edit."""
    return not catalog.vault.trail.same_writing(catalog.entries[where.path].digest, where.placement.digest)


def is_being_typed(catalog: Catalog, tick: Tick, where: Whereabouts) -> bool:
    vault, entry = catalog.vault, catalog.entries[where.path]
    return not vault.trail.is_as_left(where, entry.digest) and tick.is_being_typed(vault, entry.mtime_ns)
