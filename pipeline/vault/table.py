"""The `[folders]` table: checking it against the disk, and remembering the tables that a vault has had."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations
from pathlib import Path

from pipeline.text.encoding import fingerprint
from pipeline.text.paths import fold, is_within
from pipeline.vault import files, layout
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import Folders, Table
from pipeline.vault.listing import names_in, spelt_on_disk

_REMEMBERED = "folders-"
_DEEPEST_INBOX = 3


def folders_of(root: Path, table: Table | None, yours: tuple[str, ...] = ()) -> Folders:
    checked = table and _checked(root, table)
    ledger = root / (checked or Table()).inbox / layout.LEDGER
    former = [Table()] if checked else []
    for name in sorted(name for name in names_in(ledger) if name.startswith(_REMEMBERED)):
        with suppress(ValueError, TypeError):  # Half delivered by a sync.
            former.append(Table(*json.loads(files.read(ledger / name) or b"")))
    return Folders(checked, yours, former, lambda folder: subfolders(root / folder))


def is_remembered(root: Path, folders: Folders) -> bool:
    return folders.table is None or _memory(root, folders).exists()


def remember(root: Path, folders: Folders) -> None:
    """The file is named after what it holds, so that two machines never disagree about it."""
    if not is_remembered(root, folders):
        files.create_missing(_memory(root, folders), json.dumps(folders.table))


def last_table(inbox: Path) -> Table | None:
    """For settings that are lost."""
    with suppress(ValueError, TypeError):
        return Table(
            *json.loads(max((inbox / layout.LEDGER).glob(f"{_REMEMBERED}*"), key=os.path.getmtime).read_bytes())
        )
    return None


def _memory(root: Path, folders: Folders) -> Path:
    return root / folders.ledger / f"{_REMEMBERED}{fingerprint(json.dumps(folders.table), 8)}.json"


def has_ledger(inbox: Path) -> bool:
    return any(name.endswith(".jsonl") or name.startswith(_REMEMBERED) for name in names_in(inbox / layout.LEDGER))


def inbox_with_ledger(root: Path, folders: Folders) -> str | None:
    """Where the ledger lies, for a vault that has none under the inbox that its settings name."""
    level = [""]
    for _ in range(_DEEPEST_INBOX):
        level = [f"{above}{name}/" for above in level for name in subfolders(root / above) if name[0] != "."]
        # A vault inside this one has a ledger of its own.
        level = [path for path in level if not (folders.ignores(path) or os.path.exists(root / path / layout.SETTINGS))]
        if found := next((path for path in sorted(level) if has_ledger(root / path)), None):
            return found[:-1]
        level = [path for path in level if not is_within(path, folders.inbox)]
    return None


def left_behind(root: Path, folders: Folders) -> Iterator[str]:
    """Our folders in a former inbox that still hold files. Those would pass for ordinary notes, and for shared ones."""
    for inbox in folders.former_inboxes:
        for folder in (f"{inbox}/{name}" for name in layout.IN_INBOX):
            names = (name for _, _, names in os.walk(root / folder) for name in names)
            if not folders.ignores(folder) and not all(map(layout.is_transient, names)):
                yield folder


def subfolders(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _checked(root: Path, table: Table) -> Table:
    """With each folder spelt as it is on disk."""
    projects = tuple(dict.fromkeys(_spelt(root, "projects", typed) for typed in table.projects))
    inbox, ideas, resources = (_spelt(root, key, getattr(table, key)) for key in ("inbox", "ideas", "resources"))
    ignore = tuple(_spelt(root, "ignore", typed) for typed in table.ignore)
    if not projects:
        raise _bad("projects", "must name at least one folder")
    roles = [*(("projects", path) for path in projects), ("inbox", inbox), ("ideas", ideas), ("resources", resources)]
    for (key, path), (outer_key, outer) in permutations(roles, 2):
        may_share = (key, outer_key) == ("ideas", "resources") or path == outer == ideas == resources
        if is_within(fold(path), fold(outer)) and not (may_share and {key, outer_key} == {"ideas", "resources"}):
            raise _bad(key, f"names {path}, which overlaps with {outer} in `{outer_key}`; each needs its own folder")
    for key, path in roles:
        if fold(top := path.partition("/")[0]) in map(fold, layout.RESERVED):
            raise _bad(key, f"names {path}, but vaultpipe keeps its own files in {top}; choose another folder")
        if any(name.startswith(".") for name in path.split("/")):
            raise _bad(key, f"names {path}, but hidden folders are never read")
        parts = [part.strip() for part in path.split(",")]
        if (
            key == "projects"
            and len(parts) > 1
            and not os.path.isdir(root / path)
            and all(one and os.path.isdir(root / one) for one in parts)
        ):
            several = json.dumps(parts, ensure_ascii=False)
            raise _bad(key, f"names one folder, {path!r}, which is not there. Several are written {several}")
        if os.path.isfile(root / path):
            raise _bad(key, f"names {path}, which is a file")
    ours = (*layout.WRITTEN_TO, *(f"{inbox}/{name}" for name in layout.IN_INBOX))
    for path in ignore:
        needed = [folder for _, folder in roles if is_within(fold(folder), fold(path))]
        needed += [one for one in ours if is_within(fold(one), fold(path)) or is_within(fold(path), fold(one))]
        if needed:
            raise _bad("ignore", f"names {path}, but vaultpipe needs {needed[0]}. To hide notes, use `private`")
    return Table(projects, inbox, ideas, resources, ignore)


def _spelt(root: Path, key: str, typed: str) -> str:
    path = typed.strip().replace("\\", "/")
    names = [name for name in path.split("/") if name not in ("", ".")]
    if not names or ".." in names or path.startswith(("/", "~/")) or path[1:3] == ":/" or "\0" in path:
        raise _bad(key, f'names {typed!r}, which is no folder in the vault. Write it from the top, as "Work/Projects"')
    if "*" in path:
        raise _bad(key, f"names {typed!r}; it takes folders, not patterns")
    return spelt_on_disk(root, "/".join(names))


def _bad(key: str, fault: str) -> VaultError:
    return VaultError(f"{layout.SETTINGS}: `folders.{key}` {fault}")
