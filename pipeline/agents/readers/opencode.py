"""opencode: the databases of versions 1 and 2, and the tree of JSON files before them.

The databases also hold login tokens, so only the tables of conversations are ever read.
"""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from pipeline.agents import homes
from pipeline.agents.readers.history import (
    SUBAGENT,
    BadHistory,
    Conversation,
    History,
    Skipped,
    Stored,
    file_stamp,
    single,
)
from pipeline.agents.readers.storage import (
    Database,
    JsonObject,
    database_stamp,
    mapping,
    mappings,
    open_database,
    parse_object,
    read_document,
    string,
    strings,
)
from pipeline.text.patches import patched_files

_SESSION_COLUMNS = "title directory parent_id time_created time_updated revert"


def histories() -> Iterator[History]:
    data = homes.opencode_data()
    chosen = data / os.path.expanduser(os.environ.get("OPENCODE_DB") or "opencode.db")
    for path in dict.fromkeys([chosen, data / "opencode.db", *sorted(data.glob("opencode-*.db"))]):
        if path.is_file():
            yield History(str(path), database_stamp(path), partial(_sources, path))
    storage = data / "storage"
    for path in sorted(storage.glob("session/*/*.json")):
        identifier = _stored_id(path)
        stamp = file_stamp(path, storage / "message" / identifier)
        yield single(str(path), identifier, stamp, partial(_read_files, storage, path, identifier))


def _sources(path: Path) -> Iterator[Stored]:
    """An upgraded database has both versions' tables, with the same ids; the newer wins."""
    with open_database(path) as database:
        newer: set[str] = set()
        if database.columns("session_v2"):
            messages = _summaries(database, "session_message", "type seq data")
            for session in list(database.rows(database.select("session_v2", "id", _SESSION_COLUMNS))):
                rows = messages.get(session["id"], {})
                if rows or not database.columns("message"):
                    newer.add(session["id"])
                    yield _source(session, [rows], partial(_read_version_2, database, session, rows))
            if not database.columns("message"):
                return
        messages, parts = _summaries(database, "message", "id data"), _summaries(database, "part", "message_id data")
        for session in list(database.rows(database.select("session", "id", _SESSION_COLUMNS))):
            if session["id"] not in newer:
                both = [messages.get(session["id"], {}), parts.get(session["id"], {})]
                yield _source(session, both, partial(_read_version_1, database, session, *both))


def _summaries(database: Database, table: str, required: str) -> dict[str, JsonObject]:
    """Parts change after their session's time of update, so each table is asked for its own."""
    database.select(table, required)
    changed = "total(time_updated)" if "time_updated" in database.columns(table) else "total(length(data))"
    return database.rows_by_session(table, f"count(*) || ' ' || CAST({changed} AS INTEGER)")


def _source(session: JsonObject, tables: list[JsonObject], read: "partial[Conversation]") -> Stored:
    marks = [session["time_updated"], session["title"], session["directory"], _reverted_from(session)]
    marks += [rows.get("summary") for rows in tables]
    return Stored(str(session["id"]), " ".join(map(str, marks)), read)


def _reverted_from(session: JsonObject) -> str:
    """The first message that the person undid. It and the later ones stay in the history until the next prompt."""
    return string(mapping(parse_object(session.get("revert")) or session.get("revert")).get("messageID"))


def _begin(title: object, folder: object, parent: object, started: object) -> Conversation:
    if parent:
        raise Skipped(SUBAGENT)
    is_placeholder = string(title).startswith(("New session - ", "Child session - "))
    conversation = Conversation(title="" if is_placeholder else string(title), folder=string(folder))
    conversation.note_time(started)
    return conversation


