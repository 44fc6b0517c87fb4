"""The SQLite file outside the vault. Everything in it can be rebuilt, so a damaged one is thrown away."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from pipeline.text.encoding import fingerprint

Result = TypeVar("Result")

# A new layout gets a new name, so two installed versions never share a file.
_FILE = "cache-5.sqlite"
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS shelves (shelf TEXT, key TEXT, value BLOB, PRIMARY KEY (shelf, key));
    CREATE TABLE IF NOT EXISTS files (
        path TEXT PRIMARY KEY, mtime_ns INTEGER, ctime_ns INTEGER, size INTEGER, kind TEXT,
        digest TEXT, id TEXT, says_private INTEGER, named TEXT, source TEXT,
        title TEXT, date TEXT, project TEXT, summary TEXT, themes TEXT
    ) WITHOUT ROWID;
"""
_DONE = "done"
_FOLDERS = "[folders]"
_WAIT_SECONDS = 2
_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_READONLY)
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

CacheError = sqlite3.Error


class Cache:
    """Without a folder, or with one that cannot be used, it lives in memory."""

    def __init__(self, folder: Path | None, name: str = _FILE, schema: str = _SCHEMA) -> None:
        if folder:
            with suppress(OSError, sqlite3.OperationalError):
                # It holds the text of private notes too.
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.db = _connect(str(folder / name), schema)
                self.is_kept = True
                return
        self.db = _connect(":memory:", schema)
        self.is_kept = False

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction. If the file is busy or the disk full it is dropped: a later run will redo the work."""
        try:
            with self.db:
                yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF not in (*_PASSING, sqlite3.SQLITE_IOERR):
                raise

    def is_done(self, job: str, inputs: object) -> bool:
        """Whether the job was last finished on inputs that print the same, so that doing it again changes nothing."""
        return self.get_many(_DONE, [job]).get(job) == fingerprint(ascii(inputs)).encode()

    def mark_done(self, job: str, inputs: object) -> None:
        self.put_many(_DONE, {job: fingerprint(ascii(inputs)).encode()})

    def arrangement(self) -> str:
        """The `Folders.version` by which the files' rows were made."""
        return self.get_many(_DONE, [_FOLDERS]).get(_FOLDERS, b"").decode()

    def rearrange(self, version: str) -> None:
        """Within a transaction. No job counts as done any more."""
        self.db.execute("DELETE FROM shelves WHERE shelf = ?", (_DONE,))
        self.db.execute("INSERT INTO shelves VALUES (?, ?, ?)", (_DONE, _FOLDERS, version.encode()))

    def remembered(self, job: str, inputs: object, work: Callable[[], Result]) -> Result:
        """What the work gives, kept as JSON for as long as the inputs print the same."""
        version = fingerprint(ascii(inputs))
        if stored := self.get_many(job, [version]):
            result: Result = json.loads(stored[version])
            return result
        result = work()
        self.keep_only(job, [])
        self.put_many(job, {version: json.dumps(result).encode()})
        return result

    def get_many(self, shelf: str, keys: Iterable[str]) -> dict[str, bytes]:
        query = "SELECT key, value FROM shelves WHERE shelf = ? AND key IN (SELECT value FROM json_each(?))"
        return dict(self.db.execute(query, (shelf, json.dumps(list(keys)))))

    def get_all(self, shelf: str) -> dict[str, bytes]:
        return dict(self.db.execute("SELECT key, value FROM shelves WHERE shelf = ?", (shelf,)))

    def put_many(self, shelf: str, values: Mapping[str, bytes]) -> None:
        if values:
            with self.writing():
                rows = ((shelf, key, value) for key, value in values.items())
                self.db.executemany("INSERT OR REPLACE INTO shelves VALUES (?, ?, ?)", rows)

    def keep_only(self, shelf: str, keys: Iterable[str]) -> None:
        with self.writing():
            query = "DELETE FROM shelves WHERE shelf = ? AND key NOT IN (SELECT value FROM json_each(?))"
            self.db.execute(query, (shelf, json.dumps(list(keys))))


def is_damage(error: BaseException) -> bool:
    return isinstance(error, sqlite3.DatabaseError) and getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE


def surviving_damage(folder: Path, work: Callable[[], Result]) -> Result:
    """Do work that opens the cache. If the file proves damaged, delete it and start again."""
    try:
        return work()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
    for file in folder.glob("*.sqlite*"):
        file.unlink(missing_ok=True)
    return work()


def _connect(file: str, schema: str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=_WAIT_SECONDS, check_same_thread=False)
    db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {schema}")
    return db
