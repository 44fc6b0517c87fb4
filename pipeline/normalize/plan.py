"""Decide what becomes of a drop, from what was read of it and a preview of the vault.

Each `for_` function returns a `Plan` or a reason to `Wait`. None of them writes, claims a name or reports.
"""

import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.normalize.attachments import AttachedFile, Parcel, Strays, text_with, usable_name
from pipeline.normalize.kinds import UNTITLED, first_words, with_recordings, words_id
from pipeline.normalize.preview import Preview
from pipeline.normalize.scan import Drop, extension_of, is_note
from pipeline.text.encoding import decode, encode, encode_like, fingerprint
from pipeline.text.frontmatter import ADDED, Note, Value
from pipeline.text.gist import gist_of, title_of
from pipeline.text.paths import dated_name, fold, folder_of, is_markdown, linkable_name, name_of
from pipeline.vault import layout
from pipeline.vault.records import Dropped
from pipeline.vault.tick import drop_trouble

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

    @property
    def makes(self) -> str:
        """The note that it writes, or records as new."""
        if self.note:
            return self.note.path
        return self.record.path if self.record and self.record.outcome == "note" else ""

    @property
    def finishes(self) -> bool:
        """Whether the drop is removed after it. The plan for one of a drop's links leaves the drop."""
        return not (self.record and self.record.link)


class Wait(NamedTuple):
    drop: Drop
    reason: str
    """Empty if it is not worth saying."""
    problem: Problem | None = None


def stuck(drop: Drop, reason: str) -> Problem:
    return drop_trouble(drop.path), f"{drop.path} waits: {reason}"


def for_note(preview: Preview, parcel: Parcel) -> Plan | Wait:
    """A note with its attachments, unless the vault has that note already."""
    drop, data, converted = parcel.drop, parcel.data, parcel.converted
    if drop.origin == "external" and (update := _for_update(preview, parcel)):
        return update
    written = Note(converted.text())
    note_id = _id_for(preview, parcel, written)
    twins = _twins(preview, parcel, written, note_id)
    unrecorded = next((path for path in twins if preview.is_unrecorded(path, note_id)), "")
    if not unrecorded and (twin := next((path for path in twins if not preview.is_typed(path)), "")):
        return _for_duplicate(preview, parcel, twin)
    inbox = preview.vault.folders.inbox
    attachments, beside = arranged(preview, parcel.attachments, inbox)
    note = stamped(preview, drop, text_with(converted, attachments), note_id)
    if isinstance(note, Wait):
        return note
    name = note_name(preview, drop, note, converted.title)
    in_place = drop.path == f"{inbox}/{name}"  # A note that was typed in the Inbox gets its id where it is.
    path = unrecorded or (drop.path if in_place else preview.free_path(inbox, name))
    write = None if unrecorded else Write(path, encode(note.text), data if in_place else None)
    # The Inbox is one flat folder, so it cannot always give a note the path that links expect.
    wanted = posixpath.join(parcel.folder, name)
    record = Dropped(
        drop.path,
        "note",
        id=note_id,
        path=path,
        digest=note.digest,
        file_as="" if converted.title or wanted == name_of(path) else wanted,
        attachments=paths_of(attachments),
        awaits=parcel.awaits,
    )
    return Plan(drop, data, record, write, beside, parcel.enclosed)


def _id_for(preview: Preview, parcel: Parcel, written: Note) -> str:
    """A note of ours that is dropped again keeps its id, unless it is a copy of one that still has it."""
    if re.fullmatch("[0-9a-f]{16}", written.id):
        holders = preview.notes_like(parcel.drop, written.id)
        if all(preview.is_unrecorded(path, written.id) for path in holders):
            return written.id
    base = parcel.converted.id or written.digest
    pictures = sorted(fingerprint(item.data) for item in parcel.attachments if item.references)
    return fingerprint(" ".join([base, *pictures])) if pictures else base


def _twins(preview: Preview, parcel: Parcel, written: Note, note_id: str) -> list[str]:
    """The notes that a drop would be a duplicate of."""
    converted, keys = parcel.converted, [note_id, written.digest]
    if converted.kind in ("markdown", "text"):  # The same words, saved once as Markdown and once as plain text.
        keys.append(Note.from_bytes(parcel.data).digest if converted.title else words_id(converted.body))
    return [
        path
        for path in preview.notes_like(parcel.drop, *keys)
        # The same words about a different picture are a different note.
        if preview.id_at(path) == note_id
        or not any(preview.clashes(item, folder_of(path)) for item in parcel.attachments if item.references)
    ]


def _for_duplicate(preview: Preview, parcel: Parcel, twin: str) -> Plan:
    """The note is there already, but the files that came with this copy may not be."""
    drop, twin_id = parcel.drop, preview.id_at(twin)
    if any(record.id == twin_id for record in preview.progress(drop)):
        return Plan(drop, parcel.data, joins=twin)
    added, beside = arranged(preview, [item for item in parcel.attachments if item.source], folder_of(twin))
    reason = f"the same as {twin}"
    record = Dropped(
        drop.path, "duplicate", id=twin_id, path=twin, reason=reason, attachments=paths_of(added), awaits=parcel.awaits
    )
    return Plan(drop, parcel.data, record, beside=beside, enclosed=parcel.enclosed, joins=twin)


