"""Hermes: `state.db` in each profile, and the JSON files of older versions."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from pipeline.agents import homes
from pipeline.agents.readers.history import (
    PRIVATE_CHAT,
    SCHEDULED,
    SUBAGENT,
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
    parse_json,
    parse_object,
    read_document,
    read_records,
    string,
    strings,
    texts,
)
from pipeline.text.patches import patched_files

# Hermes keeps adding messaging apps, so every source that is not known to be the person's own desk is private.
_AT_THE_DESK = ("cli", "tui", "desktop", "acp", "local", "dashboard", "webui")
UNATTENDED = ("cron", "subagent", "tool")
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_NOT_TYPED = (
    "[System:",
    "[SYSTEM:",
    "[IMPORTANT: Background process",
    "[Your active task list",
    "[ASYNC DELEGATION",
    "[IMPORTANT: MCP servers have been reloaded",
    "[Continuing toward your standing goal]",
    "[Continuing toward this kanban task",
)
_MID_TURN, _MID_TURN_END = "[OUT-OF-BAND USER MESSAGE", "[/OUT-OF-BAND USER MESSAGE]"
_SESSION_COLUMNS = "title cwd git_repo_root started_at parent_session_id model_config end_reason"
_MESSAGE_COLUMNS = "timestamp tool_calls tool_call_id active compacted display_kind _compressed_summary"


def histories(with_chats: bool) -> Iterator[History]:
    for home in homes.hermes_homes():
        if (path := home / "state.db").exists():
            yield History(str(path), database_stamp(path), partial(_sources, path, with_chats))
        for path in [*sorted(home.glob("sessions/*.jsonl")), *sorted(home.glob("sessions/session_*.json"))]:
            identifier = path.stem.removeprefix("session_")
            yield single(str(path), identifier, file_stamp(path), partial(_read_file, path, with_chats))


def _sources(path: Path, with_chats: bool) -> Iterator[Stored]:
    with open_database(path) as database:
        sessions = {row["id"]: row for row in database.rows(database.select("sessions", "id source", _SESSION_COLUMNS))}
        database.select("messages", "id session_id role content")
        undone = "total(active)" if "active" in database.columns("messages") else "0"
        messages = database.rows_by_session("messages", f"count(*) || ' ' || max(id) || ' ' || {undone}")
        for identifier, session in sessions.items():
            rows, parent = messages.get(identifier, {}), sessions.get(session["parent_session_id"], {})
            stamp = f"{rows.get('summary')} {session['title']} {session['cwd']} {parent.get('end_reason')}"
            yield Stored(str(identifier), stamp, partial(_read_session, database, session, parent, rows, with_chats))


def _read_session(
    database: Database, session: JsonObject, parent: JsonObject, rows: JsonObject, with_chats: bool
) -> Conversation:
    if _is_subagent(session, parent):
        raise Skipped(SUBAGENT)
    _check_source(session["source"], with_chats)
    folder = string(session["cwd"] or session["git_repo_root"] or parse_object(session["model_config"]).get("cwd"))
    conversation = Conversation(title=string(session["title"]), folder=folder)
    conversation.note_time(session["started_at"])
    _take(conversation, database.rows_of(rows, database.select("messages", "role content", _MESSAGE_COLUMNS), "id"))
    return conversation


def _is_subagent(session: JsonObject, parent: JsonObject) -> bool:
    """A session with a parent can also be a branch, a fresh start, or the sequel to a compressed one."""
    settings = parse_object(session["model_config"])
    if "_delegate_from" in settings or session["source"] in ("subagent", "tool"):
        return True
    if not session["parent_session_id"] or "_branched_from" in settings or "_reset_from" in settings:
        return False
    return parent.get("end_reason") not in ("compression", "branched")


def _check_source(source: object, with_chats: bool) -> None:
    if source == "cron":
        raise Skipped(SCHEDULED)
    if not with_chats and is_chat(source):
        raise Skipped(PRIVATE_CHAT)


def is_chat(source: object) -> bool:
    return string(source).lower() not in _AT_THE_DESK


def read_messages(messages: object) -> Conversation:
    """The history that Hermes sends to a hook."""
    conversation = Conversation()
    _take(conversation, mappings(messages))
    return conversation


def _read_file(path: Path, with_chats: bool) -> Conversation:
    if path.suffix == ".json":
        header = read_document(path)
        messages = mappings(header.get("messages"))
    else:
        messages = list(read_records(path, dict))
        header = messages[0] if messages else {}
    _check_source(header.get("platform") or header.get("source"), with_chats)
    folder = string(header.get("cwd") or mapping(header.get("model_config")).get("cwd"))
    conversation = Conversation(title=string(header.get("title")), folder=os.path.expanduser(folder))
    for key in ("session_start", "last_updated", "timestamp"):
        conversation.note_time(header.get(key))
    _take(conversation, messages)
    return conversation


def _take(whole: Conversation, messages: Iterable[JsonObject]) -> None:
    # Compaction writes the messages that it keeps a second time, some with a new time.
    compacted: set[tuple[object, str]] = set()
    for message in messages:
        whole.is_empty = False
        if message.get("display_kind") == "hidden":
            continue
        conversation = whole.branch(stood=bool(message.get("active") != 0 or message.get("compacted")))
        role, time = message.get("role"), message.get("timestamp")
        if role in ("user", "assistant"):
            text = typed(_content(message)) if role == "user" else _content(message)
            is_copy = (role, text) in compacted
            (compacted.add if message.get("compacted") else compacted.discard)((role, text))
            if role == "assistant":
                conversation.add_reply(text, None if is_copy else time)
                _take_calls(conversation, message.get("tool_calls"))
            elif text and not is_copy:
                conversation.add_prompt(text, time)
                conversation.begin_turn()
        elif role == "tool":
            _take_result(conversation, string(message.get("tool_call_id")), string(message.get("content")), time)


def _take_result(conversation: Conversation, call: str, content: str, time: object) -> None:
    """What the person types in mid-turn is added to the end of a tool's result."""
    if content.endswith(_MID_TURN_END):
        content, _, marked = content.removesuffix(_MID_TURN_END).rpartition(_MID_TURN)
        conversation.add_prompt(marked.partition("]")[2], time)
    if conversation.awaits_result(call):
        result = parse_object(content)
        failed = result.get("error") or result.get("success") is False
        conversation.correct_edit(call, [] if failed else strings(result.get("files_modified")) or None)


