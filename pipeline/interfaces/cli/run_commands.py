"""`run` and its three stages."""

import signal
from collections import Counter
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import click

from pipeline.interfaces.cli.common import (
    Handler,
    dry_run_option,
    is_owner,
    json_option,
    print_json,
    private_option,
    progress_bars,
    say,
    with_any_vault,
)
from pipeline.interfaces.cli.screening import screening
from pipeline.run import run_tick
from pipeline.text.markup import counted
from pipeline.text.secrets import mask
from pipeline.vault.boundary import WITHHELD
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from pipeline.vault.tick import Busy, Event, Tick

_MOST_LINES = 40
_COLOURS = {"filed": "green", "proposed": "green", "review": "yellow", "waiting": "cyan", "failed": "red"}
# A model call that began just before the deadline may still finish.
_GRACE_SECONDS = 900


def _tick_options(handler: Handler) -> Handler:
    settle = click.option(
        "--settle",
        type=click.FloatRange(min=0),
        metavar="SECONDS",
        help="Take files that have been still for this long, notes typed in the Inbox too.",
    )
    # The tick itself finds out that the vault has vanished, so that it can tell the owner.
    return settle(dry_run_option(private_option(json_option(with_any_vault(handler)))))


@click.command("run")
@click.option("--file-existing", is_flag=True, help="Also file the notes that were in the Inbox before init.")
@click.option("--scheduled", is_flag=True, help="For schedulers: print nothing, and do background work too.")
@click.option("--triggered", is_flag=True, help="For a watch: only file new drops, as they settle, and print nothing.")
@_tick_options
def run_command(vault: Vault, triggered: bool, **options: Any) -> None:
    """One tick: turn drops into notes, file them, propose, index and notify."""
    if not triggered:
        _run(vault, None, **options)
        return
    settle = options.pop("settle")
    if any(options.values()):
        raise click.UsageError("--triggered goes with no other option but --settle.")
    from pipeline.watch import LONGEST_SECONDS, file_arrivals

    _limit_time(vault, LONGEST_SECONDS)
    if [step for _, failed in file_arrivals(vault, settle) for step in failed]:
        raise SystemExit(1)


@click.command("normalize")
@_tick_options
def normalize_command(vault: Vault, **options: Any) -> None:
    """Turn drops into notes in the Inbox, without filing them."""
    _run(vault, "normalize", **options)


@click.command("route")
@_tick_options
def route_command(vault: Vault, **options: Any) -> None:
    """File the notes in the Inbox, and bring the indexes up to date."""
    _run(vault, "route", **options)


@click.command("synthesize")
@_tick_options
def synthesize_command(vault: Vault, **options: Any) -> None:
    """Append proposals for each project that has enough new notes."""
    _run(vault, "synthesize", **options)


def _run(
    vault: Vault,
    stage: str | None,
    *,
    settle: float | None,
    dry_run: bool,
    as_json: bool,
    scheduled: bool = False,
    file_existing: bool = False,
) -> None:
    if scheduled:
        _limit_time(vault)
    place: AbstractContextManager[Vault] = nullcontext(vault)
    if dry_run:
        from pipeline.vault.rehearsal import rehearsal

        vault.require()
        place = rehearsal(vault)
    with place as target, progress_bars() as on_progress:
        tick = Tick(manual=not scheduled, settle=settle, on_progress=on_progress)
        if file_existing:
            from pipeline.vault.creation import release_held

            release_held(target)
        try:
            failed = run_tick(target, tick, stage)
        except Busy as busy:
            tick.report("run", "", "notice", f"{busy}; this one did nothing")
            failed = []
        if (as_json or not scheduled) and (tick.events or tick.problems) and not is_owner():
            _withhold_private(target, tick)
    if as_json:
        events = [event._asdict() | {"subject": mask(event.subject)} for event in tick.events]
        print_json({"events": events, "problems": tick.problems, "cut_short": tick.cut_short, "dry_run": dry_run})
    elif not scheduled:
        show_tick(tick)
        if not file_existing:
            _mention_held(vault, tick)
        if dry_run:
            say("That was a dry run: nothing was changed.")
    if failed:
        raise SystemExit(1)


def _limit_time(vault: Vault, waiting_seconds: int = 0) -> None:
    """launchd has no time limit, and one run stuck in a read would hold up every later one."""
    signal.alarm(_GRACE_SECONDS)
    with suppress(VaultError, OSError):
        signal.alarm(_GRACE_SECONDS + waiting_seconds + int(min(vault.settings.deadline_seconds, 86_400)))


def _withhold_private(vault: Vault, tick: Tick) -> None:
    with screening(vault) as boundary:
        tick.problems = boundary.shared_problems(tick.problems)
        tick.events = [
            event._replace(subject=WITHHELD, detail="")
            if boundary.hides_subject(event.subject)
            else event._replace(detail=boundary.told(event.detail))
            for event in tick.events
        ]


def _mention_held(vault: Vault, tick: Tick) -> None:
    if held := [path for path in tick.held if (vault / path).exists()]:
        items = counted(len(held), "item")
        say(f"{items} from before init left in {vault.folders.inbox}/. To file: `vaultpipe run --file-existing`.")


def show_tick(tick: Tick) -> None:
    # A note that was made and filed in one tick needs one line, not two.
    routed = any(event.stage == "route" and event.outcome != "notice" for event in tick.events)
    events = [event for event in tick.events if event.outcome != "notice" and not (routed and event.outcome == "note")]
    for event in events[:_MOST_LINES]:
        _show_event(event)
    if len(events) > _MOST_LINES:
        totals = Counter(event.outcome for event in events)
        say(f"… and {counted(len(events) - _MOST_LINES, 'more line')}. In all: ", nl=False)
        say(", ".join(f"{count:,} {outcome}" for outcome, count in totals.items()))
    for event in tick.events:
        if event.outcome == "notice":
            say(f"Note: {event.detail}.")
    for message in tick.problems.values():
        say(f"Problem: {message}", err=True, fg="red")
    if tick.cut_short:
        say("This tick has used up its time. The next one goes on from here.")
    elif any(event.outcome == "review" for event in events):
        say("Settle the doubtful ones with `vaultpipe review`.")
    elif not tick.events and not tick.problems:
        say("Nothing to do.")


def _show_event(event: Event) -> None:
    # A drop of which no note could be made is what `status` counts as failed.
    outcome = "failed" if (event.stage, event.outcome) == ("normalize", "review") else event.outcome
    say(f"{outcome:10} ", nl=False, fg=_COLOURS.get(outcome))
    say(mask(event.subject))
    if event.detail:
        say(f"{'':10} {event.detail}", dim=True)
