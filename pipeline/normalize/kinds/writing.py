"""What a person wrote or dictated. Markdown is kept as it is; plain text is reflowed and given a title."""

import re

from pipeline.normalize.kinds import Conversion, Original, title_for, words_id
from pipeline.normalize.kinds.addresses import LinkList, link_list
from pipeline.normalize.kinds.speech import looks_like_captions, read_captions, running_text, split_wall
from pipeline.text.encoding import unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.markdown import lines_of
from pipeline.text.markup import one_line

_LAID_OUT = re.compile(r"^(?:[-*+•>] |\d+[.)] |[#|\t]|  |[\w .]{1,30}: |\S+://|[\[(]?\d+:\d\d)", re.MULTILINE)
# As Otter, Zoom and Teams write it: a name and a time, above what was said.
_SPEAKER = re.compile(r"(\S.{0,60}?)\s{1,8}[\[(]?\d{1,2}(?::\d\d){1,2}[\])]?(?: [AP]M)?")
_DATE = re.compile(r"\d[./-]\d\d?[./-]\d\d")
_FIELDS = re.compile(r"[=|\t{]|\S[,;][^\s\d]|\S {3}")
_PLAIN_WORD = re.compile(r"[\"'“„‘«¿¡(]?[^\W\d_][^\s\d_=/:;@|]*[:;]?")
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
    front = note.front and note.front.rstrip() + "\n"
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
    if len(lines) > 1 and _is_speaker(lines[0]) and not any(map(_is_speaker, lines[1:])):
        return [lines[0].rstrip(), *_reflowed("\n".join(lines[1:]))]
    return [block] if len(lines) > 1 and _is_laid_out(block, lines) else split_wall(running_text(lines))


def _is_speaker(line: str) -> bool:
    found = _SPEAKER.fullmatch(line.rstrip())
    return found is not None and not found[1].split()[-1].islower()  # Not "we meet at 10:30".


def _are_records(block: str, lines: list[str]) -> bool:
    """Messages, tasks, settings or a log, one a line: they open alike, hold more than words, or end no sentence."""
    odd_openings = sum(not _PLAIN_WORD.fullmatch(line.split()[0]) for line in lines if line.strip())
    is_dated = all(_DATE.search(line[:30]) for line in lines)
    is_spaced = 30 * block.count(" ") > len(block)
    if is_spaced and (odd_openings > len(lines) / 2 or is_dated or not re.search(r"[.!?…؟।][\"'”’)]?(?:\s|$)", block)):
        return True
    return any(map(_is_speaker, lines)) or sum(bool(_FIELDS.search(line)) for line in lines) > len(lines) / 2


def _is_laid_out(block: str, lines: list[str]) -> bool:
    """Lists, tables, dialogue and short lines were laid out by someone; long lines were broken by a program."""
    are_items = all(line[:1].isupper() and line.rstrip()[-1].isalnum() for line in lines)
    are_short = len(block.encode()) < _SPOKEN_LINE_BYTES * len(lines)
    return are_items or are_short or bool(_LAID_OUT.search(block)) or _are_records(block, lines)
