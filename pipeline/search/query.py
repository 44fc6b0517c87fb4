"""What is asked of a search: the question as FTS5 must see it, in any script, and the filters that people type."""

import re
from collections.abc import Mapping
from datetime import date, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, get_args

from pipeline.text.paths import match_name
from pipeline.text.words import (
    FUNCTION_WORDS,
    OPENING_LETTERS,
    is_english,
    is_unspaced,
    joined_up,
    opening,
    other_spellings,
    searchable,
    spelled_out,
    with_particles,
    words_of,
)
from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

_MOST_WORDS = 64
_LONGEST_QUESTION = 4000
_SHORT_HASH = 7

NEVER_INDEXED = ("generated", "drop")
KINDS = tuple(kind for kind in get_args(layout.Kind) if kind not in NEVER_INDEXED)
_SPELLINGS = {"fact": "memory", "facts": "memory", "memories": "memory", "original": "archive", "originals": "archive"}
_NAMED_DAYS = {"today": "0d", "yesterday": "1d"}


class Question(NamedTuple):
    """What was typed. Only letters and digits reach FTS5, so no question is a syntax error."""

    text: str
    words: list[str]
    quoted: list[str]
    spellings: list[str]
    """Other words that the asker may mean."""
    is_english: bool

    @classmethod
    def parse(cls, text: str) -> "Question":
        text = text[:_LONGEST_QUESTION]
        words = words_of(spelled_out(joined_up(text)))
        telling = list(dict.fromkeys([word for word in words if word not in FUNCTION_WORDS] or words))[:_MOST_WORDS]
        spellings = [*other_spellings(text), *(form for word in telling for form in with_particles(word))]
        quoted = [" ".join(words_of(phrase)[:_MOST_WORDS]) for phrase in re.findall('["“]([^"“”]+)["”]', text)[:4]]
        return cls(text, telling, list(filter(None, quoted)), spellings[: 2 * _MOST_WORDS], is_english(text))

    def loosely(self, word: str, stem: str) -> str:
        """A word by its opening, for the languages that FTS5 cannot stem."""
        if is_unspaced(word):
            return f'"{word}"*' if len(word) == 1 else f'"{word}"'
        if any(map(str.isdigit, word)):
            return f'"{word}"*' if len(word) >= _SHORT_HASH else f'"{word}"'
        if len(stem) < OPENING_LETTERS - 1:
            return f'"{word}"'
        kept = max(OPENING_LETTERS, len(stem) - 3) if self.is_english else OPENING_LETTERS
        return f'"{opening(stem, kept)}"*'

    def for_notes(self, stems: Mapping[str, str]) -> str:
        """Any of the words. Each is there exactly and loosely, so that an exact match scores twice."""
        terms = [term for word in self.words for term in (f'"{word}"', self.loosely(word, stems[word]))]
        return " OR ".join(terms + [f'"{phrase}"' for phrase in (*self.spellings, *self.quoted, *self.quoted)])

    def occurs_in(self, text: str, stems: Mapping[str, str]) -> bool:
        """Roughly, as the index does not say which terms matched."""
        words = searchable(text).lower()
        starts = (start for word, stem in stems.items() for start in (opening(stem, 4), word[:OPENING_LETTERS]))
        return any(start in words for start in (*starts, *self.spellings))

    def for_passages(self, stems: Mapping[str, str]) -> str:
        """Neighbouring words score again where they stand together."""
        pairs = [f'"{a} {b}"' for a, b in pairwise(self.words) if not (is_unspaced(a) and is_unspaced(b))]
        return " OR ".join([self.for_notes(stems), *pairs])


class Filters(NamedTuple):
    project: str = ""
    kinds: tuple[str, ...] = ()
    since: str = ""
    until: str = ""
    archived: bool = False
    private: bool = False

    def admit(self, project: str, kind: str, day: str) -> bool:
        return (
            (not self.project or _is_same_project(project, self.project))
            and (not self.kinds or kind in self.kinds)
            and self.since <= day
            and (not self.until or day[: len(self.until)] <= self.until)
        )


@lru_cache(maxsize=1000)
def _is_same_project(named: str, wanted: str) -> bool:
    """A fact may spell its project as the repository does."""
    return match_name(named, [wanted]) is not None


def parse_filters(
    vault: Vault,
    *,
    project: str | None = None,
    kinds: str | None = None,
    since: str | None = None,
    until: str | None = None,
    archived: bool = False,
    private: bool = False,
) -> Filters:
    """`kinds` are separated by commas."""
    wanted = tuple(map(_kind, (kinds or "").replace(",", " ").split()))
    # Facts and sessions can belong to a repository that has no project folder.
    name = vault.project_named(project) or project.strip() if project else ""
    archived = archived or "archive" in wanted
    if wanted and archived:
        wanted += ("archive",)
    today = vault.now().date()
    return Filters(name, wanted, _day(since, today), _day(until, today), archived, private)


def nothing_found(vault: Vault, filters: Filters) -> str:
    if filters.project and not vault.project_named(filters.project):
        return f"Nothing found, and there is no project folder named {filters.project!r}."
    return "Nothing found."


def _kind(typed: str) -> str:
    word = typed.lower()
    for kind in (word, _SPELLINGS.get(word, ""), word.removesuffix("s"), f"{word}s"):
        if kind in KINDS:
            return kind
    raise VaultError(f"{typed!r} is not a kind of note; the kinds are {', '.join(KINDS)}")


def _day(typed: str | None, today: date) -> str:
    """An ISO day, month or year."""
    if not typed or not (typed := typed.strip().lower()):
        return ""
    if ago := re.fullmatch(r"(\d{1,4}) ?d(?:ays?(?: ago)?)?", _NAMED_DAYS.get(typed, typed)):
        return (today - timedelta(days=int(ago[1]))).isoformat()
    from pipeline.text.dates import parse_date

    for missing, length in (("", 10), ("-01", 7), ("-01-01", 4)):
        if (not missing or len(typed) == length) and (found := parse_date(typed + missing)):
            return found.isoformat()[:length]
    raise VaultError(f"{typed!r} is not a date with one reading; write it as 2027-03-04, 2027-03, 2027, today or 7d")
