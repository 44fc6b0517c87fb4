"""`review`: what waits for the person, listed, or settled with one key each."""

import shutil
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import click
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from pipeline.agents import unreviewed
from pipeline.interfaces.cli.common import has_terminal, json_option, print_json, private_option, say, with_vault
from pipeline.interfaces.cli.filing_commands import settling, shared_places
from pipeline.interfaces.cli.screening import boundary_for_caller, mention_withheld, withheld_field
from pipeline.normalize.scan import odd_folders, take_folder
from pipeline.owner import gestures
from pipeline.owner.gestures import Outcome
from pipeline.route.explain import find_note
from pipeline.route.review import Doubt, Group, accept_reading, possible_projects, waiting_in_review
from pipeline.text.markup import counted, one_line
from pipeline.text.paths import name_of
from pipeline.text.secrets import mask
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

_GROUPS_SHOWN = 3
_NARROWEST, _WIDEST = 40, 80
_NUMBER_KEYS = 9

_Action = Callable[[], Outcome | str | None]
"""Gives an outcome if it can be undone, else what to tell the person. None if they thought better of it."""


@click.command("review")
@click.option("--accept", metavar="PATH", help="File a drop of uncertain encoding as it reads best.")
@click.option("--promote", metavar="PATH", help="Make an agent's own memory a shared fact.")
@click.option("--dismiss", metavar="PATH", help="Drop an agent's own memory for good.")
@click.option("--take", metavar="FOLDER", help="File a dropped folder that does not look like notes.")
@private_option
@json_option
@with_vault
def review_command(
    vault: Vault, accept: str | None, promote: str | None, dismiss: str | None, take: str | None, as_json: bool
) -> None:
    """Settle doubtful notes and unreviewed memories, one key each. Without a terminal, list them."""
    if accept or promote or dismiss or take:
        for settle, path in ((_accept, accept), (_promote, promote), (_dismiss, dismiss), (_take, take)):
            if path:
                say(settle(vault, path))
        return
    with Catalog(vault) as catalog:
        boundary, odd = boundary_for_caller(catalog), odd_folders(catalog)
        folders = {path: mask(question) for path, question in odd.items() if not boundary.hides_subject(path)}
        waiting, offered = waiting_in_review(catalog), unreviewed.waiting(vault)
        doubts = [_screened(boundary, doubt) for doubt in waiting if not boundary.hides(doubt.path)]
        groups = [group for group in possible_projects(catalog) if not any(map(boundary.hides, group.notes))]
        memories = [memory for memory in offered if not boundary.hides(memory.path)]
    withheld = len(waiting) + len(offered) + len(odd) - len(doubts) - len(memories) - len(folders)
    if as_json:
        listed: dict[str, list[Any]] = {"notes": doubts, "possible_projects": groups, "memories": memories}
        report = {name: [row._asdict() for row in rows] for name, rows in listed.items()}
        report["folders"] = [{"path": mask(path), "question": question} for path, question in folders.items()]
        print_json(report | withheld_field(withheld))
        return
    for group in sorted(groups, key=lambda group: -len(group.notes))[:_GROUPS_SHOWN]:
        _suggest(group)
    for question in folders.values():
        (_wrapped if has_terminal() else say)(question)  # It holds a command, which a script may copy.
    mention_withheld(withheld, "item")
    if not (doubts or memories or folders or withheld):
        say("Nothing needs review.")
    elif has_terminal():
        _go_through(vault, [*doubts, *memories])
    elif doubts or memories:
        _list(doubts, memories)


def _screened(boundary: Boundary, doubt: Doubt) -> Doubt:
    return doubt._replace(
        reason=boundary.told(doubt.reason),
        candidates=shared_places(boundary, doubt.candidates),
        similar=[path for path in doubt.similar if not boundary.hides(path)],
    )


def _list(doubts: list[Doubt], memories: list[unreviewed.WaitingMemory]) -> None:
    for doubt in doubts:
        _show_doubt(doubt)
    for memory in memories:
        _show_memory(memory)
    say()
    _wrapped("Settle a note with `vaultpipe move NOTE DEST`, or run `vaultpipe review` in a terminal.")
    if any(doubt.reading for doubt in doubts):
        _wrapped("If a reading is right, `vaultpipe review --accept PATH`; if not, save the file as UTF-8 first.")
    if memories:
        _wrapped("Settle a memory with `vaultpipe review --promote PATH` or `--dismiss PATH`.")


def _suggest(group: Group) -> None:
    about = f" ({', '.join(group.themes)})" if group.themes else ""
    _wrapped(f"{counted(len(group.notes), 'note')} seem to belong together{about}:", bold=True)
    for path in group.notes[:8]:
        _wrapped(name_of(path), "  ")
    _wrapped('If they deserve a project, start it with `vaultpipe project NAME --focus "..."`.')
    say()


def _show_doubt(doubt: Doubt, position: str = "") -> None:
    say()
    _wrapped(doubt.title, position, bold=True)
    rows = [("File", [doubt.path]), ("Says", [doubt.summary]), ("Why here", [doubt.reason])]
    rows += [("Best reading", [doubt.reading])]
    for label, values in [*rows, ("Most like", doubt.similar), ("Could go to", [", ".join(doubt.candidates)])]:
        for number, value in enumerate(filter(None, values)):
            _wrapped(value, f"  {'' if number else label:12} ")


def _show_memory(memory: unreviewed.WaitingMemory, position: str = "") -> None:
    say()
    _wrapped(memory.path, position, bold=True)
    _wrapped(one_line(memory.text, 600), "  ")


