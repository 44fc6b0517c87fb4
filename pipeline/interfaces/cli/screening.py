"""Agents run these commands too. So private matter is printed only in a terminal, or with --private."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.interfaces.cli.common import HOW_TO_SEE, is_owner, say
from pipeline.text.markup import counted
from pipeline.vault.boundary import Boundary, NoBoundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.root import Vault


def boundary_for_caller(catalog: Catalog) -> Boundary:
    return NoBoundary(catalog) if is_owner() else Boundary(catalog)


@contextmanager
def screening(vault: Vault) -> Iterator[Boundary]:
    """For a command that has no catalog open."""
    with Catalog(vault) as catalog:
        yield boundary_for_caller(catalog)


def withheld_field(count: int) -> dict[str, int]:
    """For JSON, which has no such key where nothing was left out."""
    return {"withheld": count} if count else {}


def mention_withheld(count: int, noun: str) -> None:
    if count:
        say(f"Left out: {counted(count, f'private {noun}')}. To see all, {HOW_TO_SEE}.", dim=True)
