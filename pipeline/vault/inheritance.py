"""The privacy that content keeps when it leaves the place that made it private.

It is worked out from the ledger and the files as they are, so it holds from the moment of a move, before any tick.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from pipeline.text.encoding import fingerprint
from pipeline.text.paths import folder_of, name_of
from pipeline.vault.blocks import without_blocks
from pipeline.vault.layout import STATE, Folders
from pipeline.vault.listing import files_under, index_in
from pipeline.vault.privacy import Marks, Privacy
from pipeline.vault.views import Whereabouts

if TYPE_CHECKING:
    from pipeline.vault.catalog import Catalog

_EMPTY = fingerprint("")
_JUST_COME = timedelta(hours=1)
"""By then a tick has put it on record."""
_MOST_READ = 20
_SHORT_LINE_BYTES = 25


def inherited(catalog: "Catalog") -> tuple[list[str], dict[str, list[str]]]:
    """The files that are private for where they came from, with the paths that such notes have just left.

    Then the folders that are, each with the paths that its marker would hold.
    """
    vault = catalog.vault
    carriers = {note.id: note for note in vault.trail.notes.values() if carries_privacy(vault.privacy, note)}
    no_secret = {"", _EMPTY, *_shared_before(catalog, carriers)}
    heirs = dict(_heirs(catalog, carriers, no_secret))
    moved = dict(_moved_folders(catalog, heirs | dict(_just_listed(catalog))))
    for folder in (prefix[:-1] for prefix in catalog.listing.folders):
        if (former := unarchived(vault.folders, folder)) != folder and vault.privacy.lists_folder(former):
            moved.setdefault(folder, [former])
    vacated = [note.path for note in carriers.values() if not note.gone and note.path not in catalog.entries]
    copies = (path for path in {*heirs, *_other_copies(catalog, no_secret)} if not vault.privacy.is_listed(path))
    return sorted([*vacated, *_unrecorded(catalog), *copies]), moved


def unarchived(folders: Folders, folder: str) -> str:
    """`Projects/health` for `Projects/_health`. Any other folder stays as it is."""
    parent = folder_of(folder)
    return f"{parent}/{name_of(folder).lstrip('_')}" if parent in folders.project_folders else folder


def carries_privacy(privacy: Privacy, note: Whereabouts) -> bool:
    return note.kept or any(privacy.covers(path, Marks()) for path in (note.path, *note.origins))


def _heirs(
    catalog: "Catalog", carriers: Mapping[str, Whereabouts], no_secret: set[str]
) -> Iterator[tuple[str, Whereabouts]]:
    """Each file that is a private note, or is one under another name, or is a later copy of one; with that note."""
    trail, entries, last_seen = catalog.vault.trail, catalog.entries, catalog.private.departures()
    by_content: dict[str, Whereabouts] = {}
    by_name: dict[str, Whereabouts] = {}
    for note in carriers.values():
        by_content |= dict.fromkeys((note.id, note.digest), note)
        if not note.gone and (now := entries.get(note.path)):
            by_content |= dict.fromkeys((now.id, now.digest), note)
        elif not note.gone or note.path in last_seen:
            # A note that was moved and edited at once is known only by its name or its title.
            by_name[name_of(note.path)] = note
            by_name |= {last_seen[note.path].title: note} if note.path in last_seen else {}
    by_content = {key: note for key, note in by_content.items() if key not in no_secret}
    for path, entry in entries.items() if carriers else ():
        known = trail.at.get(path)
        if known and known.id in carriers:
            yield path, known
        elif source := by_content.get(entry.id) or by_content.get(entry.digest):
            was_moved_here = source.path not in entries and not source.gone
            if was_moved_here or _came_after(known, source.first.n):
                yield path, source
        elif entry.kind == "note" and (source := by_name.get(name_of(path)) or by_name.get(entry.title)):
            left = source.since if source.gone else float("inf")
            if _came_after(known, left) and not (known and known.drop):
                yield path, source


def _shared_before(catalog: "Catalog", private: Mapping[str, Whereabouts]) -> list[str]:
    """The digests that a shared file had before a private note did, as a template has. Those are no secret."""
    present = (note for note in private.values() if not note.gone and note.path in catalog.entries)
    notes, found = {catalog.entries[note.path].digest: note for note in present}, []
    for path, entry in catalog.entries.items():
        if (note := notes.get(entry.digest)) and note.path != path:
            known = catalog.vault.trail.at.get(path)
            if known and known.first.at == note.first.at:  # One tick found both.
                is_older = entry.ctime_ns < catalog.entries[note.path].ctime_ns
            else:
                is_older = known.first.n < note.first.n if known else entry.ctime_ns < note.first.time.timestamp() * 1e9
            if is_older and not (known and known.id in private) and not catalog.vault.privacy.covers(path, entry.marks):
                found.append(entry.digest)
    return found


def _other_copies(catalog: "Catalog", no_secret: set[str]) -> Iterator[str]:
    """New files that repeat a private one which the ledger does not follow, or a namesake with a few changes."""
    vault, entries = catalog.vault, catalog.entries
    private = [
        entry for path, entry in entries.items() if vault.privacy.matches(path) and entry.digest not in no_secret
    ]
    left = {seen.digest: 0 for seen in catalog.private.departures().values() if seen.private}
    since = {entry.digest: entry.ctime_ns for entry in private if entry.path not in vault.trail.at} | left
    namesakes = defaultdict(list)
    for entry in private:
        for key in {name_of(entry.path), entry.title}:
            namesakes[key].append(entry)
    for path, entry in entries.items():
        known = vault.trail.at.get(path)
        if known and (known.shared_as or known.by != "person" or vault.now() - known.first.time > _JUST_COME):
            continue
        if entry.digest in since and entry.size > _SHORT_LINE_BYTES and entry.ctime_ns >= since[entry.digest]:
            yield path
        elif entry.kind == "note":
            alike = {*namesakes.get(name_of(path), ())[:_MOST_READ], *namesakes.get(entry.title, ())[:_MOST_READ]}
            earlier = (other for other in alike if other.ctime_ns <= entry.ctime_ns)
            if not vault.privacy.matches(path) and any(_repeats(catalog, path, other.path) for other in earlier):
                yield path


def _repeats(catalog: "Catalog", path: str, other: str) -> bool:
    """Whether it holds most of the other's sentences. Headings and short lines may be a template's.

    What a tick wrote is no sentence of either: every listing has the same frame.
    """
    with suppress(OSError):
        lines, others = (set(without_blocks(catalog.read(one).body).splitlines()) for one in (path, other))
        telling = {line for line in others if len(line.encode()) > _SHORT_LINE_BYTES and not line.startswith("#")}
        return 2 * len(telling & lines) > len(telling)
    return True


def _unrecorded(catalog: "Catalog") -> list[str]:
    """A crash can come between writing a drop's note and recording which project it was dropped for."""
    vault, trail = catalog.vault, catalog.vault.trail
    new = [path for path in catalog.entries.keys() - trail.at.keys() - trail.held if vault.folders.is_waiting(path)]
    waiting = files_under(vault.folders, vault.root, vault.folders.incoming)[0] if new else []
    return new if any(path in trail.private_drops or vault.privacy.covers(path, Marks()) for path in waiting) else []


