"""Putting privacy on record, so that it outlives the path that gave it; and ending it on a person's word."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from pipeline.text.frontmatter import ADDED, Note
from pipeline.text.paths import is_within, match_name, name_of
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.inheritance import carries_privacy, unarchived
from pipeline.vault.privacy import PROJECTS, Marks, Privacy, marker_text, private_matcher
from pipeline.vault.records import Kept, Shared, Tagged
from pipeline.vault.tick import Tick, Trouble

STAGE = "privacy"

_STAMP = "vp_private"
_OF_A_PROJECT = ("memory", "unreviewed", "handoff", "session")
_INHERITED = "it came from a private place, or may be about a private project; `vaultpipe share` shares it"
_UNMATCHED = (
    f"a `private` pattern matches nothing now, and what it covered has moved and stays private. In {layout.SETTINGS}, "
    "put the new path in its place or take it out"
)


def record_tags(catalog: Catalog) -> None:
    """The step before filing, which takes a note away from the Inbox, where its tags count."""
    vault, records = catalog.vault, []
    for path in filter(vault.folders.is_waiting, catalog.entries):
        if catalog.is_private(path) and (note := vault.trail.at.get(path)):
            named = filter(catalog.private.rules.covers_project, catalog.entries[path].marks.projects)
            records += [Tagged(note.id, one) for one in named if vault.folders.within_project(one) not in note.origins]
    vault.ledger.extend(records)


def keep_private(catalog: Catalog, tick: Tick) -> None:
    """The tick's step, once every note is in its place."""
    vault = catalog.vault
    _seal_facts(catalog, tick)
    if vault.is_filer:
        _mark_folders(catalog, tick)
        _record_notes(catalog, tick)
    catalog.private.forget_departures()
    if unmatched := outgrown_patterns(catalog):
        tick.problem(Trouble.UNMATCHED, f"{_UNMATCHED}: {', '.join(unmatched)}")


def _seal_facts(catalog: Catalog, tick: Tick) -> None:
    """Hooks cannot look at every fact's source, and the source may yet be deleted."""
    unsealed = [path for path, entry in catalog.entries.items() if entry.source and not entry.says_private]
    for path in {*filter(catalog.private.has_private_source, unsealed), *_private_by_marker_alone(catalog)}:
        with tick.carrying_on(Trouble.PRIVACY, "a fact from a private note cannot be marked private"):
            catalog.vault.annotate(path, lambda note: note.with_fields({_STAMP: True}))


def _private_by_marker_alone(catalog: Catalog) -> list[str]:
    """The facts, handoffs and sessions of a project that has moved. Its folder may yet be deleted, marker and all."""
    vault, privacy = catalog.vault, catalog.private.rules
    if all(map(privacy.lists_folder, privacy.moved)):
        return []
    listed = {folder: had for folder, had in privacy.histories.items() if privacy.lists_folder(folder)}
    by_patterns = Privacy(vault.settings.private, vault.folders, vault.projects, lambda: listed)
    entries = (entry for entry in catalog.entries.values() if entry.kind in _OF_A_PROJECT and not entry.says_private)
    covered = (entry for entry in entries if privacy.covers(entry.path, entry.marks))
    return [entry.path for entry in covered if not by_patterns.covers(entry.path, entry.marks)]


