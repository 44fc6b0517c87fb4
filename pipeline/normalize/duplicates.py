"""Whether a drop adds nothing to a live note as it is now: no content, no name, no date and no destination."""

import os

from pipeline.normalize.attachments import Parcel
from pipeline.normalize.kinds import words_id
from pipeline.normalize.names import are_of_a_series, label_of, labels_repeated_by
from pipeline.normalize.preview import Preview
from pipeline.normalize.scan import Drop, extension_of
from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.text.paths import fold, folder_of, unmarked


def content_key(parcel: Parcel, written: Note) -> str:
    """Equal for the same words with the same pictures, whatever the file's name and format."""
    words = parcel.converted.id or written.digest
    pictures = sorted(fingerprint(item.data) for item in parcel.attachments if item.references)
    return fingerprint(" ".join([words, *pictures])) if pictures else words


def first_id(drop: Drop, note: Note) -> str:
    """From where it was dropped and what it says, so it is the same on each try."""
    return fingerprint(f"{drop.path} {note.digest}")


def twin_of(preview: Preview, parcel: Parcel, written: Note, name: str, day: str) -> str:
    """The note that holds all of the drop, which would get this name and day. Empty if there is none."""
    drop, converted = parcel.drop, parcel.converted
    key, digests = content_key(parcel, written), [written.digest]
    keys = [key]
    if converted.kind in ("markdown", "text"):  # The same words, saved once as Markdown and once as plain text.
        if converted.title:
            digests.append(Note.from_bytes(parcel.data).digest)
        else:
            keys.append(words_id(converted.body))
    labels = [label_of(name), *labels_repeated_by(unmarked(drop.name, parcel.data), day)]
    namesakes = preview.namesakes(drop, [*keys, *digests], labels)
    candidates = [path for path in namesakes if _has_whole_name(preview, drop, path)]
    # What a crash left of this drop can have been taken for a typed note, under a numbered name.
    own_id = first_id(drop, written)
    if (made := preview.made_from(own_id)) and made.name != drop.path:
        candidates += preview.notes_like(drop, own_id)
    if drop.origin == "external":
        candidates += [path for path in preview.notes_like(drop, key) if _was_renamed(preview, parcel, path)]
    twins = (path for path in candidates if _is_where_wanted(preview, parcel, path))
    return next((path for path in twins if _holds(preview, parcel, path, keys, digests)), "")


def _has_whole_name(preview: Preview, drop: Drop, path: str) -> bool:
    """A label leaves out the folders that were dropped with a file, and a number in brackets."""
    made = preview.made_from(preview.id_at(path))
    names = [path, made.name] if made else [path]
    subfolder = fold(folder_of(drop.path).removeprefix(preview.home_of(drop)))
    is_from_there = any(f"/{fold(folder_of(name))}".endswith(subfolder) for name in names)
    return is_from_there and not are_of_a_series(drop.name, names[-1])


def _is_where_wanted(preview: Preview, parcel: Parcel, path: str) -> bool:
    """Whether it is a note that lies in the drop's project and subfolder, or is on its way there."""
    known, folders = preview.known_at(path), preview.vault.folders
    if preview.is_typed(path) or (known and known.by == "unreadable"):
        return False
    on_its_way = known.drop if known and known.by == "drop" else None
    project = on_its_way.project if on_its_way else folders.project_of(path)
    folder = folder_of(on_its_way.file_as if on_its_way else path)
    return preview.project_of(parcel.drop) in ("", project) and (
        not parcel.folder or f"/{folder}".endswith(f"/{parcel.folder}")
    )


def _holds(preview: Preview, parcel: Parcel, path: str, keys: list[str], digests: list[str]) -> bool:
    """Whether it says the same, or was made from the same and has not been edited since."""
    note, made = preview.note_at(path), preview.made_from(preview.id_at(path))
    if made and preview.vault.trail.same_writing(made.digest, note.digest) and (made.content or made.id) in keys:
        # Between two formats only the words can be compared. Within one, so can the layout.
        is_plain = parcel.converted.kind == "text" and extension_of(made.name) == extension_of(parcel.drop.name)
        return not is_plain or note.digest in digests or note.body.endswith(f"\n{parcel.converted.body}\n")
    pictures = (item for item in parcel.attachments if item.references)
    return note.digest in digests and not any(preview.clashes(item, folder_of(path)) for item in pictures)


def _was_renamed(preview: Preview, parcel: Parcel, path: str) -> bool:
    made = preview.made_from(preview.id_at(path))
    return bool(made and has_left(parcel, made.name))


def has_left(parcel: Parcel, path: str) -> bool:
    """Whether `path` was a file in the drop's external folder, and is no more."""
    drop = parcel.drop
    folder = drop.file.parents[drop.path.count("/") - drop.root.count("/") - 1]
    return path.startswith(f"{drop.root}/") and not os.path.exists(folder / path.removeprefix(f"{drop.root}/"))
