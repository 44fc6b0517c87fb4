"""A vault's schedule: a tick every ten minutes and a watch on its drop folders, by launchd or by systemd."""

import json
import os
import plistlib
import re
import shlex
import stat
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from xml.parsers.expat import ExpatError

from pipeline.text.encoding import decode, fingerprint
from pipeline.vault import files
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import SETTINGS
from pipeline.vault.machine import asset, command_line
from pipeline.vault.root import Vault
from pipeline.vault.tick import INTERVAL_SECONDS, LAST_TICK, SCHEDULE_INSTALLED, last_tick

NATIVE = "launchd" if sys.platform == "darwin" else "systemd"

_INTERVAL = timedelta(seconds=INTERVAL_SECONDS)
OVERDUE = 3 * _INTERVAL
_ONE_MISSED = 1.5 * _INTERVAL
_RESTART_TRIES = 4

# A scheduler reads no shell profile. Only these are carried over, so that no secret lands in a unit file.
_CARRIED_PATHS = (
    "HOME VAULTPIPE_HOME XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME HF_HOME HF_HUB_CACHE "
    "CLAUDE_CONFIG_DIR CODEX_HOME HERMES_HOME SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE"
)
_CARRIED_ADDRESSES = (
    "OLLAMA_HOST VAULTPIPE_TELEGRAM_API HF_ENDPOINT HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy"
)
_CARRIED_TEXT = "VAULTPIPE_MODEL VAULTPIPE_MACHINE HF_HUB_OFFLINE LANG LC_ALL TZ"
# macOS lets a terminal into these, but not a launch agent.
_PROTECTED = ("~/Desktop", "~/Documents", "~/Downloads", "~/Library/Mobile Documents", "~/Library/CloudStorage")
_UNFIT = "[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]"
_SYSTEMCTL = ("systemctl", "--user")
_LAUNCHER = "/usr/bin/env"
# systemd takes an inotify instance for each folder, and all of a user's programs share 128.
_MOST_PROJECT_FOLDERS = 16


class Job(NamedTuple):
    """What a scheduler is asked to run for one vault."""

    command: list[str]
    environment: dict[str, str]
    watched: Sequence[str] = ()

    @property
    def watch_command(self) -> list[str]:
        return [*self.command[:-1], "--triggered"]


class Launchd:
    kind = "launchd"

    def __init__(self, name: str) -> None:
        folder, self._domain = Path.home() / "Library" / "LaunchAgents", f"gui/{os.getuid()}"
        self._plist, self._watch = folder / f"local.{name}.plist", folder / f"local.{name}-drops.plist"
        self.files = [self._plist, self._watch]
        self.start_commands = [
            ["launchctl", *words]
            for plist in self.files
            for words in (["enable", self._target(plist)], ["bootstrap", self._domain, str(plist)])
        ]

    def _target(self, plist: Path) -> str:
        return f"{self._domain}/{plist.stem}"

    def render(self, job: Job, log_folder: Path) -> dict[Path, str]:
        def agent(plist: Path, template: str, **keys: object) -> str:
            keys |= plistlib.loads(asset(f"launchd/{template}.plist").read_bytes())
            keys |= {"EnvironmentVariables": job.environment, "StandardErrorPath": self.errors(log_folder)}
            return plistlib.dumps({"Label": plist.stem, **keys}).decode()

        watch = {"ProgramArguments": job.watch_command, "WatchPaths": job.watched}
        return {
            self._plist: agent(self._plist, "vaultpipe", ProgramArguments=job.command),
            self._watch: agent(self._watch, "vaultpipe-drops", **watch),
        }

    def read(self) -> Job:
        try:
            agent = plistlib.loads(self._plist.read_bytes())
            watched = plistlib.loads(watch)["WatchPaths"] if (watch := files.read(self._watch)) else []
            command = agent["ProgramArguments"]
            if command[:2] == ["/bin/sh", "-c"] and "&& exec " in command[-1]:  # home-manager waits for the Nix store.
                command = shlex.split(command[-1].partition("&& exec ")[2])
            return Job(command, agent.get("EnvironmentVariables", {}), tuple(watched))
        except (ExpatError, KeyError, ValueError) as cause:
            raise VaultError(f"{self._plist} or its watch is damaged.") from cause

    def stop(self) -> None:
        for plist in self.files:
            _succeeds("launchctl", "bootout", self._target(plist))

    def is_active(self) -> bool:
        return _succeeds("launchctl", "print", self._target(self._plist))

    def is_watching(self) -> bool:
        return _succeeds("launchctl", "print", self._target(self._watch))

    def next_tick(self, last: datetime | None, now: datetime) -> datetime:
        """An estimate: launchd counts from when it loaded the agent, and does not tell."""
        return now + _INTERVAL - (now - (last or now)) % _INTERVAL

    def errors(self, log_folder: Path) -> str:
        return str(log_folder / "launchd.log")

    def advice(self, root: Path) -> str | None:
        if not any(root.resolve().is_relative_to(Path(place).expanduser()) for place in (*_PROTECTED, "/Volumes")):
            return None
        return (
            f"macOS keeps background jobs out of {root}, although a run in Terminal works. Move the vault to ~/vault, "
            f"or give {os.path.realpath(sys.executable)} Full Disk Access in System Settings, Privacy & Security."
        )


