"""Codex: rollout files, live, archived or compressed. Several can belong to one conversation.

They come in three generations: bare messages, legacy events and paginated items.
"""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.agents import homes
from pipeline.agents.readers.history import (
    SUBAGENT,
    BadHistory,
    Conversation,
    History,
    Skipped,
    Stored,
    element,
    file_stamp,
    refused,
    seconds,
    typed_words,
    walk,
)
from pipeline.agents.readers.storage import (
    Shape,
    fitted,
    mapping,
    mappings,
    open_database,
    parse_json,
    read_document,
    read_records,
    records_in,
    string,
    strings,
    texts,
)
from pipeline.text.encoding import decode
from pipeline.text.patches import patched_files

_ROLLOUT = r"rollout-(?:\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?-)?([^_]+?)(?:_.+)?\.(?:jsonl|json)"
_ID_LENGTH = 36
_NOT_TYPED = (
    "# AGENTS.md instructions",
    "<user_instructions>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<user_action>",
    "<skill>",
    "<subagent_notification>",
    "<recommended_plugins>",
    "<codex_internal_context",
    "<hook_prompt",
    "<image",
    "</image>",
)
_ITEM_TOOLS = {"CommandExecution": "shell", "FileChange": "apply_patch", "WebSearch": "web_search"}


class _Said(NamedTuple):
    line: int
    speaker: str
    """`user`, `assistant`, `commentary` for an assistant's talk of progress, or `turn` for the start of one."""
    text: str
    time: object


class _Item(Shape):
    """A header, an event, a model's item or a completed item. In the bare generation, a whole line."""

    type: str | None = None
    id: Any = None
    role: Any = None
    content: Any = None
    message: Any = None
    text: Any = None
    phase: Any = None
    last_agent_message: Any = None
    num_turns: Any = None
    name: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    server: Any = None
    tool: Any = None
    changes: dict[str, Shape] | None = None
    success: Any = None
    status: Any = "completed"
    timestamp: Any = None
    cwd: Any = None
    source: Any = None
    ordinal: Any = None
    history_base: Any = None
    item: "_Item | None" = None
    payload: "_Item | None" = None


def histories() -> Iterator[History]:
    errors: list[OSError] = []
    rollouts = _rollouts(errors)
    yield from map(refused, errors)
    titles = _titles() if rollouts else {}
    for name, paths in rollouts.items():
        title = titles.get(name, "")
        stamp = f"{file_stamp(*paths)} {title[:200]}"
        yield History(paths[0], stamp, partial(_sources, name, stamp, paths, title))


def _rollouts(errors: list[OSError]) -> dict[str, list[str]]:
    """Each conversation's files, oldest first. A plain file wins over its compressed copy."""
    files: dict[str, str] = {}
    for top in ("sessions", "archived_sessions"):
        for folder, name in walk(homes.home("codex") / top, errors, depth=6):
            files.setdefault(name.removesuffix(".zst"), f"{folder}/{name}")
    rollouts: dict[str, list[str]] = {}
    for name, path in sorted(files.items()):
        if match := re.fullmatch(_ROLLOUT, name):
            rollouts.setdefault(match[1], []).append(path)
        elif name.endswith(".jsonl"):
            rollouts[name] = [path]
    return rollouts


def _titles() -> dict[str, str]:
    """The name that the person gave, else the one in the index, else Codex's own. None of them is essential."""
    automatic, indexed, named = {}, {}, {}
    with suppress(OSError, BadHistory):
        for entry in read_records(homes.home("codex") / "session_index.jsonl", dict):
            indexed[string(entry.get("id"))] = string(entry.get("thread_name"))
    newest_last = sorted(_databases().glob("state_*.sqlite"), key=lambda path: (len(path.name), path.name))
    if newest_last:
        with suppress(BadHistory), open_database(newest_last[-1]) as database:
            for row in database.rows(database.select("threads", "id", "name title")):
                automatic[row["id"]], named[row["id"]] = _typed(row["title"]), string(row["name"])
    return {key: title for titles in (automatic, indexed, named) for key, title in titles.items() if title}


def _databases() -> Path:
    with suppress(OSError, ValueError):
        settings = tomllib.loads(decode((homes.home("codex") / "config.toml").read_bytes()))
        if moved := string(settings.get("sqlite_home")):
            return homes.home("codex") / os.path.expanduser(moved)
    return homes.codex_databases()


