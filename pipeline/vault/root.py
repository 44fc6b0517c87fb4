"""One vault, as seen from this machine."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.text.encoding import decode, unix_lines
from pipeline.text.paths import match_name
from pipeline.vault import files, layout
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import Folders
from pipeline.vault.listing import Stamp, names_in, spelling_in, stamp_of
from pipeline.vault.machine import Local, app_folders, local_folders, machine_id, machine_name
from pipeline.vault.privacy import Marks, Privacy, read_markers
from pipeline.vault.settings import Settings, parse_settings
from pipeline.vault.table import folders_of, has_ledger, inbox_with_ledger, left_behind

if TYPE_CHECKING:
    from pipeline.text.frontmatter import Note
    from pipeline.vault.ledger import Ledger
    from pipeline.vault.views import Trail

HOLDS_INBOX = "holds-inbox"
"""A local file. Before the first tick, it is the one sign that there was a ledger."""


class Vault:
    """Reads its settings and ledger on first use and keeps them. A long-lived process calls `reload`."""

    def __init__(self, root: Path, *, model: str | None = None, local: Local | None = None) -> None:
        self.root = root
        self.local = local or local_folders(root)
        self.model_override = model or os.environ.get("VAULTPIPE_MODEL") or None
        self.clock: Callable[[], datetime] = lambda: datetime.now().astimezone()

    @classmethod
    def open(cls, path: str | Path | None = None, *, model: str | None = None) -> "Vault":
        vault = cls(chosen_root(path), model=model)
        vault.require()
        return vault

    def require(self) -> None:
        """Stop where a part of the vault is missing, or the work would go by what is left.

        An unmounted disk would look like notes that were all deleted, and new settings would call nothing private.
        """
        has_settings = (self / layout.SETTINGS).is_file()
        if lost := (has_settings and self.moved_part()) or self.lost_part(has_settings=has_settings):
            raise VaultError(lost)
        if not has_settings:
            raise VaultError(
                f"no vault at {self.root}: it has no {layout.SETTINGS}. "
                "Check that its disk is mounted, name it with --vault, or make one with `vaultpipe init`"
            )
        folders = self.folders
        for folder in (*folders.project_folders, folders.inbox, folders.review, layout.CONTEXT, layout.MEMORY):
            if os.path.islink(f"{self.root}/{folder}") or (folders.table and self.is_through_link(folder)):
                raise VaultError(
                    f"{folder} in {self.root} is a symbolic link, so what is written there would never be read. "
                    "Put the folder itself in the vault, and link to it from elsewhere"
                )

    def moved_part(self) -> str | None:
        """What to tell the person if the inbox and the settings have not been changed together."""
        inbox = self.folders.inbox
        if not has_ledger(self / inbox) and (found := inbox_with_ledger(self.root, self.folders)):
            return (
                f"the inbox is {inbox} by {layout.SETTINGS}, but the ledger is in {found}. Nothing is served or filed "
                f'until the two agree: set `inbox = "{found}"` under [folders], or move {", ".join(layout.IN_INBOX)} '
                f"from {found} to {inbox}. If a sync is under way, let it finish"
            )
        if left := ", ".join(left_behind(self.root, self.folders)):
            return (
                f"the inbox is now {inbox}, but there are still files in {left}. Nothing is served or filed until "
                f"they are in the same place under {inbox}; replace no file there. Let any sync finish first"
            )
        return None

    def lost_part(self, *, has_settings: bool) -> str | None:
        """What to tell the person if the vault has been in use, and now lacks its settings or its ledger."""
        ledger = self / self.folders.ledger
        has_records = any(name.endswith(".jsonl") for name in names_in(ledger))
        if has_records and has_settings:
            return None
        if not has_settings and (inbox := inbox_with_ledger(self.root, self.folders)):
            has_records = any(name.endswith(".jsonl") for name in names_in(self / inbox / layout.LEDGER))
        hubs = (self / spelling_in(self.root, layout.INDEX), self / layout.OTHER_INDEX)
        hub = b"".join(filter(None, map(files.read, hubs)))
        if layout.BLOCK_START not in hub and not (has_settings and (self.local.state / HOLDS_INBOX).exists()):
            return None
        lost = [
            *[f"its settings ({layout.SETTINGS}), which say what is private"] * (not has_settings),
            *[f"its ledger ({self.folders.ledger}), which holds your decisions and what stays private"]
            * (not has_records),
        ]
        return (
            f"{self.root} has been in use, but lacks {' and '.join(lost)}. Nothing is served or filed until that is "
            "back: restore it, or sync it (in Obsidian Sync, turn on all other types of file). "
            "To go on without it, run `vaultpipe init --start-over`"
        )

    def reload(self) -> None:
        for name in ("_parsed_settings", "folders", "privacy", "ledger"):
            vars(self).pop(name, None)

    def __truediv__(self, path: str) -> Path:
        return self.root / path

    def now(self) -> datetime:
        return self.clock()

    def read_text(self, path: str) -> str | None:
        """A file's text with Unix line ends, or None if there is no such file. For reading, not for writing back."""
        data = files.read(self.root / path)
        return None if data is None else unix_lines(decode(data))

    @cached_property
    def _parsed_settings(self) -> tuple[Settings, list[str]]:
        text = self.read_text(layout.SETTINGS)
        if text is None:
            self.require()
        return parse_settings(text or "")

    @cached_property
    def folders(self) -> Folders:
        is_set_up = "_parsed_settings" in vars(self) or (self / layout.SETTINGS).is_file()
        settings = self.settings if is_set_up else Settings()
        return folders_of(self.root, settings.folders, tuple(settings.yours))

    @property
    def settings(self) -> Settings:
        return self._parsed_settings[0]

    @property
    def unknown_settings(self) -> list[str]:
        return self._parsed_settings[1]

    @property
    def model(self) -> str:
        """An Ollama name, `none` or `auto`."""
        name = (self.model_override or self.settings.model).strip()
        return name.lower() if name.lower() in ("none", "auto") else name or "auto"

    @property
    def ollama_host(self) -> str | None:
        return os.environ.get("OLLAMA_HOST") or self.settings.ollama_host or None

    @cached_property
    def privacy(self) -> Privacy:
        return Privacy(self.settings.private, self.folders, self.projects, self._markers_in_reach)

    def _markers_in_reach(self) -> dict[str, list[str]]:
        """For a hook, which cannot list the vault: those of the projects, and those that the last tick saw."""
        from pipeline.vault.tick import last_tick

        folders = set((last_tick(self) or {}).get("private_folders", ()))
        for parent in (*self.folders.project_folders, *self.folders.former_project_folders):
            folders.update([parent], (f"{parent}/{name}" for name in names_in(self / parent)))
        return read_markers(self.root, folders)

    def read_shared(self, path: str) -> "Note | None":
        """The note, unless it is private, missing, unreadable, or reached through a symbolic link."""
        from pipeline.text.frontmatter import Note

        with suppress(OSError):
            if not self.is_through_link(path) and (self / path).stat().st_size <= layout.MAX_FILE_BYTES:
                note = Note(self.read_text(path) or "")
                return (
                    None if self.privacy.covers(path, Marks.of(note, waiting=self.folders.is_waiting(path))) else note
                )
        return None

    def annotate(self, path: str, change: Callable[["Note"], str]) -> None:
        """Add or remove our own fields in a note. `change` gives its new text; its other bytes and its time stay."""
        from pipeline.text.frontmatter import Note
        from pipeline.text.splice import spliced

        data = (self / path).read_bytes()
        files.annotate(self / path, spliced(data, change(Note.from_bytes(data))), expected=data)

    def holds(self, file: Path) -> bool:
        """Whether it lies in the vault, and so is synced with it."""
        return file.resolve().is_relative_to(self.root.resolve())

    def is_through_link(self, path: str) -> bool:
        return os.path.realpath(self / path) != os.path.join(os.path.realpath(self.root), path)

    @cached_property
    def machine(self) -> str:
        return machine_id()

    @cached_property
    def ledger(self) -> "Ledger":
        from pipeline.vault.ledger import Ledger

        return Ledger(self.root, self.folders, self.machine, self.now)

    def ledger_stamps(self) -> dict[str, Stamp]:
        """Of its files, in the order of their names."""
        return {file.name: stamp_of(file.stat()) for file in sorted((self / self.folders.ledger).glob("*.jsonl"))}

    def has_read_less_than(self, stamps: Mapping[str, Stamp]) -> bool:
        """Whether the ledger has been read, and its files, which now have these stamps, have been added to since."""
        return "ledger" in vars(self) and self.ledger.sizes != {name: stamp[2] for name, stamp in stamps.items()}

    @property
    def trail(self) -> "Trail":
        return self.ledger.trail

    @property
    def is_filer(self) -> bool:
        """Whether this machine files, proposes and writes the generated files. Until one has run, any may."""
        claim = self.ledger.filer
        return claim is None or claim.machine == self.machine

    def take_over(self) -> None:
        """Make it this machine."""
        from pipeline.vault.records import Filer

        self.ledger.append(Filer(name=machine_name()))

    def projects(self) -> list[str]:
        return self.folders.list_projects()

    def shared_projects(self) -> list[str]:
        return [name for name in self.projects() if not self.privacy.covers_project(name)]

    def project_named(self, typed: str) -> str | None:
        projects = self.projects()
        return match_name(typed, projects) or match_name(self.folders.project_of(f"{typed}/") or typed, projects)

    def project_file(self, project: str, name: str) -> str:
        """The path of a project's STATE.md or the like, spelt as it is on disk."""
        folder = self.folders.of_project(project)
        return f"{folder}/{spelling_in(self.root / folder, name)}"


def chosen_root(path: str | Path | None = None) -> Path:
    """The flag, else the environment, else the vault that `init` made first, else ~/vault."""
    named = path or os.environ.get("VAULTPIPE_VAULT") or os.fsdecode(files.read(default_vault_file()) or b"~/vault")
    return Path(os.path.abspath(os.path.expanduser(named)))


def default_vault_file() -> Path:
    return app_folders().state / "default-vault"


def vault_path(vault: Vault, typed: str) -> str:
    """A path as the shell completes it, from wherever the person stands, becomes one from the vault's top."""
    if os.path.lexists(typed):
        path = Path(os.path.abspath(typed))
        path, root = path.parent.resolve() / path.name, vault.root.resolve()
        if path.is_relative_to(root):
            return path.relative_to(root).as_posix()
    return typed
