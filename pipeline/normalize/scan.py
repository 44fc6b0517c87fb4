"""What waits to be taken, in the vault and in the external folders, and whether it has stopped changing.

This is all that an idle tick needs, so it loads no reader.
"""

import os
import re
import shlex
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline.normalize.odd_folders import ANSWER, what_else
from pipeline.text.encoding import fingerprint
from pipeline.text.paths import folder_of, is_within, name_of, stem_of
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed, VaultError, reason_of
from pipeline.vault.listing import Stamp, stamp_of
from pipeline.vault.machine import app_folders
from pipeline.vault.records import Dropped
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick, drop_trouble

STAGE = "normalize"

_FIRST_SEEN = "normalize.first-seen"
_UP_TO_DATE = "normalize.external"

_NOT_YET_HERE = (".crdownload", ".part", ".partial", ".download", ".opdownload", ".icloud")
_LINGERING_SECONDS = 3600

_OFFICE = (
    ".docx", ".docm", ".dotx", ".doc", ".pptx", ".pptm", ".ppsx", ".ppt", ".pps", ".xlsx", ".xlsm", ".xlsb", ".xls",
    ".odt", ".ods", ".odp", ".rtf", ".epub",
)  # fmt: skip
_APPS_OWN = r"(?i)(?:^|/)logseq/(?:(?:bak|version-files)/.+|[^/]+\.edn|(?:custom|export)\.(?:css|js))$"
_APPS_OWN += r"|\.textbundle/info\.json$"
_RECORDINGS = (
    ".m4a", ".mp3", ".wav", ".ogg", ".oga", ".opus", ".flac", ".aac", ".amr", ".caf", ".aiff", ".wma",
    ".3gp", ".webm", ".mp4", ".mov", ".mkv",
)  # fmt: skip
_PICTURES = (".jpg", ".jpeg", ".png", ".heic", ".heif", ".avif", ".webp", ".tif", ".tiff", ".gif", ".bmp")
# The function in `kinds` that reads each extension.
_READERS = {
    "writing.read_markdown": ("", ".md", ".markdown", ".mdown", ".mkd"),
    "writing.read_text": (".txt", ".text"),
    "speech.read_captions": (".srt", ".vtt"),
    "speech.read_whisper": (".json",),
    "speech.read_whisper_table": (".tsv",),
    "addresses.read_webloc": (".webloc",),
    "addresses.read_url": (".url",),
    "page.read": (".html", ".htm", ".xhtml"),
    "pdf.read": (".pdf",),
    "office.read": _OFFICE,
    "table.read": (".csv",),
    "mail.read": (".eml", ".emlx"),
    "canvas.read": (".canvas",),
    "picture.read": _PICTURES,
    "recording.read": _RECORDINGS,
}
READER_OF = {extension: reader for reader, extensions in _READERS.items() for extension in extensions}


@dataclass(frozen=True)
class Drop:
    """A regular file that waits. `path` is vault-relative, or starts with an external folder's setting."""

    path: str
    file: Path
    stamp: Stamp
    origin: Literal["incoming", "inbox", "external", "review"]
    root: str
    """The folder that was searched."""

    @property
    def name(self) -> str:
        """Bear and Ulysses call each note `text.md`, and put its name on the folder."""
        if ".textbundle/" in self.path and (bundle := re.search(r"([^/]+)\.textbundle/text(\.\w+)$", self.path)):
            return bundle[1] + bundle[2]
        return name_of(self.path)

    @property
    def top_folder(self) -> str:
        """The folder that it was dropped in or with; empty if it lies loose."""
        top, slash, _ = self.path[len(self.root) + 1 :].partition("/")
        return top if slash else ""

    @property
    def size(self) -> int:
        return self.stamp[2]

    @property
    def fits(self) -> bool:
        return self.size <= layout.MAX_FILE_BYTES

    @property
    def version(self) -> str:
        """Tells this very file from a later one of its name."""
        return fingerprint(repr(self.stamp), 8)

    def is_unchanged(self) -> bool:
        try:
            return stamp_of(self.file.lstat()) == self.stamp
        except OSError:
            return False

    def read(self) -> bytes:
        """Raises Changed unless these are the bytes that were seen to be still."""
        if not self.is_unchanged():
            raise Changed(self.path)
        data = self.file.read_bytes()
        if not self.is_unchanged():
            raise Changed(self.path)
        return data


