"""The signs that a note belongs in each project, or in none. They can be read with some of the known texts hidden."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.route.learned.examples import CORRECTED
from pipeline.route.learned.features import Documents, Terms, words_in
from pipeline.route.learned.lessons import Lessons
from pipeline.route.learned.space import Space
from pipeline.search.similarity import Matrix, unit

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

_RIDGE = 0.2
_BALANCE = 0.25
# The similarity from which two notes are one.
_COPY = 0.8
_NAME_WEIGHT = 0.7
_OTHER_SUBJECT = 0.35
_FRAGMENT_WORDS = 4
# A project is young up to the first of these numbers of notes, and a vault has ample history from the second.
_YOUNG_NOTES, _AMPLE_NOTES = 12, 40
# Cosines between neighbouring projects: of clearly different subjects, and of subjects that do not tell them apart.
_OVERLAP = (0.2, 0.4)
_ALIKE = _FAR = 0.35


class Signs(NamedTuple):
    """By name. Each has a row for each note."""

    of_projects: dict[str, Matrix]
    """With a column for each project."""
    of_none: dict[str, Matrix]
    corrections: Matrix
    """For each project and then for none, how closely the note repeats one that a person moved there."""
    possible: Mask
    """False for a project that is hidden."""
    similarities: Matrix
    """With a column for each known text, of which the first are the examples."""


class Evidence:
    def __init__(self, lessons: Lessons) -> None:
        self._lessons, self._homes = lessons, lessons.homes
        count, width = len(lessons.examples), len(lessons.described)
        self._stated = slice(count, count + width)
        self._members = np.eye(width + 1, dtype=np.float32)[self._homes]
        # Where most texts are in another language, one that seems English is too terse to tell, or has nothing to meet.
        self._in_english = lessons.known.understood[: self._stated.stop].mean() > 0.5
        self._understood = lessons.known.understood & self._in_english
        self._weights = np.ones(len(self._homes), np.float32)
        self._weights[:count] = [example.weight for example in lessons.examples]
        self._space = Space(lessons.known)
        self._kernel = self._space.among_known()
        self._fit_ridge()
        self._place_subjects()
        self._count_words()

    def of(self, notes: Documents) -> Signs:
        similarities = self._space.to_known(notes)
        return self._signs(notes, similarities, similarities @ self._coefficients, np.zeros(similarities.shape, bool))

    def held_out(self, rows: Rows) -> Signs:
        """For examples, each as if neither it nor a copy of it had been filed."""
        hidden = self._kernel[rows] > _COPY
        hidden[:, len(self._lessons.examples) :] = False
        return self._without(rows, hidden)

    def as_strays(self, rows: Rows) -> Signs:
        """For examples, each as if its project did not exist."""
        return self._without(rows, self._homes[rows, None] == self._homes)

    def _fit_ridge(self) -> None:
        sizes = self._members.sum(axis=0)[:-1]
        # Without this, a large project would win most close calls by size alone.
        targets = self._members * np.append((sizes.mean() / sizes) ** _BALANCE, 1).astype(np.float32)
        self._inverse = np.linalg.inv(self._kernel + np.diag(_RIDGE / self._weights))
        left_out = targets - self._inverse @ targets / np.diag(self._inverse)[:, None]
        # Dividing by what each project's own notes score when left out makes vaults comparable.
        own = (left_out * self._members)[: self._stated.start, :-1].sum(axis=0)
        overall = max(0, (own.sum() + 0.5) / ((sizes - 1).sum() + 5))
        usual = (overall + 0.2) * (np.maximum((own + 3 * overall) / (sizes + 2), 0) + 0.2) ** 0.5
        self._targets = targets / np.append(usual, 1).astype(np.float32)
        self._coefficients = self._inverse @ self._targets

    def _place_subjects(self) -> None:
        lessons = self._lessons
        self._tone = 0.3 * lessons.background.vectors.mean(axis=0)
        vectors = lessons.known.vectors.copy()
        vectors[self._stated] = unit(vectors[self._stated] + _NAME_WEIGHT * lessons.names.vectors)
        self._meanings = unit(vectors - self._tone) * self._understood[:, None]
        centres = unit(
            self._members.T[:-1] @ self._meanings + self._meanings[self._stated] * lessons.described[:, None]
        )
        self._subjects = unit(lessons.subjects.vectors - self._tone)
        self._other_subjects = centres @ self._subjects.T < _OTHER_SUBJECT
        stated = self._meanings[self._stated]
        overlap = np.max(stated @ stated.T - np.eye(len(stated)), axis=1, initial=0).mean()
        self.distinct = float(np.interp(overlap, _OVERLAP, (1, 0))) if self._in_english else 0.5
        """From 0 to 1: how clearly the projects say that they are about different things."""

    def _count_words(self) -> None:
        rows, flat = _all_words(self._lessons.known)
        self._vocabulary, places = np.unique(flat["id"], return_inverse=True)
        # What STATE.md says counts twice.
        stated = (rows >= self._stated.start) & (rows < self._stated.stop)
        self._uses = np.zeros((len(self._vocabulary), self._members.shape[1]), np.float32)
        np.add.at(self._uses, (places, self._homes[rows]), np.float32(1) + stated)
        self._volumes = self._uses.sum(axis=0)
        titles = [words_in(terms)["id"] for terms in self._lessons.names.terms]
        self._named = np.isin(self._vocabulary, np.concatenate([flat["id"][flat["named"]], *titles]))

    def _without(self, rows: Rows, hidden: Mask) -> Signs:
        """A ridge regression gives in closed form what it would say of texts that it had not seen."""
        scores = self._targets[rows] - self._coefficients[rows] / np.diag(self._inverse)[rows, None]
        for group in {mask.tobytes(): np.flatnonzero(mask) for mask in hidden[hidden.sum(axis=1) > 1]}.values():
            unseen = self._targets[group] - np.linalg.solve(
                self._inverse[np.ix_(group, group)], self._coefficients[group]
            )
            among = np.isin(rows, group)
            scores[among] = unseen[np.searchsorted(group, rows[among])]
        return self._signs(self._lessons.known.at(rows), self._kernel[rows] * ~hidden, scores, hidden)

    def _signs(self, notes: Documents, similarities: Matrix, scores: Matrix, hidden: Mask) -> Signs:
        """A sign counts only where it was found to tell, and its name says where.

        "young" is a project with a STATE.md and few notes, "plain" one whose subject is distinct as well, "new" a
        vault of young projects, and "foreign" a note that the embedding model does not understand.
        """
        lessons, members = self._lessons, self._members[:, :-1]
        gone = hidden @ self._members
        sizes = members.sum(axis=0) - gone[:, :-1]
        possible = sizes > 0
        mean_size = sizes.sum(axis=1) / possible.sum(axis=1)
        history = np.log(np.minimum(mean_size, _AMPLE_NOTES)) / np.log(_AMPLE_NOTES)
        young = np.clip(1 - (sizes - 1) / _YOUNG_NOTES, 0, 1) * lessons.described
        new_vault = np.clip(1 - (mean_size - 1) / _YOUNG_NOTES, 0, 1) * lessons.described.mean()
        foreign = ~(notes.understood & self._in_english)[:, None]
        plain = young * self.distinct * ~foreign

        vectors = unit(notes.vectors - self._tone) * ~foreign
        meaning = vectors @ self._meanings.T * ~hidden
        stated = meaning[:, self._stated]
        understood = (self._understood & ~hidden) @ members
        elsewhere = ((vectors @ self._subjects.T)[:, None, :] * self._other_subjects).max(axis=2)
        length = np.array([len(words_in(terms)) for terms in notes.terms])
        wording, name = self._by_words(notes, gone)
        wording = np.log1p(5 * wording / np.sqrt(length + 3)[:, None])
        # Even a vector that stands for little tells when a note is like nothing in the project.
        far = np.maximum(_FAR - self._best_of_each(notes.vectors @ lessons.known.vectors.T * ~hidden)[:, :-1], 0)
        far *= notes.vectors.any()
        ridge = scores[:, :-1] * possible
        of_projects = {
            "ridge": ridge * history[:, None] * (1 - foreign * new_vault[:, None]),
            "ridge, foreign": ridge * foreign * (1 - new_vault[:, None]),
            "nearest": self._best_of_each(meaning)[:, :-1],
            "far, foreign": far * foreign * history[:, None],
            "stated, young": stated * young,
            "stated, plain": stated * plain,
            "plain": plain,
            "elsewhere": elsewhere * (1 - history[:, None]),
            "elsewhere, plain": elsewhere * plain,
            "name": name,
            "wording": wording,
            "wording, foreign and new": wording * foreign * new_vault[:, None],
            "language": np.log((np.where(foreign, sizes - understood, understood) + 0.5) / (sizes + 1)),
        }
        of_none = {
            "always": np.ones(len(length)),
            "ridge of none": scores[:, -1],
            "history": history,
            "history, foreign": history * foreign[:, 0],
            "new vault": new_vault,
            "length": np.log(length.clip(_FRAGMENT_WORDS, 100)) * (1 - history),
            "fragment": np.maximum(_FRAGMENT_WORDS - length, 0) * ~foreign[:, 0],
        }
        corrections = self._best_of_each(np.maximum(similarities - _ALIKE, 0) * (self._weights == CORRECTED))
        return Signs(of_projects, of_none, corrections, possible, similarities)

    def _best_of_each(self, values: Matrix) -> Matrix:
        return np.column_stack([values[:, column > 0].max(axis=1) for column in self._members.T])

    def _by_words(self, notes: Documents, gone: Matrix) -> tuple[Matrix, Matrix]:
        """How far a note's words together are each project's own, and how far its most telling name is.

        A name is known by its capital in any one text, and then counts however it is typed.
        """
        rows, flat = _all_words(notes)
        places = np.searchsorted(self._vocabulary, flat["id"]).clip(max=len(self._vocabulary) - 1)
        seen = self._vocabulary[places] == flat["id"]
        rows, places, named = rows[seen], places[seen], (flat["named"] | self._named[places])[seen]
        # What is hidden is either copies of the note, which have each of its words, or a whole project.
        whole = gone == self._members.sum(axis=0)
        uses = self._uses[places]
        if gone.any():
            uses -= np.where(whole, np.inf, gone).astype(np.float32)[rows]
            np.maximum(uses, 0, out=uses)
        volumes = self._volumes * ~whole
        by_chance = volumes / volumes.sum(axis=1, keepdims=True)
        cells, projects = np.divmod(np.flatnonzero(uses[:, :-1] > 0), uses.shape[1] - 1)
        at = rows[cells], projects
        share = uses[cells, projects] / (uses.sum(axis=1)[cells] + 1)
        own = np.maximum(share - by_chance[at], 0) / (1.1 - by_chance[at])
        wording, best, name = np.zeros((3, len(notes.terms), len(self._volumes) - 1), np.float32)
        np.add.at(wording, at, own**2)
        np.maximum.at(name, at, own**1.5 * named[cells])
        if not notes.vectors.any():
            # With no meaning to check it against, one word in common is too often chance.
            np.maximum.at(best, at, own**2)
        return wording - best, name


def _all_words(notes: Documents) -> tuple[Rows, Terms]:
    """The row of each word's note, and the words."""
    words = [words_in(terms) for terms in notes.terms]
    return np.repeat(np.arange(len(words)), list(map(len, words))), np.concatenate(words)
