"""The sharing boundary. Whatever is served to an agent, sent to Telegram or listed for either passes through here."""

from __future__ import annotations

import os
import re
from functools import cached_property
from typing import TYPE_CHECKING

from pipeline.text.links import full_path, links_in
from pipeline.text.paths import fold, is_markdown, name_of, stem_of
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog, Entry

if TYPE_CHECKING:
    from pipeline.vault.records import Dropped, Proposal, Quote

DERIVED_KINDS = ("index", "suggestions", "theme", "generated", "daily", "card")
"""Files written from other notes. Each may be older than the moment one of those was made private."""

_WORD = r"[^\s/\"'`“”‘’(),:;\[\]]+"
_WITHHELD = "(withheld)"


class Boundary:
    """Judges the vault as the catalog has it now. Make a new one after a refresh."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._vault = catalog.vault

    def hides(self, path: str) -> bool:
        """A file that cannot be read may have become private since it last could."""
        if self._catalog.is_private(path) or self._catalog.is_unreadable(path):
            return True
        if path in self._catalog.entries:
            return self._quotes_private(self._catalog.entries[path])
        # The catalog covers neither the drop folder nor conflict copies.
        return is_markdown(path) and os.path.lexists(self._vault / path) and not self._vault.read_shared(path)

    def may_tell_of(self, path: str, target: str) -> bool:
        """Whether the generated file `target` may name or quote a file. In a private folder, both are private."""
        return not self._catalog.is_private(path) or self._vault.privacy.matches(target)

    def hides_project(self, project: str) -> bool:
        return self._vault.privacy.covers_project(project)

    def hides_drop(self, drop: Dropped) -> bool:
        """One that came under a private name, or for a private project."""
        return any(map(self._vault.privacy.matches, (drop.name, drop.path))) or self.hides_project(drop.project)

    def hides_proposal(self, proposal: Proposal, project: str) -> bool:
        """One that quotes what is private now."""
        sources = [self._present_path(quote) for quote in proposal.quotes]
        sources += [self._vault.project_file(project, layout.STATE)] if proposal.item else []
        return any(map(self._is_private_target, sources))

    def hides_text(self, text: str) -> bool:
        """Whether free text, such as an error, names something private. Names may have spaces in them."""
        folded = fold(text)
        # Every project has a STATE.md, so such a name alone tells nothing.
        telling = (path if layout.carries_authority(name_of(path)) else name_of(path) for path in self._private_paths)
        if any(fold(name) in folded for name in telling):
            return True
        if not self._vault.settings.private:
            return False
        words = list(re.finditer(_WORD, text))
        phrases = (text[first.start() : last.end()] for at, first in enumerate(words) for last in words[at : at + 20])
        names = (phrase.rstrip(".") for phrase in phrases)
        paths = (path for name in names for path in (name, f"{self._vault.folders.of_project(name)}/.md"))
        return any(map(self._vault.privacy.matches, paths))

    def _quotes_private(self, entry: Entry) -> bool:
        """A log quotes its STATE.md without a link. A draft repeats its proposal, in its very name too."""
        if entry.kind not in ("suggestions", "draft") or not self._has_private:
            return False
        if entry.kind == "suggestions":
            return self.hides(self._vault.project_file(entry.project, layout.STATE))
        text = (self._vault.read_text(entry.path) or "").lower()
        proposals = self._vault.ledger.proposals.by_id.values()
        return any(self.hides_proposal(proposal, entry.project) for proposal in proposals if proposal.id in text)

    def _present_path(self, quote: Quote) -> str:
        note = self._vault.trail.notes.get(quote.note)
        return note.path if note else quote.path

    def notes_from(self, original: str) -> list[Entry]:
        """The notes that an archived original became. Empty, so that it is hidden, unless all are there and shared."""
        records = self._vault.ledger.drops.by_original.get(original, [])
        names = (original, *(record.name for record in records))
        notes = [self._note_of(record) for record in records if record.outcome != "retry"]
        shared = [note for note in notes if note and not self.hides(note.path)]
        return shared if len(shared) == len(notes) and not any(map(self._vault.privacy.matches, names)) else []

    def shared_lines(self, path: str, lines: list[str]) -> list[str]:
        """A file's lines, with those that tell of a private note withheld and the numbering kept."""
        kind = self._vault.folders.kind_of(path)
        if kind not in DERIVED_KINDS or not self._has_private:
            return lines
        telling = [self._links_to_private(path, line) for line in lines]
        if kind == "theme" or fold(path) == fold(f"{layout.HANDOFFS}/LATEST.md"):
            withheld = [any(telling)] * len(lines)
        else:
            withheld = _sections(lines, telling, any_line_counts=kind == "suggestions")
        return [_WITHHELD if hidden and line.strip() else line for line, hidden in zip(lines, withheld, strict=True)]

    def _links_to_private(self, source: str, line: str) -> bool:
        targets = [full_path(link, source) for link in links_in(line, hidden_too=True)]
        # The next tick rewrites a listing, so it can spare every broken link. The log of proposals cannot.
        is_listing = self._vault.folders.kind_of(source) in ("index", "generated")
        is_broken = any("/" in target and target not in self._catalog.entries for target in targets)
        return (is_listing and is_broken) or any(map(self._is_private_target, targets))

    def _is_private_target(self, target: str) -> bool:
        """A target that is missing may have been moved out of sight."""
        if target in self._catalog.entries:
            return self.hides(target)
        return self._vault.privacy.matches(target) or fold(stem_of(target)) in self._private_names

    @property
    def _has_private(self) -> bool:
        return bool(self._vault.settings.private or self._private_paths)

    @cached_property
    def _private_paths(self) -> list[str]:
        return [path for path in self._catalog.entries if self._catalog.is_private(path)]

    @cached_property
    def _private_names(self) -> set[str]:
        """Every name that a private note has had."""
        entries = [self._catalog.entries[path] for path in self._private_paths]
        digests, trail = {entry.digest for entry in entries}, self._vault.trail
        ids = {entry.id for entry in entries if entry.id}
        ids.update(trail.at[path].id for path in self._private_paths if path in trail.at)
        ids.update(note.id for note in trail.notes.values() if note.digest in digests)
        former = [path for note in map(trail.notes.get, ids) if note for path in (note.path, *note.former_paths)]
        return {fold(stem_of(path)) for path in (*self._private_paths, *former)}

    @cached_property
    def _entries_by_id(self) -> dict[str, Entry]:
        """Of two copies of a note, the private one decides."""
        entries = sorted(self._catalog.entries.values(), key=lambda entry: self.hides(entry.path))
        return {entry.id: entry for entry in entries if entry.id}

    def _note_of(self, record: Dropped) -> Entry | None:
        note_id = record.id
        if entry := self._entries_by_id.get(note_id):
            return entry
        known = self._vault.trail.notes.get(note_id)
        entry = self._catalog.entries.get(known.path) if known and not known.gone else None
        return entry if entry and known and entry.digest == known.digest else None


def _sections(lines: list[str], telling: list[bool], *, any_line_counts: bool) -> list[bool]:
    """A heading takes its section with it. So does any line, where a section was written from all its notes."""
    withheld = list(telling)
    heading = "## " if any_line_counts else "#"
    starts = [number for number, line in enumerate(lines) if line.startswith(heading) or not number]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        if any(telling[start:end]) if any_line_counts else telling[start] and lines[start].startswith("#"):
            withheld[start:end] = [True] * (end - start)
    return withheld
