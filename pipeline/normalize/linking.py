"""Make a note of each link in a drop, with back-off between tries. The drop waits until all of them are settled."""

from dataclasses import replace
from datetime import timedelta
from typing import Any
from urllib.parse import unquote, urlsplit

from pipeline.normalize.attachments import Attachment
from pipeline.normalize.draft import Draft, Links, with_own_fields
from pipeline.normalize.intake import Intake
from pipeline.normalize.kinds.link import fetch
from pipeline.normalize.links import Link
from pipeline.normalize.noting import pdf_name, text_with
from pipeline.normalize.plans import Plan, Write
from pipeline.normalize.waiting import STAGE, Found
from pipeline.text.encoding import encode_like, fingerprint, newline_of
from pipeline.text.frontmatter import ADDED, Note
from pipeline.text.paths import dated_name, folder_of, name_of
from pipeline.vault.layout import Folders
from pipeline.vault.records import Dropped
from pipeline.vault.tick import drop_trouble

# Just under the ten minutes between ticks, so that the first retry is not put off to the tick after.
_FIRST_WAIT_MINUTES = 9
_BLOCKED_WAIT_MINUTES = 180
_TRIES_BEFORE_ALERT = 3


def take_links(intake: Intake, drop: Found, data: bytes, found: Links) -> None:
    """Each link is recorded as soon as it is fetched, so that a later tick need only do the rest."""
    left = _unsettled(intake, drop, found)
    for link in left.copy():
        if intake.tick.seconds_left() <= 0:
            intake.tick.cut_short = True
            return
        if plan := _plan(intake, Plan(drop, data, finishes=False), link, found.front):
            # An external file is never removed, so its last record has to say that nothing more is to come.
            plan.fields |= {"link": fingerprint(link.key), "more": len(left) > 1}
            intake.commits.add(plan)
            intake.commits.flush()
            left = _unsettled(intake, drop, found)
    if not left:
        intake.commits.add(Plan(drop, data))


def _unsettled(intake: Intake, drop: Found, found: Links) -> list[Link]:
    done = {record.link for record in intake.commits.progress(drop) if record.outcome != "retry"}
    return [link for link in found.links if fingerprint(link.key) not in done]


def _plan(intake: Intake, plan: Plan, link: Link, front: str) -> Plan | None:
    """None while a failure has to be waited out."""
    drop, note_id = plan.drop, fingerprint(link.key)
    existing = next(iter(intake.notes_like(drop, note_id)), None)
    if existing and intake.is_unrecorded(existing, note_id):
        return _recording(intake.vault.folders, plan, existing, intake.catalog.read(existing))
    if existing and not intake.catalog.read(existing).has("vp_missing"):
        return _addition(intake, plan, link, existing, Draft("link", "", comment=link.comment, front=front))

    failures = [record for record in intake.commits.progress(drop) if record.link == note_id]
    if pause := _pause(intake, link, failures):
        intake.tick.report(STAGE, drop.path, "waiting", f"{pause.reason}; it will be tried again")
        _alert(intake, drop, pause)
        return None
    draft, failure = fetch(link, intake.vault.settings.inbox)
    if failure and len(failures) + 1 < failure.tries:
        minutes = max(_FIRST_WAIT_MINUTES * 2 ** len(failures), _BLOCKED_WAIT_MINUTES * failure.blocked)
        retry: dict[str, Any] = {
            "reason": failure.reason,
            "tries": len(failures) + 1,
            "wait_minutes": minutes,
            "blocked": failure.blocked,
        }
        _alert(intake, drop, Dropped(drop.path, "retry", **retry))
        return replace(plan, outcome="retry", fields=retry)
    draft = replace(draft, front=front, missing=failure.reason if failure else "")
    if existing and (failure or not _is_bare_address(intake, existing)):
        return _addition(intake, plan, link, existing, draft)
    stand_in = {existing: (intake.vault / existing).read_bytes()} if existing else {}
    return replace(_creation(intake, plan, link, draft), replaces=stand_in)


def _is_bare_address(intake: Intake, path: str) -> bool:
    """Whether a note still lies in review as we wrote it, so that a whole one can take its place and be filed."""
    known, note = intake.vault.trail.at.get(path), Note.from_bytes((intake.vault / path).read_bytes())
    return bool(known and known.by == "unreadable" and known.placement.digest == note.digest and not note.private)


