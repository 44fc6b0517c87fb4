"""Decide what becomes of a drop, from what was read of it and a preview of the vault.

Each `for_` function returns a `Plan` or a reason to `Wait`. None of them writes, claims a name or reports.
"""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pipeline.normalize.attachments import AttachedFile, Parcel, Strays, text_with, usable_name
from pipeline.normalize.comments import WITH
from pipeline.normalize.duplicates import content_key, first_id, twin_of
from pipeline.normalize.garbled import mended_by
from pipeline.normalize.kinds import first_words, with_recordings
from pipeline.normalize.names import UNTITLED, bare, is_numbered_like, label_of
from pipeline.normalize.preview import Preview
from pipeline.normalize.scan import Drop, is_copy_of, is_note, leaves_room
from pipeline.normalize.versions import earlier_version, last_saved_as
from pipeline.text.dates import time_saved
from pipeline.text.encoding import decode, encode, fingerprint
from pipeline.text.frontmatter import ADDED, Note, Value
from pipeline.text.gist import date_of, gist_of, title_of
from pipeline.text.markup import property_text
from pipeline.text.paths import dated_name, fold, folder_of, is_markdown, linkable_name, name_of, told_apart, unmarked
from pipeline.text.splice import spliced
from pipeline.vault import layout
from pipeline.vault.inbox import is_unnamed
from pipeline.vault.records import Dropped
from pipeline.vault.tick import drop_trouble
from pipeline.vault.views import Whereabouts

Problem = tuple[str, str]
"""The key and the message for `Tick.problem`."""

_EMPTY_FOR_SECONDS = 24 * 3600
_BLANK = "\0 \t\r\n\v\f"


class Write(NamedTuple):
    path: str
    content: bytes
    expected: bytes | None = None
    """What the file holds now, if it exists."""


@dataclass(frozen=True, eq=False)
class Plan:
    drop: Drop
    data: bytes | None
    """None for a file too large to read, which `moves_to` review without a copy."""
    record: Dropped | None = None
    """None if the ledger knows it already. Committing adds the drop's stamp and project, and its originals."""
    note: Write | None = None
    beside: Mapping[str, bytes] = field(default_factory=dict)
    """Files to create by path, unless they are there already."""
    enclosed: Mapping[Drop, bytes] = field(default_factory=dict)
    """Files that are taken along with the drop."""
    replaces: Mapping[str, bytes] = field(default_factory=dict)
    """Files to remove by path, if they still hold these bytes."""
    joins: str = ""
    """The note that it counts on being there, which an earlier plan of the batch may have yet to write."""
    moves_to: str = ""
    problem: Problem | None = None
    saved_ns: Mapping[str, int] = field(default_factory=dict)
    """For those `beside` it that are drops in their turn, out of a zip: when each was last saved."""
    drops_privately: bool = False

    @property
    def makes(self) -> str:
        """The note that it writes, or records as new."""
        if self.note:
            return self.note.path
        return self.record.path if self.record and self.record.outcome == "note" else ""

    @property
    def finishes(self) -> bool:
        """Whether the drop is removed after it. The plan for one of a drop's links leaves the drop."""
        return not (self.record and (self.record.link or self.record.outcome == "retry"))


class Wait(NamedTuple):
    drop: Drop
    reason: str
    """Empty if it is not worth saying."""
    problem: Problem | None = None


def stuck(drop: Drop, reason: str) -> Problem:
    return drop_trouble(drop.path), f"{drop.path} waits: {reason}"


def for_later(preview: Preview, drop: Drop, data: bytes, reason: str) -> Plan | Wait:
    """Its reader goes on at the next tick. The record is what `status` shows, and what keeps an alarm away."""
    if any(record.reason == reason for record in preview.progress(drop)[-1:]):
        return Wait(drop, reason)
    return Plan(drop, data, Dropped(drop.path, "retry", reason=reason))


