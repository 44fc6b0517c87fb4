"""Stand-ins for systemctl and launchctl, so that no test reaches the machine's own scheduler."""

import os

_SCRIPT = """#!/bin/sh
here=${0%/*}
printf '%s\\n' "${0##*/} $*" >> "$here/calls"
if [ -f "$here/failure" ]; then cat "$here/failure" >&2; exit 1; fi
"""


class Controls:
    def __init__(self, folder):
        self._folder = folder

    def calls(self):
        return (self._folder / "calls").read_text().splitlines()

    def fail(self, message):
        (self._folder / "failure").write_text(message)


def fake_schedulers(folder, monkeypatch):
    folder.mkdir()
    (folder / "calls").touch()
    for name in ("systemctl", "launchctl"):
        (folder / name).write_text(_SCRIPT)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return Controls(folder)
