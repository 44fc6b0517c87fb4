"""The human gate: `suggestions`, `draft`, `gate` and `versions`."""

import shlex
from itertools import groupby
from pathlib import Path
from typing import Any

import click
import msgspec

from pipeline.interfaces.cli.common import (
    HOW_TO_SEE,
    is_owner,
    json_option,
    print_json,
    private_option,
    say,
    show,
    with_vault,
)
from pipeline.interfaces.cli.screening import boundary_for_caller, mention_withheld, screening, withheld_field
from pipeline.owner.gestures import edit_for
from pipeline.synthesize import gate
from pipeline.synthesize.standing import Standing, standings
from pipeline.synthesize.suggestions import title_beside
from pipeline.text.markup import counted
from pipeline.text.paths import match_name
from pipeline.vault import files, layout
from pipeline.vault.boundary import WITHHELD, Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from pipeline.vault.state_versions import Version, keep_states, kept_projects, versions_of


@click.command("suggestions")
@click.argument("project", required=False)
@click.option("--all", "everything", is_flag=True, help="Include proposals that are settled.")
@click.option("--stats", is_flag=True, help="Show how often blocks come and what becomes of them.")
@private_option
@json_option
@with_vault
def suggestions_command(vault: Vault, project: str | None, everything: bool, stats: bool, as_json: bool) -> None:
    """List the proposals that wait for you, in every project or in PROJECT."""
    only = vault.project_named(project) if project else None
    if project and only is None:
        raise VaultError(f"no project is named {project!r}")
    if stats:
        _show_stats(vault, only, as_json)
        return
    known = sorted((one for one in standings(vault) if only in (None, one.project)), key=lambda one: one.project)
    found = [one for one in known if everything or one.is_waiting]
    shared = _shared(vault, found)
    if as_json:
        print_json({"proposals": list(map(_as_json, shared)), **withheld_field(len(found) - len(shared))})
        return
    for name, group in groupby(shared, key=lambda standing: standing.project):
        say(name, bold=True)
        for standing in group:
            _show(standing)
        say()
    advice = "Next: `vaultpipe accept ID` or `reject ID`; for work to be built, `draft ID`."
    say(advice if found else "No open proposals.")
    behind = [one for one in known if one.is_owed and one.proposal.relation != "touches"]
    if edits := dict.fromkeys(filter(None, (edit_for(vault, one) for one in _shared(vault, behind)))):
        say("\nAccepted, and yours to change:", bold=True)
        say("\n".join(f"  {edit}" for edit in edits))
    mention_withheld(len(found) - len(shared), "proposal")


def _shared(vault: Vault, found: list[Standing]) -> list[Standing]:
    if not found or is_owner():
        return found
    with screening(vault) as boundary:
        return [standing for standing in found if not boundary.hides_proposal(standing.proposal, standing.project)]


def _as_json(standing: Standing) -> dict[str, Any]:
    return {
        "item": "",
        **msgspec.to_builtins(standing.proposal),
        "project": standing.project,
        "date": standing.at.date().isoformat(),
        "status": standing.state,
        "draft": standing.draft.path if standing.draft else None,
    }


def _show(standing: Standing) -> None:
    proposal = standing.proposal
    state = "" if standing.state == "open" else f"  [{standing.state}]"
    say(f"  {proposal.id}  {standing.at:%Y-%m-%d}  {proposal.title or proposal.bearing}{state}")
    if proposal.title:
        say(f"      {proposal.bearing}. {proposal.why}".rstrip())
    for quote in proposal.quotes:
        say(f"      “{quote.text}”" + (f" ({title})" if (title := title_beside(quote)) else ""), dim=True)


