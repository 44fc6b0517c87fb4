"""Filling in notes whose files are yet to be read: those that came with a comment, and those that could not be."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pipeline.normalize.abilities import Try
from pipeline.normalize.names import is_chosen
from pipeline.normalize.reading import Readers
from pipeline.normalize.scan import STAGE, attached_in, is_archive, is_recording, leaves_room
from pipeline.text.encoding import fingerprint, newline_of, unix_lines
from pipeline.text.foreign import FROM, OWN_KINDS, is_of_foreign_kind, marked_as_foreign, opening_marker
from pipeline.text.frontmatter import ADDED, Note
from pipeline.text.markup import inert, inert_lines, property_text
from pipeline.text.paths import folder_of, name_of
from pipeline.text.splice import spliced
from pipeline.vault import files, inbox, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Dropped, Move, Moved
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick, drop_trouble
from pipeline.vault.views import Whereabouts

if TYPE_CHECKING:
    from pipeline.normalize.kinds import Conversion

_PUT_OFF = "normalize.put-off"
_TOO_LONG = "its text would take the note past the limit on its size"


def drop_refused_again(catalog: Catalog, tick: Tick) -> None:
    """Version 0.1.0 left what it could not read in review. A crash between the steps leaves a duplicate at worst."""
    vault = catalog.vault
    in_review = [path for path in catalog.listing.attachments if folder_of(path) == vault.folders.review]
    for path in in_review:
        record = vault.ledger.drops.refused.get(path)
        if not record or record.date or not record.original or path in attached_in(vault, vault.folders.review):
            continue
        with tick.carrying_on(drop_trouble(path), f"{path} waits for its note"):
            if 0 < (vault / path).stat().st_size <= layout.MAX_FILE_BYTES:
                data, like = (vault / path).read_bytes(), files.traits_of(vault / path)
                vault.ledger.append(Moved((Move(path, inbox.drop_again(catalog, record, name_of(path), data, like)),)))
                files.remove(vault / path, expected=data)


def is_more_private(vault: Vault, note: Whereabouts, item: str) -> bool:
    """Whether an attachment is private, where it lies or where it was dropped, and its note's path is not."""
    dropped = (path for path in (note.drop.enclosed if note.drop else ()) if name_of(path) == name_of(item))
    is_private = any(map(vault.privacy.matches, (f"{folder_of(note.path)}/{item}", *dropped)))
    return is_private and not vault.privacy.matches(note.path)


def goes_into_note(vault: Vault, note: Whereabouts, item: str) -> bool:
    records = vault.ledger.drops.by_note[note.id]
    is_too_long = any(record.filled == item and record.reason == _TOO_LONG for record in records)
    return any(item in (record.unread or ()) for record in records) and not is_too_long


def fill_in(catalog: Catalog, tick: Tick, readers: Readers) -> bool:
    """Tells whether any note was due. A second round reads the files that came out of those of the first."""
    seen: set[tuple[str, str]] = set()
    while due := [(note, item) for note, item in _due(catalog, tick, readers) if (note.id, item) not in seen]:
        seen.update((note.id, item) for note, item in due)
        for note, item in tick.each("Reading attached files", due):
            with tick.carrying_on(drop_trouble(note.path), f"{note.path} waits for {item}", (STAGE, note.path)):
                _fill_in(catalog, tick, readers, note, item)
    return bool(seen)


def _due(catalog: Catalog, tick: Tick, readers: Readers) -> list[tuple[Whereabouts, str]]:
    vault, now = catalog.vault, catalog.vault.now().timestamp()
    put_off = catalog.cache.get_all(_PUT_OFF) if vault.ledger.drops.unread else {}
    waiting = [
        (note, item, Try.of(put_off.get(ascii((note_id, item, tried)), b"").decode() or tried))
        for note_id, unread in vault.ledger.drops.unread.items()
        if (note := vault.trail.notes.get(note_id)) and not note.gone
        if not tick.for_drops or folder_of(note.path) == vault.folders.inbox
        for item, tried in unread.items()
    ]
    if any(last.again_at or is_recording(item) for _, item, last in waiting):  # A speech model may arrive at any time.
        tick.come_back()
    return [
        (note, item)
        for note, item, last in waiting
        if last.is_due(readers.ability(item), now) and (vault / folder_of(note.path) / item).is_file()
    ]


