"""Sorting cold notes into themes whose names and members hold still from week to week."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.synthesize.member import Member
from pipeline.synthesize.topics import STRONG, Vectors, key_of, labels_of, unit, whole_phrase, word_vectors

OTHER = "other"
FEWEST_NOTES = 3
MOST_THEMES = 30

_SMALL_PROJECT = 20
"""Up to this many notes, two make a theme."""
_MOST_GATHERED = 1000
_SHORT_TITLE_BYTES = 24
# All four are cosines. A few notes can be alike by chance, so they must be more alike than many.
_COHERENCE_OF_ONE = 0.33
_NEIGHBOURLY = 0.2
_CLOSE = 0.22
_NEAR = 0.11
_MEANING_WEIGHT = 1.3


def group(
    notes: Sequence[Member], project: str, was_in: Mapping[str, str], meanings: Vectors | None = None
) -> dict[str, list[Member]]:
    """The members of each theme. `was_in` has last week's theme for each path.

    A note stays in its theme, and a newcomer joins one that it names. Of the rest, those that share a word and are
    alike found a theme of that name. What is left joins the nearest theme or, if none is near, "other".
    """
    sorting = _Sorting(notes, project, meanings)
    for row, note in enumerate(notes):
        if was_in.get(note.path, OTHER) != OTHER:
            sorting.place([row], was_in[note.path])
    sorting.join_by_name()
    sorting.found_themes()
    sorting.join_nearest(_CLOSE)
    sorting.gather_neighbours()
    sorting.join_nearest(_NEAR)
    if sorting.free and (sorting.themes or len(sorting.free) >= FEWEST_NOTES):
        sorting.place(sorted(sorting.free), OTHER)
    return {name: [notes[row] for row in rows] for name, rows in sorting.themes.items()}


class _Sorting:
    """Notes are known by their row."""

    def __init__(self, notes: Sequence[Member], project: str, meanings: Vectors | None) -> None:
        self._notes = notes
        self._labels = [labels_of(note, project) for note in notes]
        words = word_vectors(self._labels)
        self._vectors = words if meanings is None else unit(np.hstack([words, _MEANING_WEIGHT * meanings]))
        self._fewest = 2 if len(notes) <= _SMALL_PROJECT else FEWEST_NOTES
        self.themes: dict[str, list[int]] = {}
        self.free = set(range(len(notes)))

    def place(self, rows: list[int], name: str) -> None:
        self.themes.setdefault(name, []).extend(rows)
        self.free.difference_update(rows)

    def join_by_name(self) -> None:
        names = {key_of(name): name for name in sorted(self.themes)}
        for row in sorted(self.free):
            named = [key for key, label in self._labels[row].items() if key in names and label.weight == STRONG]
            if named:
                self.place([row], names[named[0]])

    def found_themes(self) -> None:
        holders = defaultdict(list)
        for row in sorted(self.free):
            for key in self._labels[row]:
                holders[key].append(row)
        merits = {key: merit for key, rows in sorted(holders.items()) if (merit := self._merit(key, rows))}
        while len(self.themes) < MOST_THEMES and any(merits.values()):
            best = max(merits, key=merits.__getitem__)
            rows = holders[best]
            self.place(rows, self._name(best, rows))
            for key in {key for row in rows for key in self._labels[row]} & merits.keys():
                holders[key] = [row for row in holders[key] if row in self.free]
                merits[key] = self._merit(key, holders[key])

    def _merit(self, key: str, rows: list[int]) -> float:
        """How good a theme the notes with this word would make; 0 for none at all."""
        count, total = len(rows), len(self._notes)
        # A word that most of a large project's notes share is its subject, and divides nothing.
        if not self._fewest <= count <= max(12, total * 0.6):
            return 0
        summed = self._vectors[rows].sum(axis=0)
        coherence = float(summed @ summed - count) / (count * (count - 1))  # The mean cosine of all pairs.
        weight = sum(self._labels[row][key].weight for row in rows)
        holds = coherence >= _COHERENCE_OF_ONE / math.sqrt(count) and weight >= STRONG
        return round(coherence**1.5 * weight, 3) if holds else 0

    def _name(self, key: str, rows: list[int]) -> str:
        spelling = Counter(self._labels[row][key].word for row in rows).most_common(1)[0][0]
        return whole_phrase(spelling, [self._notes[row].title for row in rows])

    def gather_neighbours(self) -> None:
        """Notes that are alike without a word in common make a theme that is named for its two most typical."""
        rows = np.array(sorted(self.free)[:_MOST_GATHERED], int)
        closeness = self._vectors[rows] @ self._vectors[rows].T
        closeness[closeness < _NEIGHBOURLY] = 0
        while len(self.themes) < MOST_THEMES and closeness.any():
            centre = closeness.sum(axis=1).argmax()
            near = np.argsort(-closeness[centre], kind="stable")[: np.count_nonzero(closeness[centre])]
            if len(near) < FEWEST_NOTES:
                return
            members = rows[near].tolist()
            subjects = {key_of(word): word for row in members if (word := self._subject(row, members))}
            if subjects:
                self.place(members, ", ".join(list(subjects.values())[:2]))
            closeness[near] = closeness[:, near] = 0

    def _subject(self, row: int, members: list[int]) -> str:
        """A title of a word or two; failing that, the note's label that the most of its theme share."""
        title, labels = self._notes[row].title.lower(), self._labels[row]
        if not labels:
            return ""
        if len(title.split()) <= 2 and len(title.encode()) <= _SHORT_TITLE_BYTES and not re.search(r"\d", title):
            return title
        best = max(labels, key=lambda key: labels[key].weight * sum(key in self._labels[other] for other in members))
        return labels[best].word

    def join_nearest(self, least: float) -> None:
        if not self.themes:
            return
        names = sorted(self.themes)
        centres = unit(np.stack([self._vectors[self.themes[name]].mean(axis=0) for name in names]))
        for row in sorted(self.free):
            closeness = centres @ self._vectors[row]
            if closeness.max() >= least:
                self.place([row], names[int(closeness.argmax())])
