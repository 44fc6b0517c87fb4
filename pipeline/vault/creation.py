"""Making a vault or a project. Nothing that exists is ever overwritten."""

from datetime import date
from typing import NamedTuple

from pipeline.vault import files, layout
from pipeline.vault.assets import asset
from pipeline.vault.errors import VaultError
from pipeline.vault.names import linkable_name, spelling_in
from pipeline.vault.root import Vault
from pipeline.vault.state import FOCUS, SECTIONS


class Created(NamedTuple):
    written: list[str]
    held: list[str]
    """What was already in the Inbox, and stays there until the owner says to file it."""


def create_vault(vault: Vault) -> Created:
    is_set_up = (vault / layout.SETTINGS).exists() and (vault / layout.INCOMING).exists()
    held = [] if is_set_up or vault.ledger.of("filer") else _already_in_inbox(vault)
    if held:
        vault.ledger.append("held", paths=held)
    for needed in (layout.INCOMING, layout.PROJECTS):
        files.make_folder(vault / needed)
    template = asset("vault-template")
    paths = [file.relative_to(template).as_posix() for file in template.rglob("*") if file.is_file()]
    written = []
    # The settings file is what makes a folder a vault, so it comes last: an interrupted `init` can be repeated.
    for path in sorted(paths, key=lambda path: (path == layout.SETTINGS, path)):
        folder = vault / layout.folder_of(path)
        if files.create_missing(folder / spelling_in(folder, layout.name_of(path)), (template / path).read_bytes()):
            written.append(path)
    return Created(written, held)


def _already_in_inbox(vault: Vault) -> list[str]:
    inbox = vault / layout.INBOX
    names = sorted(entry.name for entry in inbox.iterdir()) if inbox.is_dir() else []
    ours = (layout.INCOMING, layout.REVIEW, layout.TASKS, layout.ARCHIVE)
    return [path for name in names if not layout.is_transient(name) and (path := f"{layout.INBOX}/{name}") not in ours]


def create_project(vault: Vault, name: str, focus: str = "") -> tuple[str, bool]:
    """The path of the project's STATE.md, and whether it is new."""
    name = name.strip()
    if not name or not layout.is_project_name(name) or linkable_name(name) != name:
        raise VaultError(
            f"{name!r} cannot name a project: it must work as a folder on any disk and in links, "
            'so none of / \\ : * ? " < > | # ^ [ ], and no _ or . at the start'
        )
    name = spelling_in(vault / layout.PROJECTS, name)
    path = vault.project_file(name, layout.STATE)
    return path, files.create_missing(vault / path, _new_state(name, " ".join(focus.split()), vault.now().date()))


def _new_state(name: str, focus: str, today: date) -> str:
    paragraphs = [f"# {name}", f"<!-- Started {today}. This file is yours: vaultpipe only reads it. -->"]
    for section in SECTIONS:
        paragraphs += [f"## {section}", focus] if focus and section == FOCUS else [f"## {section}"]
    return "\n\n".join(paragraphs) + "\n"
