"""Lenient access to JSON and SQLite: a damaged line, an unknown key or a value of an odd type costs only itself."""

import io
import json
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from operator import methodcaller
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

import msgspec

from pipeline.agents.readers.history import BadHistory, file_stamp
from pipeline.text.encoding import decode, encode

if TYPE_CHECKING:
    import sqlite3

JsonObject = dict[str, Any]
_Shaped = TypeVar("_Shaped")


class Shape(msgspec.Struct, gc=False):
    """The keys that a reader wants. Most of a history is tool output, which the decoder then passes over."""


def parse_json(data: object) -> Any:
    """The JSON value in `data`, or None."""
    if not isinstance(data, bytes | str) or not data:
        return None
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        pass
    # JavaScript cuts strings in the middle of an emoji; only the standard library accepts the result.
    try:
        value = json.loads(data if isinstance(data, str) else decode(data))
        return json.loads(encode(json.dumps(value, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None


def parse_object(data: object) -> JsonObject:
    """Empty for anything but a JSON object."""
    return mapping(parse_json(data))


def read_records(path: str | Path, shape: type[_Shaped]) -> Iterator[_Shaped]:
    """Each object of a JSON Lines file. One that does not fit the shape comes as an empty one."""
    with _opened(str(path)) as lines:
        yield from records_in(lines, shape)


def records_in(lines: Iterable[bytes], shape: type[_Shaped]) -> Iterator[_Shaped]:
    decode_line = msgspec.json.Decoder(shape).decode
    is_damaged = has_records = False
    for line in lines:
        try:
            yield decode_line(line)
        except (ValueError, RecursionError):
            if not isinstance(record := parse_json(line), dict):
                is_damaged |= line.endswith(b"\n") and not line.isspace()
                continue
            yield fitted(record, shape)
        has_records = True
    if is_damaged and not has_records:
        raise BadHistory("the file holds no JSON records")


def read_document(path: Path) -> JsonObject:
    return parse_object(path.read_bytes())


def fitted(record: object, shape: type[_Shaped]) -> _Shaped:
    try:
        return msgspec.convert(record, shape)
    except msgspec.ValidationError:
        return shape()


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    with open(path, "rb", buffering=1 << 18) as file:
        if not path.endswith(".zst"):
            yield file
            return
        import zstandard

        try:
            yield io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True), 1 << 18)
        except zstandard.ZstdError as error:
            raise BadHistory("the compressed file is damaged") from error


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def strings(value: object) -> list[str]:
    """The texts in a list, or the keys of a mapping."""
    return [item for item in value if isinstance(item, str)] if isinstance(value, list | dict) else []


def mapping(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts(content: object) -> list[str]:
    """The text of a message, whether it is one string or a list of blocks."""
    if isinstance(content, str):
        return [content]
    kinds = ("text", "Text", "input_text", "output_text")
    return [string(block.get("text")) for block in mappings(content) if block.get("type") in kinds]


class Database:
    """Read-only access to an agent's database, also while the agent is writing to it."""

    def __init__(self, connection: "sqlite3.Connection") -> None:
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
            raise BadHistory(f"table {table} has no column {missing[0]}" if present else f"there is no table {table}")
        names = [name if name in present else f"NULL AS {name}" for name in f"{required} {optional}".split()]
        return f"SELECT {', '.join(names)} FROM {table}"

    def rows(self, query: str, *values: object) -> Iterator[JsonObject]:
        try:
            cursor = self._connection.execute(query, values)
            names = [column[0] for column in cursor.description]
            for row in cursor:
                yield dict(zip(names, row, strict=True))
        except self._connection.Error as error:
            raise BadHistory(str(error)) from error

    def rows_by_session(self, table: str, summary: str) -> dict[str, JsonObject]:
        """For each session, `summary` of its rows in `table`, and their row ids as `rowids`.

        Fetching by row id keeps the work linear even in a database without indexes.
        """
        query = f"SELECT session_id, group_concat(rowid) AS rowids, {summary} AS summary FROM {table} GROUP BY 1"
        self.select(table, "session_id")
        return {row["session_id"]: row for row in self.rows(query)}

    def rows_of(self, session: JsonObject, select: str, order: str) -> Iterator[JsonObject]:
        """The rows behind one entry of `rows_by_session`."""
        return self.rows(f"{select} WHERE rowid IN ({session.get('rowids', '')}) ORDER BY {order}")


@contextmanager
def open_database(path: Path) -> Iterator[Database]:
    """One consistent view, including what is still in the write-ahead log."""
    import sqlite3  # The stop hook uses the readers too, and opens no database.

    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, timeout=5)) as connection:
            # SQLite's text is always UTF-8, so there is nothing to detect. By default one bad byte would end the query.
            connection.text_factory = methodcaller("decode", "utf-8", "replace")
            connection.execute("BEGIN")
            yield Database(connection)
    except sqlite3.Error as error:
        raise BadHistory(str(error)) from error


def database_stamp(path: Path) -> str:
    """A commit changes the database or its log, but readers see it a moment later: a fresh stamp is not trusted."""
    log, now = Path(f"{path}-wal"), time.time()
    with suppress(OSError):
        if (status := log.stat()).st_size and abs(now - status.st_mtime) < 2:
            return f"in use at {now}"
    return file_stamp(path, log)
