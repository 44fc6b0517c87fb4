"""Whether a drop is a later version of a note: an external file that changed, or a note that its editor saved again."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from difflib import SequenceMatcher

from pipeline.normalize.attachments import Parcel
from pipeline.normalize.duplicates import has_left
from pipeline.normalize.preview import Preview
from pipeline.normalize.scan import Drop
from pipeline.text.frontmatter import ADDED, Note
from pipeline.vault.records import BY_HAND, Dropped
from pipeline.vault.views import Whereabouts

_LEFT_OPEN_FOR = timedelta(days=1)
_SHORT_LINE = 30
_WORDS_FOR_A_CHANGE = 20
_MOST_COMPARED = 200


def earlier_version(preview: Preview, parcel: Parcel, written: Note) -> Whereabouts | None:
    """The note that the drop may replace. None if a person has edited that too, and in any doubt."""
    drop = parcel.drop
    if drop.origin not in ("external", "inbox"):
        return None
    known = last_saved_as(preview, drop) or preview.vault.trail.notes.get(written.id)
    last = preview.made_from(known.id) if known else None
    if known is None or last is None or known.gone or not preview.is_other_file(known.path, drop):
        return None
    current = preview.note_at(known.path)
    if drop.origin == "external":
        # A renamed file was first taken for a duplicate.
        is_its_file = last_saved_as(preview, drop) and (last.name == drop.path or has_left(parcel, last.name))
        is_unedited = current.digest == written.digest or preview.vault.trail.same_writing(current.digest, last.digest)
        return known if is_its_file and is_unedited else None
    if drop.path not in (last.name, *known.former_paths) or written.digest == last.digest:
        return None
    return known if _is_saved_again(preview, known, last, current, written) else None


def last_saved_as(preview: Preview, drop: Drop) -> Whereabouts | None:
    """The note of the last file that had the drop's path."""
    history = preview.vault.ledger.drops.by_name.get(drop.path, ())
    taken = [record.id for record in history if record.outcome not in ("review", "retry")]
    return preview.vault.trail.notes.get(taken[-1]) if taken else None


def _is_saved_again(preview: Preview, known: Whereabouts, last: Dropped, current: Note, written: Note) -> bool:
    """A name proves nothing, and nor does an id: two meetings can share both, and a template."""
    if current.digest == written.digest:  # A crash came between writing and recording.
        return True
    if "summary" in written.get_list(ADDED):  # No editor had this open: it is a copy of the filed note.
        return False
    same_writing = preview.vault.trail.same_writing
    # What was typed while it waited in the Inbox is no edit of the filed note.
    is_unedited = same_writing(current.digest, last.digest) or (
        known.by not in BY_HAND and known.placement.n > last.n and same_writing(current.digest, known.placement.digest)
    )
    is_recent = preview.vault.now() - last.time < _LEFT_OPEN_FOR
    old, new = current.as_written, written.as_written
    is_same_note = written.id == known.id or (is_recent and _loses_next_to_nothing(old, new))
    return is_unedited and is_same_note and _goes_on_from(old, new)


def _loses_next_to_nothing(old: str, new: str) -> bool:
    """In a short note, one other word or number makes another note. A word finished or put right is no loss."""
    before, after = Counter(_words(old)), Counter(_words(new))
    added = [word for word in after - before if word.isalpha()][:_MOST_COMPARED]
    lost = list((before - after).elements())
    mended = sum(
        any(now.startswith(word) or sorted(now) == sorted(word) for now in added) for word in lost[:_MOST_COMPARED]
    )
    return (len(lost) - mended) * _WORDS_FOR_A_CHANGE <= before.total()


def _goes_on_from(old: str, new: str) -> bool:
    """Whether each line of the old text can still be recognised, in order. Each new line is looked at once."""
    old_lines, new_lines = (filter(None, map(_words, text.splitlines())) for text in (old, new))
    kept = [any(map(_recognising(words), new_lines)) for words in old_lines]
    return bool(kept) and all(kept)


def _recognising(old: list[str]) -> Callable[[list[str]], bool]:
    """A line is known by two thirds of its words. A short one has too few for that, so its letters count too."""
    words, letters = Counter(old), " ".join(old)

    def is_like(new: list[str]) -> bool:
        if (Counter(new) & words).total() * 3 >= len(old) * 2:
            return True
        start = " ".join(new)[: len(letters)]
        return len(letters) <= _SHORT_LINE and SequenceMatcher(None, letters, start).ratio() >= 0.8

    return is_like


def _words(text: str) -> list[str]:
    """Chinese and Japanese count by the character. A number keeps its sign and its separators."""
    return re.findall(r"[\u3040-\u9fff]|-?\d+(?:[.,:]\d+)*|[^\W\d\u3040-\u9fff]+|[^\x00-\u2600\w]", text)
