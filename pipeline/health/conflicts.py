"""The copies that sync tools leave: finding them, showing how they differ, and carrying out a person's choice."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from pipeline.owner.boxes import TODAY, needs_nobody, ticks_alone
from pipeline.text.encoding import decode, encoding_of, unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.paths import fold, is_markdown, name_of
from pipeline.text.secrets import mask
from pipeline.vault import files, layout
from pipeline.vault.boundary import DERIVED_KINDS, Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError, reason_of
from pipeline.vault.inbox import archive
from pipeline.vault.layout import Folders
from pipeline.vault.root import Vault

Keep = Literal["original", "copy"]

_KEPT_BY_TOOLS = (".git", ".stversions", ".trash", ".dropbox.cache")

MARKERS = ("<<<<<<< original", "=======", ">>>>>>> copy")

_CONTEXT_LINES = 2
_MOST_LINES_MATCHED = 2000
"""Matching lines takes quadratic time or worse. A longer stretch of changes is shown as one."""
UNSHOWN = "(the person can see it with `vaultpipe conflicts` in a terminal)"

_MOST_CHARACTERS_FOR_AGENTS = 6000
# Raw originals are never served, and an old listing may still describe a note that has since become private.
_WITHHELD_KINDS = ("drop", "archive", *DERIVED_KINDS)


class Conflict(NamedTuple):
    copy: str
    original: str
    """May no longer exist: a deletion can win a conflict."""
    tool: str
    device: str
    """The device in the copy's name. Only a clue: the name does not tell whose edit lost."""
    made: str
    """The time in the copy's name, by the clock of the device that made it."""


class Versions(NamedTuple):
    original: bytes | None
    copy: bytes


def find_conflicts(catalog: Catalog, *, hidden_too: bool = False) -> list[Conflict]:
    """Hidden files are other programs' own: Obsidian's conflict whenever it is open on two machines."""
    vault = catalog.vault
    uncatalogued = (
        copy for top in (vault.folders.incoming, vault.folders.archive) for copy in _copies_under(vault, top)
    )
    copies = sorted([*catalog.listing.conflicts, *uncatalogued])
    if hidden_too:
        copies += sorted(set(_copies_under(vault, "", hidden_too=True)) - set(copies))
    conflicts = [parse_copy(copy, vault.settings.devices) for copy in copies if not needs_nobody(vault, copy)]
    return [_following_moves(catalog, conflict) for conflict in conflicts]


def _copies_under(vault: Vault, top: str, *, hidden_too: bool = False) -> Iterator[str]:
    for folder, subfolders, names in os.walk(vault / top):
        subfolders[:] = [name for name in subfolders if name[0] != "." or (hidden_too and name not in _KEPT_BY_TOOLS)]
        for name in (name for name in names if "onflict" in name and layout.is_conflict_copy(name)):
            is_scratch = layout.is_transient(name.lstrip(".") if hidden_too else name)
            if not is_scratch and not os.path.islink(f"{folder}/{name}"):
                yield os.path.relpath(f"{folder}/{name}", vault.root)


def unsettled(count: int) -> str:
    return f"{count:,} sync {'conflict is' if count == 1 else 'conflicts are'} unsettled; run `vaultpipe conflicts`"


def parse_copy(copy: str, devices: Mapping[str, str]) -> Conflict:
    name = name_of(copy)
    if found := re.search(layout.SYNCTHING_COPY, name):
        tool, device, made = "Syncthing", found[6] or "", _time(*found.groups()[:5]) if found[1] else ""
    elif found := re.search(layout.OBSIDIAN_COPY, name):
        tool, device, made = "Obsidian Sync", found[1], _time(*found.groups()[1:])
    else:
        found = re.search(layout.DROPBOX_COPY, name)
        tool, device, made = "Dropbox", (found and found[1]) or "", (found and found[2]) or ""
    return Conflict(copy, layout.original_of(copy), tool, _device_name(device, devices), made)


def _time(*parts: str) -> str:
    return "{}-{}-{} {}:{}".format(*parts)


def _device_name(device: str, devices: Mapping[str, str]) -> str:
    """The table may hold a whole Syncthing id, of which a copy's name has only the first group."""
    wanted = fold(device)
    return next((name for key, name in devices.items() if wanted in (fold(key), fold(key[:7]))), device)


def _following_moves(catalog: Catalog, conflict: Conflict) -> Conflict:
    """One machine edited a note while another filed it: its other version is where that note lies now."""
    if is_markdown(conflict.copy) and not os.path.lexists(catalog.vault / conflict.original):
        with suppress(OSError, VaultError):
            note_id = Note.from_bytes(read_versions(catalog.vault, conflict).copy).id
            if (moved := catalog.vault.trail.notes.get(note_id)) and moved.path in catalog.entries:
                return conflict._replace(original=moved.path)
    return conflict


