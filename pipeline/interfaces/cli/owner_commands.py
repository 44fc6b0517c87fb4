"""`today` and `week`, and the commands that settle what they list: `done`, `accept`, `reject` and `undo`."""

import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import click
from rich.cells import cell_len, set_cell_size

from pipeline.interfaces.cli.common import (
    LOCK_WAIT_SECONDS,
    is_owner,
    json_option,
    print_json,
    private_option,
    say,
    show,
    with_vault,
)
from pipeline.interfaces.cli.screening import boundary_for_caller, mention_withheld, withheld_field
from pipeline.memory.task_list import write_task_list
from pipeline.memory.tasks import open_tasks
from pipeline.owner import gestures
from pipeline.owner.gestures import Outcome
from pipeline.owner.page import write_today
from pipeline.owner.today import Item, in_full, today
from pipeline.synthesize.standing import id_typed
from pipeline.synthesize.suggestions import append_waiting
from pipeline.text.markup import counted, one_line
from pipeline.text.words import words_of
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from pipeline.vault.tick import Busy, Tick, tick_lock

_WIDEST = 120
_ID_WIDTH = 8
_MOST_CANDIDATES = 8
_HINTS = {
    "task": "done ID",
    "proposal": "accept/reject ID",
    "fact": "accept/reject ID",
    "note": "review",
    "handoff": "handoff --take ID",
}


@click.command("today")
@click.option("--all", "everything", is_flag=True, help="List every open task and proposal, however many.")
@private_option
@json_option
@with_vault
def today_command(vault: Vault, everything: bool, as_json: bool) -> None:
    """What is due, what changed, and what waits for you."""
    show_today(vault, everything=everything, as_json=as_json)


def show_today(vault: Vault, *, everything: bool = False, as_json: bool = False) -> None:
    with Catalog(vault) as catalog:
        day, sections, withheld = today(catalog, boundary_for_caller(catalog), everything=everything)
    if as_json:
        listed = [{**section._asdict(), "items": list(map(_as_json, section.items))} for section in sections]
        print_json({"date": day, "sections": listed, **withheld_field(withheld)})
        return
    say(in_full(day) + ("" if sections else ": nothing needs you."), bold=True)
    for title, items, more in sections:
        if items:
            say(title + f" ({len(items)} of {len(items) + more})" * bool(more), bold=True, fg="cyan")
        for item in items:
            _show(item, _room(), is_whole=everything)
    if unseen := [f"{title.lower()} {more}" for title, items, more in sections if not items]:
        say(f"Also: {', '.join(unseen)}", dim=True)
    hints = dict.fromkeys(_HINTS[item.kind] for section in sections for item in section.items)
    if hints:
        more_hint = ["today --all"] * any(section.more for section in sections)
        say(f"vaultpipe {' · '.join([*hints, *more_hint])}", dim=True)
    mention_withheld(withheld, "item")


def _as_json(item: Item) -> dict[str, Any]:
    return {**item._asdict(), "choices": [choice._asdict() for choice in item.choices]}


def _show(item: Item, width: int, *, is_whole: bool) -> None:
    """The project stands at the end of the item's last row."""
    rows = [f"{item.when}: {item.text}" if item.when else item.text, *[f"“{item.quote}”"] * bool(item.quote)]
    for number, text in enumerate(rows):
        id = item.id if not number and item.kind != "note" else ""
        aside = f"  {_cut(item.project, width // 4)}" if item.project and number == len(rows) - 1 else ""
        room = width - _ID_WIDTH - 4 - cell_len(aside)
        text = text if is_whole else _cut(text, room)
        say(f"  {id:{_ID_WIDTH}}  {text}{' ' * (room - cell_len(text))}{aside}".rstrip(), dim=bool(number))


def _cut(text: str, room: int) -> str:
    if cell_len(text) <= room:
        return text
    return f"{set_cell_size(text, max(room - 1, 0)).rstrip()}…"


@click.command("week")
@private_option
@json_option
@with_vault
def week_command(vault: Vault, as_json: bool) -> None:
    """For each project, what was decided, finished and newly stuck in the last seven days."""
    from pipeline.owner.week import week
    from pipeline.text.secrets import mask

    with Catalog(vault) as catalog:
        first, projects = week(catalog, boundary_for_caller(catalog))
    if as_json:
        rows = [{**one._asdict(), "happenings": [row._asdict() for row in one.happenings]} for one in projects]
        print_json({"since": first, "projects": rows})
        return
    say(f"Since {in_full(first)}" + ("" if projects else ": nothing new."), bold=True)
    for project, notes, happenings in projects:
        if happenings:
            say((project or "No project") + f" ({counted(notes, 'new note')})" * bool(notes), bold=True, fg="cyan")
        for kind, text, _, source, proposal in happenings:
            label = kind.capitalize() + "?" * bool(proposal)
            say(f"  {label:10}{_cut(text, _room() - 12)}")
            say(f"  {proposal:10}{mask(source)}", dim=True)
    if quiet := [f"{one.project} {one.notes}" for one in projects if not one.happenings]:
        say(f"Only new notes: {', '.join(quiet)}")


