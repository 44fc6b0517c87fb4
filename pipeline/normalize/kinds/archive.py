"""A zip, as the files of a dropped folder. It is unpacked in memory, so a refused one has written nothing."""

import io
import re
import stat
import time
import zipfile
from contextlib import suppress
from typing import NamedTuple

from pipeline.normalize.kinds import Unconvertible
from pipeline.normalize.odd_folders import are_notes
from pipeline.normalize.scan import is_apps_own, is_archive, is_document, is_hidden
from pipeline.text.paths import fold, safe_name, told_apart

MAX_BYTES = 300_000_000
MAX_FILES = 10_000

_DEEPEST = 2
_LONGEST_PATH_BYTES = 600
_IS_ENCRYPTED, _IS_UTF_8 = 0x1, 0x800


class Unpacked(NamedTuple):
    files: dict[str, bytes]
    saved_ns: dict[str, int]
    is_private: bool
    """Whether a folder in it was marked so."""


def unpack(data: bytes) -> Unpacked:
    """Raises Unconvertible. What a dropped folder would leave behind, such as `.DS_Store`, stays in the original."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        raise Unconvertible("it is damaged, or not a zip") from None
    _require_small(archive, [MAX_BYTES, MAX_FILES], 0)
    named = [(_parts_of(member), member) for member in archive.infolist()]
    wanted = [("/".join(map(safe_name, parts)), member) for parts, member in named if _is_wanted(parts, member)]
    if any(member.flag_bits & _IS_ENCRYPTED for _, member in wanted):
        raise Unconvertible("it is protected by a password")
    paths = [path for path, _ in wanted if not is_apps_own(path)]
    if not are_notes(paths, lambda name: is_document(name) or is_archive(name)):
        raise Unconvertible("it holds no notes or documents, or mostly code, so it was not unpacked")
    found = Unpacked({}, {}, any(parts[-1:] == [".private"] for parts, _ in named))
    taken = {fold(path[: slash.start()]) for path, _ in wanted for slash in re.finditer("/", path)}
    for path, member in wanted:
        content = archive.read(member)
        while fold(path) in taken:
            path = told_apart(path, content, 4)
        if len(path.encode()) > _LONGEST_PATH_BYTES:
            raise Unconvertible("a path in it is too long")
        taken.add(fold(path))
        found.files[path], found.saved_ns[path] = content, int(time.mktime((*member.date_time, 0, 0, -1))) * 10**9
    return found


def _require_small(archive: zipfile.ZipFile, room: list[int], depth: int) -> None:
    """Zips within it count too, since each is unpacked in its turn. `zipfile` never yields more than a size says."""
    members = archive.infolist()
    room[:] = room[0] - sum(member.file_size for member in members), room[1] - len(members)
    if min(room) < 0:
        raise Unconvertible(f"it unpacks past the limit of {MAX_BYTES // 1_000_000} MB or {MAX_FILES:,} files")
    if depth > _DEEPEST:
        raise Unconvertible(f"it holds zips within zips, past the limit of {_DEEPEST}")
    for member in members:
        if is_archive(safe_name(member.filename.rpartition("/")[2])) and not member.flag_bits & _IS_ENCRYPTED:
            with suppress(zipfile.BadZipFile):
                _require_small(zipfile.ZipFile(io.BytesIO(archive.read(member))), room, depth + 1)


def _parts_of(member: zipfile.ZipInfo) -> list[str]:
    name = member.filename
    if not member.flag_bits & _IS_UTF_8:  # macOS writes UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    parts = re.split(r"[/\\]", name)
    if ".." in parts or re.match(r"[/\\].|[A-Za-z]:[/\\]", name):
        raise Unconvertible("it would unpack outside its folder")
    return [part for part in parts if part not in ("", ".")]


def _is_wanted(parts: list[str], member: zipfile.ZipInfo) -> bool:
    *folders, name = parts or ["."]
    if is_hidden(name, is_folder=False) or any(one == "__MACOSX" or is_hidden(one, is_folder=True) for one in folders):
        return False
    return bool(member.file_size) and not (member.is_dir() or stat.S_ISLNK(member.external_attr >> 16))
