"""Where conversations are kept, and how to tell cheaply that they have not changed."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

from pipeline.agents.readers.conversation import Conversation, Unreadable


class Source(NamedTuple):
    """One conversation, not read yet. `stamp` changes whenever the conversation does."""

    id: str
    stamp: str
    read: Callable[[], Conversation]


class History(NamedTuple):
    """A file, folder or database of conversations. While `stamp` stays the same, none of them has changed."""

    location: str
    stamp: str
    sources: Callable[[], Iterable[Source]]
    is_single: bool = False
    """Whether it is one conversation, which another process can read just as well."""


def file_stamp(*paths: str | os.PathLike[str]) -> str:
    """The size and time of each file. An empty one counts as absent: merely reading a database can leave one."""
    stamps = []
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        if status.st_size:
            stamps.append(f"{status.st_size}@{status.st_mtime_ns}")
    return " ".join(stamps)


def single(location: str, identifier: str, stamp: str, read: Callable[[], Conversation]) -> History:
    """The history of an agent that keeps each conversation in a file of its own."""
    return History(location, stamp, partial(list, [Source(identifier, stamp, read)]), is_single=True)


def refused(error: OSError) -> History:
    """A folder that cannot be listed must be reported, or it would pass for an empty one."""

    def fail() -> NoReturn:
        raise Unreadable(error.strerror)

    return History(str(error.filename), "refused", fail)


def walk(top: Path, errors: list[OSError], depth: int) -> Iterator[tuple[str, str]]:
    """The folder and name of each file, down to `depth` folders below `top`. A missing `top` is no error."""
    try:
        entries = sorted(os.scandir(top), key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        errors.append(error)
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if not entry.is_dir():
            yield str(top), entry.name
        elif depth > 0:
            yield from walk(top / entry.name, errors, depth - 1)
