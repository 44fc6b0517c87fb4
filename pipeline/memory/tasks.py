"""The vault's open tasks, and finishing one. A task lives in its note: the ledger only says that it is done."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING, NamedTuple

from pipeline.text.encoding import fingerprint
from pipeline.text.paths import folder_of
from pipeline.text.quotes import quoted_words
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.vault.records import Done, Reopened

STALE_DAYS = 30

# Its number goes up whenever the same note would give other tasks.
_SHELF = "tasks in notes 1"
_ID_DIGITS = 6


class Found(NamedTuple):
    """A task as its note has it."""

    text: str
    status: str
    line: int
    when: str = ""
    deadline: str | None = None
    doubt: str | None = None


class Task(NamedTuple):
    text: str
    project: str | None
    status: str
    """`in_progress`, `stuck` or `next` in a STATE.md, `inbox` in Inbox/_tasks/, and `note` in any other note."""
    deadline: str | None
    deadline_doubt: str | None
    source: str
    line: int
    id: str
    when: str
    """The writer's words for the deadline, or empty."""
    day: str
    """The note's own day."""
    key: str
    """As `id`, but too long for two tasks to share."""
    adopted: bool
    """Its note was in the vault before vaultpipe."""


def open_tasks(catalog: Catalog) -> list[Task]:
    """By source and line, however old. Private ones are among them."""
    inputs = (_SHELF, catalog.version, sorted(catalog.listing.unreadable))
    return list(map(Task._make, catalog.from_ledger("open tasks", inputs, lambda: _open_tasks(catalog))))


def is_current(task: Task, today: date) -> bool:
    """Whether it may claim a place in Today. A STATE.md says what holds now, whatever its age."""
    if task.status not in ("note", "inbox"):
        return True
    if task.adopted and not task.deadline:
        return False
    return (task.deadline or task.day) >= (today - timedelta(days=STALE_DAYS)).isoformat()


def finish(vault: Vault, task: Task) -> "Done":
    from pipeline.vault.records import Done

    note = vault.trail.at.get(task.source)
    return vault.ledger.append(
        Done(task.id, task.key, task.text, task.source, task.project or "", note.id if note else "")
    )


def reopen(vault: Vault, task_id: str) -> "Reopened":
    from pipeline.vault.records import Reopened

    return vault.ledger.append(Reopened(task_id))


def _open_tasks(catalog: Catalog) -> list[Task]:
    finished = catalog.vault.ledger.finished.by_id.values()
    keys = {done.key for done in finished}
    # No tick had given its note an id yet.
    unfollowed = {(done.source, done.text) for done in finished if not done.note}
    still_open = [
        task for task in _all_tasks(catalog) if task.key not in keys and (task.source, task.text) not in unfollowed
    ]
    return sorted(_with_ids(still_open, {done.id for done in finished}), key=lambda task: (task.source, task.line))


def _with_ids(tasks: list[Task], taken: set[str]) -> Iterator[Task]:
    """Among thousands of tasks two may well start alike. The older keeps the id."""
    for task in sorted(tasks, key=lambda task: (task.day, task.key)):
        digits = task.key
        while (name := f"t-{digits[:_ID_DIGITS]}") in taken:
            digits = fingerprint(digits)
        taken.add(name)
        yield task._replace(id=name)


def _all_tasks(catalog: Catalog) -> Iterator[Task]:
    vault = catalog.vault
    followed, project_of = vault.trail.at, vault.folders.project_of
    for entry, day, found in _found_by_note(catalog):
        note = followed.get(entry.path)
        owner, seen = note.id if note else entry.id or entry.path, Counter[str]()
        adopted = bool(note and note.first.by == "found")
        for text, status, line, when, deadline, doubt in found:
            seen[words := " ".join(quoted_words(text)).casefold()] += 1
            key = fingerprint(f"{owner} {words} {seen[words]}", 16)
            yield Task(
                text, project_of(entry.path), status, deadline, doubt, entry.path, line, "", when, day, key, adopted
            )


def _found_by_note(catalog: Catalog) -> Iterator[tuple[Entry, str, list[Found]]]:
    stored, used, fresh = catalog.cache.get_all(_SHELF), [], {}
    for entry in catalog.entries.values():
        if not _may_hold_tasks(catalog, entry):
            continue
        day = catalog.day_of(entry)
        used.append(version := f"{entry.path} {entry[1:4]} {day}")
        if version not in stored:
            from pipeline.memory.written_tasks import tasks_in

            try:
                stored[version] = fresh[version] = json.dumps(tasks_in(entry, catalog.read(entry.path))).encode()
            except OSError:
                continue  # The catalog reports what cannot be read.
        if stored[version] != b"[]":
            yield entry, day, list(map(Found._make, json.loads(stored[version])))
    catalog.cache.put_many(_SHELF, fresh)
    if len(stored) > len(used):
        catalog.cache.keep_only(_SHELF, used)


def _may_hold_tasks(catalog: Catalog, entry: Entry) -> bool:
    if entry.kind == "state":
        return folder_of(entry.path) == catalog.vault.folders.place_of(entry.path)
    return entry.kind == "task"