class Scan(NamedTuple):
    due: list[Drop]
    """In the order in which they are to be taken."""
    found: list[Drop]
    """Those, and the files that are not due themselves but may be their attachments."""
    ready: set[Drop]
    """Those of either list that have settled."""


def scan(catalog: Catalog, tick: Tick) -> Scan:
    """Reports what is due and has not settled."""
    inside, outside = dropped(catalog, tick), _external_files(catalog.vault, tick)
    changed = _not_yet_taken(catalog, outside) if outside else []
    due = _without_attachment_folders(inside) + changed
    if due or catalog.vault.settings.inbox.external:
        tick.come_back()
    found = list(dict.fromkeys([*due, *inside, *(file for file in outside if changed and not is_note(file.name))]))
    ready = _settled(catalog, tick, [file for file in found if file.path not in tick.not_now]) if due else set()
    for file in sorted(set(due) - ready, key=lambda file: file.path):
        unsettled = "it was edited a moment ago" if file.origin == "inbox" else "it is still changing"
        tick.report(STAGE, file.path, "waiting", unsettled if file.size else "it is empty so far")
    return Scan(_in_order(due), found, ready)


def scan_unpacked(catalog: Catalog, paths: Collection[str]) -> Scan:
    """Files that we have just written whole need not settle."""
    found = [file for file in dropped(catalog, Tick()) if file.path in paths]
    return Scan(_in_order(found), found, set(found))


def _in_order(due: list[Drop]) -> list[Drop]:
    """By stem, so that of `a.md` and `a copy.md` the first becomes the note."""
    return sorted(due, key=lambda drop: (turn_of(drop), drop.top_folder, stem_of(drop.path)))


def turn_of(drop: Drop) -> tuple[bool, int, bool]:
    """Notes, then what else can claim a file, then the rest, and recordings after all that is quick.

    The Inbox comes last: what a crash left there must be claimed by the drop that it was made from.
    """
    can_claim = can_be_transcript(drop.name) or READER_OF.get(extension_of(drop.name)) == "page.read"
    rank = 0 if is_note(drop.name) else 1 if can_claim else 3 if is_recording(drop.name) else 2
    return drop.origin == "inbox", rank, "_files/" in drop.path


def extension_of(name: str) -> str:
    """Empty for `Call with Dr. Lee` and `Notes 3.4.2027`, whose dots start no extension."""
    extension = os.path.splitext(name)[1].lower()
    return extension if re.fullmatch(r"\.(?!\d+$)[a-z0-9]{1,10}", extension) else ""


def is_note(name: str) -> bool:
    return extension_of(name) in _READERS["writing.read_markdown"]


def is_recording(name: str) -> bool:
    return extension_of(name) in _RECORDINGS


def is_archive(name: str) -> bool:
    return extension_of(name) in (".zip", ".textpack", ".bearnote", ".bear2bk")


def can_be_container(name: str) -> bool:
    return is_archive(name) or extension_of(name) == ".json"


def is_apps_own(path: str) -> bool:
    """Logseq's settings and its backups of pages, and a TextBundle's description of itself."""
    return bool(re.search(_APPS_OWN, path))


def can_be_transcript(name: str) -> bool:
    """Not Markdown: a note of a recording's name is as likely its agenda."""
    return READER_OF.get(extension_of(name), "").startswith(("writing.read_text", "speech."))


def is_document(name: str) -> bool:
    """Whatever has a reader, notes included, but for pictures and recordings, which mostly come as another note's."""
    return READER_OF.get(extension_of(name)) not in (None, "picture.read", "recording.read")


