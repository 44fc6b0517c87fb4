"""Converting a drop: an `Original` goes in, and a `Conversion`, a `LinkList` or `Unconvertible` comes out.

Each module here reads one kind, is loaded only when such a drop comes, and touches no file but its own progress.
One that hands the bytes to a library does so through `capped`.
"""

import os
import re
import shutil
import time
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.normalize.names import is_chosen
from pipeline.normalize.scan import READER_OF, extension_of
from pipeline.services import extra
from pipeline.text.encoding import UNCERTAIN, decode, fingerprint, guess_encoding
from pipeline.text.foreign import FROM, OWN_KINDS
from pipeline.text.frontmatter import ADDED, Note, Value
from pipeline.text.gist import leading_sentences, plain_lines
from pipeline.text.markdown import without_payloads
from pipeline.text.markup import inert, one_line, property_text, without_controls
from pipeline.text.paths import unmarked
from pipeline.text.secrets import mask

if TYPE_CHECKING:
    from pipeline.normalize.kinds.addresses import LinkList

MAX_CHARACTERS = 10_000_000
_TITLE_LENGTH = 70
_UNSPACED = "[\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]"


class Unconvertible(Exception):
    """A drop cannot be read, and gets a note that says so. The message is the reason that the person is given."""


class Uncertain(Unconvertible):
    """A person can say how it reads, so it goes to review as it is."""


class Failed(Unconvertible):
    """The cause may lie in the machine and pass, so it gets a few more tries."""


class Lacking(Failed):
    """Its reader waits for a download, and is tried for as long as that takes."""


class NotYet(Exception):
    """The reader has used its time, and goes on at the next tick. The message says how far it is."""


@dataclass(frozen=True)
class Original:
    name: str
    data: bytes
    charset: str | None = None
    """The encoding that a server declared."""
    guesses: bool = False
    """Whether the best reading will do, where there is no file that a person could be asked about."""
    stop: float = float("inf")
    """On the monotonic clock."""
    progress_in: Path | None = None

    def seconds_left(self) -> float:
        """What a slow reader may still use before it raises NotYet. It can be less than nothing, or infinite."""
        return self.stop - time.monotonic()

    @cached_property
    def progress(self) -> Path | None:
        """A folder in the cache, for these bytes alone, that lasts until they are read. `files.put` creates it."""
        return self.progress_in and self.progress_in / fingerprint(self.data)

    @property
    def stem(self) -> str:
        return os.path.splitext(unmarked(self.name, self.data))[0]

    @cached_property
    def text(self) -> str:
        if (guess := guess_encoding(self.data, self.charset)) is None:
            raise Unconvertible("it is not text, or not in an encoding that can be recognised")
        if not (guess.is_certain or self.guesses):
            is_damaged = guess.encoding.lower().startswith("utf")
            cause = "some bytes are not valid in" if is_damaged else "it is not UTF-8, and the best guess is"
            raise Uncertain(f"{UNCERTAIN}: {cause} {guess.encoding}")
        return decode(self.data, guess.encoding).rstrip("\0").removeprefix("\ufeff")


@dataclass(frozen=True)
class Conversion:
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
    """The file itself, if it stays attached."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Files that were inside it, by name. They are attached, and read in their turn."""
    missing: str = ""
    """Why the file's or the link's text is not in the note. Kept out of the body, which filing goes by."""

    def text(self, embeds: Sequence[str] = ()) -> str:
        if not self.title:
            return with_recordings(self.body, embeds) if embeds else self.body
        parts = [f"# {inert(self.title)}", self.comment, *(f"![[{name}]]" for name in embeds), self.inert_body]
        return with_own_fields(self.front + "\n\n".join(filter(None, parts)) + "\n", self.properties)

    @property
    def inert_body(self) -> str:
        return self.body if self.kind in OWN_KINDS else without_requests(self.body)

    @property
    def properties(self) -> dict[str, Value]:
        origin = {} if self.kind in ("markdown", "text", "transcript") else {FROM: self.kind}
        fields = {key: value for key, value in {**self.fields, **origin}.items() if value}
        is_own = self.kind in (*OWN_KINDS, "link")  # A link that could not be fetched has the label that it was given.
        return fields if is_own else {key: _without_private_tag(value) for key, value in fields.items()}


