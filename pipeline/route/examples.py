"""What the learned router learns from: whatever lies in the project folders now."""

from functools import partial

from pipeline.route.learned.types import CORRECTED, FOUND, GUESSED, Example, Project
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.root import Vault
from pipeline.vault.text import fingerprint

_WEIGHTS = {"correction": CORRECTED, "agreement": GUESSED, "model": GUESSED, "learned": GUESSED}


def training_set(vault: Vault, catalog: Catalog) -> tuple[list[Project], list[Example]]:
    placed = vault.trail.at
    projects = [Project(name, _text(catalog, vault.project_file(name, layout.STATE))) for name in vault.projects()]
    examples = [
        Example(
            key=fingerprint(f"{layout.name_of(path)} {entry.digest}"),
            path=path,
            project=project,
            weight=_WEIGHTS.get(placed[path].by, FOUND) if path in placed else FOUND,
            read=partial(_text, catalog, path),
        )
        for path, entry in sorted(catalog.entries.items())
        if entry.kind == "note" and (project := layout.project_of(path)) and not catalog.is_unreadable(path)
    ]
    return projects, examples


def _text(catalog: Catalog, path: str) -> str:
    try:
        return catalog.read(path).as_written
    except OSError:
        return ""