def leaves_room(note: bytes) -> bool:
    """Filing adds a summary, and a note past the limit would never be read again."""
    return len(note) <= layout.MAX_FILE_BYTES * 0.999


def is_copy_of(original: str, data: bytes) -> bool:
    """Whether an archived original holds these bytes, going by the fingerprint in its name."""
    return f".{fingerprint(data, 12)}" in name_of(original)


def dropped(catalog: Catalog, tick: Tick) -> list[Drop]:
    """The files in the drop folder, then those in the Inbox that are neither held nor notes that we know.

    What cannot be taken is a problem of the tick.
    """
    found, odd = _inside(catalog, tick)
    for path, question in odd.items():
        tick.problem(drop_trouble(path), question)
    return found


def lying_in_drop_folders(vault: Vault) -> list[Drop]:
    """Due or not. It needs neither the catalog nor the lock."""
    incoming, unheard = vault.folders.incoming, Tick()
    inside = _walk(vault / incoming, incoming, unheard, lambda path, entry: False)
    return [*(Drop(*file, "incoming", incoming) for file in inside), *_external_files(vault, unheard)]


def odd_folders(catalog: Catalog) -> dict[str, str]:
    """The dropped folders that are plainly not notes, each with its question."""
    return _inside(catalog, Tick())[1]


def take_folder(catalog: Catalog, typed: str) -> None:
    """Answer the question about the odd folder with this name or path."""
    paths = [path for path in odd_folders(catalog) if f"/{path}".endswith(f"/{typed.strip('/')}")]
    if len(paths) != 1:
        raise VaultError(f"{typed!r} does not name one waiting folder; `vaultpipe review` lists their paths")
    files.create_missing(catalog.vault / paths[0] / ANSWER, "")


def _question_about(path: str, looks: str) -> str:
    return (
        f"{path} looks like {looks}, and is left whole. Should its files be filed? If not, move it out of the vault. "
        f"If so, run `vaultpipe review --take {shlex.quote(name_of(path))}`"
    )


def _inside(catalog: Catalog, tick: Tick) -> tuple[list[Drop], dict[str, str]]:
    vault = catalog.vault
    incoming, inbox = vault.folders.incoming, vault.folders.inbox
    held = cache(lambda: vault.trail.held)  # An empty Inbox needs no ledger.
    with_held = cache(
        lambda: {"/".join(path.split("/")[:depth]) for path in held() for depth in range(path.count("/") + 1)}
    )
    attached = cache(lambda: attached_in(vault, inbox))
    odd = {}

    def is_odd(path: str, entry: os.DirEntry[str]) -> bool:
        if not entry.is_dir(follow_symlinks=False):
            return False
        top = path.removeprefix(f"{incoming}/").partition("/")[0]
        # A project's drop folder is no drop itself, and pictures in the Inbox are an editor's.
        is_whole_drop = folder_of(path) == (f"{incoming}/{top}" if vault.project_named(top) else incoming)
        looks = what_else(entry.path, is_whole_drop=is_whole_drop, is_readable=is_document)
        if looks and (is_within(path, incoming) or path not in with_held()):  # What was there before asks nothing.
            odd[path] = _question_about(path, looks)
        return bool(looks)

    def skip(path: str, entry: os.DirEntry[str]) -> bool:
        ours = path.startswith(f"{inbox}/_") and entry.is_dir()
        if ours or vault.folders.ignores(path):
            return True
        return path in held() or path in attached() or _is_known(catalog, path) or is_odd(path, entry)

    found = []
    if (vault / incoming).is_dir():
        found += [Drop(*file, "incoming", incoming) for file in _walk(vault / incoming, incoming, tick, is_odd)]
    if (vault / inbox).is_dir():
        found += [Drop(*file, "inbox", inbox) for file in _walk(vault / inbox, inbox, tick, skip)]
    return found, odd