def _fill_in(catalog: Catalog, tick: Tick, readers: Readers, where: Whereabouts, item: str) -> None:
    """Write, then record. After a crash between the two the text is found to be there."""
    from pipeline.normalize import kinds

    vault, error = catalog.vault, None
    unread, inside = dict(vault.ledger.drops.unread[where.id]), dict[str, bytes]()
    try:
        converted = _read(vault, readers, where, item)
        stored = (vault / where.path).read_bytes()
        text, found = _filled(catalog, where, Note.from_bytes(stored), item, converted)
        if not leaves_room(spliced(stored, text)):
            raise kinds.Unconvertible(_TOO_LONG)
        cause, inside = converted.missing, found
    except kinds.NotYet as later:
        return tick.report(STAGE, where.path, "waiting", f"{item}: {later}")
    except kinds.Unconvertible as refusal:
        stored = (vault / where.path).read_bytes()
        text, cause, error = Note.from_bytes(stored).text, str(refusal), refusal
    last = Try.of(unread[item])
    tried = last.followed_by(error, readers.ability(item), vault.now().timestamp())
    if isinstance(error, kinds.Lacking) and last.again_at and tried[:2] == last[:2]:  # No news for the ledger.
        return catalog.cache.put_many(_PUT_OFF, {ascii((where.id, item, unread[item])): str(tried).encode()})
    unread |= {item: str(tried), **dict.fromkeys(inside, "")}
    if not cause:
        del unread[item]
    before, made = Note.from_bytes(stored), _made_from(vault, where)
    after = Note(_with_cause(Note(text), item, cause, is_last=not unread))
    files.annotate(vault / where.path, spliced(stored, after.text), expected=stored)
    folder = vault / folder_of(where.path)
    for name, data in inside.items():
        files.create_missing(folder / name, data, *files.traits_of(folder / item))
    # Without a digest it counts as edited, so that no later version of its file takes the place of what was added.
    digest = after.digest if vault.trail.same_writing(before.digest, made.digest) else ""
    record = Dropped(made.name, "updated", original=made.original, id=where.id, path=where.path, digest=digest)
    record.date, record.content, record.unread, record.reason = made.date, made.content, unread, cause
    record.filled, record.attachments = item, list(inside)
    vault.ledger.append(record)
    return tick.report(STAGE, where.path, "unread" if cause else "read", f"{item}: {cause}" if cause else item)


def _read(vault: Vault, readers: Readers, where: Whereabouts, item: str) -> "Conversion":
    from pipeline.normalize import containers, kinds

    file = vault / folder_of(where.path) / item
    if file.is_symlink() or file.stat().st_size > layout.MAX_FILE_BYTES:
        raise kinds.Unconvertible("it is no longer the file that was dropped")
    data = file.read_bytes()
    try:
        found = None if is_archive(item) and containers.opens(item, data) else readers.convert(name_of(item), data)
    except (kinds.NotYet, kinds.Unconvertible, OSError):
        raise
    except Exception as error:
        raise kinds.Failed(f"its reader failed on it ({type(error).__name__})") from error
    if not isinstance(found, kinds.Conversion):
        raise kinds.Unconvertible("it would make notes of its own; drop it by itself for those")
    return found