def _sources(name: str, stamp: str, paths: list[str], title: str) -> list[Stored]:
    """The id is the header's. The file's name repeats it, unless somebody has renamed the file."""
    identifier = name
    with suppress(OSError, BadHistory):  # Reading the conversation will report it.
        first = next(_lines(paths[0]), _Item())
        if first.type in ("session_meta", None):
            identifier = string((first.payload or first).id) or name
    return [Stored(identifier, stamp, partial(_read, paths, title))]


def _read(paths: list[str], title: str) -> Conversation:
    """A later file either repeats the earlier turns, or points at the line up to which they still hold."""
    headers = (next(_lines(path), _Item()).payload for path in paths[1:])
    bases = [mapping(header.history_base) for header in headers if header]
    ends = {string(base.get("thread_id")): base.get("end_ordinal_exclusive") for base in bases}
    whole, *others = (_Rollout(ends.get(_own_id(path))).read(_lines(path)) for path in paths)
    whole.title = title
    for later in others:
        earlier = {prompt.text for prompt in whole.prompts}
        whole.prompts += [prompt for prompt in later.prompts if prompt.text not in earlier]
        whole.reply = later.reply or whole.reply
        whole.tagged_replies += later.tagged_replies
        if later.rewound:
            whole.branch(stood=False).prompts += later.rewound.prompts
            whole.branch(stood=False).tagged_replies += later.rewound.tagged_replies
        whole.edits += later.edits
        whole.tools += later.tools
        whole.note_time(later.updated)
    return whole


def _own_id(path: str) -> str:
    """That of the file, which for a conversation's first is also the conversation's."""
    return os.path.basename(path).partition(".")[0][-_ID_LENGTH:]


def read_lines(lines: Iterable[bytes]) -> Conversation:
    """A part of a rollout."""
    return _Rollout().read(records_in(lines, _Item))


def _lines(path: str) -> Iterator[_Item]:
    if not path.endswith(".json"):
        return read_records(path, _Item)
    document = read_document(Path(path))
    return (fitted(record, _Item) for record in (document.get("session"), *mappings(document.get("items"))))


