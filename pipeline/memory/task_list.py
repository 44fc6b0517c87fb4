"""Context/tasks.json: the open tasks that may be shared."""

import json
from collections.abc import Iterable

from pipeline.memory.tasks import Task, all_tasks, open_tasks, owner_of, with_tasks
from pipeline.text.dates import day_saved
from pipeline.vault import files, layout
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.listing import stamp_of
from pipeline.vault.records import Added
from pipeline.vault.tick import Tick

TASKS_FILE = f"{layout.CONTEXT}/tasks.json"

_GENERATOR = "vaultpipe"
_LAST_SEEN = "tasks last seen"
_FIELDS = ("id", "text", "project", "status", "deadline", "deadline_doubt", "when", "day", "source", "line")


def shared_tasks(catalog: Catalog, tasks: Iterable[Task]) -> list[Task]:
    tasks = list(tasks)
    hidden = set(filter(Boundary(catalog).hides, {task.source for task in tasks}))
    return [task for task in tasks if task.source not in hidden]


def write_task_list(catalog: Catalog, tick: Tick) -> None:
    file, ledger = catalog.vault / TASKS_FILE, catalog.vault.ledger

    def inputs() -> object:
        written = stamp_of(file.stat()) if file.exists() else None
        return (
            catalog.version,
            catalog.private.version,
            len(ledger.records),
            sorted(catalog.listing.unreadable),
            written,
        )

    if catalog.cache.is_done("task list", inputs()):
        return
    _date_additions(catalog)
    before = files.read(file)
    if before and before.strip() and f'"generator": "{_GENERATOR}"'.encode() not in before:
        tick.problem("tasks", f"{TASKS_FILE} was not written by vaultpipe and is left alone; rename it to get the list")
        return
    tasks = [{name: getattr(task, name) for name in _FIELDS} for task in shared_tasks(catalog, open_tasks(catalog))]
    listing = json.dumps({"generator": _GENERATOR, "tasks": tasks}, indent=2, ensure_ascii=False)
    files.replace(file, listing + "\n", expected=before)
    catalog.cache.mark_done("task list", inputs())


def _date_additions(catalog: Catalog) -> None:
    """Record the day of each task that an edit has added to a note. "By Friday" counts from that day."""
    vault, stored = catalog.vault, catalog.cache.get_many(_LAST_SEEN, [""])
    digests, keys = json.loads(stored.get("", b"[{}, []]"))
    owners = {entry.path: owner_of(vault, entry) for entry in with_tasks(catalog)}
    now = {owner: catalog.entries[path].digest for path, owner in owners.items()}
    edited = {
        path
        for path, owner in owners.items()
        if not vault.trail.same_writing(digests.get(owner, now[owner]), now[owner])
    }
    tasks, known = list(all_tasks(catalog)), set(keys)
    vault.ledger.extend(
        [
            Added(task.key, day_saved(catalog.entries[task.source].mtime_ns))
            for task in tasks
            if task.source in edited and task.key not in known
        ]
    )
    catalog.cache.put_many(_LAST_SEEN, {"": json.dumps([now, [task.key for task in tasks]]).encode()})
