"""`doctor` on the schedule: that it runs, that it matches this shell, and what its own command line can reach."""

import json
import subprocess
from collections.abc import Iterator
from datetime import datetime, timedelta

from pipeline.health.doctor import Finding
from pipeline.services import scheduler as schedules
from pipeline.services.scheduler_job import Job, Scheduler
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from pipeline.vault.tick import INTERVAL_SECONDS

_INSTALL = "Run `vaultpipe schedule install`."
_OVERDUE = timedelta(seconds=3 * INTERVAL_SECONDS)
_PROBE_SECONDS = 60


def examine_schedule(vault: Vault) -> Iterator[Finding]:
    scheduler = schedules.installed(vault)
    if scheduler is None:
        yield Finding("off", "not installed, so nothing happens until you run `vaultpipe run`", _INSTALL)
        return
    try:
        job = scheduler.read()
    except (VaultError, OSError) as error:
        yield Finding("failed", str(error), _INSTALL)
        return
    yield _ticking(vault, scheduler)
    yield from _differences(job, schedules.job_for(vault))
    if job.command[-2:] == ["run", "--scheduled"]:
        yield from _access(job)


def _ticking(vault: Vault, scheduler: Scheduler) -> Finding:
    """Only a finished scheduled tick proves access: macOS grants a terminal's children more than an agent."""
    if not scheduler.is_active():
        return Finding("failed", f"installed, but {scheduler.kind} is not running it", _INSTALL)
    last, advice = schedules.last_scheduled_tick(vault), scheduler.advice(vault.root) or ""
    if last and vault.now() - last < _OVERDUE:
        return Finding("ok", f"{scheduler.kind} last ran a tick at {last:%H:%M}")
    installed = datetime.fromtimestamp(scheduler.files[0].stat().st_mtime).astimezone()
    if vault.now() - installed < _OVERDUE:
        return Finding("ok", f"{scheduler.kind} has it, and its first tick is still to come", advice)
    detail = f"no scheduled tick has finished since {max(installed, last or installed):%Y-%m-%d %H:%M}"
    return Finding("failed", detail, f"Unless the machine slept, see {scheduler.errors(vault.local.state)}. {advice}")


def _differences(scheduled: Job, here: Job) -> Iterator[Finding]:
    fix = "If this shell is right, run `vaultpipe schedule install` again."
    if scheduled.command[0] != here.command[0]:
        yield Finding("warning", f"scheduled ticks run another installation, {scheduled.command[0]}", fix)
    for name in ("VAULTPIPE_HOME", "XDG_STATE_HOME", "VAULTPIPE_MACHINE", "VAULTPIPE_MODEL", "OLLAMA_HOST"):
        theirs, ours = (job.environment.get(name, "unset") for job in (scheduled, here))
        if theirs != ours:
            yield Finding("warning", f"{name} is {theirs} for scheduled ticks, and {ours} here", fix)


def _access(job: Job) -> Iterator[Finding]:
    """The scheduled program examines the folders itself, with only the scheduler's variables."""
    command = [*job.command[:-2], "doctor", "folders", "--json"]
    try:
        done = subprocess.run(command, env=job.environment, cwd="/", capture_output=True, timeout=_PROBE_SECONDS)
        findings = json.loads(done.stdout)["findings"]
    except (OSError, subprocess.TimeoutExpired) as error:
        yield Finding("failed", f"the scheduled command cannot be run: {error}", _INSTALL)
    except ValueError:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        yield Finding("failed", f"the scheduled command does not start: {said}", _INSTALL)
    else:
        for found in findings:
            yield Finding(found["status"], f"with the scheduler's environment, {found['detail']}", found["fix"])