def _without_private_tag(value: Value) -> Value:
    """A backslash would show in a property, so an invisible character parts the tag."""
    return re.sub(r"(?i)(?<![^\s(\[*])#(?=priv)", "#\u200b", value) if isinstance(value, str) else value


def as_document(kind: str, drop: Original, body: str, title: str = "", *, author: str = "") -> Conversion:
    """The note of a file that stays attached."""
    title = title or title_for(drop.stem, body)
    return Conversion(kind, body, title, described(title, author=author), fingerprint(drop.data), document=drop.data)


def stand_in(name: str, data: bytes, cause: str) -> Conversion:
    """The note of a file that cannot be read."""
    drop = Original(name, data)
    return replace(as_document("file", drop, "", one_line(drop.stem.replace("_", " ")) or "File"), missing=cause)


def require_short(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise Unconvertible(f"it has more than the limit of {MAX_CHARACTERS:,} characters")


def finished(markdown: str, name: str) -> str:
    """Masked in the note itself: the file, which has the credentials, lies beside it."""
    require_short(len(markdown))
    if not re.search(r"\w", markdown):
        raise Unconvertible("it has no text")
    return mask(markdown, name)


def without_requests(body: str) -> str:
    """A line such as `private: true` is no markup, so escaping leaves it. Its colon is escaped, and reads the same."""
    if not Note(f"x\n{body}").private:
        return body
    return re.sub(r"(?im)^([ \t<!%>*_-]*(?:priv\w+|visibility|tags?)[*_]* ?):", r"\1\\:", body)


def convert(drop: Original) -> "Conversion | LinkList":
    """Raises Unconvertible or NotYet."""
    extension = _extension_for(drop)
    if extension not in READER_OF:
        raise Unconvertible(f"{extension} files cannot be read")
    module, function = READER_OF[extension].split(".")
    if module == "page" and not extra.has(extra.HTML):
        raise Unconvertible(extra.NO_HTML)
    found: Conversion | LinkList = getattr(import_module(f"{__name__}.{module}"), function)(drop)
    if progress := vars(drop).get("progress"):
        shutil.rmtree(progress, ignore_errors=True)
    # A document's words are other people's, but its name may be the person's own.
    if isinstance(found, Conversion) and found.document and Note(f"x {drop.stem.replace('_', ' ')}").private:
        return replace(found, fields={**found.fields, "private": True})
    return found


def _extension_for(drop: Original) -> str:
    """A PDF is one whatever it is called, and a file without an extension is what its first bytes say."""
    if drop.data.startswith(b"%PDF-"):
        return ".pdf"
    if extension_of(drop.name) == ".tsv" and not drop.text.lstrip().startswith("start\tend\ttext"):
        return ".csv"
    if extension := extension_of(drop.name):
        return extension
    if re.match(r"(?i)\s*<(?:!doctype html|html)\b", drop.text):
        return ".html"
    return ".vtt" if re.match(r"WEBVTT\b|1\s+[\d:,]{8,12} --> ", drop.text) else ""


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


def title_for(stem: str, text: str) -> str:
    """The file's name if a person chose it, else the first words of the text."""
    return one_line(stem.replace("_", " ")) if is_chosen(stem) else first_words(text) or stem


def first_words(markdown: str) -> str:
    text = without_controls(unicodedata.normalize("NFC", without_payloads(markdown)[:4000]))
    lines = (line.lstrip("# ") for line in plain_lines(mask(text)))
    opening = next((line for line in lines if re.search(r"\w", line)), "")
    title = leading_sentences(opening, lambda text: len(text.encode()) >= 20)
    return one_line(title, _TITLE_LENGTH).rstrip(".。")


def words_id(speech: str) -> str:
    """Equal for the same words, so that Whisper's five files for one recording make one note."""
    spaced = re.sub(r"\s{2,}|[^\S ]", " ", unicodedata.normalize("NFC", speech)).strip()
    # Thai, Chinese and Japanese have no space between words, so one there is only where a cue ended.
    return fingerprint(re.sub(f" (?:(?={_UNSPACED})|(?<={_UNSPACED} ))", "", spaced))
