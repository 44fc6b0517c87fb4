"""What waits in review, and when it gets another look.

That is when a person has taught the vault something, and only then. Our own guesses never trigger one: each look is
another chance for a stray to seem sure by accident.
"""

import posixpath
import re
from collections import Counter
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from pipeline.route.decide import Case, Decision, has_model, sure_place, was_edited
from pipeline.route.learned.examples import Candidate, learned_router
from pipeline.text.encoding import UNCERTAIN, decode, encode, fingerprint
from pipeline.text.links import links_in
from pipeline.text.markup import one_line
from pipeline.text.paths import folder_of, name_of, unmarked
from pipeline.text.secrets import mask
from pipeline.vault import files, inbox
from pipeline.vault.blocks import without_blocks
from pipeline.vault.catalog import Catalog
from pipeline.vault.description import describing_file
from pipeline.vault.errors import VaultError
from pipeline.vault.records import BY_HAND, Considered, Move, Moved, Placed
from pipeline.vault.root import Vault
from pipeline.vault.views import Whereabouts

_TAUGHT_BY = ("person", "correction", "instruction")
_PASSAGES_SHOWN = 3


class Doubt(NamedTuple):
    path: str
    title: str
    summary: str
    reason: str
    candidates: list[str]
    similar: list[str]
    reading: str = ""
    """If its encoding is uncertain: the lines that are in doubt, as they read best."""


class Group(NamedTuple):
    """Waiting notes that clearly belong together, and may deserve a project."""

    notes: list[str]
    themes: list[str]


def waiting_in_review(catalog: Catalog) -> list[Doubt]:
    vault = catalog.vault
    prefix = f"{vault.folders.review}/"
    notes = sorted(path for path in catalog.entries if path.startswith(prefix))
    about = catalog.describe(notes)
    places = {*vault.folders.general_places, *(vault.folders.of_project(name) for name in vault.projects())}
    doubts, attached = [], set()
    for path in notes:
        where = vault.trail.at.get(path)
        record = where.placement if where else Placed("", path, "person")
        attached |= {prefix + item for item in where.attachments} if where else set()
        candidates = [place for place in record.candidates if place in places]
        similar = [other for other in record.similar if other in catalog.entries]
        reason = record.reason or "you put it here"
        doubts.append(Doubt(path, catalog.entries[path].title, about[path].summary, reason, candidates, similar))
    reasons = {path: record.reason for path, record in vault.ledger.drops.refused.items()}
    others = sorted(path for path in catalog.listing.attachments if path.startswith(prefix) and path not in attached)
    doubts += [Doubt(path, name_of(path), "", reasons.get(path) or "it is not a note", [], []) for path in others]
    return [
        doubt._replace(reading=_reading_of(vault, doubt.path)) if doubt.reason.startswith(UNCERTAIN) else doubt
        for doubt in doubts
    ]


def _reading_of(vault: Vault, path: str) -> str:
    with suppress(OSError):  # Accepting it will meet the same failure, and report it.
        text = mask(vault.read_text(path) or "", path)
        doubtful = islice(re.finditer(r"(?<!\S)(?:\S{1,30} ){0,3}\S{0,30}[^\0-\x7f].{0,60}", text), _PASSAGES_SHOWN)
        reading, end = "", 0
        for found in doubtful:
            is_cut = reading and text[end : found.start()].strip()
            reading, end = reading + (" … " if is_cut else " ") + found[0], found.end()
        return one_line(reading or text[:200])
    return ""


def accept_reading(catalog: Catalog, path: str) -> str:
    """Drop a file of uncertain encoding again as it reads best, and return that drop's path.

    The original is in the archive. A crash between the two steps leaves a duplicate at worst.
    """
    vault = catalog.vault
    note, data = vault.trail.at.get(path), files.read(vault / path)
    record = note.drop if note and note.by == "unreadable" else vault.ledger.drops.refused.get(path)
    if data is None or record is None or not record.reason.startswith(UNCERTAIN):
        raise VaultError(f"{path} is not a file that waits in review for its encoding")
    like = files.traits_of(vault / path)
    name = unmarked(name_of(record.name), files.read(vault / record.original) or b"")
    inbox.archive(vault, name, data, like)  # It may have been edited in review.
    dropped = inbox.drop_again(catalog, record, name, encode(text := decode(data)), like)
    vault.ledger.append(Moved((Move(path, dropped),)))
    for link in links_in(text):  # Its pictures came to review for want of a note.
        picture = vault.ledger.drops.refused.get(refused := f"{vault.folders.review}/{name_of(link.target)}")
        if picture and picture.name == posixpath.normpath(f"{folder_of(record.name)}/{link.target}"):
            with suppress(FileNotFoundError, FileExistsError):
                files.move(vault / refused, vault / folder_of(dropped) / name_of(refused))
    files.remove(vault / path, expected=data)
    return dropped


