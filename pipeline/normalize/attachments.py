"""Which files belong with a note, and where each must lie for the note's links to resolve."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from pipeline.normalize.kinds import Conversion
from pipeline.normalize.scan import (
    Drop,
    Scan,
    attached_in,
    can_be_transcript,
    extension_of,
    is_copy_of,
    is_document,
    is_note,
    is_recording,
)
from pipeline.text.encoding import decode
from pipeline.text.foreign import FROM
from pipeline.text.frontmatter import Note
from pipeline.text.links import Link, Resolver, links_in, retarget
from pipeline.text.paths import LONGEST_NAME_BYTES, fold, folder_of, linkable_name, name_of, safe_name, unmarked
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed
from pipeline.vault.layout import IN_INBOX
from pipeline.vault.listing import stamp_of
from pipeline.vault.records import BY_HAND, Dropped, Move
from pipeline.vault.relink.meanings import ARRIVING_TOGETHER
from pipeline.vault.root import Vault
from pipeline.vault.views import Whereabouts

# Folders that mean something beside a note, and so cannot hold its attachments.
_RESERVED = {"drafts", "prompts", *IN_INBOX}
_MOST_AWAITED = 50


class AttachedFile(NamedTuple):
    path: str
    """Relative to the note."""
    data: bytes
    source: Drop | None = None
    references: tuple[Link, ...] = ()


class Parcel(NamedTuple):
    """A drop with all that was read for it, so that planning has no dropped file left to open."""

    drop: Drop
    data: bytes
    converted: Conversion
    attachments: list[AttachedFile]
    enclosed: dict[Drop, bytes]
    """The files that are taken along."""
    awaits: list[str]
    """The files that it refers to and that are neither here nor in the vault."""
    folder: str
    """What the note keeps of its dropped path when it is filed."""


class Pool:
    """The waiting files that are not notes. A link is looked up here and never on the disk, so it reaches no other."""

    def __init__(self, catalog: Catalog, waiting: Scan) -> None:
        self._catalog, self._vault, self._found = catalog, catalog.vault, waiting.found
        self.strays, self._stand_ins = Strays(catalog.vault), _with_stand_ins(catalog)
        self.came_early = [*_in_review(catalog.vault), *self._stand_ins]
        self._ready = {*waiting.ready, *self.came_early}
        self._reserved: set[Drop] = set()
        self._files = {file.path: file for file in waiting.found if not is_note(file.name)}
        # Of two with one name, neither: a link could mean the other.
        dropped_as = {file: name_of(note.drop.name) for file, note in self._stand_ins.items() if note.drop}
        early = {file: f"{file.root}/{dropped_as.get(file, file.name)}" for file in self.came_early}
        names = Counter(map(fold, early.values()))
        self._files |= {path: file for file, path in early.items() if names[fold(path)] == 1}
        self.held_back: set[Drop] = set()
        """Files that go to review as they are, to follow their note when its encoding is settled."""
        self._recordings: defaultdict[str, list[Drop]] = defaultdict(list)
        self._page_parts: defaultdict[str, list[Drop]] = defaultdict(list)
        by_root = defaultdict(list)
        for path, file in self._files.items():
            by_root[file.root].append(path)
            if is_recording(file.name):
                self._recordings[_stems_of(path)[0]].append(file)
            page, is_part, _ = path.partition("_files/")
            if is_part:
                self._page_parts[page].append(file)
        self._resolvers = {root: Resolver(paths) for root, paths in by_root.items()}

    def hold_back_for(self, note: Drop, data: bytes) -> None:
        self.held_back.update(filter(None, self._referred_to(note, decode(data)).values()))

    def stand_in_for(self, file: Drop) -> dict[str, bytes]:
        """The note that an early file was given, which goes when a real one has claimed the file."""
        note = self._stand_ins.get(file)
        if note is None or (data := files.read(self._vault / note.path)) is None:
            return {}
        return {note.path: data} if _is_untouched(self._vault, note, Note.from_bytes(data).digest) else {}

    def _may_claim(self, note: Drop, file: Drop | None) -> bool:
        """A private file goes only to a note that is dropped in the same place."""
        stand_in = self._stand_ins.get(file) if file else None
        if not (stand_in and stand_in.drop and self._catalog.is_private(stand_in.path)):
            return file is not None
        return bool(note.top_folder) and stand_in.drop.name.startswith(f"{note.root}/{note.top_folder}/")

    def is_free(self, drop: Drop) -> bool:
        """Whether it has settled, and is not wanted by a note that has to wait or that lies in the Inbox."""
        if drop not in self._ready or drop in self._reserved:
            return False
        return drop.origin != "inbox" or is_note(drop.name) or fold(drop.name) not in self._used_in_inbox

    def parcel(self, drop: Drop, data: bytes, converted: Conversion, home: str) -> Parcel:
        """`home` is the folder that it was dropped into. Raises Changed while any of its files has not settled."""
        linked = self._referred_to(drop, converted.body) if converted.kind in ("markdown", "text", "page") else {}
        if filed := self._filed_already(drop, [link for link, file in linked.items() if not file]):
            converted = replace(converted, body=retarget(converted.body, filed))
            linked = self._referred_to(drop, converted.body)
        referred = {link: file for link, file in linked.items() if file and file.fits}
        is_speech = converted.kind in ("text", "transcript")
        recordings = [file for file in self._recordings_of(drop) if file.fits] if is_speech else []
        parts = [file for file in self._parts_of(drop) if file.fits] if converted.kind == "page" else []
        if not self._ready.issuperset([*referred.values(), *recordings, *parts]):
            raise Changed(drop.path)
        attachments = _attached(referred, recordings, linked.keys() - referred.keys())
        attachments += document_of(converted, unmarked(drop.name, data))
        enclosed = {item.source: item.data for item in attachments if item.source}
        enclosed |= {file: file.read() for file in parts}
        lacking = (link.target for link in linked if link not in referred)
        absent = {posixpath.normpath(target) for target in lacking if not self._in_vault.ending_in(name_of(target))}
        awaits = sorted(filter(_can_stay, absent))[:_MOST_AWAITED]
        return Parcel(drop, data, converted, attachments, enclosed, awaits, self._kept_folder(drop, home))

    def _filed_already(self, note: Drop, lacking: Iterable[Link]) -> dict[Link, str]:
        """Links whose file came first and was read. It stays with its own note, and is meant by its name from now."""
        names = {}
        for link in (link for link in lacking if "/" in link.target):
            record = self._vault.ledger.drops.latest(posixpath.normpath(f"{folder_of(note.path)}/{link.target}"))
            if record and record.outcome == "note" and record.attachments and _is_recent(self._vault, record):
                name = name_of(record.attachments[0])
                if extension_of(name) == extension_of(link.target) and len(self._in_vault.ending_in(name)) == 1:
                    names[link] = name
        return names

    def end_turn(self, left_waiting: list[Drop]) -> None:
        """Keep back the files that these drops will want, and learn of the notes that were recorded."""
        self.strays = Strays(self._vault)
        for drop in left_waiting if self._files else ():
            if is_note(drop.name) and drop.fits:
                try:
                    referred = self._referred_to(drop, decode(drop.file.read_bytes()))
                    self._reserved.update(filter(None, referred.values()))
                except OSError:  # Any file beside it could be one that it refers to.
                    beside = (file for file in self._found if file.top_folder == drop.top_folder)
                    self._reserved.update(file for file in beside if not is_document(file.name))
            if is_document(drop.name):
                self._reserved.update(self._recordings_of(drop), self._parts_of(drop))

    def _referred_to(self, note: Drop, text: str) -> dict[Link, Drop | None]:
        """Each local file that the note refers to; None for one that is not here.

        A file that code or a comment names comes along too, since plugins show those. It is never awaited.
        """
        links = [link for link in links_in(text, hidden_too=True) if link.is_to_attachment]
        meant = {target: self._file_meant(note, target) for target in {link.target for link in links}}
        shown = set() if all(meant.values()) else set(links_in(text))
        return {link: meant[link.target] for link in links if meant[link.target] or link in shown}

    def _file_meant(self, note: Drop, target: str) -> Drop | None:
        """The one at that very path. Else in what was dropped with the note, by its ending or name. Else in review."""
        if exact := self._files.get(posixpath.normpath(f"{folder_of(note.path)}/{target}")):
            return exact
        if note.origin == "inbox" and (found := self._in_vault.resolve(target, note.path)):
            return self._files.get(found)  # It was typed in the vault, so its link has a meaning already.
        for wanted in (target, name_of(target)):
            # Outwards from the note, so that in an export each note finds the picture in its own part.
            folder = note.path
            while folder != note.root:
                folder = folder_of(folder)
                file = self._resolve(note.root, wanted, f"{folder}/{note.name}")
                is_within = file and file.path.startswith(f"{folder}/")
                if file and is_within and (file.top_folder in ("", note.top_folder) or not note.top_folder):
                    return file
        early = self._resolve(self._vault.folders.review, name_of(target), note.path)
        return early if self._may_claim(note, early) else None

    def _resolve(self, root: str, target: str, source: str) -> Drop | None:
        path = self._resolvers[root].resolve(target, source) if root in self._resolvers else None
        return self._files[path] if path else None

    def _recordings_of(self, transcript: Drop) -> list[Drop]:
        """Those of its name beside it, else in review."""
        stems = [*_stems_of(transcript.path), *_stems_of(f"{self._vault.folders.review}/{transcript.name}")]
        found = next((self._recordings[stem] for stem in stems if stem in self._recordings), [])
        return [file for file in found if can_be_transcript(transcript.name) and self._may_claim(transcript, file)]

    def _parts_of(self, page: Drop) -> list[Drop]:
        """The scripts, styles and pictures that a browser saved in a folder beside a page."""
        return self._page_parts.get(page.path.rpartition(".")[0], [])

    def _kept_folder(self, note: Drop, home: str) -> str:
        """Notes that link to each other by path keep the folders that those links spell out, so no body changes."""
        if folder_of(note.path) == home:
            return ""
        parts = folder_of(note.path).split("/")
        linked = (place for place in range(len(parts)) if "/".join(parts[: place + 1]) in self._linked_folders)
        kept = parts[max(next(linked, len(parts)), home.count("/") + 1) :]
        return "" if any(fold(part) in _RESERVED or usable_name(part) != part for part in kept) else "/".join(kept)

    @cached_property
    def _linked_folders(self) -> set[str]:
        notes = [file for file in self._found if is_note(file.name) and file.fits]
        siblings = Resolver(note.path for note in notes)
        folders: set[str] = set()
        for note in notes:
            with suppress(OSError):  # Taking the note will meet the same failure, and report it.
                for target in {link.target for link in links_in(decode(note.file.read_bytes())) if "/" in link.target}:
                    folders.update(_folders_in(note.path, target, siblings))
        return folders

    @cached_property
    def _used_in_inbox(self) -> set[str]:
        """Names of the files that held notes, and notes that wait to be filed, refer to."""
        paths = self._catalog.entries.keys() - {file.path for file in self._found}
        waiting = (
            path for path in paths if folder_of(path) == self._vault.folders.inbox or path in self._vault.trail.held
        )
        texts = (self._vault.read_text(path) or "" for path in waiting)
        return {fold(name_of(link.target)) for text in texts for link in links_in(text, hidden_too=True)}

    @cached_property
    def _in_vault(self) -> Resolver:
        return Resolver(self._catalog.listing.attachments)


class Strays:
    """Files whose note was taken before them: a sync delivers in any order, and a transcript takes time to make.

    It reads the ledger once, so more recorded notes need a new one.
    """

    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    @cached_property
    def enclosed(self) -> dict[str, str]:
        """The archived original of each file that was taken along with a note that still exists."""
        by_note = self._vault.ledger.drops.by_note
        records = [record for note in self._vault.trail.at.values() for record in by_note.get(note.id, ())]
        records.sort(key=lambda record: record.n)
        return {path: original for record in records for path, original in record.enclosed.items()}

    def went_with_note(self, file: Drop, data: bytes) -> bool:
        return file.path in self.enclosed and is_copy_of(self.enclosed[file.path], data)

    @cached_property
    def awaited(self) -> dict[str, tuple[str, str]]:
        """By folded file name: the latest note that refers to such a file and lacks it, and the path it expects."""
        return {fold(name_of(target)): (path, target) for path, record in self._recent for target in record.awaits}

    def transcript_of(self, file: Drop) -> tuple[str, str]:
        """For a recording: the latest note that could be its transcript and has none, and its name there. Or empty."""
        path = is_recording(file.name) and self._transcripts.get(_stems_of(file.name)[0])
        return (path, linkable_name(file.name)) if path else ("", "")

    @cached_property
    def _transcripts(self) -> dict[str, str]:
        return {
            stem: path
            for path, record in self._recent
            if can_be_transcript(record.name) and not any(map(is_recording, record.attachments))
            # A table, or a file that could not be read, is itself attached.
            if extension_of(record.name) not in map(extension_of, record.attachments)
            for stem in _stems_of(name_of(record.name))
        }

    @cached_property
    def _recent(self) -> list[tuple[str, Dropped]]:
        """The paths of the notes that were dropped lately, with their records, oldest first."""
        notes = self._vault.trail.at.items()
        recent = [(path, note.drop) for path, note in notes if note.drop and _is_recent(self._vault, note.drop)]
        return sorted(recent, key=lambda item: item[1].n)


def text_with(converted: Conversion, attachments: Sequence[AttachedFile]) -> str:
    """Embeds what the note does not refer to itself. A link changes only if its file could not keep its path."""
    moved = {
        link: item.path
        for item in attachments
        for link in item.references
        if posixpath.normpath(link.target) != item.path
    }
    shown = {link: moved[link] for link in links_in(converted.body) if link in moved} if moved else {}
    embeds = [item.path for item in attachments if not item.references]
    return replace(converted, body=retarget(converted.body, shown)).text(embeds)


def moves_of(
    vault: Vault, record: Dropped, taken: Mapping[Drop, bytes | None], beside: Mapping[str, bytes]
) -> tuple[Move, ...]:
    """Where links to the files that are `taken` are to lead. Ask before any of those `beside` the note is written."""
    by_content: dict[bytes | None, str] = {data: path for path, data in beside.items() if path != record.path}
    ends = {file.path: by_content[data] for file, data in taken.items() if data in by_content}
    moves = [Move(source, target, not (vault / target).exists()) for source, target in ends.items()]
    # A PDF stays itself, so the note that is made of it comes from nowhere.
    note = Move("" if record.name in ends else record.name, record.path, record.outcome in ("note", "review"))
    return (*moves, note) if record.path else ()


def document_of(converted: Conversion, name: str) -> list[AttachedFile]:
    """The file that a note was made from, if that stays attached, and those that were inside it."""
    named = {**({name: converted.document} if converted.document else {}), **converted.files}
    return [AttachedFile(linkable_name(_with_extension(name, data)), data) for name, data in named.items()]


def _with_extension(name: str, data: bytes) -> str:
    """One by which a viewer opens it, and no link or listing takes it for a note."""
    if data.startswith(b"%PDF-") and extension_of(name) != ".pdf":
        return f"{name}.pdf"
    return f"{name}{'.txt' if extension_of(name) else '.bin'}" if is_note(name) else name


def usable_name(name: str) -> str:
    """The name as it is, since a disk already holds it, unless it is too long, hidden or could not be shown."""
    printable = not re.search(r"^\.|[\x00-\x1f\ud800-\udfff]", name)
    return name if printable and len(name.encode()) <= LONGEST_NAME_BYTES else safe_name(name)


def _attached(referred: Mapping[Link, Drop], recordings: Sequence[Drop], others: Iterable[Link]) -> list[AttachedFile]:
    """The `others` of the note's links lead elsewhere, so no file may take a path that they spell."""
    grouped, spelt = defaultdict(list), {fold(posixpath.normpath(link.target)) for link in others}
    for link, file in referred.items():
        path = posixpath.normpath(link.target) if _can_stay(link.target) else linkable_name(file.name)
        grouped[f"files/{path}" if fold(path) in spelt else path, file].append(link)
    attachments = [AttachedFile(path, file.read(), file, tuple(links)) for (path, file), links in grouped.items()]
    unlinked = (file for file in recordings if file not in referred.values())
    return attachments + [AttachedFile(linkable_name(file.name), file.read(), file) for file in unlinked]


