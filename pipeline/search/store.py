"""The search index: one SQLite file beside the catalog's, with FTS5 over notes and over their passages."""

import json
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pipeline.vault import layout
from pipeline.vault.cache import Cache
from pipeline.vault.listing import Stamp

# In bytes, so that a passage says about as much in Chinese as in English.
PASSAGE_BYTES = 500
_LONGEST_LINE_BYTES = PASSAGE_BYTES * 3 // 2
_SHORTEST_BYTES = PASSAGE_BYTES // 3
_BREAKS = r"(?<=[.!?;] )|(?<=[。！？；।])", r"(?<=\s)", rf"(?s)(.{{1,{PASSAGE_BYTES // 4}}})"


NOTES = "search-3.sqlite"
ORIGINALS = "originals-2.sqlite"
PASSAGE_BITS = 20
"""A passage's row is its note's id followed by its own number in this many bits."""

# Marks count as letters, as they do for `words_of`.
_TOKENIZER = "porter unicode61 remove_diacritics 0 categories 'L* N* Co M*'"
# Ids are never used twice, so the vectors that a server has loaded of an earlier version of a note belong to no note.
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, mtime_ns INTEGER, ctime_ns INTEGER, size INTEGER,
        title TEXT, status TEXT, successor TEXT
    );
    CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, first_line INTEGER, last_line INTEGER, text TEXT);
    CREATE VIRTUAL TABLE IF NOT EXISTS note_words USING fts5(names, words, tokenize = "{_TOKENIZER}");
    CREATE VIRTUAL TABLE IF NOT EXISTS passage_words USING fts5(words, tokenize = "{_TOKENIZER}");
    CREATE TABLE IF NOT EXISTS vectors (
        serial INTEGER PRIMARY KEY AUTOINCREMENT, note INTEGER UNIQUE, model TEXT, rows BLOB
    );
    CREATE INDEX IF NOT EXISTS vector_models ON vectors (model, note);
    CREATE TABLE IF NOT EXISTS points (note INTEGER PRIMARY KEY, id TEXT);
    CREATE TRIGGER IF NOT EXISTS point_goes AFTER DELETE ON vectors BEGIN DELETE FROM points WHERE note = old.note; END;
"""
_STEMMER = f"""
    CREATE VIRTUAL TABLE words USING fts5(word, tokenize = "{_TOKENIZER}");
    CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance);
"""
_NAME_WEIGHT = 3
_ROWS_AT_ONCE = 2000
_Rows = list[tuple[object, ...]]


class Passage(NamedTuple):
    first_line: int
    last_line: int
    text: str


def split_passages(lines: Sequence[str], first_line: int = 1) -> list[Passage]:
    """Whole lines, and sentences of very long ones. A heading opens a passage, unless the last is still short."""
    passages: list[Passage] = []
    pieces: list[str] = []
    size = start = end = 0
    for number, line in enumerate(lines, first_line):
        if not line.strip():
            continue
        length = len(line.encode())
        for piece in (line,) if length <= _LONGEST_LINE_BYTES else _pieces(line, _BREAKS):
            width = length if piece is line else len(piece.encode())
            if size > _SHORTEST_BYTES and (size + width > PASSAGE_BYTES or piece.startswith("#")):
                passages.append(Passage(start, end, "".join(pieces)))
                pieces, size = [], 0
            if not pieces:
                start = end = number
            pieces.append("\n" * (number - end) + piece)
            size, end = size + width, number
    if pieces:
        passages.append(Passage(start, end, "".join(pieces)))
    return passages


def _pieces(text: str, breaks: Sequence[str]) -> Iterator[str]:
    """Cut at sentences, then at spaces where that is not enough, then anywhere."""
    for piece in filter(None, re.split(breaks[0], text)):
        if len(piece.encode()) > _LONGEST_LINE_BYTES:
            yield from _pieces(piece, breaks[1:])
        else:
            yield piece


class Indexable(NamedTuple):
    """`names`, `words` and `passage_words` have been made `searchable`."""

    title: str
    names: str
    """Its title, file name, aliases and tags."""
    words: str
    """Its project, the rest of its front matter, and its text."""
    passages: list[Passage]
    passage_words: list[str]
    status: str
    """Of a fact: current, superseded or retired."""
    successor: str


class Indexed(NamedTuple):
    id: int
    path: str
    title: str
    status: str
    successor: str


def spoken(note: Indexed, passage: Passage) -> str:
    """What is embedded of a passage. A fact's title is a file name with ids in it, which would blur the meaning."""
    text = re.sub(r"\]\([^()\s]*\)|</?[a-zA-Z][^<>\n]*>", " ", passage.text)
    return " ".join(f"{'' if note.status else note.title} {text}".replace("\\", "").split())