def possible_projects(catalog: Catalog) -> list[Group]:
    paths = sorted(note.path for note in _doubtful(catalog) if not catalog.is_unreadable(note.path))
    if len(paths) < 3:
        return []
    candidates = [Candidate(name_of(path), catalog.read(path).as_written) for path in paths]
    about, groups = catalog.describe(paths), []
    for members in learned_router(catalog).groups(candidates):
        notes = [paths[member] for member in members]
        themes = Counter(theme for path in notes for theme in about[path].themes)
        groups.append(Group(notes, [theme for theme, count in themes.most_common(3) if count > 1]))
    return groups


def _doubtful(catalog: Catalog) -> list[Whereabouts]:
    return [note for path, note in catalog.vault.trail.at.items() if note.by == "doubt" and path in catalog.entries]


class SecondLook:
    def __init__(self, catalog: Catalog) -> None:
        vault = catalog.vault
        self._vault, self._catalog = vault, catalog
        self._last_look = vault.ledger.last(Considered) or Considered("", {})
        self._last_taught: dict[str | None, int] = {}
        for note in vault.trail.at.values():
            if (
                note.by in _TAUGHT_BY
                and (place := vault.folders.place_of(note.path))
                and vault.folders.project_of(note.path)
            ):
                self._last_taught[place] = max(self._last_taught.get(place, 0), note.placement.n)

    def due(self) -> list[Whereabouts]:
        doubtful = _doubtful(self._catalog)
        if doubtful and self._is_news():
            return doubtful
        retries = self._vault.ledger.readings.retries if has_model(self._vault) else ()
        return [note for note in doubtful if was_edited(self._catalog, note) or note.id in retries]

    def is_worthwhile(self, case: Case) -> bool:
        """Whether the note should be decided afresh, now that its instruction and the router's opinion are known."""
        if was_edited(self._catalog, case.where):
            return True
        if case.instruction:
            return case.instruction.place != self._vault.folders.review
        place = case.opinion and sure_place(self._vault.folders, case.opinion)
        return has_model(self._vault) or self._has_learned(place or "", case.where)

    def is_progress(self, case: Case, decision: Decision) -> bool:
        """Whether a fresh decision on a note in review is worth carrying out."""
        is_newly_read = case.reading is not None and case.reading.n > case.where.placement.n
        if decision.by == "learned" and not self._has_learned(decision.place, case.where):
            return was_edited(self._catalog, case.where)
        return decision.by != "doubt" or is_newly_read or was_edited(self._catalog, case.where)

    def _has_learned(self, place: str, note: Whereabouts) -> bool:
        """Of that project, since the note came to review. Or it was only the model that stood in the way."""
        if not place or place in note.taken_from:
            return False
        if self._last_taught.get(place, 0) > note.placement.n or place == note.placement.sure or self._is_less_strict:
            return True
        project = self._vault.folders.label_of(place)
        return self._last_look.projects.get(project) != self._states.get(project)

    def close(self) -> None:
        """Note what is known now, so that the next tick, with or without its cache, does not look again."""
        if _doubtful(self._catalog) and self._is_news():
            self._vault.ledger.append(Considered(self._basis(), self._states, self._vault.settings.precision))

    @property
    def _is_less_strict(self) -> bool:
        return self._vault.settings.precision < self._last_look.precision

    def _is_news(self) -> bool:
        return (self._last_look.basis, self._last_look.precision) != (self._basis(), self._vault.settings.precision)

    @cached_property
    def _states(self) -> dict[str, str]:
        """Each project, with the digest of what describes it."""
        return {project: self._digest(describing_file(self._vault, project)) for project in self._vault.projects()}

    def _digest(self, path: str) -> str:
        entry = self._catalog.entries.get(path)
        if entry and entry.kind == "index":  # Our listing in it changes with every note that is filed.
            return fingerprint(without_blocks(self._vault.read_text(path) or "").strip())
        return entry.digest if entry else ""

    def _basis(self) -> str:
        taught = sorted(self._last_taught.items())
        inputs: list[object] = [self._states, taught, list(self._vault.settings.rules), self._vault.model == "none"]
        if has_model(self._vault):  # Each trial changes how far it is trusted.
            readings = self._vault.ledger.readings.by_note
            tried = sum(note.by in BY_HAND and note.id in readings for note in self._vault.trail.at.values())
            inputs += [self._vault.model, tried]
        return fingerprint(repr(tuple(inputs)))
