"""Comparing facts by their words, with no model."""

import re
import unicodedata
from collections.abc import Sequence

from pipeline.vault.text import fingerprint

_FIRST_IDEOGRAPH = "\u2e80"


def key_of(text: str) -> str:
    """Spacing, a closing full stop and the case of plain words make no new fact; `-r` and `-R` differ."""
    words = unicodedata.normalize("NFC", text).rstrip().rstrip(".。!").split()
    return fingerprint(" ".join(word if _is_literal(word) else word.casefold() for word in words), 12)


def _is_literal(word: str) -> bool:
    """A flag, a variable, a path or a piece of code."""
    return word[0] in "-`$" or "/" in word or "_" in word


def by_likeness(text: str, others: Sequence[str]) -> list[tuple[int, float]]:
    """The index of each other text and the share of words that it has in common with this one, the most alike first."""
    from pipeline.vault.stopwords import STOPWORDS

    words = _words(text) - STOPWORDS
    theirs = (_words(other) - STOPWORDS for other in others)
    shares = (2 * len(words & each) / (len(words) + len(each) or 1) for each in theirs)
    return sorted(enumerate(shares), key=lambda pair: -pair[1])


def _words(text: str) -> set[str]:
    """Scripts without spaces are compared by character."""
    words = set(re.findall(r"\w+", text.casefold()))
    if text.isascii():
        return words
    return {piece for word in words for piece in (word if max(word) >= _FIRST_IDEOGRAPH else [word])}
