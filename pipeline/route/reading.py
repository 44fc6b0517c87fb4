"""The model's reading of a note: where it belongs, and what it says. It can only pick from a list that we made."""

from typing import Any

from pipeline.route.decide import Reading
from pipeline.services.model import BadReply, Model, prompt
from pipeline.services.tokens import estimate_tokens, fit, head
from pipeline.text.frontmatter import Note
from pipeline.text.gist import MOST_THEMES, SUMMARY_LENGTH, THEME_LENGTH, tidy_themes
from pipeline.text.markup import one_line
from pipeline.text.paths import fold
from pipeline.text.secrets import mask
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.state import read_state

NONE_FITS = "none fits"
EXCERPT_TOKENS = 900

_TRIES = 2
_REPLY_TOKENS = 300
_PROJECT_LIST_TOKENS = 5500
_FOCUS_TOKENS = 80


class ModelJudge:
    def __init__(self, catalog: Catalog, model: Model) -> None:
        vault = catalog.vault
        self._model = model
        self._places: dict[str, str | None] = {place: place for place in vault.folders.general_places} | {
            NONE_FITS: None
        }
        focus = {}
        for project in vault.projects():
            place = vault.folders.of_project(project)
            label = place if fold(project) in map(fold, self._places) else project
            self._places[label] = place
            focus[label] = "" if catalog.is_unreadable(f"{place}/{layout.STATE}") else read_state(vault, project).focus
        # The same bytes come first in every call, so that the server can reuse its work on them.
        self.instructions = f"{prompt(vault, 'route')}\n\nProjects:\n{_project_list(focus)}"
        self._schema = _schema([*focus, *vault.folders.general_places, NONE_FITS])

    def ask(self, name: str, note: Note, excerpt_tokens: int = EXCERPT_TOKENS) -> Reading:
        """Raises ModelDown. A reply that is still invalid at the second try comes back as a `fault`."""
        message = f"File name: {one_line(name)}\n\n{fit(mask(note.as_written, name), excerpt_tokens)}"
        fault = ""
        for _ in range(_TRIES):
            try:
                return self._checked(
                    self._model.ask(self.instructions, message, self._schema, max_tokens=_REPLY_TOKENS)
                )
            except BadReply as error:
                fault = one_line(str(error), 120)
        return Reading(None, fault=fault)

    def _checked(self, reply: dict[str, Any]) -> Reading:
        destination, summary, themes = (reply.get(key) for key in ("destination", "summary", "themes"))
        if not isinstance(destination, str) or not isinstance(summary, str) or not isinstance(themes, list):
            raise BadReply("its reply lacks a destination, a summary or themes")
        typed = destination.strip()
        loose = (label for label, place in self._places.items() if fold(typed) in (fold(label), fold(place or label)))
        label = typed if typed in self._places else next(loose, None)
        if label is None:
            raise BadReply("it named a place that does not exist")
        words = [theme for theme in themes if isinstance(theme, str)]
        return Reading(self._places[label], one_line(summary, SUMMARY_LENGTH), tidy_themes(words))


def _project_list(focus: dict[str, str]) -> str:
    """Every name, each with as much of its focus as the number of projects allows."""
    spare = _PROJECT_LIST_TOKENS - sum(estimate_tokens(f"- {label}: \n") for label in focus)
    share = max(0, min(_FOCUS_TOKENS, spare // max(1, len(focus))))
    lines = (f"- {label}: {head(one_line(text), share)}".rstrip(": ") for label, text in focus.items())
    return "\n".join(lines) or "(none yet)"


def _schema(labels: list[str]) -> dict[str, Any]:
    # The destination comes last, so that the model has put the note into its own words before it chooses.
    fields = {
        "summary": {"type": "string", "maxLength": SUMMARY_LENGTH},
        "themes": {"type": "array", "items": {"type": "string", "maxLength": THEME_LENGTH}, "maxItems": MOST_THEMES},
        "destination": {"type": "string", "enum": labels},
    }
    return {"type": "object", "properties": fields, "required": list(fields)}
