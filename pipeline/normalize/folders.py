"""Notes that link to each other by path keep the folders that those links spell out, so no body has to change."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import takewhile

from pipeline.normalize.attachments import is_reserved
from pipeline.normalize.naming import usable_name
from pipeline.normalize.waiting import Found
from pipeline.text.encoding import decode
from pipeline.text.links import links_in
from pipeline.text.paths import fold, folder_of


def folders_in_links(notes: Sequence[Found]) -> set[str]:
    """Of each link from one of these notes to another, the outermost folders that it leads through."""
    ending_in = defaultdict(list)
    for note in notes:
        parts = _linked_as(note.path).split("/")
        for start in range(len(parts)):
            ending_in["/".join(parts[start:])].append(note.path)
    folders: set[str] = set()
    for note in notes:
        with suppress(OSError):  # Taking the note will meet the same failure, and report it.
            for target in {link.target for link in links_in(decode(note.file.read_bytes())) if "/" in link.target}:
                folders.update(_folders_in(note.path, target, ending_in))
    return folders


def _folders_in(source: str, target: str, ending_in: Mapping[str, list[str]]) -> set[str]:
    """A path starts at the note that holds it or, as Obsidian allows, at any folder above the other."""
    if relative := ending_in.get(_linked_as(posixpath.normpath(f"{folder_of(source)}/{target}"))):
        ends = [source.split("/"), relative[0].split("/")]
        alike = list(takewhile(lambda parts: len(set(parts)) == 1, zip(*ends, strict=False)))
        return {"/".join(end[: len(alike) + 1]) for end in ends}
    return {path.rsplit("/", target.count("/"))[0] for path in ending_in.get(_linked_as(target), ())}


def _linked_as(path: str) -> str:
    return fold(path).removesuffix(".md")


def kept_folder(path: str, home: str, folders: set[str]) -> str:
    """The part of a dropped note's folder, below `home`, that is made again wherever the note is filed."""
    parts = folder_of(path).split("/")
    first = next((place for place in range(len(parts)) if "/".join(parts[: place + 1]) in folders), len(parts))
    kept = parts[max(first, home.count("/") + 1) :]
    return "" if any(is_reserved(part) or usable_name(part) != part for part in kept) else "/".join(kept)
