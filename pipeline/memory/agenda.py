"""The content of Today.md and tasks.json. Lines are copied as their author wrote them; no model is involved."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from pipeline.memory.handoffs import ATTENTION, handoffs, label
from pipeline.memory.sharing import read_shared
from pipeline.memory.tasks import Task, inbox_tasks, state_tasks
from pipeline.vault import files, layout
from pipeline.vault.blocks import write_block
from pipeline.vault.markup import escape, link, one_line
from pipeline.vault.masking import mask
from pipeline.vault.notes import Note
from pipeline.vault.root import Vault
from pipeline.vault.state import STUCK, parse_state
from pipeline.vault.tick import Tick

TODAY = f"{layout.CONTEXT}/Today.md"
TASKS_FILE = f"{layout.CONTEXT}/tasks.json"

_SIGNAL = re.compile(r"(?i)\b(?:decisions?|blocked|approved|milestones?|postponed|conclusions?|confirmations?)\b")
# "# Decision: go with Rust" says something, where "## Recent Decisions" only opens a section.
_TELLING_HEADING = r"(?m)^#{1,6} +(?=\S+: +\S|\S+ +\S+ +\S)"
_DAYS_AHEAD = 7
_MOST_LINES_A_FILE = 10
_LONGEST_SCANNED = 200_000
_GENERATOR = "vaultpipe"


def write_agenda(vault: Vault, with_tasks: Sequence[str], recent: Sequence[str], tick: Tick) -> None:
    """`with_tasks` are the STATE.md files and the notes in Inbox/_tasks/; `recent` the notes that just changed."""
    waiting = [one for one in handoffs(vault) if not one.taken]
    paths = [*(one.path for one in waiting), *with_tasks, *recent]
    notes = {path: note for path in paths if (note := read_shared(vault, path))}
    tasks = [task for path in with_tasks if path in notes for task in _tasks_of(path, notes[path])]
    today = vault.now().date()
    sections = {
        "Needs attention": [_copied(line, path) for path, note in notes.items() for line in signal_lines(path, note)],
        "Due": _due(tasks, today),
        "Waiting handoffs": [f"- {label(one, TODAY)}" for one in waiting],
        "In progress": [_copied(task.text, task.source) for task in tasks if task.status == "in_progress"],
    }
    listed = [f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines]
    content = "\n\n".join([f"As of {today}.", *(listed or ["Nothing needs attention."])])
    write_block(vault / TODAY, "today", content, heading="# Today\n")
    _write_tasks(vault, tasks, tick)


def signal_lines(path: str, note: Note) -> list[str]:
    """Lines with a signal word, and whatever a STATE.md or a handoff lists as stuck or in need of attention."""
    kind = layout.kind_of(path)
    sections = (STUCK, ATTENTION) if kind in ("state", "handoff") else ()
    text = note.text[:_LONGEST_SCANNED]
    if not sections and not _SIGNAL.search(text):
        return []
    text = mask(text) if sections else re.sub(_TELLING_HEADING, "- ", mask(text))
    items = (item for item in parse_state(_with_labels(text)).items if not item.done)
    lines = dict.fromkeys(item.text for item in items if item.section in sections or _SIGNAL.search(item.text))
    return list(lines)[: None if sections else _MOST_LINES_A_FILE]


def _with_labels(text: str) -> str:
    """`Blocked: no reply yet` is a line to copy whole, though a STATE.md may also use it as a heading."""
    return re.sub(r"(?im)^(?=\**(?:blocked|decisions?)\**:\**[ \t]*[^\s*])", "- ", text)


def _tasks_of(path: str, note: Note) -> list[Task]:
    if layout.kind_of(path) == "task":
        return inbox_tasks(path, note)
    return state_tasks(path, note) if layout.folder_of(path) == layout.place_of(path) else []


def _due(tasks: Iterable[Task], today: date) -> list[str]:
    horizon = (today + timedelta(days=_DAYS_AHEAD)).isoformat()
    lines = []
    for task in sorted(tasks, key=lambda task: task.deadline or "~"):
        if task.deadline and task.deadline <= horizon:
            overdue = ", overdue" if task.deadline < today.isoformat() else ""
            lines.append(_copied(f"{task.deadline}{overdue}: {task.text}", task.source))
        elif task.deadline_doubt:
            lines.append(_copied(f"{task.text} ({task.deadline_doubt})", task.source))
    return lines


def _copied(line: str, path: str) -> str:
    name = layout.project_of(path) if layout.kind_of(path) == "state" else None
    # Emphasis and code spans read as their author meant them. Links, tags and embeds would act, so they become text.
    pieces = re.split(r"(`[^`]+`|\*+)", one_line(line, 500))
    text = "".join(piece if number % 2 else escape(piece) for number, piece in enumerate(pieces))
    return f"- {text} ({link(path, name, source=TODAY)})"


def _write_tasks(vault: Vault, tasks: Sequence[Task], tick: Tick) -> None:
    before = files.read(vault / TASKS_FILE)
    if before and before.strip() and f'"generator": "{_GENERATOR}"'.encode() not in before:
        tick.problem("tasks", f"{TASKS_FILE} was not written by vaultpipe and is left alone; rename it to get the list")
        return
    listing = {"generator": _GENERATOR, "tasks": [task._asdict() for task in tasks]}
    files.replace(vault / TASKS_FILE, json.dumps(listing, indent=2, ensure_ascii=False) + "\n", expected=before)
