"""Making a vault, a project, or a scratch copy for a dry run. Nothing that exists is ever overwritten."""

import json
import os
import re
import tomllib
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from pipeline.text.encoding import decode, encode, newline_of
from pipeline.text.paths import fold, folder_of, linkable_name, name_of, stem_of
from pipeline.vault import files, layout
from pipeline.vault.arrangement import added_to, named_like_ours, recognise, with_ignored
from pipeline.vault.errors import VaultError
from pipeline.vault.held import holding, in_inbox
from pipeline.vault.layout import Folders, Table
from pipeline.vault.ledger import Ledger
from pipeline.vault.listing import files_under, index_in, names_in, scan, spelling_in, spelt_on_disk
from pipeline.vault.machine import asset
from pipeline.vault.records import Dropped, Filer, Held
from pipeline.vault.root import HOLDS_INBOX, Vault
from pipeline.vault.settings import Settings
from pipeline.vault.state import FOCUS, SECTIONS
from pipeline.vault.table import folders_of, has_ledger, inbox_with_ledger, last_table, remember


class Setup(NamedTuple):
    missing: list[str]
    """The files of the template that the folder lacks."""
    held: list[str]
    """What was already in the Inbox, and stays there until the owner says to file it."""
    is_new: bool
    """Whether it has not been a vault before."""
    remarks: list[str]


def plan_setup(vault: Vault, *, start_over: bool = False) -> Setup:
    """It also gives the vault the folders that were recognised, which its settings do not name yet."""
    has_settings = (vault / layout.SETTINGS).is_file()
    if fault := (has_settings and vault.moved_part()) or (
        not start_over and vault.lost_part(has_settings=has_settings)
    ):
        raise VaultError(fault)
    is_set_up = has_settings and ((vault / vault.folders.incoming).exists() or bool(vault.ledger.records))
    remarks = [] if is_set_up else _arrange(vault, has_settings=has_settings)
    template = _template(vault.folders)
    is_lived_in = vault.folders.table or any(
        file.relative_to(vault.root).as_posix() not in template for file in vault.root.rglob("*.md")
    )
    missing = [
        path
        for path in template
        if not (_exists_in_any_case(vault / path) or vault.folders.ignores(path))
        and not (is_lived_in and name_of(path) == "_template.md")  # Not worth a folder in a vault that has its own.
    ]
    # The settings file is what makes a folder a vault, so it comes last: an interrupted `init` can be repeated.
    missing.sort(key=lambda path: (path == layout.SETTINGS, path))
    holds = (start_over or not is_set_up) and not vault.ledger.of(Filer)
    return Setup(missing, in_inbox(vault) if holds else [], not is_set_up, remarks)


def _arrange(vault: Vault, *, has_settings: bool) -> list[str]:
    table, remarks = vault.folders.table, list[str]()
    if not has_settings and (inbox := inbox_with_ledger(vault.root, vault.folders)):
        last = last_table(vault / inbox)
        table = (last or Table())._replace(inbox=inbox) if last or inbox != Table().inbox else None
    elif not table:
        table, remarks = recognise(vault.root)
    elif "ignore" not in tomllib.loads(vault.read_text(layout.SETTINGS) or "")["folders"]:
        table, remarks = with_ignored(vault.root, table)
    yours = vault.folders.yours or tuple(named_like_ours(vault.root, folders_of(vault.root, table)))
    vault.reload()
    vault.folders = folders = folders_of(vault.root, table, yours)
    if not has_ledger(vault / folders.inbox) and names_in(vault / folders.archive):
        remarks.append(f"{folders.archive} will hold the originals of drops, and is not searched: move your notes out")
    if table:
        absent = (folder for folder in (*folders.project_folders, folders.inbox) if not (vault / folder).is_dir())
        remarks[:0] = [f"{folder}/ is a new folder" for folder in absent]
    if not has_ledger(vault / folders.inbox):
        remarks[:0] = [
            f"{path} keeps your text, and vaultpipe adds its own below" for path in added_to(vault.root, folders)
        ]
    return [*remarks, *(f"{path} is yours, and stays as it is" for path in yours)]


