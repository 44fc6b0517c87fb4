"""Keep the note of a file in an external folder in step with that file, until the person edits the note."""

from pipeline.normalize.attachments import Attachment
from pipeline.normalize.draft import Draft
from pipeline.normalize.intake import Intake
from pipeline.normalize.noting import text_with
from pipeline.normalize.plans import Plan, Write
from pipeline.normalize.waiting import Found
from pipeline.text.frontmatter import ADDED, Note, Value
from pipeline.text.gist import gist_of
from pipeline.text.paths import folder_of
from pipeline.vault.records import Dropped


def plan_update(intake: Intake, drop: Found, data: bytes, draft: Draft, attachments: list[Attachment]) -> Plan | None:
    """None if the file has no note of its own, so that one has to be made."""
    last = _last_version(intake, drop)
    known = intake.vault.trail.notes.get(last.id) if last else None
    if last is None or known is None or known.gone:
        return None
    stored, folder = (intake.vault / known.path).read_bytes(), folder_of(known.path)
    current = Note.from_bytes(stored)
    attachments = intake.arrange(attachments, folder)
    note = intake.stamped(drop, text_with(draft, attachments), known.id)
    about = {"id": known.id, "path": known.path}
    if current.digest not in (last.digest, note.digest):
        archive = intake.vault.folders.archive
        reason = f"it changed, but you have edited {known.path}, so the new version is only in {archive}"
        return Plan(drop, data, "duplicate", {**about, "reason": reason})
    write = Write(known.path, _filed_like(current, note), stored) if current.digest != note.digest else None
    fields = {**about, "digest": note.digest, "attachments": [item.path for item in attachments], "reason": known.path}
    return Plan(drop, data, "updated", fields, write, intake.beside(attachments, folder))


def _last_version(intake: Intake, drop: Found) -> Dropped | None:
    """The record of what was last written to this file's note. A renamed file was first taken for a duplicate."""
    taken = [record for record in intake.commits.history[drop.path] if record.outcome not in ("review", "retry")]
    if not taken:
        return None
    records = (record for record in reversed(intake.vault.ledger.of(Dropped)) if record.id == taken[-1].id)
    last = next((record for record in records if record.outcome in ("note", "updated")), None)
    return last if last and (last.name == drop.path or _has_left(drop, last.name)) else None


def _has_left(drop: Found, path: str) -> bool:
    """Whether `path` was a file in the drop's external folder, and is no more."""
    folder = drop.file.parents[drop.path.count("/") - drop.root.count("/") - 1]
    return path.startswith(f"{drop.root}/") and not (folder / path.removeprefix(f"{drop.root}/")).exists()


def _filed_like(current: Note, note: Note) -> str:
    """The new text, with what filing added to the old one brought up to date."""
    extracted: dict[str, Value] = gist_of(note)._asdict()
    fields = {key: value for key, value in extracted.items() if value and key in current.get_list(ADDED)}
    return note.with_fields(fields | ({"vp_private": True} if current.private else {}))
