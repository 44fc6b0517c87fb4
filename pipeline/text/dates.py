"""Dates as people write them, in a sentence or in a file's name. One that has two readings is never guessed."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple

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
MONTHS = tuple(names.partition(" ")[0] for names in _MONTH_NAMES)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_NAME = r"(?P<name>[a-z]{3,10})\.?"
# As phones and scanners name a file. Elsewhere eight digits are as likely an invoice's number.
_AFTER_DEVICES_PREFIX = r"(?<=^(?:img|pxl|vid|aud|ptt|doc)[-_])|(?<=^scan[-_ ])|(?<=^screenshot[-_ ])"
_SPELLINGS = (
    rf"{_YEAR}(?:[-/._]| ?[年년] ?)(?P<month>\d\d?)(?:[-/._]| ?[月월] ?)(?P<day>\d\d?)(?:[日号일]|t\d\d:\d\d)?",
    rf"(?:^|{_AFTER_DEVICES_PREFIX}){_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\d{{4}}|\d{{6}})?(?![a-su-z])",
    rf"{_YEAR}[- ]{_NAME}[- ](?P<day>\d\d?)",
    rf"{_DAY}[- ]?(?:of |de )?{_NAME},?[- ]?(?:de )?{_YEAR}",
    rf"(?<![a-z]){_NAME}[- ]{_DAY}(?:, ?|[- ]){_YEAR}",
    rf"(?P<either>\d\d?)(?:[-/]|\. ?)(?P<other>\d\d?)(?:[-/]|\. ?){_YEAR}",
)

# Tools that know no better stamp a file with 1970, 1980 or 1985.
_EARLIEST_SAVED = datetime(1990, 1, 1).timestamp()


class WrittenDate(NamedTuple):
    start: int
    end: int
    day: date | None
    """None for 03/04/2027, which has two readings, and for 2027-02-30, which has none."""


def parse_date(text: str) -> date | None:
    """The first date in the text that has just one reading."""
    if not re.search(r"\d{4}", text):
        return None
    return next((written.day for written in dates_in(plainly_spelt(text)) if written.day), None)


def plainly_spelt(text: str) -> str:
    """Lower case, with plain digits, dashes and spaces, and no accents."""
    if not text.isascii():
        bare = re.sub("[\u0300-\u036f\ufe0f]", "", unicodedata.normalize("NFKD", text.lower().replace("ı", "i")))
        text = re.sub("[\u2010-\u2013\u2212]", "-", unicodedata.normalize("NFC", bare))
    return " ".join(text.lower().split())


def dates_in(text: str) -> Iterator[WrittenDate]:
    """Each whole date, in order, in a text that is `plainly_spelt`."""
    if not re.search(r"(?:19|20)\d\d", text):
        return
    matches = (found for spelling in _SPELLINGS for found in re.finditer(rf"(?<!\d){spelling}(?!\d)", text))
    end = 0
    for found in sorted(matches, key=re.Match.start):
        parts = found.groupdict()
        if found.start() >= end and ("name" not in parts or parts["name"] in _MONTHS):
            end = found.end()
            yield WrittenDate(*found.span(), _day_of(parts))


def _day_of(parts: dict[str, str]) -> date | None:
    if "either" in parts:
        month, day = sorted((int(parts["either"]), int(parts["other"])))
        if month != day <= 12:
            return None
    else:
        month, day = _MONTHS[parts["name"]] if "name" in parts else int(parts["month"]), int(parts["day"])
    try:
        return date(int(parts["year"]), month, day)
    except ValueError:
        return None


def is_believable(mtime_ns: int, now: datetime) -> bool:
    return _EARLIEST_SAVED <= mtime_ns // 10**9 <= now.timestamp()


def time_saved(mtime_ns: int, now: datetime) -> datetime:
    """A file's modification time on this machine's clock, or `now` if that cannot be true."""
    return datetime.fromtimestamp(mtime_ns // 10**9).astimezone() if is_believable(mtime_ns, now) else now


def day_saved(mtime_ns: int) -> str:
    """The ISO day of that."""
    return time_saved(mtime_ns, datetime.now()).date().isoformat()
