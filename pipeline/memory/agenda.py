"""Context/Today.md. It holds shared material only, copied as its author wrote it."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from itertools import islice

from pipeline.memory.handoffs import ATTENTION, LATEST, RECEIPTS, handoffs, label, write_latest
from pipeline.memory.task_list import shared_tasks, write_task_list
from pipeline.memory.tasks import Task, is_current, open_tasks
from pipeline.text.frontmatter import Note
from pipeline.text.markdown import Line, lines_of, unwrapped
from pipeline.text.markup import inert_but_styled, link, one_line
from pipeline.text.secrets import mask
from pipeline.vault import layout
from pipeline.vault.blocks import write_block
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog, Entry, version_of
from pipeline.vault.layout import Folders
from pipeline.vault.root import Vault
from pipeline.vault.state import STUCK, is_bare_label, is_nothing, parse_state
from pipeline.vault.tick import Tick

_MOST_RECENT_NOTES = 50

TODAY = f"{layout.CONTEXT}/Today.md"

_SIGNAL = re.compile(r"(?i)\b(?:decisions?|blocked|approved|milestones?|postponed|conclusions?|confirmations?)\b")
# "# Decision: go with Rust" says something, where "## Recent Decisions" only opens a section.
_TELLING_HEADING = r"\S+: +\S|\S+ +\S+ +\S"
_DAYS_AHEAD = 7
_MOST_LINES_A_FILE = 10
_LONGEST_SCANNED = 200_000


def write_context(catalog: Catalog, tick: Tick) -> None:
    vault = catalog.vault
    _prepare_for_hooks(catalog)
    if not vault.is_filer:
        return
    write_task_list(catalog, tick)
    today = vault.now().date()
    recent = _recent_notes(catalog, today)
    lasting = sorted(entry for entry in catalog.entries.values() if entry.kind in ("state", "task", "handoff"))
    lasting = [entry for entry in lasting if not catalog.is_private(entry.path)]
    inputs = (today, catalog.private.version, lasting, recent)
    if catalog.cache.is_done("context", (inputs, _stamps(vault))):
        return
    write_latest(vault)
    write_agenda(
        catalog, [entry.path for entry in lasting if entry.kind != "handoff"], [entry.path for entry in recent]
    )
    if not any(catalog.is_unreadable(entry.path) for entry in lasting):
        catalog.cache.mark_done("context", (inputs, _stamps(vault)))


def _prepare_for_hooks(catalog: Catalog) -> None:
    """Read now what was edited, or arrived by sync or import, so that no hook has to."""
    entries = catalog.entries.values()
    facts = version_of("", [entry for entry in entries if entry.kind == "memory"])
    quoted = version_of("", [entry for entry in entries if entry.kind in ("context", "state", "card", "handoff")])
    if not catalog.cache.is_done("facts", facts):
        from pipeline.memory.facts import FactBook

        FactBook(catalog.vault)
        catalog.cache.mark_done("facts", facts)
    if not catalog.cache.is_done("briefs", quoted):
        from pipeline.memory.brief import prepare_briefs

        prepare_briefs(catalog.vault)
        catalog.cache.mark_done("briefs", quoted)


def _stamps(vault: Vault) -> list[int | None]:
    """Of the receipts, and of the outputs too, so that one that was deleted comes back."""
    watched = (vault / path for path in (RECEIPTS, TODAY, LATEST))
    return [file.stat().st_ctime_ns if file.exists() else None for file in watched]


def _recent_notes(catalog: Catalog, today: date) -> list[Entry]:
    """Changed since yesterday began, and not dated earlier by their author."""
    yesterday = today - timedelta(days=1)
    since = datetime.combine(yesterday, time()).timestamp() * 1e9
    changed = (entry for entry in catalog.entries.values() if entry.mtime_ns >= since)
    day = yesterday.isoformat()
    fresh = [entry for entry in changed if entry.kind in ("note", "decision", "session") and (entry.date or day) >= day]
    boundary = Boundary(catalog)
    fresh.sort(key=lambda entry: (-entry.mtime_ns, entry.path))
    shared = (entry for entry in fresh if not (catalog.is_private(entry.path) or boundary.derived_kind(entry.path)))
    return list(islice(shared, _MOST_RECENT_NOTES))


def write_agenda(catalog: Catalog, with_tasks: Sequence[str], recent: Sequence[str]) -> None:
    """`with_tasks` are the STATE.md files and the notes in Inbox/_tasks/; `recent` the notes that just changed."""
    vault = catalog.vault
    waiting = [one for one in handoffs(vault) if not one.taken]
    paths = [*(one.path for one in waiting), *with_tasks, *recent]
    notes = {path: note for path in paths if (note := vault.read_shared(path))}
    today = vault.now().date()
    tasks = [task for task in shared_tasks(catalog, open_tasks(catalog)) if is_current(task, today)]
    sections = {
        "Needs attention": [
            _copied(vault.folders, line, path)
            for path, note in notes.items()
            for line in signal_lines(vault.folders, path, note)
        ],
        "Due": _due(vault.folders, tasks, today),
        "Waiting handoffs": [f"- {label(one, TODAY)}" for one in waiting],
        "In progress": [
            _copied(vault.folders, task.text, task.source) for task in tasks if task.status == "in_progress"
        ],
    }
    listed = [f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines]
    content = "\n\n".join([f"As of {today}.", *(listed or ["Nothing needs attention."])])
    write_block(vault / TODAY, "today", content, heading="# Today\n")


def signal_lines(folders: Folders, path: str, note: Note) -> list[str]:
    """Lines with a signal word, and whatever a STATE.md or a handoff lists as stuck or in need of attention."""
    has_sections = folders.kind_of(path) in ("state", "handoff")
    body = note.body[:_LONGEST_SCANNED]
    if not has_sections and not _SIGNAL.search(body):
        return []
    body = Note(mask(note.text[: note.body_start] + body, path)).body
    found = {item.line: item.text for item in parse_state(body).open_in(STUCK, ATTENTION)} if has_sections else {}
    found |= {line.number: line.text for line in unwrapped(lines_of(body)) if _signals(line, has_sections)}
    return list(dict.fromkeys(text for _, text in sorted(found.items())))[
        : None if has_sections else _MOST_LINES_A_FILE
    ]


def _signals(line: Line, has_sections: bool) -> bool:
    if line.done or is_nothing(line.text) or not _SIGNAL.search(line.text):
        return False
    if line.role == "heading":
        return not has_sections and bool(re.match(_TELLING_HEADING, line.text))
    return line.role != "text" or not is_bare_label(line.text)


def _due(folders: Folders, tasks: Iterable[Task], today: date) -> list[str]:
    horizon = (today + timedelta(days=_DAYS_AHEAD)).isoformat()
    lines = []
    for task in sorted(tasks, key=lambda task: task.deadline or "~"):
        if task.deadline and task.deadline <= horizon:
            overdue = ", overdue" if task.deadline < today.isoformat() else ""
            lines.append(_copied(folders, f"{task.deadline}{overdue}: {task.text}", task.source))
        elif task.deadline_doubt:
            lines.append(_copied(folders, f"{task.text} ({task.deadline_doubt})", task.source))
    return lines


def _copied(folders: Folders, line: str, path: str) -> str:
    name = folders.project_of(path) if folders.kind_of(path) == "state" else None
    return f"- {inert_but_styled(one_line(line, 500))} ({link(path, name, source=TODAY)})"
