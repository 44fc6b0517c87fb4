"""Sorting cold notes into themes whose names and members hold still from week to week."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pipeline.synthesize.likeness import stems, terms

OTHER = "other"
FEWEST_NOTES = 3
MOST_THEMES = 20


class Member(NamedTuple):
    """A note or a memory, as far as grouping needs it."""

    path: str
    title: str
    day: str
    summary: str
    themes: Sequence[str]


def group(notes: Sequence[Member], project: str, before: Mapping[str, Sequence[str]]) -> dict[str, list[Member]]:
    """The members of each theme. `before` has last week's themes, with the paths that they held.

    A note stays in its theme; a newcomer joins one that it mentions; what is left founds new themes, named by the
    word that the most share; the rest is "other".
    """
    was_in = {path: name for name, paths in before.items() if name != OTHER for path in paths}
    standing = {_key(name): name for name in sorted({was_in[note.path] for note in notes if note.path in was_in})}
    labels = {note.path: _labels(note, terms(project)) for note in notes}
    groups: dict[str, list[Member]] = {}
    rest = []
    for note in notes:
        name = was_in.get(note.path) or next((standing[key] for key in labels[note.path] if key in standing), None)
        if name:
            groups.setdefault(name, []).append(note)
        else:
            rest.append(note)
    fewest = 2 if len(notes) <= 12 else FEWEST_NOTES
    while len(groups) < MOST_THEMES and (key := _commonest(rest, labels, fewest, len(notes))):
        members = [note for note in rest if key in labels[note.path]]
        spellings = Counter(labels[note.path][key].word for note in members)
        groups.setdefault(min(spellings, key=lambda word: (-spellings[word], word)), []).extend(members)
        rest = [note for note in rest if key not in labels[note.path]]
    rest = _join_by_summary(rest, groups)
    if rest and (groups or len(rest) >= FEWEST_NOTES):
        groups[OTHER] = rest
    return groups


def _join_by_summary(notes: list[Member], groups: dict[str, list[Member]]) -> list[Member]:
    """Add to a theme each note whose summary mentions it, and return the others."""
    rest: list[Member] = []
    for note in notes:
        name = next((name for name in sorted(groups) if terms(name) <= terms(note.summary)), None)
        (groups[name] if name else rest).append(note)
    return rest


class _Label(NamedTuple):
    word: str
    weight: int


def _labels(note: Member, project: frozenset[str]) -> dict[str, _Label]:
    """What could name the note's theme, the likeliest first: its themes, then the words of its title."""
    titled = {stem: word for stem, word in stems(note.title).items() if word.isalpha() and len(word.encode()) > 2}
    labels = {_key(theme): _Label(theme.lower(), 2 + (_key(theme) in titled)) for theme in note.themes}
    labels |= {stem: _Label(word, 2) for stem, word in titled.items() if stem not in labels}
    return {key: label for key, label in labels.items() if key and not set(key.split()) <= project}


def _key(name: str) -> str:
    return " ".join(stems(name))


def _commonest(notes: list[Member], labels: dict[str, dict[str, _Label]], fewest: int, total: int) -> str | None:
    counts: Counter[str] = Counter()
    weights: Counter[str] = Counter()
    for note in notes:
        for key, label in labels[note.path].items():
            counts[key] += 1
            weights[key] += label.weight
    # A word that most of a large project's notes share is its subject, and divides nothing.
    usable = [key for key, count in counts.items() if fewest <= count <= max(12, total * 0.6)]
    return min(usable, key=lambda key: (-weights[key], key), default=None)
