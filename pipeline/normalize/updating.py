"""Keep the note of a file in an external folder in step with that file, until the person edits the note."""

from typing import Any

from pipeline.normalize.attachments import Attachment
from pipeline.normalize.draft import Draft
from pipeline.normalize.intake import Intake
from pipeline.normalize.noting import text_with
from pipeline.normalize.waiting import Found
from pipeline.vault import files, layout
from pipeline.vault.notes import Note


def update_note(intake: Intake, drop: Found, draft: Draft, attachments: list[Attachment], **extra: Any) -> bool:
    """False if the file has no note of its own, so that one has to be made."""
    made = [record for record in intake.history(drop) if record["outcome"] in ("note", "updated")]
    known = intake.vault.trail.notes.get(made[-1]["id"]) if made else None
    if known is None or known.gone:
        return False
    file, folder = intake.vault / known.path, layout.folder_of(known.path)
    data = file.read_bytes()
    current = Note.from_bytes(data)
    attachments = intake.arrange(attachments, folder)
    note = intake.stamped(drop, text_with(draft, attachments), known.id)
    if current.digest not in (made[-1]["digest"], note.digest):
        reason = f"it changed, but you have edited {known.path}; the new version is {extra['original']}"
        intake.record(drop, "duplicate", id=known.id, path=known.path, reason=reason, **extra)
        return True
    intake.attach(attachments, folder)
    if current.digest != note.digest:
        files.replace(file, note.with_fields({"vp_private": True}) if current.private else note.text, expected=data)
    about = {"digest": note.digest, "attachments": [item.path for item in attachments], "reason": known.path}
    intake.record(drop, "updated", id=known.id, path=known.path, **about, **extra)
    return True