def for_note(preview: Preview, parcel: Parcel, tried: str = "") -> Plan | Wait:
    """A note with its attachments, unless the vault has that note already. `tried` is for `Dropped.unread`."""
    drop, data, converted = parcel.drop, parcel.data, parcel.converted
    if made := _note_made_of(preview, drop, data):
        return Plan(drop, data, joins=made)
    written = Note(converted.text())
    when = time_of(preview, drop, written)
    day = when.date().isoformat()
    if earlier := earlier_version(preview, parcel, written) or mended_by(preview, parcel, written):
        return _for_update(preview, parcel, written, earlier, day, tried)
    inbox = preview.vault.folders.inbox
    attachments, beside = arranged(preview, parcel.attachments, inbox)
    unstamped = Note(text_with(converted, attachments))
    name, title = note_name(unmarked(drop.name, data), unstamped, converted.title, when)
    note_id, unrecorded = _identify(preview, drop, unstamped, name)
    if not unrecorded and (twin := twin_of(preview, parcel, written, name, day)):
        return _for_duplicate(preview, parcel, twin, day)
    added: dict[str, Value] = {"title": title} if title else {}
    if converted.kind == "file":
        added = {"date": when.date(), "summary": property_text(f"Not read: {converted.missing}")}
    note = stamped(preview, drop, unstamped.with_fields(added), note_id, converted.missing)
    if isinstance(note, Wait):
        return note
    content = _bytes_of(parcel, note.text)
    if not leaves_room(content):
        return for_review(preview, drop, data, f"as a note it would pass {layout.SIZE_LIMIT}; split it")
    in_place = drop.path == f"{inbox}/{name}"  # A note that was typed in the Inbox gets its id where it is.
    path = unrecorded or (drop.path if in_place else preview.free_path(inbox, name))
    write = None if unrecorded else Write(path, content, data if in_place else None)
    # The Inbox is one flat folder, so it cannot always give a note the path that links expect.
    wanted = posixpath.join(parcel.folder, name)
    record = Dropped(
        drop.path,
        "note",
        id=note_id,
        path=path,
        digest=note.digest,
        reason=_beside_namesake(preview, drop) if name == drop.name else converted.missing,
        file_as="" if converted.title or wanted == name_of(path) else wanted,
        attachments=paths_of(attachments),
        awaits=parcel.awaits,
        date=day,
        content=content_key(parcel, written),
        unread=_unread(parcel, attachments, tried),
    )
    return Plan(drop, data, record, write, beside, parcel.enclosed)


def _unread(parcel: Parcel, attachments: Sequence[AttachedFile], tried: str) -> dict[str, str] | None:
    """The files whose text is to be added to the note. A note that a person wrote with its files in it gets none."""
    converted = parcel.converted
    if converted.missing and converted.document:
        return {item.path: tried for item in attachments}
    if converted.title:
        return {item.path: "" for item in attachments if item.data in converted.files.values()} or None
    return {item.path: "" for item in commented_on(parcel, attachments) if item.source in parcel.enclosed} or None


def commented_on(parcel: Parcel, attachments: Sequence[AttachedFile]) -> list[AttachedFile]:
    named, is_comment = Note(parcel.converted.body).get_list(WITH), is_unnamed(parcel.drop.name)
    return [item for item in attachments if item.references and (is_comment or name_of(item.path) in named)]


def _beside_namesake(preview: Preview, drop: Drop) -> str:
    """What to tell a person who may have meant to save an earlier note again."""
    known = last_saved_as(preview, drop) if drop.origin == "inbox" else None
    if known is None or known.gone or not preview.is_other_file(known.path, drop):
        return ""
    return f"{known.path} had this name too and says something else, so both are kept"


def _note_made_of(preview: Preview, drop: Drop, data: bytes) -> str:
    """If a crash came between recording this very file and removing it: its note, whatever became of that since."""
    for record in preview.progress(drop) if drop.origin != "external" else ():
        known = preview.vault.trail.notes.get(record.id)
        is_live = known and not known.gone and preview.is_other_file(known.path, drop)
        if known and is_live and record.outcome != "review" and is_copy_of(record.original, data):
            return known.path
    return ""


def _identify(preview: Preview, drop: Drop, note: Note, name: str) -> tuple[str, str]:
    """An id that no other note has, and the note's path if a crash came between writing and recording it.

    A note of ours that is dropped again keeps its id, unless it is a copy of one that still has it.
    """
    note_id = note.id if re.fullmatch("[0-9a-f]{16}", note.id) else first_id(drop, note)
    labels = [label_of(name), label_of(f"{bare(name)} 2.md")]  # To find a note that cannot hold an id.
    while True:
        holders = preview.notes_like(drop, note_id)
        for path in holders if note.takes_fields else holders or preview.namesakes(drop, [note.digest], labels):
            is_named_so = note_id != note.id or is_numbered_like(path, name)
            if is_named_so and preview.is_unrecorded(path, note_id) and preview.note_at(path).digest == note.digest:
                return note_id, path
        if not holders and (note_id == note.id or note_id not in preview.vault.trail.notes):
            return note_id, ""
        note_id = fingerprint(f"{drop.path} {note.digest} {note_id}")


