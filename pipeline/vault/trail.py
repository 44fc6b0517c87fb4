"""Where each note is and who put it there, replayed from the ledger."""

from dataclasses import dataclass
from typing import Literal

from pipeline.text.paths import name_of
from pipeline.vault.layout import INBOX, REVIEW, place_of
from pipeline.vault.ledger import Ledger, Record

By = Literal[
    "found",  # was there before the first tick
    "person",  # written or put there by hand
    "correction",  # moved there by hand from somewhere else
    "drop",  # waits in the Inbox
    "unreadable",  # in review, because nothing could be made of it
    "doubt",  # in review, because filing was not sure
    "instruction",  # front matter, a tag, a drop folder or a rule
    "agreement",  # the model and the learned router
    "model",
    "learned",
]

BY_HAND: tuple[By, ...] = ("found", "person", "correction")


@dataclass(slots=True)
class Whereabouts:
    id: str
    path: str
    digest: str
    by: By
    placement: Record
    """The record that put the note in its present place, with the `reason` and the time of arrival."""
    first_seen: str
    dated: str
    """The day it arrived or, for a note that was already there, the day it was last saved before that."""
    drop: Record | None = None
    """The record of the drop that it came from."""
    taken_from: tuple[str, ...] = ()
    """Places that a person took it out of."""
    gone: bool = False

    @property
    def attachments(self) -> list[str]:
        """The files that came with it, relative to its folder."""
        listed = self.drop.get("attachments", []) if self.drop else []
        return [item for item in listed if not item.startswith("/") and ".." not in item.split("/")]

    @property
    def reason(self) -> str:
        return str(self.placement.get("reason", ""))


class Trail:
    """Notes by id. A note's id is its `vp_id` or, lacking one, one that exists only in the ledger."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._replayed = 0
        self.notes: dict[str, Whereabouts] = {}
        """Every note ever seen, those that are gone included."""
        self.at: dict[str, Whereabouts] = {}
        """Present notes by path."""
        self.unfinished: dict[str, Record] = {}
        """Moves that were announced and not confirmed, by id."""
        self._put_back: dict[str, tuple[str, ...]] = {}

    def catch_up(self) -> "Trail":
        for record in self._ledger.records[self._replayed :]:
            match record["kind"]:
                case "at":
                    self._place(record, record["by"])
                case "drop" if record.get("id") and record["outcome"] in ("note", "review"):
                    self._arrive(record)
                case "drop" if record.get("id") in self.notes:
                    _add_to_drop(self.notes[record["id"]], record)
                case "moving":
                    self.unfinished[record["id"]] = record
                case "seen" if record["id"] in self.notes:
                    self._update(self.notes[record["id"]], record)
                case "gone" if record["id"] in self.notes:
                    self._leave(self.notes[record["id"]], record)
        self._replayed = len(self._ledger.records)
        return self

    def _place(self, record: Record, by: By) -> Whereabouts:
        self.unfinished.pop(record["id"], None)
        note = self.notes.get(record["id"])
        if note is None:
            dated = record.get("date") or record["at"][:10]
            note = Whereabouts(record["id"], record["path"], record.get("digest", ""), by, record, record["at"], dated)
            self.notes[note.id] = self.at[note.path] = note
            return note
        if by == "correction":
            arrived = place_of(record["path"])
            note.taken_from = tuple(place for place in _left_behind(note) if place != arrived)
        note.by, note.placement = by, record
        self._update(note, record)
        return note

    def _arrive(self, record: Record) -> None:
        note = self._place(record, "drop" if record["outcome"] == "note" else "unreadable")
        note.drop = record
        note.taken_from = self._put_back.pop(name_of(record.get("name", "")), ())

    def _update(self, note: Whereabouts, record: Record) -> None:
        self._vacate(note)
        note.path, note.digest, note.gone = record["path"], record.get("digest", note.digest), False
        self.at[note.path] = note

    def _leave(self, note: Whereabouts, record: Record) -> None:
        self._vacate(note)
        note.gone = True
        if record.get("put_back"):
            self._put_back[record["put_back"]] = _left_behind(note)

    def _vacate(self, note: Whereabouts) -> None:
        if self.at.get(note.path) is note:
            del self.at[note.path]


def _add_to_drop(note: Whereabouts, record: Record) -> None:
    """A later drop can bring a note more attachments, or new text from an external folder."""
    if record["outcome"] == "updated":
        note.digest = record.get("digest", note.digest)
    if record.get("attachments"):
        drop = note.drop or record
        note.drop = drop | {"attachments": list(dict.fromkeys([*drop.get("attachments", []), *record["attachments"]]))}


def _left_behind(note: Whereabouts) -> tuple[str, ...]:
    place = place_of(note.path)
    if place is None or place in (INBOX, REVIEW, *note.taken_from):
        return note.taken_from
    return (*note.taken_from, place)


def held_notes(ledger: Ledger) -> set[str]:
    """Paths that were in the Inbox before `init`. They stay put until the owner says to file them."""
    record = ledger.last("held")
    return set(record["paths"]) if record else set()


def release_held(ledger: Ledger) -> None:
    if held_notes(ledger):
        ledger.append("held", paths=[])
