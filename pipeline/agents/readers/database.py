"""Read-only access to an agent's SQLite database, also while the agent is writing to it."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from operator import methodcaller
from pathlib import Path

from pipeline.agents.readers.conversation import Unreadable
from pipeline.agents.readers.history import file_stamp
from pipeline.agents.readers.records import Record


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._columns: dict[str, set[str]] = {}

    def columns(self, table: str) -> set[str]:
        """Empty if there is no such table."""
        if table not in self._columns:
            self._columns[table] = {row["name"] for row in self.rows("SELECT name FROM pragma_table_info(?)", table)}
        return self._columns[table]

    def select(self, table: str, required: str, optional: str = "") -> str:
        """The start of a query. An optional column that this version of the agent lacks reads as NULL."""
        present = self.columns(table)
        if missing := [name for name in required.split() if name not in present]:
            raise Unreadable(f"table {table} has no column {missing[0]}" if present else f"there is no table {table}")
        names = [name if name in present else f"NULL AS {name}" for name in f"{required} {optional}".split()]
        return f"SELECT {', '.join(names)} FROM {table}"

    def rows(self, query: str, *values: object) -> Iterator[Record]:
        try:
            cursor = self._connection.execute(query, values)
            names = [column[0] for column in cursor.description]
            for row in cursor:
                yield dict(zip(names, row, strict=True))
        except sqlite3.Error as error:
            raise Unreadable(str(error)) from error

    def rows_by_session(self, table: str, summary: str) -> dict[str, Record]:
        """For each session, `summary` of its rows in `table`, and their row ids as `rowids`.

        Fetching by row id keeps the work linear even in a database without indexes.
        """
        query = f"SELECT session_id, group_concat(rowid) AS rowids, {summary} AS summary FROM {table} GROUP BY 1"
        self.select(table, "session_id")
        return {row["session_id"]: row for row in self.rows(query)}

    def rows_of(self, session: Record, select: str, order: str) -> Iterator[Record]:
        """The rows behind one entry of `rows_by_session`."""
        return self.rows(f"{select} WHERE rowid IN ({session.get('rowids', '')}) ORDER BY {order}")


@contextmanager
def open_database(path: Path) -> Iterator[Database]:
    """One consistent view, including what is still in the write-ahead log."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, timeout=5)) as connection:
            connection.text_factory = methodcaller("decode", "utf-8", "replace")
            connection.execute("BEGIN")
            yield Database(connection)
    except sqlite3.Error as error:
        raise Unreadable(str(error)) from error


def database_stamp(path: Path) -> str:
    """A commit changes the database or its log, but readers see it a moment later: a fresh stamp is not trusted."""
    log, now = Path(f"{path}-wal"), time.time()
    with suppress(OSError):
        if (status := log.stat()).st_size and abs(now - status.st_mtime) < 2:
            return f"in use at {now}"
    return file_stamp(path, log)
