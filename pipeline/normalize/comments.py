"""Files that are added with a comment become one drop: a note with the comment, the files, and what they say."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pipeline.normalize import kinds
from pipeline.normalize.scan import is_note
from pipeline.text.encoding import encode, newline_of
from pipeline.text.frontmatter import Note
from pipeline.text.paths import linkable_name, name_of
from pipeline.text.splice import spliced
from pipeline.vault import inbox
from pipeline.vault.files import Traits
from pipeline.vault.root import Vault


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
    others = [(file, _text_of(file)) for file in given if file is not own]
    private = Note(comment).private or bool(own and Note.from_bytes(own.data).private)
    paths = [
        inbox.drop(vault, file.data, linkable_name(file.name), project, file.traits, private=private)
        for file, _ in others
    ]
    shown = (part for path, (_, text) in zip(paths, others, strict=True) for part in (f"![[{name_of(path)}]]", text))
    added = "\n\n".join(filter(None, (comment, *shown))) + "\n"
    mode = min(filter(None, (file.traits.mode for file in given)), default=None)
    if own is None:
        return [*paths, inbox.drop(vault, encode(added), None, project, Traits(mode))]
    text = Note.from_bytes(own.data).text
    gap = "\n" if text.endswith("\n") else "\n\n"
    content = spliced(own.data, text + (gap + added).replace("\n", newline_of(text)))
    return [*paths, inbox.drop(vault, content, own.name, project, own.traits._replace(mode=mode))]


def _text_of(file: Given) -> str:
    """Empty for what cannot be read, and for what has front matter, which may say that it is private."""
    with suppress(kinds.Unconvertible):
        found = None if is_note(file.name) else kinds.convert(kinds.Original(file.name, file.data))
        if isinstance(found, kinds.Conversion) and not found.front and not Note(found.body).keys():
            return found.body.strip()
    return ""
