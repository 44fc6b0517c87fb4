"""What the ledger's records add up to: where each note is, what became of each drop, and what was proposed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

from msgspec.structs import astuple, replace

from pipeline.text.paths import folder_of, name_of
from pipeline.vault.layout import Folders
from pipeline.vault.records import (
    BY_HAND,
    Accepted,
    Acted,
    Appended,
    Before,
    Block,
    By,
    Done,
    Dropped,
    Followed,
    Gone,
    Held,
    Kept,
    Listed,
    Moving,
    Placed,
    PrivateDrop,
    Proposal,
    Reading,
    Record,
    Rejected,
    Relinked,
    Reopened,
    Returning,
    Ruling,
    Seen,
    Shared,
    Tagged,
    Undone,
    Unsettled,
)

_MOST_FAULTS = 3


@dataclass(slots=True)
class Whereabouts:
    id: str
    path: str
    digest: str
    placement: Placed
    """What put the note in its present place, with the reason and the time of arrival."""
    first: Placed
    """The first that was known of it."""
    drop: Dropped | None = None
    """The drop that it came from."""
    taken_from: tuple[str, ...] = ()
    """Places that a person took it out of."""
    former_paths: tuple[str, ...] = ()
    since: int = 0
    """The `n` of the record that brought it to its present path, or said that it has gone."""
    gone: bool = False
    went_shared: bool = False
    origins: tuple[str, ...] = ()
    """Where it has lain or was meant to go since a person last shared it. It is private if any of those is."""
    kept: bool = False
    """Private whatever the settings say."""
    shared_as: str = ""
    """The path at which a person last shared it."""
    rewritten: str = ""
    """Its digest when we last put the text of a file into it, unless a person had edited it before that."""

    @property
    def by(self) -> By:
        return self.placement.by

    @property
    def dated(self) -> str:
        """The day of its drop or, for a note that was already there, the day it was last saved before that."""
        return self.first.date or self.first.at[:10]

    def as_now(self) -> Before:
        return Before(self.placement, self.taken_from, self.origins, self.kept, self.shared_as)

    @property
    def was_converted(self) -> bool:
        """From a PDF or a page. Version 0.1.0 did not say so in the note."""
        return bool(self.drop and self.drop.name.lower().endswith((".pdf", ".html", ".htm")))

    @property
    def attachments(self) -> list[str]:
        """The files that came with it, relative to its folder."""
        listed = self.drop.attachments if self.drop else []
        return [item for item in listed if not item.startswith("/") and ".." not in item.split("/")]


class View:
    """Replays each record once, so that it costs little to ask again after more were added."""

    def __init__(self) -> None:
        self._replayed = 0

    def caught_up(self, records: Sequence[Record]) -> Self:
        for record in records[self._replayed :]:
            self._take(record)
        self._replayed = len(records)
        return self

    def _take(self, record: Record) -> None:
        raise NotImplementedError


class Trail(View):
    """Notes by id. A note's id is its `vp_id` or, lacking one, one that exists only in the ledger."""

    def __init__(self, folders: Folders) -> None:
        super().__init__()
        self._folders = folders
        self.notes: dict[str, Whereabouts] = {}
        """Every note ever seen, those that are gone included."""
        self.at: dict[str, Whereabouts] = {}
        """Present notes by path."""
        self.unfinished: dict[str, Moving] = {}
        """Moves that were announced and not confirmed, by id."""
        self._unrepaired: dict[str, str] = {}
        self.held: set[str] = set()
        """Paths that were in the Inbox before `init`. They stay put until the owner says to file them."""
        self.private_drops: set[str] = set()
        """Waiting drops that were made from something private."""
        self._put_back: dict[str, Whereabouts] = {}
        self._returning: dict[str, Returning] = {}

    def same_writing(self, digest: str, other: str) -> bool:
        """Whether two digests are equal, or differ only through our repairs of links."""
        return self._unrepaired.get(digest, digest) == self._unrepaired.get(other, other)

    def is_as_left(self, note: Whereabouts, digest: str) -> bool:
        """Whether it is as it was placed or as we last wrote it, so that nobody has typed in it since."""
        return any(self.same_writing(digest, left) for left in (note.placement.digest, note.rewritten))

    def _take(self, record: Record) -> None:
        self._follow(record)
        if isinstance(record, Returning) or (self._returning and isinstance(record, (Placed, Seen))):
            self._return(record)
        if isinstance(record, Dropped) and record.name in self.private_drops and record.id in self.notes:
            self.private_drops.remove(record.name)
            self.notes[record.id].kept |= record.outcome != "duplicate"

    def _return(self, record: Returning | Placed | Seen) -> None:
        """The announcement and the move may come from two machines, and so in either order."""
        announced = record if isinstance(record, Returning) else self._returning.pop(record.id, None)
        if announced and (note := self.notes.get(record.id)):
            if note.path == announced.path and not note.gone:
                note.placement, note.taken_from, note.origins, note.kept, note.shared_as = astuple(announced.before)
            elif announced is record:
                self._returning[note.id] = announced

    def _follow(self, record: Record) -> None:
        match record:
            case Seen() if record.id in self.notes:
                self._update(self.notes[record.id], record)
            case Placed():
                self._place(record)
            case Dropped() if record.id and record.outcome in ("note", "review"):
                self._arrive(record)
            case Dropped() if record.id in self.notes:
                _add_to_drop(self.notes[record.id], record)
            case Moving():
                self.unfinished[record.id] = record
            case Gone() if record.id in self.notes:
                self._leave(self.notes[record.id], record)
            case Kept() | Tagged() | Shared() if record.id in self.notes:
                self._judge(self.notes[record.id], record)
            case PrivateDrop():
                self.private_drops.add(record.name)
            case Held():
                self.held = set(record.paths)
            case Relinked():
                self._unrepaired[record.after] = self._unrepaired.get(record.before, record.before)

    def _judge(self, note: Whereabouts, record: Kept | Tagged | Shared) -> None:
        match record:
            case Kept():
                note.kept = record.private
            case Tagged():
                self._mean_for(note, record.project)
            case Shared():
                _release(note, record.path)

    def _mean_for(self, note: Whereabouts, project: str) -> None:
        note.origins += tuple(f"{home}/.md" for home in self._folders.homes_of(project))

    def _place(self, record: Placed) -> Whereabouts:
        self.unfinished.pop(record.id, None)
        note = self.notes.get(record.id)
        if note is None:
            note = Whereabouts(record.id, record.path, record.digest, record, record, since=record.n)
            self.notes[note.id] = self.at[note.path] = note
            return note
        if record.by == "correction":
            arrived = self._folders.place_once(record.path) or folder_of(record.path)
            note.taken_from = tuple(place for place in self._left_behind(note) if place != arrived)
        is_settled = self._folders.place_once(record.path) and not self._folders.is_waiting(record.path)
        if record.by in BY_HAND and is_settled and self._folders.is_waiting(note.path):
            _release(note, record.path)
        note.placement = record
        self._update(note, record)
        return note

    def _arrive(self, drop: Dropped) -> None:
        by: By = "drop" if drop.outcome == "note" else "unreadable"
        placed = Placed(drop.id, drop.path, by, drop.digest, drop.reason, date=drop.date, n=drop.n, at=drop.at)
        note = self._place(placed)
        note.drop = drop
        note.taken_from, note.shared_as = (), ""
        if meant_for := drop.project or self._folders.dropped_for(drop.name):
            self._mean_for(note, meant_for)
        note.origins += (drop.name,) if by == "unreadable" else ()  # Such a file gets no mark in its front matter.
        if before := self._put_back.pop(name_of(drop.name), None):
            note.taken_from, note.kept = self._left_behind(before), before.kept
            note.origins += (*before.origins, before.path)

    def _update(self, note: Whereabouts, record: Placed | Seen) -> None:
        self._vacate(note)
        if record.path != note.path:
            note.former_paths, note.since = (*note.former_paths, note.path), record.n
            # A note that is private by its name in the Inbox is marked so in its front matter.
            if record.path != note.shared_as and not self._folders.is_waiting(note.path):
                note.origins += (note.path,)
        note.path, note.digest, note.gone = record.path, record.digest or note.digest, False
        self.at[note.path] = note

    def _leave(self, note: Whereabouts, record: Gone) -> None:
        self._vacate(note)
        note.gone, note.went_shared, note.since = True, record.shared, record.n
        if record.put_back:
            self._put_back[record.put_back] = copy(note)

    def _vacate(self, note: Whereabouts) -> None:
        if self.at.get(note.path) is note:
            del self.at[note.path]

    def _left_behind(self, note: Whereabouts) -> tuple[str, ...]:
        place = self._folders.place_once(note.path) or folder_of(note.path)  # A rule can name any folder.
        if place in ("", self._folders.inbox, self._folders.review, *note.taken_from):
            return note.taken_from
        return (*note.taken_from, place)