class Store:
    """Without a folder it lives in memory."""

    def __init__(self, folder: Path | None, name: str = NOTES) -> None:
        self.cache = Cache(folder, name, _SCHEMA)
        self.db = self.cache.db
        self._stamps: dict[str, Stamp] = {}
        self._stamps_version: int | None = None
        self._stemmer: sqlite3.Connection | None = None

    def close(self) -> None:
        self.cache.close()
        if self._stemmer:
            self._stemmer.close()

    def version(self) -> tuple[int, int]:
        """Differs once this process or another has written."""
        return self.db.execute("PRAGMA data_version").fetchone()[0], self.db.total_changes

    def stamps(self) -> dict[str, Stamp]:
        """Read again only if another process has written."""
        if (version := self.version()[0]) != self._stamps_version:
            rows = self.db.execute("SELECT path, mtime_ns, ctime_ns, size FROM notes")
            self._stamps, self._stamps_version = {row[0]: row[1:] for row in rows}, version
        return self._stamps

    def write(self, documents: Sequence[tuple[str, Stamp, Indexable]], gone: Collection[str] = ()) -> bool:
        """Tells whether it could: the file may be locked, or its disk full."""
        with self.cache.writing():
            self.db.execute("BEGIN IMMEDIATE")
            self._remove([*gone, *(path for path, _, _ in documents)])
            self._add(documents)
            self.db.commit()
            for path in gone:
                self._stamps.pop(path, None)
            self._stamps.update((path, stamp) for path, stamp, _ in documents)
            return True
        return False

    def _remove(self, paths: Sequence[str]) -> None:
        query = "SELECT id FROM notes WHERE path IN (SELECT value FROM json_each(?))"
        for (note,) in self.db.execute(query, (json.dumps(paths, ensure_ascii=False),)).fetchall():
            self.db.execute("DELETE FROM notes WHERE id = ?", (note,))
            self.db.execute("DELETE FROM note_words WHERE rowid = ?", (note,))
            self.db.execute("DELETE FROM vectors WHERE note = ?", (note,))
            for table in ("passages", "passage_words"):
                self.db.execute(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", _rows_of(note))

    def _add(self, documents: Sequence[tuple[str, Stamp, Indexable]]) -> None:
        notes = [(None, path, *stamp, said.title, said.status, said.successor) for path, stamp, said in documents]
        last = self._insert("notes", notes)
        passages, note_words, passage_words = _Rows(), _Rows(), _Rows()
        for note, (_, _, document) in enumerate(documents, last - len(documents) + 1):
            if document.passages:
                note_words.append((note, document.names, document.words))
                passages += [(row, *passage) for row, passage in enumerate(document.passages, note << PASSAGE_BITS)]
                passage_words += enumerate(document.passage_words, note << PASSAGE_BITS)
        self._insert("passages", passages)
        self._insert("note_words (rowid, names, words)", note_words)
        self._insert("passage_words (rowid, words)", passage_words)

    def _insert(self, table: str, rows: Sequence[tuple[object, ...]]) -> int:
        """Gives the last id. Many rows to a statement, so that SQLite works on while another thread has Python."""
        last = 0
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[start : start + _ROWS_AT_ONCE]
            slots = ",".join([f"({','.join('?' * len(part[0]))})"] * len(part))
            last = self.db.execute(f"INSERT INTO {table} VALUES {slots}", [*chain(*part)]).lastrowid or 0
        return last

    def ids_of(self, path: str) -> list[int]:
        return [note for (note,) in self.db.execute("SELECT id FROM notes WHERE path = ?", (path,))]

    def saved_at(self, path: str) -> int | None:
        """Of the version that is indexed, in nanoseconds."""
        return next((at for (at,) in self.db.execute("SELECT mtime_ns FROM notes WHERE path = ?", (path,))), None)

    def note(self, note: int) -> Indexed | None:
        row = self.db.execute(f"SELECT {', '.join(Indexed._fields)} FROM notes WHERE id = ?", (note,)).fetchone()
        return Indexed._make(row) if row else None

    def fact_named(self, reference: str) -> Indexed | None:
        """The fact with this path, file name or id."""
        query = f"SELECT id FROM notes WHERE path GLOB '{layout.MEMORY}/*' AND instr(path, ?) LIMIT 1"
        row = self.db.execute(query, (f"{reference.removesuffix('.md')}.md",)).fetchone()
        return self.note(row[0]) if row else None

    def passages(self, note: int, first: int = 0, count: int = -1) -> list[Passage]:
        start, end = _rows_of(note)
        query = "SELECT first_line, last_line, text FROM passages WHERE id BETWEEN ? AND ? LIMIT ?"
        return list(map(Passage._make, self.db.execute(query, (start + first, end, count))))

    def unembedded(self) -> list[int]:
        """The notes that have no vectors yet, newest first."""
        query = "SELECT id FROM notes WHERE id NOT IN (SELECT note FROM vectors) ORDER BY mtime_ns DESC"
        return [note for (note,) in self.db.execute(query)]

    def has_vectors(self) -> bool:
        return bool(self.db.execute("SELECT 1 FROM vectors LIMIT 1").fetchall())

    def with_own_vectors(self) -> list[int]:
        return [note for (note,) in self.db.execute("SELECT note FROM vectors WHERE length(rows)")]

    def own_vectors(self, note: int) -> bytes:
        return b"".join(rows for (rows,) in self.db.execute("SELECT rows FROM vectors WHERE note = ?", (note,)))

    def points(self) -> dict[int, str]:
        """The notes whose vectors have moved to Qdrant, each with its point's id."""
        return dict(self.db.execute("SELECT note, id FROM points"))

    def replace_vectors(self, points: Mapping[int, str]) -> None:
        with self.cache.writing():
            for note, point in points.items():
                if self.db.execute("UPDATE vectors SET rows = x'' WHERE note = ?", (note,)).rowcount:
                    self.db.execute("INSERT OR REPLACE INTO points VALUES (?, ?)", (note, point))

    def drop_vectors(self, notes: Collection[int]) -> None:
        if notes:
            with self.cache.writing():
                self.db.executemany("DELETE FROM vectors WHERE note = ?", zip(notes))

    def stems(self, words: Sequence[str]) -> dict[str, str]:
        """As the index's own tokenizer makes them."""
        if self._stemmer is None:
            self._stemmer = sqlite3.connect(":memory:", check_same_thread=False)
            self._stemmer.executescript(_STEMMER)
        self._stemmer.executemany("INSERT INTO words (rowid, word) VALUES (?, ?)", enumerate(words))
        found = dict(self._stemmer.execute("SELECT doc, term FROM stems"))
        self._stemmer.rollback()
        return {word: found.get(number, word) for number, word in enumerate(words)}

    def matching_notes(self, expression: str) -> Iterator[tuple[int, float]]:
        """Ids with their BM25 scores, best first."""
        query = f"SELECT rowid, -bm25(note_words, {_NAME_WEIGHT}) FROM note_words(?) ORDER BY 2 DESC"
        return iter(self.db.execute(query, (expression,)).fetchall())

    def best_passages(self, expression: str, notes: Iterable[int]) -> dict[int, tuple[float, int]]:
        """The score and the number of the best passage of each of these notes."""
        query = f"""
            SELECT rowid, -bm25(passage_words) FROM passage_words(?)
            WHERE rowid >> {PASSAGE_BITS} IN (SELECT value FROM json_each(?)) ORDER BY 2, 1 DESC
        """
        rows = self.db.execute(query, (expression, json.dumps(list(notes))))
        return {row >> PASSAGE_BITS: (score, row % (1 << PASSAGE_BITS)) for row, score in rows}

    def words_around(self, part: str) -> list[str]:
        """Some of the longer words that have these letters after their opening."""
        query = """
            SELECT lower(substr(words, max(1, instr(lower(words), :part) - 40), 100)) FROM note_words
            WHERE words LIKE '%' || :part || '%' LIMIT 100
        """
        surroundings = " ".join(text for (text,) in self.db.execute(query, {"part": part}))
        return sorted({word for word in re.findall(r"[^\W_]+", surroundings) if part in word[3:]})

    def has(self, note: int, expression: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM note_words(?) WHERE rowid = ?", (expression, note)).fetchall())


def _rows_of(note: int) -> tuple[int, int]:
    return note << PASSAGE_BITS, ((note + 1) << PASSAGE_BITS) - 1
