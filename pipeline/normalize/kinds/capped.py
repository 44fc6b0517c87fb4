"""Running a reader under a cap on memory and time. A file that crashes, hangs or bloats a library costs only itself.

One process serves every call until `release`, so a hundred small files pay for one start.
"""

import atexit
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from pipeline.normalize.kinds import Failed, NotYet, Unconvertible

Result = TypeVar("Result")

SECONDS = 60.0
MEGABYTES = 1500

# macOS enforces no limit on a process's memory, so it is watched from outside.
_LOOK_EVERY_SECONDS = 0.05
_WORTH_FREEING_MEGABYTES = 300
_ORPHAN_SECONDS = 10


def capped(
    function: Callable[..., Result], *arguments: object, seconds: float = SECONDS, megabytes: int = MEGABYTES
) -> Result:
    """`function(*arguments)` in another process. Both must pickle; what its module caches lasts to the next call.

    Raises the function's own Unconvertible or NotYet, and Unconvertible for any other end.
    """
    if _running and not _running[0].suits(function):
        release()
    if not _running:
        _running.append(_Worker())
    try:
        outcome = _running[0].ask(function, arguments, seconds, megabytes)
    except BaseException:
        release()
        raise
    if isinstance(outcome, Unconvertible | NotYet):
        raise outcome
    result: Result = outcome
    return result


@atexit.register
def release() -> None:
    while _running:
        _running.pop().end()


class _Worker:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"]
            silent = subprocess.DEVNULL
            self._process = subprocess.Popen(
                command, stdin=silent, stdout=silent, stderr=silent, pass_fds=[theirs.fileno()]
            )
        self._line, self._module = Connection(ours.detach()), ""

    def suits(self, function: Callable[..., object]) -> bool:
        """What one reader has left in memory, such as a model, must not count against another."""
        return self._process.poll() is None and (
            function.__module__ == self._module or self._megabytes() < _WORTH_FREEING_MEGABYTES
        )

    def ask(self, function: Callable[..., object], arguments: object, seconds: float, megabytes: int) -> Any:
        self._module, stop = function.__module__, time.monotonic() + seconds
        try:
            self._line.send((function, arguments, seconds))
            while time.monotonic() < stop:
                if self._line.poll(_LOOK_EVERY_SECONDS):
                    return self._line.recv()
                if self._megabytes() > megabytes:
                    raise Unconvertible(f"it could not be read within {megabytes:,} MB of memory")
        except (EOFError, OSError):
            raise Failed("its reader crashed on it") from None
        raise Failed(f"it could not be read within {seconds:g} seconds")

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self._line.close()

    def _megabytes(self) -> float:
        import psutil

        with suppress(psutil.Error):  # It has died, as the line will tell.
            return psutil.Process(self._process.pid).memory_info().rss / 1e6
        return 0


_running: list[_Worker] = []


def serve(descriptor: int) -> None:
    """The other process. It ends with the line."""
    line = Connection(descriptor)
    while True:
        function, arguments, seconds = line.recv()
        signal.alarm(int(min(seconds, 1e6)) + _ORPHAN_SECONDS)  # A tick that was killed cannot stop it.
        line.send(_outcome_of(function, arguments))
        del arguments
        signal.alarm(0)


def _outcome_of(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    try:
        return function(*arguments)
    except (Unconvertible, NotYet) as error:
        return error.with_traceback(None)
    except (ImportError, MemoryError, OSError) as error:
        return Failed(f"it is damaged, or its reader could not run ({type(error).__name__})")
    except Exception as error:  # noqa: BLE001 - other people's parsers meet other people's files here
        return Unconvertible(f"it is damaged, or its reader failed on it ({type(error).__name__})")
