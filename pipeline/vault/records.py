"""Each kind of record in the ledger. docs/reference/vault-format.md describes them as they are written.

A field that has its default is left out of the file.
"""

from datetime import datetime
from typing import Literal

from msgspec import Struct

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
GUESSES: tuple[By, ...] = ("agreement", "model", "learned")
Confidence = Literal["sure", "likely", "guess"]
DropOutcome = Literal["note", "duplicate", "review", "retry", "updated", "attached", "archived"]
Verb = Literal["done", "accept", "reject", "move", "discard"]
PassageKind = Literal["blocker", "decision", "task"]
Relation = Literal["contradicts", "unblocks", "done", "touches", "new", "trim"]
"""What a proposal does to STATE.md, the most pressing first."""


class Record(Struct, tag_field="kind", kw_only=True, omit_defaults=True):
    """The ledger fills these in. By itself it stands for a record of a kind that this version does not know."""

    v: int = 0
    n: int = 0
    """Its place in the order."""
    at: str = ""
    machine: str = ""
    inbox: str = "Inbox"
    """The inbox's name when this was written. Paths under it are read as under today's."""

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.at)


class Filer(Record, tag="filer"):
    """This machine files from now on."""

    name: str


class Held(Record, tag="held"):
    """These were in the Inbox before `init`, and stay put. An empty list releases them."""

    paths: list[str]
    stamps: list[str] = []
    """For each path, what tells its file after a rename."""


class Started(Record, tag="started"):
    """The first tick has listed the notes that it found."""


class Move(Struct, array_like=True, frozen=True, gc=False):
    """What vaultpipe did with one file: links that led to `source` are to lead to `target`."""

    source: str
    target: str
    is_new: bool = True
    """False if the target was there already."""


class Dropped(Record, tag="drop"):
    """What became of a drop. There is one for each note that it made."""

    name: str
    """Where it was dropped."""
    outcome: DropOutcome
    stamp: str = ""
    """Tells this very file from a later one of its name."""
    original: str = ""
    id: str = ""
    path: str = ""
    digest: str = ""
    reason: str = ""
    project: str = ""
    """The one whose drop folder it was in."""
    file_as: str = ""
    """The name and subfolder that links expect, where the Inbox could not give them."""
    attachments: list[str] = []
    enclosed: dict[str, str] = {}
    """The archived original of each file that was taken along, by where that was dropped."""
    awaits: list[str] = []
    link: str = ""
    more: bool = False
    """Other links of the same drop are still to come."""
    tries: int = 0
    wait_minutes: int = 0
    blocked: bool = False
    date: str = ""
    """The drop's day: the one that it states, else the one on which it was last saved. Empty from version 0.1.0."""
    content: str = ""
    """Equal for the same content in any format, where `digest` does not tell that."""
    unread: dict[str, str] | None = None
    """The note's attachments whose text it lacks, each with what its reader could do when it was tried, if it was."""
    export: str = ""
    """The chat service whose conversations it holds."""
    filled: str = ""
    """This was no drop, but a try at that one of them."""
    moves: tuple[Move, ...] = ()


class Placement(Record):
    id: str
    path: str
    by: By
    digest: str = ""
    reason: str = ""
    candidates: list[str] = []
    similar: list[str] = []
    date: str = ""
    """The day on which the note had last been saved when it was first seen."""
    sure: str = ""
    """The place that the learned router was sure of, when the note went to review all the same."""
    extracted: bool = False
    """Its summary is not the model's."""
    answered: bool | None = None
    """Whether the model's reply was of use. None if it was not asked."""
    moves: tuple[Move, ...] = ()
    """Of the note and its attachments. Empty if a person moved it."""


class Moving(Placement, tag="moving"):
    """A note is about to be moved."""


class Placed(Placement, tag="at"):
    """A note is in this place, and why."""


class Seen(Record, tag="seen"):
    """A note was renamed or edited within its place."""

    id: str
    path: str
    digest: str


class Gone(Record, tag="gone"):
    id: str
    put_back: str = ""
    """Its name among the drops, if that is where it went."""
    shared: bool = False
    """It is known not to have been private when it went. Otherwise what quotes it is kept back."""


class Kept(Record, tag="kept"):
    """A note is private wherever it lies, whatever the settings say. Or a pattern covers it again, and decides."""

    id: str
    private: bool


