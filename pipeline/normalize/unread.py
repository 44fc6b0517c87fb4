"""Filling in notes whose files are yet to be read: those that came with a comment, and those that could not be."""

from typing import TYPE_CHECKING

from pipeline.normalize.names import is_chosen
from pipeline.normalize.reading import Readers
from pipeline.normalize.scan import STAGE
from pipeline.text.encoding import fingerprint, newline_of
from pipeline.text.foreign import FROM, OWN_KINDS, marked_as_foreign, opening_marker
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


def drop_refused_again(catalog: Catalog, tick: Tick) -> None:
    """Version 0.1.0 left what it could not read in review. A crash between the steps leaves a duplicate at worst."""
    vault = catalog.vault
    in_review = [path for path in catalog.listing.attachments if folder_of(path) == vault.folders.review]
    for path in in_review:
        record = vault.ledger.drops.refused.get(path)
        if not record or record.date or not record.original or _is_in_use(vault, path):
            continue
        with tick.carrying_on(drop_trouble(path), f"{path} waits for its note"):
            if 0 < (vault / path).stat().st_size <= layout.MAX_FILE_BYTES:
                data, like = (vault / path).read_bytes(), files.traits_of(vault / path)
                vault.ledger.append(Moved((Move(path, inbox.drop_again(catalog, record, name_of(path), data, like)),)))
                files.remove(vault / path, expected=data)


def _is_in_use(vault: Vault, path: str) -> bool:
    beside = (note for at, note in vault.trail.at.items() if folder_of(at) == folder_of(path))
    return any(name_of(path) in note.attachments for note in beside)


def fill_in(catalog: Catalog, tick: Tick, readers: Readers) -> bool:
    """Tells whether any note was due."""
    vault = catalog.vault
    due = [
        (note, item)
        for note_id, unread in vault.ledger.drops.unread.items()
        if (note := vault.trail.notes.get(note_id)) and not note.gone
        for item, ability in unread.items()
        if ability != readers.ability(item) and (vault / folder_of(note.path) / item).is_file()
    ]
    for note, item in tick.each("Reading attached files", due):
        with tick.carrying_on(drop_trouble(note.path), f"{note.path} waits for {item}", (STAGE, note.path)):
            _fill_in(vault, tick, readers, note, item)
    return bool(due)


def _fill_in(vault: Vault, tick: Tick, readers: Readers, where: Whereabouts, item: str) -> None:
    """Write, then record. After a crash between the two the text is found to be there."""
    from pipeline.normalize import kinds

    file, unread = vault / folder_of(where.path) / item, dict(vault.ledger.drops.unread[where.id])
    converted, cause = None, ""
    try:
        if file.is_symlink() or file.stat().st_size > layout.MAX_FILE_BYTES:
            raise kinds.Unconvertible("it is no longer the file that was dropped")
        found = readers.convert(name_of(item), file.read_bytes())
        converted = found if isinstance(found, kinds.Conversion) else None
        del unread[item]
    except kinds.NotYet as error:
        return tick.report(STAGE, where.path, "waiting", f"{item}: {error}")
    except kinds.Unconvertible as error:
        cause, unread[item] = str(error), readers.ability(item)
    except OSError:
        raise
    except Exception as error:  # noqa: BLE001 - one file must not keep the others from being read
        cause, unread[item] = f"its reader failed on it ({type(error).__name__})", readers.ability(item)
    stored = (vault / where.path).read_bytes()
    before, made = Note.from_bytes(stored), _made_from(vault, where)
    after = Note(_with_text(before, item, converted) if converted else before.text)
    after = Note(_with_cause(after, item, cause, is_last=not unread))
    if len(content := spliced(stored, after.text)) > layout.MAX_FILE_BYTES * 0.999:
        content, after = stored, before
    files.annotate(vault / where.path, content, expected=stored)
    # Without a digest it counts as edited, so that no later version of its file takes the place of what was added.
    digest = after.digest if vault.trail.same_writing(before.digest, made.digest) else ""
    record = Dropped(made.name, "updated", original=made.original, id=where.id, path=where.path, digest=digest)
    record.date, record.content, record.unread, record.reason = made.date, made.content, unread, cause
    record.filled = item
    vault.ledger.append(record)
    return tick.report(STAGE, where.path, "unread" if cause else "read", f"{item}: {cause}" if cause else item)


def _made_from(vault: Vault, where: Whereabouts) -> Dropped:
    return [record for record in vault.ledger.drops.by_note[where.id] if record.outcome in ("note", "updated")][-1]


def _with_cause(note: Note, item: str, cause: str, *, is_last: bool) -> str:
    if cause:
        return note.with_fields(
            {"vp_missing": property_text(cause if note.get(FROM) == "file" else f"{item}: {cause}")}
        )
    is_settled = is_last or note.get("vp_missing").startswith(f"{item}: ")
    return note.without_fields(["vp_missing"]) if is_settled else note.text


def _with_text(note: Note, item: str, converted: "Conversion") -> str:
    """The file's text goes at the end, so that all which a person has added stays as it is."""
    from pipeline.normalize.kinds import with_own_fields, without_requests
    from pipeline.text.secrets import mask

    text, key = converted.inert_body.strip(), fingerprint(item, 8)
    # Its front matter may say that it is private.
    if not text or converted.front or (not converted.title and Note(text).keys()):
        return note.text
    if note.get(FROM) not in ("", *OWN_KINDS):  # Whatever is attached to an e-mail is its sender's.
        text = without_requests(inert_lines(text)) if converted.kind in OWN_KINDS else text
        text = f"## {inert(item)}\n\n{mask(text, item)}"
    elif converted.kind not in OWN_KINDS:
        text = marked_as_foreign(text, key)
    newline = newline_of(note.text)
    text = text.replace("\r\n", "\n").replace("\n", newline) + newline
    if opening_marker(key) in note.text or newline + text in note.text:
        return note.text
    # The summary that filing added was of a note without this text.
    kept = note.without_fields([key for key in note.get_list(ADDED) if key in ("summary", "themes")])
    filled = kept + newline * (1 if kept.endswith(newline) else 2) + text
    if note.get(FROM) != "file":
        return filled
    old, new = (f"{newline}# {inert(title)}{newline}" for title in (note.get("title"), converted.title))
    if converted.title and not is_chosen(note.get("title")) and old in filled:
        filled = Note(filled.replace(old, new, 1)).without_fields(["title"])
    ours = [key for key in Note(filled).get_list(ADDED) if Note(filled).has(key)]
    filled = with_own_fields(filled, converted.properties)
    return Note(filled).with_fields({ADDED: ours}) if ours else filled