def _mark_folders(catalog: Catalog, tick: Tick) -> None:
    vault, privacy = catalog.vault, catalog.private.rules
    folders = [prefix[:-1] for prefix in catalog.listing.folders] if vault.settings.private else []
    listed = [folder for folder in folders if privacy.listed_folder_over(f"{folder}/.md") == folder != ""]
    # Each project may yet be archived by itself, and its facts then go by its marker; or be deleted, marker and all.
    homes = [one for one in folders if vault.folders.table and vault.folders.once_home_of(f"{one}/") == one]
    held = defaultdict(list)
    for home in filter(privacy.lists_folder, sorted(homes)):
        held[privacy.listed_folder_over(f"{home}/.md")].append(home)
        listed.append(home)
    # A folder in the Inbox is a drop, and must be free to go once its files have.
    at = {folder: folder for folder in listed if not is_within(folder, vault.folders.inbox)}
    # A marker ends with the path that the settings cover, or that they covered last.
    last = {folder: had[-1] for folder, had in privacy.moved.items()} | at
    had = {folder: dict.fromkeys([*privacy.histories.get(folder, ()), *held[folder], folder]) for folder in last}
    wanted = {folder: [*(path for path in had[folder] if path != end), end] for folder, end in last.items()}
    for folder in sorted(wanted.keys() | privacy.marked.keys()):
        with tick.carrying_on(Trouble.PRIVACY, "a private folder cannot be marked, so do not rename it"):
            if folder not in wanted:
                _unmark(catalog, folder)
            elif wanted[folder] != privacy.marked.get(folder) and (vault / folder).is_dir():
                files.put(vault / folder / layout.MARKER, marker_text(wanted[folder]))
    if wanted != privacy.marked:
        catalog.refresh()


def _unmark(catalog: Catalog, folder: str) -> None:
    marker = catalog.vault / folder / layout.MARKER
    if (data := files.read(marker)) is not None:
        files.remove(marker, expected=data)


def _record_notes(catalog: Catalog, tick: Tick) -> None:
    """What a pattern covers goes by that pattern alone, so that taking it out of the settings shares it."""
    vault, privacy, records = catalog.vault, catalog.private.rules, []
    if not (privacy.goes_by_place or catalog.private.inherited) or catalog.cache.is_done(STAGE, _inputs(catalog)):
        return
    for path in (*catalog.private.paths, *filter(catalog.private.inherited.__contains__, catalog.listing.ignored)):
        if (note := vault.trail.at.get(path)) is None:
            continue
        if vault.folders.is_waiting(path):
            # A copy has no record of its own that says where it came from.
            kept = note.kept or (path in catalog.private.inherited and not carries_privacy(privacy, note))
        else:
            kept = (path in catalog.private.inherited or privacy.matches(path)) and not privacy.is_listed(path)
        if kept != note.kept:
            records.append(Kept(note.id, kept))
            if kept and not privacy.matches(path):
                tick.report(STAGE, path, "private", _INHERITED)
    if vault.ledger.extend(records):
        catalog.refresh()
    catalog.cache.mark_done(STAGE, _inputs(catalog))


def _inputs(catalog: Catalog) -> object:
    return catalog.version, catalog.private.version, catalog.vault.ledger.sizes


def outgrown_patterns(catalog: Catalog) -> list[str]:
    """Those that match nothing, while what they once matched lies elsewhere."""
    vault = catalog.vault
    notes = [note for note in map(vault.trail.at.get, catalog.private.inherited) if note]
    left = {f"{path}/.md" for paths in catalog.private.rules.moved.values() for path in paths}
    former = [*left, *(path for note in notes for path in note.origins)]
    if not former:
        return []
    matchers = {pattern: private_matcher([pattern], vault.folders) for pattern in vault.settings.private}
    present = [path for path, entry in catalog.entries.items() if entry.kind != "index"]
    present += [path for path in catalog.listing.ignored if vault.folders.kind_of(path) != "index"]
    present += {f"{prefix}.md" for prefix in catalog.listing.folders} - left  # One that is only empty is still in use.
    return [name for name, matches in matchers.items() if any(map(matches, former)) and not any(map(matches, present))]


def kept_private(catalog: Catalog) -> list[str]:
    """The folders and notes that are private only for where they came from, which `share` can release."""
    privacy = catalog.private.rules
    stamped = (path for path in catalog.private.paths if catalog.entries[path].says_private)
    notes = {
        *(catalog.private.inherited & catalog.entries.keys()),
        *(path for path in stamped if catalog.read(path).has(_STAMP)),
    }
    folders = (f"{folder}/" for folder in privacy.moved if not privacy.lists_folder(folder))
    return sorted([*folders, *(path for path in notes if not any(_beyond_sharing(catalog, path)))])


