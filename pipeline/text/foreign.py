"""Telling other people's text from the owner's own words."""

import re

from pipeline.text.frontmatter import Note

FROM = "vp_from"
"""The kind of file or link that a note was converted from."""
OWN_KINDS = ("markdown", "text", "transcript", "recording", "canvas", "file")

_END = "<!-- vaultpipe:end-of-text -->"


def is_foreign(note: Note) -> bool:
    """Whether it is a document, a page or a video, by our mark or by a clipper's address."""
    is_clipped = (note.get("source") or note.get("url")).startswith(("http://", "https://"))
    return is_clipped or note.get(FROM) not in ("", *OWN_KINDS)


def own_words(note: Note) -> str:
    """The body without other people's text. Every line keeps its number."""
    if _END not in note.body:
        return "" if is_foreign(note) else note.body
    parts = note.body.split(_END)
    for number, part in enumerate(parts[:-1]):
        own, _, foreign = part.partition("<!-- vaultpipe:text-of ")
        parts[number] = own + re.sub(r"[^\r\n]+", "", foreign)
    return "".join(parts)


def marked_as_foreign(text: str, key: str) -> str:
    """For a note that also holds the owner's words. Inert text cannot spell either marker."""
    return f"{opening_marker(key)}\n\n{text}\n\n{_END}"


def opening_marker(key: str) -> str:
    return f"<!-- vaultpipe:text-of {key} -->"
