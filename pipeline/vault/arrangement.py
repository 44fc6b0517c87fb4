"""Recognising how a person has arranged a vault, from its folders' names and from Obsidian's own settings."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pipeline.text.paths import fold, folder_of, is_markdown, is_within, name_of
from pipeline.vault import files, layout
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import Folders, Table
from pipeline.vault.listing import scan, spelt_on_disk
from pipeline.vault.table import folders_of, subfolders

_ROLES = {
    "projects": "projects?|projekte|projets|proyectos",
    "areas": "areas?|areas of (?:responsibility|focus)|bereiche",
    "inbox": "in[ -]?box|eingang",
    "ideas": "ideas?|ideen|idées",
    "resources": "ress?ources?|references?|ressourcen|recursos",
    "templates": "templates?|vorlagen",
}
_TEMPLATE_SETTINGS = (("templates", "folder"), ("plugins/templater-obsidian/data", "templates_folder"))


class Arrangement(NamedTuple):
    table: Table | None
    """None for the usual folders."""
    remarks: list[str]
    """What else was found, and what becomes of it."""


def recognise(root: Path) -> Arrangement:
    found = _by_role(root)
    projects = {fold(path): path for path in (*found["projects"], *found["areas"])}
    usual = Table()
    resources = next(iter(found["resources"]), usual.resources)
    table = Table(
        tuple(projects.values()) or usual.projects,
        next(iter(found["inbox"]), usual.inbox),
        next(iter([*found["ideas"], *found["resources"]]), usual.ideas),
        resources,
    )
    if table._replace(ideas=usual.ideas) == usual and not found["ideas"]:
        table = usual
    table, remarks = with_ignored(root, table)
    archives = (path for path in found["archive"] if path not in table.ignore)
    remarks += [f"{path} is searched, and never filed into" for path in archives]
    has_archived = any(folder_of(path) in table.projects for path in found["archive"])
    return Arrangement(table if table != usual or has_archived else None, remarks)


def with_ignored(root: Path, table: Table) -> tuple[Table, list[str]]:
    """The table, ignoring templates and what Obsidian leaves out; and the remarks on that."""
    remarks: list[str] = []
    for path, what in _unwanted(root, table, _by_role(root)["templates"], remarks):
        if not any(is_within(path, ignored) for ignored in table.ignore):
            try:
                folders_of(root, wider := table._replace(ignore=(*table.ignore, path)))
            except VaultError:
                remarks.append(f"{path} ({what}) is not ignored, since vaultpipe works there")
            else:
                table = wider
                remarks.append(f"{path} ({what}) is ignored")
    return table, remarks


def named_like_ours(root: Path, folders: Folders) -> list[str]:
    """The person's own folders and index files that would otherwise be taken for ours."""
    tops = (*layout.WRITTEN_TO, layout.DAILY)
    if_theirs, found = Folders(yours=tops), set()
    for path in scan(folders, root).notes if root.is_dir() else ():
        is_index = folders.kind_of(path) == "index"
        if is_index or (if_theirs.is_yours(path) and (top := path.partition("/")[0]) not in found):
            with suppress(OSError):
                if layout.BLOCK_START not in (files.read(root / path) or b""):
                    found.add(path if is_index else top)
    return sorted(found)


def added_to(root: Path, folders: Folders) -> list[str]:
    """The person's own files that a tick may write in, below their text."""
    notes = scan(folders, root).notes if root.is_dir() else ()
    return sorted(
        path
        for path in notes
        if folders.kind_of(path) in ("generated", "suggestions") and not is_within(path, layout.BASES)
    )


def _by_role(root: Path) -> defaultdict[str, list[str]]:
    """One folder down, `Resources` and the like count only beside a folder of projects: a course has them too."""
    found, tops = defaultdict(list), _visible(root, "")
    for top in tops:
        found[_role_of(top)].append(top)
    for top in tops:
        inside = {path: _role_of(path) for path in _visible(root, top)}
        if role := _role_of(top):
            wanted = {"resources": ["ideas", "templates"], "projects": ["archive"], "areas": ["archive"]}.get(role, [])
        else:
            holds_projects = "projects" in inside.values() and fold(top) not in map(fold, layout.RESERVED)
            wanted = [*_ROLES, "archive"] if holds_projects else ["templates"]
        for path, role in inside.items():
            if role in wanted:
                found[role].append(path)
    return found


def _visible(root: Path, folder: str) -> list[str]:
    return sorted(f"{folder}/{name}".lstrip("/") for name in subfolders(root / folder) if name[0] != ".")


def _role_of(path: str) -> str:
    if layout.is_archive_name(name := name_of(path)):
        return "archive"
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, layout.bare_name(name))), "")


def _unwanted(root: Path, table: Table, templates: list[str], remarks: list[str]) -> Iterator[tuple[str, str]]:
    """Each folder or file to ignore, with what it is."""
    named = (_existing(root, _obsidian(root, *setting)) for setting in _TEMPLATE_SETTINGS)
    yield from ((path, "templates") for path in (*named, *templates) if path)
    excluded = _obsidian(root, "app", "userIgnoreFilters")
    for typed in excluded if isinstance(excluded, list) else ():
        if path := _existing(root, typed):
            yield path, "excluded in Obsidian"
        elif re.fullmatch("/.+/", str(typed)):
            remarks.append(f"{typed} (excluded in Obsidian) is a pattern: put the folders that it means in `ignore`")
    attachments = _obsidian(root, "app", "attachmentFolderPath")
    # With ./ it is a folder beside each note.
    if not str(attachments).startswith("./") and (path := _existing(root, attachments)):
        notes = (file for file in (root / path).rglob("*") if is_markdown(file.name))
        if all(file.name.endswith(".excalidraw.md") for file in notes):
            yield path, "attachments"
    if path := _existing(root, _obsidian(root, "daily-notes", "folder")):
        if path == table.inbox:
            remarks.append(f"{path} also gets your daily notes, and new ones will be filed: give those another folder")
        elif is_within(path, table.inbox) or folder_of(path) in table.projects:
            yield path, "daily notes"
        else:
            remarks.append(f"{path} (daily notes) is searched, and left as it is")


def _obsidian(root: Path, name: str, key: str) -> object:
    with suppress(OSError, ValueError, AttributeError):
        return json.loads((root / ".obsidian" / f"{name}.json").read_bytes()).get(key)
    return None


def _existing(root: Path, typed: object) -> str:
    """Empty unless it names something visible inside the vault."""
    names = [name for name in typed.split("/") if name not in ("", ".")] if isinstance(typed, str) else []
    if not names or any(name[0] == "." or "\0" in name for name in names):
        return ""
    with suppress(OSError):
        path = spelt_on_disk(root, "/".join(names))
        return path if (root / path).exists() else ""
    return ""
