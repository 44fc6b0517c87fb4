"""What a person wrote or dictated. Markdown is kept as it is; plain text is reflowed and given a title."""

import re

from pipeline.normalize.kinds import Conversion, Original, title_for, words_id
from pipeline.normalize.kinds.addresses import LinkList, link_list
from pipeline.normalize.kinds.speech import join, looks_like_captions, read_captions, split_wall
from pipeline.text.encoding import unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.markdown import lines_of
from pipeline.text.markup import one_line

_LAID_OUT = re.compile(r"^(?:[-*+•>] |\d+[.)] |[#|\t]|  |[\w .]{1,30}: |\S+://|[\[(]?\d+:\d\d)", re.MULTILINE)
_SPOKEN_LINE_BYTES = 30


def read_markdown(drop: Original) -> Conversion | LinkList:
    return link_list(Note(drop.text)) or Conversion("markdown", drop.text)


def read_text(drop: Original) -> Conversion | LinkList:
    note = Note(unix_lines(drop.text))
    if links := link_list(note):
        return links
    if looks_like_captions(note.text):
        return read_captions(drop)
    if not note.takes_fields or _is_markdown(note.body):
        return Conversion("text", drop.text)
    blocks = re.split(r"\n(?:[ \t]*\n)++", note.body.strip("\n").rstrip())
    body = "\n\n".join(paragraph for block in blocks for paragraph in _reflowed(block))
    title = note.get("title") or title_for(drop.stem, body)
    front = note.text[: note.body_start].rstrip() + "\n" if note.body_start else ""
    return Conversion("text", body, title, {"title": one_line(title)}, words_id(note.text), front)


def _is_markdown(text: str) -> bool:
    """Whether it opens with a title or has a fenced block. A memo without such marks is spared the parser."""
    opening = text.lstrip().partition("\n")[0]
    if opening.startswith("#") and any(line.level == 1 for line in lines_of(opening)):
        return True
    return ("```" in text or "~~~" in text) and any(
        line.role == "code" and line.written and not line.text for line in lines_of(text)
    )


def _reflowed(block: str) -> list[str]:
    lines = block.split("\n")
    return [block] if len(lines) > 1 and _is_laid_out(block, lines) else split_wall(join(lines))


def _is_laid_out(block: str, lines: list[str]) -> bool:
    """Lists, tables, dialogue and short lines were laid out by someone; long lines were broken by a program."""
    are_items = all(line[:1].isupper() and line.rstrip()[-1].isalnum() for line in lines)
    return are_items or bool(_LAID_OUT.search(block)) or len(block.encode()) < _SPOKEN_LINE_BYTES * len(lines)
