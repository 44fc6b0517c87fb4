"""The project of a working folder that an old conversation names. By now the folder may be gone."""

import os
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from pipeline.memory.projects import project_for
from pipeline.vault.markup import one_line
from pipeline.vault.root import Vault


def project_label(vault: Vault, folder: str) -> str:
    """The folder's project or, where it has none, its own name. Empty for a home folder and the like."""
    if project := project_for(vault, folder):
        return one_line(project)
    # Agents keep their worktrees in a hidden folder of the repository.
    parts = list(takewhile(lambda part: not part.startswith("."), PureWindowsPath(folder).parts))[1:]
    is_home = Path("/", *parts) == Path.home() or (len(parts) == 2 and parts[0] in ("home", "Users"))
    return "" if len(parts) < 2 or is_home else one_line(parts[-1])


def is_plain_folder(vault: Vault, folder: str) -> bool:
    """Whether the folder is here, and is neither a repository nor a project's: ~/Downloads, say."""
    return os.path.isdir(folder) and project_for(vault, folder, share=False) is None
