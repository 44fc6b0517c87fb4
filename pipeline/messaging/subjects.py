"""What a message can be about: a note, known by its id, or a file that could not become one, known by its path."""

from collections.abc import Iterable
from typing import NamedTuple

from pipeline.vault import layout
from pipeline.vault.ledger import Record
from pipeline.vault.root import Vault
from pipeline.vault.trail import By, Whereabouts

_FILE = "file:"


class Subject(NamedTuple):
    id: str
    path: str
    by: By
    candidates: list[str]
    drop: Record
    gone: bool

    @property
    def needs_review(self) -> bool:
        return not self.gone and self.by in ("doubt", "unreadable") and self.path.startswith(f"{layout.REVIEW}/")

    def id_at(self, path: str) -> str:
        """What it is known by after a move."""
        return _FILE + path if self.id.startswith(_FILE) else self.id


def id_of(drop: Record) -> str:
    return str(drop.get("id") or _FILE + drop["path"])


def locate(vault: Vault, subject_id: str) -> Subject | None:
    if not subject_id.startswith(_FILE):
        note = vault.trail.notes.get(subject_id)
        return _note(note) if note else None
    path = subject_id.removeprefix(_FILE)
    namesakes = [drop for drop in _refused(vault) if layout.name_of(drop["path"]) == layout.name_of(path)]
    return _file(vault, path, namesakes[-1] if namesakes else {})


def locate_all(vault: Vault, ids: Iterable[str]) -> list[Subject]:
    return [subject for subject_id in dict.fromkeys(ids) if (subject := locate(vault, subject_id))]


def in_review(vault: Vault) -> list[Subject]:
    """What the program put there. The ledger of another machine can arrive before its files do."""
    notes = [_note(note) for path, note in vault.trail.at.items() if path.startswith(layout.REVIEW)]
    others = {drop["path"]: _file(vault, drop["path"], drop) for drop in _refused(vault)}
    return [
        subject for subject in (*notes, *others.values()) if subject.needs_review and (vault / subject.path).exists()
    ]


def _refused(vault: Vault) -> list[Record]:
    return [drop for drop in vault.ledger.of("drop") if drop["outcome"] == "review" and not drop.get("id")]


def _note(note: Whereabouts) -> Subject:
    return Subject(note.id, note.path, note.by, note.placement.get("candidates", []), note.drop or {}, note.gone)


def _file(vault: Vault, path: str, drop: Record) -> Subject:
    return Subject(_FILE + path, path, "unreadable", [], drop, gone=not (vault / path).is_file())