def _filled(
    catalog: Catalog, where: Whereabouts, note: Note, item: str, converted: "Conversion"
) -> tuple[str, dict[str, bytes]]:
    """The note's new text, and the files that were inside this one, by their paths from the note."""
    from pipeline.normalize.attachments import document_of
    from pipeline.normalize.kinds import Unconvertible
    from pipeline.normalize.plan import arranged
    from pipeline.normalize.preview import Preview

    vault, inside = catalog.vault, document_of(replace(converted, document=None), item)
    inside = arranged(Preview(catalog), inside, folder_of(where.path))[0] if inside else []
    # Whatever is attached to an e-mail is its sender's, and has no say in the note.
    came_out = any(record.filled and item in record.attachments for record in vault.ledger.drops.by_note[where.id])
    is_senders = came_out or is_of_foreign_kind(note)
    written = Note(converted.front if converted.title else converted.body)
    says_private = Note(written.front).private if is_senders else written.private
    if says_private or is_more_private(vault, where, item):
        if not (note.private or (note.takes_fields and not (is_senders and says_private))):
            raise Unconvertible("it is private, and this note is not")
        note = Note(note.with_fields({"vp_private": True}))
    front = inert_lines("\n".join(written.front.strip().splitlines()[1:-1]))
    parts = [front, *(f"![[{file.path}]]" for file in inside), converted.body if converted.title else written.body]
    converted = replace(converted, body="\n\n".join(filter(None, parts)))
    text = _with_text(note, item, converted, _stale(vault, where, note), is_senders=is_senders)
    return text, {file.path: file.data for file in inside}


def _stale(vault: Vault, where: Whereabouts, note: Note) -> list[str]:
    """The summary and themes that we wrote for the note without this text, unless a person has changed them."""
    from pipeline.text.gist import Gist, gist_of

    reading, cause = vault.ledger.readings.by_note.get(where.id), where.drop.reason if where.drop else ""
    gists = [gist_of(Note(note.as_written), where.path), Gist(f"Not read: {cause}", [])]
    gists += [Gist(reading.summary, reading.themes)] if reading else []
    return [key for gist in gists for key in note.still_added(gist.properties)]


def _made_from(vault: Vault, where: Whereabouts) -> Dropped:
    return [record for record in vault.ledger.drops.by_note[where.id] if record.outcome in ("note", "updated")][-1]


def _with_cause(note: Note, item: str, cause: str, *, is_last: bool) -> str:
    if cause:
        missing = cause if note.get(FROM) == "file" else f"{item}: {cause}"
        return note.with_fields({"vp_missing": property_text(missing)})
    is_settled = is_last or note.get("vp_missing").startswith(f"{item}: ")
    return note.without_fields(["vp_missing"]) if is_settled else note.text


def _with_text(note: Note, item: str, converted: "Conversion", stale: list[str], *, is_senders: bool) -> str:
    """The file's text goes at the end, so that all which a person has added stays as it is."""
    from pipeline.normalize.kinds import with_own_fields, without_requests
    from pipeline.text.secrets import mask

    text, key, heading = converted.inert_body.strip(), fingerprint(item, 8), f"## {inert(item)}"
    if is_senders:
        text = mask(without_requests(inert_lines(text)) if converted.kind in OWN_KINDS else text, item)
    had = unix_lines(note.text)
    if converted.kind == "pdf" and (note.get(FROM) == "pdf" or opening_marker(key) in had or f"{heading}\n" in had):
        known = set(map(str.strip, had.split("\n\n")))  # It has the pages that needed no OCR.
        text = "\n\n".join(part for part in text.split("\n\n") if part.strip() not in known)
        key = fingerprint(item + text, 8)
    if not text:
        return note.text
    text = f"{heading}\n\n{text}" if is_senders else text
    if not is_of_foreign_kind(note) and (is_senders or converted.kind not in OWN_KINDS):
        text = marked_as_foreign(text, key)
    newline = newline_of(note.text)
    text = text.replace("\r\n", "\n").replace("\n", newline) + newline
    if opening_marker(key) in note.text or newline + text in note.text:
        return note.text
    kept = note.without_fields(stale)
    filled = kept + newline * (1 if kept.endswith(newline) else 2) + text
    if note.get(FROM) != "file":
        return filled
    old, new = (f"{newline}# {inert(title)}{newline}" for title in (note.get("title"), converted.title))
    if converted.title and not is_chosen(note.get("title")) and old in filled:
        filled = Note(filled.replace(old, new, 1)).without_fields(["title"])
    ours = [key for key in Note(filled).get_list(ADDED) if Note(filled).has(key)]
    filled = with_own_fields(filled, converted.properties)
    return Note(filled).with_fields({ADDED: ours}) if ours else filled
