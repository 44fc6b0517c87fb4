"""The open tasks of the STATE.md files and of Inbox/_tasks/, as data."""

import re
from typing import NamedTuple

from pipeline.memory.deadlines import Deadline, deadline_in
from pipeline.vault import layout
from pipeline.vault.extract import title_of
from pipeline.vault.markup import one_line
from pipeline.vault.masking import mask
from pipeline.vault.notes import Note
from pipeline.vault.state import DECISIONS, IN_PROGRESS, NEXT_UP, STUCK, Item, parse_state

_STATUS = {IN_PROGRESS: "in_progress", STUCK: "stuck", NEXT_UP: "next"}
_CHECKBOX = r"\s*(?:[-*+]|\d+[.)])\s*\[[ xX/-]?\](?!\()"
_UNDER_TABLE_HEADING = r"\s*\|\s*:?-+:?\s*\|"
_LONGEST_TEXT = 500


class Task(NamedTuple):
    text: str
    project: str | None
    status: str
    deadline: str | None
    deadline_doubt: str | None
    source: str
    line: int


def state_tasks(path: str, note: Note) -> list[Task]:
    """What stands under In Progress, Stuck and Next Up, and any open checkbox elsewhere."""
    items, boxes = _items(note)
    return [
        _task(
            item.text,
            _STATUS.get(item.section, "next"),
            deadline_in(item.text, planned=item.section == NEXT_UP),
            path,
            item.line,
        )
        for item in items
        if not item.done and (item.section in _STATUS or (item.line in boxes and item.section != DECISIONS))
    ]


def inbox_tasks(path: str, note: Note) -> list[Task]:
    """Each open checkbox of a note; a note without checkboxes is one task."""
    if note.get("status").lower() in ("done", "completed", "cancelled") or note.get("done").lower() in ("true", "yes"):
        return []
    items, boxes = _items(note)
    stated = deadline_in(f"due {note.get('due') or note.get('deadline')}", planned=False)
    if boxes:
        open_items = (item for item in items if item.line in boxes and not item.done)
        return [
            _task(item.text, "inbox", _first(deadline_in(item.text, planned=True), stated), path, item.line)
            for item in open_items
        ]
    has_title = note.has("title") or note.body.lstrip().startswith("# ") or not items
    text = title_of(note, path) if has_title else items[0].text
    in_body = deadline_in(" ; ".join(item.text for item in items[:20]), planned=False)
    in_text = deadline_in(text, planned=text != layout.stem_of(path))
    return [_task(text, "inbox", _first(stated, in_text, in_body), path, 1 if has_title else items[0].line)]


def _items(note: Note) -> tuple[list[Item], set[int]]:
    """The note's items, and the numbers of the lines that have a checkbox."""
    text = mask(note.text)
    lines = [*text.split("\n"), ""]
    items = [item for item in parse_state(text).items if not re.match(_UNDER_TABLE_HEADING, lines[item.line])]
    return items, {item.line for item in items if re.match(_CHECKBOX, lines[item.line - 1])}


def _first(*deadlines: Deadline) -> Deadline:
    return next((deadline for deadline in deadlines if any(deadline)), Deadline())


def _task(text: str, status: str, deadline: Deadline, path: str, line: int) -> Task:
    day = deadline.day.isoformat() if deadline.day else None
    return Task(one_line(text, _LONGEST_TEXT), layout.project_of(path), status, day, deadline.doubt, path, line)
