"""Plain text, above all transcribed voice memos: reflowed into paragraphs and given a title."""

import re
from dataclasses import replace

from pipeline.normalize.draft import Draft, Drop, Links
from pipeline.normalize.kinds import captions
from pipeline.normalize.kinds.markdown import links_in
from pipeline.normalize.naming import title_for
from pipeline.normalize.paragraphs import join, split_wall, words_id
from pipeline.text.encoding import unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.markup import one_line

_LAID_OUT = re.compile(r"^(?:[-*+•>] |\d+[.)] |[#|\t]|  |[\w .]{1,30}: |\S+://|[\[(]?\d+:\d\d)", re.MULTILINE)
_MARKDOWN = re.compile(r"\A\s*# |^```", re.MULTILINE)
_SPOKEN_LINE_BYTES = 30


def read(drop: Drop) -> Draft | Links:
    note = Note(unix_lines(drop.text))
    if links := links_in(note):
        return links
    if captions.looks_like_captions(note.text):
        return captions.read(drop)
    if not note.takes_fields or _MARKDOWN.search(note.body):
        return Draft("text", drop.text)
    blocks = re.split(r"\n(?:[ \t]*\n)++", note.body.strip("\n").rstrip())
    body = "\n\n".join(paragraph for block in blocks for paragraph in _reflowed(block))
    title = note.get("title") or title_for(drop.stem, body)
    draft = Draft("text", body, title, {"title": one_line(title)}, words_id(note.text))
    return replace(draft, front=note.text[: note.body_start].rstrip() + "\n") if note.body_start else draft


def _reflowed(block: str) -> list[str]:
    lines = block.split("\n")
    return [block] if len(lines) > 1 and _is_laid_out(block, lines) else split_wall(join(lines))


def _is_laid_out(block: str, lines: list[str]) -> bool:
    """Lists, tables, dialogue and short lines were laid out by someone; long lines were broken by a program."""
    are_items = all(line[:1].isupper() and line.rstrip()[-1].isalnum() for line in lines)
    return are_items or bool(_LAID_OUT.search(block)) or len(block.encode()) < _SPOKEN_LINE_BYTES * len(lines)
