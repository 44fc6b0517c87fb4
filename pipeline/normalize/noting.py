"""Turn the draft of one drop into a note with its attachments, unless the vault has that note already."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pipeline.normalize.attachments import Attachment, can_stay
from pipeline.normalize.draft import Draft
from pipeline.normalize.intake import Intake
from pipeline.normalize.naming import note_name
from pipeline.normalize.paragraphs import words_id
from pipeline.normalize.plans import Plan
from pipeline.normalize.waiting import Found
from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.text.links import Link, retarget
from pipeline.text.paths import folder_of, linkable_name, name_of


def attachments_for(
    drop: Found, draft: Draft, referred: Mapping[Link, Found | None], recordings: Sequence[Found]
) -> list[Attachment]:
    grouped = defaultdict(list)
    for reference, file in referred.items():
        if file:
            stays = can_stay(reference.target)
            grouped[posixpath.normpath(reference.target) if stays else linkable_name(file.name), file].append(reference)
    attachments = [Attachment(path, file.read(), file, tuple(found)) for (path, file), found in grouped.items()]
    unlinked = [file for file in recordings if file not in referred.values()]
    attachments += [Attachment(linkable_name(file.name), file.read(), file) for file in unlinked]
    if draft.document:
        attachments.append(Attachment(pdf_name(drop.name), draft.document))
    return attachments


def pdf_name(name: str) -> str:
    return linkable_name(name if name.lower().endswith(".pdf") else f"{name}.pdf")


def text_with(draft: Draft, attachments: Sequence[Attachment]) -> str:
    """Embeds what the note does not refer to itself. A link changes only if its file could not keep its path."""
    moved = {
        reference: attachment.path
        for attachment in attachments
        for reference in attachment.references
        if posixpath.normpath(reference.target) != attachment.path
    }
    embeds = [attachment.path for attachment in attachments if not attachment.references]
    return replace(draft, body=retarget(draft.body, moved)).text(embeds)


def plan_note(
    intake: Intake, drop: Found, data: bytes, draft: Draft, attachments: list[Attachment], folder: str
) -> Plan:
    """`folder` is what the note keeps of its dropped path when it is filed."""
    written = Note(draft.text())
    note_id = _id_for(intake, drop, draft, written, attachments)
    keys = [note_id, written.digest]
    if draft.kind in ("markdown", "text"):  # The same words, saved once as Markdown and once as plain text.
        keys.append(Note.from_bytes(data).digest if draft.title else words_id(draft.body))
    twins = [
        path
        for path in intake.notes_like(drop, *keys)
        # The same words about a different picture are a different note.
        if intake.id_at(path) == note_id
        or not any(intake.clashes(item, folder_of(path)) for item in attachments if item.references)
    ]
    unrecorded = next((path for path in twins if intake.is_unrecorded(path, note_id)), "")
    if not unrecorded and (twin := next((path for path in twins if not intake.is_typed(path)), "")):
        return _plan_duplicate(intake, drop, data, twin, attachments)
    attachments = intake.arrange(attachments, intake.vault.folders.inbox)
    note = intake.stamped(drop, text_with(draft, attachments), note_id)
    beside = intake.beside(attachments, intake.vault.folders.inbox)
    name = note_name(drop.name, note, draft.title, intake.vault.now())
    write = None if unrecorded else intake.place(drop, data, note, note_id, name)
    path = write.path if write else unrecorded
    fields = {"id": note_id, "path": path, "digest": note.digest, "attachments": [item.path for item in attachments]}
    # The Inbox is one flat folder, so it cannot always give a note the path that links expect.
    if not draft.title and (wanted := posixpath.join(folder, name)) != name_of(path):
        fields["file_as"] = wanted
    return Plan(drop, data, "note", fields, write, beside)


def _plan_duplicate(intake: Intake, drop: Found, data: bytes, twin: str, attachments: list[Attachment]) -> Plan:
    """The note is there already, but the files that came with this copy may not be."""
    twin_id, folder = intake.id_at(twin), folder_of(twin)
    if any(record.id == twin_id for record in intake.commits.progress(drop)):
        return Plan(drop, data)
    added = intake.arrange([item for item in attachments if item.source], folder)
    fields = {
        "id": twin_id,
        "path": twin,
        "reason": f"the same as {twin}",
        "attachments": [item.path for item in added],
    }
    return Plan(drop, data, "duplicate", fields, beside=intake.beside(added, folder))


def _id_for(intake: Intake, drop: Found, draft: Draft, written: Note, attachments: Sequence[Attachment]) -> str:
    """A note of ours that is dropped again keeps its id, unless it is a copy of one that still has it."""
    if re.fullmatch("[0-9a-f]{16}", written.id):
        holders = intake.notes_like(drop, written.id)
        if all(intake.is_unrecorded(path, written.id) for path in holders):
            return written.id
    base = draft.id or written.digest
    pictures = sorted(fingerprint(item.data) for item in attachments if item.references)
    return fingerprint(" ".join([base, *pictures])) if pictures else base
