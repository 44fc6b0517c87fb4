"""The day that "by Friday" or "bis Montag" means, counted from the day on which it was written.

The date library gives each language's words for days, months and spans, and counts the spans. It cannot tell a deadline
from any other date, nor join "Friday" to "next week", and it guesses where we must not: so its words are joined here.
"""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple

from pipeline.text.dates import MONTHS, WEEKDAYS, WrittenDate, dates_in, plainly_spelt
from pipeline.text.deadline_words import WORDINGS
from pipeline.text.words import FOREIGN_WORDS, FUNCTION_WORDS, is_english

_LONGEST = 2000
_MOST_DAYS_OVERDUE = 60
"""A day and month that lie further back than this mean next year."""

_SCRIPTS = {"ja": "[\u3040-\u9fff]", "zh": "[\u4e00-\u9fff]", "ko": "[\uac00-\ud7af]", "ru": "[а-я]", "uk": "[а-я]"}
_UNSPACED = ("ja", "zh", "ko")
_INFLECTED = ("ru", "uk", "pl", "cs", "tr")
_NUMBERS = (
    r"(?P<pair>\d\d?(?:/\d\d?(?:/\d\d)?|\.\d\d?\.(?:\d\d)?))(?![\d/])"
    r"|(?P<ordinal>\d\d?)(?:st|nd|rd|th|er|o|-?го|\.(?= \w)|[日号號일](?![間间後后]))"
    r"|(?P<year>20\d\d)|(?P<number>\d\d?)(?![\d%]|[:.,]\d| ?[ap]m\b)"
)
_GAP = r"[\s:=,(\[{<*_'’]"
# A date that tells when something began or happened.
_PAST = (
    r"\b(?:since|from|after|as of|starts?|starting|sent|done|see|about|[a-z]{2,}ed|seit|ab|vom|desde|depuis)|[✅➕🛫⏳]"
)


class Deadline(NamedTuple):
    day: date | None = None
    doubt: str | None = None
    """Why the words were not taken for a day."""
    words: str = ""
    """As they were written."""


class _Mention(NamedTuple):
    start: int
    end: int
    parts: dict[str, Any]
    language: str


def deadline_in(line: str, written_on: date | None = None, *, planned: bool) -> Deadline:
    """A date counts after a word such as "due" or "by". In `planned` work, so does one that stands alone.

    Without `written_on`, only a date with its year can be read.
    """
    line = " ".join(line[:_LONGEST].split())
    text, places = _folded(line)
    cued: list[_Mention] = []
    placed: list[_Mention] = []
    for found in _all_mentions(text, written_on, cued=not planned):
        if marked := _with_cue(text, found):
            cued.append(marked)
        elif planned and (marked := _placed(text, found)):
            placed.append(marked)
    return _one_of(_fullest(cued or placed), written_on, line, places)


def deadline_of(words: str, written_on: date | None, in_english: str = "") -> Deadline:
    """For words that are known to be a deadline. A translation helps where they say more than we can read."""
    own, translated = _read(words, written_on), _read(in_english, written_on)
    if own.doubt or (own.day and not (translated.day and (translated.day - own.day).days in (7, 14))):
        return own._replace(words=words)
    return translated._replace(words=words)


def _read(words: str, written_on: date | None) -> Deadline:
    words = " ".join(words[:_LONGEST].split())
    text, places = _folded(words)
    marked = ((one, _with_cue(text, one)) for one in _all_mentions(text, written_on))
    found = [cued or one for one, cued in marked if cued or "short" not in one.parts or one.language == "en"]
    return _one_of(_fullest(found), written_on, words, places)


def _one_of(mentions: list[_Mention], written_on: date | None, line: str, places: list[int]) -> Deadline:
    read = [(line[places[one.start] : places[one.end - 1] + 1], _days(one, written_on)) for one in mentions]
    read = [(words, days) for words, days in read if days]
    days = {day for _, some in read for day in some}
    if len(days) > 1 or None in days:
        words = " and ".join(words for words, _ in read)
        return Deadline(None, f"{words}: not one certain day; write it as YYYY-MM-DD", words)
    return Deadline(days.pop(), None, read[0][0]) if days else Deadline()


def _folded(line: str) -> tuple[str, list[int]]:
    """The line `plainly_spelt`, and where each of its characters came from."""
    if line.isascii():
        return line.lower(), list(range(len(line)))
    letters = [sign if sign == " " else plainly_spelt(sign) for sign in line]
    return "".join(letters), [place for place, spelt in enumerate(letters) for _ in spelt]


