"""A note as the router sees it: hashed terms of four kinds, and the prose that is embedded."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from pipeline.route.learned.names import capitalised, is_telling
from pipeline.search.similarity import Matrix
from pipeline.services.embeddings import DIMENSIONS, VectorCache
from pipeline.text.encoding import encode, unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.links import links_in
from pipeline.text.markdown import lines_of, without_comments
from pipeline.text.paths import is_markdown, name_of, stem_of
from pipeline.text.words import is_english, opening, spelled_out, words_of

WORDS, SPELLING, TITLE, LINKS = range(4)
SLOT_BITS = 20
"""A term is its kind, followed by this many bits of its hash."""
TERM = np.dtype([("id", "<u4"), ("count", "u1"), ("named", "?")])

Terms = NDArray[np.void]

_EXCERPT_CHARACTERS = 6000
_PARSED_CHARACTERS = 100_000
_SPELLING_CHARACTERS = 3000
_LONGEST_GRAM = 4
_EMBEDDED_PIECES = 90
_FRONT_MATTER_CHARACTERS = 1000
_UNTELLING_KEYS = ("vp_", "date", "created", "modified", "updated", "project")

_ADDRESS = re.compile(r"https?://([^/\s)>\]]+)[^\s)>\]]*")
_MARKUP = re.compile(r"[\[\]()*`|>_$\\{}=~]+|(?<!\w)#+|-{2,}|(?<=\s)-\s")
_PIECE = re.compile(r"[\u2e80-\ud7ff]|[^\W\u2e80-\ud7ff]{1,12}|\S")


class Features(NamedTuple):
    terms: Terms
    prose: str
    in_english: bool


def features_of(name: str, text: str) -> Features:
    title, excerpt = name_words(name), excerpt_of(text)
    prose = prose_of(title, excerpt)
    return Features(terms_of(title, excerpt), prose, is_english(prose, presumed=True))


def name_words(name: str) -> str:
    """Without the date and time that the pipeline or a diary puts in front."""
    undated = re.sub(r"^\d{4}-\d\d-\d\d(?:-\d{4})?", "", stem_of(name) if is_markdown(name) else name)
    return " ".join(re.sub(r"[-_]|^Untitled[ \d]*$", " ", undated).split())


def excerpt_of(text: str) -> str:
    """What the author wrote, bounded."""
    note = Note(text)
    keys = [key for key in note.keys()[:50] if not key.startswith(_UNTELLING_KEYS)]
    values = "\n".join(map(note.get, keys))[:_FRONT_MATTER_CHARACTERS]
    # Formulas tell subjects apart, and those in display form would go with the comments.
    written = _shortened(unix_lines(note.body), _PARSED_CHARACTERS).replace("$$", "$")
    body = without_comments(written).strip("\0\ufeff \t\n")
    return encode(f"{values}\n{_shortened(body, _EXCERPT_CHARACTERS)}".strip()).decode()


def _shortened(text: str, length: int) -> str:
    """A longer text gives its opening and passages from its whole length."""
    if len(text) <= length:
        return text
    half = length // 2
    starts = np.linspace(half, len(text) - half // 6, 6, dtype=int)
    return "\n".join([text[:half], *(text[start : start + half // 6] for start in starts)])


def prose_of(title: str, excerpt: str) -> str:
    """The opening without markup. The time that embedding takes grows with its length."""
    prose = " ".join(_MARKUP.sub(" ", _ADDRESS.sub(" ", ". ".join(filter(None, (title, excerpt))))).split())
    ends = [piece.end() for piece in _PIECE.finditer(prose[: 13 * _EMBEDDED_PIECES])]
    return prose[: ends[:_EMBEDDED_PIECES][-1]] if ends else ""


def terms_of(title: str, excerpt: str) -> Terms:
    text = f"{title} {excerpt}"
    hashes = {
        WORDS: np.array([*filter(None, map(_telling_hash, words_of(spelled_out(text))))], np.uint32),
        SPELLING: _grams(text[:_SPELLING_CHARACTERS]),
        TITLE: _grams(title),
        LINKS: _hashed([link.casefold() for link in (title, *_links(excerpt)) if link]),
    }
    slots = [(found >> (32 - SLOT_BITS)) | (kind << SLOT_BITS) for kind, found in hashes.items()]
    ids, counts = np.unique(np.concatenate(slots), return_counts=True)
    terms = np.empty(len(ids), TERM)
    terms["id"], terms["count"] = ids, np.minimum(counts, 255)
    names = _hashed(map(opening, capitalised(excerpt[:_SPELLING_CHARACTERS])))
    terms["named"] = np.isin(ids, names >> (32 - SLOT_BITS))
    return terms


def words_in(terms: Terms) -> Terms:
    """The note's different telling words, which sort first."""
    return terms[: np.searchsorted(terms["id"], np.uint32(1 << SLOT_BITS))]


def _links(excerpt: str) -> list[str]:
    """Linked notes, linked sites and the languages of code blocks."""
    notes = [name_words(name_of(link.target)) for link in links_in(excerpt) if not link.is_to_attachment]
    lines = lines_of(excerpt) if "```" in excerpt or "~~~" in excerpt else []  # Parsing is slow.
    fences = (line.written for line in lines if line.role == "code" and not line.text)
    return notes + _ADDRESS.findall(excerpt) + [word for fence in fences for word in words_of(fence)[:1]]


@lru_cache(maxsize=20_000)
def _telling_hash(word: str) -> int:
    """0 for a word that tells nothing."""
    return crc32(encode(opening(word))) if is_telling(word) else 0


def _hashed(words: Iterable[str]) -> NDArray[np.uint32]:
    return np.array([crc32(encode(word)) for word in words], np.uint32)


def _grams(text: str) -> NDArray[np.uint32]:
    """A rolling hash of every run of two to four characters, which needs no knowledge of the language."""
    padded = f" {' '.join(text.casefold().split())} " if text.strip() else ""
    characters = np.frombuffer(padded.encode("utf-32-le", errors="replace"), np.uint32)
    runs, found = characters * np.uint32(0x9E3779B1), []
    for length in range(2, _LONGEST_GRAM + 1):
        runs = ((runs[:-1] ^ (runs[:-1] >> 15)) + characters[length - 1 :]) * np.uint32(0x9E3779B1)
        found.append(runs)
    return np.concatenate(found)


class Documents(NamedTuple):
    terms: list[Terms]
    vectors: Matrix
    """Unit rows; zeros when there is no embedding model."""
    understood: NDArray[np.bool_]
    """Whether a vector stands for the meaning. The model finds all texts of a language other than English alike."""

    def at(self, rows: NDArray[np.intp]) -> "Documents":
        return Documents([self.terms[row] for row in rows], self.vectors[rows], self.understood[rows])


def documents_of(notes: Sequence[Features], vectors: VectorCache | None) -> Documents:
    terms = [note.terms for note in notes]
    if vectors is None:
        return Documents(terms, np.zeros((len(notes), DIMENSIONS), np.float32), np.zeros(len(notes), bool))
    return Documents(
        terms, vectors.rows([note.prose for note in notes]), np.array([note.in_english for note in notes], bool)
    )


def joined(parts: Sequence[Documents]) -> Documents:
    return Documents(
        [terms for part in parts for terms in part.terms],
        np.vstack([part.vectors for part in parts]),
        np.concatenate([part.understood for part in parts]),
    )
