"""Histories in each agent's own format, written into a scratch home."""

import json
import re
import sqlite3
import uuid
from datetime import UTC, datetime

NOON = 1_793_707_200  # 2026-11-03 12:00 UTC
ID = "5f0c1a2e-7b3d-4c8e-9a10-2b3c4d5e6f70"


def new_id(number):
    """Ids that share all but their last digits."""
    return f"{ID[:-6]}{number:06d}"


def iso(time):
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def write_lines(path, records, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    return path


def user(content, at=0, **more):
    line = {"type": "user", "uuid": str(uuid.uuid4()), "timestamp": iso(NOON + at)}
    return line | {"message": {"role": "user", "content": content}} | more


def assistant(*blocks, at=1, message_id=None, model="m", **more):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    message = {"id": message_id or str(uuid.uuid4()), "role": "assistant", "model": model, "content": content}
    return {"type": "assistant", "uuid": str(uuid.uuid4()), "timestamp": iso(NOON + at), "message": message} | more


def tool_use(name, call="c1", **arguments):
    return {"type": "tool_use", "id": call, "name": name, "input": arguments}


def tool_result(output, call="c1", failed=False, at=1):
    return user([{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}], at)


def claude(home, records, identifier=ID, folder="/src/shop", mode="w"):
    path = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder)) / f"{identifier}.jsonl"
    return write_lines(path, [{"cwd": str(folder), "sessionId": identifier} | record for record in records], mode)


def codex_line(kind, at=0, **payload):
    return {"timestamp": iso(NOON + at), "type": kind, "payload": payload}


def event(kind, at=0, **fields):
    return codex_line("event_msg", at, type=kind, **fields)


def item(kind, at=0, **fields):
    return event("item_completed", at, item={"type": kind, **fields})


def codex(home, records, identifier=ID, under="sessions/2026/11/03", suffix="", **header):
    header = {"id": identifier, "timestamp": iso(NOON), "cwd": "/src/shop", "source": "cli"} | header
    path = home / ".codex" / under / f"rollout-2026-11-03T12-00-00-{identifier}{suffix}.jsonl"
    return write_lines(path, [codex_line("session_meta", **header), *records])


def database(path, schema):
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {schema}")
    return connection


def insert(connection, table, **row):
    values = [json.dumps(value) if isinstance(value, dict | list) else value for value in row.values()]
    connection.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", values)


def hermes(home, under=".hermes"):
    return database(
        home / under / "state.db",
        """
        CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, model_config TEXT, parent_session_id TEXT,
            started_at REAL, end_reason TEXT, cwd TEXT, title TEXT);
        CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, content TEXT,
            tool_call_id TEXT, tool_calls TEXT, timestamp REAL, active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0,
            display_kind TEXT);
        """,
    )


def hermes_session(connection, identifier, messages, **session):
    """A message is a (role, content) pair, with a dictionary of further columns if it needs one."""
    insert(connection, "sessions", **{"id": identifier, "source": "cli", "started_at": NOON} | session)
    for number, (role, content, *more) in enumerate(messages):
        row = {"session_id": identifier, "role": role, "content": content, "timestamp": NOON + number}
        insert(connection, "messages", **row | dict(*more))


_SESSION = "(id text PRIMARY KEY, parent_id text, directory text, title text, time_created int, time_updated int);"
_ROW = "id text PRIMARY KEY, session_id text, time_created int, time_updated int, data text"
OPENCODE_1 = f"""CREATE TABLE session {_SESSION} CREATE TABLE message ({_ROW});
    CREATE TABLE part (message_id text, {_ROW});"""
OPENCODE_2 = f"CREATE TABLE session_v2 {_SESSION} CREATE TABLE session_message (type text, seq int, {_ROW});"


def opencode(home, schema=OPENCODE_1):
    return database(home / ".local/share/opencode/opencode.db", schema)


def _times(number):
    return {"time_created": (NOON + number) * 1000, "time_updated": (NOON + number) * 1000}


def opencode_1_session(connection, identifier, messages, **session):
    """A message is its data and its parts."""
    insert(connection, "session", **{"id": identifier, "directory": "/src/shop"} | _times(0) | session)
    for number, (data, parts) in enumerate(messages):
        message, common = f"{identifier}_{number:05d}", {"session_id": identifier, **_times(number)}
        insert(connection, "message", id=message, data=data, **common)
        for place, part in enumerate(parts):
            insert(connection, "part", id=f"{message}_{place:03d}", message_id=message, data=part, **common)


def opencode_2_session(connection, identifier, messages, **session):
    """A message is its type and its data."""
    insert(connection, "session_v2", **{"id": identifier, "directory": "/src/shop"} | _times(0) | session)
    for number, (kind, data) in enumerate(messages):
        row = {"id": f"{identifier}_{-number}", "session_id": identifier, "type": kind, "seq": number, "data": data}
        insert(connection, "session_message", **row, **_times(number))


def text(words, **more):
    return {"type": "text", "text": words, **more}