def _release(note: Whereabouts, path: str) -> None:
    note.origins, note.kept, note.shared_as = (), False, path


def _add_to_drop(note: Whereabouts, record: Dropped) -> None:
    """A later drop can bring a note more attachments, or new text from an external folder."""
    if record.outcome == "updated":
        note.digest, note.rewritten = record.digest or note.digest, record.digest
    if record.attachments:
        drop = note.drop or record
        note.drop = replace(drop, attachments=list(dict.fromkeys([*drop.attachments, *record.attachments])))


class Drops(View):
    """Each list is oldest first."""

    def __init__(self) -> None:
        super().__init__()
        self.by_name: defaultdict[str, list[Dropped]] = defaultdict(list)
        """By where the file was dropped."""
        self.by_original: defaultdict[str, list[Dropped]] = defaultdict(list)
        self.by_note: defaultdict[str, list[Dropped]] = defaultdict(list)
        self.refused: dict[str, Dropped] = {}
        """Files of which no note could be made, by their path in review."""
        self.exports: dict[str, Dropped] = {}
        """Chat exports, by the key under which each is `Digested`."""
        self.unread: dict[str, dict[str, str]] = {}
        """By note id, as `Dropped.unread`."""

    def latest(self, name: str) -> Dropped | None:
        return self.by_name[name][-1] if self.by_name.get(name) else None

    def _take(self, record: Record) -> None:
        if isinstance(record, Dropped):
            self.by_name[record.name].append(record)
            self.by_original[record.original].append(record)
            self.by_note[record.id].append(record)
            if record.outcome == "review" and not record.id:
                self.refused[record.path] = record
            if record.export:
                self.exports[f"{record.original} {record.stamp}"] = record
            if record.unread:
                self.unread[record.id] = record.unread
            elif record.outcome in ("note", "updated"):
                self.unread.pop(record.id, None)


