"""The project of a working folder that an old conversation names. By now the folder may be gone."""

import os
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from pipeline.memory.projects import project_for
from pipeline.text.markup import one_line
from pipeline.vault.root import Vault

_NOT_PROJECTS = ("tmp", "root", "home", "Users", "var", "etc", "opt", "usr", "mnt")


def project_label(vault: Vault, folder: str) -> str:
    """The folder's project or, where it has none, its own name. Empty for a home folder and the like."""
    if _could_be_here(folder) and (project := project_for(vault, folder)):
        return one_line(project)
    path = PureWindowsPath(folder)  # It reads both kinds of slash.
    names = path.parts[1:] if path.anchor else path.parts
    # Claude Code keeps its worktrees in a hidden folder of the repository.
    visible = list(takewhile(lambda name: not name.startswith("."), names))
    is_home = Path("/", *visible) == Path.home() or (len(visible) == 2 and visible[0] in ("home", "Users"))
    if is_home or not visible or (len(visible) == 1 and visible[0] in (*_NOT_PROJECTS, "~")):
        # Codex keeps them in `~/.codex/worktrees/<id>/<repository>`.
        return one_line("".join(names[names.index("worktrees") + 2 :][:1])) if "worktrees" in names else ""
    return one_line(visible[-1])


def is_plain_folder(vault: Vault, folder: str) -> bool:
    """Whether the folder is here, and is neither a repository nor a project's: ~/Downloads, say."""
    return _could_be_here(folder) and os.path.isdir(folder) and project_for(vault, folder, share=False) is None


def _could_be_here(folder: str) -> bool:
    """Any other, such as one from Windows, would be looked for under the folder that the import runs in."""
    return folder.startswith(("/", "~"))
