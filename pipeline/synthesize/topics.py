"""What a cold note is about: the words that could name its theme, and a vector to compare it by."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.search.cache import Cache
from pipeline.services.embeddings import DIMENSIONS, Embedder
from pipeline.synthesize.likeness import is_latin, stems, terms
from pipeline.synthesize.member import Member
from pipeline.vault.text import fingerprint

Vectors = NDArray[np.float32]

STRONG, WEAK = 1.0, 0.4

_WORD_SLOTS = 1024
# Common in titles, and the subject of none.
_BLAND = """
add allow apply available based best better change check common convert create current default different display easy
example file find fix full general help idea important include info intro introduction item large last list long meeting
memo misc multiple name old open overview part provide recent remove represent run set show simple single small specific
step summary thought tip turn untitled update useful various work write www com org http https html png readme
monday tuesday wednesday thursday friday saturday sunday january february march april june july august september
october november december day week month year
che con del tutte quando dei gli una uno per non nel sul der die das und mit von les des une los las por que
"""
_UNFIT = terms(_BLAND)
_CHINESE_PARTICLES = re.compile("[的了是和与在我你这那个一不有如么]")


class Label(NamedTuple):
    word: str
    weight: float


def key_of(name: str) -> str:
    return " ".join(stems(name))


def labels_of(note: Member, project: str) -> dict[str, Label]:
    """By stem: the note's subfolder, themes and title words, and with less weight the words of its summary."""
    subfolder = note.path.split("/")[2:-1] if note.path.startswith("Projects/") else []
    labels = {key_of(name): Label(name.lower(), STRONG) for name in (*subfolder[:1], *note.themes)}
    for text, weight in ((note.title, STRONG), (note.summary, WEAK)):
        accented = {key_of(word): word for word in re.findall(r"\w+", text.lower()) if not word.isascii()}
        for stem, word in stems(text).items():
            if word.isalpha() and len(word) >= (3 if word.isascii() else 2) and not _CHINESE_PARTICLES.search(word):
                labels.setdefault(stem, Label(accented.get(stem, word), weight))
    unfit = _UNFIT | terms(project)
    return {key: label for key, label in labels.items() if re.search(r"[^\W\d]", key) and set(key.split()) - unfit}


def whole_phrase(word: str, titles: Sequence[str]) -> str:
    """The phrase that the word is part of in three titles of four: "pull request" for "pull". Else the word."""
    # Chinese is known only by pairs of characters, so a name grows by one character at a time.
    neighbour, gap, steps = (r"[\u4e00-\u9fff]", "", 4) if word >= "\u4e00" else (r"[^\W\d]+", "[ -]", 1)
    for _ in range(steps):
        patterns = (f"{neighbour}{gap}{re.escape(word)}", f"{re.escape(word)}{gap}{neighbour}")
        found = (re.search(pattern, title.lower()) for title in titles for pattern in patterns)
        phrases = Counter(match[0] for match in found if match and terms(match[0]) - terms(word) - _UNFIT)
        word = next((phrase for phrase, count in phrases.most_common(1) if count >= 0.75 * len(titles)), word)
    return word


def word_vectors(labels: Sequence[dict[str, Label]]) -> Vectors:
    """TF-IDF of the words that notes share, hashed so that memory grows with the notes alone."""
    uses = Counter(key for own in labels for key in own)
    vectors = np.zeros((len(labels), _WORD_SLOTS), np.float32)
    for row, own in zip(vectors, labels, strict=True):
        for key, label in own.items():
            if uses[key] > 1:
                row[zlib.crc32(key.encode()) % _WORD_SLOTS] += label.weight * math.log(1 + len(labels) / uses[key])
    return unit(vectors)


def meaning_vectors(notes: Sequence[Member], embedder: Embedder, cache: Cache, shelf: str) -> Vectors:
    """With the project's common subject taken out. Zero for a note in a script that the model does not know."""
    keys = {note.gist: fingerprint(f"{embedder.name} {note.gist}") for note in notes if is_latin(note.gist)}
    stored = cache.get_all(shelf)
    missing = [gist for gist, key in keys.items() if key not in stored]
    fresh = {keys[gist]: row.tobytes() for gist, row in zip(missing, embedder.embed(missing), strict=True)}
    cache.put_many(shelf, fresh)
    cache.keep_only(shelf, keys.values())
    stored |= fresh
    vectors = np.zeros((len(notes), DIMENSIONS), np.float32)
    if known := [row for row, note in enumerate(notes) if note.gist in keys]:
        vectors[known] = [np.frombuffer(stored[keys[notes[row].gist]], np.float32) for row in known]
        # A few notes may all be on one theme, so their mean is trusted less.
        vectors[known] -= vectors.sum(axis=0) / (len(known) + 10)
    return unit(vectors)


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)
    return scaled