def _all_mentions(text: str, written_on: date | None, *, cued: bool = False) -> Iterator[_Mention]:
    """In each language of the text's script. With `cued`, only in those whose word for "by" it has."""
    whole = [written for written in dates_in(text) if not text[written.start : written.end].isdigit()]
    if written_on is None and not whole:
        return
    for language in WORDINGS:
        if language == "en" or re.search(_SCRIPTS.get(language, "[a-z]"), text):
            cues = _cues(language)
            if not cued or cues.by.search(text) or cues.by_after.search(text):
                yield from _mentions(text, language, whole)


def _fullest(mentions: list[_Mention]) -> list[_Mention]:
    """Where several languages can read the same words, the one that reads most of them."""
    kept: list[_Mention] = []
    for one in sorted(mentions, key=lambda one: one.start - one.end):
        if not any(one.start < other.end and other.start < one.end for other in kept):
            kept.append(one)
    return sorted(kept, key=lambda one: one.start)


class _Cues(NamedTuple):
    by: re.Pattern[str]
    on: re.Pattern[str]
    by_after: re.Pattern[str]
    gap: re.Pattern[str]
    """What may lie between a cue and its date, or between the parts of a date."""


@cache
def _cues(language: str) -> _Cues:
    wording = WORDINGS[language]
    opens, closes = ("", "") if language in _UNSPACED else (r"(?:(?<!\w)|(?=\W))", r"(?![^\W\d_])")
    by, on = (re.compile(f"{opens}(?:{words or '(?!)'}){closes}") for words in (wording.by, wording.on))
    gap = re.compile(rf"[.-]?(?:{_GAP}|(?:{wording.links}){closes}){{0,10}}")
    return _Cues(by, on, re.compile(f" ?(?:{wording.by_after or '(?!)'})"), gap)


def _opened_by(cue: re.Pattern[str], text: str, mention: _Mention) -> _Mention | None:
    for found in cue.finditer(text, max(0, mention.start - 60), mention.end):
        if found.end() <= mention.start and _cues(mention.language).gap.fullmatch(text, found.end(), mention.start):
            return mention._replace(start=found.start())
    return None


def _with_cue(text: str, mention: _Mention) -> _Mention | None:
    cues = _cues(mention.language)
    if following := cues.by_after.match(text, mention.end):
        return mention._replace(end=following.end())
    return _opened_by(cues.by, text, mention)


def _placed(text: str, mention: _Mention) -> _Mention | None:
    """In English it must start or end a phrase. In "the Monday report" it only describes something."""
    marked = _opened_by(_cues(mention.language).on, text, mention)
    before, after = text[: (marked or mention).start], text[mention.end :]
    if re.search(rf"(?:{_PAST})(?:{_GAP}|the |on )*$", before[-40:]) or re.match(r"['’]s\b", after):
        return None
    if mention.language == "en" and "weekday" in mention.parts and not before and after.startswith(": "):
        return mention
    if mention.parts.keys() & {"short", "pair"} or mention.parts.keys() <= {"day", "ordinal"}:
        return marked or (mention if mention.language in _UNSPACED else None)
    is_object = re.search(r"\b(?:for|of|to) (?:the )?$", before) and not re.search(r"\bpromised .* for $", before)
    if mention.language != "en" and not mention.parts.keys() & {"whole", "month"}:
        return marked or mention
    ends_phrase = not re.match(r" \w", after) or re.match(r" (?:at|for|in|to|with|and|about|so|as|or|re)\b", after)
    is_adverb = "days" in mention.parts
    return marked or (mention if (ends_phrase or is_adverb or not re.search(r"\w", before)) and not is_object else None)


def _mentions(text: str, language: str, dates: list[WrittenDate]) -> Iterator[_Mention]:
    """Each run of words that are parts of one date."""
    whole = [
        _Mention(start, end, {"whole": day or _day_first(text[start:end], language)}, language)
        for start, end, day in dates
    ]
    rest = (
        word
        for word in _vocabulary(language).words_in(text)
        if not any(one.start < word.end and word.start < one.end for one in whole)
    )
    runs: list[_Mention] = []
    for word in sorted([*whole, *rest], key=lambda one: one.start):
        last = runs[-1] if runs else None
        if last and _cues(language).gap.fullmatch(text, last.end, word.start) and _go_together(last.parts, word.parts):
            runs[-1] = last._replace(end=word.end, parts=word.parts | last.parts)
        else:
            runs.append(word)
    for run in runs:
        # It may be part of a file's name, an address or a version.
        is_joined = re.search(r"[a-z/_.-]$", text[: run.start][-1:]) or re.match(
            r"[a-z]|[-/_.][0-9a-z]", text[run.end : run.end + 2]
        )
        if not (is_joined and language not in _UNSPACED) and _names_a_day(text, run):
            yield run


def _day_first(spelt: str, language: str) -> date | None:
    """After "bis" or "avant", 06.01.2027 has one reading."""
    if language not in ("en", *_UNSPACED) and (found := re.fullmatch(r"(\d\d?)\D+(\d\d?)\D+(\d{4})", spelt)):
        with suppress(ValueError):
            return date(*map(int, reversed(found.groups())))
    return None