def _show_stats(vault: Vault, only: str | None, as_json: bool) -> None:
    from pipeline.synthesize.stats import stats_of

    with screening(vault) as boundary:
        rows = [
            row for row in stats_of(vault) if only in (None, row.project) and not boundary.hides_project(row.project)
        ]
    if as_json:
        print_json({"projects": [row._asdict() for row in rows]})
        return
    for row in rows:
        say(row.project, bold=True)
        if row.blocks:
            pace = f"{row.blocks_per_week:.1f} blocks per week, {row.notes_per_block:.1f} notes per block"
            say(f"  {counted(row.blocks, 'block')}: {pace}")
            say(f"  Notes waited {row.median_wait_days:g} days (median), {row.longest_wait_days:g} at most")
        if row.proposals:
            shares = f"{row.drafted:.0%} drafted, {row.rejected:.0%} rejected, {row.ignored:.0%} ignored"
            shares += f", {row.accepted + row.closed:.0%} accepted or closed"
            say(f"  {counted(row.proposals, 'proposal')}: {shares}, {row.open:.0%} still fresh")
        say(f"  Threshold {row.threshold}, suggested {row.suggested_threshold}: {row.reason}")
    if not rows:
        say("No projects yet.")


@click.command("draft")
@click.argument("id")
@private_option
@json_option
@with_vault
def draft_command(vault: Vault, id: str, as_json: bool) -> None:
    """Start the draft for proposal ID: four empty sections for you to write."""
    path, created = gate.start_draft(vault, id)
    with screening(vault) as boundary:
        path = WITHHELD if boundary.hides(path) and (not created or boundary.hides_text(path)) else path
    news = f"{'Created' if created else 'There is a draft already:'} {path if path == WITHHELD else vault / path}"
    show(as_json, {"path": path, "created": created}, news, f"Write its four sections, then run `vaultpipe gate {id}`.")


@click.command("gate")
@click.argument("id")
@private_option
@json_option
@with_vault
def gate_command(vault: Vault, id: str, as_json: bool) -> None:
    """Print the brief for a coding agent if the draft is written; else exit 1 and say what is missing.

    ID is a proposal's id, or the path of a draft.
    """
    from pipeline.agents.witnesses import changed_by

    with Catalog(vault) as catalog:
        verdict = gate.check(vault, id, lambda path: changed_by(catalog, path))
        if verdict.draft and not is_owner():
            if catalog.is_private(verdict.draft):
                raise VaultError(f"that draft is private; {HOW_TO_SEE}")
            if Boundary(catalog).hides(verdict.draft):
                verdict = verdict.unnamed()
    show(as_json, verdict._asdict(), verdict.message)
    if not verdict.passed:
        raise SystemExit(1)


@click.command("versions")
@click.argument("project")
@private_option
@json_option
@with_vault
def versions_command(vault: Vault, project: str, as_json: bool) -> None:
    """List the earlier versions of a project's STATE.md, newest first, each with the command that brings it back."""
    with Catalog(vault) as catalog:
        keep_states(catalog)  # Bringing one back must not lose what was written since the last tick.
        name = match_name(project, kept_projects(vault)) or project
        path = vault.project_file(name, layout.STATE)
        boundary = boundary_for_caller(catalog)
        if name not in kept_projects(vault) or boundary.hides_project(name) or boundary.hides(path):
            hint = "" if is_owner() else f"; if it is private, {HOW_TO_SEE}"
            raise VaultError(f"this machine has kept no STATE.md of that project{hint}")
    present = files.read(vault / path) or b""
    earlier = [version for version in versions_of(vault, name) if files.read(version.file) != present]
    rows = [_version_data(version, present, vault / path) for version in earlier if is_owner() or not version.private]
    withheld = len(earlier) - len(rows)
    lines = [
        f"{row['seen']}  {counted(row['lines_gone'], 'line')} of it gone since\n  {row['restore']}" for row in rows
    ]
    show(as_json, {"path": path, "versions": rows, **withheld_field(withheld)}, *lines or ["No earlier version."])
    if not as_json:
        mention_withheld(withheld, "version")


def _version_data(version: Version, present: bytes, target: Path) -> dict[str, Any]:
    gone = {*version.file.read_bytes().splitlines()} - {b"", *present.splitlines()}
    restore = shlex.join(["cp", str(version.file), str(target)])
    return {"seen": f"{version.day} {version.time}", "file": version.file, "lines_gone": len(gone), "restore": restore}
