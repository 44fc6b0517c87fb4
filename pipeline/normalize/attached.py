"""Reading the documents that a person's own note came with. Their text goes to the cache, not into the note."""

import json
from contextlib import closing, suppress

from pipeline.normalize.reading import Readers
from pipeline.normalize.scan import READER_OF, can_be_transcript, extension_of, is_note
from pipeline.normalize.unread import goes_into_note, is_more_private
from pipeline.text.encoding import fingerprint, well_formed
from pipeline.text.frontmatter import Note
from pipeline.text.paths import folder_of, name_of
from pipeline.vault import attached, files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.listing import stamp_of
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from pipeline.vault.views import Whereabouts

_SHELF = "normalize.attached"
# Not pictures or recordings: one export of notes can bring thousands.
_DOCUMENTS = ("writing.read_text", "speech.", "page.", "pdf.", "office.", "table.", "mail.", "canvas.")


def read_attached(catalog: Catalog, tick: Tick) -> None:
    vault = catalog.vault
    notes = [note for note in vault.trail.at.values() if note.drop and note.drop.attachments]
    known, kept = catalog.cache.get_all(_SHELF), attached.versions(vault)
    wanted = {attached.file_for(vault, note.id): (note, found) for note in notes if (found := _documents(vault, note))}
    for name in kept.keys() - {file.name for file in wanted}:
        attached.file_for(vault, "").with_name(name).unlink(missing_ok=True)
    with closing(Readers(vault, tick)) as readers:
        for file, (note, found) in wanted.items():
            version = fingerprint(ascii([found, [*map(readers.ability, found)]])).encode()
            was, _, count = known.get(file.name, b"").partition(b" ")
            done = int(count or 0) if file.name in kept and was == version else 0
            if done == len(found) or tick.seconds_left() <= 0:
                continue
            tick.come_back()
            if more := _texts(vault, readers, note, list(found)[done:]):
                texts = (attached.texts_of(vault, note.id) if done else {}) | more
                with suppress(OSError):  # The search step reports a cache that cannot be written.
                    files.put(file, json.dumps({item: text for item, text in texts.items() if text}), mode=0o600)
                    catalog.cache.put_many(_SHELF, {file.name: b"%s %d" % (version, done + len(more))})


def _documents(vault: Vault, note: Whereabouts) -> dict[str, object]:
    """With their stamps. A converted note, or one made of a comment, has the text in it already."""
    found: dict[str, object] = {}
    is_own = note.drop and (is_note(note.drop.name) or can_be_transcript(note.drop.name))
    for item in note.attachments if is_own else ():
        path = f"{folder_of(note.path)}/{item}"
        if not READER_OF.get(extension_of(item), "").startswith(_DOCUMENTS) or goes_into_note(vault, note, item):
            continue
        if not (is_more_private(vault, note, item) or (vault / path).is_symlink()):
            with suppress(OSError):
                stamp = stamp_of((vault / path).stat())
                found |= {item: (stamp[0], stamp[2])} if stamp[2] <= layout.MAX_FILE_BYTES else {}
    return found


def _texts(vault: Vault, readers: Readers, note: Whereabouts, items: list[str]) -> dict[str, str]:
    """Up to the first with which a later tick has to go on. Empty for one that has no text to give."""
    from pipeline.normalize import kinds

    texts = {}
    for item in items:
        try:
            found = readers.convert(name_of(item), (vault / folder_of(note.path) / item).read_bytes())
        except (kinds.NotYet, OSError):
            break
        except Exception:  # noqa: BLE001 - the note is filed, and is only not found by this file
            found = None
        texts[item] = ""
        if isinstance(found, kinds.Conversion) and not Note(found.text()).private:
            texts[item] = well_formed(found.body)
    return texts
