"""`schedule`: a tick every ten minutes."""

import os
import shlex

import click

from pipeline.interfaces.cli.common import dry_run_option, json_option, print_json, say, with_choices, with_vault
from pipeline.services import scheduler as schedules
from pipeline.services.scheduler_job import withheld_variables
from pipeline.vault.root import Vault, chosen_root


@click.group("schedule")
def schedule_command() -> None:
    """Run every ten minutes, with launchd on macOS and a systemd user timer on Linux."""


@schedule_command.command()
@click.option(
    "--scheduler",
    "kind",
    type=click.Choice(list(schedules.SCHEDULERS)),
    default=schedules.NATIVE,
    help="Default: this system's own.",
)
@dry_run_option
@with_vault
def install(vault: Vault, kind: str, dry_run: bool) -> None:
    """Start the schedule.

    It gets this shell's model, Ollama host and folders. Repeat the command after changing those.
    """
    scheduler = schedules.scheduler_for(vault, kind)
    for name in withheld_variables(os.environ):
        say(f"{name} holds a user name or password, so scheduled ticks will not get it.", err=True, fg="yellow")
    if dry_run:
        for path, text in scheduler.render(schedules.job_for(vault), vault.local.state).items():
            say(f"==> {path}", bold=True)
            say(text)
        return
    schedules.install(vault, scheduler)
    say(f"{kind} now runs a tick on {vault.root} every ten minutes.")
    for path in scheduler.files:
        say(f"  {path}")
    if advice := scheduler.advice(vault.root):
        say(advice, fg="yellow")


@schedule_command.command()
@dry_run_option
@with_choices
def remove(vault_path: str | None, model: str | None, dry_run: bool) -> None:
    """Stop the schedule and delete its files. The vault need not exist any more."""
    vault = Vault(chosen_root(vault_path))
    scheduler = schedules.installed(vault)
    if scheduler is None:
        say(f"There is no schedule for {vault.root}.")
        return
    if not dry_run:
        schedules.remove(vault, scheduler)
    for path in scheduler.files:
        say(f"{'Would remove' if dry_run else 'Removed'} {path}")


@schedule_command.command()
@json_option
@with_vault
def show(vault: Vault, as_json: bool) -> None:
    """What is scheduled, and when it runs next."""
    scheduler, active, last, due, _ = schedules.standing(vault)
    job = scheduler.read() if scheduler else schedules.job_for(vault)
    if as_json:
        print_json(
            {
                "installed": scheduler is not None,
                "active": active,
                "scheduler": scheduler.kind if scheduler else schedules.NATIVE,
                "files": scheduler.files if scheduler else [],
                "command": job.command,
                "environment": job.environment,
                "last_tick": last and last.isoformat(),
                "next_tick": due and due.isoformat(timespec="seconds"),
            }
        )
        return
    if scheduler is None:
        say("Not installed. `vaultpipe schedule install` would run this every ten minutes:")
    else:
        say(f"Installed, and {scheduler.kind} is {'running it' if active else 'not running it'}.")
        say(f"  Last tick    {last:%Y-%m-%d %H:%M}" if last else "  Last tick    none yet")
        say(f"  Next tick    about {due:%H:%M}" if due else "  Next tick    none; run `vaultpipe schedule install`")
        say(f"  Files        {', '.join(map(str, scheduler.files))}")
    say(f"  Command      {shlex.join(job.command)}")
    say(f"  Environment  {' '.join(f'{name}={shlex.quote(value)}' for name, value in job.environment.items())}")
