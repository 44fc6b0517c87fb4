"""Notes that version 0.1.0 read in the wrong encoding, and the drops that mend them."""

import re
from contextlib import suppress

from pipeline.normalize.attachments import Parcel
from pipeline.normalize.preview import Preview
from pipeline.normalize.scan import extension_of, is_copy_of
from pipeline.text.encoding import decode, guess_encoding
from pipeline.text.frontmatter import Note
from pipeline.text.paths import name_of, unmarked
from pipeline.vault.records import Dropped
from pipeline.vault.root import Vault
from pipeline.vault.views import Whereabouts


def garbled_note(vault: Vault, record: Dropped) -> Note | None:
    """The live note of this drop, if it lacks letters of the original and has others. An edit seldom does both."""
    known = vault.trail.notes.get(record.id)
    if record.date or record.outcome != "note" or not known or known.gone or extension_of(record.name) == ".pdf":
        return None
    if any(later.date and later.outcome == "updated" for later in vault.ledger.drops.by_note[record.id]):
        return None
    original = (vault / record.original).read_bytes()
    guess = guess_encoding(original)
    if guess is None or (guess.is_certain and guess.is_unicode):
        return None
    note, meant = Note.from_bytes((vault / known.path).read_bytes()), decode(original, guess.encoding)
    before, now = (set(re.findall(r"[^\0-\x7f\ufeff\ufffd]", text)) for text in (meant, note.as_written))
    has_lost = bool(before - now)
    if "\ufffd" in meant:  # A stray byte can have been read as the very letter that was lost everywhere else.
        pairs = set(re.findall(r".[^\0-\x7f\ufffd]", meant))
        has_lost |= note.digest == record.digest or any(pair not in note.text for pair in pairs)
    return note if has_lost and now - before else None


def mended_by(preview: Preview, parcel: Parcel, written: Note) -> Whereabouts | None:
    """The garbled note whose original this drop is. None if taking its place would lose an edit or an attachment."""
    vault = preview.vault
    for record in preview.undated_notes.get(unmarked(parcel.drop.name, parcel.data), ()):
        with suppress(OSError):
            note = _is_original(preview, parcel, record) and garbled_note(vault, record)
            is_whole = all(name_of(path) in written.text for path in record.attachments)
            if note and note.digest == record.digest and is_whole and preview.made_from(record.id) is record:
                return vault.trail.notes[record.id]
    return None


def _is_original(preview: Preview, parcel: Parcel, record: Dropped) -> bool:
    """From review it comes back in UTF-8, as it read best or as a person corrected it: only its ASCII is the same."""
    if is_copy_of(record.original, parcel.data):
        return True
    if name_of(record.original) not in preview.refused_originals:
        return False
    texts = decode((preview.vault / record.original).read_bytes()), decode(parcel.data)
    return len({re.sub(r"[^!-~]", "", text) for text in texts}) == 1