def _bytes_of(parcel: Parcel, text: str) -> bytes:
    """A note that was typed in the Inbox is the person's own file. Any other is made anew, in UTF-8."""
    is_typed = parcel.drop.origin == "inbox" and not parcel.converted.title
    return spliced(parcel.data, text) if is_typed else encode(text)


def _for_duplicate(preview: Preview, parcel: Parcel, twin: str, day: str) -> Plan:
    """The note is there already, but the files that came with this copy may not be."""
    added, beside = arranged(preview, [item for item in parcel.attachments if item.source], folder_of(twin))
    record = Dropped(
        parcel.drop.path,
        "duplicate",
        id=preview.id_at(twin),
        path=twin,
        reason=f"the same as {twin}",
        attachments=paths_of(added),
        awaits=parcel.awaits,
        date=day,
        # To drop a file again is to ask for another try.
        unread=dict.fromkeys(preview.vault.ledger.drops.unread.get(preview.id_at(twin), ()), "") or None,
    )
    return Plan(parcel.drop, parcel.data, record, beside=beside, enclosed=parcel.enclosed, joins=twin)


def _for_update(
    preview: Preview, parcel: Parcel, written: Note, earlier: Whereabouts, day: str, tried: str
) -> Plan | Wait:
    """The new version takes the place of the earlier one, wherever that was filed."""
    drop, path = parcel.drop, earlier.path
    stored = preview.read(path)
    current = Note.from_bytes(stored)
    attachments, beside = arranged(preview, parcel.attachments, folder_of(path))
    note = stamped(preview, drop, text_with(parcel.converted, attachments), earlier.id, parcel.converted.missing)
    if isinstance(note, Wait):
        return note
    content = _bytes_of(parcel, _filed_like(current, note))
    record = Dropped(
        drop.path,
        "updated",
        id=earlier.id,
        path=path,
        digest=note.digest,
        reason=path,
        attachments=paths_of(attachments),
        awaits=parcel.awaits,
        date=day,
        content=content_key(parcel, written),
        unread=_unread(parcel, attachments, tried),
    )
    write = Write(path, content, stored) if current.digest != note.digest or note.private > current.private else None
    return Plan(drop, parcel.data, record, write, beside, parcel.enclosed, joins=path)


def _filed_like(current: Note, note: Note) -> str:
    """The new text, with what we added to the old one brought up to date."""
    extracted: dict[str, Value] = {"title": current.get("title"), **gist_of(note).properties}
    fields = {key: value for key, value in extracted.items() if value and key in current.get_list(ADDED)}
    return note.with_fields(fields | ({"vp_private": True} if current.private else {}))


def for_stray(preview: Preview, strays: Strays, drop: Drop, data: bytes) -> Plan | None:
    """Send a file after the note that awaits it, or remove one that has gone with its note. None if it has none."""
    if is_note(drop.name):
        return None
    if strays.went_with_note(drop, data):
        return Plan(drop, data)
    awaited = strays.awaited.get(fold(drop.name))
    path, target = awaited or strays.transcript_of(drop)
    if not path or not data or preview.clashes(AttachedFile(target, data), folder_of(path)):
        return None
    write = None
    if not awaited:
        stored = preview.read(path)
        write = rewrite(path, stored, with_recordings(decode(stored), [target]))
    reason = f"it belongs to {path}"
    record = Dropped(drop.path, "attached", id=preview.id_at(path), path=path, reason=reason, attachments=[target])
    return Plan(drop, data, record, write, {f"{folder_of(path)}/{target}": data}, {drop: data}, joins=path)


