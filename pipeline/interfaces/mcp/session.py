"""What a server keeps between calls, and how one call is carried out."""

import threading
from collections.abc import Callable
from pathlib import Path

from mcp.server.mcpserver.exceptions import ToolError

from pipeline.memory.projects import project_for
from pipeline.search.finder import Finder
from pipeline.text.encoding import encode
from pipeline.text.secrets import mask
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault


class Session:
    """`folder` is where the client works, if it started the server there."""

    def __init__(self, vault: Vault, folder: Path | None) -> None:
        self.vault = vault
        self._folder = folder
        self.finder = Finder(vault)
        self._one_at_a_time = threading.Lock()

    def call(self, work: Callable[[], str]) -> str:
        """On the settings as they are now, with any failure put into words for the agent."""
        with self._one_at_a_time:
            try:
                self.vault.require()
                self.vault.reload()
                answer = self.finder.surviving_damage(work)
            except (VaultError, OSError) as error:
                raise ToolError(mask(str(error))) from error
        # A file name that is not valid UTF-8 cannot be sent as JSON.
        return encode(answer).decode()

    def project(self, named: str | None, *, share: bool = True) -> str | None:
        if named and named.strip():
            return self.vault.project_named(named) or named.strip()
        return project_for(self.vault, self._folder, share=share) if self._folder else None

    def close(self) -> None:
        self.finder.close()