class Systemd:
    kind = "systemd"

    def __init__(self, name: str) -> None:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
        self._name = name
        self._service, self._timer = folder / f"{name}.service", folder / f"{name}.timer"
        self._watch = folder / f"{name}-drops.path"
        self.files = [self._service, self._timer, self._watch.with_suffix(".service"), self._watch]
        self.start_commands = [
            [*_SYSTEMCTL, "daemon-reload"],
            [*_SYSTEMCTL, "enable", "--now", self._timer.name, self._watch.name],
        ]

    def render(self, job: Job, log_folder: Path) -> dict[Path, str]:
        """Errors go to the journal, so `log_folder` is not used."""
        values = {
            "name": self._name,
            "command": _command(job.command),
            "watch_command": _command(job.watch_command),
            # A path is not quoted. The slash keeps a last space from being cut, and a backslash from joining lines.
            "watched": "\n".join(f"PathChanged={folder.replace('%', '%%')}/" for folder in job.watched),
            "environment": " ".join(_quote(f"{name}={value}") for name, value in job.environment.items()),
        }
        templates = {path: asset(f"systemd/vaultpipe{path.name.removeprefix(self._name)}") for path in self.files}
        return {path: template.read_text(encoding="utf-8").format(**values) for path, template in templates.items()}

    def read(self) -> Job:
        try:
            unit = self._service.read_text(encoding="utf-8")
            program, *arguments = (word.replace("$$", "$") for word in _words(unit, "ExecStart"))
            environment = dict(word.split("=", 1) for word in _words(unit, "Environment"))
        except ValueError as cause:
            raise VaultError(f"{self._service} is damaged.") from cause
        watched = re.findall("(?m)^PathChanged=(.*)/$", decode(files.read(self._watch) or b"").replace("%%", "%"))
        return Job(arguments if program == _LAUNCHER else [program, *arguments], environment, tuple(watched))

    def stop(self) -> None:
        for unit in (self._timer, self._watch):  # One by one: a unit that is not there fails the whole call.
            _succeeds(*_SYSTEMCTL, "disable", "--now", unit.name)

    def is_active(self) -> bool:
        return _succeeds(*_SYSTEMCTL, "is-active", "--quiet", self._timer.name)

    def is_watching(self) -> bool:
        return _succeeds(*_SYSTEMCTL, "is-active", "--quiet", self._watch.name)

    def next_tick(self, last: datetime | None, now: datetime) -> datetime:
        hour = now.replace(minute=0, second=0, microsecond=0)
        return now + _INTERVAL - (now - hour) % _INTERVAL

    def errors(self, log_folder: Path) -> str:
        return f"`journalctl --user -u {self._service.name}`"

    def advice(self, root: Path) -> str | None:
        return "It runs while you are logged in. On an always-on machine, also run `loginctl enable-linger`."