def for_blank(preview: Preview, drop: Drop, data: bytes) -> Plan | Wait | None:
    """Editors and browsers make the file first and fill it later. None if it has content."""
    # Only the first few bytes can be a byte order mark, so nearly every file is spared the decoding.
    if data[4:].lstrip(_BLANK.encode()) or decode(data).strip(_BLANK):
        return None
    if drop.origin != "incoming":
        return Wait(drop, "")
    if preview.vault.now().timestamp() - drop.stamp[1] / 1e9 > _EMPTY_FOR_SECONDS:
        return for_review(preview, drop, data, "it is empty, and has been for a day")
    return Wait(drop, "it is empty so far")


def for_oversized(preview: Preview, drop: Drop) -> Plan | Wait:
    reason = f"it is larger than {layout.SIZE_LIMIT}"
    if drop.origin == "external":
        return Wait(drop, reason, stuck(drop, reason))
    return for_review(preview, drop, None, reason)


def for_review(preview: Preview, drop: Drop, data: bytes | None, reason: str) -> Plan:
    """Put a file in review as it is."""
    review, name = preview.vault.folders.review, usable_name(unmarked(drop.name, data or b""))
    is_there = data is not None and preview.holds(f"{review}/{name}", data)
    path = f"{review}/{name}" if is_there else preview.free_path(review, name)
    note_id = digest = ""
    if data is not None and is_markdown(path):
        note_id, digest = fingerprint(f"{path} {fingerprint(data)}"), Note.from_bytes(data).digest
    is_recorded = any(record.path == path for record in preview.progress(drop))
    day = time_saved(drop.stamp[0], preview.vault.now()).date().isoformat()
    refusal = Dropped(drop.path, "review", id=note_id, path=path, digest=digest, reason=reason, date=day)
    record = None if is_recorded else refusal
    return Plan(drop, None, record, moves_to=path) if data is None else Plan(drop, data, record, beside={path: data})


def time_of(preview: Preview, drop: Drop, note: Note) -> datetime:
    """When the drop was last saved, unless it states another day in its front matter or its name."""
    saved, stated = time_saved(drop.stamp[0], preview.vault.now()), date_of(note, f"{bare(drop.name)}.md")
    return saved if stated in ("", saved.date().isoformat()) else datetime.fromisoformat(stated)


def note_name(dropped_as: str, note: Note, title: str, when: datetime) -> tuple[str, str]:
    """Its name and, if only that would hold its title, the title as it was typed.

    A Markdown drop, which brings no `title`, keeps its name so that links to it keep working.
    """
    if title:
        return dated_name(title, when), ""
    name = usable_name(f"{bare(dropped_as)}.md")
    if not UNTITLED.fullmatch(bare(dropped_as)):
        return dated_name(title_of(note, name), when) if layout.carries_authority(name) else name, ""
    if title := title_of(note, ""):
        return dated_name(title, when), ""
    title = first_words(note.body)
    return dated_name(title, when), property_text(title)


def stamped(preview: Preview, drop: Drop, text: str, note_id: str, missing: str) -> Note | Wait:
    """The note with our bookkeeping."""
    note, private = Note(text), preview.is_private(drop)
    if private and not note.takes_fields and not note.private:
        reason = "it is private where it lies, but its front matter is broken and cannot be marked so"
        return Wait(drop, reason, stuck(drop, reason))
    extra: dict[str, str | bool] = {"vp_private": private, "vp_missing": missing}
    return Note(note.with_fields({"vp_id": note_id, **{key: value for key, value in extra.items() if value}}))


def arranged(
    preview: Preview, attachments: Sequence[AttachedFile], folder: str
) -> tuple[list[AttachedFile], dict[str, bytes]]:
    """Each with a path in `folder` that no other file has, and the files to create. Equal files share a path."""
    by_path: dict[str, AttachedFile] = {}
    for attachment in attachments:
        other = by_path.get(attachment.path)
        if preview.clashes(attachment, folder) or (other and other.data != attachment.data):
            attachment = attachment._replace(path=told_apart(linkable_name(name_of(attachment.path)), attachment.data))
        elif other:
            attachment = other._replace(references=other.references + attachment.references)
        by_path[attachment.path] = attachment
    return list(by_path.values()), {f"{folder}/{path}": item.data for path, item in by_path.items()}


def paths_of(attachments: Sequence[AttachedFile]) -> list[str]:
    return [item.path for item in attachments]


def rewrite(path: str, stored: bytes, text: str) -> Write | None:
    """None if that would change nothing."""
    return None if text == decode(stored) else Write(path, spliced(stored, text), stored)
