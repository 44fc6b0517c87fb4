"""Make a note of each link in a drop, with back-off between tries. The drop waits until all of them are settled."""

from dataclasses import replace
from datetime import timedelta
from urllib.parse import unquote, urlsplit

from pipeline.normalize.attachments import Attachment
from pipeline.normalize.draft import Draft, Links
from pipeline.normalize.intake import Intake
from pipeline.normalize.links import Link
from pipeline.normalize.noting import pdf_name, text_with
from pipeline.normalize.waiting import STAGE, Found
from pipeline.vault import files, layout
from pipeline.vault.ledger import Record, time_of
from pipeline.vault.notes import ADDED, Note
from pipeline.vault.text import encode_like, fingerprint, newline_of

# Just under the ten minutes between ticks, so that the first retry is not put off to the tick after.
_FIRST_WAIT_MINUTES = 9
_BLOCKED_WAIT_MINUTES = 180
_TRIES_BEFORE_ALERT = 3


def take_links(intake: Intake, drop: Found, data: bytes, found: Links) -> bool:
    """Tells whether every link is settled."""
    progress = intake.progress(drop)
    original = progress[0]["original"] if progress else intake.archive(drop, data)
    done = {record.get("link") for record in progress if record["outcome"] != "retry"}
    links = [link for link in found.links if fingerprint(link.key) not in done]
    left = len(links)
    for link in links:
        if intake.tick.seconds_left() <= 0:
            intake.tick.cut_short = True
            break
        # An external file is never removed, so its last record has to say that nothing more is to come.
        common = {"link": fingerprint(link.key), "original": original, "more": left > 1}
        left -= _take(intake, drop, link, found.front, common)
    return not left


def _take(intake: Intake, drop: Found, link: Link, front: str, common: Record) -> bool:
    note_id = common["link"]
    existing = next(iter(intake.notes_like(drop, note_id)), None)
    if existing and intake.is_unrecorded(existing, note_id):
        _record_note(intake, drop, existing, intake.catalog.read(existing), common)
        return True
    if existing and not intake.catalog.read(existing).has("vp_missing"):
        _add_to(intake, drop, existing, Draft("link", "", comment=link.comment, front=front), common)
        return True

    failures = [record for record in intake.progress(drop) if record.get("link") == note_id]
    if pause := _pause(intake, link, failures):
        intake.tick.report(STAGE, drop.path, "waiting", f"{pause['reason']}; it will be tried again")
        _alert(intake, drop, pause)
        return False
    from pipeline.normalize.kinds.link import fetch

    draft, failure = fetch(link, intake.vault.settings.inbox)
    if failure and len(failures) + 1 < failure.tries:
        minutes = max(_FIRST_WAIT_MINUTES * 2 ** len(failures), _BLOCKED_WAIT_MINUTES * failure.blocked)
        retry = {"tries": len(failures) + 1, "wait_minutes": minutes, "blocked": failure.blocked}
        intake.record(drop, "retry", reason=failure.reason, **retry, **common)
        _alert(intake, drop, intake.history(drop)[-1])
        return False
    draft = replace(draft, front=front, missing=failure.reason if failure else "")
    if existing:
        _add_to(intake, drop, existing, draft, common)
    else:
        _create(intake, drop, link, draft, common)
    return True


def _pause(intake: Intake, link: Link, failures: list[Record]) -> Record | None:
    """The failure that still has to be waited out. A block holds up every video, since each request prolongs it."""
    blocks = [record for record in intake.vault.ledger.of("drop") if record.get("blocked")] if link.video else []
    for record in (*blocks[-1:], *failures[-1:]):
        if timedelta(0) <= intake.vault.now() - time_of(record) < timedelta(minutes=record["wait_minutes"]):
            return record
    return None


def _alert(intake: Intake, drop: Found, failure: Record) -> None:
    if failure.get("blocked"):
        intake.tick.problem("youtube-blocked", f"{failure['reason']}; videos wait in {layout.INCOMING} and are retried")
    elif failure["tries"] >= _TRIES_BEFORE_ALERT:
        intake.tick.problem(f"drop:{drop.path}", f"{drop.path} waits: {failure['reason']}")


def _create(intake: Intake, drop: Found, link: Link, draft: Draft, common: Record) -> None:
    name = pdf_name(unquote(layout.name_of(urlsplit(link.url).path)) or draft.title)
    attachments = intake.arrange([Attachment(name, draft.document)] if draft.document else [], layout.INBOX)
    note = intake.stamped(drop, text_with(draft, attachments), common["link"], draft.missing)
    # With nothing but an address to go by, filing could only send it to review with a worse reason than ours.
    known = draft.fields.get("title") or draft.comment or draft.front or intake.project_of(drop)
    intake.attach(attachments, layout.INBOX)
    path = intake.write(drop, b"", note, common["link"], draft.title, layout.INBOX if known else layout.REVIEW)
    _record_note(intake, drop, path, note, common)


def _record_note(intake: Intake, drop: Found, path: str, note: Note, common: Record) -> None:
    outcome = "note" if layout.folder_of(path) == layout.INBOX else "review"
    embedded = [line[3:-2] for line in note.body[:4000].splitlines() if line.startswith("![[")]
    about = {"reason": note.get("vp_missing"), "attachments": embedded[:1]}
    intake.record(drop, outcome, id=common["link"], path=path, digest=note.digest, **about, **common)


def _add_to(intake: Intake, drop: Found, path: str, draft: Draft, common: Record) -> None:
    """Append to the note that the link already has: a new comment, and what could not be fetched before."""
    data = (intake.vault / path).read_bytes()
    note = Note.from_bytes(data)
    text, newline = note.text, newline_of(note.text)
    completes = bool(draft.body) and not draft.missing
    parts = [*(draft.body.split("\n\n") if completes else ()), draft.comment]
    if new := [
        part for part in (part.replace("\n", newline) for part in parts) if part and f"{part}{newline}" not in text
    ]:
        text = text + newline * (1 if text.endswith(newline) else 2) + (newline * 2).join(new) + newline
    if completes:
        stale = note.get_list(ADDED)
        text = Note(Note(text).without_fields(["vp_missing", ADDED, *stale])).with_fields(draft.properties)
        text = Note(text).without_fields([ADDED])
    if new and (intake.is_private(drop) or Note(draft.front).private):
        text = Note(text).with_fields({"vp_private": True})
    files.replace(intake.vault / path, encode_like(data, text), expected=data)
    change = "what was missing was added to" if completes else "the comment was added to" if new else "the same as"
    intake.record(drop, "duplicate", id=intake.id_at(path), path=path, reason=f"{change} {path}", **common)
