"""Saving the tags of a live reply. Those that cannot be saved now wait on this machine for the next hook."""

import json
import os
from contextlib import suppress
from pathlib import Path

from pipeline.memory.facts import LONGEST_FACT, SUPERSEDED, TYPES, FactBook
from pipeline.memory.projects import project_for
from pipeline.memory.tags import Tag
from pipeline.vault import files
from pipeline.vault.errors import VaultError
from pipeline.vault.masking import mask
from pipeline.vault.root import Vault


def catch(vault: Vault, tags: list[Tag], folder: str, agent: str) -> None:
    tags = [tag._replace(text=mask(tag.text)[:LONGEST_FACT]) for tag in tags]
    try:
        _save(vault, tags, folder, agent)
    except (VaultError, OSError):
        # The disk is not mounted, or a typo in the settings hides which projects are private.
        kept = {"tags": tags, "folder": folder, "agent": agent}
        files.create(_waiting(vault) / f"{os.urandom(8).hex()}.json", json.dumps(kept), mode=0o600)
        raise


def catch_up(vault: Vault) -> None:
    for file in sorted(_waiting(vault).glob("*.json")):
        with suppress(VaultError, OSError, ValueError, KeyError, TypeError):
            data = file.read_bytes()
            kept = json.loads(data)
            _save(vault, [Tag(*tag) for tag in kept["tags"]], kept["folder"], kept["agent"])
            files.remove(file, expected=data)


def _save(vault: Vault, tags: list[Tag], folder: str, agent: str) -> None:
    vault.require()
    here = project_for(vault, folder)
    book = FactBook.for_saving(vault, [tag.text for tag in tags])
    for text, typed in tags:
        type = typed if typed in TYPES else None
        # Only a person brings back a fact that was retired.
        book.remember(text, type=type, here=here, agent=agent, revive=(SUPERSEDED,))


def _waiting(vault: Vault) -> Path:
    return vault.local.state / "unsaved-facts"
