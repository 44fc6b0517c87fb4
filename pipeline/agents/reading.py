"""Reading conversations: in this process or, when there are many, ahead of their turn on a second core."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from pipeline.agents.digest import Gist, gist_of
from pipeline.agents.readers.history import History, Source

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

# With fewer, starting the helpers takes longer than it saves.
_WORTH_HELPERS = 100
_HELPERS = 2


class Reader:
    """Helpers only read. What they fail to deliver is read here, so they never change a result."""

    def __init__(self, changed: list[History]) -> None:
        self._pool: Executor | None = None
        self._ahead: dict[str, Future[Gist]] = {}
        singles = [history for history in changed if history.is_single]
        if len(singles) >= _WORTH_HELPERS:
            with suppress(OSError, RuntimeError):  # A sandbox may allow no processes or semaphores.
                self._pool = _start_helpers()
                self._ahead = {history.location: self._pool.submit(_read_single, history) for history in singles}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def gist(self, history: History, source: Source) -> Gist:
        future = self._ahead.pop(history.location, None)
        return future.result() if future and not future.exception() else gist_of(source.read())


def _read_single(history: History) -> Gist:
    (source,) = history.sources()
    return gist_of(source.read())


def _start_helpers() -> "Executor":
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # A fork would inherit the tick's lock and the open cache.
    return ProcessPoolExecutor(_HELPERS, get_context("spawn"), initializer=_follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""
    import signal
    from multiprocessing import parent_process
    from threading import Thread

    def exit_after_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=exit_after_parent, daemon=True).start()
