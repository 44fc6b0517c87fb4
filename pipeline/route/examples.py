"""What the learned router learns from: whatever lies in the project folders now."""

from functools import partial

from pipeline.route.learned.types import CORRECTED, FOUND, GUESSED, Example, Project, key_of
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.root import Vault

_SHELF = "route.warmed"
_NOTES_WORTH_WARMING = 100
_WEIGHTS = {"correction": CORRECTED, "agreement": GUESSED, "model": GUESSED, "learned": GUESSED}


def training_set(vault: Vault, catalog: Catalog) -> tuple[list[Project], list[Example]]:
    placed = vault.trail.at
    projects = [Project(name, _text(catalog, vault.project_file(name, layout.STATE))) for name in vault.projects()]
    examples = [
        Example(
            key=key_of(layout.name_of(path), entry.digest),
            path=path,
            project=project,
            weight=_WEIGHTS.get(placed[path].by, FOUND) if path in placed else FOUND,
            read=partial(_text, catalog, path),
        )
        for path, entry in sorted(catalog.entries.items())
        if entry.kind == "note" and (project := layout.project_of(path)) and not catalog.is_unreadable(path)
    ]
    return projects, examples


def warm_router(vault: Vault, catalog: Catalog, *, unless_recent: bool = False) -> None:
    """Do the router's slow first reading of the filed notes now, so that the next drop need not wait for it."""
    count = len(catalog.entries)
    warmed_at = int(catalog.cache.get_all(_SHELF).get("notes", 0))
    if unless_recent and abs(count - warmed_at) < _NOTES_WORTH_WARMING:
        return
    from pipeline.route.learned.router import LearnedRouter

    LearnedRouter(*training_set(vault, catalog), catalog.cache)
    catalog.cache.put_many(_SHELF, {"notes": str(count).encode()})


def _text(catalog: Catalog, path: str) -> str:
    try:
        return catalog.read(path).as_written
    except OSError:
        return ""
