"""The interface of a kind of drop: a `Drop` goes in, and a `Draft` of a note or `Unreadable` comes out."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pipeline.normalize.links import Link
from pipeline.text.encoding import decode, encoding_of
from pipeline.text.frontmatter import ADDED, Note, Value
from pipeline.text.markup import inert, property_text

# Text may hold tabs, line ends, form feeds and terminal escapes, but hardly any other control character.
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


class Unreadable(Exception):
    """Nothing can be made of a drop. The message is the reason that the person is given."""


@dataclass(frozen=True)
class Drop:
    name: str
    data: bytes

    @property
    def stem(self) -> str:
        return os.path.splitext(self.name)[0]

    @cached_property
    def text(self) -> str:
        text = decode(self.data).rstrip("\0").removeprefix("\ufeff")
        sample = text[:8000]
        if len(_BINARY.findall(sample)) > 2 + len(sample) // 50 or encoding_of(self.data) is None:
            raise Unreadable("it is not text, or not in an encoding that can be recognised")
        return text


@dataclass(frozen=True)
class Draft:
    """A note that is yet to be written. Without a `title`, `body` is the whole note as its author wrote it."""

    kind: str
    body: str
    title: str = ""
    fields: Mapping[str, Value | None] = field(default_factory=dict)
    id: str = ""
    """Derived from the content, so that the same content makes one note. The note's digest if empty."""
    front: str = ""
    """The person's own front matter block."""
    comment: str = ""
    """What the person wrote with a link."""
    document: bytes | None = None
    """The PDF that stays attached."""
    missing: str = ""
    """Why what a link points to is not in the note. Kept out of the body, where it would be summarised."""

    def text(self, embeds: Sequence[str] = ()) -> str:
        if not self.title:
            return with_recordings(self.body, embeds) if embeds else self.body
        parts = [f"# {inert(self.title)}", self.comment, *(f"![[{name}]]" for name in embeds), self.body]
        return with_own_fields(self.front + "\n\n".join(filter(None, parts)) + "\n", self.properties)

    @property
    def properties(self) -> dict[str, Value]:
        return {key: value for key, value in self.fields.items() if value}


@dataclass(frozen=True)
class Links:
    """A drop whose notes have to be fetched."""

    links: list[Link]
    front: str = ""


def with_own_fields(text: str, fields: Mapping[str, Value]) -> str:
    """Add fields that describe the source. They are part of the note, unlike the summary that filing adds."""
    return Note(Note(text).with_fields(fields)).without_fields([ADDED])


def with_recordings(text: str, names: Sequence[str]) -> str:
    """Link to recordings from the front matter, since the body is not ours to change."""
    return Note(text).with_fields({"vp_recording": [f"[[{name}]]" for name in names]})


def described(title: str, **fields: Value | None) -> dict[str, Value | None]:
    """Front matter from other people's words."""
    return {
        key: property_text(value) if isinstance(value, str) else value
        for key, value in {"title": title, **fields}.items()
    }
