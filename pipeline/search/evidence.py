"""What is read to answer a question: the notes that bear on it, whole where they fit and in passages where not."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain, islice, zip_longest

from pipeline.search.finder import Finder
from pipeline.search.periods import Period
from pipeline.search.query import KINDS, Filters, Question
from pipeline.search.store import Passage, split_passages
from pipeline.services.tokens import GAP, estimate_tokens
from pipeline.text.frontmatter import Note
from pipeline.text.markdown import without_payloads
from pipeline.text.secrets import mask
from pipeline.text.words import opening, words_of
from pipeline.vault.blocks import without_blocks
from pipeline.vault.boundary import Boundary, NoBoundary
from pipeline.vault.catalog import Catalog, Entry

_MOST_NOTES = 12
_MOST_NOTES_OF_A_PERIOD = 30
# A model may have written the first two, and the others say how to work rather than what is so.
_NO_EVIDENCE = ("suggestions", "theme", "prompt", "instructions")
# The date of the other kinds only says when a standing page was last saved.
_EVENTS = ("note", "task", "decision", "memory", "session", "daily", "handoff")
_KINDS = tuple(kind for kind in KINDS if kind not in _NO_EVIDENCE)
_DOUBTED = "probably outdated"


@dataclass
class Evidence:
    """One note, masked."""

    path: str
    title: str
    day: str
    status: str
    passages: list[Passage]
    best_first: list[int]
    chosen: set[int] = field(default_factory=set)

    @property
    def heading(self) -> str:
        outdated = f", {self.status}" if self.status in ("superseded", "retired", _DOUBTED) else ""
        return f"{mask(self.path)} ({date.fromisoformat(self.day):%A} {self.day}{outdated})"

    def excerpts(self) -> list[Passage]:
        """The chosen passages, with neighbours joined."""
        joined: list[Passage] = []
        for number in sorted(self.chosen):
            passage = self.passages[number]
            if number - 1 in self.chosen:
                first, last, text = joined.pop()
                passage = Passage(first, passage.last_line, text + "\n" * (passage.first_line - last) + passage.text)
            joined.append(passage)
        return joined

    def choose(self, numbers: list[int], tokens: int) -> int:
        """All of these passages or none. Gives the tokens that they took."""
        cost = 0 if self.chosen else estimate_tokens(f"\n\n=== Note 00: {self.heading} ===\n")
        for number in set(numbers) - self.chosen:
            if (cost := cost + estimate_tokens(self.passages[number].text + GAP)) > tokens:
                return 0
        self.chosen.update(numbers)
        return cost


def gather(catalog: Catalog, boundary: Boundary, question: str, period: Period | None) -> list[Evidence]:
    """Best first. A period's notes lead, and shut out no others: what happened in May may be told in June."""
    filters = Filters(kinds=_KINDS, private=isinstance(boundary, NoBoundary))
    with Finder(catalog.vault, catalog=catalog) as finder:
        hits = finder.search(question, filters, _MOST_NOTES)
        paths = [hit.path for hit in hits]
        if period:
            within = Filters("", _KINDS, period.first.isoformat(), period.last.isoformat(), private=filters.private)
            timely = finder.search(question, within, _MOST_NOTES)
            dated = dict.fromkeys([*(hit.path for hit in timely), *_newest(catalog, boundary, within)])
            paths = [*filter(None, chain.from_iterable(zip_longest(dated, paths[: _MOST_NOTES // 2])))]
            hits += timely
    best = {hit.path: hit.passage for hit in hits}
    words = {opening(word) for word in Question.parse(question).words}
    shared = (catalog.entries[path] for path in dict.fromkeys(paths) if not boundary.hides(path))
    read = (_read(catalog, boundary, entry, words, best.get(entry.path, "")) for entry in shared)
    doubted = {hit.path for hit in hits if hit.replaced_by}
    found = islice(filter(None, read), _MOST_NOTES_OF_A_PERIOD)
    return [replace(one, status=_DOUBTED) if one.path in doubted else one for one in found]


def _newest(catalog: Catalog, boundary: Boundary, filters: Filters) -> Iterator[str]:
    """A question such as "what did I do last week?" shares no word with its answer."""
    days = ((catalog.day_of(entry), entry) for entry in catalog.entries.values() if entry.kind in _EVENTS)
    dated = sorted(((day, entry.path) for day, entry in days if filters.admit("", entry.kind, day)), reverse=True)
    return (path for _, path in dated if not boundary.hides(path))


def _read(catalog: Catalog, boundary: Boundary, entry: Entry, words: set[str], found: str) -> Evidence | None:
    """`found` is the passage that the search chose."""
    try:
        text = catalog.vault.read_text(entry.path) or ""
    except OSError:
        return None  # The catalog reports it.
    note = Note(mask(unicodedata.normalize("NFC", text), entry.path).replace("\0", " "))
    own = _own_fields(note) + without_payloads(without_blocks(note.body))
    lines = boundary.shared_lines(entry.path, own.split("\n"))
    start = note.body_line - 1
    body = split_passages(lines[start:], note.body_line)
    if boundary.derived_kind(entry.path) and not any(re.search(r"(?m)^[^#\s]", passage.text) for passage in body):
        return None
    passages = [*split_passages(lines[:start]), *body]

    def worth(number: int) -> tuple[bool, bool, int]:
        passage = passages[number]
        shared = words.intersection(map(opening, words_of(passage.text)))
        return passage.text == found, passage.first_line > start, len(shared)

    status = note.get("status").casefold() if entry.kind == "memory" else ""
    best_first = sorted(range(len(passages)), key=worth, reverse=True)
    return Evidence(entry.path, entry.title, catalog.day_of(entry), status, passages, best_first) if passages else None


def _own_fields(note: Note) -> str:
    """The front matter with its lines in place, less what we added: a model's summary is no evidence."""
    ours = "|".join([r"vp_\w+", *map(re.escape, note.get_list("vp_added"))])
    pattern = rf"(?m)^(?:(?:{ours}):.*(?:\n(?: |- ).*)*|---[ \t]*$)"
    return re.sub(pattern, lambda found: "\n" * found[0].count("\n"), note.front)


def fitted(notes: list[Evidence], tokens: int) -> list[Evidence]:
    """Up to half the room goes to each note's best passage, so that a later correction is seen wherever it ranks.

    Then, best first, a note is given whole if it fits. If not, its next best passages get half of what is left.
    """
    room = tokens
    for note in notes:
        room -= note.choose(note.best_first[:1], room - tokens // 2)
    for note in notes:
        room -= note.choose(note.best_first, room)
        kept = room // 2
        for number in (number for number in note.best_first if number not in note.chosen):
            if not (cost := note.choose([number], room - kept)):
                break
            room -= cost
    return [note for note in notes if note.chosen]
