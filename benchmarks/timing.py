"""Timing whole processes in a scratch home."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

VAULTPIPE = str(Path(sys.executable).with_name("vaultpipe"))

_INHERITED = ("PATH", "LANG", "HF_", "SSL_", "REQUESTS_", "OPENBLAS_")


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float = 0
    megabytes: float = 0
    finished: bool = True


class Shell:
    """Runs one program with a cleared environment, in a home of its own."""

    def __init__(self, program: str, home: Path, limit: float = 3600, **variables: str) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.program, self.home, self._limit = program, home, limit
        self.environment = {
            "HF_HOME": str(Path.home() / ".cache/huggingface"),
            **{key: value for key, value in os.environ.items() if key.startswith(_INHERITED)},
            "HOME": str(home),
            "TMPDIR": str(home),
            **variables,
        }
        self.output = ""

    def __call__(self, *arguments: str, stdin: str = "", codes: Sequence[int] = (0,)) -> Timing:
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as sink:
            source.write(stdin.encode())
            source.seek(0)
            started = time.perf_counter()
            streams = {"stdin": source, "stdout": sink, "stderr": sink}
            command = [self.program, *arguments]
            process = subprocess.Popen(command, env=self.environment, cwd=self.home, start_new_session=True, **streams)
            watchdog = threading.Timer(self._limit, os.killpg, (process.pid, signal.SIGKILL))
            watchdog.start()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            watchdog.cancel()
            sink.seek(0)
            self.output = sink.read().decode(errors="replace")
        process.returncode = os.waitstatus_to_exitcode(status)
        finished = seconds < self._limit
        if finished and process.returncode not in codes:
            sys.exit(f"{' '.join(command)} exited {process.returncode}:\n{self.output}")
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Timing(seconds, usage.ru_utime + usage.ru_stime, peak, finished)


def median_of(repeats: int, measure: Callable[[int], Timing]) -> Timing:
    """`measure` gets the number of the repeat, so that each can have input of its own."""
    return sorted(measure(number) for number in range(repeats))[repeats // 2]
