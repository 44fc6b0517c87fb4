"""Sorting cold notes into themes whose names and members hold still from week to week."""

import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pipeline.search.similarity import Matrix, loose_groups, tf_idf, unit
from pipeline.services.embeddings import DIMENSIONS, VectorCache
from pipeline.synthesize.novelty import stems, terms
from pipeline.synthesize.sources import Member
from pipeline.text.words import is_latin

STRONG, WEAK = 1.0, 0.4

_WORD_SLOTS = 1024
# Common in titles, and the subject of none.
_BLAND = """
add allow apply available based best better change check common convert create current default different display easy
example file find fix full general help idea important include info intro introduction item large last list long meeting
memo misc multiple name old open overview part provide recent remove represent run set show simple single small specific
step summary thought tip turn untitled update useful various work write www com org http https html png readme
monday tuesday wednesday thursday friday saturday sunday january february march april june july august september
october november december day week month year
che con del tutte quando dei gli una uno per non nel sul der die das und mit von les des une los las por que
"""
_UNFIT = terms(_BLAND)
# A digit, or a Chinese particle.
_NO_NAME = re.compile(r"[\d的了是和与在我你这那个一不有如么]")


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


class Keyword(NamedTuple):
    word: str
    weight: float


def key_of(name: str) -> str:
    return " ".join(stems(name))


def keywords_of(note: Member, project: str) -> dict[str, Keyword]:
    """By stem: the note's subfolder, themes and title words, and with less weight the words of its summary."""
    keywords = {key_of(name): Keyword(name.lower(), STRONG) for name in (note.subfolder, *note.themes) if name}
    for text, weight in ((note.title, STRONG), (note.summary, WEAK)):
        accented = {key_of(word): word for word in re.findall(r"\w+", text.lower()) if not word.isascii()}
        for stem, word in stems(text).items():
            if len(word) >= (3 if word.isascii() else 2) and not _NO_NAME.search(word):
                keywords.setdefault(stem, Keyword(accented.get(stem, word), weight))
    unfit = _UNFIT | terms(project)
    return {
        key: keyword for key, keyword in keywords.items() if re.search(r"[^\W\d]", key) and set(key.split()) - unfit
    }


def whole_phrase(word: str, titles: Sequence[str]) -> str:
    """The phrase that the word is part of in three titles of four: "pull request" for "pull". Else the word."""
    # Chinese is known only by pairs of characters, so a name grows by one character at a time.
    neighbour, gap, steps = (r"[\u4e00-\u9fff]", "", 4) if word >= "\u4e00" else (r"[^\W\d]+", "[ -]", 1)
    for _ in range(steps):
        patterns = (f"{neighbour}{gap}{re.escape(word)}", f"{re.escape(word)}{gap}{neighbour}")
        found = (re.search(pattern, title.lower()) for title in titles for pattern in patterns)
        phrases = Counter(match[0] for match in found if match and terms(match[0]) - terms(word) - _UNFIT)
        word = next((phrase for phrase, count in phrases.most_common(1) if count >= 0.75 * len(titles)), word)
    return word


def word_vectors(keywords: Sequence[dict[str, Keyword]]) -> Matrix:
    """TF-IDF of the words that notes share, hashed so that memory grows with the notes alone."""
    uses = Counter(key for own in keywords for key in own)
    shared = [(row, key) for row, own in enumerate(keywords) for key in own if uses[key] > 1]
    cells = [(row, zlib.crc32(key.encode()) % _WORD_SLOTS, uses[key]) for row, key in shared]
    rows, slots, counts = np.array(cells, np.int32).reshape(-1, 3).T
    weights = np.array([keywords[row][key].weight for row, key in shared], np.float32)
    vectors = np.zeros((len(keywords), _WORD_SLOTS), np.float32)
    np.add.at(vectors, (rows, slots), tf_idf(rows, weights, counts, len(keywords)))
    return unit(vectors)


def _meaning_vectors(notes: Sequence[Member], cache: VectorCache) -> Matrix:
    """With the project's common subject taken out. Zero for a note in a script that the model does not know."""
    vectors = np.zeros((len(notes), DIMENSIONS), np.float32)
    if known := [row for row, note in enumerate(notes) if is_latin(note.gist)]:
        vectors[known] = cache.rows([notes[row].gist for row in known])
        # A few notes may all be on one theme, so their mean is trusted less.
        vectors[known] -= vectors.sum(axis=0) / (len(known) + 10)
    return unit(vectors)


