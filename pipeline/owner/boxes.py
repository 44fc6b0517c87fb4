"""The boxes of Today.md: how each carries its gesture, and acting on those that are ticked.

A box ends in an Obsidian block id, which is not shown: `^done-t-1a2b3c-0`. The last number is how often anything had
been done to that task, proposal or note when the box was written. Acting raises that count in the ledger, so no copy of
the page, however late it arrives, can act a second time or redo what was undone.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pipeline.text.encoding import decode, fingerprint, unix_lines
from pipeline.text.splice import in_ascii
from pipeline.vault import files, layout
from pipeline.vault.blocks import find_block, with_block
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

TODAY = f"{layout.CONTEXT}/Today.md"
BLOCK, HEADING = "today", "# Today\n"

_STAGE = "today"
_REFUSED = "refused boxes"
_ANCHOR = r"(done|accept|reject|move|undo)-((?:[tpf]-)?[0-9a-z]{1,20})(?:-([0-9a-f]{6}))?-(\d{1,6})"
_DAY_DONE = r" ✅ \d{4}-\d\d-\d\d| \[completion:: [\d-]+\]"  # The Tasks and Dataview plugins add these.
_TICKED = re.compile(rf"(?m)^[ \t]*[-*+] \[[xX]\] .* \^({_ANCHOR})(?:{_DAY_DONE})?[ \t]*$")
_SEAL = re.compile(r" \^day-([0-9a-f]{8})$", re.MULTILINE)


class Box(NamedTuple):
    anchor: str
    verb: str
    id: str
    place: str
    turn: str

    @property
    def gesture(self) -> str:
        return " ".join(filter(None, (self.verb, self.id, self.place, "@" * (self.verb != "undo") + self.turn)))


def anchor_of(vault: Vault, gesture: str) -> str:
    verb, id, *rest = gesture.split(" ")
    return "-".join([verb, id, *rest[: verb == "move"], str(vault.ledger.acts.turns[id])])


def waiting_ticks(catalog: Catalog, data: bytes) -> list[Box]:
    """The ticked boxes that nothing has come of yet."""
    boxes = _current(catalog.vault, data)
    refused = catalog.cache.get_many(_REFUSED, [box.anchor for box in boxes]) if boxes else {}
    return [box for box in boxes if box.anchor not in refused]


def act_on_ticks(catalog: Catalog, tick: Tick) -> None:
    """The tick's step. A box that meets a failing disk stays ticked, and is tried again."""
    vault = catalog.vault
    pages = {path: _read(vault, path) for path in (TODAY, *_copies(catalog))}
    for data in pages.values():
        for box in waiting_ticks(catalog, data):
            if _is_current(vault, box):  # Of two boxes that contradict each other, the first counts.
                with tick.carrying_on("boxes", f"a box that is ticked in {TODAY} cannot be acted on yet"):
                    _act(catalog, tick, box)
    if catalog.cache.get_all(_REFUSED):
        catalog.cache.keep_only(_REFUSED, [box.anchor for data in pages.values() for box in _current(vault, data)])
    spent = [path for path in pages if needs_nobody(vault, path) and not waiting_ticks(catalog, pages[path])]
    for path in spent:
        with tick.carrying_on("boxes", f"a spent copy of {TODAY} cannot be removed"):
            files.remove(vault / path, expected=pages[path])
    if spent:
        catalog.refresh()


def _act(catalog: Catalog, tick: Tick, box: Box) -> None:
    from pipeline.owner.gestures import carry_out

    try:
        outcome = carry_out(catalog, box.gesture)
    except VaultError as error:
        tick.report(_STAGE, TODAY, "notice", f"A box in {TODAY} came to nothing: {Boundary(catalog).told(str(error))}")
    else:
        tick.report(_STAGE, TODAY, "ticked", outcome.told(Boundary(catalog)))
    if _is_current(catalog.vault, box):
        catalog.cache.put_many(_REFUSED, {box.anchor: b""})


def _current(vault: Vault, data: bytes) -> list[Box]:
    boxes = dict.fromkeys(map(Box._make, _TICKED.findall(_text(data))))
    return [box for box in boxes if _is_current(vault, box)]


def _is_current(vault: Vault, box: Box) -> bool:
    return int(box.turn) == vault.ledger.acts.turns[box.id]


def sealed(content: str) -> str:
    """With a digest at the end of its first line, by which a block can be told from one that a person has typed in."""
    first, newline, rest = content.partition("\n")
    return f"{first} ^day-{_digest(content)}{newline}{rest}"


def is_typed_in(data: bytes) -> bool | None:
    """Whether the block differs from what was written by more than its ticks. None if it has no seal to tell by."""
    block = find_block(_text(data), BLOCK)
    seal = _SEAL.search(block[1]) if block else None
    return seal[1] != _digest(_SEAL.sub("", block[1])) if block and seal else None


def _digest(content: str) -> str:
    unticked = re.sub(r"(?m)^([ \t]*- )\[[xX]\]", r"\1[ ]", re.sub(_DAY_DONE, "", content))
    return fingerprint(" ".join(in_ascii(unticked).split()), 8)


def needs_nobody(vault: Vault, path: str) -> bool:
    """Whether this is a conflict copy of Today.md with no word of a person's that Today.md lacks."""
    if path == TODAY or layout.original_of(path) != TODAY:
        return False
    try:
        copy, page = _read(vault, path), _read(vault, TODAY)
    except OSError:
        return False
    return is_typed_in(copy) is False and _own_lines(copy) <= _own_lines(page) | {HEADING.strip()}


def ticks_alone(vault: Vault, versions: Iterable[bytes]) -> str | None:
    """A page with nothing but the boxes that are still to be acted on, if these versions of Today.md have any."""
    lines = [f"- [x] ticked ^{box.anchor}" for data in versions for box in _current(vault, data)]
    return with_block(HEADING, BLOCK, sealed("\n".join(["For the next run", "", *lines]))) if lines else None


def _own_lines(data: bytes) -> set[str]:
    text = _text(data)
    block = find_block(text, BLOCK)
    return set(map(str.strip, (text.replace(block[0], "", 1) if block else text).split("\n"))) - {""}


def _copies(catalog: Catalog) -> list[str]:
    return sorted(path for path in catalog.listing.conflicts if layout.original_of(path) == TODAY)


def _read(vault: Vault, path: str) -> bytes:
    file = vault / path
    is_plain = file.is_file() and not file.is_symlink() and file.stat().st_size <= layout.MAX_FILE_BYTES
    return (is_plain and files.read(file)) or b""


def _text(data: bytes) -> str:
    return unix_lines(decode(data))
