"""`hook guard`: refuses an agent's file tools what is the owner's alone to write, or private."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from pipeline.interfaces.hooks.call import Call
from pipeline.interfaces.hooks.terminal import note_command, terminal_folder
from pipeline.text.patches import patched_files

_WRITERS = ("write", "edit", "multiedit", "notebookedit", "write_file", "patch", "apply_patch")
_READERS = ("read", "read_file")
_SEARCHERS = ("grep", "search_files")
_SETTINGS = "vaultpipe.toml"
"""Spelt out, so that a path outside the vault is let through without loading any of it."""


def answer(call: Call) -> str:
    tool, arguments = call.text("tool_name").lower(), call.field("tool_input")
    if tool == "terminal" and isinstance(arguments, dict) and not arguments.get("background"):
        note_command(call, str(arguments.get("command") or ""), str(arguments.get("workdir") or ""))
    if tool not in (*_WRITERS, *_READERS, *_SEARCHERS) or not isinstance(arguments, dict):
        return ""
    files = dict.fromkeys(file for typed in _named(tool, arguments) for file in _readings(call, typed))
    for path in filter(None, (_in_vault(call, file) for file in files)):
        from pipeline.memory.access import why_not_read, why_not_write

        why_not = why_not_write if tool in _WRITERS else why_not_read
        if call.vault.settings.guard.enabled and (reason := why_not(call.vault, path)):
            return _refusal(call.agent, f"vaultpipe refused this: {path} {reason}. Do not try another way round.")
    return ""


def _named(tool: str, arguments: dict[str, Any]) -> list[str]:
    def given(*names: str) -> list[str]:
        return [value for value in map(arguments.get, names) if value and isinstance(value, str)]

    paths = given("file_path", "filePath", "notebook_path", "path")
    if tool in _SEARCHERS:
        base = paths[0] if paths else "."
        # A search of the whole vault can be aimed by its pattern for names: `Projects/health/**`.
        aims = [re.sub(r"[^/]*[*?[{].*", "", glob).lstrip("/") for glob in given("glob", "include", "file_glob")]
        return [] if arguments.get("target") == "files" else [base, *(os.path.join(base, aim) for aim in aims)]
    return paths + [path for patch in given("command", "patch", "patchText") for path in patched_files(patch)]


def _readings(call: Call, typed: str) -> Iterator[str]:
    """Tools differ: some take out `..` before they follow links, and some replace a link where others write through."""
    if not os.path.isabs(path := os.path.expanduser(typed.strip())):
        path = os.path.join(terminal_folder(call) if call.agent == "hermes" else call.folder, path)
    if os.path.isabs(path) and "\0" not in path:
        parent, name = os.path.split(tidied := os.path.normpath(path))
        yield from (os.path.realpath(path), os.path.realpath(tidied), os.path.join(os.path.realpath(parent), name))


def _in_vault(call: Call, file: str) -> str | None:
    """Its path from the top of this vault, spelt as the disk has it."""
    top = file
    while top != (top := os.path.dirname(top)):
        if os.path.exists(os.path.join(top, _SETTINGS)) and os.path.samefile(top, call.vault.root):
            from pipeline.vault.listing import true_spelling

            return true_spelling(call.vault.folders, call.vault.root, os.path.relpath(file, top))
    return None


def _refusal(agent: str, reason: str) -> str:
    if agent == "opencode":
        return reason
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return json.dumps({"decision": "block", "reason": reason} if agent == "hermes" else {"hookSpecificOutput": denial})
