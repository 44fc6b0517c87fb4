"""The last reply at the end of a transcript, for agents too old to hand it to the stop hook themselves."""

import json
import os
from typing import Any

_TAIL_BYTES = 1_000_000


def last_reply(path: str) -> str:
    """Reads only the file's end, so that a long session costs no more than a short one."""
    with open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        lines = file.read().split(b"\n")
    texts: list[str] = []
    for line in reversed(lines):
        message = _message(line)
        if message.get("role") == "user":
            break
        if message.get("role") == "assistant" and isinstance(content := message.get("content"), list | str):
            blocks = [{"text": content}] if isinstance(content, str) else content
            texts[:0] = [str(block["text"]) for block in blocks if isinstance(block, dict) and "text" in block]
    return "\n\n".join(texts)


def _message(line: bytes) -> dict[str, Any]:
    """Claude Code keeps it under `message`, Codex under `payload`."""
    try:
        record = json.loads(line)
    except ValueError:
        return {}
    if not isinstance(record, dict) or record.get("isSidechain"):
        return {}
    message = record.get("message") or record.get("payload")
    return message if isinstance(message, dict) else {}
