"""The conversations in what ChatGPT and Claude export."""

import json
import zipfile
import zlib
from collections.abc import Iterator

from pipeline.agents.readers.history import BadHistory, Conversation
from pipeline.agents.readers.storage import JsonObject, mapping, mappings, string
from pipeline.text.chat_exports import lists_in
from pipeline.text.encoding import fingerprint, well_formed

_SAID = ("text", "multimodal_text")


def conversations_in(data: bytes) -> Iterator[tuple[str, Conversation]]:
    """Each with its id. Raises BadHistory. One that is not understood has no prompts."""
    try:
        for listed in lists_in(data):
            for entry in mappings(json.loads(listed)):
                said = _chatgpt(entry) if "mapping" in entry else _claude(entry)
                stated = (_text(entry.get(key)) for key in ("conversation_id", "uuid", "id"))
                yield next(filter(None, stated), "")[:100] or fingerprint(f"{said.started} {said.prompts[:1]}"), said
    except (ValueError, RecursionError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise BadHistory(f"it is damaged: {error}") from None


def _chatgpt(entry: JsonObject) -> Conversation:
    said = Conversation(title=_text(entry.get("title")))
    said.note_time(entry.get("create_time"))
    for message in _branch_that_stood(mapping(entry["mapping"]), _text(entry.get("current_node"))):
        content, role = mapping(message.get("content")), mapping(message.get("author")).get("role")
        is_hidden = mapping(message.get("metadata")).get("is_visually_hidden_from_conversation")
        if is_hidden or content.get("content_type") not in _SAID or message.get("recipient") not in (None, "all"):
            continue
        parts = content["parts"] if isinstance(content.get("parts"), list) else []
        text = "\n\n".join(filter(None, (_text(part) or _text(mapping(part).get("text")) for part in parts)))
        if role == "user":
            said.add_prompt(text, message.get("create_time"))
        elif role == "assistant":
            said.add_reply(text, message.get("create_time"))
    return said


def _branch_that_stood(nodes: JsonObject, last: str) -> list[JsonObject]:
    """An edited prompt or a regenerated reply leaves the earlier branch in the export."""
    if last not in nodes:
        last = next((key for key in reversed(nodes) if not mapping(nodes[key]).get("children")), "")
    branch: dict[str, JsonObject] = {}
    while last in nodes and last not in branch:
        branch[last] = mapping(mapping(nodes[last]).get("message"))
        last = _text(mapping(nodes[last]).get("parent"))
    return list(reversed(branch.values()))


def _claude(entry: JsonObject) -> Conversation:
    said = Conversation(title=_text(entry.get("name")))
    said.note_time(entry.get("created_at"))
    for message in mappings(entry.get("chat_messages")):
        # `text` also holds the model's thinking, which the blocks tell apart.
        blocks = [_text(block.get("text")) for block in mappings(message.get("content")) if block.get("type") == "text"]
        text = "\n\n".join(filter(None, blocks)) or _text(message.get("text"))
        if message.get("sender") == "human":
            said.add_prompt(text, message.get("created_at"))
        elif message.get("sender") == "assistant":
            said.add_reply(text, message.get("created_at"))
    return said


def _text(value: object) -> str:
    return well_formed(string(value))