class Readings(View):
    def __init__(self) -> None:
        super().__init__()
        self.by_note: dict[str, Reading] = {}
        """The latest reading of each note, by its id, oldest first."""
        self.retries: set[str] = set()
        """Notes on which the model failed, and not often, before it answered well on another."""
        self._faults: Counter[str] = Counter()

    def _take(self, record: Record) -> None:
        if isinstance(record, Reading):
            self.by_note.pop(record.id, None)
            self.by_note[record.id] = record
            if record.fault:
                self._faults[record.id] += 1
                self.retries.discard(record.id)
            else:
                del self._faults[record.id]
                self.retries = {note for note, faults in self._faults.items() if faults < _MOST_FAULTS}


class Finished(View):
    def __init__(self) -> None:
        super().__init__()
        self.by_id: dict[str, Done] = {}
        """The tasks that a person has finished and not reopened, oldest first."""
        self.listed: dict[str, Listed] = {}

    def _take(self, record: Record) -> None:
        if isinstance(record, Listed):
            self.listed[record.owner] = record
        elif isinstance(record, Done):
            self.by_id.setdefault(record.id, record)
        elif isinstance(record, Reopened):
            self.by_id.pop(record.id, None)


class Acts(View):
    def __init__(self) -> None:
        super().__init__()
        self.standing: list[Acted] = []
        """Those that have not been undone, oldest first."""
        self.turns: Counter[str] = Counter()
        """By id, how often anything was done or undone. A gesture that was offered at an earlier count is stale."""

    def last_on(self, id: str) -> Acted | None:
        return next((act for act in reversed(self.standing) if act.id == id), None)

    def _take(self, record: Record) -> None:
        if isinstance(record, Acted):
            self.standing.append(record)
            self.turns[record.id] += 1
        elif isinstance(record, Undone):
            last = self.last_on(record.id)
            self.standing = [act for act in self.standing if act is not last]
            self.turns[record.id] += 1


class Proposals(View):
    def __init__(self) -> None:
        super().__init__()
        self.by_id: dict[str, Proposal] = {}
        self.rulings: dict[str, Accepted | Rejected] = {}
        self.followed: dict[str, Followed] = {}
        self.last_read: dict[str, Block] = {}
        """By note id, the latest block that read it."""
        self.read_for: set[tuple[str, str]] = set()
        """Each project's name with the id of each note that was read for it."""
        self.unappended: dict[str, Block | Ruling] = {}
        """What is not yet in its SUGGESTIONS.md, by entry."""
        self._appended: set[str] = set()

    @property
    def rejected(self) -> set[str]:
        return {id for id, ruling in self.rulings.items() if isinstance(ruling, Rejected)}

    def _take(self, record: Record) -> None:
        if not isinstance(record, (Block, Ruling, Appended)):
            return
        if isinstance(record, Block):
            self.by_id.update((proposal.id, proposal) for proposal in record.proposals)
            self.last_read.update(dict.fromkeys(record.notes, record))
            self.read_for.update((record.project, note) for note in record.notes)
        elif isinstance(record, (Accepted, Rejected)):
            self.rulings[record.id] = record
        elif isinstance(record, Unsettled):
            self.rulings.pop(record.id, None)
        elif isinstance(record, Followed):
            self.followed[record.id] = record
        elif isinstance(record, Appended):
            self._appended.add(record.entry)
            self.unappended.pop(record.entry, None)
        if isinstance(record, (Block, Ruling)) and record.entry not in self._appended:
            self.unappended[record.entry] = record
