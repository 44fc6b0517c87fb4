"""Opt-in history: a commit in a repository of our own, outside the synced folder. It has no remote."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from pipeline.text.markup import counted
from pipeline.vault import files, layout
from pipeline.vault.errors import VaultError
from pipeline.vault.listing import files_under
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

# Outranks any .gitattributes in the vault, so that files are kept byte for byte.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"
_OPTIONS = ("user.name=vaultpipe", "user.email=vaultpipe@localhost", "core.hooksPath=/dev/null", "gc.autoDetach=false")
_LONGEST_SECONDS = 300


def repository(vault: Vault) -> Path:
    return vault.local.state / "history.git"


def commit_history(vault: Vault, tick: Tick) -> None:
    if not vault.settings.history.enabled:
        return
    tick.come_back()  # Git also sees files that the catalog does not.
    vault.require()  # An unmounted disk must not be recorded as the deletion of everything.
    try:
        _prepare(vault)
        _stage(vault)
        if changed := _git(vault, "diff", "--cached", "--name-only", "--no-renames", "-z"):
            _git(vault, "commit", "--quiet", "--untracked-files=no", "--message", _subject(tick, len(changed)))
    except VaultError as error:
        tick.problem("history", f"the history is not being kept: {error}")


def _prepare(vault: Vault) -> None:
    folder = repository(vault)
    # Left by a killed tick. This one holds the vault's lock, so no other is at work.
    for lock in ("index.lock", "HEAD.lock", "config.lock", "refs/heads/main.lock"):
        (folder / lock).unlink(missing_ok=True)
    if not (folder / "info/attributes").exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds private notes too.
        _git(vault, "init", "--quiet", "--template=", "--initial-branch=main")
        files.put(folder / "info/attributes", _ATTRIBUTES)


def _stage(vault: Vault) -> None:
    """By name rather than with `git add`, which obeys the vault's .gitignore and stops at a repository inside it."""
    present, passed_over = _files(vault)
    prefixes = tuple(f"{path}/" for path in passed_over)
    gone = [path for path in set(_git(vault, "ls-files", "-z")) - present if not f"{path}/".startswith(prefixes)]
    if gone:
        _git(vault, "update-index", "--force-remove", "-z", "--stdin", paths=gone)
    _git(vault, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", paths=sorted(present))


def _files(vault: Vault) -> tuple[set[str], set[str]]:
    """What is to be kept, and what is there but cannot be: too large, or unreadable."""
    paths, unreadable = files_under(vault.folders, vault.root, "", vault.folders.incoming, vault.folders.archive)
    listed, passed_over = set(paths), set(unreadable)
    for path in listed:
        file = f"{vault.root}/{path}"
        with suppress(FileNotFoundError):
            if os.stat(file).st_size > layout.MAX_FILE_BYTES or not os.access(file, os.R_OK):
                passed_over.add(path)
    return listed - passed_over, passed_over


def _subject(tick: Tick, changed: int) -> str:
    outcomes = Counter(event.outcome for event in tick.events if event.outcome not in ("note", "notice", "waiting"))
    done = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    return f"{counted(changed, 'file')} changed" + (f": {done}" if done else "")


def _git(vault: Vault, *arguments: str, paths: list[str] | None = None) -> list[str]:
    """The environment is bare, so the person's own git settings, hooks, keys and repositories play no part."""
    import subprocess

    environment = {
        **{name: os.environ[name] for name in ("PATH", "TZ") if name in os.environ},
        "GIT_DIR": str(repository(vault)),
        "GIT_WORK_TREE": str(vault.root),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
    }
    command = ["git", *(word for option in _OPTIONS for word in ("-c", option)), *arguments]
    names = b"".join(os.fsencode(path) + b"\0" for path in paths or [])
    try:
        done = subprocess.run(
            command, input=names, cwd=vault.root, env=environment, capture_output=True, timeout=_LONGEST_SECONDS
        )
    except FileNotFoundError:
        raise VaultError("git is not installed") from None
    except subprocess.TimeoutExpired:
        raise VaultError(f"`git {arguments[0]}` took more than {_LONGEST_SECONDS} seconds") from None
    if done.returncode:
        # Only the cause: git's message may name a private file, and this one goes to Telegram.
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0].rpartition(": ")[2]
        raise VaultError(f"`git {arguments[0]}` failed in {repository(vault)} ({cause})")
    return os.fsdecode(done.stdout).split("\0")[:-1]
