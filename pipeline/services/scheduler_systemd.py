"""A vault's user timer on Linux."""

import json
import os
import re
import shlex
from datetime import datetime, timedelta
from pathlib import Path

from pipeline.services.scheduler_job import Job, succeeds
from pipeline.vault.errors import VaultError
from pipeline.vault.machine import asset
from pipeline.vault.tick import INTERVAL_SECONDS

_SYSTEMCTL = ("systemctl", "--user")
_LAUNCHER = "/usr/bin/env"


class Systemd:
    kind = "systemd"

    def __init__(self, name: str) -> None:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
        self._name = name
        self._service, self._timer = folder / f"{name}.service", folder / f"{name}.timer"
        self.files = [self._service, self._timer]
        self.start_commands = [[*_SYSTEMCTL, "daemon-reload"], [*_SYSTEMCTL, "enable", "--now", self._timer.name]]

    def render(self, job: Job, log_folder: Path) -> dict[Path, str]:
        """Errors go to the journal, so `log_folder` is not used."""
        # systemd refuses quotes and backslashes in a program's own path, and does not undo `$$` there.
        command = [_LAUNCHER, *job.command] if set(job.command[0]) & set("\"'\\$") else job.command
        values = {
            "name": self._name,
            "command": " ".join(_quote(word).replace("$", "$$") for word in command),
            "environment": " ".join(_quote(f"{name}={value}") for name, value in job.environment.items()),
        }
        return {
            path: asset(f"systemd/vaultpipe{path.suffix}").read_text(encoding="utf-8").format(**values)
            for path in self.files
        }

    def read(self) -> Job:
        try:
            unit = self._service.read_text(encoding="utf-8")
            program, *arguments = (word.replace("$$", "$") for word in _words(unit, "ExecStart"))
            environment = dict(word.split("=", 1) for word in _words(unit, "Environment"))
        except ValueError as cause:
            raise VaultError(f"{self._service} is damaged.") from cause
        return Job(arguments if program == _LAUNCHER else [program, *arguments], environment)

    def stop(self) -> None:
        succeeds(*_SYSTEMCTL, "disable", "--now", self._timer.name)

    def is_active(self) -> bool:
        return succeeds(*_SYSTEMCTL, "is-active", "--quiet", self._timer.name)

    def next_tick(self, last: datetime | None, now: datetime) -> datetime:
        hour = now.replace(minute=0, second=0, microsecond=0)
        interval = timedelta(seconds=INTERVAL_SECONDS)
        return now + interval - (now - hour) % interval

    def errors(self, log_folder: Path) -> str:
        return f"`journalctl --user -u {self._service.name}`"

    def advice(self, root: Path) -> str | None:
        return "It runs while you are logged in. On an always-on machine, also run `loginctl enable-linger`."


def _quote(word: str) -> str:
    # A JSON string uses only escapes that systemd knows too.
    quoted = word if re.fullmatch(r"[\w/.:=-]+", word) else json.dumps(word, ensure_ascii=False)
    return quoted.replace("%", "%%")


def _words(unit: str, key: str) -> list[str]:
    values = [line.removeprefix(f"{key}=") for line in unit.split("\n") if line.startswith(f"{key}=")]
    return shlex.split(" ".join(values).replace("%%", "%"))
