"""Turn the draft of one drop into a note with its attachments, unless the vault has that note already."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pipeline.normalize.attachments import Attachment, can_stay
from pipeline.normalize.draft import Draft
from pipeline.normalize.intake import Intake
from pipeline.normalize.paragraphs import words_id
from pipeline.normalize.references import Reference, retarget
from pipeline.normalize.waiting import Found
from pipeline.vault import layout
from pipeline.vault.names import linkable_name
from pipeline.vault.notes import Note
from pipeline.vault.text import fingerprint


def attachments_for(
    drop: Found, draft: Draft, referred: Mapping[Reference, Found | None], recordings: Sequence[Found]
) -> list[Attachment]:
    grouped = defaultdict(list)
    for reference, file in referred.items():
        if file:
            stays = can_stay(reference.target)
            grouped[posixpath.normpath(reference.target) if stays else linkable_name(file.name), file].append(reference)
    attachments = [Attachment(path, file.read(), file, tuple(found)) for (path, file), found in grouped.items()]
    attachments += [Attachment(linkable_name(file.name), file.read(), file) for file in recordings]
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


def make_note(
    intake: Intake, drop: Found, data: bytes, draft: Draft, attachments: list[Attachment], **extra: Any
) -> None:
    """`extra` goes into the ledger record."""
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
        or not any(intake.clashes(item, layout.folder_of(path)) for item in attachments if item.references)
    ]
    unrecorded = next((path for path in twins if intake.is_unrecorded(path, note_id)), None)
    twins = [path for path in twins if not intake.is_typed(path)]
    if twins and not unrecorded:
        folder = layout.folder_of(twins[0])
        added = [item for item in intake.arrange(attachments, folder) if item.source]
        intake.attach(added, folder)
        if not any(record.get("id", "") == intake.id_at(twins[0]) for record in intake.progress(drop)):
            extra |= {"attachments": [item.path for item in added], "reason": f"the same as {twins[0]}"}
            intake.record(drop, "duplicate", id=intake.id_at(twins[0]), path=twins[0], **extra)
        return
    attachments = intake.arrange(attachments, layout.INBOX)
    note = intake.stamped(drop, text_with(draft, attachments), note_id)
    intake.attach(attachments, layout.INBOX)
    path = unrecorded or intake.write(drop, data, note, note_id, draft.title)
    paths = [item.path for item in attachments]
    intake.record(drop, "note", id=note_id, path=path, digest=note.digest, attachments=paths, **extra)


def _id_for(intake: Intake, drop: Found, draft: Draft, written: Note, attachments: Sequence[Attachment]) -> str:
    """A note of ours that is dropped again keeps its id, unless it is a copy of one that still has it."""
    if re.fullmatch("[0-9a-f]{16}", written.id):
        holders = intake.notes_like(drop, written.id)
        if all(intake.is_unrecorded(path, written.id) for path in holders):
            return written.id
    base = draft.id or written.digest
    pictures = sorted(fingerprint(item.data) for item in attachments if item.references)
    return fingerprint(" ".join([base, *pictures])) if pictures else base