def group(
    notes: Sequence[Member], project: str, was_in: Mapping[str, str], cache: VectorCache | None = None
) -> dict[str, list[Member]]:
    """The members of each theme. `was_in` has last week's theme for each path.

    A note stays in its theme, and a newcomer joins one that it names. Of the rest, those that share a word and are
    alike found a theme of that name. What is left joins the nearest theme or, if none is near, "other".
    """
    sorting = _Sorting(notes, project, cache)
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

    def __init__(self, notes: Sequence[Member], project: str, cache: VectorCache | None) -> None:
        self._notes = notes
        self._keywords = [keywords_of(note, project) for note in notes]
        self._vectors = word_vectors(self._keywords)
        if cache:
            self._vectors = unit(np.hstack([self._vectors, _MEANING_WEIGHT * _meaning_vectors(notes, cache)]))
        self._fewest = 2 if len(notes) <= _SMALL_PROJECT else FEWEST_NOTES
        self.themes: dict[str, list[int]] = {}
        self.free = set(range(len(notes)))

    def place(self, rows: list[int], name: str) -> None:
        self.themes.setdefault(name, []).extend(rows)
        self.free.difference_update(rows)

    def join_by_name(self) -> None:
        names = {key_of(name): name for name in sorted(self.themes)}
        for row in sorted(self.free):
            named = [key for key, keyword in self._keywords[row].items() if key in names and keyword.weight == STRONG]
            if named:
                self.place([row], names[named[0]])

    def found_themes(self) -> None:
        holders = defaultdict(list)
        for row in sorted(self.free):
            for key in self._keywords[row]:
                holders[key].append(row)
        merits = {key: merit for key, rows in sorted(holders.items()) if (merit := self._merit(key, rows))}
        while len(self.themes) < MOST_THEMES and any(merits.values()):
            best = max(merits, key=merits.__getitem__)
            rows = holders[best]
            self.place(rows, self._name(best, rows))
            for key in {key for row in rows for key in self._keywords[row]} & merits.keys():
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
        weight = sum(self._keywords[row][key].weight for row in rows)
        holds = coherence >= _COHERENCE_OF_ONE / math.sqrt(count) and weight >= STRONG
        return round(coherence**1.5 * weight, 3) if holds else 0

    def _name(self, key: str, rows: list[int]) -> str:
        spelling = Counter(self._keywords[row][key].word for row in rows).most_common(1)[0][0]
        return whole_phrase(spelling, [self._notes[row].title for row in rows])

    def gather_neighbours(self) -> None:
        """Notes that are alike without a word in common make a theme that is named for its two most typical."""
        rows = np.array(sorted(self.free)[:_MOST_GATHERED], int)
        for near in loose_groups(self._vectors[rows] @ self._vectors[rows].T, _NEIGHBOURLY, FEWEST_NOTES):
            members = rows[near].tolist()
            subjects = {key_of(word): word for row in members if (word := self._subject(row, members))}
            if subjects and len(self.themes) < MOST_THEMES:
                self.place(members, ", ".join(list(subjects.values())[:2]))

    def _subject(self, row: int, members: list[int]) -> str:
        """A title of a word or two; failing that, the note's keyword that the most of its theme share."""
        title, keywords = self._notes[row].title.lower(), self._keywords[row]
        if not keywords:
            return ""
        if len(title.split()) <= 2 and len(title.encode()) <= _SHORT_TITLE_BYTES and not re.search(r"\d", title):
            return title
        best = max(
            keywords, key=lambda key: keywords[key].weight * sum(key in self._keywords[other] for other in members)
        )
        return keywords[best].word

    def join_nearest(self, least: float) -> None:
        if not self.themes:
            return
        names = sorted(self.themes)
        centres = unit(np.stack([self._vectors[self.themes[name]].mean(axis=0) for name in names]))
        for row in sorted(self.free):
            closeness = centres @ self._vectors[row]
            if closeness.max() >= least:
                self.place([row], names[int(closeness.argmax())])
