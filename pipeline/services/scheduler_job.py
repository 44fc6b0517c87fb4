"""What a scheduler is asked to run for one vault, and what launchd and systemd must each be able to do with it."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from pipeline.vault.errors import VaultError

# A scheduler reads no shell profile. Only these are carried over, so that no secret lands in a unit file.
_CARRIED_PATHS = (
    "HOME VAULTPIPE_HOME XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME HF_HOME HF_HUB_CACHE "
    "CLAUDE_CONFIG_DIR CODEX_HOME HERMES_HOME SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE"
)
_CARRIED_ADDRESSES = (
    "OLLAMA_HOST VAULTPIPE_TELEGRAM_API HF_ENDPOINT HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy"
)
_CARRIED_TEXT = "VAULTPIPE_MODEL VAULTPIPE_MACHINE HF_HUB_OFFLINE LANG LC_ALL TZ"


@dataclass(frozen=True)
class Job:
    command: list[str]
    environment: dict[str, str]


class Scheduler(Protocol):
    """One vault's entry in one scheduler."""

    kind: str
    files: list[Path]
    start_commands: list[list[str]]

    def render(self, job: Job, log_folder: Path) -> dict[Path, str]: ...
    def read(self) -> Job: ...
    def stop(self) -> None: ...
    def is_active(self) -> bool: ...
    def next_tick(self, last: datetime | None, now: datetime) -> datetime: ...

    def errors(self, log_folder: Path) -> str:
        """Where to read why a tick did not start."""

    def advice(self, root: Path) -> str | None:
        """What the person may still have to do before ticks run unattended."""


def carried_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The part of a shell's environment that a scheduled tick needs in order to behave like a manual one."""
    present = {name: value for name, value in environ.items() if value}
    carried = {name: present[name] for name in _CARRIED_TEXT.split() if name in present}
    for name in _CARRIED_PATHS.split():
        if name in present:
            carried[name] = os.path.abspath(os.path.expanduser(present[name]))
    for name in _CARRIED_ADDRESSES.split():
        if name in present and "@" not in present[name]:
            carried[name] = present[name]
    folders = [folder for folder in present.get("PATH", os.defpath).split(os.pathsep) if os.path.isabs(folder)]
    carried["PATH"] = os.pathsep.join(dict.fromkeys(folders))
    return dict(sorted(carried.items()))


def withheld_variables(environ: Mapping[str, str]) -> list[str]:
    """Addresses that are not carried over because they hold a user name or a password."""
    return [name for name in _CARRIED_ADDRESSES.split() if "@" in environ.get(name, "")]


def control(*command: str) -> None:
    """Run systemctl or launchctl."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired) as cause:
        raise VaultError(f"`{command[0]}` could not be run: {cause}") from cause
    if done.returncode:
        raise VaultError(f"`{' '.join(command)}` failed: {done.stderr.strip() or f'exit {done.returncode}'}")


def succeeds(*command: str) -> bool:
    try:
        control(*command)
    except VaultError:
        return False
    return True
