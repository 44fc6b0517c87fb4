"""Context/tasks.json: the open tasks that may be shared."""

import json

from pipeline.memory.tasks import Task, open_tasks, owner_of, tasks_by_note
from pipeline.vault import files, layout
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.listing import stamp_of
from pipeline.vault.records import Listed
from pipeline.vault.tick import Tick

TASKS_FILE = f"{layout.CONTEXT}/tasks.json"

_GENERATOR = "vaultpipe"
_FIELDS = ("id", "text", "project", "status", "deadline", "deadline_doubt", "when", "day", "source", "line")


def _shared_tasks(catalog: Catalog) -> list[Task]:
    tasks = open_tasks(catalog)
    hidden = set(filter(Boundary(catalog).hides, {task.source for task in tasks}))
    return [task for task in tasks if task.source not in hidden]


def write_task_list(catalog: Catalog, tick: Tick) -> None:
    file, ledger = catalog.vault / TASKS_FILE, catalog.vault.ledger

    def inputs() -> object:
        written = stamp_of(file.stat()) if file.exists() else None
        unreadable = sorted(catalog.listing.unreadable)
        return catalog.version, catalog.private.version, len(ledger.records), unreadable, written

    if catalog.cache.is_done("task list", inputs()):
        return
    _record_changes(catalog)
    before = files.read(file)
    if before and before.strip() and f'"generator": "{_GENERATOR}"'.encode() not in before:
        tick.problem("tasks", f"{TASKS_FILE} was not written by vaultpipe and is left alone; rename it to get the list")
        return
    tasks = [{name: getattr(task, name) for name in _FIELDS} for task in _shared_tasks(catalog)]
    listing = json.dumps({"generator": _GENERATOR, "tasks": tasks}, indent=2, ensure_ascii=False)
    files.replace(file, listing + "\n", expected=before)
    catalog.cache.mark_done("task list", inputs())


def _record_changes(catalog: Catalog) -> None:
    """So that a later edit can be told from what a note already said, with or without the cache."""
    vault, records = catalog.vault, []
    for entry, tasks in tasks_by_note(catalog):
        owner, known = owner_of(vault, entry), [known for _, known in tasks]
        before = vault.ledger.finished.listed.get(owner)
        if before is None or before.tasks != known:
            records.append(Listed(owner, entry.digest, known))
    vault.ledger.extend(records)