def create_vault(vault: Vault, *, start_over: bool = False) -> Setup:
    """`start_over` is a person's word that the settings or the ledger are lost for good."""
    follow_inbox(vault)
    setup = plan_setup(vault, start_over=start_over)
    folders, template = vault.folders, _template(vault.folders)
    if setup.is_new and layout.SETTINGS not in setup.missing:
        _add_to_settings(vault)
    if setup.held or (start_over and not vault.ledger.records):
        vault.ledger.append(holding(vault, setup.held))
        files.put(vault.local.state / HOLDS_INBOX, "")
    elif not vault.ledger.records:
        (vault.local.state / HOLDS_INBOX).unlink(missing_ok=True)  # That of an earlier vault at this path.
    if setup.is_new:
        remember(vault.root, folders)
    for needed in (folders.incoming, *(folders.project_folders if setup.is_new or not folders.table else ())):
        files.make_folder(vault / needed)
    for path in setup.missing:
        text = template[path].read_text(encoding="utf-8")
        if path == layout.SETTINGS:
            text = text.replace('"Projects/health"', _quoted(f"{folders.projects}/health"))
            text = _private_setting(vault) + _with_folders(text, folders, Settings())
        elif folders.table or folders.yours:
            text = _naming(vault, text)
        files.create_missing(vault / path, text)
    return setup


def follow_inbox(vault: Vault) -> bool:
    """Take the ledger to the existing folder that the settings now name as the inbox, if nothing was ever dropped.

    Only on the machine that files: on another, the move may have been synced before the settings.
    """
    inbox = vault.folders.inbox
    if (
        not ((vault / layout.SETTINGS).is_file() and (vault / inbox).is_dir())
        or (vault / vault.folders.archive).exists()
    ):
        return False
    if not (old := inbox_with_ledger(vault.root, vault.folders)) or vault.is_through_link(inbox):
        return False
    before = Folders(Table(inbox=old))
    ours = [f"{old}/{name}" for name in layout.IN_INBOX]
    ledger = Ledger(vault.root, before, vault.machine, vault.now)
    is_used = ledger.of(Dropped) or any(
        folder_of(path) != before.ledger for path in files_under(before, vault.root, *ours)[0]
    )
    if is_used or (ledger.filer and ledger.filer.machine != vault.machine):
        return False
    files.move(vault / before.archive, vault / vault.folders.archive)
    vault.reload()
    vault.ledger.append(holding(vault, in_inbox(vault)))
    files.make_folder(vault / vault.folders.incoming)
    for folder in (*ours, *[old] * (old == Table().inbox)):
        files.remove_if_empty(vault / folder)
    return True


def _template(folders: Folders) -> dict[str, Path]:
    """Each file by its path in this vault."""
    top = asset("vault-template")
    found = {file.relative_to(top).as_posix(): file for file in top.rglob("*") if file.is_file()}
    return {re.sub("^Resources/", lambda _: f"{folders.resources}/", path): file for path, file in found.items()}


def _naming(vault: Vault, text: str) -> str:
    """A file of the template, with the names that its folders have here."""
    folders = vault.folders

    def filters(found: re.Match[str]) -> str:
        places = {
            "Projects": folders.project_folders,
            "Ideas": [folders.ideas] * (folders.ideas != folders.resources),
            "Resources": [folders.resources],
            "Inbox/_needs_review": [folders.review],
        }.get(found[2], [found[2]])
        tests = (f"file.inFolder({_quoted(place)})" for place in places)
        return "".join(f"{found[1]}{_quoted(test) if re.search(': | #', test) else test}\n" for test in tests)

    text = re.sub(r'(?m)^( *- )file\.inFolder\("(.*)"\)\n', filters, text)
    states = " or ".join(f"`{folder}/<name>/STATE.md`" for folder in folders.project_folders)
    text = text.replace("`Projects/<name>/STATE.md`", states).replace("`Inbox/", f"`{folders.inbox}/")
    return text.replace("[[INDEX]]", f"[[{stem_of(index_in(folders, vault.root, ''))}]]")


