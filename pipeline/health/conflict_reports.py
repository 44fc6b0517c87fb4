"""Conflicts as they are shown: in full to the person, and without what is private to an agent."""

from typing import Any

from pipeline.health.conflicts import (
    Conflict,
    Keep,
    conflict_named,
    find_conflicts,
    is_private,
    keep_version,
    read_versions,
)
from pipeline.health.differences import Difference, compare
from pipeline.search.boundary import DERIVED_KINDS
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

_MOST_CHARACTERS_FOR_AGENTS = 6000
# Raw originals are never served, and an old listing may still describe a note that has since become private.
_WITHHELD_KINDS = ("drop", "archive", *DERIVED_KINDS)


def describe(vault: Vault, conflict: Conflict) -> dict[str, Any]:
    try:
        difference = compare(read_versions(vault, conflict))
    except (OSError, VaultError) as error:
        difference = Difference(f"cannot be compared: {getattr(error, 'strerror', None) or error}", [])
    return {
        **conflict._asdict(),
        "original_exists": (vault / conflict.original).exists(),
        "summary": difference.summary,
        "advice": _advice(conflict.original),
        "difference": "\n".join(difference.lines),
    }


def _advice(original: str) -> str:
    if original.startswith(f"{layout.LEDGER}/"):
        return "Two machines share one identity: set VAULTPIPE_MACHINE on one, and merge, keeping the lines of both."
    if layout.kind_of(original) in ("index", "generated"):
        return "vaultpipe rewrites this file, so either choice is safe unless you typed in it."
    if original.startswith(".") or "/." in original:
        return "This is a hidden file, which belongs to another program. It raises no alarm."
    return ""


def conflicts_for_agents(vault: Vault, catalog: Catalog) -> list[dict[str, Any]]:
    """Private conflicts are left out, names included."""
    reports = [describe(vault, conflict) for conflict in _shared_conflicts(vault, catalog)]
    for report in reports:
        original = report["original"]
        if not layout.is_markdown(original) or layout.kind_of(original) in _WITHHELD_KINDS:
            report["difference"] = "(the person can see it with `vaultpipe conflicts`)"
        elif len(report["difference"]) > _MOST_CHARACTERS_FOR_AGENTS:
            shortened = report["difference"][:_MOST_CHARACTERS_FOR_AGENTS]
            report["difference"] = f"{shortened}\n(cut short; `vaultpipe conflicts` shows it all)"
    return reports


def resolve_for_agent(vault: Vault, catalog: Catalog, reference: str, keep: Keep) -> str:
    """Carry out the choice that the person stated, and say what was done. A private conflict is not found."""
    conflict = conflict_named(_shared_conflicts(vault, catalog), reference)
    return outcome(vault, conflict, keep, keep_version(vault, conflict, keep))


def outcome(vault: Vault, conflict: Conflict, kept: str, archived: list[str]) -> str:
    stands = (vault / conflict.original).exists()
    result = f"Kept the {kept} as {conflict.original}." if stands else f"{conflict.original} stays deleted."
    return f"{result} Archived {' and '.join(archived)}." if archived else result


def _shared_conflicts(vault: Vault, catalog: Catalog) -> list[Conflict]:
    return [conflict for conflict in find_conflicts(vault, catalog) if not is_private(catalog, conflict)]
