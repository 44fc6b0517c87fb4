"""What a server keeps between calls, and how one call is carried out."""

import threading
from collections.abc import Callable
from pathlib import Path

from mcp.server.mcpserver.exceptions import ToolError

from pipeline.memory.projects import project_for
from pipeline.search.cache import CacheError, is_damage, surviving_damage
from pipeline.search.catalog import Catalog
from pipeline.search.finder import Finder
from pipeline.vault.errors import VaultError
from pipeline.vault.masking import mask
from pipeline.vault.root import Vault


class Session:
    """`folder` is where the client works, if it started the server there."""

    def __init__(self, vault: Vault, folder: Path | None) -> None:
        self.vault = vault
        self._folder = folder
        self._finder: Finder | None = None
        self._one_at_a_time = threading.Lock()

    def call(self, work: Callable[[], str]) -> str:
        """On the settings as they are now, with the answer masked and a failure put into words for the agent."""
        with self._one_at_a_time:
            try:
                self.vault.require()
                self.vault.reload()
                answer = surviving_damage(self.vault.local.cache, lambda: self._attempt(work))
            except (VaultError, OSError) as error:
                raise ToolError(_sendable(str(error))) from error
        return _sendable(answer)

    def _attempt(self, work: Callable[[], str]) -> str:
        try:
            return work()
        except CacheError as error:
            if is_damage(error):
                self.close()
            raise

    def finder(self) -> Finder:
        """Opened on first use, since most sessions never search, and brought up to date on each."""
        if self._finder is None:
            self._finder = Finder(self.vault)
        else:
            self._finder.refresh()
        return self._finder

    def catalog(self) -> Catalog:
        return self.finder().catalog

    def project(self, named: str | None, *, share: bool = True) -> str | None:
        if named and named.strip():
            return self.vault.project_named(named) or named.strip()
        return project_for(self.vault, self._folder, share=share) if self._folder else None

    def close(self) -> None:
        if self._finder:
            self._finder.close()
            self._finder = None


def _sendable(text: str) -> str:
    return mask(text).encode(errors="replace").decode()