def _room() -> int:
    return min(shutil.get_terminal_size().columns, _WIDEST) - 1


@click.command("done")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@private_option
@json_option
@with_vault
def done_command(vault: Vault, ids: tuple[str, ...], as_json: bool) -> None:
    """Finish tasks, by the ids that `today` shows or by words that only one has. Their notes stay as they are."""
    # `done book the room` means one task, not three.
    loose = [word for word in ids if " " not in word and not _is_id(word)]
    named = [*(typed for typed in ids if typed not in loose), *[" ".join(loose)] * bool(loose)]
    _settle(vault, named, lambda catalog, typed: gestures.finish(catalog, _task_meant(catalog, typed)), "done", as_json)


def _is_id(typed: str) -> bool:
    return bool(re.fullmatch("t-[0-9a-f]+" if "t-" in typed.lower() else "t-[0-9a-f]{6}", id_typed(typed, "t-")))


def _task_meant(catalog: Catalog, typed: str) -> str:
    """Its id. Words find only what the caller may see."""
    if _is_id(typed):
        return typed
    boundary, wanted = boundary_for_caller(catalog), words_of(typed)
    tasks = [(task, words_of(task.text)) for task in open_tasks(catalog)]
    found = [
        (task, words)
        for task, words in tasks
        if wanted and set(wanted) <= set(words) and not boundary.hides(task.source)
    ]
    meant = [task for task, words in found if words == wanted] or [task for task, _ in found]
    if len(meant) > 1:
        listed = "".join(f"\n  {task.id}  {one_line(task.text, 60)}" for task in meant[:_MOST_CANDIDATES])
        raise VaultError(f"{len(meant)} open tasks have those words; give an id, or more words:{listed}")
    return meant[0].id if meant else typed


@click.command("accept")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@private_option
@json_option
@with_vault
def accept_command(vault: Vault, ids: tuple[str, ...], as_json: bool) -> None:
    """Agree with proposals, and see which line of STATE.md to change. Work to be built still needs its draft."""
    _settle(vault, ids, gestures.accept, "accepted", as_json)


@click.command("reject")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", default="", help="A few words for the log.")
@private_option
@json_option
@with_vault
def reject_command(vault: Vault, ids: tuple[str, ...], reason: str, as_json: bool) -> None:
    """Turn proposals down. They will not be proposed again."""
    _settle(vault, ids, lambda catalog, id: gestures.reject(catalog, id, reason), "rejected", as_json)


def _settle(
    vault: Vault, ids: Sequence[str], gesture: Callable[[Catalog, str], Outcome], status: str, as_json: bool
) -> None:
    """A wrong id holds up no other. With --json there is one line for each that was settled."""
    outcomes, errors = [], []
    with Catalog(vault) as catalog:
        for id in ids:
            try:
                outcomes.append(gesture(catalog, id))
            except VaultError as error:
                errors.append(str(error))
        is_shown = bool(outcomes) and _show_in_vault(catalog)
        boundary = boundary_for_caller(catalog)
        for outcome in outcomes:
            message, logged = outcome.told(boundary), {"appended": is_shown} if outcome.proposal else {}
            show(as_json, {"id": outcome.id, "status": status, **logged, "message": message}, message)
    if not (is_shown or as_json) and any(outcome.proposal for outcome in outcomes):
        say("The next run on the filing machine adds this to SUGGESTIONS.md.")
    if errors:
        raise VaultError("\n".join(errors))


def _show_in_vault(catalog: Catalog) -> bool:
    """The ledger has it already, so this need not wait for a run that is at work."""
    if catalog.vault.is_filer:
        with suppress(Busy), tick_lock(catalog.vault):
            _write_pages(catalog)
            return True
    return False


def _write_pages(catalog: Catalog) -> None:
    if catalog.vault.ledger.proposals.unappended:
        append_waiting(catalog.vault)
    with suppress(OSError):  # The gesture stands, and the next run reports what cannot be written.
        write_task_list(catalog, Tick())
        write_today(catalog, Tick())


@click.command("undo")
@private_option
@json_option
@with_vault
def undo_command(vault: Vault, as_json: bool) -> None:
    """Take back your last move, discard, acceptance, rejection or finished task. Again, the one before."""
    with tick_lock(vault, wait_seconds=LOCK_WAIT_SECONDS), Catalog(vault) as catalog:
        outcome = gestures.undo(catalog, may_share=is_owner())
        if outcome.changed and vault.is_filer:
            from pipeline.route.index_pages import write_indexes

            write_indexes(catalog, Tick())
            _write_pages(catalog)
        message = outcome.told(boundary_for_caller(catalog))
    show(as_json, {"id": outcome.id or None, "undone": outcome.changed, "message": message}, message)
