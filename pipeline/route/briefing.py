"""What the model is told of the projects before it reads a note. Nothing private is in it.

The notes of one tick share it byte for byte, so that the server can reuse its work on it. Past MOST_IN_FULL projects
they share only its opening, since each note then gets a shortlist of its own.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby

from pipeline.route.learned.examples import Opinion
from pipeline.services.tokens import estimate_tokens, head, lines_within
from pipeline.text.gist import is_cut_from, plain_line
from pipeline.text.markup import one_line
from pipeline.text.secrets import mask
from pipeline.vault.blocks import without_blocks
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.description import describing_file
from pipeline.vault.state import State, parse_state

MOST_IN_FULL = 12
SHORTLIST = 6

_FOCUS_TOKENS = 40
_RECENT_NOTES = 15
_LINE_LENGTH = 160


class Briefing:
    def __init__(
        self,
        catalog: Catalog,
        labels: Mapping[str, str],
        names: Mapping[str, Sequence[str]],
        left_out: Collection[str],
        tokens: int,
    ) -> None:
        """`labels` are what the model is to call each project, and `names` are its people and terms."""
        self._catalog, self._labels, self._names = catalog, labels, names
        self._boundary = Boundary(catalog)
        self._shared = [project for project in labels if not self._boundary.hides_project(project)]
        self._notes: dict[str, list[Entry]] = defaultdict(list)
        for path, entry in catalog.entries.items():
            if entry.kind == "note" and path not in left_out:
                self._notes[catalog.vault.folders.project_of(path) or ""].append(entry)
        self._is_shortlisted = len(self._shared) > MOST_IN_FULL
        self._opening = self._list_of_all(tokens // 2)
        in_full = SHORTLIST if self._is_shortlisted else len(self._shared)
        self._share = (tokens - estimate_tokens(self._opening)) // max(1, in_full)
        self._accounts: dict[str, str] = {}

    def described_for(self, opinion: Opinion | None, home: str) -> list[str]:
        """The projects that are shown in full. Their order does not give away the router's guess."""
        if not self._is_shortlisted:
            return self._shared
        ranked = [project for project, _ in opinion.ranked] if opinion else [home]
        return sorted([project for project in ranked if project in self._shared][:SHORTLIST])

    def text(self, described: Sequence[str]) -> str:
        for project in described:
            if project not in self._accounts:
                self._accounts[project] = self._account_of(project)
        return "\n\n".join([self._opening, *(self._accounts[project] for project in described)])

    def _list_of_all(self, tokens: int) -> str:
        """Every name. Where not all are shown in full, each has as much of its focus as their number allows."""
        spare = tokens - sum(estimate_tokens(f"- {label}: \n") for label in self._labels.values())
        share = min(_FOCUS_TOKENS, spare // len(self._labels)) if self._is_shortlisted else 0
        focus = {name: head(one_line(self._state_of(name).focus), share) for name in self._shared if share > 0}
        lines = (f"- {label}: {focus.get(name, '')}".rstrip(": ") for name, label in self._labels.items())
        return "Projects:\n" + ("\n".join(lines) or "(none yet)")

    def _account_of(self, project: str) -> str:
        lines = [f"## {self._labels[project]}", *_state_lines(self._state_of(project), self._share // 2)]
        if names := self._names.get(project):
            lines.append(head(f"People and terms: {one_line(', '.join(names))}", self._share // 6))
        room = self._share - estimate_tokens("\n".join([*lines, "Recent notes:\n\n"]))
        recent = lines_within(list(self._recent_notes(project)), room)
        return "\n".join([*lines, *["Recent notes:"] * bool(recent), *recent])

    def _state_of(self, project: str) -> State:
        vault = self._catalog.vault
        path = describing_file(vault, project)
        return parse_state("" if self._boundary.hides(path) else mask(without_blocks(vault.read_text(path) or "")))

    def _recent_notes(self, project: str) -> Iterator[str]:
        catalog = self._catalog
        shared = (entry for entry in self._notes[project] if not self._boundary.hides(entry.path))
        newest = sorted(shared, key=lambda entry: (catalog.day_of(entry), entry.path), reverse=True)[:_RECENT_NOTES]
        about = catalog.describe(entry.path for entry in newest)
        for entry in newest:
            summary = about[entry.path].summary
            adds_nothing = entry.title.startswith("Untitled") or is_cut_from(entry.title, summary)
            yield "- " + one_line(summary if adds_nothing else f"{entry.title}: {summary}", _LINE_LENGTH)


def _state_lines(state: State, tokens: int) -> list[str]:
    """A line for each section. They share the room evenly, and what a short one leaves goes to the others."""
    sections = groupby((item for item in state.items if not item.done), key=lambda item: item.section or "About")
    lines = [one_line(f"{title}: {'; '.join(plain_line(item.text) for item in items)}") for title, items in sections]
    lines = lines[: max(1, tokens // 15)]
    for done, number in enumerate(sorted(range(len(lines)), key=lambda number: len(lines[number]))):
        lines[number] = head(lines[number], tokens // (len(lines) - done) - 1)
        tokens -= estimate_tokens(lines[number]) + 1
    return lines
