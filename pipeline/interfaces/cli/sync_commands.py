"""`conflicts` and `takeover`: a vault on several machines."""

import os
from typing import Any, BinaryIO

import click

from pipeline.health import conflicts as settling
from pipeline.health.conflicts import Conflict, Keep, Versions
from pipeline.interfaces.cli.common import (
    has_terminal,
    is_owner,
    json_option,
    print_json,
    private_option,
    say,
    show,
    with_vault,
)
from pipeline.interfaces.cli.screening import boundary_for_caller, mention_withheld, withheld_field
from pipeline.interfaces.cli.wrapping import wrapped
from pipeline.text.encoding import decode, encode_like, newline_of
from pipeline.text.markup import counted
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.records import Filer
from pipeline.vault.root import Vault, vault_path
from pipeline.vault.tick import tick_lock

_LINES_IN_A_LIST = 40
_DIFFERENCE_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


@click.command("conflicts")
@click.argument("path", required=False)
@click.option("--keep", type=click.Choice(["original", "copy"]), help="Keep this version of PATH; archive the other.")
@click.option("--merged", type=click.File("rb"), metavar="FILE", help="Keep your own merge of PATH; archive both.")
@private_option
@json_option
@with_vault
def conflicts_command(
    vault: Vault, path: str | None, keep: Keep | None, merged: BinaryIO | None, as_json: bool
) -> None:
    """Show the copies left by Syncthing, Dropbox or Obsidian Sync, and settle them.

    In a terminal it asks about each. PATH names one conflict, by its copy or its original.
    """
    if (keep and merged) or ((keep or merged) and not path):
        raise click.UsageError("name one conflict and one choice: conflicts PATH --keep original|copy")
    with Catalog(vault) as catalog:
        found, boundary = settling.find_conflicts(catalog, hidden_too=True), boundary_for_caller(catalog)
        conflicts = [conflict for conflict in found if not settling.is_hidden(boundary, conflict)]
        keeps_back = not is_owner() and boundary.has_private
    withheld = len(found) - len(conflicts)
    if path:
        conflicts = [settling.conflict_named(conflicts, vault_path(vault, path))]
    if keep or merged:
        _carry_out(vault, conflicts[0], keep, merged, as_json)
    elif has_terminal() and conflicts and not as_json:
        _go_through(vault, conflicts)
    else:
        reports = [settling.describe(vault, conflict) for conflict in conflicts]
        for report in reports:
            if keeps_back and settling.may_tell_of_others(vault, report["original"]):
                report["difference"] = settling.UNSHOWN
        if as_json:
            print_json({"conflicts": reports, **withheld_field(withheld)})
        else:
            if reports or not withheld:
                _list_conflicts(reports, whole=bool(path))
            mention_withheld(withheld, "conflict")


def _carry_out(vault: Vault, conflict: Conflict, keep: Keep | None, merged: BinaryIO | None, as_json: bool) -> None:
    seen = settling.read_versions(vault, conflict)
    if keep:
        archived = settling.keep_version(vault, conflict, keep, seen)
    else:
        archived = _keep_merge(vault, conflict, seen, merged.read() if merged else b"")
    data = {**conflict._asdict(), "kept": keep or "merge", "archived": archived}
    show(as_json, data, settling.outcome(vault, conflict, keep or "merge", archived))


def _go_through(vault: Vault, conflicts: list[Conflict]) -> None:
    for conflict in conflicts:
        try:
            seen = settling.read_versions(vault, conflict)
            _show_conflict(settling.describe(vault, conflict), whole=True)
            say(_ask(vault, conflict, seen) + "\n")
        except (OSError, VaultError) as error:
            say(f"{error}\n", fg="yellow")


def _list_conflicts(reports: list[dict[str, Any]], *, whole: bool) -> None:
    for report in reports:
        _show_conflict(report, whole=whole)
    if reports:
        say(f"{counted(len(reports), 'conflict')}. Settle one with: vaultpipe conflicts PATH --keep original|copy")
    else:
        say("No sync conflicts.")


def _show_conflict(report: dict[str, Any], *, whole: bool) -> None:
    say(report["original"], bold=True)
    say(f"  copy: {report['copy']}")
    say(f"  left by {report['tool']} {report['made']}".rstrip())
    if report["device"]:
        say(f"  device in its name: {report['device']} (a clue, not a verdict)")
    for line in filter(None, (report["summary"], report["advice"])):
        say(f"  {wrapped(line, 2)}")
    lines = report["difference"].split("\n") if report["difference"] else []
    for line in lines if whole else lines[:_LINES_IN_A_LIST]:
        say(f"    {line}", fg=_DIFFERENCE_COLOURS.get(line[0]))
    if not whole and len(lines) > _LINES_IN_A_LIST:
        say(f"    … {counted(len(lines) - _LINES_IN_A_LIST, 'more line')}; name this conflict to see them", dim=True)
    say()


def _ask(vault: Vault, conflict: Conflict, seen: Versions) -> str:
    choices = {"o": "keep the [o]riginal" if seen.original is not None else "let the [o]riginal stay gone"}
    choices["c"] = "keep the [c]opy"
    if seen.original is not None and settling.is_text(seen):
        choices["m"] = "[m]erge by hand"
    choices["s"] = "[s]kip"
    kind = click.Choice(list(choices), case_sensitive=False)
    answer = click.prompt(", ".join(choices.values()), type=kind, default="s", show_choices=False)
    if answer in ("o", "c"):
        keep: Keep = "original" if answer == "o" else "copy"
        return settling.outcome(vault, conflict, keep, settling.keep_version(vault, conflict, keep, seen))
    if answer == "m" and (merge := _edit(conflict, seen)) is not None:
        return settling.outcome(vault, conflict, "merge", _keep_merge(vault, conflict, seen, merge))
    return "Left as it is."


def _edit(conflict: Conflict, seen: Versions) -> bytes | None:
    """The person's merge, in the original's encoding and line ends. None if they gave up."""
    extension = os.path.splitext(conflict.original)[1]
    text = click.edit(settling.with_markers(seen), extension=extension)
    while text is not None and settling.has_markers(text):
        if not click.confirm("The conflict markers are still there. Edit again?", default=True):
            return None
        text = click.edit(text, extension=extension, require_save=False)
    original = seen.original or b""
    return None if text is None else encode_like(original, text.replace("\n", newline_of(decode(original))))


def _keep_merge(vault: Vault, conflict: Conflict, seen: Versions, merge: bytes) -> list[str]:
    if not merge.strip():
        raise VaultError("the merge is empty, so nothing was changed")
    if settling.has_markers(decode(merge)):
        raise VaultError("the merge still has conflict markers, so nothing was changed")
    return settling.settle(vault, conflict, seen, merge)


@click.command("takeover")
@with_vault
def takeover_command(vault: Vault) -> None:
    """Make this machine the one that files and proposes. The other stops once the change has synced."""

    with tick_lock(vault, wait_seconds=30):
        if vault.is_filer and vault.ledger.of(Filer):
            say("This machine already files this vault.")
        else:
            vault.take_over()
            say("This machine files this vault from now on.")
