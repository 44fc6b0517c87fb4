"""Markdown, and text files without an extension: kept as written."""

from pipeline.normalize.draft import Draft, Drop, Links
from pipeline.normalize.links import find_links
from pipeline.text.frontmatter import Note


def read(drop: Drop) -> Draft | Links:
    return links_in(Note(drop.text)) or Draft("markdown", drop.text)


def links_in(note: Note) -> Links | None:
    """A note with a title of its own, such as a web clipping, or one that we made, is more than its links."""
    if note.has("title") or note.id or not note.takes_fields:
        return None
    links = find_links(note.body)
    return Links(links, note.text[: note.body_start]) if links else None
