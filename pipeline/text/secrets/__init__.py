"""The one redactor: whatever the program derives, logs, serves or sends passes through `mask`.

Mask a whole text first, and shorten it or pick lines from it afterwards: half a credential no longer looks like one,
and nor does a list without its heading.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.text.encoding import with_edits
from pipeline.text.frontmatter import Note
from pipeline.text.markup import TERMINAL_CODE
from pipeline.text.paths import name_of
from pipeline.text.secrets.cards import card_credentials
from pipeline.text.secrets.contexts import credentials_in_context
from pipeline.text.secrets.labels import labelled_credentials
from pipeline.text.secrets.lists import listed_credentials
from pipeline.text.secrets.shapes import shaped_credentials
from pipeline.text.secrets.tables import tabled_credentials
from pipeline.text.secrets.values import MASK, Span, compiled
from pipeline.text.secrets.wallets import wallet_phrases

__all__ = ["MASK", "Credential", "find_credentials", "mask"]

_ESCAPE = r"\\([\\`*_\[\]<>|$#%=~+&:!(-])"
_ONE_LINE = r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+"
_SHORTEST_KEY = 16
_MARKS_OF_TAGS = {"h": "\n## ", "li": "\n- ", **dict.fromkeys(("/h", "/li", "p", "div", "br", "tr"), "\n")}


class Credential(NamedTuple):
    """`text[start:end]` is a credential; `kind` names it for a person, such as "private key"."""

    kind: str
    start: int
    end: int


def find_credentials(text: str, path: str = "") -> list[Credential]:
    """The credentials in `text`, in order and without overlaps. A `path` such as `Passwords.md` acts as its heading."""
    if len(text) < _SHORTEST_KEY and text.isalpha() and not path:
        return []  # A theme or a one-word title, of which an index has thousands.
    # Hard spaces and a terminal's codes count as spaces; the length stays, and so every offset.
    text = text.replace("\xa0", " ")
    if "\x1b" in text:
        text = re.sub(TERMINAL_CODE, lambda code: " " * len(code[0]), text)
    spans = [*_spans(text, path), *_escaped_spans(text, path)]
    if path.lower().endswith((".html", ".htm")):
        spans += _spans(re.sub(r"<(/?\w+)[^<>]*>", _as_markdown, text), path)
    found: list[Credential] = []
    for kind, start, end in sorted(spans, key=lambda span: span[1]):
        if found and start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(end, found[-1].end))
        elif re.search(r"[^\s«»]", text[start:end].replace(MASK[1:-1], "")):
            found.append(Credential(kind, start, end))
    return found


def mask(text: str, path: str = "") -> str:
    """`text` with each credential replaced by `MASK`. Line breaks stay, and masking twice changes nothing."""
    # Hiding a long key can bring a label within reach of its value, so look again.
    while found := find_credentials(text, path):
        text = with_edits(text, ((start, end, re.sub(_ONE_LINE, MASK, text[start:end])) for _, start, end in found))
    return text


def _spans(text: str, path: str) -> list[Span]:
    # "İ" is the only letter that grows in lower case, which would shift the offsets.
    lowered = text.replace("İ", "I").lower()
    note = Note(text)
    # An archived original has a fingerprint before its extension.
    name = re.sub(r"(?:\.[\da-f]{12}[\d-]*)?\.\w+$|[_-]", " ", name_of(path)) if path else ""
    title = f"{name}\n{note.get('title')[:200]}".lower()
    listed = [
        *card_credentials(text, lowered),
        *tabled_credentials(text, lowered),
        *wallet_phrases(text, lowered, title, note.body_start),
        *listed_credentials(text, lowered, title, note.body_start),
    ]
    finders = (shaped_credentials, credentials_in_context, labelled_credentials)
    return [*(span for find in finders for span in find(text, lowered)), *listed, *_echoes(note, listed)]


def _escaped_spans(text: str, path: str) -> Iterator[Span]:
    """Those that show once Markdown's backslashes are gone, as in a converted page's `ghp\\_…`."""
    escapes = [found.start() for found in compiled(_ESCAPE).finditer(text)] if "\\" in text else []
    removed_at = [position - number for number, position in enumerate(escapes)]
    for kind, start, end in _spans(compiled(_ESCAPE).sub(r"\1", text), path) if escapes else ():
        yield kind, start + bisect_left(removed_at, start), end + bisect_left(removed_at, end)


def _as_markdown(tag: re.Match[str]) -> str:
    """Of the same length, and near enough to show the headings, lists and rows of an archived page."""
    return _MARKS_OF_TAGS.get(tag[1].lower().rstrip("123456"), "").ljust(len(tag[0]))


def _echoes(note: Note, spans: list[Span]) -> Iterator[Span]:
    """A summary or themes in the front matter may repeat a list, without the heading that gives it away."""
    if not (spans and note.body_start):
        return
    secret = {word for _, start, end in spans for word in re.findall(r"\w{3,}", note.text[start:end].lower())}
    for field in compiled(r"(?m)^(?:summary|themes|title): (.*)").finditer(note.text, 0, note.body_start):
        for word in compiled(r"[^\s,\"\[\]]+").finditer(note.text, *field.span(1)):
            if MASK not in word[0] and secret.intersection(re.findall(r"\w+", word[0].lower())):
                yield spans[0][0], *word.span()
