"""The sharing boundary. Whatever is served to an agent, sent to Telegram or listed for either passes through here."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from pipeline.text.paths import fold, folder_of, is_markdown, name_of, stem_of
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.listing import spelling_in
from pipeline.vault.tick import Trouble, drop_in_trouble

if TYPE_CHECKING:
    from pipeline.vault.records import Dropped, Proposal, Quote
    from pipeline.vault.views import Whereabouts

DERIVED_KINDS = ("index", "suggestions", "theme", "generated", "daily", "card")
_KIND_BY_NAME: dict[str, layout.Kind] = {layout.SUGGESTIONS: "suggestions", layout.INDEX: "index"}
WITHHELD = "(withheld)"
_PRIVATE_PROBLEM = "something that concerns a private note"


class Boundary:
    """Judges the vault as the catalog has it now. Make a new one after a refresh."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._vault = catalog.vault
        self._privacy = catalog.private.rules
        self._texts: dict[str, bool] = {}

    def hides(self, path: str) -> bool:
        return self._vault.folders.ignores(path) or self.is_secret(path)

    def is_secret(self, path: str) -> bool:
        """A file that cannot be read may have become private since it last could."""
        if self._catalog.is_private(path) or self._catalog.is_unreadable(path):
            return True
        if path in self._catalog.entries:
            return self._quotes_private(self._catalog.entries[path])
        if self._vault.folders.kind_of(path) == "drop" and path in self._vault.trail.private_drops:
            return True
        if not is_markdown(path) and self.has_private and path in self._private_files:
            return True
        if not (is_markdown(path) or path.lower().endswith(".txt")):
            return False
        if not os.path.lexists(self._vault / path):
            return path in self._catalog.private.unaccounted
        # The catalog covers neither the drop folder nor conflict copies.
        note = self._vault.read_shared(path)
        return not note or (self.has_private and not self._all_private_contents.isdisjoint((note.id, note.digest)))

    def may_tell_of(self, path: str, target: str) -> bool:
        """Whether the generated file `target` may name or quote a file. In a private folder, both are private."""
        return not self._catalog.is_private(path) or self._privacy.matches(target)

    def hides_project(self, project: str) -> bool:
        return self._privacy.covers_project(project)

    def hides_drop(self, drop: Dropped) -> bool:
        """One that came under a private name or for a private project, unless a person has since shared its note."""
        if note := self._vault.trail.notes.get(drop.id):
            if self.hides(note.path) if not note.gone else not note.went_shared:
                return True
            if note.shared_as:
                return False
        project = drop.project or self._vault.folders.dropped_for(drop.name) or ""
        return any(map(self._privacy.matches, (drop.name, drop.path))) or self.hides_project(project)

    def hides_proposal(self, proposal: Proposal, project: str) -> bool:
        """One that quotes what is private now, or what has gone and may have been."""
        state = self._vault.project_file(project, layout.STATE)
        if self.hides_project(project) or (proposal.item and self._hides_state(state)):
            return True
        return any(map(self._hides_quote, proposal.quotes))

    def _hides_quote(self, quote: Quote) -> bool:
        if note := self._vault.trail.notes.get(quote.note):
            return (note.gone and not note.went_shared) or self._is_private_target(note.path)
        return self._is_private_target(quote.path)

    def _hides_state(self, path: str) -> bool:
        """No record follows a STATE.md, so one that has gone may have been private."""
        return path not in self._catalog.entries or self.hides(path)

    def hides_text(self, text: str) -> bool:
        """Whether free text, such as an error, names something private."""
        if text not in self._texts:
            folded = fold(text)
            names_file = ("/" in folded or ".md" in folded) and any(name in folded for name in self._telling_names)
            self._texts[text] = names_file or self._privacy.is_named_in(text)
        return self._texts[text]

    def hides_subject(self, name: str) -> bool:
        """For what an event or a problem is about: a file, an original, or a drop that may have been taken since."""
        if name in self._catalog.entries:
            return self.hides(name)
        drops = self._vault.ledger.drops
        earlier = (*drops.by_name.get(name, ()), *drops.by_original.get(name, ())) if name and self.has_private else ()
        if earlier and not (self._vault.folders.is_waiting(name) and os.path.lexists(self._vault / name)):
            return any(map(self.hides_drop, earlier))
        # A symbolic link is never read, so only its name could tell anything.
        is_hidden = self._catalog.is_private if os.path.islink(self._vault / name) else self.hides
        return is_hidden(name) or self.hides_text(name)

    def told(self, text: str) -> str:
        return WITHHELD if self.hides_text(text) else text

    def shared_problems(self, problems: Mapping[str, str]) -> dict[str, str]:
        """As many as there are, since something is stuck all the same."""
        shared: dict[str, str] = {}
        for key, text in problems.items():
            drop = drop_in_trouble(key)
            if self.hides_text(key) or (drop and self.hides_subject(drop)):
                shared[f"private-{len(shared)}"] = _PRIVATE_PROBLEM
            elif self.hides_text(text):
                shared[key] = text.rpartition(": ")[0] if key == Trouble.UNMATCHED else _PRIVATE_PROBLEM
            else:
                shared[key] = text
        return shared

    @cached_property
    def _telling_names(self) -> set[str]:
        """Every project has a STATE.md, so such a name alone tells nothing."""
        paths = [*self._catalog.private.paths, *(self._catalog.private.unaccounted - self._catalog.entries.keys())]
        names = (name_of(path) for path in self._catalog.private.paths if not layout.carries_authority(name_of(path)))
        return set(map(fold, (*names, *(path[:-3] if "/" in path else path for path in paths))))

    def _quotes_private(self, entry: Entry) -> bool:
        """A log quotes its STATE.md without a link. A draft or a theme tells of its source in its very name."""
        if self.derived_kind(entry.path) == "suggestions":
            folder = folder_of(entry.path)
            state = f"{folder}/{spelling_in(self._vault / folder, layout.STATE)}"
            if state in self._catalog.entries:
                return self.hides(state)
            return any(proposal.item for proposal in self._proposals_in(entry))
        if entry.kind not in ("draft", "theme") or not self.has_private:
            return False
        if entry.kind == "theme":
            return self._links_to_private(entry.path, self._vault.read_text(entry.path) or "")
        return any(self.hides_proposal(proposal, entry.project) for proposal in self._proposals_in(entry))

    def _proposals_in(self, entry: Entry) -> list[Proposal]:
        ids = re.findall("p-[0-9a-f]{6}", (self._vault.read_text(entry.path) or "").lower())
        return list(filter(None, map(self._vault.ledger.proposals.by_id.get, set(ids))))

    def derived_kind(self, path: str) -> layout.Kind | None:
        """For a file written from other notes, which may be older than the moment one of those was made private.

        A project that was moved out of the projects' folder takes its log and its index along.
        """
        kind = self._vault.folders.kind_of(path)
        if kind == "note":
            return _KIND_BY_NAME.get(name_of(path))
        return kind if kind in DERIVED_KINDS else None

    def notes_from(self, original: str) -> list[Entry]:
        """The notes that an archived original became. Empty, so that it is hidden, unless all are there and shared."""
        records = self._vault.ledger.drops.by_original.get(original, [])
        names = (original, *(record.name for record in records))
        notes = [self._note_of(record) for record in records if record.outcome != "retry"]
        shared = [note for note in notes if note and not self.hides(note.path)]
        return shared if len(shared) == len(notes) and not any(map(self._privacy.matches, names)) else []

    def shared_lines(self, path: str, lines: list[str]) -> list[str]:
        """A file's lines, with those that tell of a private note withheld and the numbering kept."""
        kind = self.derived_kind(path)
        if not kind or not self.has_private:
            return lines
        telling = [self._links_to_private(path, line) for line in lines]
        if fold(path) == fold(f"{layout.HANDOFFS}/LATEST.md"):
            withheld = [any(telling)] * len(lines)
        else:
            withheld = _sections(lines, telling, any_line_counts=kind == "suggestions")
        return [WITHHELD if hidden and line.strip() else line for line, hidden in zip(lines, withheld, strict=True)]

    def _links_to_private(self, source: str, line: str) -> bool:
        from pipeline.text.links import full_path, links_in

        targets = [full_path(link, source) for link in links_in(line, hidden_too=True)]
        # The next tick rewrites a listing, so it can spare every broken link. The log of proposals cannot.
        is_listing = self._vault.folders.kind_of(source) in ("index", "generated")
        is_broken = any("/" in target and target not in self._catalog.entries for target in targets)
        # Another note may since have taken the path of the one that was quoted.
        is_vacated = not is_listing and not self._vacated.isdisjoint(targets)
        return (is_listing and is_broken) or is_vacated or any(map(self._is_private_target, targets))

    def _is_private_target(self, target: str) -> bool:
        """A target that is missing may have been moved out of sight."""
        if target in self._catalog.entries:
            return self.hides(target)
        is_ignored = self._vault.folders.ignores(target)
        return is_ignored or self._privacy.matches(target) or fold(stem_of(target)) in self._private_names

    @property
    def has_private(self) -> bool:
        return bool(self._privacy.goes_by_place or self._catalog.private.paths or self._catalog.private.unaccounted)

    @cached_property
    def _private_contents(self) -> set[str]:
        """The ids and digests of the private notes."""
        entries = [self._catalog.entries[path] for path in self._catalog.private.paths]
        return {key for entry in entries for key in (entry.id, entry.digest) if key}

    @cached_property
    def _all_private_contents(self) -> set[str]:
        """Also of those that have moved or gone."""
        return {*self._private_contents, *(key for note in self._private_notes for key in (note.id, note.digest))} - {
            ""
        }

    @cached_property
    def _private_notes(self) -> list[Whereabouts]:
        """Those that have moved since the last tick too, and those that have gone and may have been private."""
        paths, contents = {*self._catalog.private.paths, *self._catalog.private.unaccounted}, self._private_contents
        return [
            note
            for note in self._vault.trail.notes.values()
            if (not note.went_shared if note.gone else note.path in paths) or {note.id, note.digest} & contents
        ]

    @cached_property
    def _vacated(self) -> set[str]:
        """Every path that a private note has had."""
        former = (path for note in self._private_notes for path in (note.path, *note.former_paths))
        return {*self._catalog.private.unaccounted, *former}

    @cached_property
    def _private_names(self) -> set[str]:
        return {fold(stem_of(path)) for path in (*self._catalog.private.paths, *self._vacated)}

    @cached_property
    def _private_files(self) -> set[str]:
        """What came with a private note, and what was dropped for a private project and could not be read."""
        attached = (f"{folder_of(note.path)}/{item}" for note in self._private_notes for item in note.attachments)
        return {*attached, *(path for path, drop in self._vault.ledger.drops.refused.items() if self.hides_drop(drop))}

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


class NoBoundary(Boundary):
    """For the owner, from whom nothing is kept."""

    def hides(self, path: str) -> bool:
        return False

    def hides_project(self, project: str) -> bool:
        return False

    def hides_drop(self, drop: Dropped) -> bool:
        return False

    def hides_proposal(self, proposal: Proposal, project: str) -> bool:
        return False

    def hides_text(self, text: str) -> bool:
        return False


def _sections(lines: list[str], telling: list[bool], *, any_line_counts: bool) -> list[bool]:
    """A heading takes its section with it. So does any line, where a section was written from all its notes."""
    withheld = list(telling)
    heading = "## " if any_line_counts else "#"
    starts = [number for number, line in enumerate(lines) if line.startswith(heading) or not number]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        if any(telling[start:end]) if any_line_counts else telling[start] and lines[start].startswith("#"):
            withheld[start:end] = [True] * (end - start)
    return withheld
