"""The one module that writes. Each change is whole or absent after a crash, and none destroys unseen bytes."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pipeline.text.dates import is_believable
from pipeline.text.encoding import encode
from pipeline.vault.errors import Changed

_SCRATCH_PREFIX = ".vaultpipe-"
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)
_COARSEST_CLOCK_NS = 2 * 10**9  # FAT's


class Traits(NamedTuple):
    """What a file has besides its bytes. None leaves it to the system."""

    mode: int | None = None
    mtime_ns: int | None = None


def traits_of(path: Path) -> Traits:
    """Those to give a file that is made from this one. A copy is its owner's to edit, and is no program."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return Traits()
    saved = status.st_mtime_ns
    return Traits(status.st_mode & 0o664 | 0o600, saved if is_believable(saved, datetime.now()) else None)


def read(path: Path) -> bytes | None:
    """None only if there is no such file. A file that cannot be read is an error, never an empty one."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def create(path: Path, content: str | bytes, mode: int | None = None, mtime_ns: int | None = None) -> None:
    """Write a new file. Raises FileExistsError rather than replace one."""
    with _scratch_copy(path, content, mode, mtime_ns) as scratch:
        try:
            os.link(scratch, path)
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            move(scratch, path)
    _sync_folder(path.parent)


def create_missing(path: Path, content: str | bytes, mode: int | None = None, mtime_ns: int | None = None) -> bool:
    """Write a file unless it exists. Tells whether it was written."""
    if os.path.lexists(path):
        return False
    try:
        create(path, content, mode=mode, mtime_ns=mtime_ns)
    except FileExistsError:
        return False
    return True


def replace(path: Path, content: str | bytes, *, expected: bytes | None, like: Traits | None = None) -> bool:
    """Write a file that still holds `expected` (None: is still absent), or raise Changed.

    `like` gives it a time, and can narrow its permissions. Tells whether anything was written: equal bytes are not.
    """
    data, (mode, mtime_ns) = _as_bytes(content), like or Traits()
    if data == expected:
        return False
    if expected is None:
        if not create_missing(path, data, mode, mtime_ns):
            raise Changed(path)
        return True
    before = _status_of(path)
    # Syncthing and rsync take a file of the same size and time for unchanged.
    if mtime_ns and len(data) == len(expected) and abs(mtime_ns - before.st_mtime_ns) < _COARSEST_CLOCK_NS:
        mtime_ns = before.st_mtime_ns + _COARSEST_CLOCK_NS
    mode = stat.S_IMODE(before.st_mode) & (mode or ~0)
    with _scratch_copy(path, data, mode, mtime_ns) as scratch, _unchanged(path, expected):
        os.replace(scratch, path)
    _sync_folder(path.parent)
    return True


def annotate(path: Path, content: bytes, *, expected: bytes) -> bool:
    """As `replace`, for adding our fields to a note: it keeps the time at which its author saved it."""
    return replace(path, content, expected=expected, like=Traits(mtime_ns=traits_of(path).mtime_ns))


def put(path: Path, content: str | bytes, *, mode: int | None = None) -> bool:
    """Write a file that is wholly the program's own, unless it already holds this. Tells whether it was written."""
    data = _as_bytes(content)
    if read(path) == data:
        return False
    with _scratch_copy(path, data, mode) as scratch:
        os.replace(scratch, path)
    _sync_folder(path.parent)
    return True


def append_lines(path: Path, lines: str) -> None:
    """Add to a log that several processes share. A line torn by a crash is closed first, so it spoils no other."""
    make_folder(path.parent)
    with open(path, "a+b") as log:
        size = log.seek(0, os.SEEK_END)
        torn = size > 0 and os.pread(log.fileno(), 1, size - 1) != b"\n"
        # File names that are not valid UTF-8 must read back as they were.
        log.write(b"\n" * torn + lines.encode(errors="backslashreplace"))
        log.flush()
        _sync(log.fileno())
    if not size:
        _sync_folder(path.parent)


def move(source: Path, target: Path) -> None:
    """Rename in one step, so that a crash leaves one copy. Raises FileExistsError rather than replace a file."""
    make_folder(target.parent)
    with _folder_lock(target.parent):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        os.rename(source, target)
    _sync_folder(target.parent)


def remove(path: Path, *, expected: bytes) -> None:
    """Delete a file that still holds `expected`, or raise Changed."""
    with _unchanged(path, expected):
        os.unlink(path)


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        os.rmdir(folder)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        try:
            os.mkdir(folder)
        except FileExistsError:
            # To callers FileExistsError means that the file they named is there, which a blocked folder is not.
            if not folder.is_dir():
                raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(folder)) from None
        _sync_folder(folder.parent)


def sweep(root: Path) -> None:
    """Delete the scratch files of this machine's killed runs."""
    for scratch in root.rglob(f"{_SCRATCH_PREFIX}*.tmp"):
        with suppress(OSError, ValueError):
            try:
                os.kill(int(scratch.name.split("-")[1]), 0)
            except ProcessLookupError:
                os.unlink(scratch)


@contextmanager
def _scratch_copy(beside: Path, content: str | bytes, mode: int | None, mtime_ns: int | None = None) -> Iterator[Path]:
    make_folder(beside.parent)
    scratch = beside.with_name(f"{_SCRATCH_PREFIX}{os.getpid()}-{os.urandom(6).hex()}.tmp")
    try:
        descriptor = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
        with open(descriptor, "wb") as file:
            if mode is not None:
                os.fchmod(descriptor, mode)
            file.write(_as_bytes(content))
            file.flush()
            if mtime_ns is not None:
                with suppress(OSError):  # Some network disks set no times.
                    os.utime(descriptor, ns=(mtime_ns, mtime_ns))
            _sync(descriptor)
        yield scratch
    finally:
        with suppress(OSError):
            os.unlink(scratch)


@contextmanager
def _unchanged(path: Path, expected: bytes) -> Iterator[None]:
    with _folder_lock(path.parent):
        if read(path) != expected:
            raise Changed(path)
        yield


@contextmanager
def _folder_lock(folder: Path) -> Iterator[None]:
    """Keeps our own processes from slipping between a check and its rename. Held for microseconds."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Network disks may have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _status_of(path: Path) -> os.stat_result:
    try:
        return path.stat()
    except FileNotFoundError:
        raise Changed(path) from None


def _as_bytes(content: str | bytes) -> bytes:
    return encode(content) if isinstance(content, str) else content


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    # On macOS fsync alone lets the drive reorder writes, and "archive, then delete" must stay in order.
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):
            fcntl.fcntl(descriptor, full_sync)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)
