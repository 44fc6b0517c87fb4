"""Whether a drop is a later version of a note: an external file that changed, or a note that its editor saved again."""

import re
from collections import Counter
from datetime import timedelta

from pipeline.normalize.attachments import Parcel
from pipeline.normalize.duplicates import has_left
from pipeline.normalize.preview import Preview
from pipeline.text.frontmatter import ADDED, Note
from pipeline.vault.records import BY_HAND, Dropped
from pipeline.vault.views import Whereabouts

_LEFT_OPEN_FOR = timedelta(days=1)


def earlier_version(preview: Preview, parcel: Parcel, written: Note) -> Whereabouts | None:
    """The note that the drop may replace. None if a person has edited that too, and in any doubt."""
    drop = parcel.drop
    if drop.origin not in ("external", "inbox"):
        return None
    history = preview.vault.ledger.drops.by_name.get(drop.path, ())
    taken = [record.id for record in history if record.outcome not in ("review", "retry")]
    known = preview.vault.trail.notes.get(taken[-1] if taken else written.id)
    last = preview.made_from(known.id) if known else None
    if known is None or last is None or known.gone or not preview.is_other_file(known.path, drop):
        return None
    current = preview.note_at(known.path)
    if drop.origin == "external":
        # A renamed file was first taken for a duplicate.
        is_its_file = taken and (last.name == drop.path or has_left(parcel, last.name))
        is_unedited = current.digest == written.digest or preview.vault.trail.same_writing(current.digest, last.digest)
        return known if is_its_file and is_unedited else None
    if drop.path not in (last.name, *known.former_paths) or written.digest == last.digest:
        return None
    return known if _is_saved_again(preview, known, last, current, written) else None


def _is_saved_again(preview: Preview, known: Whereabouts, last: Dropped, current: Note, written: Note) -> bool:
    """A name proves nothing, and nor does likeness: two meetings can share a name and a template."""
    if current.digest == written.digest:  # A crash came between writing and recording.
        return True
    has_its_id, same_writing = written.id == known.id, preview.vault.trail.same_writing
    if has_its_id and same_writing(current.digest, last.digest) and not _was_filed(written):
        # The editor saw it get its id in the Inbox. Even so, its window can have been used for something else.
        old, new = (Counter(_words(note.as_written)) for note in (current, written))
        if (old & new).total() * 2 >= old.total():
            return True
    # What was typed while it waited in the Inbox is no edit of the filed note.
    is_unedited = same_writing(current.digest, last.digest) or (
        known.by not in BY_HAND and known.placement.n > last.n and same_writing(current.digest, known.placement.digest)
    )
    is_recent = preview.vault.now() - last.time < _LEFT_OPEN_FOR
    return is_unedited and (has_its_id or is_recent) and _goes_on_from(current.as_written, written.as_written)


def _was_filed(note: Note) -> bool:
    """Then it is a copy of the filed note, perhaps as the template for the next."""
    return "summary" in note.get_list(ADDED)


def _goes_on_from(old: str, new: str) -> bool:
    """Whether each line of the old text is still there, in order, with none of its words changed or removed."""
    old_lines, new_lines = (filter(None, map(_words, text.splitlines())) for text in (old, new))
    kept = [any(_are_among(words, line) for line in new_lines) for words in old_lines]
    return bool(kept) and all(kept)


def _are_among(words: list[str], line: list[str]) -> bool:
    rest = iter(line)
    return all(word in rest for word in words)


def _words(text: str) -> list[str]:
    """Chinese and Japanese count by the character. A number keeps its sign and its separators."""
    return re.findall(r"[\u3040-\u9fff]|-?\d+(?:[.,:]\d+)*|[^\W\d\u3040-\u9fff]+|[^\x00-\u2600\w]", text)
