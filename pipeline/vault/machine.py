"""What belongs to this machine and never enters the vault: its identity, its folders and this installation."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from pipeline.text.encoding import fingerprint
from pipeline.vault import files
from pipeline.vault.errors import VaultError

_APP = "vaultpipe"
PYTHON_ARGUMENTS = ["-P", "-m", "pipeline"]

_PACKAGE = Path(__file__).parent.parent


class Local(NamedTuple):
    cache: Path
    """Can be deleted at any time."""
    state: Path
    """The lock, the log, the outbox and the tokens."""


def app_folders() -> Local:
    if home := os.environ.get("VAULTPIPE_HOME"):
        base = Path(home).expanduser().absolute()
        return Local(base / "cache", base / "state")
    import platformdirs

    return Local(platformdirs.user_cache_path(_APP), platformdirs.user_state_path(_APP))


def local_folders(root: Path) -> Local:
    key = fingerprint(os.fsencode(os.path.realpath(root)), 12)
    return Local(*(folder / key for folder in app_folders()))


def machine_id() -> str:
    """Survives a change of host name. Hashed, because the system's own id is meant to stay on the machine."""
    return fingerprint(f"{_APP} {os.environ.get('VAULTPIPE_MACHINE') or _system_id()}", 10)


def machine_name() -> str:
    return os.environ.get("VAULTPIPE_MACHINE") or os.uname().nodename


def _system_id() -> str:
    if sys.platform == "darwin":
        import ctypes

        identifier, no_time_limit = ctypes.create_string_buffer(16), (ctypes.c_long * 2)()
        if ctypes.CDLL(None).gethostuuid(identifier, no_time_limit) == 0:
            return identifier.raw.hex()
    for file in ("/etc/machine-id", "/var/lib/dbus/machine-id"):
        if found := (files.read(Path(file)) or b"").strip():
            return found.decode()
    # Containers often have neither. The first host name seen then stands in for good.
    remembered = app_folders().state / "machine"
    files.create_missing(remembered, os.uname().nodename)
    return remembered.read_text()


def asset(path: str) -> Path:
    """A wheel holds these inside the package; a checkout has them at its top level."""
    packaged = _PACKAGE / "assets"
    return (packaged if packaged.is_dir() else _PACKAGE.parent) / path


def command_line() -> list[str]:
    """Starts this very installation from a scheduler or an agent, whatever their PATH and working folder."""
    if executable := os.environ.get("VAULTPIPE_EXECUTABLE"):  # A path that outlasts an upgrade, as Nix's do not.
        if os.path.basename(executable) != _APP:  # By that name `connect` knows its own hooks again.
            raise VaultError(f"VAULTPIPE_EXECUTABLE must be a path that ends in /{_APP}")
        return [os.path.abspath(os.path.expanduser(executable))]
    # Resolving the interpreter's symlink would leave the virtual environment. -P keeps a folder named
    # `pipeline` in the caller's working folder from being imported in our place.
    return [sys.executable, *PYTHON_ARGUMENTS]
