"""The vault's open tasks, and finishing one. A task lives in its note: the ledger only says that it is done."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, NamedTuple

from pipeline.text.encoding import fingerprint
from pipeline.text.paths import folder_of, name_of
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.vault.records import Done, Reopened, ToDo

STALE_DAYS = 30

# Its number goes up whenever the same note would give other tasks.
_SHELF = "tasks in notes 3"
_REDATED = "tasks added later"
_ID_DIGITS = 6
_KINDS = ("note", "task", "decision", "daily")


class Found(NamedTuple):
    """A task as its note has it."""

    text: str
    words: str
    """What makes it the same task, however it is marked up."""
    status: str
    line: int
    when: str = ""
    deadline: str | None = None
    doubt: str | None = None
    in_english: str = ""


class Circumstances(NamedTuple):
    """All that decides a note's tasks, but for its text."""

    kind: str
    day: str
    """Empty if it cannot be known, so that "by Friday" cannot either."""
    converted: bool
    """From a PDF or a page. Version 0.1.0 did not say so in the note."""
    read: Sequence["ToDo"]
    is_trusted: bool
    """The model's tasks count with no other sign."""
    is_judged: bool
    """What the model passed over is no task, unless it has a box."""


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
    """The note's own day, or the one on which the task was added to it."""
    key: str
    """As `id`, but too long for two tasks to share."""
    adopted: bool
    """It was in the vault before vaultpipe."""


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
    ledger = catalog.vault.ledger
    added, finished = ledger.finished.added, ledger.finished.by_id.values()
    # A line that was taken out and later written again is a task to do again.
    closed = [done for done in finished if done.key not in added or added[done.key].n < done.n]
    keys = {done.key for done in closed}
    # No tick had given its note an id yet, or it stood in the STATE.md of a project that has been renamed.
    moved = {(_renamed(catalog, done.source), done.text) for done in closed if not done.note}
    tasks = [task for task in all_tasks(catalog) if task.key not in keys and (task.source, task.text) not in moved]
    return sorted(_with_ids(tasks, {done.id for done in finished}), key=lambda task: (task.source, task.line))


def _renamed(catalog: Catalog, path: str) -> str:
    if path in catalog.entries:
        return path
    from pipeline.vault.concerns import renamed_places

    return f"{renamed_places(catalog.vault).get(folder_of(path))}/{name_of(path)}"


def _with_ids(tasks: list[Task], taken: set[str]) -> Iterator[Task]:
    """Among thousands of tasks two may well start alike. The older keeps the id."""
    for task in sorted(tasks, key=lambda task: (task.day, task.key)):
        digits = task.key
        while (name := f"t-{digits[:_ID_DIGITS]}") in taken:
            digits = fingerprint(digits)
        taken.add(name)
        yield task._replace(id=name)


def all_tasks(catalog: Catalog) -> Iterator[Task]:
    """Those that were finished in the ledger too, and without their ids."""
    vault = catalog.vault
    added = vault.ledger.finished.added
    for entry, found in _found_by_note(catalog):
        owner, seen = owner_of(vault, entry), Counter[str]()
        project, day, adopted = vault.folders.project_of(entry.path), catalog.day_of(entry), _is_adopted(catalog, entry)
        for task in found:
            seen[task.words] += 1
            key = fingerprint(f"{owner} {task.words} {seen[task.words]}")
            later = added.get(key)
            one = _counted_from(catalog, task, later.day) if later else task
            since, is_old = (later.day, False) if later else (day, adopted)
            yield Task(
                one.text,
                project,
                one.status,
                one.deadline,
                one.doubt,
                entry.path,
                one.line,
                "",
                one.when,
                since,
                key,
                is_old,
            )


def _counted_from(catalog: Catalog, task: Found, day: str) -> Found:
    version = fingerprint(ascii((_SHELF, task._replace(line=0), day)))
    if stored := catalog.cache.get_many(_REDATED, [version]):
        return Found._make(json.loads(stored[version]))._replace(line=task.line)
    from pipeline.memory.written_tasks import redated

    task = redated(task, date.fromisoformat(day))
    catalog.cache.put_many(_REDATED, {version: json.dumps(task).encode()})
    return task


def owner_of(vault: Vault, entry: Entry) -> str:
    note = vault.trail.at.get(entry.path)
    return note.id if note else entry.id or entry.path


def with_tasks(catalog: Catalog) -> Iterator[Entry]:
    """The files that may hold some."""
    place_of = catalog.vault.folders.place_of
    for entry in catalog.entries.values():
        if entry.kind in _KINDS or (entry.kind == "state" and folder_of(entry.path) == place_of(entry.path)):
            yield entry


def _found_by_note(catalog: Catalog) -> Iterator[tuple[Entry, list[Found]]]:
    from pipeline.memory.task_trust import habits

    stored, used, fresh = catalog.cache.get_all(_SHELF), [], {}
    by_model = habits(catalog.vault)
    for entry in with_tasks(catalog):
        about = _circumstances(catalog, entry, by_model)
        used.append(version := fingerprint(ascii((entry[:4], *about))))
        if version not in stored:
            from pipeline.memory.written_tasks import tasks_in

            try:
                found = tasks_in(entry.path, catalog.read(entry.path), about)
            except OSError:
                continue  # The catalog reports what cannot be read.
            stored[version] = fresh[version] = json.dumps(found).encode()
        if stored[version] != b"[]":
            yield entry, list(map(Found._make, json.loads(stored[version])))
    catalog.cache.put_many(_SHELF, fresh)
    if len(stored) > len(used):
        catalog.cache.keep_only(_SHELF, used)


def _circumstances(catalog: Catalog, entry: Entry, habits: Mapping[str, str]) -> Circumstances:
    vault = catalog.vault
    note = vault.trail.at.get(entry.path)
    reading = vault.ledger.readings.by_note.get(note.id) if note else None
    habit = habits.get(reading.model) if reading else None
    is_whole = note and reading and reading.summary and vault.trail.same_writing(reading.digest, entry.digest)
    # Copying a vault gives every file the same day.
    is_undated = entry.kind == "state" or (not entry.date and _is_adopted(catalog, entry))
    return Circumstances(
        entry.kind,
        "" if is_undated else catalog.day_of(entry),
        converted=bool(note and note.drop and note.drop.name.lower().endswith((".pdf", ".html", ".htm"))),
        read=reading.tasks if reading else (),
        is_trusted=habit != "eager",
        is_judged=bool(is_whole) and habit == "sound",
    )


def _is_adopted(catalog: Catalog, entry: Entry) -> bool:
    if note := catalog.vault.trail.at.get(entry.path):
        return note.first.by == "found"
    first = catalog.vault.ledger.records[:1]
    return entry.kind != "state" and (not first or catalog.day_of(entry) < first[0].at[:10])
