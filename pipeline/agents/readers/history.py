"""What a reader gives: a conversation, the history that holds it, and why one may be left out."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, NoReturn

from pipeline.text.injected import without_injected
from pipeline.text.small_talk import is_courtesy

# The reasons that are somebody's choice. Any other may mean that an agent has changed its format.
SUBAGENT = "a subagent's work"
PRIVATE_CHAT = "a private chat from a messaging app"
SCHEDULED = "a scheduled job"
DUPLICATE = "a second copy of a conversation"
DELETED = "you deleted its digest"
EDITED = "you edited its digest between the markers"
BY_CHOICE = (SUBAGENT, PRIVATE_CHAT, SCHEDULED, DUPLICATE, DELETED, EDITED)

NO_PROMPT = "no typed prompt was found"
EMPTY = "closed before anything was said"


class Skipped(Exception):
    """A conversation that gets no digest. The message is the reason."""


class BadHistory(Exception):
    """A history that is damaged or in a form we do not know. The message is the reason."""


class Said(NamedTuple):
    text: str
    time: float | None


@dataclass
class Conversation:
    """Times are seconds since the epoch. Nothing here has been masked yet."""

    title: str = ""
    folder: str = ""
    project: str = ""
    """For one without a folder: the project that its export was dropped for."""
    started: float | None = None
    updated: float | None = None
    prompts: list[Said] = field(default_factory=list)
    reply: str = ""
    tagged_replies: list[Said] = field(default_factory=list)
    turn_start: int | None = None
    """How many of the tagged replies came before the last turn; None if its start was not seen."""
    rewound: "Conversation | None" = None
    """What the person took back. None of it is in the other fields."""
    edits: list[list[str]] = field(default_factory=list)
    """The files that each tool call changed."""
    tools: list[str] = field(default_factory=list)
    is_empty: bool = True
    """Whether it holds only bookkeeping, as opposed to something that we may have failed to understand."""
    _edit_of_call: dict[str, int] = field(default_factory=dict)

    @property
    def files(self) -> list[str]:
        return [name for names in self.edits for name in names]

    def branch(self, *, stood: bool) -> "Conversation":
        """Where a message belongs."""
        if stood:
            return self
        self.rewound = self.rewound or Conversation()
        return self.rewound

    def begin_turn(self) -> None:
        self.turn_start = len(self.tagged_replies)

    def add_edit(self, names: list[str], call: str | None = None) -> None:
        """Local models use one id for many calls, so a result belongs to the latest call with its id."""
        if call:
            self._edit_of_call[call] = len(self.edits)
        self.edits.append(names)

    def awaits_result(self, call: str | None) -> bool:
        return call in self._edit_of_call

    def correct_edit(self, call: str | None, names: list[str] | None) -> None:
        """What the call really changed, going by its result: nothing if it failed, None if it is as asked."""
        place = self._edit_of_call.pop(call or "", None)
        if place is not None and names is not None:
            self.edits[place] = names

    def note_time(self, value: object) -> float | None:
        time = seconds(value)
        if time is not None:
            if self.started is None or time < self.started:
                self.started = time
            if self.updated is None or time > self.updated:
                self.updated = time
        return time

    def add_prompt(self, text: str, time: object = None) -> None:
        if typed := without_injected(text):
            self.prompts.append(Said(typed, self.note_time(time)))

    def add_reply(self, text: str, time: object = None) -> bool:
        """Tells whether it said anything."""
        if not (text := without_injected(text)):
            return False
        if not (self.reply and self.prompts and is_courtesy(self.prompts[-1].text, text)):
            self.reply = text
        said = self.note_time(time)
        if "</" in text and "remember" in text.lower():
            self.tagged_replies.append(Said(text, said))
        return True


def seconds(value: object) -> float | None:
    """A time written as ISO text, seconds or milliseconds; None for anything else."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value).timestamp()
        except (ValueError, OverflowError):
            return None
    if not isinstance(value, (float, int)) or not 86_400 < value < 1e13:
        return None
    return value / 1000 if value > 1e10 else value


def typed_words(blocks: Iterable[str], not_typed: tuple[str, ...]) -> str:
    """The person's own, of a message's blocks. `not_typed` has the openings of those that the agent wrote."""
    return "\n\n".join([text for text in map(without_injected, blocks) if text and not text.startswith(not_typed)])


def element(name: str, text: str) -> str:
    """What stands between `<name>` and `</name>`."""
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()


class Stored(NamedTuple):
    """One conversation, not read yet. `stamp` changes whenever the conversation does."""

    id: str
    stamp: str
    read: Callable[[], Conversation]


class History(NamedTuple):
    """A file, folder or database of conversations. While `stamp` stays the same, none of them has changed."""

    location: str
    stamp: str
    sources: Callable[[], Iterable[Stored]]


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
    return History(location, stamp, lambda: [Stored(identifier, stamp, read)])


def refused(error: OSError) -> History:
    """A folder that cannot be listed must be reported, or it would pass for an empty one."""

    def fail() -> NoReturn:
        raise BadHistory(error.strerror)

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
