"""A vault's schedule: launchd on macOS, a systemd user timer elsewhere."""

import json
import os
import re
import shlex
import sys
import time
from datetime import datetime, timedelta
from typing import NamedTuple

from pipeline.services.scheduler_job import Job, Scheduler, carried_environment, control
from pipeline.services.scheduler_launchd import Launchd
from pipeline.services.scheduler_systemd import Systemd
from pipeline.text.encoding import fingerprint
from pipeline.vault import files
from pipeline.vault.errors import VaultError
from pipeline.vault.machine import command_line
from pipeline.vault.root import Vault
from pipeline.vault.tick import INTERVAL_SECONDS, LAST_TICK, last_tick

SCHEDULERS: dict[str, type[Launchd | Systemd]] = {"launchd": Launchd, "systemd": Systemd}
NATIVE = "launchd" if sys.platform == "darwin" else "systemd"
OVERDUE = timedelta(seconds=3 * INTERVAL_SECONDS)

_ONE_MISSED = timedelta(seconds=1.5 * INTERVAL_SECONDS)
_RESTART_TRIES = 4
_INSTALLED = "schedule-installed"
"""Its age lets the agents' brief notice a schedule that never ran at all."""


class Standing(NamedTuple):
    scheduler: Scheduler | None
    active: bool
    last: datetime | None
    next: datetime | None
    fault: str | None
    """Why the schedule counts as stopped."""


def scheduler_for(vault: Vault, kind: str = NATIVE) -> Scheduler:
    """Named after the vault's real path, so that several vaults have a schedule each."""
    root = os.path.realpath(vault.root)
    words = re.findall(r"[a-z0-9]+", os.path.basename(root).lower()[:40])
    return SCHEDULERS[kind]("-".join(["vaultpipe", *words, fingerprint(os.fsencode(root), 8)]))


def installed(vault: Vault) -> Scheduler | None:
    """Looks only at files. `is_active` on the result asks the scheduler itself."""
    candidates = (scheduler_for(vault, kind) for kind in SCHEDULERS)
    return next((scheduler for scheduler in candidates if any(path.exists() for path in scheduler.files)), None)


def standing(vault: Vault) -> Standing:
    """Where no scheduler is installed or active, cron may still be running the same command."""
    scheduler, now = installed(vault), vault.now()
    ticked = (last_tick(vault) or {}).get("scheduled_at")
    last = datetime.fromisoformat(ticked) if ticked else None
    written = [path.stat().st_mtime for path in scheduler.files if path.exists()] if scheduler else []
    since = max(filter(None, [last, *(datetime.fromtimestamp(at).astimezone() for at in written)]), default=None)
    active = scheduler is not None and scheduler.is_active()
    fault = None
    if scheduler and not active and not (last and now - last < _ONE_MISSED):
        fault = f"it is installed, but {scheduler.kind} is not running it"
    elif since and now - since > OVERDUE:
        fault = f"no scheduled tick has finished since {since:%Y-%m-%d %H:%M}"
    return Standing(scheduler, active, last, scheduler.next_tick(last, now) if scheduler and active else None, fault)


def job_for(vault: Vault) -> Job:
    environment = carried_environment({**os.environ, "VAULTPIPE_MODEL": vault.model_override or ""})
    job = Job([*command_line(), "--vault", str(vault.root), "run", "--scheduled"], environment)
    for value in (*job.command, *environment.values()):
        if re.search("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]", value):
            raise VaultError(f"a scheduler cannot be given {value!r}: it has a control character or is not UTF-8")
    return job


def install(vault: Vault, scheduler: Scheduler) -> None:
    """Write the files and start them. Doing so again replaces them."""
    rendered = scheduler.render(job_for(vault), vault.local.state)
    files.make_folder(vault.local.state)
    if previous := installed(vault):
        _take_down(previous)
    for path, text in rendered.items():
        files.put(path, text, mode=0o644)
    (vault.local.state / _INSTALLED).touch()
    try:
        _start(scheduler, tries=_RESTART_TRIES if previous else 1)
    except VaultError as error:
        by_hand = " && ".join(map(shlex.join, scheduler.start_commands))
        raise VaultError(
            f"wrote {scheduler.files[0]}, but nothing is running yet: {error}\n"
            f"From a login session, run: {by_hand}\n"
            f"On a machine without {scheduler.kind}, have cron run the command that `vaultpipe schedule show` prints."
        ) from error


def remove(vault: Vault, scheduler: Scheduler) -> None:
    _take_down(scheduler)
    # Otherwise the agents' brief would say for ever that the schedule has stopped.
    (vault.local.state / _INSTALLED).unlink(missing_ok=True)
    if (summary := last_tick(vault)) and summary.pop("scheduled_at", None):
        files.put(vault.local.state / LAST_TICK, json.dumps(summary))


def _start(scheduler: Scheduler, tries: int) -> None:
    """launchd refuses a label until the tick that it was told to stop has exited."""
    try:
        for command in scheduler.start_commands:
            control(*command)
    except VaultError:
        if tries == 1:
            raise
        time.sleep(1)
        _start(scheduler, tries - 1)


def _take_down(scheduler: Scheduler) -> None:
    scheduler.stop()
    for path in scheduler.files:
        if (content := files.read(path)) is not None:
            files.remove(path, expected=content)
