"""Notes in review get another look when a person has taught the vault something, and only then.

Our own guesses never trigger one: each look is another chance for a stray to seem sure by accident.
"""

from functools import cached_property

from pipeline.route.cases import Case, was_edited
from pipeline.route.decision import sure_place
from pipeline.route.model_record import distrusted_model
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.root import Vault
from pipeline.vault.text import fingerprint
from pipeline.vault.trail import Whereabouts

_TAUGHT_BY = ("person", "correction", "instruction")


class SecondLook:
    def __init__(self, vault: Vault, catalog: Catalog) -> None:
        self._vault, self._catalog = vault, catalog
        self._last_look = vault.ledger.last("considered") or {}
        self._last_taught: dict[str | None, int] = {}
        for note in vault.trail.at.values():
            if note.by in _TAUGHT_BY and (place := layout.place_of(note.path)) and layout.project_of(note.path):
                self._last_taught[place] = max(self._last_taught.get(place, 0), note.placement["n"])

    def due(self) -> list[Whereabouts]:
        doubtful = self._doubtful()
        if doubtful and self._is_news():
            return doubtful
        return [note for note in doubtful if was_edited(self._catalog, note)]

    def is_worthwhile(self, case: Case) -> bool:
        """Whether the note should be decided afresh, now that its instruction and opinion are known."""
        placement = case.where.placement
        if was_edited(self._catalog, case.where):
            return True
        if case.instruction:
            return case.instruction.place != layout.REVIEW
        place = case.opinion and sure_place(case.opinion)
        if not place or place in case.where.taken_from:
            return False
        if place == placement.get("sure"):
            return self._model_is_out()  # It was only the model that stood in the way.
        if self._last_taught.get(place, 0) > placement["n"]:
            return True
        project = layout.name_of(place)
        return bool(self._last_look.get("projects", {}).get(project) != self._states.get(project))

    def close(self) -> None:
        """Note what is known now, so that the next tick, with or without its cache, does not look again."""
        if self._doubtful() and self._is_news():
            self._vault.ledger.append("considered", basis=self._basis(), projects=self._states)

    def _doubtful(self) -> list[Whereabouts]:
        return [
            note for path, note in self._vault.trail.at.items() if note.by == "doubt" and path in self._catalog.entries
        ]

    def _is_news(self) -> bool:
        return bool(self._last_look.get("basis") != self._basis())

    def _model_is_out(self) -> bool:
        return self._vault.model == "none" or distrusted_model(self._vault) is not None

    @cached_property
    def _states(self) -> dict[str, str]:
        """Each project, with the digest of its STATE.md."""
        entries = self._catalog.entries
        paths = {project: self._vault.project_file(project, layout.STATE) for project in self._vault.projects()}
        return {project: entries[path].digest if path in entries else "" for project, path in paths.items()}

    def _basis(self) -> str:
        taught = sorted(self._last_taught.items())
        return fingerprint(repr((self._states, taught, self._vault.settings.rules, self._model_is_out())))
