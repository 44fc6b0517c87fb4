"""A vault's launch agent on macOS."""

import os
import plistlib
import sys
from datetime import datetime, timedelta
from pathlib import Path
from xml.parsers.expat import ExpatError

from pipeline.services.scheduler_job import Job, succeeds
from pipeline.vault.errors import VaultError
from pipeline.vault.machine import asset
from pipeline.vault.tick import INTERVAL_SECONDS

# macOS lets a terminal into these, but not a launch agent.
_PROTECTED = ("~/Desktop", "~/Documents", "~/Downloads", "~/Library/Mobile Documents", "~/Library/CloudStorage")


class Launchd:
    kind = "launchd"

    def __init__(self, name: str) -> None:
        self._label = f"local.{name}"
        self._plist = Path.home() / "Library" / "LaunchAgents" / f"{self._label}.plist"
        domain = f"gui/{os.getuid()}"
        self._target = f"{domain}/{self._label}"
        self.files = [self._plist]
        self.start_commands = [
            ["launchctl", "enable", self._target],
            ["launchctl", "bootstrap", domain, str(self._plist)],
        ]

    def render(self, job: Job, log_folder: Path) -> dict[Path, str]:
        agent = plistlib.loads(asset("launchd/vaultpipe.plist").read_bytes())
        agent |= {
            "Label": self._label,
            "ProgramArguments": job.command,
            "EnvironmentVariables": job.environment,
            "StandardErrorPath": self.errors(log_folder),
        }
        return {self._plist: plistlib.dumps(agent).decode()}

    def read(self) -> Job:
        try:
            agent = plistlib.loads(self._plist.read_bytes())
            return Job(agent["ProgramArguments"], agent.get("EnvironmentVariables", {}))
        except (ExpatError, KeyError, ValueError) as cause:
            raise VaultError(f"{self._plist} is damaged.") from cause

    def stop(self) -> None:
        succeeds("launchctl", "bootout", self._target)

    def is_active(self) -> bool:
        return succeeds("launchctl", "print", self._target)

    def next_tick(self, last: datetime | None, now: datetime) -> datetime:
        """An estimate: launchd counts from when it loaded the agent, and does not tell."""
        interval = timedelta(seconds=INTERVAL_SECONDS)
        return now + interval - (now - (last or now)) % interval

    def errors(self, log_folder: Path) -> str:
        return str(log_folder / "launchd.log")

    def advice(self, root: Path) -> str | None:
        if not any(root.resolve().is_relative_to(Path(place).expanduser()) for place in (*_PROTECTED, "/Volumes")):
            return None
        return (
            f"macOS keeps background jobs out of {root}, although a run in Terminal works. Move the vault to ~/vault, "
            f"or give {os.path.realpath(sys.executable)} Full Disk Access in System Settings, Privacy & Security."
        )
