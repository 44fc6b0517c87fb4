"""An agent's edit of one line, as a pure function of the file's text."""

import re
from typing import Literal, NamedTuple

from pipeline.vault.errors import VaultError
from pipeline.vault.masking import MASK, mask
from pipeline.vault.notes import Note
from pipeline.vault.text import newline_of, unix_lines

Action = Literal["append", "replace", "tick"]

LONGEST_EDIT = 20_000
_LINE = r"[^\r\n]*(?:\r\n|\n|\r)|[^\r\n]+"
_BOX = r"^([ \t>]*(?:[-*+]|\d+[.)])[ \t]+)\[[ xX]\]"


class Edit(NamedTuple):
    action: Action
    text: str = ""
    expected: str | None = None
    """The line as the agent read it. Without one, `append` adds to the end of the file."""
    line: int | None = None
    """Its number, needed only where the same line occurs twice."""


def apply_edit(text: str, edit: Edit) -> str:
    lines: list[str] = re.findall(_LINE, text)
    # An agent only ever saw the masked lines. Comparing with the real ones would let it test guesses at a secret.
    seen = _as_read(text)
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
    after = _as_read(edited)
    moved = len(after) - len(seen)
    kept = [*zip(seen[:start], after, strict=False), *zip(seen[end:], after[end + moved :], strict=False)]
    if any(MASK in before and before != now for before, now in kept):
        raise VaultError("that edit would uncover a credential on another line")
    if _bookkeeping(edited) != _bookkeeping(text):
        raise VaultError("the front matter must stay sound, and `private` and the `vp_` keys are not an agent's to set")
    return edited


def _as_read(text: str) -> list[str]:
    return mask(unix_lines(text)).split("\n")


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
    if not re.match(_BOX, line):
        raise VaultError("that line has no box to tick")
    return re.sub(_BOX, r"\1[x]", line)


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
