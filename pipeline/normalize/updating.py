"""Keep the note of a file in an external folder in step with that file, until the person edits the note."""

from pipeline.normalize.attachments import Attachment
from pipeline.normalize.draft import Draft
from pipeline.normalize.intake import Intake
from pipeline.normalize.noting import text_with
from pipeline.normalize.plans import Plan, Write
from pipeline.normalize.waiting import Found
from pipeline.vault import layout
from pipeline.vault.notes import Note


def plan_update(intake: Intake, drop: Found, data: bytes, draft: Draft, attachments: list[Attachment]) -> Plan | None:
    """None if the file has no note of its own, so that one has to be made."""
    made = [record for record in intake.commits.history[drop.path] if record["outcome"] in ("note", "updated")]
    known = intake.vault.trail.notes.get(made[-1]["id"]) if made else None
    if known is None or known.gone:
        return None
    stored, folder = (intake.vault / known.path).read_bytes(), layout.folder_of(known.path)
    current = Note.from_bytes(stored)
    attachments = intake.arrange(attachments, folder)
    note = intake.stamped(drop, text_with(draft, attachments), known.id)
    about = {"id": known.id, "path": known.path}
    if current.digest not in (made[-1]["digest"], note.digest):
        reason = f"it changed, but you have edited {known.path}, so the new version is only in {layout.ARCHIVE}"
        return Plan(drop, data, "duplicate", {**about, "reason": reason})
    text = note.with_fields({"vp_private": True}) if current.private else note.text
    write = Write(known.path, text, stored) if current.digest != note.digest else None
    fields = {**about, "digest": note.digest, "attachments": [item.path for item in attachments], "reason": known.path}
    return Plan(drop, data, "updated", fields, write, intake.beside(attachments, folder))
