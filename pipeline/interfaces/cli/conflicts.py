"""`conflicts`: show what sync tools left, and settle it as the person says."""

import os
from typing import Any, BinaryIO

import click

from pipeline.health.conflicts import (
    Conflict,
    Keep,
    Versions,
    conflict_named,
    describe,
    find_conflicts,
    has_markers,
    is_hidden,
    is_text,
    keep_version,
    outcome,
    read_versions,
    settle,
    with_markers,
)
from pipeline.interfaces.cli.common import counted, has_terminal, json_option, print_json, say, with_vault
from pipeline.interfaces.cli.wrapping import wrapped
from pipeline.text.encoding import decode, encode_like, newline_of
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

_LINES_IN_A_LIST = 40
_WITHHELD = {"difference": "(private: shown only in a terminal)"}
_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


@click.command("conflicts")
@click.argument("path", required=False)
@click.option("--keep", type=click.Choice(["original", "copy"]), help="Keep this version of PATH; archive the other.")
@click.option("--merged", type=click.File("rb"), metavar="FILE", help="Keep your own merge of PATH; archive both.")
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
        conflicts = find_conflicts(catalog, hidden_too=True)
        private = {conflict for conflict in conflicts if is_hidden(Boundary(catalog), conflict)}
    if path:
        conflicts = [conflict_named(conflicts, _in_vault(vault, path))]
    if keep or merged:
        _carry_out(vault, conflicts[0], keep, merged, as_json)
    elif has_terminal() and conflicts and not as_json:
        _go_through(vault, conflicts)
    else:
        # Whatever reads this may be an agent.
        reports = [describe(vault, conflict) | (_WITHHELD if conflict in private else {}) for conflict in conflicts]
        if as_json:
            print_json({"conflicts": reports})
        else:
            _list(reports, whole=bool(path))


def _carry_out(vault: Vault, conflict: Conflict, keep: Keep | None, merged: BinaryIO | None, as_json: bool) -> None:
    seen = read_versions(vault, conflict)
    if keep:
        archived = keep_version(vault, conflict, keep, seen)
    else:
        archived = _keep_merge(vault, conflict, seen, merged.read() if merged else b"")
    if as_json:
        print_json({**conflict._asdict(), "kept": keep or "merge", "archived": archived})
    else:
        say(outcome(vault, conflict, keep or "merge", archived))


def _in_vault(vault: Vault, path: str) -> str:
    """A path as the shell completes it is made vault-relative."""
    relative = os.path.relpath(os.path.realpath(path), os.path.realpath(vault.root))
    return relative if os.path.lexists(path) and not relative.startswith("../") else path


def _go_through(vault: Vault, conflicts: list[Conflict]) -> None:
    for conflict in conflicts:
        try:
            seen = read_versions(vault, conflict)
            _show(describe(vault, conflict), whole=True)
            say(_ask(vault, conflict, seen) + "\n")
        except (OSError, VaultError) as error:
            say(f"{error}\n", fg="yellow")


def _list(reports: list[dict[str, Any]], *, whole: bool) -> None:
    for report in reports:
        _show(report, whole=whole)
    if reports:
        say(f"{counted(len(reports), 'conflict')}. Settle one with: vaultpipe conflicts PATH --keep original|copy")
    else:
        say("No sync conflicts.")


def _show(report: dict[str, Any], *, whole: bool) -> None:
    say(report["original"], bold=True)
    say(f"  copy: {report['copy']}")
    say(f"  left by {report['tool']} {report['made']}".rstrip())
    if report["device"]:
        say(f"  device in its name: {report['device']} (a clue, not a verdict)")
    for line in filter(None, (report["summary"], report["advice"])):
        say(f"  {wrapped(line, 2)}")
    lines = report["difference"].split("\n") if report["difference"] else []
    for line in lines if whole else lines[:_LINES_IN_A_LIST]:
        say(f"    {line}", fg=_COLOURS.get(line[0]))
    if not whole and len(lines) > _LINES_IN_A_LIST:
        say(f"    … {counted(len(lines) - _LINES_IN_A_LIST, 'more line')}; name this conflict to see them", dim=True)
    say()


def _ask(vault: Vault, conflict: Conflict, seen: Versions) -> str:
    choices = {"o": "keep the [o]riginal" if seen.original is not None else "let the [o]riginal stay gone"}
    choices["c"] = "keep the [c]opy"
    if seen.original is not None and is_text(seen):
        choices["m"] = "[m]erge by hand"
    choices["s"] = "[s]kip"
    kind = click.Choice(list(choices), case_sensitive=False)
    answer = click.prompt(", ".join(choices.values()), type=kind, default="s", show_choices=False)
    if answer in ("o", "c"):
        keep: Keep = "original" if answer == "o" else "copy"
        return outcome(vault, conflict, keep, keep_version(vault, conflict, keep, seen))
    if answer == "m" and (merge := _edit(conflict, seen)) is not None:
        return outcome(vault, conflict, "merge", _keep_merge(vault, conflict, seen, merge))
    return "Left as it is."


def _edit(conflict: Conflict, seen: Versions) -> bytes | None:
    """The person's merge, in the original's encoding and line ends. None if they gave up."""
    extension = os.path.splitext(conflict.original)[1]
    text = click.edit(with_markers(seen), extension=extension)
    while text is not None and has_markers(text):
        if not click.confirm("The conflict markers are still there. Edit again?", default=True):
            return None
        text = click.edit(text, extension=extension, require_save=False)
    original = seen.original or b""
    return None if text is None else encode_like(original, text.replace("\n", newline_of(decode(original))))


def _keep_merge(vault: Vault, conflict: Conflict, seen: Versions, merge: bytes) -> list[str]:
    if not merge.strip():
        raise VaultError("the merge is empty, so nothing was changed")
    if has_markers(decode(merge)):
        raise VaultError("the merge still has conflict markers, so nothing was changed")
    return settle(vault, conflict, seen, merge)
