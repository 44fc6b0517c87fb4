"""What the YouTube and web clients share: how a failure is described, and an overall time limit."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")

# How many tries a failure deserves.
PERMANENT = 1
DOUBTFUL = 3
TEMPORARY = 8


class FetchFailed(Exception):
    """Why something could not be fetched. `blocked` means that the service wants no requests for hours."""

    def __init__(self, reason: str, tries: int, *, blocked: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.tries = tries
        self.blocked = blocked


def within(seconds: float, work: Callable[[], T]) -> T:
    """The result of `work`, or TimeoutError.

    Libraries limit each wait on a socket, not the whole: a slow resolver or a reply that trickles in would outlast
    them. The thread is a daemon, unlike an executor's, so that abandoned work cannot keep the process alive.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return outcome.result(seconds)
