"""Planning and making the changes to an agent's files, with backups. A file in doubt is left alone."""

import difflib
import os
import stat
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pipeline.agents.wiring.parts import Part
from pipeline.text.encoding import decode, encode_like, fingerprint, unix_lines
from pipeline.text.secrets import mask
from pipeline.vault import files
from pipeline.vault.machine import app_folders

_LONGEST_SHOWN_LINE = 600


class Change(NamedTuple):
    path: Path
    before: bytes | None = None
    after: bytes | None = None
    """None for no file."""
    first: bool = False
    """The file holds nothing of ours yet, so this is the state that `disconnect` should bring back."""
    refusal: str | None = None

    def diff(self) -> list[str]:
        """Only the lines that differ, masked: these files hold other tools' keys."""
        old, new = (unix_lines(decode(data or b"")).splitlines() for data in (self.before, self.after))
        lines = [line for line in list(difflib.unified_diff(old, new, n=0))[2:] if not line.startswith("@@")]
        return [
            line if len(line) <= _LONGEST_SHOWN_LINE else f"{line[0]}…{line[-_LONGEST_SHOWN_LINE:]}"
            for line in map(mask, lines)
        ]


def plan(parts: Sequence[Part], *, connecting: bool) -> list[Change]:
    """A change for each file that needs one or cannot have one."""
    by_file: dict[Path, list[Part]] = {}
    for part in parts:
        by_file.setdefault(Path(os.path.realpath(part.path)), []).append(part)
    changes = [_plan_file(same_file, connecting) for same_file in by_file.values()]
    return [change for change in changes if change.refusal or change.before != change.after]


def apply(change: Change) -> Path | None:
    """Write through any symbolic link, keeping the file's permissions. Gives the backup, if there was a file."""
    target, backup = Path(os.path.realpath(change.path)), None
    original = _backups(target) / "original"
    if change.before is not None:
        backup = _backups(target) / f"{fingerprint(change.before, 8)}-{target.name}"
        files.put(backup, change.before, mode=0o600)
    if change.first and change.before is not None:
        files.put(original, change.before, mode=0o600)
    elif change.first and (stale := files.read(original)) is not None:
        files.remove(original, expected=stale)
    if change.after is None:
        files.remove(target, expected=change.before or b"")
        if target.parent.name == "plugins":
            files.remove_if_empty(target.parent)
    elif change.before is None:
        files.create(target, change.after, mode=0o600)
    else:
        files.replace(target, change.after, expected=change.before)
    return backup


def _plan_file(parts: list[Part], connecting: bool) -> Change:
    path = parts[0].path
    wanted = [part for part in parts if part.wanted]
    # Two of an agent's files may be links to one, which then keeps what either of them wants.
    unwanted = [part.remove for part in parts if not any(type(part) is type(other) for other in wanted)]
    connect, disconnect = [*unwanted, *(part.add for part in wanted)], [part.remove for part in parts]
    try:
        before = files.read(path)
        bare = _edited(before or b"", disconnect)
        if connecting and wanted:
            after: bytes | None = _edited(before or b"", connect)
        elif bare == (before or b""):
            after = before
        else:
            after = _restored(parts, bare, [*connect, *disconnect])
        if before not in (None, after) and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
            return Change(path, refusal="it is read-only; `vaultpipe connect --print` gives the entries for its source")
    except (ValueError, RecursionError) as error:
        return Change(path, refusal=f"it could not be edited: {mask(str(error))}. Correct it and try again")
    except OSError as error:
        return Change(path, refusal=f"it could not be read: {error.strerror}")
    return Change(path, before, after, first=bare == (before or b""))


def _restored(parts: list[Part], bare: bytes, round_trip: list[Callable[[str], str]]) -> bytes | None:
    """The very bytes from before `connect` if nothing else has changed since; else just the file without our parts."""
    original = files.read(_backups(Path(os.path.realpath(parts[0].path))) / "original")
    if original is None:
        return None if bare.strip() in (b"", b"{}") else bare
    if _edited(original, round_trip) == bare:
        return original
    return _edited(bare, [partial(part.keep_empty, decode(original)) for part in parts])


def _edited(data: bytes, edits: Sequence[Callable[[str], str]]) -> bytes:
    """The edits see Unix line ends. The file keeps its own, and its encoding."""
    original = decode(data)
    windows = 0 < original.count("\r\n") == original.count("\n")
    text = original.replace("\r\n", "\n") if windows else original
    for edit in edits:
        text = edit(text)
    text = text.replace("\n", "\r\n") if windows else text
    if text != original and encode_like(data, original) != data:
        raise ValueError("its encoding would not survive; save it as UTF-8")
    return data if text == original else encode_like(data, text)


def _backups(target: Path) -> Path:
    """Not beside the file, where a dotfiles repository would pick up the keys in it."""
    return app_folders().state / "agent-backups" / fingerprint(os.fsencode(target), 12)