def attached_in(vault: Vault, folder: str) -> set[str]:
    """The files that came with the notes which lie directly in it."""
    notes = (note for path, note in vault.trail.at.items() if folder_of(path) == folder)
    return {f"{folder}/{item}" for note in notes for item in note.attachments}


def _is_known(catalog: Catalog, path: str) -> bool:
    """Whether a note in the Inbox has been taken already, or was moved back there from where it was filed."""
    entry = catalog.entries.get(path)
    known = catalog.vault.trail.notes.get(entry.id) if entry else None
    return path in catalog.vault.trail.at or bool(known and not known.gone and known.path not in catalog.entries)


def _without_attachment_folders(found: list[Drop]) -> list[Drop]:
    """A folder in the Inbox that has no note in it is where an editor keeps pasted files, not a drop."""
    with_notes = {"", *(file.top_folder for file in found if file.origin == "inbox" and is_note(file.name))}
    return [file for file in found if file.origin != "inbox" or file.top_folder in with_notes]


def _external_files(vault: Vault, tick: Tick) -> list[Drop]:
    """In the folders outside the vault that the settings name. They are read, and never changed."""
    found: dict[Path, Drop] = {}
    if not vault.settings.inbox.external:
        return []
    own, local = vault.root.resolve(), app_folders()
    # A folder as wide as the home folder holds the vault, the cache and the bot's token.
    ours = {str(path.resolve()) for path in (own, local.cache, local.state)}

    def is_passed_over(_: str, entry: os.DirEntry[str]) -> bool:
        return entry.path in ours or entry.is_symlink() or layout.is_transient(entry.name)

    for setting in filter(None, (setting.rstrip("/") for setting in vault.settings.inbox.external)):
        folder = (vault.root / os.path.expanduser(setting)).resolve()
        if folder.is_relative_to(own):
            tick.problem(f"external:{setting}", f"the external folder {setting} is inside the vault, and is not read")
            continue
        for path, file, stamp in _walk(folder, setting, tick, is_passed_over):
            found.setdefault(file, Drop(path, file, stamp, "external", setting))
    return list(found.values())


def _not_yet_taken(catalog: Catalog, found: list[Drop]) -> list[Drop]:
    """The ledger knows what was taken, by content. The cache only saves reading each file on every tick."""
    found = [file for file in found if not is_apps_own(file.path)]
    readable = {
        ascii((file.path, file.stamp)): file for file in found if file.size and extension_of(file.name) in READER_OF
    }
    checked = catalog.cache.get_all(_UP_TO_DATE)
    doubtful = {key: file for key, file in readable.items() if key not in checked}
    if not doubtful:
        return []
    originals = _latest_originals(catalog.vault)
    taken = {key: b"" for key, file in doubtful.items() if _is_version(file, originals.get(file.path, ""))}
    catalog.cache.keep_only(_UP_TO_DATE, readable)
    catalog.cache.put_many(_UP_TO_DATE, taken)
    return [file for key, file in doubtful.items() if key not in taken]


def _latest_originals(vault: Vault) -> dict[str, str]:
    """For each file, its version that was taken last. Empty while any of its links is unsettled."""
    originals: dict[str, str] = {}
    for record in vault.ledger.of(Dropped):
        originals |= record.enclosed
        originals[record.name] = "" if record.outcome == "retry" or record.more else record.original
    return originals


def _is_version(file: Drop, original: str) -> bool:
    try:
        return bool(original) and file.fits and is_copy_of(original, file.read())
    except (Changed, OSError):  # Taking it will meet the same failure, and report it.
        return False