class Tagged(Record, tag="tagged"):
    """While it waited, a note named a private project. It is as private as that project, wherever it is filed."""

    id: str
    project: str


class PrivateDrop(Record, tag="private-drop"):
    """What is about to be dropped under this name was made from something private."""

    name: str


class Shared(Record, tag="shared"):
    """A person has shared a note that was private for where it came from."""

    id: str
    path: str


class Moved(Record, tag="moved"):
    """These files are about to be moved, at a person's word."""

    moves: tuple[Move, ...]


class Before(Struct, frozen=True, omit_defaults=True):
    """What was known of a note before a person moved it."""

    placement: Placed
    taken_from: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    kept: bool = False
    shared_as: str = ""


class Returning(Record, tag="returning"):
    """A note is about to be put back. Once it is at this path, it is as it was before."""

    id: str
    path: str
    before: Before


class Acted(Record, tag="acted"):
    """Something that a person did, with what it takes to undo it."""

    verb: Verb
    id: str
    """Of the task, the proposal, the replacement of a fact or the note."""
    was: str = ""
    """The file's path, the proposal's earlier verdict, or the ids of the older and the newer fact."""
    moves: tuple[Move, ...] = ()
    """Where the files went. The note comes last."""
    before: Before | None = None


class Undone(Record, tag="undone"):
    """The last act on this task, proposal or note is taken back."""

    id: str


class Traced(Record, tag="traced"):
    """The links that this machine's moves bear on have been found."""

    due: dict[str, dict[str, str]] = {}
    """Those still to be repaired: by the file that holds them, each target as written with the file that it means."""


class Relinked(Record, tag="relinked"):
    """A file's links are about to be repaired, which changes its digest and is no edit."""

    path: str
    before: str
    after: str
    original: str


class Misled(Record, tag="misled"):
    """These links no longer lead to the files that they mean, and cannot be repaired."""

    path: str
    meant: dict[str, str]


class ModelUsed(Record, tag="model"):
    name: str


class Slow(Record, tag="slow"):
    """The model did not read a note in time."""

    model: str


class Checked(Record, tag="checked"):
    """From version 0.1.0, and of no use now. A file with a kind that is not known is slower to read."""


class Part(Struct, frozen=True, omit_defaults=True):
    """The passage of a note that concerns another project, by its first and its last words."""

    place: str
    quote: str
    until: str = ""


class ToDo(Struct, frozen=True, omit_defaults=True):
    """Something that a note's writer has to do, and by when, in their words."""

    quote: str
    when: str = ""
    when_in_english: str = ""


MOST_TASKS = 8
"""Of one reading."""


class Reading(Record, tag="reading"):
    """A model's checked reply on one note. Each quotation was found in it."""

    id: str
    digest: str
    model: str
    place: str = ""
    """Empty if it found that nothing fits."""
    confidence: Confidence = "guess"
    quote: str = ""
    summary: str = ""
    themes: list[str] = []
    others: list[Part] = []
    tasks: list[ToDo] = []
    invented: int = 0
    """How many more tasks it claimed, in words that the note does not have."""
    fault: str = ""
    """Why the reply was of no use, if it was not."""
    chances: dict[str, float] = {}
    """The router's view at the time: the likeliest projects, the model's choice, and under "" none of them."""
    among: str = ""
    """Differs once there are other projects to choose from."""
    unseen: list[str] = []
    """Those in `chances` of which the model was told only the name."""

    @property
    def choice(self) -> str:
        """Its answer, as a key of `chances`."""
        return self.place if self.place in self.chances else ""

    def projects_with(self, home: str | None) -> list[str]:
        """The folders of the projects that the note is about, if they are several and its home is one, or open."""
        chosen = [self.place] * bool(self.choice or (home and self.place == home))
        places = list(dict.fromkeys([*chosen, *(part.place for part in self.others)]))
        return places if len(places) > 1 and home in (None, *places) else []


class KnownTask(Struct, array_like=True, frozen=True):
    key: str
    words: str
    when: str
    added: str
    """The day of the edit that added it. Empty if it came with the note."""


class Listed(Record, tag="tasks"):
    """The tasks that a note has, whenever they have changed."""

    owner: str
    """The note's id or, lacking one, its path."""
    digest: str
    tasks: list[KnownTask]


