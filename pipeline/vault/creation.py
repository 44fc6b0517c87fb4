"""Making a vault, a project, or a scratch copy for a dry run. Nothing that exists is ever overwritten."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from pipeline.text.encoding import encode
from pipeline.text.paths import fold, folder_of, linkable_name, name_of
from pipeline.vault import files, layout
from pipeline.vault.errors import VaultError
from pipeline.vault.inbox import in_inbox
from pipeline.vault.listing import scan, spelling_in, spelt_on_disk
from pipeline.vault.machine import Local, asset
from pipeline.vault.records import Filer, Held
from pipeline.vault.root import HOLDS_INBOX, Vault
from pipeline.vault.state import FOCUS, SECTIONS


class Setup(NamedTuple):
    missing: list[str]
    """The files of the template that the folder lacks."""
    held: list[str]
    """What was already in the Inbox, and stays there until the owner says to file it."""


def plan_setup(vault: Vault, *, start_over: bool = False) -> Setup:
    if not start_over and (lost := vault.lost_part(has_settings=(vault / layout.SETTINGS).is_file())):
        raise VaultError(lost)
    template = asset("vault-template")
    paths = [file.relative_to(template).as_posix() for file in template.rglob("*") if file.is_file()]
    missing = [path for path in paths if not _exists_in_any_case(vault / path)]
    is_set_up = not start_over and layout.SETTINGS not in missing and (vault / vault.folders.incoming).exists()
    # The settings file is what makes a folder a vault, so it comes last: an interrupted `init` can be repeated.
    missing.sort(key=lambda path: (path == layout.SETTINGS, path))
    return Setup(missing, [] if is_set_up or vault.ledger.of(Filer) else in_inbox(vault))


def create_vault(vault: Vault, *, start_over: bool = False) -> Setup:
    """`start_over` is a person's word that the settings or the ledger are lost for good."""
    setup = plan_setup(vault, start_over=start_over)
    if setup.held or (start_over and not vault.ledger.records):
        vault.ledger.append(Held(paths=setup.held))
        files.put(vault.local.state / HOLDS_INBOX, "")
    elif not vault.ledger.records:
        (vault.local.state / HOLDS_INBOX).unlink(missing_ok=True)  # That of an earlier vault at this path.
    for needed in (vault.folders.incoming, vault.folders.projects):
        files.make_folder(vault / needed)
    for path in setup.missing:
        known = _private_setting(vault) if path == layout.SETTINGS else b""
        files.create_missing(vault / path, known + asset(f"vault-template/{path}").read_bytes())
    return setup


def _private_setting(vault: Vault) -> bytes:
    """New settings must not share the folders that lost ones made private."""
    marked = scan(vault.folders, vault.root).marked
    return encode(f"private = {json.dumps(marked, ensure_ascii=False)}\n\n") if marked else b""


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
    path = vault.project_file(name, layout.STATE)
    return path, files.create_missing(
        vault / path, _new_state(name_of(name), " ".join(focus.split()), vault.now().date())
    )


def _new_state(name: str, focus: str, today: date) -> str:
    paragraphs = [f"# {name}", f"<!-- Started {today}. This file is yours: vaultpipe only reads it. -->"]
    for section in SECTIONS:
        paragraphs += [f"## {section}", focus] if focus and section == FOCUS else [f"## {section}"]
    return "\n\n".join(paragraphs) + "\n"


@contextmanager
def rehearsal(vault: Vault) -> Iterator[Vault]:
    """A copy of the vault with local folders of its own, and so without Telegram. Filed attachments are empty."""
    with tempfile.TemporaryDirectory(prefix="vaultpipe-") as folder:
        scratch = Path(folder)
        copy = Vault(
            scratch / "vault",
            model=vault.model_override,
            local=Local(scratch / "cache", scratch / "state"),
        )
        copy.clock = vault.clock
        listing = scan(vault.folders, vault.root)
        waiting = [str(file.relative_to(vault.root)) for file in (vault / vault.folders.incoming).rglob("*")]
        ledger = [str(file.relative_to(vault.root)) for file in (vault / vault.folders.ledger).glob("*")]
        markers = [f"{folder}/{layout.MARKER}" for folder in listing.marked]
        for project in vault.projects():
            (copy / vault.folders.of_project(project)).mkdir(parents=True)
        for path in (*listing.notes, *listing.attachments, *listing.ignored, *waiting, *ledger, *markers):
            whole = (
                path in listing.notes
                or path in (layout.SETTINGS, *markers)
                or path.startswith(f"{vault.folders.inbox}/")
            )
            with suppress(OSError):  # What cannot be copied could not be worked on either.
                _copy(vault / path, copy / path, whole=whole)
        yield copy


def _copy(source: Path, target: Path, *, whole: bool) -> None:
    if source.is_symlink() or not source.is_file():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    size = source.stat().st_size
    if whole and size <= layout.MAX_FILE_BYTES:
        shutil.copyfile(source, target)
    else:
        target.touch()
        os.truncate(target, size if whole else 0)
    shutil.copystat(source, target)


def release_held(vault: Vault) -> None:
    """Let the next tick file what was in the Inbox before `init`."""
    if vault.trail.held:
        vault.ledger.append(Held(paths=[]))
