"""The sharing boundary beyond a private note itself: its archived original, and what listings still say about it."""

from collections import defaultdict
from functools import cached_property

from pipeline.text.links import full_path, links_in
from pipeline.text.paths import fold, stem_of
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.ledger import Record

DERIVED_KINDS = ("index", "suggestions", "theme", "generated", "daily", "card")
"""Files written from other notes. Each may be older than the moment one of those was made private."""

_WITHHELD = "(withheld)"


class Boundary:
    """Judges the vault as the catalog has it now. Make a new one after a refresh."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._vault = catalog.vault

    def hides(self, path: str) -> bool:
        """A file that cannot be read may have become private since it last could."""
        return self._catalog.is_private(path) or self._catalog.is_unreadable(path) or self._quotes_private(path)

    def _quotes_private(self, path: str) -> bool:
        """A log quotes its STATE.md without a link. A draft repeats its proposal, in its very name too."""
        entry = self._catalog.entries.get(path)
        if entry is None or entry.kind not in ("suggestions", "draft") or not self._has_private:
            return False
        state = self._vault.project_file(entry.project, layout.STATE)
        if entry.kind == "suggestions":
            return self.hides(state)
        text = (self._vault.read_text(path) or "").lower()
        proposals = [one for block in self._vault.ledger.of("block") for one in block["proposals"] if one["id"] in text]
        quoted = [quote["path"] for proposal in proposals for quote in proposal.get("quotes", ())]
        if any(proposal.get("item") for proposal in proposals):
            quoted.append(state)
        return any(self._is_private_target(path, source) for source in quoted)

    def notes_from(self, original: str) -> list[Entry]:
        """The notes that an archived original became. Empty, so that it is hidden, unless all are there and shared."""
        records = self._drops_by_original.get(original, [])
        names = (original, *(record.get("name", "") for record in records))
        notes = [self._note_of(record) for record in records if record.get("outcome") != "retry"]
        shared = [note for note in notes if note and not self.hides(note.path)]
        return shared if len(shared) == len(notes) and not any(map(self._vault.matches_private, names)) else []

    def shared_lines(self, path: str, lines: list[str]) -> list[str]:
        """A file's lines, with those that tell of a private note withheld and the numbering kept."""
        kind = layout.kind_of(path)
        if kind not in DERIVED_KINDS or not self._has_private:
            return lines
        telling = [self._links_to_private(path, line) for line in lines]
        if kind == "theme" or fold(path) == fold(f"{layout.HANDOFFS}/LATEST.md"):
            withheld = [any(telling)] * len(lines)
        else:
            withheld = _sections(lines, telling, any_line_counts=kind == "suggestions")
        return [_WITHHELD if hidden and line.strip() else line for line, hidden in zip(lines, withheld, strict=True)]

    def _links_to_private(self, source: str, line: str) -> bool:
        return any(self._is_private_target(source, full_path(link, source)) for link in links_in(line, hidden_too=True))

    def _is_private_target(self, source: str, target: str) -> bool:
        """A target that is missing may have been moved out of sight."""
        if target in self._catalog.entries:
            return self.hides(target)
        # The next tick rewrites a listing, so it can spare every broken link. The log of proposals cannot.
        if layout.kind_of(source) in ("index", "generated") and "/" in target:
            return True
        return self._vault.matches_private(target) or fold(stem_of(target)) in self._private_names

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
        former = [
            record["path"] for record in self._vault.ledger.records if record.get("id") in ids and "path" in record
        ]
        return {fold(stem_of(path)) for path in (*self._private_paths, *filter(None, former))}

    @cached_property
    def _drops_by_original(self) -> dict[str, list[Record]]:
        found = defaultdict(list)
        for record in self._vault.ledger.of("drop"):
            found[record.get("original", "")].append(record)
        return found

    @cached_property
    def _entries_by_id(self) -> dict[str, Entry]:
        """Of two copies of a note, the private one decides."""
        entries = sorted(self._catalog.entries.values(), key=lambda entry: self.hides(entry.path))
        return {entry.id: entry for entry in entries if entry.id}

    def _note_of(self, record: Record) -> Entry | None:
        note_id = record.get("id", "")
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
