"""Finding in a text what a model claims to quote from it."""

import re
import unicodedata

_LONGEST = 1000


def quoted_words(claimed: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", claimed[:_LONGEST]))


def find_quote(claimed: str, text: str, start: int = 0) -> re.Match[str] | None:
    """Case, spacing, punctuation and markup may differ; words may not. `text` must be in composed form."""
    words = quoted_words(claimed)
    return re.compile(r"[\W_]*+".join(words), re.IGNORECASE).search(text, start) if words else None
