"""Saving the `<remember>` tags that no hook caught. Each is saved once, so a fact that was deleted stays deleted."""

from functools import cached_property

from pipeline.agents.digest import Digest
from pipeline.agents.folders import is_plain_folder
from pipeline.memory.facts import LONGEST_FACT, TYPES, FactBook
from pipeline.memory.tags import Tag
from pipeline.text.encoding import fingerprint
from pipeline.text.secrets import mask
from pipeline.vault.records import Backfilled
from pipeline.vault.root import Vault


class Backfill:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._new: list[str] = []
        self._saved = 0

    @cached_property
    def _book(self) -> FactBook:
        return FactBook(self._vault)

    @cached_property
    def _handled(self) -> set[str]:
        return self._vault.ledger.keys(Backfilled)

    def save_tags(self, tags: list[Tag], digest: Digest) -> None:
        for text, typed in tags:
            key = fingerprint(f"{digest.folder} {mask(text)}")
            if key in self._handled or len(text) > LONGEST_FACT:
                continue
            # The same type and scope as the hook would have given it.
            is_general = not digest.private and is_plain_folder(self._vault, digest.folder)
            result = self._book.remember(
                text,
                type=typed if typed in TYPES else None,
                here=None if is_general else digest.project or None,
                agent=digest.agent,
                day=digest.updated.date(),
            )
            self._saved += result.outcome == "saved"
            self._handled.add(key)
            self._new.append(key)

    def finish(self) -> int:
        """The number of facts saved."""
        if self._new:
            self._vault.ledger.append(Backfilled(keys=self._new))
        return self._saved
