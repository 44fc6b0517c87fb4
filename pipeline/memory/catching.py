"""Saving the tags that a hook has caught. Those that cannot be saved wait on this machine."""

import json
from contextlib import suppress
from pathlib import Path

from pipeline.memory.facts import FactBook, Remembered
from pipeline.memory.projects import project_for
from pipeline.memory.tags import LONGEST_FACT, Tag
from pipeline.text.encoding import fingerprint
from pipeline.text.secrets import mask
from pipeline.vault import files
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault


def catch(vault: Vault, tags: list[Tag], folder: str, agent: str) -> list[Remembered]:
    tags = [tag._replace(text=mask(tag.text)[:LONGEST_FACT]) for tag in tags]
    try:
        return _save_tags(vault, tags, folder, agent)
    except (VaultError, OSError):
        # The disk is not mounted, or a typo in the settings hides which projects are private.
        tags = [tag._replace(said=tag.said or vault.now().timestamp()) for tag in tags]
        kept = json.dumps({"tags": tags, "folder": folder, "agent": agent})
        # Named after what it holds, since a client sends its turn again until that is saved.
        name = fingerprint(ascii([folder, *(tag._replace(said=0) for tag in tags)]))
        files.put(_unsaved_folder(vault) / f"{name}.json", kept, mode=0o600)
        raise


def catch_up(vault: Vault) -> None:
    for file in sorted(_unsaved_folder(vault).glob("*.json")):
        with suppress(VaultError, OSError, ValueError, KeyError, TypeError):
            data = file.read_bytes()
            kept = json.loads(data)
            _save_tags(vault, [Tag(*tag) for tag in kept["tags"]], kept["folder"], kept["agent"])
            files.remove(file, expected=data)


def _save_tags(vault: Vault, tags: list[Tag], folder: str, agent: str) -> list[Remembered]:
    vault.require()
    here = project_for(vault, folder)
    book = FactBook.for_saving(vault, tags)
    return [book.save_tag(tag, here=here, agent=agent) for tag in tags]


def _unsaved_folder(vault: Vault) -> Path:
    return vault.local.state / "unsaved-facts"