def _pause(intake: Intake, link: Link, failures: list[Dropped]) -> Dropped | None:
    """The failure that still has to be waited out. A block holds up every video, since each request prolongs it."""
    blocks = [record for record in intake.vault.ledger.of(Dropped) if record.blocked] if link.video else []
    for record in (*blocks[-1:], *failures[-1:]):
        if timedelta(0) <= intake.vault.now() - record.time < timedelta(minutes=record.wait_minutes):
            return record
    return None


def _alert(intake: Intake, drop: Found, failure: Dropped) -> None:
    if failure.blocked:
        intake.tick.problem(
            "youtube-blocked", f"{failure.reason}; videos wait in {intake.vault.folders.incoming} and are retried"
        )
    elif failure.tries >= _TRIES_BEFORE_ALERT:
        intake.tick.problem(drop_trouble(drop.path), f"{drop.path} waits: {failure.reason}")


def _creation(intake: Intake, plan: Plan, link: Link, draft: Draft) -> Plan:
    attachments = intake.arrange(_document(link, draft), intake.vault.folders.inbox)
    note = intake.stamped(plan.drop, text_with(draft, attachments), fingerprint(link.key), draft.missing)
    # With nothing but an address to go by, filing could only send it to review with a worse reason than ours.
    known = draft.fields.get("title") or draft.comment or draft.front or intake.commits.project_of(plan.drop)
    name = dated_name(draft.title, intake.vault.now())
    write = intake.place(
        plan.drop, b"", note, note.id, name, intake.vault.folders.inbox if known else intake.vault.folders.review
    )
    return replace(
        _recording(intake.vault.folders, plan, write.path, note),
        note=write,
        beside=intake.beside(attachments, intake.vault.folders.inbox),
    )


def _document(link: Link, draft: Draft) -> list[Attachment]:
    name = pdf_name(unquote(name_of(urlsplit(link.url).path)) or draft.title)
    return [Attachment(name, draft.document)] if draft.document else []


def _recording(folders: Folders, plan: Plan, path: str, note: Note) -> Plan:
    embedded = [line[3:-2] for line in note.body[:4000].splitlines() if line.startswith("![[")]
    fields = {
        "id": note.id,
        "path": path,
        "digest": note.digest,
        "reason": note.get("vp_missing"),
        "attachments": embedded[:1],
    }
    return replace(plan, outcome="note" if folder_of(path) == folders.inbox else "review", fields=fields)


def _addition(intake: Intake, plan: Plan, link: Link, path: str, draft: Draft) -> Plan:
    """Append to the note that the link already has: a new comment, and what could not be fetched before."""
    stored = (intake.vault / path).read_bytes()
    note = Note.from_bytes(stored)
    completes = bool(draft.body) and not draft.missing
    attachments = intake.arrange(_document(link, draft), folder_of(path))
    embeds = [f"![[{item.path}]]" for item in attachments]
    text = _appended(note.text, [*embeds, *(draft.body.split("\n\n") if completes else ()), draft.comment])
    if text != note.text and (intake.is_private(plan.drop) or Note(draft.front).private):
        text = Note(text).with_fields({"vp_private": True})
    if completes:
        # The summary that filing added was of the bare link.
        text = with_own_fields(Note(text).without_fields(["vp_missing", *note.get_list(ADDED)]), draft.properties)
    change = "the same as" if text == note.text else "it completes" if completes else "its comment was added to"
    fields = {
        "id": intake.id_at(path),
        "path": path,
        "reason": f"{change} {path}",
        "attachments": [item.path for item in attachments],
    }
    write = Write(path, encode_like(stored, text), stored) if text != note.text else None
    return replace(
        plan, outcome="duplicate", fields=fields, note=write, beside=intake.beside(attachments, folder_of(path))
    )


def _appended(text: str, paragraphs: list[str]) -> str:
    """With those of the paragraphs that it does not have yet."""
    newline = newline_of(text)
    ended = text if text.endswith(newline) else text + newline
    written = (paragraph.replace("\n", newline) + newline for paragraph in paragraphs if paragraph)
    new = [paragraph for paragraph in written if newline + paragraph not in ended]
    return newline.join([ended, *new]) if new else text
