"""A dropped folder that is plainly not notes, such as a code repository. It stays whole until a person has answered."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

ANSWER = ".vaultpipe-take"
"""A file in the folder, by which a person has said that it is to be filed after all."""

_OF_PROGRAMS = r"node_modules|bower_components|site-packages|__pycache__|.+\.(?:app|framework|xcodeproj|photoslibrary)"
_MANIFESTS = frozenset(
    """
    package.json pyproject.toml setup.py requirements.txt cargo.toml go.mod pom.xml build.gradle build.gradle.kts
    gemfile composer.json cmakelists.txt makefile package.swift mix.exs pubspec.yaml
    """.split()  # noqa: SIM905
)
_CODE = (
    r".+\.(?:py|ipynb|[cm]?js|[jt]sx|ts|vue|svelte|s?css|[ch](?:pp)?|cc|cs|csproj|go|rs|java|kt|scala|swift|m|rb|php|pl"
    r"|lua|r|jl|hs|exs?|dart|zig|nix|sh|ps1|sql|tf|toml|ya?ml|lock)"
)
_ABOUT_CODE = r"(?:readme|licen[cs]e|copying|change(?:log|s)|contributing|security|code_of_conduct|agents|claude)\b.*"
_OF_ATTACHMENTS = r".*(?:attachments?|assets|files|resources)|_?(?:images|img|media)"
_MANY = 20
_ENOUGH_TO_JUDGE = 2000


def what_else(folder: str, *, is_whole_drop: bool, is_readable: Callable[[str], bool]) -> str | None:
    """What it looks like, unless that is notes. A folder within a drop is only judged by plain signs of code."""
    inside, name = {name.lower() for name in os.listdir(folder)}, os.path.basename(folder).lower()
    if ANSWER in inside:
        return None
    if re.fullmatch(_OF_PROGRAMS, name) or "pyvenv.cfg" in inside:
        return "a program's files"
    has_manifest, has_history = bool(inside & _MANIFESTS), bool(inside & {".git", ".hg", ".svn"})
    is_whole_drop = is_whole_drop and not re.fullmatch(_OF_ATTACHMENTS, name)
    if ".obsidian" in inside or not (has_manifest or has_history or is_whole_drop):
        return None
    names = list(islice(_file_names(folder), _ENOUGH_TO_JUDGE))
    kinds = Counter(_kind(name.lower(), is_readable) for name in names)
    code, notes = kinds["code"], kinds["note"]
    if has_manifest:
        is_code = 4 * code > notes or "node_modules" in inside
    else:
        is_code = code > notes if has_history else code > 4 * max(notes, 1)
    if is_code:
        return "a code repository"
    is_other = is_whole_drop and not notes and len(names) >= _MANY and not _is_referred_to(folder, names, is_readable)
    return "a folder of files without a note" if is_other else None


def are_notes(paths: list[str], is_readable: Callable[[str], bool]) -> bool:
    """Whether a zip of these files is worth unpacking."""
    if any(re.fullmatch(_OF_PROGRAMS, folder.lower()) for path in paths for folder in path.split("/")[:-1]):
        return False
    names = [os.path.basename(path).lower() for path in paths if "_files/" not in path]
    kinds = Counter(_kind(name, is_readable) for name in names)
    return kinds["note"] > kinds["code"] * (4 if _MANIFESTS.intersection(names) else 1)


def _file_names(folder: str) -> Iterator[str]:
    for _, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not re.fullmatch(rf"\..*|.*_files|{_OF_PROGRAMS}", name))
        yield from sorted(name for name in names if not name.startswith("."))


def _kind(name: str, is_readable: Callable[[str], bool]) -> str:
    if re.fullmatch(_CODE, name):
        return "code"
    return "note" if is_readable(name) and not (name in _MANIFESTS or re.fullmatch(_ABOUT_CODE, name)) else "other"


def _is_referred_to(folder: str, names: list[str], is_readable: Callable[[str], bool]) -> bool:
    """Whether a note that was dropped beside it names one of its files."""
    wanted = [os.fsencode(name.replace(" ", space)) for name in names[:_MANY] for space in (" ", "%20")]
    for entry in list(os.scandir(os.path.dirname(folder))):
        if entry.is_file(follow_symlinks=False) and is_readable(entry.name):
            with suppress(OSError), open(entry.path, "rb") as file:
                if any(map(file.read(1_000_000).__contains__, wanted)):
                    return True
    return False
