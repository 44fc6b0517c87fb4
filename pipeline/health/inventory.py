"""Every file in parts of the vault, for the jobs that read more than notes."""

from contextlib import suppress

from pipeline.vault.root import Vault
from pipeline.vault.scan import scan


def files_under(vault: Vault, *tops: str) -> tuple[list[str], dict[str, str]]:
    """Their paths, and the reason for each that cannot be read. The top "" leaves out the drop folder and archive."""
    paths: list[str] = []
    unreadable: dict[str, str] = {}
    for top in tops:
        prefix = f"{top}/" if top else ""
        with suppress(FileNotFoundError):
            listing = scan(vault / top)
            paths += [prefix + path for path in (*listing.notes, *listing.attachments, *listing.conflicts)]
            unreadable |= {prefix + path: reason for path, reason in listing.unreadable.items()}
    return paths, unreadable
