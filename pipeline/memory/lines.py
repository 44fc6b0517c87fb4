"""Reading and editing a note's lines for an agent, which sees them masked."""

import json
import os
from typing import Literal, NamedTuple

from pipeline.memory.access import require_editable
from pipeline.memory.task_list import TASKS_FILE
from pipeline.search.index import is_text_original
from pipeline.text.encoding import decode, encode, encoding_of, fitting, newline_of, split_lines, unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.links import Resolver, target_typed
from pipeline.text.markdown import ticked
from pipeline.text.markup import one_line
from pipeline.text.paths import fold, name_of
from pipeline.text.secrets import mask
from pipeline.text.secrets.values import MASK
from pipeline.vault import files
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.privacy import Marks

Action = Literal["append", "replace", "tick"]

LONGEST_EDIT = 20_000

MOST_BYTES = 30_000
"""Of one read. Codex cuts the middle out of a result of over 40 kB."""

_NUMBER_WIDTH = 8


class Edit(NamedTuple):
    action: Action
    text: str = ""
    expected: str | None = None
    """The line as the agent read it. Without one, `append` adds to the end of the file."""
    line: int | None = None
    """Its number, needed only where the same line occurs twice."""


def apply_edit(text: str, edit: Edit, path: str = "") -> str:
    lines = split_lines(text)
    # An agent only ever saw the masked lines. Comparing with the real ones would let it test guesses at a secret.
    seen = _as_read(text, path)
    if edit.action == "append" and not edit.expected and edit.line is None:
        start, end = len(lines), len(lines)
    else:
        end = _find(seen[: len(lines)], edit) + 1
        start = end if edit.action == "append" else end - 1
    if edit.action == "tick":
        new = [_ticked(lines[start])]
    else:
        if edit.action == "replace" and seen[start] != lines[start].rstrip("\r\n"):
            raise VaultError(f"line {end} holds a credential, which replacing it would destroy; append a line instead")
        new = _new_lines(edit, lines[end - 1] if end else "\n", newline_of(text))
    edited = "".join([*lines[:start], *new, *lines[end:]])
    after = _as_read(edited, path)
    moved = len(after) - len(seen)
    kept = [*zip(seen[:start], after, strict=False), *zip(seen[end:], after[end + moved :], strict=False)]
    if any(MASK in before and before != now for before, now in kept):
        raise VaultError("that edit would uncover a credential on another line")
    if _bookkeeping(edited) != _bookkeeping(text):
        raise VaultError("the front matter must stay sound, and `private` and the `vp_` keys are not an agent's to set")
    return edited


def _as_read(text: str, path: str) -> list[str]:
    return mask(unix_lines(text), path).split("\n")


def _find(seen: list[str], edit: Edit) -> int:
    if edit.expected is None:
        raise VaultError("give `expected`: the line as you last read it")
    places = [place for place, line in enumerate(seen) if line.strip() == edit.expected.strip()]
    if edit.line is not None and edit.line - 1 in places:
        return edit.line - 1
    if edit.line is None and len(places) == 1:
        return places[0]
    if not places:
        raise VaultError("the line has changed, or `expected` is not one whole line. Read the note again")
    numbers = ", ".join(str(place + 1) for place in places[:10])
    problem = "that line occurs more than once" if edit.line is None else f"line {edit.line} has changed"
    raise VaultError(f"{problem}: `expected` is at line {numbers}. Check, and give that number")


def _ticked(line: str) -> str:
    if (done := ticked(line)) is None:
        raise VaultError("that line has no box to tick")
    return done


def _new_lines(edit: Edit, neighbour: str, usual_newline: str) -> list[str]:
    """They end as the line that they follow or replace does. A file without a final line end stays without."""
    if len(edit.text) > LONGEST_EDIT:
        raise VaultError(f"an edit holds at most {LONGEST_EDIT:,} characters; drop a new note instead")
    text = mask(unix_lines(edit.text).replace("\0", "")).removesuffix("\n")
    if not text:
        if edit.action == "append":
            raise VaultError("there is nothing to append: `text` is empty")
        return []
    ending = neighbour[len(neighbour.rstrip("\r\n")) :]
    joined = text.replace("\n", ending or usual_newline) + ending
    return [usual_newline + joined if edit.action == "append" and not ending else joined]


def _bookkeeping(text: str) -> tuple[bool, dict[str, str]]:
    note = Note(text)
    keys = note.keys()
    return note.takes_fields, {key: note.get(key) for key in keys if key == "private" or key.startswith("vp_")}


