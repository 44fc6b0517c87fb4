"""The vault's open tasks, and finishing one. A task lives in its note: the ledger only says that it is done."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, NamedTuple

from pipeline.text.dates import day_saved
from pipeline.text.encoding import fingerprint
from pipeline.text.paths import folder_of, name_of
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.vault.records import Done, KnownTask, Listed, Reopened, ToDo

STALE_DAYS = 30

# Its number goes up whenever the same note would give other tasks.
_SHELF = "tasks in notes 5"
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
    inputs = (_SHELF, catalog.version, catalog.private.version, sorted(catalog.listing.unreadable))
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
    # No tick had given its note an id yet, or it stood in the STATE.md of a project that has been renamed.
    by_path = ((_renamed(catalog, done.source), done) for done in finished if not done.note)
    moved = {(path, done.text) for path, done in by_path if path != done.source or path in catalog.vault.trail.at}
    listed = (task for _, tasks in tasks_by_note(catalog) for task, _ in tasks)
    tasks = [task for task in listed if task.key not in keys and (task.source, task.text) not in moved]
    return sorted(_with_ids(tasks, {done.id for done in finished}), key=lambda task: (task.source, task.line))


def _renamed(catalog: Catalog, path: str) -> str:
    if path in catalog.entries:
        return path
    from pipeline.vault.concerns import renamed_projects

    return f"{renamed_projects(catalog.vault).get(folder_of(path))}/{name_of(path)}"


def _with_ids(tasks: list[Task], taken: set[str]) -> Iterator[Task]:
    """Among thousands of tasks two may well start alike. The older keeps the id."""
    for task in sorted(tasks, key=lambda task: (task.day, task.key)):
        digits = task.key
        while (name := f"t-{digits[:_ID_DIGITS]}") in taken:
            digits = fingerprint(digits)
        taken.add(name)
        yield task._replace(id=name)


def tasks_by_note(catalog: Catalog) -> Iterator[tuple[Entry, list[tuple[Task, "KnownTask"]]]]:
    """Those that were finished in the ledger too, and without their ids. Each comes with what the ledger is to keep."""
    vault = catalog.vault
    listed, finished = vault.ledger.finished.listed, {done.key for done in vault.ledger.finished.by_id.values()}
    for entry, found in _found_by_note(catalog):
        before = listed.get(owner_of(vault, entry))
        if found or before or entry.kind == "state":
            yield entry, list(_identified(catalog, entry, found, before, finished))


def _identified(
    catalog: Catalog, entry: Entry, found: list[Found], before: "Listed | None", finished: set[str]
) -> Iterator[tuple[Task, "KnownTask"]]:
    """A task that an edit adds counts from that day, and is one to do even if the same words were once finished."""
    from pipeline.memory.task_identity import recognised
    from pipeline.vault.records import KnownTask

    vault, note = catalog.vault, catalog.vault.trail.at.get(entry.path)
    owner = owner_of(vault, entry)
    earlier = before.digest if before else note.first.digest if note else ""
    edited_on = "" if vault.trail.same_writing(earlier or entry.digest, entry.digest) else day_saved(entry.mtime_ns)
    known = before.tasks if before else []
    same = recognised(
        [task.words for task in found],
        known,
        finished,
        lambda at, old: _counted_from(catalog, found[at], old.added).when,
    )
    taken = {task.key for task in known}
    day, adopted = catalog.day_of(entry), _is_adopted(catalog, entry)
    for task, old, project in zip(found, same, _projects_of(catalog, entry, found), strict=True):
        added = old.added if old else edited_on
        key = old.key if old else fingerprint(f"{owner} {task.words} {before.n if before and added else 0}")
        while not old and key in taken:
            key = fingerprint(key)
        taken.add(key)
        text, words, status, line, when, deadline, doubt, _ = _counted_from(catalog, task, added)
        told = (text, project, status, deadline, doubt, entry.path, line, "", when, added or day, key)
        yield Task(*told, adopted and not added), KnownTask(key, words, when, added)


def _projects_of(catalog: Catalog, entry: Entry, found: list[Found]) -> list[str | None]:
    """The note's home, but for a task that stands in just one other project's part of it."""
    vault = catalog.vault
    home = vault.folders.project_of(entry.path)
    if not (home and found and "\n" in entry.named):
        return [home] * len(found)
    from pipeline.text.quotes import find_quote
    from pipeline.vault.boundary import Boundary
    from pipeline.vault.concerns import Concerns

    concerns, boundary = Concerns(catalog), Boundary(catalog)
    # A list that is shared must not name a private project.
    others = [
        name for name in concerns.others(entry) if catalog.is_private(entry.path) or not boundary.hides_project(name)
    ]

    def by_part() -> list[str | None]:
        body = catalog.read(entry.path).body
        parts = {name: concerns.part_for(name, entry, body) for name in [home, *others]}
        holders = ([name for name, part in parts.items() if find_quote(task.text, part)] for task in found)
        return [names[0] if len(names) == 1 else home for names in holders]

    reading = vault.ledger.readings.by_note.get(owner_of(vault, entry))
    inputs = (entry.digest, home, others, found, reading and reading.n)
    try:
        return catalog.cache.remembered(f"parts of {fingerprint(entry.path)}", inputs, by_part)
    except OSError:
        return [home] * len(found)


def _counted_from(catalog: Catalog, task: Found, day: str) -> Found:
    if not day:
        return task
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


def _with_tasks(catalog: Catalog) -> Iterator[Entry]:
    """The files that may hold some."""
    folders = catalog.vault.folders
    for entry in catalog.entries.values():
        is_state = entry.kind == "state" and folder_of(entry.path) == folders.place_of(entry.path)
        if is_state or (entry.kind in _KINDS and not folders.is_archived(entry.path)):
            yield entry


def _found_by_note(catalog: Catalog) -> Iterator[tuple[Entry, list[Found]]]:
    from pipeline.memory.task_trust import habits

    stored, used, fresh = catalog.cache.get_all(_SHELF), [], {}
    by_model = habits(catalog.vault)
    for entry in _with_tasks(catalog):
        about = _circumstances(catalog, entry, by_model)
        used.append(version := fingerprint(ascii((entry[:4], *about))))
        if version not in stored:
            from pipeline.memory.written_tasks import tasks_in

            try:
                found = tasks_in(entry.path, catalog.read(entry.path), about)
            except OSError:
                continue  # The catalog reports what cannot be read.
            stored[version] = fresh[version] = json.dumps(found).encode()
        yield entry, [] if stored[version] == b"[]" else list(map(Found._make, json.loads(stored[version])))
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
        converted=bool(note and note.was_converted),
        read=reading.tasks if reading else (),
        is_trusted=habit != "eager",
        is_judged=bool(is_whole) and habit == "sound",
    )


def _is_adopted(catalog: Catalog, entry: Entry) -> bool:
    if note := catalog.vault.trail.at.get(entry.path):
        return note.first.by == "found"
    first = catalog.vault.ledger.records[:1]
    return entry.kind != "state" and (not first or catalog.day_of(entry) < first[0].at[:10])