def _walk(
    folder: Path, path: str, tick: Tick, skip: Callable[[str, os.DirEntry[str]], bool]
) -> Iterator[tuple[str, Path, Stamp]]:
    """The regular files under a folder, except where `skip(path, entry)`. Says what it has to pass over."""
    folders = [(str(folder), path)]
    while folders:
        location, prefix = folders.pop()
        try:
            with os.scandir(location) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            report_error(tick, prefix, error)
            continue
        for entry in entries:
            inner = f"{prefix}/{entry.name}"
            if entry.name.lower().endswith(_NOT_YET_HERE):
                tick.come_back()
            try:
                # Conflict copies are reported by the health check.
                if _is_ignored(entry) or layout.is_conflict_copy(entry.name) or skip(inner, entry):
                    continue
                if entry.name.lower().endswith(_NOT_YET_HERE):
                    tick.problem(drop_trouble(inner), f"{inner} is a download that never finished; finish or delete it")
                elif entry.is_dir(follow_symlinks=False):
                    folders.append((entry.path, inner))
                elif entry.is_file(follow_symlinks=False):
                    yield inner, Path(entry.path), stamp_of(entry.stat(follow_symlinks=False))
                else:
                    odd = "a symbolic link" if entry.is_symlink() else "not a regular file"
                    tick.problem(drop_trouble(inner), f"{inner} is {odd}, and is left where it is")
            except OSError as error:
                report_error(tick, inner, error)


def _is_ignored(entry: os.DirEntry[str]) -> bool:
    """Hidden and temporary files are, but not a download that lingers."""
    if entry.name.lower().endswith(_NOT_YET_HERE):
        return time.time() - entry.stat(follow_symlinks=False).st_mtime < _LINGERING_SECONDS
    return is_hidden(entry.name, is_folder=entry.is_dir(follow_symlinks=False))


def is_hidden(name: str, *, is_folder: bool) -> bool:
    """Or temporary. `.NET notes.md` and its folder are neither."""
    if not re.match(r"\.+[^\W_]", name) or layout.is_transient(name.lstrip(".")):
        return layout.is_transient(name)
    if is_folder:
        return not (" " in name or name == ".NET")
    return extension_of(name) not in (".md", ".markdown", ".txt", ".pdf", ".html")


def report_error(tick: Tick, path: str, error: OSError) -> None:
    reason = reason_of(error)
    tick.problem(drop_trouble(path), f"{path} could not be taken ({reason}), and will be tried again")
    tick.report(STAGE, path, "waiting", reason)


def _settled(catalog: Catalog, tick: Tick, found: list[Drop]) -> set[Drop]:
    """Those that have been still for long enough. A manual run waits for the ones that need only seconds more."""
    vault = catalog.vault
    settle = vault.settings.inbox.settle_seconds if tick.settle is None else tick.settle
    now = vault.now().timestamp()
    waits = {}
    for file, still in _seconds_still(catalog, found, now).items():
        # Typing moves the modification time; a note that was only moved or copied here keeps an old one.
        edited_ns = min(file.stamp[0], int((now - still) * 1e9))
        if file.origin == "inbox" and tick.settle is None and tick.is_being_typed(vault, edited_ns):
            continue
        if still >= settle or (tick.manual and file.size and settle - still < tick.seconds_left()):
            waits[file] = settle - still
    if (longest := max(waits.values(), default=0)) <= 0:
        return set(waits)
    time.sleep(longest)
    return {file for file in waits if file.is_unchanged()}


def _seconds_still(catalog: Catalog, found: list[Drop], now: float) -> dict[Drop, float]:
    """By the change time, which no program can set. Where that lies in the future, by when we first saw it."""
    still = {file: now - file.stamp[1] / 1e9 for file in found}
    if ahead := {ascii((file.path, file.stamp)): file for file, seconds in still.items() if seconds < 0}:
        seen = catalog.cache.get_many(_FIRST_SEEN, ahead)
        since = {key: min(now, float(seen.get(key, now))) for key in ahead}
        catalog.cache.keep_only(_FIRST_SEEN, ahead)
        catalog.cache.put_many(_FIRST_SEEN, {key: repr(moment).encode() for key, moment in since.items()})
        still.update({file: now - since[key] for key, file in ahead.items()})
    return still