class Excerpt(NamedTuple):
    path: str
    first_line: int
    lines: list[str]
    total_lines: int
    next_column: int = 0
    """Where its one line goes on, if that was too long."""


def read_lines(catalog: Catalog, typed: str, first: int = 1, last: int | None = None, column: int = 1) -> Excerpt:
    """The whole file is masked before any of it is chosen: a few lines from inside a key do not look like one."""
    path, data = _shared_file(catalog, typed)
    lines = mask(unix_lines(decode(data)), path).removesuffix("\n").split("\n")
    if not 1 <= first <= len(lines) or (last is not None and last < first):
        raise VaultError(f"{path} has lines 1 to {len(lines)}")
    opening, *rest = Boundary(catalog).shared_lines(path, lines)[first - 1 : last]
    skipped = max(column - 1, 0)
    # A transcript is often a single line.
    if len(opening) > (end := skipped + len(fitting(opening[skipped:], MOST_BYTES))):
        return Excerpt(path, first, [f"{opening[skipped:end]}…"], len(lines), end + 1)
    chosen = [opening[skipped:]]
    room = MOST_BYTES - len(encode(chosen[0]))
    for line in rest:
        if (room := room - len(encode(line)) - _NUMBER_WIDTH) < 0:
            break
        chosen.append(line)
    return Excerpt(path, first, chosen, len(lines))


def edit_lines(catalog: Catalog, typed: str, edit: Edit) -> str:
    """Change one line or add some, and leave every other byte as it is. Returns the path."""
    path, data = _shared_file(catalog, typed)
    require_editable(catalog.vault.folders, path)
    if not os.access(catalog.vault / path, os.W_OK):
        raise VaultError(f"{path} is read-only")
    text, encoding = decode(data), encoding_of(data) or "utf-8"
    if text.encode(encoding, errors="replace") != data:
        raise VaultError(f"{path} is not in an encoding that can be written back unchanged; save it as UTF-8")
    try:
        content = apply_edit(text, edit, path).encode(encoding)
    except UnicodeEncodeError:
        raise VaultError(f"{path} is saved as {encoding}, which cannot hold that text") from None
    files.replace(catalog.vault / path, content, expected=data)
    return path


def _shared_file(catalog: Catalog, typed: str) -> tuple[str, bytes]:
    """A private file and a missing one get the same answer."""
    vault, boundary = catalog.vault, Boundary(catalog)
    wanted = typed.strip().removeprefix(f"{vault.root}/").removeprefix("./")
    if fold(wanted) in (fold(TASKS_FILE), name_of(TASKS_FILE)):
        path = None if vault.privacy.matches(TASKS_FILE) else TASKS_FILE
    elif is_text_original(vault.folders, wanted):
        path = wanted if boundary.notes_from(wanted) else None
    else:
        path = _note_named(wanted, catalog, boundary)
    # The catalog follows no link, but one may have been made since it looked.
    if path and not vault.is_through_link(path):
        data = files.read(vault / path)
        if data is not None and not vault.privacy.covers(path, Marks.of(Note.from_bytes(data))):
            return path, _shared_tasks(data, catalog, boundary) if path == TASKS_FILE else data
    raise VaultError(f"{one_line(typed, 200)!r} is not a shared Markdown note in the vault; search gives their paths")


def _shared_tasks(data: bytes, catalog: Catalog, boundary: Boundary) -> bytes:
    """The list is as old as the last tick, and a task's source may have been made private or moved since."""
    try:
        listing = json.loads(data)
        tasks = [task for task in listing["tasks"] if task["source"] in catalog.entries]
    except (ValueError, LookupError, TypeError):
        raise VaultError(f"{TASKS_FILE} is not a list that vaultpipe wrote") from None
    listing["tasks"] = [task for task in tasks if not boundary.hides(task["source"])]
    return encode(json.dumps(listing, indent=1, ensure_ascii=False))


def _note_named(wanted: str, catalog: Catalog, boundary: Boundary) -> str | None:
    """By its path, in any letter case, or as a wikilink names it."""
    if wanted in catalog.entries:
        return None if boundary.hides(wanted) else wanted
    shared = [path for path in Resolver(catalog.entries).ending_in(target_typed(wanted)) if not boundary.hides(path)]
    found = Resolver(shared).named(wanted)
    if len(found) > 1:
        raise VaultError(f"several notes have that name: {', '.join(sorted(found)[:10])}")
    return found[0] if found else None
