"""Codex: rollout files, live, archived or compressed. Several can belong to one conversation."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from pipeline.agents import homes
from pipeline.agents.readers.codex_rollout import read_rollouts, thread_id, typed
from pipeline.agents.readers.conversation import Conversation, Unreadable
from pipeline.agents.readers.database import open_database
from pipeline.agents.readers.history import History, Source, file_stamp, refused, walk
from pipeline.agents.readers.records import read_records, string

_ROLLOUT = r"rollout-(?:\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?-)?([^_]+?)(?:_.+)?\.(?:jsonl|json)"


def histories() -> Iterator[History]:
    errors: list[OSError] = []
    rollouts = _rollouts(errors)
    yield from map(refused, errors)
    titles = _titles() if rollouts else {}
    for name, paths in rollouts.items():
        title = titles.get(name, "")
        stamp = f"{file_stamp(*paths)} {title[:200]}"
        yield History(paths[0], stamp, partial(_sources, name, stamp, paths, title), is_single=True)


def _sources(name: str, stamp: str, paths: list[str], title: str) -> list[Source]:
    """The id is the header's. The file's name repeats it, unless somebody has renamed the file."""
    identifier = name
    with suppress(OSError, Unreadable):  # Reading the conversation will report it.
        identifier = thread_id(paths[0]) or name
    return [Source(identifier, stamp, partial(_read, paths, title))]


def _read(paths: list[str], title: str) -> Conversation:
    conversation = read_rollouts(paths)
    conversation.title = title
    return conversation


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
    with suppress(OSError, Unreadable):
        for entry in read_records(homes.home("codex") / "session_index.jsonl", dict):
            indexed[string(entry.get("id"))] = string(entry.get("thread_name"))
    newest_last = sorted(_databases().glob("state_*.sqlite"), key=lambda path: (len(path.name), path.name))
    if newest_last:
        with suppress(Unreadable), open_database(newest_last[-1]) as database:
            for row in database.rows(database.select("threads", "id", "name title")):
                automatic[row["id"]], named[row["id"]] = typed(row["title"]), string(row["name"])
    return {key: title for titles in (automatic, indexed, named) for key, title in titles.items() if title}


def _databases() -> Path:
    with suppress(OSError, ValueError):
        if moved := string(tomllib.loads((homes.home("codex") / "config.toml").read_text()).get("sqlite_home")):
            return homes.home("codex") / os.path.expanduser(moved)
    return homes.codex_databases()
