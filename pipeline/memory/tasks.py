"""The open tasks of the STATE.md files and of Inbox/_tasks/, with their deadlines."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from pipeline.text.frontmatter import Note
from pipeline.text.gist import parse_date, title_of
from pipeline.text.markup import one_line
from pipeline.text.paths import stem_of
from pipeline.text.secrets import mask
from pipeline.vault import layout
from pipeline.vault.state import DECISIONS, IN_PROGRESS, NEXT_UP, STUCK, Item, parse_state

# English, German, French, Spanish, Italian, Portuguese, Dutch and Turkish, without accents.
_MONTH_NAMES = (
    "january jan januar janvier janv enero gennaio janeiro januari ocak",
    "february feb februar fevrier fevr febrero febbraio fevereiro februari subat",
    "march mar marz mars marzo marco maart mart",
    "april apr avril avr abril aprile nisan",
    "may mai mayo maggio maio mei mayis",
    "june jun juni juin junio giugno junho haziran",
    "july jul juli juillet julio luglio julho temmuz",
    "august aug aout agosto augustus agustos",
    "september sep sept septembre septiembre settembre setembro eylul",
    "october oct oktober okt octobre octubre ottobre outubro ekim",
    "november nov novembre noviembre novembro kasim",
    "december dec dezember dez decembre diciembre dicembre dezembro aralik",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_YEAR = r"(?P<year>20\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_NAME = r"(?P<name>[a-z]{3,10})\.?"
_SPELLINGS = (
    rf"{_YEAR}(?:[-/.]| ?[年년] ?)(?P<month>\d\d?)(?:[-/.]| ?[月월] ?)(?P<day>\d\d?)(?:[日号일]|t\d\d:\d\d)?",
    rf"{_YEAR}[- ]{_NAME}[- ](?P<day>\d\d?)",
    rf"{_DAY}[- ]?(?:of |de )?{_NAME},?[- ]?(?:de )?{_YEAR}",
    rf"{_NAME} {_DAY}(?:, ?| ){_YEAR}",
    rf"(?P<either>\d\d?)(?:[-/]|\. ?)(?P<other>\d\d?)(?:[-/]|\. ?){_YEAR}",
)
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
_CHECKBOX = r"\s*(?:[-*+]|\d+[.)])\s*\[[ xX/-]?\](?!\()"
_UNDER_TABLE_HEADING = r"\s*\|\s*:?-+:?\s*\|"
_LONGEST_TEXT = 500


class Deadline(NamedTuple):
    day: date | None = None
    doubt: str | None = None  # why a date on the line was not taken


def deadline_in(line: str, *, planned: bool) -> Deadline:
    """A date counts after a word such as "due" or "by". In `planned` work, so does one that stands alone."""
    text = _folded(line[:_LONGEST_LINE])
    cued, placed = [], []
    for found, day in _dates(text):
        before, after = text[max(0, found.start() - 60) : found.start()], text[found.end() :]
        if re.search(_DUE_BEFORE, before) or re.match(_DUE_AFTER, after):
            cued.append((found[0], day))
        elif planned and _stands_alone(before, after):
            placed.append((found[0], day))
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


def _dates(text: str) -> Iterator[tuple[re.Match[str], date | None]]:
    """Each whole date, with its day if it has just one. One inside a file name, address or version is none."""
    if "20" not in text:
        return
    for spelling in _SPELLINGS:
        for found in re.finditer(rf"(?<![0-9a-z/_.-]){spelling}(?![0-9a-z]|[-/_.][0-9a-z])", text):
            parts = found.groupdict()
            if "either" in parts:
                yield found, parse_date("{either}/{other}/{year}".format_map(parts))
            elif month := parts.get("month") or _MONTHS.get(parts["name"]):
                yield found, parse_date(f"{parts['year']}-{month}-{parts['day']}")


def _folded(line: str) -> str:
    """Lower case, with plain digits, dashes and spaces, and no accents."""
    text = re.sub("[\u0300-\u036f\ufe0f]", "", unicodedata.normalize("NFKD", line.lower().replace("ı", "i")))
    return re.sub("[\u2010-\u2013\u2212]", "-", " ".join(unicodedata.normalize("NFC", text).split()))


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
    in_text = deadline_in(text, planned=text != stem_of(path))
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