def _go_together(parts: dict[str, Any], more: dict[str, Any]) -> bool:
    if "day" in more and "ordinal" not in more:
        return "day" not in parts and (parts.keys() <= {"weekday", "short"} or "month" in parts)
    if "day" in parts and not {"ordinal", "month", "weekday"} & parts.keys():
        return "month" in more
    return not parts.keys() & more.keys() - {"short"}


def _names_a_day(text: str, run: _Mention) -> bool:
    """ "The 3rd attempt" and "el 20 por ciento" name none."""
    if "/" in text[run.start : run.end] and run.language != "en" and is_english(text):
        return False
    if run.parts.keys() - {"ordinal"} != {"day"}:
        return bool(run.parts.keys() & {"whole", "pair", "day", "weekday", "days", "span", "end", "day's end"})
    if "ordinal" in run.parts and run.language != "en":
        return run.language in ("de", "ru", "fr", "da", "nb", *_UNSPACED)
    following = re.match(r" (\w+)", text[run.end :])
    article = "the" if run.language == "en" else "d?el|le|il|dia|tanggal"
    has_article = re.search(rf"\b(?:{article}) $", text[: run.start][-9:]) or (
        text[run.start].isdigit() and "ordinal" in run.parts
    )
    is_known = "ordinal" in run.parts or run.language != "en"
    return bool(is_known and has_article) and (
        not following or following[1] in FUNCTION_WORDS or following[1] in FOREIGN_WORDS
    )


def _days(mention: _Mention, base: date | None) -> list[date | None]:
    """Every day that it can mean: none if it is vague, and None for one that is in no calendar."""
    parts = mention.parts
    if "whole" in parts:
        return [parts["whole"]]
    if base is None or "not ahead" in parts:
        return []
    if "next" in parts and "unit" in parts:
        parts = {f"{parts['unit']}s": 1} | parts
    try:
        days = _in_calendar(parts, base, mention.language) or _counted(parts, base, mention.language)
    except (ValueError, OverflowError):
        return [None]
    if "weekday" not in parts:
        return [*days] or [base] * ("day's end" in parts)
    if days:
        return [day for day in days if day.weekday() == parts["weekday"]] or [None]
    return [*_weekdays(parts, base)]


def _in_calendar(parts: dict[str, Any], base: date, language: str) -> list[date]:
    if "pair" in parts:
        first, second, *year = map(int, re.findall(r"\d+", parts["pair"]))
        orders = [(first, second)] if language in _UNSPACED else [(second, first)]
        orders += [(first, second)] * (language == "en" and "/" in parts["pair"])
        possible = [(month, day) for month, day in orders if month <= 12] or orders
        return [_nearest(base, month, day, 2000 + year[0] if year else None) for month, day in possible]
    if "month" in parts and ("day" in parts or "end" in parts):
        return [_nearest(base, parts["month"], parts.get("day"), parts.get("year"))]
    if "day" in parts or ("end" in parts and ("months" in parts or parts.get("unit") == "month")):
        ahead = parts.get("months", int(parts.get("day", 31) < base.day))
        year, month = divmod(base.year * 12 + base.month - 1 + ahead, 12)
        return [_nearest(base, month + 1, parts.get("day"), year)]
    return []


def _nearest(base: date, month: int, day: int | None, year: int | None) -> date:
    """Without a day, the month's last."""
    year = year or base.year
    for candidate in [year] if year != base.year else [year - 1, year]:
        with suppress(ValueError):
            found = date(candidate, month, monthrange(candidate, month)[1] if day is None else day)
            if year != base.year or (base - found).days <= _MOST_DAYS_OVERDUE:
                return found
    year += year == base.year
    return date(year, month, monthrange(year, month)[1] if day is None else day)


def _counted(parts: dict[str, Any], base: date, language: str) -> list[date]:
    if "days" in parts:
        return [base + timedelta(days=parts["days"])]
    if "span" in parts:
        from dateparser.date import DateDataParser

        settings = {
            "RELATIVE_BASE": datetime.combine(base, time(12)),
            "PARSERS": ["relative-time"],
            "PREFER_DATES_FROM": "future",
        }
        parser = DateDataParser(languages=[language], settings=settings)
        found = parser.get_date_data(parts["span"].replace("within", "in")).date_obj
        return [found.date()] if found else []
    if "end" in parts and ("weeks" in parts or parts.get("unit") == "week"):
        friday = base + timedelta(days=4 - base.weekday(), weeks=parts.get("weeks", 0))
        return [friday] * (friday >= base)
    return []