def conflict_named(conflicts: list[Conflict], reference: str) -> Conflict:
    """The one conflict whose copy or original has this vault-relative path, or this file name."""
    wanted = f"/{fold(reference.strip().removeprefix('./'))}"
    paths = {conflict: (f"/{fold(conflict.copy)}", f"/{fold(conflict.original)}") for conflict in conflicts}
    matches = [conflict for conflict in conflicts if wanted in paths[conflict]] or [
        conflict for conflict in conflicts if any(path.endswith(wanted) for path in paths[conflict])
    ]
    if not matches:
        raise VaultError(f"there is no conflict at {reference}; `vaultpipe conflicts` lists them")
    if len(matches) > 1:
        raise VaultError(f"{reference} has several conflicts; name one copy: {', '.join(m.copy for m in matches)}")
    return matches[0]


def read_versions(vault: Vault, conflict: Conflict) -> Versions:
    original, copy = (_read(vault, path) for path in (conflict.original, conflict.copy))
    if copy is None:
        raise VaultError(f"{conflict.copy} is gone; it may have been settled on another machine")
    return Versions(original, copy)


def _read(vault: Vault, path: str) -> bytes | None:
    file = vault / path
    if file.is_symlink():
        raise VaultError(f"{path} is a symbolic link, which is never followed; settle this conflict by hand")
    if file.is_file() and file.stat().st_size > layout.MAX_FILE_BYTES:
        raise VaultError(f"{path} is larger than {layout.SIZE_LIMIT}; settle this conflict by hand")
    return files.read(file)


def is_hidden(boundary: Boundary, conflict: Conflict) -> bool:
    """Either version can make it private."""
    return boundary.hides(conflict.original) or boundary.hides(conflict.copy)


def shared_conflicts(boundary: Boundary, conflicts: list[Conflict]) -> list[Conflict]:
    return [conflict for conflict in conflicts if not is_hidden(boundary, conflict)]


def keep_version(vault: Vault, conflict: Conflict, keep: Keep, seen: Versions | None = None) -> list[str]:
    """Keep one version and archive the other. `seen` is what the person was shown. Returns the archived paths."""
    seen = seen or read_versions(vault, conflict)
    return settle(vault, conflict, seen, seen.copy if keep == "copy" else seen.original)


def settle(vault: Vault, conflict: Conflict, seen: Versions, winner: bytes | None) -> list[str]:
    """Leave `winner` under the original's name; None lets its deletion stand. Returns the archived paths.

    The copy goes last, so that after a crash the conflict is still listed and the choice can be repeated.
    """
    losers = [seen.copy] if winner == seen.original else [data for data in seen if data is not None and data != winner]
    # Under the original's name, or the archived copy would be a conflict again.
    archived = [archive(vault, conflict.original, data) for data in losers]
    if winner is not None:
        files.replace(vault / conflict.original, winner, expected=seen.original)
    if conflict.original == TODAY and (ticks := ticks_alone(vault, losers)):
        files.replace(vault / conflict.copy, ticks, expected=seen.copy)  # The next run acts on it, and removes it.
    else:
        files.remove(vault / conflict.copy, expected=seen.copy)
    return archived


class _Hunk(NamedTuple):
    """The lines of each version that the other lacks."""

    original: slice
    copy: slice


class Difference(NamedTuple):
    summary: str
    lines: list[str]
    """Masked. `-` starts a line that only the original has, `+` one that only the copy has."""


def compare(versions: Versions) -> Difference:
    original, copy = versions
    if original == copy:
        return Difference("the two are identical", [])
    if not is_text(versions):
        other = "is gone" if original is None else f"has {len(original):,}"
        return Difference(f"not text: the copy has {len(copy):,} bytes and the original {other}", [])
    before, after = _texts(versions)
    changes = _changes(_lines(before), _lines(after))
    # Compared as written and shown masked, so that a changed credential is still seen to have changed.
    lines = _hunks(changes, _lines(mask(before)), _lines(mask(after)))
    if original is None:
        return Difference("the original is gone: it was deleted, moved or filed", lines)
    if not changes:
        return Difference("the same text; only the encoding or the line ends differ", [])
    removed, added = (sum(span.stop - span.start for span in side) for side in zip(*changes, strict=True))
    return Difference(f"lines only in the original (-): {removed}; only in the copy (+): {added}", lines)


def is_text(versions: Versions) -> bool:
    return all(not data or encoding_of(data) for data in versions)


