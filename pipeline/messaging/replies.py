"""Settling a review question from the owner's reply: `garden`, or `1 garden` and `2, 3 ideas` for a list."""

import re
from collections.abc import Sequence

from pipeline.messaging.boundary import Boundary
from pipeline.messaging.outbox import Item
from pipeline.messaging.subjects import locate
from pipeline.route.corrections import move
from pipeline.route.instructions import place_named
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.errors import VaultError

_MOST_NAMES = 30


def parse_reply(text: str, count: int, projects: list[str]) -> dict[int, str] | None:
    """The place for each position in the list that was asked about. None unless all of the reply is understood."""
    text = text.strip().rstrip(".!")
    if count == 1 and (place := place_named(text, projects)):
        return {0: place}
    choices: dict[int, str] = {}
    for line in filter(None, map(str.strip, re.split(r"[\n;]", text))):
        understood = _parse_line(line, count, projects)
        if understood is None:
            return None
        choices |= understood
    return choices or None


def _parse_line(line: str, count: int, projects: list[str]) -> dict[int, str] | None:
    # A project's name can begin with a number too, so try the shortest run of numbers first.
    for cut in list(re.finditer(r"[\s.:)=>,-]+", line))[: 2 * count]:
        head, place = line[: cut.start()], place_named(line[cut.end() :], projects)
        if place and head.lower() == "all":
            return dict.fromkeys(range(count), place)
        if place and re.fullmatch(r"[\d ,]+", head):
            positions = [int(number) - 1 for number in re.findall(r"\d+", head)]
            return dict.fromkeys(positions, place) if positions and all(0 <= at < count for at in positions) else None
    return None


def settle(catalog: Catalog, notes: Sequence[str], text: str, message_id: int) -> list[Item]:
    """Carry out the reply, and return the answers to it."""
    vault = catalog.vault
    choices = parse_reply(text, len(notes), vault.projects())
    if choices is None:
        return [Item("text", text=_help(catalog, len(notes)), notes=list(notes), reply_to=message_id)]
    moved, failures = [], []
    for at, place in choices.items():
        try:
            moved.append(_move(catalog, notes[at], place))
        except (VaultError, OSError) as error:
            moved.append(notes[at])
            failures.append(
                "It could not be moved" + ("." if Boundary(catalog).hides_text(str(error)) else f": {error}")
            )
    return [Item("placed", text="\n".join(dict.fromkeys(failures)), notes=moved, reply_to=message_id)]


def _move(catalog: Catalog, subject_id: str, place: str) -> str:
    """Returns what the subject is known by afterwards."""
    subject = locate(catalog.vault, subject_id)
    if subject is None or subject.gone or layout.place_of(subject.path) == place:
        return subject_id
    return subject.id_at(move(catalog.vault, catalog, subject.path, place))


def _help(catalog: Catalog, count: int) -> str:
    boundary = Boundary(catalog)
    projects = [name for name in catalog.vault.projects() if not boundary.hides_project(name)][:_MOST_NAMES]
    places = [*projects, layout.IDEAS, layout.RESOURCES, "tasks"]
    form = "one of these" if count == 1 else f"a number from 1 to {count} (or “all”) and one of these, a line for each"
    return f"I did not understand that, and moved nothing. Reply with {form}: {', '.join(places)}."
