"""The open tasks of the STATE.md files and of Inbox/_tasks/, with their deadlines."""

import re
from datetime import date
from typing import NamedTuple

from pipeline.memory.tasks import Found
from pipeline.text.dates import dates_in, plainly_spelt
from pipeline.text.frontmatter import Note
from pipeline.text.gist import title_of
from pipeline.text.markup import one_line
from pipeline.text.paths import stem_of
from pipeline.text.secrets import mask
from pipeline.vault.catalog import Entry
from pipeline.vault.state import DECISIONS, IN_PROGRESS, NEXT_UP, STUCK, parse_state

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FILLER = rf"[\s:=(\[*]*(?:(?:on|is|of|the|date|zum|am|le|el|eod|end of)[\s:]+){{0,3}}{_WEEKDAY}$"
_DUE_BEFORE = (
    r"(?:\b(?:due|by|deadline|before|until|till|no later than|expires?|bis|frist|fallig|avant|antes del?|entro)"
    rf"|📅|截止(?:日期|时间)?|期限|締切){_FILLER}"
)
_DUE_AFTER = r"\s*(?:之?前|截止|まで|까지)|\S* (?:tarihine )?kadar"
# A date that tells when something began or happened.
_PAST_BEFORE = (
    rf"(?:\b(?:since|from|after|as of|starts?|starting|sent|done|see|[a-z]{{2,}}ed|seit|ab)|[✅➕🛫⏳]){_FILLER}"
)
_LONGEST_LINE = 2000

_STATUS = {IN_PROGRESS: "in_progress", STUCK: "stuck", NEXT_UP: "next"}
_LONGEST_TEXT = 500


class Deadline(NamedTuple):
    day: date | None = None
    doubt: str | None = None  # why a date on the line was not taken


def deadline_in(line: str, *, planned: bool) -> Deadline:
    """A date counts after a word such as "due" or "by". In `planned` work, so does one that stands alone."""
    text = plainly_spelt(line[:_LONGEST_LINE])
    cued, placed = [], []
    for start, end, day in dates_in(text):
        before, after = text[max(0, start - 60) : start], text[end:]
        if re.search(r"[a-z/_.-]$", before) or re.match(r"[a-z]|[-/_.][0-9a-z]", after) or text[start:end].isdigit():
            continue  # It is part of a file's name, an address or a version, or just a number.
        if re.search(_DUE_BEFORE, before) or re.match(_DUE_AFTER, after):
            cued.append((text[start:end], day))
        elif planned and _stands_alone(before, after):
            placed.append((text[start:end], day))
    candidates = cued or placed
    days = {day for _, day in candidates}
    if len(days) > 1 or None in days:
        written = " and ".join(spelling for spelling, _ in candidates)
        return Deadline(doubt=f"{written}: not one certain day; write it as YYYY-MM-DD")
    return Deadline(days.pop() if days else None)


def _stands_alone(before: str, after: str) -> bool:
    """It starts or ends the line or a phrase. In "the 2026-11-03 report" it only describes something."""
    ends_phrase = not re.search(r"\w", after) or re.match(r" (?:at|for|in|to|with) ", after)
    return not re.search(_PAST_BEFORE, before) and bool(ends_phrase or not re.search(r"\w", before))


def tasks_in(entry: Entry, note: Note) -> list[Found]:
    return (state_tasks if entry.kind == "state" else inbox_tasks)(entry.path, note)


def state_tasks(path: str, note: Note) -> list[Found]:
    """What stands under In Progress, Stuck and Next Up, and any open checkbox elsewhere."""
    return [
        _task(
            item.text,
            _STATUS.get(item.section, "next"),
            deadline_in(item.text, planned=item.section == NEXT_UP),
            item.line,
        )
        for item in parse_state(mask(note.text, path)).items
        if not item.done and (item.section in _STATUS or (item.has_box and item.section != DECISIONS))
    ]


def inbox_tasks(path: str, note: Note) -> list[Found]:
    """Each open checkbox of a note; a note without checkboxes is one task."""
    if note.get("status").lower() in ("done", "completed", "cancelled") or note.get("done").lower() in ("true", "yes"):
        return []
    items = parse_state(mask(note.text, path)).items
    stated = deadline_in(f"due {note.get('due') or note.get('deadline')}", planned=False)
    if any(item.has_box for item in items):
        open_items = (item for item in items if item.has_box and not item.done)
        return [
            _task(item.text, "inbox", _first(deadline_in(item.text, planned=True), stated), item.line)
            for item in open_items
        ]
    has_title = note.has("title") or note.body.lstrip().startswith("# ") or not items
    text = title_of(note, path) if has_title else items[0].text
    in_body = deadline_in(" ; ".join(item.text for item in items[:20]), planned=False)
    in_text = deadline_in(text, planned=text != stem_of(path))
    return [_task(text, "inbox", _first(stated, in_text, in_body), 1 if has_title else items[0].line)]


def _first(*deadlines: Deadline) -> Deadline:
    return next((deadline for deadline in deadlines if any(deadline)), Deadline())


def _task(text: str, status: str, deadline: Deadline, line: int) -> Found:
    day = deadline.day.isoformat() if deadline.day else None
    return Found(one_line(text, _LONGEST_TEXT), status, line, "", day, deadline.doubt)
