"""`import`."""

from contextlib import nullcontext
from typing import Any

import click

from pipeline.agents import homes
from pipeline.agents.conversations import KEPT, AgentReport, ImportReport
from pipeline.agents.daily import write_daily
from pipeline.agents.importer import import_all, is_enabled, set_enabled
from pipeline.agents.readers.history import PRIVATE_CHAT
from pipeline.agents.unreviewed import offer
from pipeline.interfaces.cli.common import dry_run_option, json_option, print_json, progress_bars, say, show, with_vault
from pipeline.text.markup import counted
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.rehearsal import rehearsal
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick, tick_lock

_WAIT_SECONDS = 60
_DRY_RUN = "This was a dry run: nothing was changed."


@click.command("import")
@click.option("--enable/--disable", "every_tick", default=None, help="Import on every tick of this machine, or stop.")
@click.option("--mine", is_flag=True, help="Also have the model find lasting facts in the digests, for review.")
@click.option("--restore", is_flag=True, help="Make the digests that you deleted again.")
@click.option("--qdrant", metavar="COLLECTION", help="Instead, bring in what mcp-server-qdrant stored, for review.")
@click.option("--qdrant-at", metavar="PLACE", help="Its server's URL, or its folder. Default: as in the settings.")
@dry_run_option
@json_option
@with_vault
def import_command(
    vault: Vault,
    every_tick: bool | None,
    mine: bool,
    restore: bool,
    qdrant: str | None,
    qdrant_at: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Keep a digest of each conversation with Claude Code, Codex, Hermes and opencode.

    The agents' own files are only read. Credentials are masked, and no digest is ever deleted.
    """
    if qdrant is not None or qdrant_at is not None:
        if not qdrant or mine or restore or every_tick is not None:
            raise click.UsageError(
                "give --qdrant a collection, and leave out --enable, --disable, --mine and --restore"
            )
        _import_collection(vault, qdrant, qdrant_at, dry_run=dry_run, as_json=as_json)
        return
    if every_tick is not None and not dry_run:
        set_enabled(vault, every_tick)
    if every_tick is False:
        news = f"Ticks on this machine {'would' if dry_run else 'will'} not import. The digests stay."
        show(as_json, {"enabled": is_enabled(vault), "dry_run": dry_run}, news)
        return
    report, tick = _import(vault, mine=mine, restore=restore, dry_run=dry_run)
    failures = [f"{homes.TITLES[agent]}: {failure}" for agent, failure in report.failures().items()]
    if report.kept_nothing() and not failures:
        failures.append("found history and imported none of it")
    failures += tick.problems.values()
    if as_json:
        print_json({**_as_json(report), "failures": failures, "enabled": is_enabled(vault), "dry_run": dry_run})
    else:
        _show_import(report)
        if dry_run:
            say(_DRY_RUN)
        elif is_enabled(vault):
            say("Every tick on this machine imports what is new.")
        else:
            say("Agents delete old conversations. To import on every tick: vaultpipe import --enable")
    if failures:
        raise click.ClickException("\n".join(failures))


def _import(real: Vault, *, mine: bool, restore: bool, dry_run: bool) -> tuple[ImportReport, Tick]:
    with (
        rehearsal(real) if dry_run else nullcontext(real) as vault,
        tick_lock(vault, wait_seconds=_WAIT_SECONDS),
        Catalog(vault) as catalog,
        progress_bars() as on_progress,
    ):
        tick = Tick(on_progress=on_progress)
        report = import_all(catalog, tick, restore=restore)
        write_daily(catalog, tick)
        if mine:
            from pipeline.agents.mining import mine_digests

            report.mined = mine_digests(catalog, tick)
    return report, tick


def _import_collection(real: Vault, collection: str, location: str | None, *, dry_run: bool, as_json: bool) -> None:
    from pipeline.agents.readers.qdrant import stored_memories
    from pipeline.services.qdrant import payloads

    if not (location := location or real.settings.qdrant.location):
        raise VaultError("say where Qdrant is, as in --qdrant-at http://localhost:6333")
    with rehearsal(real) if dry_run else nullcontext(real) as vault:
        memories, skipped = stored_memories(vault, payloads(real, location, collection))
        with tick_lock(vault, wait_seconds=_WAIT_SECONDS), Catalog(vault) as catalog:
            new = len(offer(catalog, memories))
    counts = {"found": len(memories) + skipped.total(), "imported": new, "unchanged": len(memories) - new}
    lines = [
        "Qdrant: " + ", ".join(f"{number:,} {name}" for name, number in counts.items() if number or name == "found"),
        *(f"  {number:,} skipped: {reason}" for reason, number in skipped.most_common()),
    ]
    if dry_run:
        lines.append(_DRY_RUN)
    elif new:
        lines.append(f"They wait in {layout.UNREVIEWED}/; see `vaultpipe review`.")
    show(as_json, {**counts, "skipped": skipped.total(), "skips": skipped, "dry_run": dry_run}, "\n".join(lines))
    if skipped and not memories:
        raise VaultError(f"{collection} has points, and none that could be imported")


def _as_json(report: ImportReport) -> dict[str, Any]:
    agents = {agent: _agent_as_json(account) for agent, account in report.agents.items()}
    totals = {name: sum(counts[name] for counts in agents.values()) for name in AgentReport().counts()}
    return {**totals, **vars(report), "agents": agents}


def _agent_as_json(account: AgentReport) -> dict[str, Any]:
    skips = [{"id": found.id, "reason": found.outcome} for found in account.found if found.outcome not in KEPT]
    return {**account.counts(), "skips": skips, "errors": account.errors}


def _show_import(report: ImportReport) -> None:
    for agent, account in report.agents.items():
        counts = ", ".join(f"{number:,} {name}" for name, number in account.counts().items() if number)
        say(f"{homes.TITLES[agent]:<12} {counts or ('cannot be read' if account.errors else 'no history found')}")
        for reason, number in account.reasons().most_common():
            hint = " (see sessions.hermes_private_chats)" if reason == PRIVATE_CHAT else ""
            say(f"{'':<12}   {number:,} skipped: {reason}{hint}")
    extras = (
        (report.relabelled, "digest", "given a new project or privacy"),
        (report.facts, "fact", "saved from <remember> tags"),
        (report.memories, "note", f"from the agents' own memories in {layout.UNREVIEWED}/; see `vaultpipe review`"),
        (report.instructions, "instruction file", "copied"),
    )
    for number, noun, what in extras:
        if number:
            say(f"{counted(number, noun)} {what}")
    if report.mined is not None:
        say(f"{counted(report.mined, 'fact')} mined into {layout.UNREVIEWED}/; see `vaultpipe review`")