def _weekdays(parts: dict[str, Any], base: date) -> list[date]:
    this_week = base + timedelta(days=parts["weekday"] - base.weekday())
    if parts.get("weeks"):
        return [this_week + timedelta(weeks=parts["weeks"])]
    if this_week == base and parts.keys() & {"this", "weeks"}:
        return [base]
    if this_week <= base:
        return [this_week + timedelta(weeks=1)]
    # On a Monday, people do not agree on which is "next Friday".
    return [this_week, this_week + timedelta(weeks=1)] if "next" in parts else [this_week]


class _Vocabulary:
    def __init__(self, language: str) -> None:
        from dateparser.languages.loader import default_loader

        self._language = language
        known, wording = default_loader.get_locale(language).info, WORDINGS[language]
        words = {pattern: _meaning(term) for pattern, term in wording.more.items()}
        words[self._spans(known)] = {"span": ""}
        for term, spellings in known["relative-type"].items():
            if re.fullmatch(r"(?:in )?\d (?:day|week|month)(?: ago)?", term):
                words |= {self._either(spellings): _meaning(term)}
        words |= {pattern: {term: True} for term, pattern in (("next", wording.next), ("end", wording.end)) if pattern}
        for number, name in enumerate(WEEKDAYS):
            spellings = {spelt for spelt in map(plainly_spelt, known[name]) if len(spelt) > 1}
            short = {
                one
                for one in spellings
                if len(one.encode()) < 4
                or (any(other != one and other.startswith(one) for other in spellings) and len(one) < 5)
                or f"{one}-feira" in spellings
            }
            words[self._either(spellings - short, inflected=True)] = {"weekday": number}
            stands_alone = "" if language == "en" else r"(?:(?<=\w{5})|(?! ?[^\W\d]))"
            words[self._either(short) + stands_alone] = {"weekday": number, "short": True}
        words |= {self._either(known[name]): {"month": number} for number, name in enumerate(MONTHS, 1)}
        if language not in ("ja", "zh"):
            for unit in ("week", "month"):
                names = [one for one in known[unit] if len(one) > 2 or one == "ay"]
                words[self._either(names, inflected=True)] = {"unit": unit}
        self._meanings = {f"w{number}": meaning for number, meaning in enumerate(words.values())}
        named = "|".join(f"(?P<w{number}>{pattern})" for number, pattern in enumerate(words))
        opens, closes = (r"(?<![0-9])|(?![0-9])", "") if language in _UNSPACED else (r"(?<![^\W_])", r"(?![^\W_])")
        self._pattern = re.compile(f"(?:{opens})(?:{named}|{_NUMBERS}){closes}")

    def _either(self, spellings: Any, *, inflected: bool = False) -> str:
        words = sorted(set(map(plainly_spelt, spellings)), key=lambda word: (-len(word), word))
        if inflected and self._language in _INFLECTED:
            stems = (
                re.escape(re.sub("[aeiyаеыяь]$", "", word)) + r"\w{0,3}" if len(word) > 3 else word for word in words
            )
            return f"(?:{'|'.join(stems) or '(?!)'})"
        return f"(?:{'|'.join(map(re.escape, words)) or '(?!)'})"

    def _spans(self, known: dict[str, Any]) -> str:
        units = self._either([word for unit in ("day", "week", "month") for word in known[unit] if len(word) > 2])
        patterns = (
            found
            for term, some in known.get("relative-type-regex", {}).items()
            if re.fullmatch(r"in \\1 (day|week|month)", term)
            for found in some
        )
        return "|".join(
            [rf"{self._either([*known.get('in', ()), 'within'])} \w+ {units}", *map(plainly_spelt, patterns)]
        )

    def words_in(self, text: str) -> Iterator[_Mention]:
        for found in self._pattern.finditer(text):
            match kind := found.lastgroup or "":
                case "pair":
                    parts: dict[str, Any] = {kind: found[0]}
                case "year":
                    parts = {kind: int(found[0])}
                case "ordinal" | "number":
                    parts = {"day": int(found[kind])} | ({kind: True} if kind == "ordinal" else {})
                case _:
                    parts = {"span": found[0]} if "span" in self._meanings[kind] else self._meanings[kind]
            if parts:
                yield _Mention(*found.span(), parts, self._language)


_vocabulary = cache(_Vocabulary)


def _meaning(term: str) -> dict[str, Any]:
    if counted := re.fullmatch(r"(in )?(\d) (day|week|month)(?: ago)?", term):
        is_past = not counted[1] and counted[2] != "0"
        return {"not ahead": True} if is_past else {f"{counted[3]}s": int(counted[2])}
    if term.startswith("end, "):
        return {"end": True, "unit": term.removeprefix("end, ")}
    if term[:1].isdigit():
        return {"weekday": int(term)} if term.isdigit() else {"day": int(term[:-2]), "ordinal": True}
    return {term: True} if term else {}
