"""Text and questions as FTS5 must see them, in any script."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

# Marks count as letters: in Indic scripts they are the vowels.
TOKENIZER = "porter unicode61 remove_diacritics 0 categories 'L* N* Co M*'"

_MOST_WORDS = 64
_LONGEST_QUESTION = 4000
_PREFIX_LETTERS = 5
# Thai, Lao, Burmese, Khmer, Japanese and Chinese are written without spaces, and Korean joins its particles on.
_UNSPACED = (
    "[\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f]+"
)
# Accents, Hebrew and Arabic vowel signs, soft hyphens and variation selectors: people type words without them.
_OPTIONAL_MARKS = "[\u00ad\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\ufe00-\ufe0f]+"
# Only words that ask or connect. "New", "first" and "note" say little about a note, and much in a question.
_FUNCTION_WORDS = """
a about also an and any are as at be been being both but by can could did do does ever for from had has have he her him
his how i if in into is it its many me much my of on or our s she should so some t than that the their them then there
these they this those to was we were what when where which who whom whose why will with would you your
"""
_IGNORED = frozenset(_FUNCTION_WORDS.split())
# The short ones are words in other languages too: "was", "in", "is", "me".
_ONLY_ENGLISH = {"the", "and", "how", "who", "why", *(word for word in _IGNORED if len(word) > 3)} - {"also", "will"}
_WORDS_THAT_SHOW_A_LANGUAGE = 4


def searchable(text: str) -> str:
    """Without case and accents, and with unspaced scripts as overlapping pairs of characters."""
    if text.isascii():
        return text
    return re.sub(_UNSPACED, lambda run: f" {_pairs(run[0])} {run[0][-1]} ", _folded(text))


def _folded(text: str) -> str:
    bare = re.sub(_OPTIONAL_MARKS, "", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).replace("ı", "i")


def _pairs(run: str) -> str:
    return " ".join(map(str.__add__, run, run[1:]))


def _words(text: str) -> list[str]:
    if text.isascii():
        return re.findall("[a-z0-9]+", text.lower())
    paired = re.sub(_UNSPACED, lambda run: f" {_pairs(run[0]) or run[0]} ", _folded(text))
    return "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in paired).split()


def _is_unspaced(word: str) -> bool:
    return not word.isascii() and re.match(_UNSPACED, word) is not None


def reads_as_english(text: str) -> bool:
    """A guess, which matters because the embedding model knows little of other languages."""
    letters, words = list(filter(str.isalpha, text)), _words(text)
    if sum(not letter.isascii() for letter in letters) > len(letters) / 50:
        return False
    return len(words) < _WORDS_THAT_SHOW_A_LANGUAGE or sum(word in _ONLY_ENGLISH for word in words) > len(words) / 50


@dataclass(frozen=True)
class Question:
    """What was typed. Only letters and digits reach FTS5, so no question is a syntax error."""

    text: str
    words: list[str]
    quoted: list[str]
    is_english: bool

    @classmethod
    def parse(cls, text: str) -> "Question":
        text = text[:_LONGEST_QUESTION]
        words = _words(text)
        telling = [word for word in words if word not in _IGNORED] or words
        quoted = [" ".join(_words(phrase)[:_MOST_WORDS]) for phrase in re.findall('["“]([^"“”]+)["”]', text)[:4]]
        return cls(text, list(dict.fromkeys(telling))[:_MOST_WORDS], list(filter(None, quoted)), reads_as_english(text))

    def loosely(self, word: str, stem: str) -> str:
        """A word by its opening, which stands in for the stemmers of languages that FTS5 does not know."""
        if _is_unspaced(word):
            return f'"{word}"*' if len(word) == 1 else f'"{word}"'
        if len(stem) < _PREFIX_LETTERS - 1 or any(map(str.isdigit, word)):
            return f'"{word}"'
        kept = max(_PREFIX_LETTERS, len(stem) - 3) if self.is_english else _PREFIX_LETTERS
        return f'"{stem[:kept]}"*'

    def for_notes(self, stems: Mapping[str, str]) -> str:
        """Any of the words. Each is there exactly and loosely, so that an exact match scores twice."""
        terms = [term for word in self.words for term in (f'"{word}"', self.loosely(word, stems[word]))]
        return " OR ".join(terms + [f'"{phrase}"' for phrase in self.quoted] * 2)

    def for_passages(self, stems: Mapping[str, str]) -> str:
        """Neighbouring words score again where they stand together."""
        pairs = [f'"{a} {b}"' for a, b in pairwise(self.words) if not (_is_unspaced(a) and _is_unspaced(b))]
        return " OR ".join([self.for_notes(stems), *pairs])
