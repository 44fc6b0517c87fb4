"""Vaults and drops with known answers, for the filing benchmarks."""

import json
import random
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from pipeline.text.frontmatter import Note

NEW_VAULTS = tomllib.loads(Path(__file__).with_name("filing_new_vaults.toml").read_text(encoding="utf-8"))


class Labelled(NamedTuple):
    project: str | None
    """None for a stray."""
    name: str
    text: str
    also: tuple[str, ...] = ()
    """Other projects in which it is not misfiled."""


class Case(NamedTuple):
    states: dict[str, str]
    filed: list[Labelled]
    drops: list[Labelled]


class Tally(NamedTuple):
    right: int
    wrong: int
    belonging: int
    strays: int
    strays_filed: int


def from_corpus(corpus: Path, seed: int, examples: int | None = None) -> Case:
    """Two thirds of each folder are filed. The rest are dropped, with one stray in ten drops.

    A corpus has a JSON line for each note: `folder` (null for a stray), `name` and `text`.
    """
    shuffle, folders = random.Random(seed).shuffle, defaultdict(list)
    with corpus.open(encoding="utf-8") as lines:
        for note in map(json.loads, lines):
            project = note["folder"] and note["folder"].replace("/", " ")
            folders[project].append(Labelled(project, note["name"], note["text"]))
    strays, filed, drops = folders.pop(None, []), [], []
    for notes in folders.values():
        shuffle(notes)
        history = len(notes) * 2 // 3
        filed += notes[:history][:examples]
        drops += notes[history:]
    shuffle(strays)
    drops += strays[: len(drops) // 9]
    shuffle(drops)
    return Case(dict.fromkeys(folders, ""), filed, drops)


def from_stream(stream: Path) -> Case:
    """A new vault and its drops in order.

    A stream has a JSON line for each project (`project`, `state`), then for each drop (`name`, `text`, `projects`).
    """
    with stream.open(encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    drops = [
        Labelled(next(iter(row["projects"]), None), row["name"], row["text"], tuple(row["projects"][1:]))
        for row in rows
        if "text" in row
    ]
    return Case({row["project"]: row["state"] for row in rows if "state" in row}, [], drops)


def jottings(corpus: Path, seed: int) -> Case:
    """A stream made of a corpus: a few of its folders, empty at first, and the openings of their notes."""
    whole, chance = from_corpus(corpus, seed), random.Random(seed)
    names = chance.sample(list(whole.states), min(3 + seed % 5, len(whole.states)))
    notes = [note for note in whole.filed if note.project in names]
    notes = chance.sample(notes, min(100, len(notes)))
    notes += [note for note in whole.drops if not note.project][: len(notes) // 9]
    chance.shuffle(notes)
    drops = [Labelled(note.project, "", f"{note.name[:-3]}. {Note(note.text).body.strip()}"[:200]) for note in notes]
    return Case(dict.fromkeys(names, ""), [], drops)


def narrowed(case: Case, seed: int, count: int) -> Case:
    """With only some of its projects. A few notes of the others stay as strays."""
    chance = random.Random(seed)
    names = chance.sample(list(case.states), count)
    share = count / len(case.states)
    drops = [
        drop if drop.project in names else drop._replace(project=None)
        for drop in case.drops
        if drop.project in names or (not drop.also and chance.random() < share * (0.05 if drop.project else 1))
    ]
    filed = [note for note in case.filed if note.project in names]
    return Case({name: case.states[name] for name in names}, filed, drops)


def new_vault(part: str, seed: int, examples: list[int]) -> Case:
    """One to six projects with a STATE.md, each holding a number of notes that is drawn from `examples`."""
    chance, projects = random.Random(seed), NEW_VAULTS[part]["projects"]
    names = chance.sample(list(projects), 1 + seed % min(6, len(projects)))
    filed, drops = [], []
    for name in names:
        notes = [Labelled(name, "", text) for text in projects[name]["notes"]]
        chance.shuffle(notes)
        count = chance.choice(examples)
        filed += notes[:count]
        drops += notes[count:]
    of_others = [text for name, project in projects.items() if name not in names for text in project["notes"]]
    strays = chance.sample(NEW_VAULTS[part]["unrelated"], 4) + chance.sample(of_others, min(2, len(of_others)))
    drops += [Labelled(None, "", text) for text in strays]
    return Case({name: projects[name]["state"] for name in names}, filed, drops)


def lone_project(part: str, name: str, examples: int) -> Case:
    """One project, and all the unrelated notes."""
    project = NEW_VAULTS[part]["projects"][name]
    notes = [Labelled(name, "", text) for text in project["notes"]]
    strays = [Labelled(None, "", text) for text in NEW_VAULTS[part]["unrelated"]]
    return Case({name: project["state"]}, notes[:examples], notes[examples:] + strays)


def tally(drops: list[Labelled], ended_in: list[str | None]) -> Tally:
    """`ended_in` holds a project's name, another folder that a note was filed in, or None."""
    pairs = zip(drops, ended_in, strict=True)
    filed = [(place if place in drop.also else drop.project, place) for drop, place in pairs if place]
    right, strays = sum(label == place for label, place in filed), sum(drop.project is None for drop in drops)
    return Tally(right, len(filed) - right, len(drops) - strays, strays, sum(label is None for label, _ in filed))


def summary(label: str, tallies: list[Tally]) -> str:
    """Precision is over all filings. The share filed right is a mean over vaults, so a large one does not rule."""
    total = Tally(*map(sum, zip(*tallies, strict=True)))
    filed_right = sum(each.right / each.belonging for each in tallies) / len(tallies)
    return (
        f"{label:44} precision {total.right / max(1, total.right + total.wrong):.3f}  filed right {filed_right:.3f}"
        f"  strays filed {total.strays_filed / max(1, total.strays):.3f}"
    )
