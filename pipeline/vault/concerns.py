"""A note that is about several projects. It has one home, and its `projects` property names them all."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from pipeline.text.markdown import Line, lines_of
from pipeline.text.paths import match_name, name_of
from pipeline.text.quotes import find_quote, sentence_span
from pipeline.text.words import words_of
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.records import Part
from pipeline.vault.root import Vault

Span = tuple[int, int]

_LONGEST_SENTENCE = 300


def guests(catalog: Catalog) -> dict[str, list[Entry]]:
    """For each project, the notes about it whose home is another."""
    several = [entry for entry in catalog.entries.values() if "\n" in entry.named and entry.kind == "note"]
    found = defaultdict(list)
    if several:
        concerns = Concerns(catalog)
        for entry in sorted(several):
            for project in concerns.others(entry):
                found[project].append(entry)
    return found


def renamed_projects(vault: Vault) -> dict[str, str]:
    """By the folder that a project once had, the one that it has now. Its notes went along without being placed."""
    folders = vault.folders
    moved = (note for note in vault.trail.at.values() if note.path != note.placement.path)
    pairs = {(folders.once_home_of(note.placement.path), folders.once_home_of(note.path)) for note in moved}
    return {old: new for old, new in pairs if old and new and old != new}


class Concerns:
    def __init__(self, catalog: Catalog) -> None:
        self._vault = catalog.vault
        self._projects = catalog.vault.projects()

    @cached_property
    def _renamed(self) -> dict[str, str]:
        label = self._vault.folders.label_of
        return {was: label(new) for old, new in renamed_projects(self._vault).items() for was in (old, name_of(old))}

    def names_of(self, project: str) -> list[str]:
        """The present one, and those that it has had."""
        home = self._vault.folders.of_project(project)
        return [project, home, name_of(home), *(old for old, new in self._renamed.items() if new == project)]

    def others(self, entry: Entry) -> list[str]:
        """None once a person has moved the note to a project that it does not name."""
        home = self._vault.folders.project_of(entry.path)
        named = dict.fromkeys(map(self._project_meant, entry.marks.projects)) if "\n" in entry.named else {}
        is_archived = home is None and self._vault.folders.is_among_projects(entry.path)
        return (
            [project for project in named if project and project != home]
            if is_archived or (home and home in named)
            else []
        )

    def part_for(self, project: str, entry: Entry, text: str) -> str:
        """What a project is to read of a note's text. That is all of it where the parts cannot be told apart."""
        others, home = self.others(entry), self._vault.folders.project_of(entry.path) or ""
        if not others:
            return text
        spans = self._as_read(entry, text) or _as_marked(text, [home, *others])
        if own := spans.get(project):
            return "\n\n".join(text[start:end].strip() for start, end in sorted(set(own)))
        rest: list[str] = []
        end = 0
        for start, until in sorted(span for found in spans.values() for span in found):
            rest, end = [*rest, text[end:start].strip()], max(end, until)
        left = "\n\n".join(filter(None, [*rest, text[end:].strip()]))
        return left if re.search(r"(?m)^(?!#).*\w", left) else text

    def _as_read(self, entry: Entry, text: str) -> dict[str, list[Span]]:
        """The passages that the model gave to other projects. What is left belongs to the one that it chose."""
        note = self._vault.trail.at.get(entry.path)
        reading = note and self._vault.ledger.readings.by_note.get(note.id)
        spans = defaultdict(list)
        for part in reading.others if reading else ():
            if (project := self._project_meant(part.place)) and (span := _span_of(part, text)):
                spans[project].append(span)
        if spans and reading and (chosen := self._project_meant(reading.place)):
            evidence = find_quote(reading.quote, text)
            if evidence and any(a <= evidence.start() < b for found in spans.values() for a, b in found):
                spans[chosen].append((0, len(text)))  # One passage is about both.
        return spans

    def _project_meant(self, typed: str) -> str | None:
        name = self._vault.folders.project_of(f"{typed}/") or typed
        return match_name(name, self._projects) or self._renamed.get(name)


def _span_of(part: Part, text: str) -> Span | None:
    if not (first := find_quote(part.quote, text)):
        return None
    last = find_quote(part.until, text, first.start())
    closing = re.compile(r"[^\w\s]*").match(text, max(first.end(), last.end())) if last else None
    end = closing.end() if closing else sentence_span(text, *first.span(), reach=_LONGEST_SENTENCE)[1]
    line_start = text.rfind("\n", 0, first.start()) + 1
    has_only_marks_before = not re.search(r"\w", text[line_start : first.start()])
    return line_start if has_only_marks_before else first.start(), end


def _as_marked(text: str, projects: Sequence[str]) -> dict[str, list[Span]]:
    """A line that names a project is that project's, with whatever stands under it. A line of tags marks nothing."""
    lines, spans = lines_of(text, 0), defaultdict(list)
    starts = [0, *(found.end() for found in re.finditer("\n", text)), len(text)]
    names = {project: " ".join(words_of(project)) for project in projects}
    for at, line in enumerate(lines):
        words = f" {' '.join(words_of(line.text))} "
        named = [project for project, name in names.items() if f" {name} " in words]
        is_bare = not re.search(r"\w", re.sub(r"#\S+", "", line.text))
        if named and not (len(named) > 1 and (is_bare or line.role == "heading")):
            end = _end_of(line, (lines[n] for n in range(at + 1, len(lines))), is_bare)
            for project in named if end != line.number + 1 or not is_bare else ():
                spans[project].append((starts[line.number], starts[end]))
    return {project: _outermost(found) for project, found in spans.items()} if len(spans) > 1 else {}


def _end_of(line: Line, following: Iterable[Line], is_bare: bool) -> int:
    """The number of the first line past a heading's section, an item's own items, or a paragraph."""
    end = line.number + 1
    for other in following:
        if line.role == "heading":
            is_under = other.role != "heading" or other.level > line.level
        else:
            is_label = is_bare or line.text.rstrip("*_").endswith(":")
            is_under = other.number == end and (other.depth > line.depth or (other.role == "text" and is_label))
        if not is_under:
            break
        end = other.number + 1
    return end


def _outermost(spans: list[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in spans:
        if not kept or span[0] >= kept[-1][1]:
            kept.append(span)
    return kept