def _read_version_2(database: Database, session: JsonObject, rows: JsonObject) -> Conversation:
    conversation = _begin(session["title"], session["directory"], session["parent_id"], session["time_created"])
    branch, reverted = conversation, _reverted_from(session)
    for row in database.rows_of(rows, database.select("session_message", "type data", "id time_created"), "seq"):
        branch = conversation.branch(stood=False) if row["id"] == reverted else branch
        message = parse_object(row["data"])
        parts = [{"type": "text", "text": message.get("text")}, *mappings(message.get("content"))]
        if row["type"] == "assistant":
            branch.add_edit(strings(mapping(message.get("snapshot")).get("files")))
        _take(branch, message | {"role": row["type"]}, parts, row["time_created"])
    return conversation


def _read_version_1(database: Database, session: JsonObject, messages: JsonObject, parts: JsonObject) -> Conversation:
    conversation = _begin(session["title"], session["directory"], session["parent_id"], session["time_created"])
    order = "time_created, id"
    by_message: dict[str, list[JsonObject]] = {}
    for row in database.rows_of(parts, database.select("part", "id message_id data", "time_created"), order):
        by_message.setdefault(row["message_id"], []).append(_without_output(parse_object(row["data"])))
    is_compacting, branch, reverted = False, conversation, _reverted_from(session)
    for row in database.rows_of(messages, database.select("message", "id data", "time_created"), order):
        message, own_parts = parse_object(row["data"]), by_message.get(row["id"], [])
        branch = conversation.branch(stood=False) if row["id"] == reverted else branch
        # The answer to a request for compaction is a summary, whether or not it is marked as one.
        kinds = [part.get("type") for part in own_parts]
        if is_compacting and message.get("role") == "assistant":
            is_compacting = "text" not in kinds
        else:
            is_compacting = "compaction" in kinds
            _take(branch, message, own_parts, row["time_created"])
    return conversation


def _without_output(part: JsonObject) -> JsonObject:
    if state := mapping(part.get("state")):
        part["state"] = {"status": state.get("status"), "input": state.get("input")}
    return part


def _stored_id(path: Path) -> str:
    """The file is named after the id in all but a few early trees."""
    if (path.parents[2] / "message" / path.stem).is_dir() or not os.access(path, os.R_OK):
        return path.stem
    return string(read_document(path).get("id")) or path.stem


def _read_files(storage: Path, path: Path, identifier: str) -> Conversation:
    if not (session := read_document(path)):
        raise BadHistory("the file holds no JSON object")
    started = mapping(session.get("time")).get("created")
    conversation = _begin(session.get("title"), session.get("directory"), session.get("parentID"), started)
    branch, reverted = conversation, _reverted_from(session)
    for message in _documents(storage / "message" / identifier):
        branch = conversation.branch(stood=False) if message.get("id") == reverted else branch
        _take(branch, message, _documents(storage / "part" / string(message.get("id"))), None)
    return conversation


def _documents(folder: Path) -> Iterator[JsonObject]:
    return map(read_document, sorted(folder.glob("*.json")))


def _take(conversation: Conversation, message: JsonObject, parts: Iterable[JsonObject], stored: object) -> None:
    role, time = message.get("role"), mapping(message.get("time")).get("created") or stored
    conversation.is_empty = False
    said = []
    for part in parts:
        if part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored"):
            said.append(string(part.get("text")))
        elif part.get("type") == "patch":
            conversation.add_edit(strings(part.get("files")))
        elif part.get("type") == "tool" and role == "assistant":
            _take_tool(conversation, string(part.get("tool") or part.get("name")), mapping(part.get("state")))
    if role == "user":
        conversation.add_prompt("\n\n".join(said), time)
    elif role == "assistant" and message.get("summary") is not True:
        conversation.add_reply("\n\n".join(said), time)


def _take_tool(conversation: Conversation, name: str, state: JsonObject) -> None:
    conversation.tools.append(name)
    arguments = mapping(state.get("input"))
    if state.get("status") != "completed":
        return
    if name in ("edit", "write", "multiedit"):
        conversation.add_edit([string(arguments.get("filePath") or arguments.get("path"))])
    elif name in ("apply_patch", "patch"):
        conversation.add_edit(patched_files(string(arguments.get("patchText"))))
