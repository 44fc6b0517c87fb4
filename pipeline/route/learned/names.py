"""The people and terms that belong to one project alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from pipeline.text.words import FOREIGN_WORDS, STOPWORDS, as_spelt, folded, is_unspaced, words_of

_MOST_NAMES = 25
_LONGEST_UNSPACED = 8
# A word counts once for each text that has it. A capital only adds to that: people leave it out, German puts it on
# every noun, and many scripts have none.
_FOR_A_CAPITAL = 1.5
_FOR_NO_CASE = 0.5
_LEAST_COUNT = 2.5
# One mention in passing elsewhere does not make a name common property.
_OWN_SHARE = 0.75
_MOST_CAPITALS = 0.25
_COMMON_WORDS = STOPWORDS | FOREIGN_WORDS
_SENTENCE_END = re.compile(r"[.!?:\n]")
_HIRAGANA = re.compile("[\u3041-\u309f]+")


def is_telling(word: str) -> bool:
    """Of a folded word. Japanese writes its grammar in hiragana."""
    return word not in _COMMON_WORDS and not word.isdigit() and not _HIRAGANA.fullmatch(word)


def capitalised(text: str) -> list[str]:
    """Folded words that have a capital within a sentence. None if so many have one that it says nothing."""
    inner = [word for sentence in _SENTENCE_END.split(text) for word in as_spelt(sentence)[1:]]
    found = [word for word in inner if word != word.lower()]
    return words_of(" ".join(found)) if len(found) <= 2 + _MOST_CAPITALS * len(inner) else []


def names_in(texts: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """From each project's texts, its names as they are spelt there, the most telling first."""
    spelt: dict[str, str] = {}
    capitals: Counter[str] = Counter()
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for project, own in texts.items():
        for text in own:
            words = [(folded(word), word, opens) for word, opens in _words(text)]
            uses[project].update(list(dict.fromkeys(key for key, _, _ in words)))
            for key, word, opens in words:
                if not opens and word != word.lower():
                    capitals[key] += 1
                    spelt[key] = word
                spelt.setdefault(key, word)
    everywhere = sum(uses.values(), Counter[str]())

    def telling(project: str) -> Iterator[str]:
        counts = {
            key: count + (_FOR_A_CAPITAL if capitals[key] else _FOR_NO_CASE * (key == key.upper()))
            for key, count in uses[project].items()
            if count >= _OWN_SHARE * everywhere[key] and is_telling(key)
        }
        found: list[str] = []
        for key in sorted(counts, key=lambda key: (-counts[key], -len(key), key)):
            if counts[key] < _LEAST_COUNT or len(found) == _MOST_NAMES:
                break
            if not (is_unspaced(key) and any(key in other or other in key for other in found)):
                found.append(key)
                yield spelt[key]

    return {project: list(telling(project)) for project in texts}


def _words(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it opens a sentence. Without spaces, any few characters between particles may be a word."""
    for sentence in _SENTENCE_END.split(text):
        for place, word in enumerate(as_spelt(_HIRAGANA.sub(" ", sentence))):
            if is_unspaced(word):
                for length in range(2, _LONGEST_UNSPACED + 1):
                    yield from ((word[start : start + length], False) for start in range(len(word) - length + 1))
            elif len(word) > 2 and not word[0].isdigit():
                yield word, place == 0