def _came_after(note: Whereabouts | None, record: float) -> bool:
    """A note that had the same words all along is no copy. Nor does one count that a person has shared."""
    return note is None or (note.first.n > record and note.first.by != "found" and not note.shared_as)


def _just_listed(catalog: "Catalog") -> Iterator[tuple[str, Whereabouts]]:
    """The notes that have come under a pattern since the last tick, each with its present path."""
    vault, trail = catalog.vault, catalog.vault.trail
    left = {
        key: note for path, note in trail.at.items() if path not in catalog.entries for key in (note.id, note.digest)
    }
    for path, entry in catalog.entries.items() if left else ():
        if (note := left.get(entry.id or entry.digest)) and path not in trail.at and vault.privacy.is_listed(path):
            yield path, note


def _moved_folders(catalog: "Catalog", heirs: Mapping[str, Whereabouts]) -> Iterator[tuple[str, list[str]]]:
    """Where the notes of a private folder that is now empty or gone lie together, as they did before.

    Its marker says the same at once. This is for a folder that had none yet, or that left its hidden files behind.
    """
    vault = catalog.vault
    arrivals: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for path, note in heirs.items():
        for origin in (note.path, *note.origins):
            # A pattern that was corrected after a rename no longer tells of the old name.
            renamed = vault.privacy.is_listed(path) and vault.folders.once_home_of(origin)
            former = vault.privacy.listed_folder_over(origin) or renamed
            if former and origin != path and path.endswith(rest := origin[len(former) :]):
                arrivals[path.removesuffix(rest), former].append(note.since if note.path == path else float("inf"))
    ours = (*vault.folders.tops, *vault.folders.general_places, vault.folders.review)
    for (folder, former), times in arrivals.items():
        if former in vault.privacy.marked.get(folder, ()) or folder in ours or f"{former}/{STATE}" in catalog.entries:
            continue
        others = (note for path, note in vault.trail.at.items() if path.startswith(f"{folder}/") and path not in heirs)
        is_merged = any(note.since < min(times) for note in others)
        remains = any(
            path.startswith(f"{former}/") and entry.kind != "index" for path, entry in catalog.entries.items()
        )
        if not (is_merged or remains or _were_two(catalog, former, folder)):
            yield folder, [former, folder] if vault.privacy.lists_folder(folder) else [former]


def _were_two(catalog: "Catalog", former: str, folder: str) -> bool:
    """Whether a tick has listed each of them, and no STATE.md went from one to the other: notes were only dragged."""
    are_listed = all(
        index_in(catalog.vault.folders, catalog.vault.root, one) in catalog.entries for one in (former, folder)
    )
    return are_listed and f"{former}/{STATE}" not in catalog.private.departures()
