"""Make a note of each link in a drop, with back-off between tries. The drop waits until all of them are settled."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from urllib.parse import unquote, urlsplit

from pipeline.normalize.attachments import AttachedFile, document_of, text_with
from pipeline.normalize.commit import Batch
from pipeline.normalize.kinds import Conversion, with_own_fields
from pipeline.normalize.kinds.addresses import LinkList, WebLink, is_web_address
from pipeline.normalize.kinds.fetched import fetch
from pipeline.normalize.plan import (
    Plan,
    Problem,
    Wait,
    Write,
    arranged,
    note_name,
    paths_of,
    rewrite,
    stamped,
    stuck,
    time_of,
)
from pipeline.normalize.preview import Preview
from pipeline.normalize.scan import Drop
from pipeline.services.web import FetchFailed
from pipeline.text.encoding import encode, fingerprint, newline_of, unix_lines
from pipeline.text.frontmatter import ADDED, Note
from pipeline.text.links import links_in
from pipeline.text.paths import folder_of, name_of
from pipeline.vault.records import Dropped

# Just under the ten minutes between ticks, so that the first retry is not put off to the tick after.
_FIRST_WAIT_MINUTES = 9
_BLOCKED_WAIT_MINUTES = 180
_TRIES_BEFORE_ALERT = 3
_MOST_COMPARED = 20


def take_links(batch: Batch, drop: Drop, data: bytes, found: LinkList) -> None:
    """Each link is recorded as soon as it is fetched, so that a later tick need only do the rest."""
    preview = batch.preview
    left = _unsettled(preview, drop, found)
    for link in left.copy():
        if batch.tick.seconds_left() <= 0:
            batch.tick.cut_short = True
            return
        planner = _LinkPlanner(preview, drop, data, link, found.front, more=len(left) > 1)
        plan = planner.without_fetching() or planner.after_fetching(*fetch(link, preview.vault.settings.inbox))
        batch.add(plan)
        if isinstance(plan, Plan):
            batch.commit()
            left = _unsettled(preview, drop, found)
    if not left:
        batch.add(Plan(drop, data))


def _unsettled(preview: Preview, drop: Drop, found: LinkList) -> list[WebLink]:
    done = {record.link for record in preview.progress(drop) if record.outcome != "retry"}
    return [link for link in found.links if done.isdisjoint(_ids_of(link))]


def _ids_of(link: WebLink) -> list[str]:
    return [fingerprint(link.key), fingerprint(link.first_key)]


def _place_id(link: WebLink) -> str:
    return fingerprint(f"place {link.place}")


class _LinkPlanner:
    """Decides about one link of a drop. Like all planning, it only reads."""

    def __init__(self, preview: Preview, drop: Drop, data: bytes, link: WebLink, front: str, *, more: bool) -> None:
        self._preview, self._drop, self._data, self._link, self._front = preview, drop, data, link, front
        self._folders, self._id = preview.vault.folders, fingerprint(link.key)
        # An external file is never removed, so its last record has to say that nothing more is to come.
        self._record = partial(Dropped, drop.path, link=self._id, more=more)
        self._existing = next(iter(preview.notes_like(drop, *_ids_of(link))), "")
        self._failures = [record for record in preview.progress(drop) if record.link == self._id]

    def without_fetching(self) -> Plan | Wait | None:
        """None if the link has to be fetched."""
        if self._existing:
            note = self._preview.note_at(self._existing)
            if self._preview.is_unrecorded(self._existing, self._id):
                return Plan(self._drop, self._data, self._record_of(self._existing, note))
            if not note.has("vp_missing"):
                return self._comment_added()
        if pause := self._pause():
            return Wait(self._drop, f"{pause.reason}; it will be tried again", self._problem(pause))
        return None

    def after_fetching(self, fetched: Conversion, failure: FetchFailed | None) -> Plan | Wait:
        # What a person wrote with a link may be the point of the drop, and does not wait for a site.
        has_words = not self._link.video and any(word[0] != "#" for word in self._link.comment.split())
        if failure and not has_words and len(self._failures) + 1 < failure.tries:
            return self._retry(failure)
        fetched = replace(fetched, front=self._front, missing=failure.reason if failure else "")
        if not (self._existing or failure or self._link.video):
            self._existing = self._note_of_same_page(fetched)
            if self._existing and not self._preview.note_at(self._existing).has("vp_missing"):
                return self._comment_added()
        if self._existing and (failure or not self._is_bare_address()):
            return self._addition(fetched)
        return self._creation(fetched)

    def _comment_added(self) -> Plan:
        return self._addition(Conversion("link", "", comment=self._link.comment, front=self._front))

    def _note_of_same_page(self, fetched: Conversion) -> str:
        """One whose link ended at the same address, or that has all of this text from another spelling of it."""
        found_at = WebLink(str(fetched.fields.get("redirects_to") or self._link.url))
        canonical = WebLink(str(fetched.fields.get("canonical") or found_at.url))
        if same := self._preview.notes_like(self._drop, *_ids_of(found_at)):
            return same[0]
        text = fetched.body.partition("\n\n")[2]
        keys = _place_id(canonical), _place_id(found_at), *_ids_of(canonical), fingerprint(found_at.place)
        for path in self._preview.notes_like(self._drop, *keys)[-_MOST_COMPARED:]:
            note = self._preview.note_at(path)
            ended = note.get("redirects_to")
            if is_web_address(ended) and WebLink(ended).key == found_at.key:
                return path
            if text and not fetched.document and f"\n{text}\n" in unix_lines(note.body):
                return path
        return ""

    def _pause(self) -> Dropped | None:
        """The failure that still has to be waited out. A block holds up every video, since each request prolongs it."""
        vault = self._preview.vault
        blocks = [record for record in vault.ledger.of(Dropped) if record.blocked] if self._link.video else []
        for record in (*blocks[-1:], *self._failures[-1:]):
            if timedelta(0) <= vault.now() - record.time < timedelta(minutes=record.wait_minutes):
                return record
        return None

    def _retry(self, failure: FetchFailed) -> Plan:
        failed = len(self._failures)
        wait = max(_FIRST_WAIT_MINUTES * 2**failed, _BLOCKED_WAIT_MINUTES * failure.blocked)
        record = self._record(
            "retry", reason=failure.reason, tries=failed + 1, wait_minutes=wait, blocked=failure.blocked
        )
        return Plan(self._drop, self._data, record, problem=self._problem(record))

    def _problem(self, failure: Dropped) -> Problem | None:
        if failure.blocked:
            return "youtube-blocked", f"{failure.reason}; videos wait in {self._folders.incoming} and are retried"
        return stuck(self._drop, failure.reason) if failure.tries >= _TRIES_BEFORE_ALERT else None

    def _is_bare_address(self) -> bool:
        """Whether its note still lies in review as we wrote it, so that a whole one can take its place and be filed."""
        known, note = self._preview.known_at(self._existing), self._preview.note_at(self._existing)
        return bool(known and known.by == "unreadable" and known.placement.digest == note.digest and not note.private)

    def _creation(self, fetched: Conversion) -> Plan | Wait:
        preview, drop = self._preview, self._drop
        attachments, beside = arranged(preview, self._document(fetched), self._folders.inbox)
        note = stamped(preview, drop, text_with(fetched, attachments), self._id, fetched.missing)
        if isinstance(note, Wait):
            return note
        # With nothing but an address to go by, filing could only send it to review with a worse reason than ours.
        known = fetched.fields.get("title") or fetched.comment or fetched.front or preview.project_of(drop)
        folder = self._folders.inbox if known else self._folders.review
        name, _ = note_name(drop.name, note, fetched.title, time_of(preview, drop, note))
        write = Write(preview.free_path(folder, name), encode(note.text))
        stand_in = {self._existing: preview.read(self._existing)} if self._existing else {}
        return Plan(drop, self._data, self._record_of(write.path, note), write, beside, replaces=stand_in)

    def _record_of(self, path: str, note: Note) -> Dropped:
        """From the note alone, which is all that a crash leaves. Its PDF is embedded under the title."""
        opening = note.body[:4000]
        addresses = note.get("canonical"), note.get("redirects_to"), self._link.url
        embedded = [link.target for link in links_in(opening) if opening.endswith("![[", 0, link.start)]
        return self._record(
            "note" if folder_of(path) == self._folders.inbox else "review",
            id=note.id,
            path=path,
            digest=note.digest,
            reason=note.get("vp_missing"),
            attachments=embedded[:1],
            date=time_of(self._preview, self._drop, note).date().isoformat(),
            content=_place_id(WebLink(next(filter(is_web_address, addresses)))),
        )

    def _addition(self, fetched: Conversion) -> Plan:
        """Append to the note that the link already has: a new comment, and what could not be fetched before."""
        path, stored = self._existing, self._preview.read(self._existing)
        note = Note.from_bytes(stored)
        completes = bool(fetched.body) and not fetched.missing
        attachments, beside = arranged(self._preview, self._document(fetched), folder_of(path))
        embeds = [f"![[{item.path}]]" for item in attachments]
        text = _appended(note.text, [*embeds, *(fetched.body.split("\n\n") if completes else ()), fetched.comment])
        if text != note.text and (self._preview.is_private(self._drop) or Note(fetched.front).private):
            text = Note(text).with_fields({"vp_private": True})
        if completes:
            # The summary that filing added was of the bare link.
            text = with_own_fields(Note(text).without_fields(["vp_missing", *note.get_list(ADDED)]), fetched.properties)
        change = "the same as" if text == note.text else "it completes" if completes else "its comment was added to"
        note_id, reason = self._preview.id_at(path), f"{change} {path}"
        record = self._record("duplicate", id=note_id, path=path, reason=reason, attachments=paths_of(attachments))
        return Plan(self._drop, self._data, record, rewrite(path, stored, text), beside, joins=path)

    def _document(self, fetched: Conversion) -> list[AttachedFile]:
        return document_of(fetched, unquote(name_of(urlsplit(self._link.url).path)) or fetched.title)


def _appended(text: str, paragraphs: list[str]) -> str:
    """With those of the paragraphs that it does not have yet."""
    newline = newline_of(text)
    ended = text if text.endswith(newline) else text + newline
    written = (paragraph.replace("\n", newline) + newline for paragraph in paragraphs if paragraph)
    new = [paragraph for paragraph in written if newline + paragraph not in ended]
    return newline.join([ended, *new]) if new else text
