"""Telling other people's text from the owner's own words."""

import re

from pipeline.text.frontmatter import Note

FROM = "vp_from"
"""The kind of file or link that a note was converted from."""
OWN_KINDS = ("markdown", "text", "transcript", "recording", "canvas", "file")

_END = "<!-- vaultpipe:end-of-text -->"


def is_foreign(note: Note) -> bool:
    """Whether it is a document, a page or a video, by our mark or by a clipper's properties."""
    return is_from_web(note) or is_of_foreign_kind(note)


def is_of_foreign_kind(note: Note) -> bool:
    """By our mark alone."""
    return note.get(FROM) not in ("", *OWN_KINDS)


def is_from_web(note: Note) -> bool:
    is_clipped = (note.get("source") or note.get("url")).startswith(("http://", "https://"))
    is_tagged = "clippings" in (tag.lstrip("#").lower() for tag in note.get_list("tags"))
    # A draft of one's own has `published: false`, and no day.
    has_byline = note.has("author") and bool(re.search(r"\d", note.get("published")))
    return is_clipped or is_tagged or has_byline or note.get(FROM) in ("page", "video")


def without_marked(body: str) -> str:
    """The body without what is `marked_as_foreign`. Every line keeps its number."""
    parts = body.split(_END)
    for number, part in enumerate(parts[:-1]):
        own, _, foreign = part.partition("<!-- vaultpipe:text-of ")
        parts[number] = own + re.sub(r"[^\r\n]+", "", foreign)
    return "".join(parts)


def marked_as_foreign(text: str, key: str) -> str:
    """For a note that also holds the owner's words. Inert text cannot spell either marker."""
    return f"{opening_marker(key)}\n\n{text}\n\n{_END}"


def opening_marker(key: str) -> str:
    return f"<!-- vaultpipe:text-of {key} -->"