def _can_stay(target: str) -> bool:
    """Whether a link can keep its path: it must lead to an ordinary place in or under the note's folder."""
    parts = posixpath.normpath(target).split("/")
    return all(part and not layout.is_transient(part) for part in parts) and fold(parts[0]) not in _RESERVED


def _folders_in(source: str, target: str, siblings: Resolver) -> set[str]:
    """The outermost folders that a link to another of these notes leads through.

    Its path starts at the note that holds it or, as Obsidian allows, at any folder above the other.
    """
    target = fold(target).removesuffix(".md")  # A note that was dropped without an extension is about to get it.
    if relative := siblings.ending_in(posixpath.normpath(f"{folder_of(source)}/{target}")):
        ends = [source.split("/"), relative[0].split("/")]
        alike = list(takewhile(lambda parts: len(set(parts)) == 1, zip(*ends, strict=False)))
        return {"/".join(end[: len(alike) + 1]) for end in ends}
    return {path.rsplit("/", target.count("/"))[0] for path in siblings.ending_in(target)}


def _with_stand_ins(catalog: Catalog) -> dict[Drop, Whereabouts]:
    """Unread files that a note may yet claim, each with the note that it has until then."""
    vault, found = catalog.vault, {}
    for note_id, unread in vault.ledger.drops.unread.items():
        note = vault.trail.notes.get(note_id)
        entry = catalog.entries.get(note.path) if note and not note.gone else None
        is_untouched = unread and note and entry and _is_untouched(vault, note, entry.digest)
        if not (note and note.drop and is_untouched) or is_note(note.drop.name):
            continue
        path = f"{folder_of(note.path)}/{next(iter(unread))}"
        is_awaited = note.drop.reason and (is_recording(path) or _is_recent(vault, note.drop))
        is_itself = is_awaited and Note(vault.read_text(note.path) or "").get(FROM) == "file"
        if is_itself and (vault / path).is_file() and not (vault / path).is_symlink():
            found[_early(vault, path)] = note
    return found


