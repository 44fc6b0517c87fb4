"""What Telegram may not be told. Every doubt counts as private."""

import re
from functools import cached_property

from pipeline.health import conflicts
from pipeline.messaging.subjects import Subject
from pipeline.search.catalog import Catalog
from pipeline.vault import layout
from pipeline.vault.names import fold
from pipeline.vault.privacy import is_private_project

_WORD = re.compile(r"[^\s/\"'`“”‘’(),:;\[\]]+")


class Boundary:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._vault = catalog.vault

    def hides_project(self, project: str) -> bool:
        return is_private_project(self._vault, project)

    def hides_path(self, path: str) -> bool:
        return self._catalog.is_private(path) or self._catalog.is_unreadable(path)

    def hides_note(self, note: Subject) -> bool:
        """Also one that was dropped under a private name, or for a private project."""
        drop = note.drop
        return (
            self.hides_path(note.path)
            or self._vault.matches_private(drop.get("name", ""))
            or self._vault.matches_private(drop.get("path", ""))
            or bool(drop.get("project") and self.hides_project(drop["project"]))
        )

    def hides_conflict(self, copy: str) -> bool:
        return conflicts.is_private(self._catalog, conflicts.parse_copy(copy, {}))

    def hides_problem(self, key: str, text: str) -> bool:
        kind, _, path = key.partition(":")
        return self.hides_text(text) or self.hides_text(key) or (kind == "drop" and self._says_private(path))

    def _says_private(self, drop: str) -> bool:
        """The catalog does not cover the drop folder."""
        try:
            return layout.is_markdown(drop) and self._catalog.read(drop).private
        except OSError:
            return False

    def hides_text(self, text: str) -> bool:
        """Whether free text, such as an error, names something private. Names may have spaces in them."""
        folded = fold(text)
        if any(name in folded for name in self._private_names):
            return True
        if not self._vault.settings.private:
            return False
        words = list(_WORD.finditer(text))
        phrases = (text[first.start() : last.end()] for at, first in enumerate(words) for last in words[at : at + 20])
        names = (phrase.rstrip(".") for phrase in phrases)
        paths = (path for name in names for path in (name, f"{layout.PROJECTS}/{name}/.md"))
        return any(map(self._vault.matches_private, paths))

    @cached_property
    def _private_names(self) -> set[str]:
        paths = [path for path in self._catalog.entries if self._catalog.is_private(path)]
        # Every project has a STATE.md, so such a name alone tells nothing.
        return {
            fold(path if layout.carries_authority(layout.name_of(path)) else layout.name_of(path)) for path in paths
        }
