"""Codex: rollout files, live, archived or compressed. Several can belong to one conversation."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from pipeline.agents import homes
from pipeline.agents.readers.codex_rollout import read_rollouts, typed
from pipeline.agents.readers.conversation import Conversation, History, Unreadable, file_stamp, single
from pipeline.agents.readers.database import open_database
from pipeline.agents.readers.records import read_records, string

_ROLLOUT = r"rollout-(?:\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?-)?([^_]+?)(?:_.+)?\.(?:jsonl|jsonl\.zst|json)"


def histories() -> Iterator[History]:
    rollouts = _rollouts()
    titles = _titles() if rollouts else {}
    for identifier, paths in rollouts.items():
        title = titles.get(identifier, "")
        yield single(paths[0], identifier, f"{file_stamp(*paths)} {title[:200]}", partial(_read, paths, title))


def _read(paths: list[str], title: str) -> Conversation:
    conversation = read_rollouts(paths)
    conversation.title = title
    return conversation


def _rollouts() -> dict[str, list[str]]:
    """Each conversation's files, oldest first. A plain file wins over its compressed copy."""
    files: dict[str, str] = {}
    for top in ("sessions", "archived_sessions"):
        for folder, _, names in os.walk(homes.home("codex") / top):
            for name in sorted(names):
                files.setdefault(name.removesuffix(".zst"), f"{folder}/{name}")
    rollouts: dict[str, list[str]] = {}
    for name, path in sorted(files.items()):
        if match := re.fullmatch(_ROLLOUT, name):
            rollouts.setdefault(match[1], []).append(path)
    return rollouts


def _titles() -> dict[str, str]:
    """The name that the person gave, else the one in the index, else Codex's own. None of them is essential."""
    automatic, indexed, named = {}, {}, {}
    with suppress(OSError, Unreadable):
        for entry in read_records(homes.home("codex") / "session_index.jsonl"):
            indexed[string(entry.get("id"))] = string(entry.get("thread_name"))
    newest_last = sorted(homes.codex_databases().glob("state_*.sqlite"), key=lambda path: (len(path.name), path.name))
    if newest_last:
        with suppress(Unreadable), open_database(newest_last[-1]) as database:
            for row in database.rows(database.select("threads", "id", "name title")):
                automatic[row["id"]], named[row["id"]] = typed(row["title"]), string(row["name"])
    return {key: title for titles in (automatic, indexed, named) for key, title in titles.items() if title}
