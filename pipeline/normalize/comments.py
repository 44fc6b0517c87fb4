"""Files that are added with a comment become one drop: a note of both. A tick adds what the files say."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline.normalize.scan import is_note
from pipeline.text.encoding import encode, newline_of
from pipeline.text.frontmatter import Note
from pipeline.text.paths import linkable_name, name_of
from pipeline.text.splice import spliced
from pipeline.vault import inbox
from pipeline.vault.files import Traits
from pipeline.vault.privacy import Marks
from pipeline.vault.root import Vault

WITH = "vp_with"
"""In a note of the person's own: the files that were added with it."""


class Given(NamedTuple):
    name: str
    data: bytes
    traits: Traits


def drop_with_comment(vault: Vault, comment: str, given: Sequence[Given], project: str | None) -> list[str]:
    """Returns the paths that were written. The note comes last, since it needs the names that its files got.

    A Markdown file cannot be an attachment, so the first is itself the note, and any other is a note that it embeds.
    """
    for file in given:
        inbox.require_droppable(file.data, file.name)
    own = next((file for file in given if is_note(file.name)), None)
    others = [file for file in given if file is not own]
    said = [Note(comment), *([Note.from_bytes(own.data)] if own else [])]
    private = any(vault.privacy.covers("", Marks.of(note, waiting=True)) for note in said)
    paths = [
        inbox.drop(vault, file.data, linkable_name(file.name), project, file.traits, private=private) for file in others
    ]
    added = "\n\n".join([comment, *(f"![[{name_of(path)}]]" for path in paths)]) + "\n"
    mode = min(filter(None, (file.traits.mode for file in given)), default=None)
    if own is None:
        return [*paths, inbox.drop(vault, encode(added), None, project, Traits(mode))]
    names = [name_of(path) for path in paths if not is_note(path)]
    text = Note.from_bytes(own.data).with_fields({WITH: names} if names else {})
    gap = "\n" if text.endswith("\n") else "\n\n"
    content = spliced(own.data, text + (gap + added).replace("\n", newline_of(text)))
    return [*paths, inbox.drop(vault, content, own.name, project, own.traits._replace(mode=mode))]
