"""Moving notes so that a crash at any moment leaves each in exactly one place, with the reason on record.

A move is announced in the ledger, made by one rename, and then confirmed. The next tick finishes what was only
announced, and knows from the announcement that the move was not a person's. The caller holds the tick's lock.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from msgspec.structs import replace

from pipeline.text.links import Resolver, name_key
from pipeline.text.paths import dated_name, folder_of, is_markdown, linkable_name, name_of, stem_of
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed, VaultError
from pipeline.vault.listing import FreeNames
from pipeline.vault.reconcile import confirmation
from pipeline.vault.records import Move, Moving, Placed
from pipeline.vault.relink.index import NEVER_EDITED, LinkIndex
from pipeline.vault.relink.meanings import Meanings
from pipeline.vault.views import Whereabouts


class Mover:
    def __init__(self, catalog: Catalog) -> None:
        self._vault, self._catalog = catalog.vault, catalog
        self._names = FreeNames()
        self._links = Meanings(catalog)
        self._bound_for: dict[str, str] = {}
        """By target, each attachment that is yet to be carried there."""
        self._users: dict[str, set[str]] = {}

    def target(self, path: str, folder: str, where: Whereabouts | None) -> str:
        """A free path in the folder, under the note's own name if that is possible."""
        self._require_real(folder)
        wanted = self._as_dropped(path, folder, where) or f"{folder}/{name_of(path)}"
        folder, name = folder_of(wanted), name_of(wanted)
        if layout.carries_authority(name):
            name = dated_name(stem_of(name), self._vault.now())
        if any(self._clashes(move) for move in self._attachments(path, folder, where)):
            # Plugins name files in code, which is never changed. So attachments keep their names, in a new folder.
            folder += "/" + self._names.claim(self._vault / folder, linkable_name(f"{stem_of(name)} files"))
        while self._would_mislead(path, target := f"{folder}/{self._names.claim(self._vault / folder, name)}"):
            pass
        self._bound_for |= {move.target: move.source for move in self._attachments(path, folder, where)}
        return target

    def moves(self, path: str, target: str, where: Whereabouts | None) -> tuple[Move, ...]:
        """Attachments go first: once the note has moved, nothing would come back for them."""
        return () if path == target else (*self._attachments(path, folder_of(target), where), Move(path, target))

    def carry(self, moves: Sequence[Move]) -> None:
        *attachments, note = moves
        folders = self._vault.folders
        project = folders.project_of(note.target)
        if project and not (self._vault / folders.of_project(project)).is_dir():
            raise Changed(folders.of_project(project))  # Renamed meanwhile. The move would bring the old name back.
        for move in moves:
            self._require_real(folder_of(move.target))
        for move in attachments:
            self._carry_attachment(move, note)
        files.move(self._vault / note.source, self._vault / note.target)

    def carry_announced(self, announced: Moving) -> Placed:
        """Make an announced move, and return the record that confirms it."""
        where = self._vault.trail.notes[announced.id]
        if moves := self.moves(where.path, announced.path, where):
            self.carry(moves)
        return replace(confirmation(announced), moves=tuple(dict.fromkeys((*announced.moves, *moves))))

    def _require_real(self, folder: str) -> None:
        if self._vault.is_through_link(folder):
            raise VaultError(f"{folder} is reached through a symbolic link, so a note there would never be read")

    def _as_dropped(self, path: str, folder: str, where: Whereabouts | None) -> str | None:
        """The Inbox is flat and numbers its names. Under the path that a note came with, links need no repair."""
        drop = where.drop if where else None
        if not drop or not drop.file_as or self._is_passed_through(folder):
            return None
        wanted = f"{folder}/{drop.file_as}"
        renamed_by_hand = name_of(path) != name_of(drop.path)
        blocked = ".." in wanted.split("/") or self._is_blocked(wanted)
        is_filed = self._vault.folders.kind_of(wanted) in layout.FILED_KINDS
        return wanted if is_filed and not (renamed_by_hand or blocked) else None

    def _is_blocked(self, path: str) -> bool:
        steps = (self._vault.root / step for step in PurePosixPath(path).parents[:-2])
        return any(step.is_symlink() or step.is_file() for step in steps)

    def _would_mislead(self, path: str, target: str) -> bool:
        """Whether a note there would take over a link in a file that is never edited."""
        for holder, written in self._lasting_links.naming(name_key(target)):
            meant = self._links.meant(written, holder)
            if meant and meant != path and Resolver([meant, target]).resolve(written, holder) == target:
                return True
        return False

    @cached_property
    def _lasting_links(self) -> LinkIndex:
        return LinkIndex(self._catalog, [e.path for e in self._catalog.entries.values() if e.kind in NEVER_EDITED])

    def _attachments(self, path: str, folder: str, where: Whereabouts | None) -> list[Move]:
        """Those that came with the note and, since nothing is to stay in the Inbox or review, all that it uses there.

        Any other file stays where it is, and the link to it is repaired.
        """
        home, items = folder_of(path), where.attachments if where else []
        if self._is_passed_through(home):
            targets = (target for target in self._links.index.targets_in(path) if not is_markdown(target))
            used = filter(None, (self._links.meant(target, path) for target in targets))
            place_of = self._vault.folders.place_of
            beside = (file for file in used if file.startswith(f"{home}/") and place_of(file) in (None, home))
            kept = (file for file in beside if not is_markdown(file) and self._vault.folders.kind_of(file) == "note")
            items = list(dict.fromkeys([*items, *(file.removeprefix(f"{home}/") for file in kept)]))
        ends = ((f"{home}/{item}", f"{folder}/{item}") for item in items)
        return [
            Move(source, target, not (self._vault / target).exists())
            for source, target in ends
            if (self._vault / source).is_file() and not (self._vault / source).is_symlink()
        ]

    def _is_passed_through(self, folder: str) -> bool:
        return folder in (self._vault.folders.inbox, self._vault.folders.review)

    def _clashes(self, move: Move) -> bool:
        rival = self._vault / (self._bound_for.get(move.target, move.target) if move.is_new else move.target)
        if self._is_blocked(move.target) or rival.is_symlink() or rival.is_dir():
            return True
        return rival.exists() and rival.read_bytes() != (self._vault / move.source).read_bytes()

    def _carry_attachment(self, move: Move, note: Move) -> None:
        """One that another note still uses is copied."""
        source, target = self._vault / move.source, self._vault / move.target
        others = self._users_of(move.source, folder_of(note.source))
        others.discard(note.source)
        if not others and not target.exists():
            files.move(source, target)
        else:
            data = source.read_bytes()
            is_copied = files.create_missing(target, data, *files.traits_of(source)) or files.read(target) == data
            if is_copied and not others:
                files.remove(source, expected=data)
        self._users_of(move.target, folder_of(note.target)).add(note.target)
        for folder in PurePosixPath(move.source).relative_to(folder_of(note.source)).parents[:-1]:
            files.remove_if_empty(self._vault / folder_of(note.source) / folder)

    def _users_of(self, file: str, home: str) -> set[str]:
        """A filed note keeps no file in the Inbox or review: its link follows the file instead."""
        if file not in self._users:
            links = self._links.index.naming(name_key(file))
            users = {holder for holder, written in links if self._links.meant(written, holder) == file}
            near = {user for user in users if folder_of(user) == home}
            self._users[file] = self._came_with[file] | (near if self._is_passed_through(home) else users)
        return self._users[file]

    @cached_property
    def _came_with(self) -> defaultdict[str, set[str]]:
        notes = defaultdict(set)
        for path, note in self._vault.trail.at.items():
            for item in note.attachments:
                notes[f"{folder_of(path)}/{item}"].add(path)
        return notes