def with_markers(versions: Versions) -> str:
    """Both versions in one text, for a person to edit. Not masked: it becomes the note."""
    before, after = map(_lines, _texts(versions))
    lines, position = [], 0
    for ours, theirs in _changes(before, after):
        lines += before[position : ours.start]
        lines += [MARKERS[0], *before[ours], MARKERS[1], *after[theirs], MARKERS[2]]
        position = ours.stop
    return "".join(f"{line}\n" for line in [*lines, *before[position:]])


def has_markers(text: str) -> bool:
    return bool(re.search(f"(?m)^(?:{MARKERS[0]}|{MARKERS[2]})", text))


def _texts(versions: Versions) -> tuple[str, str]:
    return unix_lines(decode(versions.original or b"")), unix_lines(decode(versions.copy))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _changes(before: list[str], after: list[str]) -> list[_Hunk]:
    start = _common_start(before, after)
    tail = _common_start(before[start:][::-1], after[start:][::-1])
    old, new = before[start : len(before) - tail], after[start : len(after) - tail]
    if max(len(old), len(new)) > _MOST_LINES_MATCHED:
        return [_Hunk(slice(start, start + len(old)), slice(start, start + len(new)))]
    return [
        _Hunk(slice(start + old_from, start + old_to), slice(start + new_from, start + new_to))
        for tag, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]


def _common_start(one: list[str], other: list[str]) -> int:
    unequal = (number for number, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))


def _hunks(changes: list[_Hunk], before: list[str], after: list[str]) -> list[str]:
    lines: list[str] = []
    shown = 0
    for number, (old, new) in enumerate(changes):
        start = max(shown, old.start - _CONTEXT_LINES)
        if start > shown or not lines:
            lines.append(f"@@ line {start + 1}")
        following = changes[number + 1].original.start if number + 1 < len(changes) else len(before)
        shown = min(old.stop + _CONTEXT_LINES, following)
        lines += [f"  {line}" for line in before[start : old.start]]
        lines += [f"- {line}" for line in before[old]]
        lines += [f"+ {line}" for line in after[new]]
        lines += [f"  {line}" for line in before[old.stop : shown]]
    return lines


def describe(vault: Vault, conflict: Conflict) -> dict[str, Any]:
    try:
        difference = compare(read_versions(vault, conflict))
    except (OSError, VaultError) as error:
        difference = Difference(f"cannot be compared: {reason_of(error)}", [])
    return {
        **conflict._asdict(),
        "original_exists": (vault / conflict.original).exists(),
        "summary": difference.summary,
        "advice": _advice(vault.folders, conflict.original),
        "difference": "\n".join(difference.lines),
    }


def _advice(folders: Folders, original: str) -> str:
    if original.startswith(f"{folders.ledger}/"):
        return "Two machines share one identity: set VAULTPIPE_MACHINE on one, and merge, keeping the lines of both."
    if folders.kind_of(original) in ("index", "generated"):
        return "vaultpipe rewrites this file, so either choice is safe unless you typed in it."
    if original.startswith(".") or "/." in original:
        return "This is a hidden file, which belongs to another program. It raises no alarm."
    return ""


def conflicts_for_agents(catalog: Catalog) -> list[dict[str, Any]]:
    """Private conflicts are left out, names included."""
    shared = shared_conflicts(Boundary(catalog), find_conflicts(catalog))
    reports = [describe(catalog.vault, conflict) for conflict in shared]
    for report in reports:
        if not is_markdown(report["original"]) or may_tell_of_others(catalog.vault, report["original"]):
            report["difference"] = UNSHOWN
        elif len(report["difference"]) > _MOST_CHARACTERS_FOR_AGENTS:
            shortened = report["difference"][:_MOST_CHARACTERS_FOR_AGENTS]
            report["difference"] = f"{shortened}\n(cut short; `vaultpipe conflicts` shows it all)"
    return reports


def may_tell_of_others(vault: Vault, original: str) -> bool:
    return vault.folders.kind_of(original) in _WITHHELD_KINDS


def resolve_for_agent(catalog: Catalog, reference: str, keep: Keep) -> str:
    """Carry out the choice that the person stated, and say what was done. A private conflict is not found."""
    conflict = conflict_named(shared_conflicts(Boundary(catalog), find_conflicts(catalog)), reference)
    return outcome(catalog.vault, conflict, keep, keep_version(catalog.vault, conflict, keep))


def outcome(vault: Vault, conflict: Conflict, kept: str, archived: list[str]) -> str:
    stands = (vault / conflict.original).exists()
    result = f"Kept the {kept} as {conflict.original}." if stands else f"{conflict.original} stays deleted."
    return f"{result} Archived {' and '.join(archived)}." if archived else result
