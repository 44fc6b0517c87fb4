"""What the router learns from, which is whatever lies filed now, and what it answers.

Importing this loads nothing heavy.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from pipeline.text.encoding import fingerprint
from pipeline.text.paths import name_of
from pipeline.vault.blocks import without_blocks
from pipeline.vault.catalog import Catalog
from pipeline.vault.description import describing_file

if TYPE_CHECKING:
    from pipeline.route.learned.router import LearnedRouter

FOUND = 1.0
"""The weight of a note that a person placed, or that was already there."""
CORRECTED = 3.0
GUESSED = 0.5
"""The weight of a filing of our own that nobody has confirmed."""

NO_PROJECT = ""
"""The project of a note that a person keeps outside them all."""

_SHELF = "route.warmed"
_NOTES_WORTH_WARMING = 100
_WEIGHTS = {"correction": CORRECTED, "agreement": GUESSED, "model": GUESSED, "learned": GUESSED}


def key_of(name: str, digest: str) -> str:
    """Names a note in the cache, wherever it is moved."""
    return fingerprint(f"{name} {digest}")


class Example(NamedTuple):
    key: str
    """From `key_of`."""
    path: str
    project: str
    weight: float
    read: Callable[[], str]
    """Called only for an example that is used and not yet cached."""


class Project(NamedTuple):
    name: str
    state: str = ""
    """The text of STATE.md, or of the note that stands in for it."""
    state_path: str = ""


class Candidate(NamedTuple):
    name: str
    text: str


class Opinion(NamedTuple):
    ranked: list[tuple[str, float]]
    """Every project with its probability, best first. The rest of 1 is the chance that none fits."""
    sure: bool = False
    similar: list[str] = []  # noqa: RUF012
    """Paths of the most similar filed notes."""


class Measured(NamedTuple):
    """What the router does with the notes that a person placed, each hidden from it in turn.

    Once a vault is lived in, those are the hard ones: what was filed rightly is seldom touched.
    """

    notes: int
    filed: int
    right: int


def training_set(catalog: Catalog) -> tuple[list[Project], list[Example]]:
    vault = catalog.vault
    placed = vault.trail.at
    states = {name: describing_file(vault, name) for name in vault.projects()}
    projects = [Project(name, without_blocks(_text(catalog, path)), path) for name, path in states.items()]
    describing = set(states.values())
    examples = [
        Example(
            key=key_of(name_of(path), entry.digest),
            path=path,
            project=vault.folders.project_of(path) or NO_PROJECT,
            weight=_WEIGHTS.get(placed[path].by, FOUND) if path in placed else FOUND,
            read=partial(_text, catalog, path),
        )
        for path, entry in sorted(catalog.entries.items())
        if entry.kind == "note" and path not in describing and not catalog.is_unreadable(path)
        if vault.folders.project_of(path) or vault.folders.place_of(path) in vault.folders.general_places
    ]
    # That no project fits is learned only from a person.
    return projects, [example for example in examples if example.project or example.weight != GUESSED]


def learned_router(catalog: Catalog) -> "LearnedRouter":
    from pipeline.route.learned.router import LearnedRouter

    return LearnedRouter(*training_set(catalog), catalog.cache, catalog.vault.settings.precision)


def warm_router(catalog: Catalog) -> "LearnedRouter":
    """Do the router's slow first reading of the filed notes now, so that the next drop need not wait for it."""
    router = learned_router(catalog)
    catalog.cache.put_many(_SHELF, {"notes": str(len(catalog.entries)).encode()})
    return router


def is_warm(catalog: Catalog) -> bool:
    return abs(len(catalog.entries) - int(catalog.cache.get_all(_SHELF).get("notes", 0))) < _NOTES_WORTH_WARMING


def _text(catalog: Catalog, path: str) -> str:
    try:
        return catalog.read(path).as_written
    except OSError:
        return ""
