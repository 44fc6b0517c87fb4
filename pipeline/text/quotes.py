"""Finding in a text what a model claims to quote from it."""

import re
import unicodedata

_LONGEST = 1000
# A line that starts in lower case goes on with a wrapped sentence.
_SENTENCE_END = r"[.!?](?:\s++)|[。！？]\s*+|\n(?! *[a-z])\s*+"


def quoted_words(claimed: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", claimed[:_LONGEST]))


def wording_of(text: str) -> str:
    """Equal for the same words, whatever their case, spacing and punctuation."""
    return " ".join(quoted_words(text)).casefold()


def find_quote(claimed: str, text: str, start: int = 0) -> re.Match[str] | None:
    """Case, spacing, punctuation and markup may differ; words may not. `text` must be in composed form."""
    words = quoted_words(claimed)
    return re.compile(r"[\W_]*+".join(words), re.IGNORECASE).search(text, start) if words else None


def sentence_span(text: str, start: int, end: int, *, reach: int) -> tuple[int, int]:
    """The span widened to whole sentences, by at most `reach` characters each way."""
    earliest, ends = max(start - reach, 0), re.compile(_SENTENCE_END)
    before = [mark.end() for mark in ends.finditer(text, earliest, start + 1) if mark.end() <= start]
    after = ends.search(text, end, end + reach)
    return before[-1] if before else earliest, after.end() if after else min(end + reach, len(text))