def share(catalog: Catalog, path: str) -> None:
    """End the privacy that a note or a folder has for where it came from. The caller holds the tick's lock."""
    vault = catalog.vault
    if reasons := list(_beyond_sharing(catalog, path)):
        raise VaultError(f"{path} stays private: {'; and '.join(reasons)}")
    privacy = catalog.private.rules
    homes = filter(None, {vault.folders.once_home_of(f"{had}/") for had in (path, *privacy.histories.get(path, ()))})
    names = list({name for home in homes for name in (home, name_of(home))})
    inside = [other for other in catalog.private.paths if f"{other}/".startswith(f"{path}/")]
    vault.ledger.extend([Shared(vault.trail.at[other].id, other) for other in inside if other in vault.trail.at])
    for folder in privacy.marked:
        if f"{folder}/".startswith(f"{path}/"):
            _unmark(catalog, folder)
    catalog.refresh()
    # A project's facts, handoffs and sessions go with it.
    is_project = f"{path}/" in catalog.listing.folders
    theirs = (
        other for other in catalog.private.paths if is_project and match_name(catalog.entries[other].project, names)
    )
    for other in {*inside, *theirs}:
        if not any(_beyond_sharing(catalog, other)):
            vault.annotate(other, partial(_unstamped, catalog))
    catalog.refresh()


def share_by_moving(catalog: Catalog, note_id: str, path: str) -> None:
    """Unlike a drag, which may be a slip or a tidy-up, the owner's `move` names a note and where it is to be."""
    folders = catalog.vault.folders
    if not (folders.is_waiting(path) or folders.ignores(path) or catalog.private.rules.matches(path)):
        catalog.vault.ledger.append(Shared(note_id, path))
        catalog.refresh()


def why_private(catalog: Catalog, path: str) -> list[str]:
    """Each reason, with the way to end it."""
    is_stamped = path in catalog.entries and catalog.read(path).has(_STAMP)
    is_inherited = (path in catalog.private.inherited or is_stamped) and not catalog.private.rules.matches(path)
    return [*[_INHERITED] * is_inherited, *_beyond_sharing(catalog, path)]


def _named_by_author(catalog: Catalog, path: str) -> Sequence[str]:
    note = Note(catalog.read(path).as_written)
    return Marks.of(note, waiting=catalog.vault.folders.is_waiting(path)).projects


def _unstamped(catalog: Catalog, note: Note) -> str:
    """Without our own lines that keep it private."""
    is_ours = PROJECTS in note.get_list(ADDED) and any(
        map(catalog.private.rules.covers_project, note.get_list(PROJECTS))
    )
    return note.without_fields([_STAMP, *[PROJECTS] * is_ours])


def _beyond_sharing(catalog: Catalog, path: str) -> Iterator[str]:
    """The reasons why a note or a folder is private that sharing it would not end."""
    folders, privacy, entry = catalog.vault.folders, catalog.private.rules, catalog.entries.get(path)
    is_folder = f"{path}/" in catalog.listing.folders
    if privacy.lists_folder(path) if is_folder else privacy.is_listed(path):
        yield f"`private` in {layout.SETTINGS} covers it; take that pattern out to share it"
    elif is_folder and privacy.lists_folder(former := unarchived(folders, path)):
        yield f"`private` in {layout.SETTINGS} covers {former}; take that pattern out first"
    elif folder := next((folder for folder in privacy.moved if path.startswith(f"{folder}/")), None):
        yield f"{folder} was {privacy.moved[folder][-1]}, which was private; `vaultpipe share` shares that folder"
    if entry and Note(catalog.read(path).without_fields([_STAMP])).private:
        yield "it says so itself; take that line or tag out to share it"
    if entry and any(map(privacy.covers_project, _named_by_author(catalog, path))):
        yield "its `project`, `projects` or a tag names a private project; take that out to share it"
    if catalog.private.has_private_source(path):
        yield "it was saved from a private note"
