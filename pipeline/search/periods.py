"""The stretch of the past that a question speaks of: "yesterday", "last week", "since Monday", "in March 2026"."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from pipeline.text.dates import WEEKDAYS, dates_in, parse_date, plainly_spelt

_NUMBERS = dict(
    zip(("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), range(1, 11), strict=True)
)
_NUMBERS |= {"a": 1, "couple of": 2, "few": 3}
_COUNT = rf"(\d{{1,3}}|{'|'.join(_NUMBERS)})"
_UNIT = "(day|week|month|year)"
_DAYS_IN = {"day": 1, "week": 7, "month": 31, "year": 366}
# The unit, how many of them ago, and its names in English, German, French and Spanish, as `plainly_spelt` gives them.
# French "hier" is left out, as it is German for "here".
_NAMED = (
    ("day", 2, "day before yesterday|vorgestern|avant-hier|anteayer"),
    ("day", 1, "yesterday|last night|gestern|ayer"),
    ("day", 0, "today|this morning|heute|aujourd.hui|hoy"),
    ("week", 1, "last week(?:end)?|(?:letzte|vorige|vergangene)n? woche|semaine derniere|semana pasada"),
    ("week", 0, "this week|dieser? woche|cette semaine|esta semana"),
    ("month", 1, "last month|(?:letzte|vorige|vergangene)[nr] monat|mois dernier|mes pasado"),
    ("month", 0, "this month|diese[nm] monat|ce mois|este mes"),
    ("year", 1, "last year|(?:letzte|vorige|vergangene)[ns] jahr|annee derniere|ano pasado"),
    ("year", 0, "this year|diese[sm] jahr|cette annee|este ano"),
)


class Period(NamedTuple):
    words: str
    first: date
    last: date


def period_in(question: str, today: date) -> Period | None:
    """From the earliest to the latest of the times that it names. Weeks start on Monday."""
    text, found = plainly_spelt(question), []
    for period in _periods(text, today):
        if period.words in text:  # Not "yesterday" again, after "day before yesterday".
            is_open = re.search(rf"\b(?:since|seit|depuis|desde) (?:the )?{re.escape(period.words)}", text)
            found.append(period._replace(last=max(today, period.first)) if is_open else period)
            text = text.replace(period.words, " ")
    if not found:
        return None
    return Period(
        ", ".join(one.words for one in found), min(one.first for one in found), max(one.last for one in found)
    )


def _periods(text: str, today: date) -> Iterator[Period]:
    for start, end, day in dates_in(text):
        if day:
            yield Period(text[start:end], day, day)
    for found in re.finditer(rf"\b(?:(?:last|past) {_COUNT}|the last|past) {_UNIT}s?\b(?! of)", text):
        yield Period(found[0], today - timedelta(_count(found[1] or "a") * _DAYS_IN[found[2]]), today)
    for found in re.finditer(rf"\b{_COUNT} {_UNIT}s? ago\b", text):
        yield _ago(found[0], found[2], _count(found[1]), today)
    for unit, count, names in _NAMED:
        yield from (_ago(words, unit, count, today) for words in re.findall(rf"\b(?:{names})\b(?! of)", text))
    # "What is due on Friday?" asks about no past day.
    words = "last|since" if re.search(r"\b(?:is|are|am|do|does|will|must|should)\b", text) else "on|last|since"
    for name in re.findall(rf"\b(?:{words}) ({'|'.join(WEEKDAYS)})\b", text):
        yield _ago(name, "day", (today.weekday() - WEEKDAYS.index(name)) % 7 or 7, today)
    for found in re.finditer(r"\b([a-z]{3,10}),? ((?:19|20)\d\d)\b", text):
        if day := parse_date(f"1 {found[0]}"):
            yield _ago(found[0], "month", 0, day)
    # Without a year or such a word before it, "may" and "march" are seldom months.
    for name in re.findall(r"\b(?=(?:in|im|en|last|since|seit|during) ([a-z]{3,10})\b)", text):
        if day := parse_date(f"1 {name} 2000"):
            yield _ago(name, "month", (today.month - day.month) % 12, today)
    for year in re.findall(r"\b(?:in|since|during) ((?:19|20)\d\d)\b", text):
        yield _ago(year, "year", 0, date(int(year), 1, 1))


def _count(written: str) -> int:
    return _NUMBERS.get(written) or int(written)


def _ago(words: str, unit: str, count: int, today: date) -> Period:
    """The whole day, week, month or year that lies so many before today's."""
    if unit in ("day", "week"):
        first = today - timedelta(count * _DAYS_IN[unit] + (today.weekday() if unit == "week" else 0))
        return Period(words, first, first + timedelta(_DAYS_IN[unit] - 1))
    length = 12 if unit == "year" else 1
    start = ((today.year * 12 + today.month - 1) // length - count) * length
    first, following = (date(month // 12, month % 12 + 1, 1) for month in (start, start + length))
    return Period(words, first, following - timedelta(1))