def _take_calls(conversation: Conversation, calls: object) -> None:
    for call in mappings(parse_json(calls) or calls):
        function = mapping(call.get("function")) or call
        conversation.tools.append(string(function.get("name")))
        if function.get("name") in ("write_file", "patch"):
            arguments = mapping(parse_json(function.get("arguments")) or function.get("arguments"))
            names = patched_files(string(arguments.get("patch"))) or [string(arguments.get("path"))]
            conversation.add_edit(names, string(call.get("id")))


def _content(message: JsonObject) -> str:
    """The message's text, without the summary that compaction may have joined to it."""
    content = message.get("content")
    if not content:
        return ""
    if isinstance(content, str) and content.startswith("\0json:"):
        content = parse_json(content.removeprefix("\0json:"))
    text = "\n\n".join(texts(content)).strip()
    if text.startswith("[PRIOR CONTEXT"):
        return text.partition("]")[2].partition("[END OF PRIOR CONTEXT")[0].strip()
    if text.startswith(_SUMMARIES) or message.get("_compressed_summary"):
        return text.partition("--- END OF CONTEXT SUMMARY")[2].partition("---")[2].strip()
    return text


def typed(text: str) -> str:
    if text.startswith(("[IMPORTANT: The user has invoked the ", "[SYSTEM: The user has invoked the ")):
        _, found, words = text.rpartition("alongside the skill invocation: ")
        skill = text.partition('"')[2].partition('"')[0]
        return words.partition("\n\n[Runtime note:")[0] if found else f"/{skill}"
    return "" if text.startswith(_NOT_TYPED) else text
