"""Which of the files dropped with a note belong to it, and where each must lie for the note's links to resolve."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pipeline.normalize import formats
from pipeline.normalize.waiting import Found
from pipeline.text.links import Link, links_in
from pipeline.text.paths import fold, folder_of, name_of
from pipeline.vault import layout

# Folders that mean something beside a note, and so cannot hold its attachments.
_RESERVED = {"drafts", "prompts", "_incoming", "_needs_review", "_tasks", "_archive"}


class Attachment(NamedTuple):
    path: str
    """Relative to the note."""
    data: bytes
    source: Found | None = None
    references: tuple[Link, ...] = ()


class Pool:
    """The waiting files that are not notes. A link is looked up here and never on the disk, so it reaches no other."""

    def __init__(self, found: Iterable[Found], review: str) -> None:
        self._review = review
        self._by_path: dict[str, Found] = {}
        self._by_name: defaultdict[str, list[Found]] = defaultdict(list)
        self._recordings: defaultdict[str, list[Found]] = defaultdict(list)
        self._page_parts: defaultdict[str, list[Found]] = defaultdict(list)
        for file in found:
            if formats.is_note(file.name):
                continue
            self._by_path[file.path] = file
            self._by_name[fold(file.name)].append(file)
            if formats.is_recording(file.name):
                self._recordings[stems_of(file.path)[0]].append(file)
            page, is_part, _ = file.path.partition("_files/")
            if is_part:
                self._page_parts[page].append(file)

    def __bool__(self) -> bool:
        return bool(self._by_path)

    def referred_to(self, note: Found, text: str) -> dict[Link, Found | None]:
        """Each local file that the note refers to; None for one that is not here."""
        references = [link for link in links_in(text) if link.is_to_attachment]
        files = {target: self._resolve(note, target) for target in {reference.target for reference in references}}
        return {reference: files[reference.target] for reference in references}

    def _resolve(self, note: Found, target: str) -> Found | None:
        """By its path from the note, else by name as Obsidian would: in what was dropped with it, then in review."""
        folder = folder_of(note.path)
        wanted = posixpath.normpath(f"{folder}/{target}")
        if exact := self._by_path.get(wanted):
            return exact
        named = self._by_name.get(fold(name_of(target)), [])
        near = [
            file
            for file in named
            if file.root == note.root and (file.top_folder in ("", note.top_folder) or not note.top_folder)
        ]
        return max(
            near,
            key=lambda file: (
                fold(file.path).endswith(fold(f"/{target}")),
                len(posixpath.commonpath([file.path, wanted])),
                -len(file.path),
            ),
            default=next((file for file in named if file.origin == "review"), None),
        )

    def recordings_of(self, transcript: Found) -> list[Found]:
        """Those of its name beside it, else in review."""
        stems = [*stems_of(transcript.path), *stems_of(f"{self._review}/{transcript.name}")]
        return next((self._recordings[stem] for stem in stems if stem in self._recordings), [])

    def parts_of(self, page: Found) -> list[Found]:
        """The scripts, styles and pictures that a browser saved in a folder beside a page."""
        return self._page_parts.get(page.path.rpartition(".")[0], [])


def stems_of(path: str) -> tuple[str, str]:
    """Without one extension and without two: `talk.m4a` goes with `talk.txt`, `talk.m4a.txt` and `talk.en.srt`."""
    stem = posixpath.splitext(fold(path))[0]
    return stem, posixpath.splitext(stem)[0]


def is_reserved(folder: str) -> bool:
    return fold(folder) in _RESERVED


def can_stay(target: str) -> bool:
    """Whether a link can keep its path: it must lead to an ordinary place in or under the note's folder."""
    parts = posixpath.normpath(target).split("/")
    return all(part and not layout.is_transient(part) for part in parts) and not is_reserved(parts[0])