def _command(words: list[str]) -> str:
    # systemd refuses quotes and backslashes in a program's own path, and does not undo `$$` there.
    launched = [_LAUNCHER, *words] if set(words[0]) & set("\"'\\$") else words
    return " ".join(_quote(word).replace("$", "$$") for word in launched)


def _quote(word: str) -> str:
    # A JSON string uses only escapes that systemd knows too.
    quoted = word if re.fullmatch(r"[\w/.:=-]+", word) else json.dumps(word, ensure_ascii=False)
    return quoted.replace("%", "%%")


def _words(unit: str, key: str) -> list[str]:
    values = [line.removeprefix(f"{key}=") for line in unit.split("\n") if line.startswith(f"{key}=")]
    return shlex.split(" ".join(values).replace("%%", "%"))


Scheduler = Launchd | Systemd
"""One vault's entry in one scheduler. `errors` tells where to read why a tick did not start, and `advice` what the
person may still have to do before ticks run unattended."""

SCHEDULERS: dict[str, type[Scheduler]] = {"launchd": Launchd, "systemd": Systemd}


class ScheduleState(NamedTuple):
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


def standing(vault: Vault) -> ScheduleState:
    """Where no scheduler is installed or active, cron may still be running the same command."""
    scheduler, now = installed(vault), vault.now()
    ticked = (last_tick(vault) or {}).get("scheduled_at")
    last = datetime.fromisoformat(ticked) if ticked else None
    written = [path.lstat().st_mtime for path in scheduler.files if path.exists()] if scheduler else []
    since = max(filter(None, [last, *(datetime.fromtimestamp(at).astimezone() for at in written)]), default=None)
    active = scheduler is not None and scheduler.is_active()
    fault = None
    if scheduler and not active and not (last and now - last < _ONE_MISSED):
        fault = f"it is installed, but {scheduler.kind} is not running it"
    elif since and now - since > OVERDUE:
        fault = f"no scheduled tick has finished since {since:%Y-%m-%d %H:%M}"
    return ScheduleState(
        scheduler, active, last, scheduler.next_tick(last, now) if scheduler and active else None, fault
    )


def job_for(vault: Vault) -> Job:
    environment = carried_environment({**os.environ, "VAULTPIPE_MODEL": vault.model_override or ""})
    watched = [*drop_folders(vault), *_project_drop_folders(vault)[:_MOST_PROJECT_FOLDERS]]
    command = [*command_line(), "--vault", str(vault.root), "run", "--scheduled"]
    job = Job(command, environment, tuple(folder for folder in watched if not re.search(_UNFIT, folder)))
    for value in (*job.command, *environment.values()):
        if re.search(_UNFIT, value):
            raise VaultError(f"a scheduler cannot be given {value!r}: it has a control character or is not UTF-8")
    return job


def drop_folders(vault: Vault) -> list[str]:
    """The vault's own, then the external ones. They need not exist."""
    external = vault.settings.inbox.external if (vault / SETTINGS).is_file() else ()
    named = [vault.folders.incoming, *(os.path.expanduser(folder) for folder in external if folder.strip("/"))]
    return list(dict.fromkeys(os.path.normpath(vault.root / folder) for folder in named))


def _project_drop_folders(vault: Vault) -> list[str]:
    """A watch does not reach into folders. One that is made later shows as a change in the drop folder, once."""
    named = {folder: vault.project_named(folder.name) for folder in (vault / vault.folders.incoming).glob("*/")}
    return sorted(str(folder) for folder, name in named.items() if name and not vault.privacy.covers_project(name))


