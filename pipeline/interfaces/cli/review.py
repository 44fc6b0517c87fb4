"""`review`: doubtful notes, and the agents' own memories, one key each."""

import click

from pipeline.agents import unreviewed
from pipeline.interfaces.cli.common import counted, has_terminal, json_option, print_json, say, with_vault
from pipeline.interfaces.cli.filing import move_and_index
from pipeline.route.review import Doubt, Group, possible_projects, waiting_in_review
from pipeline.text.markup import one_line
from pipeline.text.paths import name_of
from pipeline.text.secrets import mask
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

_GROUPS_SHOWN = 3


@click.command("review")
@click.option("--promote", metavar="PATH", help="Make an agent's own memory a shared fact.")
@click.option("--dismiss", metavar="PATH", help="Drop an agent's own memory for good.")
@json_option
@with_vault
def review_command(vault: Vault, promote: str | None, dismiss: str | None, as_json: bool) -> None:
    """Settle doubtful notes and unreviewed memories, one key each. Without a terminal, list them."""
    if promote or dismiss:
        if promote:
            say(f"Promoted to {unreviewed.promote(vault, promote)}")
        if dismiss:
            unreviewed.dismiss(vault, dismiss)
            say(f"Dismissed {dismiss}")
        return
    with Catalog(vault) as catalog:
        doubts, groups = waiting_in_review(catalog), possible_projects(catalog)
    memories = unreviewed.waiting(vault)
    if as_json:
        print_json(
            {
                "notes": [doubt._asdict() for doubt in doubts],
                "possible_projects": [group._asdict() for group in groups],
                "memories": [memory._asdict() for memory in memories],
            }
        )
        return
    for group in sorted(groups, key=lambda group: -len(group.notes))[:_GROUPS_SHOWN]:
        _suggest(group)
    if not doubts and not memories:
        say("Nothing needs review.")
    elif has_terminal():
        for number, doubt in enumerate(doubts, 1):
            _ask_about_note(vault, doubt, f"{number}/{len(doubts)} ")
        for memory in memories:
            _ask_about_memory(vault, memory.path, memory.text)
    else:
        _list(doubts, memories)


def _list(doubts: list[Doubt], memories: list[unreviewed.WaitingMemory]) -> None:
    for doubt in doubts:
        _show(doubt)
    for memory in memories:
        _show_memory(memory.path, memory.text)
    say("\nSettle a note with `vaultpipe move NOTE DEST`, or run `vaultpipe review` in a terminal.")
    if memories:
        say("Settle a memory with `vaultpipe review --promote PATH` or `--dismiss PATH`.")


def _suggest(group: Group) -> None:
    about = f" ({', '.join(group.themes)})" if group.themes else ""
    say(f"{counted(len(group.notes), 'note')} seem to belong together{about}:", bold=True)
    for path in group.notes[:8]:
        say(f"  {mask(name_of(path))}")
    say('If they deserve a project, start it with `vaultpipe project NAME --focus "..."`.\n')


def _show(doubt: Doubt, position: str = "") -> None:
    say(f"\n{position}{mask(doubt.title)}", bold=True)
    rows = [("File", [doubt.path]), ("Says", [doubt.summary]), ("Why here", [doubt.reason])]
    for label, values in [*rows, ("Most like", doubt.similar), ("Could go to", [", ".join(doubt.candidates)])]:
        for number, value in enumerate(filter(None, values)):
            say(f"  {'' if number else label:12} {mask(value)}")


def _show_memory(path: str, text: str) -> None:
    say(f"\n{path}", bold=True)
    say(f"  {one_line(text, 600)}")


def _ask_about_note(vault: Vault, doubt: Doubt, position: str) -> None:
    _show(doubt, position)
    numbered = {str(number): place for number, place in enumerate(doubt.candidates, 1)}
    offers = "".join(f"[{key}] {name_of(place)}  " for key, place in numbered.items())
    places = numbered | dict(zip("irt", vault.folders.general_places, strict=True))
    while (key := _key(f"{offers}[p]roject…  [i]deas  [r]esources  [t]asks", [*places, "p"])) != "s":
        try:
            if destination := places.get(key) or click.prompt("  Project (Enter goes back)", "", show_default=False):
                say(f"  {move_and_index(vault, doubt.path, destination)}", fg="green")
                return
        except VaultError as error:
            say(f"  {error}", fg="red")


def _ask_about_memory(vault: Vault, path: str, text: str) -> None:
    _show_memory(path, text)
    key = _key("[p]romote to shared memory  [d]ismiss", ["p", "d"])
    if key == "p":
        say(f"  Promoted to {unreviewed.promote(vault, path)}", fg="green")
    elif key == "d":
        unreviewed.dismiss(vault, path)
        say("  Dismissed", fg="green")


def _key(offers: str, choices: list[str]) -> str:
    """One of the choices, or `s` to skip. `q` ends the command."""
    say(f"  {offers}  [s]kip  [q]uit", fg="cyan")
    while (key := click.getchar().lower()) not in (*choices, "s"):
        if key == "q":
            raise click.exceptions.Exit
    return key
