"""What version 0.1.0 lost: drops that it wrongly set aside as duplicates, and notes that it garbled.

Their originals are in the archive. Its records are told from later ones by having no date.
"""

import shlex
from collections.abc import Iterator
from contextlib import suppress

from pipeline.health.check.content import ALLOW, Finding
from pipeline.normalize import kinds
from pipeline.normalize.garbled import garbled_note
from pipeline.normalize.names import label_of, labels_repeated_by
from pipeline.text.frontmatter import Note
from pipeline.text.paths import fold, name_of
from pipeline.vault.records import Dropped
from pipeline.vault.root import Vault
from pipeline.vault.views import Whereabouts


def recoverable(vault: Vault) -> Iterator[Finding]:
    records = [record for record in vault.ledger.of(Dropped) if record.original and not record.link]
    # An original that is dropped again keeps its name in the archive.
    redone = {(name_of(one.original), project) for one in records if one.date for project in ("", one.project)}
    for record in (one for one in records if not one.date):
        project = (record.outcome == "duplicate" and record.project and vault.project_named(record.project)) or ""
        is_redone = (name_of(record.original), project) in redone
        note = vault.trail.notes.get(record.id)
        command = f"vaultpipe add {shlex.quote(record.original)}"
        with suppress(OSError, kinds.Unconvertible):  # Without its original there is nothing to get back.
            if record.outcome == "duplicate" and not is_redone and (lost := _what_was_lost(vault, record, note)):
                if project:
                    command += f" --project {shlex.quote(project)}"
                if (vault / record.original).is_file():
                    redone.add((name_of(record.original), project))
                    yield Finding("set-aside", record.original, None, f"{lost}: {command}")
            elif note and (garbled := garbled_note(vault, record)) and ALLOW not in garbled.text:
                advice = (
                    "" if garbled.digest == record.digest else "it was edited, so carry the edits over to a new copy: "
                )
                yield Finding("garbled", note.path, None, advice + command)


def _what_was_lost(vault: Vault, record: Dropped, note: Whereabouts | None) -> str:
    """Empty for a true duplicate."""
    if fold(record.path) == fold(record.name):
        return "it was taken for a copy of itself"
    first = note.drop if note and note.drop and note.drop.outcome == "note" else None
    paths = [record.path, *([note.path] if note else []), *([first.name] if first else [])]
    is_external = not record.name.startswith(f"{vault.folders.inbox}/")  # There a new name is a renamed file.
    if not is_external and not {"", *map(label_of, paths)} & set(labels_repeated_by(record.name, "")):
        return "its name was new"
    if record.project not in ("", first and first.project, *map(vault.folders.project_of, paths)):
        return "it was for another project"
    if note is None or note.gone:
        return ""
    dropped, now = _read(vault, record), Note.from_bytes((vault / note.path).read_bytes())
    if now.digest == Note(dropped.text()).digest:
        return ""
    is_as_made = first and now.digest == first.digest and _words(_read(vault, first)) == _words(dropped)
    return "" if is_as_made else "its note says something else"


def _read(vault: Vault, record: Dropped) -> kinds.Conversion:
    original = kinds.Original(name_of(record.name), (vault / record.original).read_bytes(), guesses=True)
    if isinstance(converted := kinds.convert(original), kinds.Conversion):
        return converted
    raise kinds.Unconvertible("it is a link")


def _words(converted: kinds.Conversion) -> str:
    return converted.id or kinds.words_id(converted.body)
