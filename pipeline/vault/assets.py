"""What ships with the program: prompts, unit templates and the vault template."""

import sys
from pathlib import Path

from pipeline.vault.layout import PROMPTS
from pipeline.vault.root import Vault

_PACKAGE = Path(__file__).parent.parent


def asset(path: str) -> Path:
    """A wheel holds these inside the package; a checkout has them at its top level."""
    packaged = _PACKAGE / "assets"
    return (packaged if packaged.is_dir() else _PACKAGE.parent) / path


def prompt(vault: Vault, name: str) -> str:
    """The text of `prompts/<name>.md`. A file of that name in the vault's Resources/prompts/ wins."""
    own = vault.read_text(f"{PROMPTS}/{name}.md")
    return (own or "").strip() or asset(f"prompts/{name}.md").read_text(encoding="utf-8").strip()


def command_line() -> list[str]:
    """Starts this very installation from a scheduler or an agent, whatever their PATH and working folder."""
    # Resolving the interpreter's symlink would leave the virtual environment. -P keeps a folder named
    # `pipeline` in the caller's working folder from being imported in our place.
    return [sys.executable, "-P", "-m", "pipeline"]