class _Rollout:
    def __init__(self, end: object = None) -> None:
        self.conversation = Conversation()
        self.end = end if isinstance(end, int) else None
        self.has_header = self.has_turns = self.was_interrupted = False
        self.line = 0
        # Everything said is stored twice. Events are cleaner, but the oldest files have none.
        self.events: list[_Said] = []
        self.messages: list[_Said] = []
        self.rewound: set[int] = set()
        self.fork: tuple[float, object] | None = None
        """When the conversation was forked, and when its parent began."""
        self.proposed_files: list[str] = []

    def read(self, lines: Iterable[_Item]) -> Conversation:
        for line in lines:
            self.line += 1
            if self.end is not None and isinstance(line.ordinal, int) and line.ordinal >= self.end:
                self.rewound.add(self.line)
            self._take(line)
        conversation, is_answered = self.conversation, False
        in_events = {said.speaker for said in self.events}
        for said in sorted([*self.events, *(said for said in self.messages if said.speaker not in in_events)]):
            branch = conversation.branch(stood=said.line not in self.rewound)
            if said.speaker == "turn" or (said.speaker == "user" and self.has_header and not self.has_turns):
                branch.begin_turn()
            if said.speaker == "user":
                branch.add_prompt(said.text, said.time)
                is_answered = False
            elif said.speaker != "turn":
                answer = branch.reply
                branch.add_reply(said.text, said.time)
                if said.speaker == "assistant":
                    is_answered = True
                elif is_answered:  # Talk of progress is the last reply only in a turn that has no other.
                    branch.reply = answer
        if not conversation.edits:
            conversation.add_edit(self.proposed_files)
        return conversation

    def _take(self, line: _Item) -> None:
        kind, item = line.type, line.payload or line
        if kind not in ("session_meta", "turn_context") and item.role not in ("user", "developer"):
            self.conversation.is_empty = False
        if kind == "event_msg":
            self._event(item, line.timestamp)
        elif kind in ("session_meta", None) and not self.has_header:
            self._header(item, line.timestamp)
        elif kind == "session_meta" and (forked := seconds(line.timestamp)):
            self.fork = forked, item.timestamp
        elif kind == "turn_context":
            self.conversation.folder = self.conversation.folder or string(item.cwd)
        elif kind == "response_item" or not line.payload:
            self._model_item(item, line.timestamp)

    def _said(self, speaker: str, text: str, time: object) -> _Said:
        # A fork writes its parent's turns again under its own time, which would make an old fact the newest.
        if self.fork and speaker != "user" and (seconds(time) or 0) < self.fork[0] + 1:
            time = self.fork[1]
        return _Said(self.line, speaker, text, time)

    def _withdraw(self, spoken: list[_Said], turns: int) -> None:
        for said in reversed(spoken):
            if turns <= 0:
                break
            turns -= said.speaker == "user" and said.line not in self.rewound
            self.rewound.add(said.line)

    def _header(self, header: _Item, time: object) -> None:
        """Only the first counts: a fork copies its parent's after its own."""
        self.has_header = True
        if mapping(header.source).keys() & {"subagent", "internal"}:
            raise Skipped(SUBAGENT)
        self.conversation.folder = string(header.cwd)
        self.conversation.note_time(header.timestamp or time)

    def _event(self, event: _Item, time: object) -> None:
        kind = event.type
        if kind == "item_completed" and event.item:
            self._completed_item(event.item, time)
        elif kind == "user_message":
            self.events.append(self._said("user", _typed(event.message), time))
        elif kind == "agent_message":
            self.events.append(self._said(_speaker(event), string(event.message), time))
        elif kind == "task_complete" and event.last_agent_message:
            self.events.append(self._said("assistant", string(event.last_agent_message), time))
        elif kind == "task_started":
            # No hook ran for a turn that was interrupted, so it counts as part of the next.
            if not self.was_interrupted:
                self.events.append(self._said("turn", "", time))
            self.has_turns, self.was_interrupted = True, False
        elif kind == "turn_aborted":
            self.was_interrupted = True
        elif kind == "patch_apply_end":
            self.conversation.add_edit(strings(event.changes) if event.success else [])
        elif kind == "thread_rolled_back" and isinstance(event.num_turns, int):
            self._withdraw(self.events, event.num_turns)
            self._withdraw(self.messages, event.num_turns)

    def _completed_item(self, item: _Item, time: object) -> None:
        kind = item.type
        if kind == "UserMessage":
            self.events.append(self._said("user", _typed(item.content), time))
        elif kind in ("AgentMessage", "Plan"):
            self.events.append(self._said(_speaker(item), "\n\n".join(texts(item.content or item.text)), time))
        elif kind == "McpToolCall":
            self.conversation.tools.append(f"mcp__{string(item.server)}__{string(item.tool)}")
        elif kind in _ITEM_TOOLS:
            self.conversation.tools.append(_ITEM_TOOLS[kind])
            if kind == "FileChange":
                self.conversation.add_edit(strings(item.changes) if item.status == "completed" else [])

    def _model_item(self, item: _Item, time: object) -> None:
        kind = item.type
        if kind in ("function_call", "custom_tool_call"):
            self.conversation.tools.append(string(item.name))
            self.proposed_files += _files_in_call(item)
        elif kind in ("local_shell_call", "web_search_call"):
            self.conversation.tools.append(kind.removesuffix("_call"))
            self.proposed_files += _files_in_arguments(item.action)
        elif kind == "message" and item.role == "user":
            if not self.conversation.folder:
                self.conversation.folder = element("cwd", element("environment_context", "".join(texts(item.content))))
            if text := _typed(item.content):
                self.messages.append(self._said("user", text, time))
        elif kind == "message" and item.role == "assistant":
            self.messages.append(self._said(_speaker(item), "\n\n".join(texts(item.content)), time))


def _typed(content: object) -> str:
    """The person's own words in a message with the role `user`."""
    return typed_words(texts(content), _NOT_TYPED).split("## My request for Codex:", 1)[-1].strip()


def _speaker(reply: _Item) -> str:
    return "commentary" if reply.phase == "commentary" else "assistant"


def _files_in_call(call: _Item) -> list[str]:
    """A patch is a tool's whole input, one of its JSON arguments, or part of a shell command."""
    if call.input:
        return patched_files(string(call.input))
    return _files_in_arguments(parse_json(call.arguments)) if "*** Begin Patch" in string(call.arguments) else []


def _files_in_arguments(arguments: object) -> list[str]:
    words = (text for value in mapping(arguments).values() for text in strings(value) or [string(value)])
    return patched_files("\n".join(words))
