"""`move` and `why`."""

import click

from pipeline.interfaces.cli.common import json_option, print_json, say, with_vault
from pipeline.route.explain import find_note, in_words, story_of
from pipeline.route.index_pages import write_indexes
from pipeline.route.move import move_by_hand
from pipeline.text.secrets import mask
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.records import Dropped, Placed
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick, tick_lock

LOCK_WAIT_SECONDS = 20


@click.command("move")
@click.argument("note")
@click.argument("destination", metavar="DEST")
@with_vault
def move_command(vault: Vault, note: str, destination: str) -> None:
    """Move a note to a project, Ideas, Resources or tasks. Filing learns from it.

    NOTE is a path, a name or a title. Moving the file in Obsidian or Finder teaches it just the same.
    """
    say(move_and_index(vault, note, destination))


def move_and_index(vault: Vault, note: str, destination: str) -> str:
    """Returns what to tell the person."""
    with tick_lock(vault, wait_seconds=LOCK_WAIT_SECONDS), Catalog(vault) as catalog:
        path = find_note(catalog, note)
        if path is None:
            raise VaultError(f"there is no note {note!r} in {vault.root}")
        target = move_by_hand(catalog, path, destination)
        if vault.is_filer:
            write_indexes(catalog, Tick())
        return mask(f"Moved to {target}" if target != path else f"It stays at {target}")


@click.command("why")
@click.argument("note")
@json_option
@with_vault
def why_command(vault: Vault, note: str, as_json: bool) -> None:
    """Explain how a note came to be where it is, or what became of a drop."""
    with Catalog(vault) as catalog:
        path, story = story_of(catalog, note)
    last = story[-1] if story else None
    placed = last if isinstance(last, Placed) else None
    steps = [{"at": record.at, "what": mask(in_words(record))} for record in story]
    originals = [record.original for record in story if isinstance(record, Dropped) and record.original]
    similar = placed.similar if placed else []
    if as_json:
        facts = {key: getattr(last, key, None) or None for key in ("by", "reason", "candidates")}
        print_json({"path": path, **facts, "similar": similar, "originals": originals, "history": steps})
        return
    say(mask(path or note), bold=True)
    for step in steps:
        say(f"  {step['at'][:16].replace('T', ' ')}  {step['what']}")
    if not steps:
        say("  No tick has handled it: it is waiting for one, or you put it here.")
    for label, paths in (("Most like", similar), ("Original", originals[:1])):
        for number, other in enumerate(paths):
            say(f"  {'' if number else label:16}  {mask(other)}")
