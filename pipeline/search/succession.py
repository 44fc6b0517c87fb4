"""Which of two facts on one subject holds now: the one that was said last."""

from contextlib import suppress
from datetime import date, datetime

from pipeline.text.frontmatter import Note


def said_at(fact: Note, modified: float) -> datetime:
    """When a fact was last said. One typed by hand may have only a day, or only its file's time."""
    day, saved = fact.get("date"), datetime.fromtimestamp(modified)
    with suppress(ValueError):
        if (said := fact.get("said")).startswith(day):
            return datetime.fromisoformat(said)
    stated: date | None
    try:
        stated = date.fromisoformat(day)
    except ValueError:  # Only then is the parser needed.
        from pipeline.text.dates import parse_date

        stated = parse_date(day)
    return saved if stated in (None, saved.date()) else datetime.fromisoformat(str(stated))
