"""A working folder, with all that its machine's disk says about it. A server cannot look at a client's."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from pipeline.memory.repository import Repository, repository_of
from pipeline.text.encoding import fingerprint
from pipeline.text.paths import is_within
from pipeline.vault import files
from pipeline.vault.machine import app_folders, machine_id


class Workplace(NamedTuple):
    folder: Path
    home: Path
    repository: Repository | None
    client: str = ""
    """The machine, unless it is this one. Only a client's has the fields below."""
    links: Mapping[str, str] = {}
    """The symbolic links in its home that lead towards the folder, since an alias may go through one."""
    namesakes: Sequence[str] = ()
    """Its repositories of this name that are still there. One that is gone has been moved."""

    @classmethod
    def of(cls, folder: str | Path) -> Self:
        """A path on this machine, or a client's `description`."""
        if str(folder).startswith('{"'):
            return cls.described(str(folder))
        here = Path(os.path.realpath(os.path.expanduser(folder)))
        return cls(here, Path.home().resolve(), repository_of(here))

    @classmethod
    def described(cls, description: str) -> Self:
        """Raises ValueError for anything else, such as a path."""
        try:
            told = json.loads(description)
            folder, found = Path(told["folder"]), told["repository"]
            repository = Repository(Path(found[0]), Path(found[1]), str(found[2])) if found else None
            if description.startswith('{"') and (not repository or folder.is_relative_to(repository.checkout)):
                links = {str(link): str(target) for link, target in told["links"].items()}
                # It names a file, which must not be the one that the machine would write with a copy of the vault.
                client = fingerprint(f"client {told['machine']}", 10)
                return cls(folder, Path(told["home"]), repository, client, links, list(told["namesakes"]))
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise ValueError("that does not describe a working folder")

    def has(self, repository_root: str) -> bool:
        return repository_root in self.namesakes if self.client else os.path.isdir(repository_root)

    def real_path(self, typed: str) -> str:
        """Of an absolute path, or of one that starts with `~`."""
        if not self.client:
            return os.path.realpath(os.path.expanduser(typed))
        path = os.path.normpath(f"{self.home}{typed[1:]}" if typed.partition("/")[0] == "~" else typed)
        for link, target in self.links.items():
            path = target + path[len(link) :] if is_within(path, link) else path
        return path


def description(folder: str | Path) -> str:
    """What a client sends in place of a path. It stands for the folder wherever the server would keep one."""
    here, home, repository, *_ = Workplace.of(folder)
    towards = [here, repository.root] if repository else [here]
    candidates = [str(Path.home())]
    with suppress(OSError), os.scandir(home) as entries:
        candidates += sorted(entry.path for entry in entries if entry.is_symlink())
    targets = {link: os.path.realpath(link) for link in candidates}
    links = {link: to for link, to in targets.items() if to != link and any(f.is_relative_to(to) for f in towards)}
    told = {"machine": machine_id(), "folder": here, "home": home, "repository": repository, "links": links}
    return json.dumps({**told, "namesakes": _namesakes(repository) if repository else []}, default=str)


def _namesakes(repository: Repository) -> list[str]:
    file, roots = app_folders().state / "namesakes" / fingerprint(repository.name.casefold()), {str(repository.root)}
    with suppress(OSError, ValueError):
        roots.update(filter(os.path.isdir, json.loads(file.read_bytes())))
    with suppress(OSError):
        files.put(file, json.dumps(sorted(roots)))
    return sorted(roots)
