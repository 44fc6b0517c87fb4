"""The git repository around a folder, read from its files: starting git would cost a hook too much."""

import os
import re
import stat
from pathlib import Path
from typing import NamedTuple


class Repository(NamedTuple):
    checkout: Path
    """The worktree that holds the folder."""
    root: Path
    """The main checkout, which all worktrees share."""
    remote: str
    """As `host/owner/name`, whatever the protocol and without credentials; empty if there is none."""

    @property
    def name(self) -> str:
        return self.root.name.removesuffix(".git")


def repository_of(folder: Path) -> Repository | None:
    for checkout in (folder, *folder.parents):
        # A home folder kept in git holds dotfiles, and is not the project of all that lies under it.
        if checkout.name and checkout != Path.home().resolve() and (store := _store(checkout)):
            root = store.parent if store.name.startswith(".") else store
            return Repository(checkout, root, _remote(_text(store / "config")))
    return None


def _store(checkout: Path) -> Path | None:
    """Where git keeps the history. None for a submodule, which counts as a subfolder."""
    marker = checkout / ".git"
    if os.path.isdir(marker):
        # Anyone can make one in a folder such as /tmp, and a sandbox may do so for as long as a command runs.
        return None if os.stat(checkout).st_mode & stat.S_ISVTX else marker
    pointer = _text(marker)
    if not pointer.startswith("gitdir:"):
        return None
    store = Path(os.path.realpath(checkout / pointer.removeprefix("gitdir:").strip()))
    if store.parent.name == "worktrees":
        return store.parent.parent
    return None if "modules" in store.parts else marker


def _remote(config: str) -> str:
    urls = dict(re.findall(r'(?m)^\s*\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*(.+)', config))
    url = urls.get("origin") or next(iter(urls.values()), "")
    address = re.sub(r"^(?:[\w+]+://)?(?:[^/]*@)?|:\d+(?=/)|\?.*", "", url.strip().strip('"'))
    return address.replace(":", "/").rstrip("/").removesuffix(".git").lower()


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
