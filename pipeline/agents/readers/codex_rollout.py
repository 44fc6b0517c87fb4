"""The three generations of Codex's rollout files: bare messages, legacy events and paginated items."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypedDict

from pipeline.agents.readers.conversation import (
    Conversation,
    Skipped,
    element,
    patched_files,
    without_injected,
)
from pipeline.agents.readers.records import (
    Record,
    decode,
    mapping,
    mappings,
    read_document,
    read_records,
    string,
    strings,
    texts,
)
from pipeline.agents.report import SUBAGENT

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
_NOISE = rb'\{[^{]{0,120}"payload":\{"type":"(?:\w+_call_output|token_count|reasoning|exec_command_end)"'
_ITEM_TOOLS = {"CommandExecution": "shell", "FileChange": "apply_patch", "WebSearch": "web_search"}


class _Nothing(TypedDict):
    pass


class _Item(TypedDict, total=False):
    """An event, a model's item or a completed item. In the bare generation, a whole line."""

    type: Any
    role: Any
    content: Any
    message: Any
    text: Any
    phase: Any
    last_agent_message: Any
    num_turns: Any
    name: Any
    arguments: Any
    input: Any
    server: Any
    tool: Any
    changes: dict[str, _Nothing]
    success: Any
    status: Any
    timestamp: Any
    cwd: Any
    source: Any


class _Payload(_Item, total=False):
    item: _Item


class _Line(_Item, total=False):
    payload: _Payload


def read_rollouts(paths: list[str]) -> Conversation:
    """A later file either repeats the earlier turns or only points at them."""
    whole = _read(paths[0])
    for later in map(_read, paths[1:]):
        earlier = {prompt.text for prompt in whole.prompts}
        whole.prompts += [prompt for prompt in later.prompts if prompt.text not in earlier]
        whole.reply = later.reply or whole.reply
        whole.tagged_replies += later.tagged_replies
        whole.files += later.files
        whole.tools += later.tools
        whole.note_time(later.updated)
    return whole


def typed(content: object) -> str:
    """The person's own words in a message with the role `user`."""
    blocks = (without_injected(block) for block in texts(content))
    text = "\n\n".join(block for block in blocks if block and not block.startswith(_NOT_TYPED))
    return text.split("## My request for Codex:", 1)[-1].strip()


def _read(path: str) -> Conversation:
    records: Iterable[Record] = read_records(path, _Line, re.compile(_NOISE).match)
    if path.endswith(".json"):
        document = read_document(Path(path))
        records = [mapping(document.get("session")), *mappings(document.get("items"))]
    rollout = _Rollout()
    for record in records:
        rollout.take(record)
    return rollout.finish()


class _Rollout:
    def __init__(self) -> None:
        self.conversation = Conversation()
        self.has_header = False
        # Everything said is stored twice, as (role, text, time). Events are cleaner, but the oldest files have none.
        self.events: list[tuple[str, str, object]] = []
        self.messages: list[tuple[str, str, object]] = []
        self.proposed_files: list[str] = []
        self.reports_changes = False

    def take(self, record: Record) -> None:
        kind, payload, time = record.get("type"), mapping(record.get("payload")), record.get("timestamp")
        if kind not in ("session_meta", "turn_context") and payload.get("role") not in ("user", "developer"):
            self.conversation.is_empty = False
        if kind == "event_msg":
            self._event(payload, time)
        elif kind == "response_item":
            self._model_item(payload, time)
        elif kind in ("session_meta", None) and not self.has_header:
            self._header(payload or record, time)
        elif kind == "turn_context":
            self.conversation.folder = self.conversation.folder or string(payload.get("cwd"))
        elif not payload:
            self._model_item(record, time)

    def finish(self) -> Conversation:
        conversation = self.conversation
        for role, add in (("user", conversation.add_prompt), ("assistant", conversation.add_reply)):
            has_events = any(said[0] == role for said in self.events)
            for speaker, text, time in self.events if has_events else self.messages:
                if speaker == role:
                    add(text, time)
        answers = [text for speaker, text, _ in self.events if speaker == "answer"]
        conversation.add_reply(answers[-1] if answers else "")
        if not self.reports_changes:
            conversation.files = self.proposed_files
        return conversation

    def _header(self, header: Record, time: object) -> None:
        """Only the first counts: a fork copies its parent's after its own."""
        self.has_header = True
        if mapping(header.get("source")).keys() & {"subagent", "internal"}:
            raise Skipped(SUBAGENT)
        self.conversation.folder = string(header.get("cwd"))
        self.conversation.note_time(header.get("timestamp") or time)

    def _event(self, event: Record, time: object) -> None:
        kind = event.get("type")
        if kind == "item_completed":
            self._completed_item(mapping(event.get("item")), time)
        elif kind == "user_message":
            self.events.append(("user", typed(event.get("message")), time))
        elif kind == "agent_message":
            self.events.append(("assistant", string(event.get("message")), time))
        elif kind == "task_complete" and string(event.get("last_agent_message")):
            self.events.append(("answer", event["last_agent_message"], time))
        elif kind == "patch_apply_end":
            self._changed(event, bool(event.get("success")))
        elif kind == "thread_rolled_back" and isinstance(turns := event.get("num_turns"), int):
            for said in (self.events, self.messages):
                _withdraw(said, turns)

    def _completed_item(self, item: Record, time: object) -> None:
        kind = string(item.get("type"))
        if kind == "UserMessage":
            self.events.append(("user", typed(item.get("content")), time))
        elif kind in ("AgentMessage", "Plan"):
            self.events.append(("assistant", "\n\n".join(texts(item.get("content") or item.get("text"))), time))
        elif kind == "McpToolCall":
            self.conversation.tools.append(f"mcp__{string(item.get('server'))}__{string(item.get('tool'))}")
        elif kind in _ITEM_TOOLS:
            self.conversation.tools.append(_ITEM_TOOLS[kind])
            if kind == "FileChange":
                self._changed(item, item.get("status", "completed") == "completed")

    def _changed(self, report: Record, succeeded: bool) -> None:
        self.reports_changes = True
        if succeeded:
            self.conversation.files += strings(report.get("changes"))

    def _model_item(self, item: Record, time: object) -> None:
        kind, role = item.get("type"), item.get("role")
        if kind == "message" and role == "user":
            if not self.conversation.folder:
                context = element("environment_context", "".join(texts(item.get("content"))))
                self.conversation.folder = element("cwd", context)
            if text := typed(item.get("content")):
                self.messages.append(("user", text, time))
        elif kind == "message" and role == "assistant":
            self.messages.append(("assistant", "\n\n".join(texts(item.get("content"))), time))
        elif kind in ("function_call", "custom_tool_call"):
            self.conversation.tools.append(string(item.get("name")))
            self.proposed_files += _files_in_call(item)
        elif kind in ("local_shell_call", "web_search_call"):
            self.conversation.tools.append(kind.removesuffix("_call"))


def _files_in_call(call: Record) -> list[str]:
    """A patch is a tool's whole input, one of its JSON arguments, or part of a shell command."""
    if "*** Begin Patch" not in string(call.get("arguments")):
        return patched_files(string(call["input"])) if "input" in call else []
    values = mapping(decode(call["arguments"])).values()
    return [name for value in values for text in strings(value) or [string(value)] for name in patched_files(text)]


def _withdraw(said: list[tuple[str, str, object]], turns: int) -> None:
    while turns > 0 and said:
        turns -= said.pop()[0] == "user"
