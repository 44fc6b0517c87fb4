"""What waits in review."""

from collections import Counter
from typing import NamedTuple

from pipeline.route.examples import training_set
from pipeline.route.learned.types import Candidate
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.root import Vault


class Doubt(NamedTuple):
    path: str
    title: str
    summary: str
    reason: str
    candidates: list[str]
    similar: list[str]


class Group(NamedTuple):
    """Waiting notes that clearly belong together, and may deserve a project."""

    notes: list[str]
    themes: list[str]


def waiting_in_review(vault: Vault, catalog: Catalog) -> list[Doubt]:
    prefix = f"{layout.REVIEW}/"
    notes = sorted(path for path in catalog.entries if path.startswith(prefix))
    about = catalog.describe(notes)
    places = {*layout.GENERAL_PLACES, *(f"{layout.PROJECTS}/{name}" for name in vault.projects())}
    doubts, attached = [], set()
    for path in notes:
        where = vault.trail.at.get(path)
        record = where.placement if where else {}
        attached |= {prefix + item for item in where.attachments} if where else set()
        candidates = [place for place in record.get("candidates", []) if place in places]
        similar = [other for other in record.get("similar", []) if other in catalog.entries]
        reason = record.get("reason") or "you put it here"
        doubts.append(Doubt(path, catalog.entries[path].title, about[path].summary, reason, candidates, similar))
    reasons = {record.get("path"): record.get("reason", "") for record in vault.ledger.of("drop")}
    others = sorted(path for path in catalog.listing.attachments if path.startswith(prefix) and path not in attached)
    return doubts + [
        Doubt(path, layout.name_of(path), "", reasons.get(path) or "it is not a note", [], []) for path in others
    ]


def possible_projects(vault: Vault, catalog: Catalog) -> list[Group]:
    paths = sorted(path for path, note in vault.trail.at.items() if note.by == "doubt" and path in catalog.entries)
    paths = [path for path in paths if not catalog.is_unreadable(path)]
    if len(paths) < 3:
        return []
    from pipeline.route.learned.router import LearnedRouter

    candidates = [Candidate(layout.name_of(path), catalog.read(path).as_written) for path in paths]
    about, groups = catalog.describe(paths), []
    for members in LearnedRouter(*training_set(vault, catalog), catalog.cache).groups(candidates):
        notes = [paths[member] for member in members]
        themes = Counter(theme for path in notes for theme in about[path].themes)
        groups.append(Group(notes, [theme for theme, count in themes.most_common(3) if count > 1]))
    return groups