class Done(Record, tag="done"):
    """A person has finished a task. Its note stays as it is."""

    id: str
    key: str
    text: str
    source: str
    project: str = ""
    note: str = ""
    """The id of the note, by which it can be found after a move. Empty for a STATE.md."""


class Reopened(Record, tag="reopened"):
    id: str


class Considered(Record, tag="considered"):
    """The notes in review were weighed against this state of the projects."""

    basis: str
    projects: dict[str, str]
    precision: float = 0.95


class Described(Record, tag="described"):
    """From version 0.1.0: the model has summarised a note that was filed without it."""

    id: str


class TelegramSwitched(Record, tag="telegram"):
    on: bool


class Quote(Struct, frozen=True):
    """A note's own words, masked and on one line."""

    text: str
    note: str
    """The note's id, by which it can be found after a move."""
    path: str
    title: str


class Proposal(Struct, frozen=True, omit_defaults=True):
    relation: Relation
    bearing: str
    """The relation in words, with the STATE.md item."""
    quotes: tuple[Quote, ...]
    item: str = ""
    title: str = ""
    """What to do. An extracted item has none: its quotation speaks for itself."""
    why: str = ""
    kind: PassageKind | None = None
    """What an extracted passage records."""
    id: str = ""
    text: str = ""
    """One line that can stand alone. Like the id, it is set as the proposal is recorded."""

    @property
    def topic(self) -> str:
        """What a draft is named for: never the decision that the proposal would overturn."""
        return self.title or (self.item if self.relation != "contradicts" else "") or self.quotes[0].text


class NoteRead(Struct):
    path: str
    title: str
    since: str
    about: str


class Block(Record, tag="block"):
    """Proposals that are to be appended to a project's log."""

    entry: str
    project: str
    path: str
    by: str
    """The model's name, or empty."""
    notes: list[str]
    proposals: list[Proposal]
    read: list[NoteRead]
    remarks: list[str]


class Ruling(Record):
    """What became of a proposal, which is to be appended to a project's log."""

    id: str
    entry: str
    project: str
    path: str
    reason: str = ""


class Rejected(Ruling, tag="rejected"):
    pass


class Accepted(Ruling, tag="accepted"):
    pass


class Unsettled(Ruling, tag="unsettled"):
    """It is open again."""


class Followed(Ruling, tag="followed"):
    """It has gone with its notes to this project."""


class Appended(Record, tag="appended"):
    """That block or ruling is now in SUGGESTIONS.md."""

    entry: str


class Unanswered(Record, tag="unanswered"):
    """The model gave no usable proposals on one tick."""

    project: str
    reason: str


class Upkeep(Record, tag="upkeep"):
    """A week's themes and trim were done."""

    key: str


class Handled(Record):
    """These things are never taken again, even if what was made of them has been deleted."""

    keys: list[str]


class Imported(Handled, tag="imported"):
    """Conversations."""


class Backfilled(Handled, tag="backfilled"):
    """Remember tags."""


class Digested(Handled, tag="digested"):
    """Dropped chat exports."""


class Offered(Handled, tag="offered"):
    """The agents' own memories."""


class Mined(Handled, tag="mined"):
    """Digests."""


class Noticed(Handled, tag="noticed"):
    """Digests of the decisions, stuck items and ticked items that are new in the STATE.md files."""


class Compared(Record, tag="compared"):
    """The model has read a fact beside its nearest older ones."""

    key: str
    """The fact's id, and when it was said."""
    id: str
    older: tuple[str, ...] = ()
    outdated: tuple[str, ...] = ()


class Carded(Record, tag="card"):
    """A repository has had its stub card."""

    project: str


AnyRecord = (
    Filer | Held | Started | Dropped | Moving | Placed | Seen | Gone | Kept | PrivateDrop | Tagged | Shared
    | Moved | Traced | Relinked | Misled
    | ModelUsed | Slow | Checked | Reading | Considered | Described | TelegramSwitched
    | Listed | Done | Reopened
    | Acted | Undone | Returning | Noticed
    | Block | Rejected | Accepted | Unsettled | Followed | Appended | Unanswered | Upkeep
    | Imported | Backfilled | Digested | Offered | Mined | Carded | Compared
)  # fmt: skip
