"""`doctor` on the schedule: that it runs, that it matches this shell, and what its own command line can reach."""

import json
import subprocess
from collections.abc import Iterator

from pipeline.health.doctor import Finding
from pipeline.services import scheduler as schedules
from pipeline.services.scheduler_job import Job, Scheduler
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

_INSTALL = "Run `vaultpipe schedule install`."
_PROBE_SECONDS = 60


def examine_schedule(vault: Vault) -> Iterator[Finding]:
    standing = schedules.standing(vault)
    scheduler = standing.scheduler
    if scheduler is None:
        yield _without_scheduler(standing)
        return
    try:
        job = scheduler.read()
    except (VaultError, OSError) as error:
        yield Finding("failed", str(error), _INSTALL)
        return
    yield _ticking(vault, scheduler, standing)
    yield from _differences(job, schedules.job_for(vault))
    if job.command[-2:] == ["run", "--scheduled"]:
        yield from _access(job)


def _without_scheduler(standing: schedules.Standing) -> Finding:
    if standing.fault:
        return Finding("failed", standing.fault, f"Check the cron job or the like that ran them. {_INSTALL}")
    if standing.last:
        return Finding("ok", f"your own scheduler last ran a tick at {standing.last:%H:%M}")
    return Finding("off", "not installed, so nothing happens until you run `vaultpipe run`", _INSTALL)


def _ticking(vault: Vault, scheduler: Scheduler, standing: schedules.Standing) -> Finding:
    """Only a finished scheduled tick proves access: macOS grants a terminal's children more than an agent."""
    advice = scheduler.advice(vault.root) or ""
    if standing.fault:
        look = f"Unless the machine slept, see {scheduler.errors(vault.local.state)}. {advice}"
        return Finding("failed", standing.fault, look if standing.active else _INSTALL)
    if standing.last:
        return Finding("ok", f"the last scheduled tick finished at {standing.last:%H:%M}")
    return Finding("ok", f"{scheduler.kind} has it, and its first tick is still to come", advice)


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