def _quoted(value: object) -> str:
    """JSON's strings and lists are also TOML's and YAML's."""
    return json.dumps(value, ensure_ascii=False)


def _with_folders(text: str, folders: Folders, stated: Settings) -> str:
    if folders.yours and not stated.yours:
        text = f"yours = {_quoted(folders.yours)}   # your own, though named like vaultpipe's\n\n{text}"
    if folders.table and stated.folders and folders.table.ignore and not stated.folders.ignore:
        return _with_ignore(text, f"ignore = {_quoted(folders.table.ignore)}")
    if not folders.table or stated.folders:
        return text
    table = "[folders]\n" + "".join(f"{key} = {_quoted(value)}\n" for key, value in folders.table._asdict().items())
    # In its example's place, so that each commented key stays above it, or under a table of its own.
    example = re.search(r"(?m)^# \[folders\].*\n(?:#.*\n)*", text)
    return text.replace(example[0], table) if example and stated == Settings() else f"{text}\n\n{table}"


def _with_ignore(text: str, setting: str) -> str:
    """In the person's table, be it under a heading, in braces or in dotted keys."""
    if found := re.search(r"(?m)^[ \t]*(?:\[ *folders *\][^\r\n]*|folders *= *\{(?! *\}))", text):
        added = f"{newline_of(text)}{setting}" if found[0].lstrip()[0] == "[" else f" {setting},"
        return text[: found.end()] + added + text[found.end() :]
    return f"folders.{setting}{newline_of(text)}{text}"


def _add_to_settings(vault: Vault) -> None:
    """Those that a person wrote before `init`."""
    data = (vault / layout.SETTINGS).read_bytes()
    if (text := _with_folders(decode(data), vault.folders, vault.settings)) != decode(data):
        with suppress(tomllib.TOMLDecodeError):  # A table that is written in some rarer way is left as it is.
            tomllib.loads(text)
            files.replace(vault / layout.SETTINGS, encode(text), expected=data)


def _private_setting(vault: Vault) -> str:
    """New settings must not share the folders that lost ones made private."""
    marked = scan(vault.folders, vault.root).marked
    return f"private = {_quoted(marked)}\n\n" if marked else ""


def _exists_in_any_case(file: Path) -> bool:
    return os.path.lexists(file.with_name(spelling_in(file.parent, file.name)))


def create_project(vault: Vault, name: str, focus: str = "") -> tuple[str, bool]:
    """The path of the project's STATE.md, and whether it is new."""
    folders, projects = vault.folders, vault.projects()
    name = name.strip()
    if folder_of(path := spelt_on_disk(vault.root, name)) in folders.project_folders:
        name = path
    elif len(homes := folders.homes_of(name)) > 1:
        raise VaultError(f"{name!r} could mean more than one project; give its whole path, such as {homes[0]}")
    last = name_of(name) if folder_of(name) in folders.project_folders else name
    if not (folders.is_project_name(last) and linkable_name(last) == last) and name not in projects:
        raise VaultError(
            f"{name!r} cannot name a project: it must work as a folder on any disk and in links, "
            'so none of / \\ : * ? " < > | # ^ [ ], no _ or . at the start, no . at the end, '
            "and no name that Windows reserves"
        )
    name = next((one for one in projects if fold(one) == fold(name)), name) if name not in projects else name
    if folders.ignores(home := folders.of_project(name)):
        raise VaultError(f"{home} is ignored, and nothing is written there; take it out of `folders.ignore` first")
    path = vault.project_file(name, layout.STATE)
    return path, files.create_missing(
        vault / path, _new_state(name_of(name), " ".join(focus.split()), vault.now().date())
    )


def _new_state(name: str, focus: str, today: date) -> str:
    paragraphs = [f"# {name}", f"<!-- Started {today}. This file is yours: vaultpipe only reads it. -->"]
    for section in SECTIONS:
        paragraphs += [f"## {section}", focus] if focus and section == FOCUS else [f"## {section}"]
    return "\n\n".join(paragraphs) + "\n"


def release_held(vault: Vault) -> None:
    """Let the next tick file what was in the Inbox before `init`."""
    if vault.trail.held:
        vault.ledger.append(Held(paths=[]))
