"""The deadline of a task, where its line gives a whole date that can be read only one way."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from pipeline.vault.extract import parse_date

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
