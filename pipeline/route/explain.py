"""Which note a person means, and why it is where it is or what became of a drop, as the ledger tells it."""

from typing import NamedTuple

from msgspec.structs import replace

from pipeline.text.links import Resolver, ends_in, target_typed
from pipeline.text.paths import fold, folder_of
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.records import Dropped, Placed
from pipeline.vault.root import Vault, vault_path

_PLACED_BY = {"found": "it was here before the first tick", "person": "you put it here"}
_OUTCOMES = {
    "note": "became a note",
    "duplicate": "was a duplicate",
    "review": "went to review",
    "retry": "will be tried again",
    "updated": "changed, and its note was updated",
    "attached": "was attached",
}


def find_note(catalog: Catalog, typed: str) -> str | None:
    """The file that a path, a name, an id or a title stands for. Raises if it could be several."""
    relative = vault_path(catalog.vault, typed)
    paths = [*catalog.entries, *catalog.listing.attachments]
    if relative in paths:
        return relative
    wanted = fold(target_typed(relative))
    matches = Resolver(paths).named(relative)
    matches = matches or [
        note.path
        for note in catalog.vault.trail.at.values()
        if note.id == typed or (note.drop and ends_in(note.drop.name, wanted))
    ]
    matches = matches or [path for path, entry in catalog.entries.items() if fold(entry.title) == wanted]
    if len(matches) > 1:
        raise VaultError(f"{typed!r} could be any of these; give its path:\n  " + "\n  ".join(sorted(matches)[:20]))
    return matches[0] if matches else None


def find_folder(catalog: Catalog, typed: str) -> str | None:
    """By its path, or a project by its name."""
    vault = catalog.vault
    path = vault_path(vault, typed).strip("/")
    candidates = (path, vault.folders.of_project(vault.project_named(path) or path))
    return next((folder for folder in candidates if f"{folder}/" in catalog.listing.folders), None)


class Story(NamedTuple):
    path: str | None
    """None for a drop that no file stands for now: a duplicate, or a note that was deleted."""
    records: list[Dropped | Placed]
    """Oldest first."""


def story_of(catalog: Catalog, typed: str) -> Story:
    vault = catalog.vault
    if path := find_note(catalog, typed):
        where = vault.trail.at.get(path)
        records = (record for record in vault.ledger.records if isinstance(record, Dropped | Placed))
        own = (record for record in records if (record.id == where.id if where else record.path == path))
        return Story(path, [_up_to_date(vault, record) for record in own])
    drops = [record for record in vault.ledger.of(Dropped) if ends_in(record.name, typed)]
    waiting = (file.relative_to(vault.root).as_posix() for file in (vault / vault.folders.incoming).rglob("*"))
    path = next((path for path in waiting if ends_in(path, typed)), None)
    if path is None and not drops:
        alike = [path for path, entry in sorted(catalog.entries.items()) if fold(typed) in fold(entry.title)]
        hint = "".join(f"\n  {path}" for path in alike[:10])
        raise VaultError(
            f"there is no note or drop {typed!r} in {vault.root}" + (f". Did you mean:{hint}" if hint else "")
        )
    return Story(path, [_up_to_date(vault, record) for record in drops])


def _up_to_date(vault: Vault, record: Dropped | Placed) -> Dropped | Placed:
    """A duplicate names its twin where that is now, which is seldom where it was then."""
    twin = vault.trail.notes.get(record.id)
    if isinstance(record, Placed) or record.outcome != "duplicate" or twin is None:
        return record
    return replace(record, path=twin.path, reason=record.reason.replace(record.path, twin.path))


def in_words(record: Dropped | Placed) -> str:
    if isinstance(record, Placed):
        reason = record.reason or _PLACED_BY.get(record.by, record.by)
        return f"{folder_of(record.path)}: {reason}"
    told = f"{record.name} {_OUTCOMES.get(record.outcome, record.outcome)}"
    if record.reason:
        return f"{told}: {record.reason}"
    return f"{told} of {record.path}" if record.outcome == "duplicate" and record.path else told
