"""What every client of a server needs: its key, whether a host is this machine, and a pause after a failure."""

import re
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from pipeline.vault import files

PAUSE_SECONDS = 60


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"


def key_in(file: Path) -> str | None:
    """Empty if there is none, and None if the file holds what cannot go in a header."""
    key = (files.read(file) or b"").strip()
    return key.decode() if re.fullmatch(rb"[!-~]*", key) else None


class Outage:
    """A mark that stays for as long as the last attempt is one that failed. Other processes see it too."""

    def __init__(self, mark: Path) -> None:
        self._mark = mark

    def began(self, now: float) -> None:
        with suppress(OSError):
            files.put(self._mark, str(now))

    def ended(self) -> None:
        with suppress(OSError):
            self._mark.unlink()

    def is_recent(self, now: float, seconds: float = PAUSE_SECONDS) -> bool:
        with suppress(OSError, ValueError):
            return abs(now - float(self._mark.read_bytes())) < seconds
        return False