def watch_fault(vault: Vault, scheduler: Scheduler, job: Job) -> str | None:
    """Why a drop would wait for the ten-minute tick."""
    if not job.watched:
        return "the schedule has no watch on the drop folder"
    wanted = drop_folders(vault)
    if job.watched[0] != wanted[0]:
        return f"the watch is on {job.watched[0]}, but the drop folder is {wanted[0]}"
    if missing := [folder for folder in wanted if folder not in job.watched]:
        return f"the watch leaves out {', '.join(missing)}"
    return None if scheduler.is_watching() else f"{scheduler.kind} is not running the watch"


def carried_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The part of a shell's environment that a scheduled tick needs in order to behave like a manual one."""
    present = {name: value for name, value in environ.items() if value}
    carried = {name: present[name] for name in _CARRIED_TEXT.split() if name in present}
    for name in _CARRIED_PATHS.split():
        if name in present:
            carried[name] = os.path.abspath(os.path.expanduser(present[name]))
    if speech := present.get("VAULTPIPE_SPEECH_MODEL"):  # A name on the hub, or a folder.
        carried["VAULTPIPE_SPEECH_MODEL"] = os.path.abspath(speech) if os.path.isdir(speech) else speech
    for name in _CARRIED_ADDRESSES.split():
        if name in present and "@" not in present[name]:
            carried[name] = present[name]
    folders = [folder for folder in present.get("PATH", os.defpath).split(os.pathsep) if os.path.isabs(folder)]
    carried["PATH"] = os.pathsep.join(dict.fromkeys(folders))
    return dict(sorted(carried.items()))


def withheld_variables(environ: Mapping[str, str]) -> list[str]:
    """Addresses that are not carried over because they hold a user name or a password."""
    return [name for name in _CARRIED_ADDRESSES.split() if "@" in environ.get(name, "")]


def install(vault: Vault, scheduler: Scheduler) -> None:
    """Write the files and start them. Doing so again replaces them."""
    rendered = scheduler.render(job_for(vault), vault.local.state)
    files.make_folder(vault.local.state)
    if previous := installed(vault):
        _take_down(previous)
    for path, text in rendered.items():
        files.put(path, text, mode=0o644)
    # Its age lets the agents' brief notice a schedule that never ran at all.
    (vault.local.state / SCHEDULE_INSTALLED).touch()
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
    (vault.local.state / SCHEDULE_INSTALLED).unlink(missing_ok=True)
    if (summary := last_tick(vault)) and summary.pop("scheduled_at", None):
        files.put(vault.local.state / LAST_TICK, json.dumps(summary))


def _start(scheduler: Scheduler, tries: int) -> None:
    """launchd refuses a label until the tick that it was told to stop has exited."""
    try:
        for command in scheduler.start_commands:
            _control(*command)
    except VaultError:
        if tries == 1:
            raise
        scheduler.stop()  # launchd would also refuse the agent that did load.
        time.sleep(1)
        _start(scheduler, tries - 1)


def _take_down(scheduler: Scheduler) -> None:
    if fixed := [path for path in scheduler.files if path.exists() and not path.stat().st_mode & stat.S_IWUSR]:
        raise VaultError(f"{fixed[0]} is read-only, as home-manager makes it. Change the schedule where it is declared")
    scheduler.stop()
    for path in scheduler.files:
        if (content := files.read(path)) is not None:
            files.remove(path, expected=content)


def _control(*command: str) -> None:
    """Run systemctl or launchctl."""
    try:
        done = subprocess.run(command, capture_output=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired) as cause:
        raise VaultError(f"`{command[0]}` could not be run: {cause}") from cause
    if done.returncode:
        raise VaultError(f"`{' '.join(command)}` failed: {decode(done.stderr).strip() or f'exit {done.returncode}'}")


def _succeeds(*command: str) -> bool:
    try:
        _control(*command)
    except VaultError:
        return False
    return True