def _for_update(preview: Preview, parcel: Parcel) -> Plan | Wait | None:
    """Keep an external file's note in step with it, until the person edits the note. None if it has no note."""
    drop, last = parcel.drop, _last_version(preview, parcel.drop)
    known = preview.vault.trail.notes.get(last.id) if last else None
    if last is None or known is None or known.gone:
        return None
    path, stored = known.path, preview.read(known.path)
    current = Note.from_bytes(stored)
    attachments, beside = arranged(preview, parcel.attachments, folder_of(path))
    note = stamped(preview, drop, text_with(parcel.converted, attachments), known.id)
    if isinstance(note, Wait):
        return note
    if current.digest not in (last.digest, note.digest):
        reason = (
            f"it changed, but you have edited {path}, so the new version is only in {preview.vault.folders.archive}"
        )
        record = Dropped(drop.path, "duplicate", id=known.id, path=path, reason=reason, awaits=parcel.awaits)
        return Plan(drop, parcel.data, record, enclosed=parcel.enclosed, joins=path)
    write = Write(path, encode(_filed_like(current, note)), stored) if current.digest != note.digest else None
    record = Dropped(
        drop.path,
        "updated",
        id=known.id,
        path=path,
        digest=note.digest,
        reason=path,
        attachments=paths_of(attachments),
        awaits=parcel.awaits,
    )
    return Plan(drop, parcel.data, record, write, beside, parcel.enclosed, joins=path)


def _last_version(preview: Preview, drop: Drop) -> Dropped | None:
    """The record of what was last written to this file's note. A renamed file was first taken for a duplicate."""
    history = preview.vault.ledger.drops.by_name.get(drop.path, ())
    taken = [record for record in history if record.outcome not in ("review", "retry")]
    records = preview.records_of(taken[-1].id) if taken else []
    last = next((record for record in reversed(records) if record.outcome in ("note", "updated")), None)
    return last if last and (last.name == drop.path or _has_left(drop, last.name)) else None


def _has_left(drop: Drop, path: str) -> bool:
    """Whether `path` was a file in the drop's external folder, and is no more."""
    folder = drop.file.parents[drop.path.count("/") - drop.root.count("/") - 1]
    return path.startswith(f"{drop.root}/") and not (folder / path.removeprefix(f"{drop.root}/")).exists()


def _filed_like(current: Note, note: Note) -> str:
    """The new text, with what filing added to the old one brought up to date."""
    extracted: dict[str, Value] = gist_of(note)._asdict()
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
    reason = f"it is larger than the limit of {layout.MAX_FILE_BYTES // 1_000_000} MB"
    if drop.origin == "external":
        return Wait(drop, reason, stuck(drop, reason))
    return for_review(preview, drop, None, reason)


def for_review(preview: Preview, drop: Drop, data: bytes | None, reason: str) -> Plan:
    """Put a file in review as it is."""
    review, name = preview.vault.folders.review, usable_name(drop.name)
    is_there = data is not None and preview.holds(f"{review}/{name}", data)
    path = f"{review}/{name}" if is_there else preview.free_path(review, name)
    note_id = digest = ""
    if data is not None and is_markdown(path):
        note_id, digest = fingerprint(data), Note.from_bytes(data).digest
    is_recorded = any(record.path == path for record in preview.progress(drop))
    record = None if is_recorded else Dropped(drop.path, "review", id=note_id, path=path, digest=digest, reason=reason)
    return Plan(drop, None, record, moves_to=path) if data is None else Plan(drop, data, record, beside={path: data})


def note_name(preview: Preview, drop: Drop, note: Note, title: str) -> str:
    """A Markdown drop, which brings no `title`, keeps its name so that links to it keep working."""
    if not title:
        # Notepad saves `plan.md` as `plan.md.txt`.
        stem = drop.name[: len(drop.name) - len(extension_of(drop.name))].removesuffix(".md")
        name, is_untitled = usable_name(f"{stem}.md"), UNTITLED.fullmatch(stem)
        if not is_untitled and not layout.carries_authority(name):
            return name
        title = (title_of(note, "") or first_words(note.body)) if is_untitled else title_of(note, name)
    return dated_name(title, preview.vault.now())


def stamped(preview: Preview, drop: Drop, text: str, note_id: str, missing: str = "") -> Note | Wait:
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
            stem, extension = os.path.splitext(linkable_name(name_of(attachment.path)))
            attachment = attachment._replace(path=f"{stem}-{fingerprint(attachment.data, 8)}{extension}")
        elif other:
            attachment = other._replace(references=other.references + attachment.references)
        by_path[attachment.path] = attachment
    return list(by_path.values()), {f"{folder}/{path}": item.data for path, item in by_path.items()}


def paths_of(attachments: Sequence[AttachedFile]) -> list[str]:
    return [item.path for item in attachments]


def rewrite(path: str, stored: bytes, text: str) -> Write | None:
    """None if that would change nothing."""
    return None if text == decode(stored) else Write(path, encode_like(stored, text), stored)
