"""Narrowing a search by project, kind and date, from the words that people type."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import get_args

from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault, match_name

NEVER_INDEXED = ("generated", "drop")
KINDS = tuple(kind for kind in get_args(layout.Kind) if kind not in NEVER_INDEXED)
_SPELLINGS = {"fact": "memory", "facts": "memory", "memories": "memory", "original": "archive", "originals": "archive"}
_NAMED_DAYS = {"today": "0d", "yesterday": "1d"}


@dataclass(frozen=True)
class Filters:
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
    # Facts and sessions can belong to a repository that has no folder under Projects.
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
    from pipeline.vault.extract import parse_date

    for missing, length in (("", 10), ("-01", 7), ("-01-01", 4)):
        if (not missing or len(typed) == length) and (found := parse_date(typed + missing)):
            return found.isoformat()[:length]
    raise VaultError(f"{typed!r} is not a date with one reading; write it as 2027-03-04, 2027-03, 2027, today or 7d")
