"""Which project a working folder belongs to.

A repository has the project of its own name. The first repository seen under a name claims it, so that another one of
the same name is kept apart. Claims are small files that only their own machine writes.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pipeline.memory.repository import Repository
from pipeline.memory.workplace import Workplace
from pipeline.text.encoding import fingerprint
from pipeline.text.paths import fold, folder_of, match_name, name_of, slug
from pipeline.vault import files
from pipeline.vault.root import Vault


class _Claim(NamedTuple):
    at: float
    machine: str
    root: str
    remote: str


def project_for(vault: Vault, folder: str | Path, *, share: bool = True) -> str | None:
    """The project's name, which need not have a folder under Projects/. The working folder need not exist.

    It is a path on this machine, or the description that a client gave of its own.
    Without `share` a new claim stays on this machine, and the vault is not written to.
    """
    if not str(folder) or "\0" in str(folder):
        return None
    place = Workplace.of(folder)
    here, repository = place.folder, place.repository
    if alias := _alias(vault.settings.aliases, place):
        return vault.project_named(alias) or alias
    if not place.client and here.is_relative_to(root := vault.root.resolve()):
        inner = here.relative_to(root)
        return vault.folders.project_of(f"{inner.as_posix()}/") or _private_among(vault, inner.parts)
    if repository:
        return next(name for name in _names(vault, repository) if _holds(vault, name, place, repository, share))
    projects = vault.projects()
    names = [parent.name for parent in _named_parents(here, place.home)]
    return next(filter(None, (match_name(name, projects) or _private_among(vault, [name]) for name in names)), None)


def _private_among(vault: Vault, names: Sequence[str]) -> str | None:
    """A private project may have been renamed or archived. What is said in its folder must not become general."""
    return next(filter(vault.privacy.covers_project, (name.lstrip("_") for name in names)), None)


def project_spelling(vault: Vault) -> Callable[[str | None], str | None]:
    """What was saved for the repository `my-shop` belongs to `Projects/My Shop` once that exists."""
    projects = vault.projects()
    project_of = vault.folders.project_of
    return cache(lambda name: name and (match_name(project_of(f"{name}/") or name, projects) or name))


def _alias(aliases: Mapping[str, str], place: Workplace) -> str | None:
    """The alias of the nearest folder. Its key is a path, or the end of one, and may hold `*`."""
    here, repository = place.folder, place.repository
    patterns = {_pattern(key.strip(), place): project.strip() for key, project in aliases.items()}
    folders = [here, *here.parents]
    if repository and repository.checkout != repository.root:
        in_main = repository.root / here.relative_to(repository.checkout)
        depth = folders.index(repository.checkout) + 1
        main = [in_main, *in_main.parents]
        folders = [*folders[:depth], *main, *folders[depth:]]
    for folder in folders:
        path = fold(str(folder))
        matches = [key for key in patterns if path == key or fnmatchcase(path, key)]
        if matches:
            return patterns[max(matches, key=len)]
    return None


def _pattern(key: str, place: Workplace) -> str:
    return fold(place.real_path(key) if key.startswith(("/", "~")) else f"*/{key.strip('/')}")


def _named_parents(here: Path, home: Path) -> list[Path]:
    """The folders whose names a person chose: not /home, /tmp or the home folder itself."""
    return [folder for folder in (here, *here.parents[:-2]) if not home.is_relative_to(folder)]


def _names(vault: Vault, repository: Repository) -> list[str]:
    """`api`; if that is taken, `api-acme` after the remote's owner or the parent folder; then one that is unique."""
    owner = name_of(folder_of(repository.remote)) or repository.root.parent.name
    unique = fingerprint(repository.remote or str(repository.root), 8)
    names = (repository.name, f"{repository.name}-{slug(owner, 40)}", f"{repository.name}-{unique}")
    return [vault.project_named(name) or name for name in names]


def _holds(vault: Vault, name: str, place: Workplace, repository: Repository, share: bool) -> bool:
    """Claim the name if it is free, and tell whether it is this repository's."""
    key = slug(name) or fingerprint(name)
    local, shared = vault.local.state / "repositories" / key, vault / vault.folders.ledger / "repositories" / key
    own = _Claim(vault.now().timestamp(), place.client or vault.machine, str(repository.root), repository.remote)
    file = f"{own.machine}.json"
    if not _claims(local, shared):
        with suppress(OSError):
            files.create_missing(local / file, json.dumps(own._asdict()))
    first = min(_claims(local, shared), default=own)
    if not _same_repository(first, own, place):
        return name.endswith(fingerprint(repository.remote or own.root, 8))
    if first.machine == own.machine:
        # It may have moved or gained a remote since. A second clone changes nothing.
        latest = own._replace(at=first.at) if first.root == own.root or not place.has(first.root) else first
        with suppress(OSError):
            for folder in (local, shared) if share else (local,):
                files.put(folder / file, json.dumps(latest._asdict()))
    return True


def _same_repository(first: _Claim, own: _Claim, place: Workplace) -> bool:
    same_machine = first.machine == own.machine
    if same_machine and first.root == own.root:
        return True
    if first.remote:
        return first.remote == own.remote
    return not (same_machine and place.has(first.root))


def _claims(local: Path, shared: Path) -> list[_Claim]:
    """Each machine's claim. This machine's local file is never older than its shared one."""
    claims: dict[str, _Claim] = {}
    for file in (*shared.glob("*.json"), *local.glob("*.json")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            found = json.loads(file.read_bytes())
            claims[file.name] = _Claim(float(found["at"]), *(str(found[field]) for field in _Claim._fields[1:]))
    return list(claims.values())