def _early(vault: Vault, path: str) -> Drop:
    return Drop(path, vault / path, stamp_of((vault / path).lstat()), "review", vault.folders.review)


def _is_untouched(vault: Vault, note: Whereabouts, digest: str) -> bool:
    return bool(note.drop and note.by not in BY_HAND and vault.trail.same_writing(note.drop.digest, digest))


def _in_review(vault: Vault) -> list[Drop]:
    """Files in review that a note may yet claim. Of two with one name, neither."""
    review = vault.folders.review
    in_use, found, names = attached_in(vault, review), [], Counter[str]()
    for path, record in vault.ledger.drops.refused.items():
        if path not in in_use and (is_recording(path) or _is_recent(vault, record)):
            with suppress(OSError):  # A person has settled it.
                found.append(_early(vault, path))
                names[fold(name_of(record.name))] += 1
    return [file for file in found if names[fold(file.name)] == 1 and not file.file.is_symlink()]


def _is_recent(vault: Vault, record: Dropped) -> bool:
    return vault.now() - record.time < ARRIVING_TOGETHER


def _stems_of(path: str) -> tuple[str, str]:
    """Without one extension and without two: `talk.m4a` goes with `talk.txt`, `talk.m4a.txt` and `talk.en.srt`."""
    stem = posixpath.splitext(fold(path))[0]
    return stem, posixpath.splitext(stem)[0]
