"""Making the n-th file operation of some work go wrong, as a full disk, a read-only folder or a kill would."""

import errno
import os
import random
import shutil
import signal
from contextlib import contextmanager
from itertools import count

import pytest

from pipeline.vault.errors import VaultError

# Every change that the program makes to a folder goes through one of these.
OPERATIONS = ("open", "fsync", "link", "rename", "replace", "unlink", "mkdir", "rmdir")
FAULTS = ("one error", "disk stays full", "kill")


class Injector:
    def __init__(self, nth, fault):
        self.nth, self.fault, self.calls = nth, fault, 0

    def wrap(self, name, real):
        def operation(*arguments, **options):
            if name == "open" and not arguments[1] & os.O_CREAT:
                return real(*arguments, **options)
            self.calls += 1
            if self.calls == self.nth and self.fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.calls == self.nth and self.fault == "one error":
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            if self.calls >= self.nth and self.fault == "disk stays full" and name not in ("unlink", "rmdir"):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*arguments, **options)

        return operation


def attempt(work, nth, fault):
    """Do the work with a fault at its n-th operation. Tells whether it got that far."""
    injector = Injector(nth, fault)
    if fault == "kill":
        return _killed(work, injector)
    with _injected(injector):
        try:
            work()
        except (OSError, VaultError):
            assert injector.calls >= nth
    return injector.calls >= nth


def _killed(work, injector):
    child = os.fork()
    if child == 0:
        code = 1
        try:
            with _injected(injector):
                work()
            code = 0
        finally:
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


@contextmanager
def _injected(injector):
    with pytest.MonkeyPatch.context() as patch:
        for name in OPERATIONS:
            patch.setattr(os, name, injector.wrap(name, getattr(os, name)))
        yield


def each_failure(folder, work, fault, one_in=1):
    """Fail each operation of the work in turn, from the same starting state of `folder`, and yield after each.

    `one_in` makes it a sample: of each run of that many operations one fails, the same one every time.
    """
    chance, failed = random.Random(fault), 0
    start = folder.with_name(f"{folder.name}-start")
    shutil.copytree(folder, start, symlinks=True)
    for first in count(1, one_in):
        nth = first + chance.randrange(one_in)
        if not attempt(work, nth, fault):
            break
        failed += 1
        yield nth
        shutil.rmtree(folder)
        shutil.copytree(start, folder, symlinks=True)
    assert failed >= 3, "the work should have written something"
    print(f"{fault}: {failed} operations failed in turn")


def sampled(one_in):
    """Gives a test `one_in` for `each_failure`: this number in `make test`, and 1 in `make sweep`."""
    return pytest.mark.parametrize(
        "one_in", [pytest.param(one_in, id="sample"), pytest.param(1, id="all", marks=pytest.mark.sweep)]
    )