def _width() -> int:
    return max(min(shutil.get_terminal_size().columns, _WIDEST), _NARROWEST)


def _wrapped(text: str, label: str = "", **style: Any) -> None:
    """Masked, and within the screen, on which a Chinese character takes two columns."""
    for number, line in enumerate(Text(one_line(text)).wrap(Console(), _width() - len(label))):
        say((" " * len(label) if number else label) + line.plain.rstrip(), **style)


def _offer(offers: Sequence[str]) -> None:
    """Side by side, so that no key is parted from its meaning."""
    line = ""
    for offer in offers:
        shortened = Text(one_line(offer))
        shortened.truncate(_width() - 2, overflow="ellipsis")
        if cell_len(f"{line}  {shortened}") > _width():
            say(line, fg="cyan")
            line = ""
        line += f"  {shortened}"
    say(line, fg="cyan")


def _go_through(vault: Vault, waiting: list[Doubt | unreviewed.WaitingMemory]) -> None:
    """Going back undoes the last step. What cannot be undone cannot be gone back to."""
    steps: list[str] = []  # The gesture that undoes each; empty for a skip.
    number = 0
    while number < len(waiting):
        item = waiting[number]
        actions = _choices(vault, item, f"{number + 1}/{len(waiting)} ")
        _offer([*["[d]iscard"] * isinstance(item, Doubt), "[s]kip", *["[b]ack"] * bool(steps), "[q]uit"])
        key = _key({*actions, "s", *["b"] * bool(steps)})
        try:
            if key == "b":
                if steps[-1]:
                    outcome = _gesture(vault, partial(gestures.carry_out, gesture=steps[-1], may_share=True))
                    if isinstance(last := waiting[number - 1], Doubt) and outcome.paths:
                        waiting[number - 1] = last._replace(path=outcome.paths[0])
                steps, number = steps[:-1], number - 1
            elif key == "s":
                steps, number = [*steps, ""], number + 1
            elif isinstance(result := actions[key](), Outcome):
                steps, number = [*steps, result.undo], number + 1
            elif result:
                _wrapped(result, "  ", fg="green")
                steps, number = [], number + 1
        except (VaultError, OSError) as error:
            _wrapped(str(error), "  ", fg="red")


def _choices(vault: Vault, item: Doubt | unreviewed.WaitingMemory, position: str) -> dict[str, _Action]:
    """Shows an item, and gives what each of its own keys does."""
    if not isinstance(item, Doubt):
        _show_memory(item, position)
        _offer(["[p]romote to shared memory", "[d]ismiss for good"])
        return {"p": partial(_promote, vault, item.path), "d": partial(_dismiss, vault, item.path)}
    _show_doubt(item, position)
    discard = partial(_gesture, vault, partial(gestures.discard, note=item.path))
    if item.reading:
        _offer(["[a]ccept this reading"])
        return {"a": partial(_accept, vault, item.path), "d": discard}
    projects = map(vault.folders.of_project, vault.projects())
    numbered = {str(key): place for key, place in enumerate(dict.fromkeys([*item.candidates, *projects]), 1)}
    keyed = {key: place for key, place in numbered.items() if int(key) <= _NUMBER_KEYS}
    _offer([*_labels(vault, keyed), "[p]roject…", "[i]deas", "[r]esources", "[t]asks"])
    keyed |= dict(zip("irt", vault.folders.roles.values(), strict=True))
    moves = {key: partial(_move, vault, item.path, place) for key, place in keyed.items()}
    return {**moves, "p": partial(_move_as_typed, vault, item.path, numbered), "d": discard}


def _labels(vault: Vault, numbered: dict[str, str]) -> list[str]:
    return [f"[{key}] {vault.folders.project_of(f'{place}/') or name_of(place)}" for key, place in numbered.items()]


def _move_as_typed(vault: Vault, path: str, numbered: dict[str, str]) -> Outcome | None:
    if len(numbered) > _NUMBER_KEYS:
        _offer(_labels(vault, numbered))
    typed = click.prompt("  Name or number (Enter goes back)", "", show_default=False).strip()
    return _move(vault, path, numbered.get(typed, typed)) if typed else None


def _move(vault: Vault, path: str, place: str) -> Outcome:
    return _gesture(vault, partial(gestures.move, note=path, place=place, may_share=True))


def _gesture(vault: Vault, gesture: Callable[[Catalog], Outcome]) -> Outcome:
    """Only in a terminal, and so for the owner."""
    with settling(vault) as catalog:
        outcome = gesture(catalog)
    _wrapped(outcome.sentence, "  ", fg="green")
    return outcome


def _accept(vault: Vault, note: str) -> str:
    with settling(vault) as catalog:
        accept_reading(catalog, find_note(catalog, boundary_for_caller(catalog), note) or note)
    return "Accepted. The next tick files it; `vaultpipe run` does so now."


def _promote(vault: Vault, path: str) -> str:
    return f"Promoted to {unreviewed.promote(vault, path)}"


def _dismiss(vault: Vault, path: str) -> str:
    unreviewed.dismiss(vault, path)
    return f"Dismissed {path}"


def _take(vault: Vault, folder: str) -> str:
    with Catalog(vault) as catalog:
        take_folder(catalog, folder)
    return "The next run takes its files."


def _key(choices: Collection[str]) -> str:
    """One of the choices. `q` ends the command."""
    while (key := click.getchar().lower()) not in choices:
        if key in ("q", ""):
            raise click.exceptions.Exit
    return key
