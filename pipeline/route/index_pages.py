"""Each folder's INDEX.md, and the hub. The same notes always give the same bytes, and none is edited for this."""

import unicodedata
from collections import defaultdict
from itertools import accumulate, groupby
from typing import NamedTuple

from pipeline.text.encoding import unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.gist import gist_of, is_cut_from
from pipeline.text.markup import counted, inert, link, one_line
from pipeline.text.paths import folder_of, name_of, stem_of
from pipeline.vault import layout
from pipeline.vault.blocks import retire_block, write_block
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog, Entry, version_of
from pipeline.vault.concerns import Concerns, guests
from pipeline.vault.errors import Changed, reason_of
from pipeline.vault.listing import index_in
from pipeline.vault.state import read_state
from pipeline.vault.tick import Tick

_BLOCK = "index"

_NOTHING = "No notes yet."

_LONG_INDEX = 100
_RECENT_NOTES = 40
_HUB_PROJECTS = 15
_CAUGHT_UP_NOTES = 200


class _Row(NamedTuple):
    date: str
    path: str
    title: str
    summary: str
    themes: list[str]


class _HubRow(NamedTuple):
    """A folder, as the hub shows it."""

    page: str
    name: str
    focus: str
    notes: int
    latest: str
    companions: list[str]


def write_indexes(catalog: Catalog, tick: Tick) -> None:
    vault = catalog.vault
    projects = [vault.folders.of_project(name) for name in vault.projects()]
    contents: dict[str, list[Entry]] = defaultdict(list)
    for path, entry in catalog.entries.items():
        place = layout.DECISIONS if path.startswith(f"{layout.DECISIONS}/") else vault.folders.place_of(path)
        contents[place or ""].append(entry)
    visiting = {vault.folders.of_project(project): entries for project, entries in guests(catalog).items()}
    themes = [entry for entry in contents[""] if entry.kind == "theme"]
    hub = [entry for entry in contents[""] if entry.kind == "index"]
    in_use = (*layout.FILED_KINDS, "index")
    general = (*vault.folders.general_places, layout.DECISIONS)
    others = [folder for folder in general if any(entry.kind in in_use for entry in contents[folder])]

    # Rendering thousands of rows takes longer than the rest of an idle tick, so what cannot have changed is skipped.
    shared = version_of(catalog.private.version, themes)
    versions = {
        folder: version_of(shared, [*contents[folder], *visiting.get(folder, ())]) for folder in [*projects, *others]
    }
    versions[""] = version_of(versions, [*hub, *contents[vault.folders.review]])
    stale = [folder for folder, version in versions.items() if not catalog.cache.is_done(f"index {folder}", version)]
    if not stale:
        return
    writer = _Writer(catalog, contents, visiting, themes)
    wrote = False
    later = _put_off(catalog, tick, {folder: contents[folder] for folder in stale if folder})
    if later:
        tick.report("indexes", "", "notice", f"the next tick brings {len(later):,} more of the indexes up to date")
    for folder in (folder for folder in stale if folder not in later):
        try:
            pages = writer.folder_pages(folder) if folder else writer.hub_pages(projects, others)
            if writer.write(pages, contents[folder] if folder else hub):
                wrote = True
            else:
                catalog.cache.mark_done(f"index {folder}", versions[folder])
        except Changed:
            continue
        except OSError as error:
            tick.problem("indexes", f"an INDEX.md cannot be written: {reason_of(error)}")
    if wrote:
        catalog.refresh()


def _put_off(catalog: Catalog, tick: Tick, stale: dict[str, list[Entry]]) -> set[str]:
    """With an empty cache, every note must be read. A run that files a drop does its folder and a few others."""
    new, place_of = catalog.undescribed(), catalog.vault.folders.place_of
    used = {place_of(event.subject) for event in tick.events}
    has_private = Boundary(catalog).has_private
    unread = {
        folder: count
        for folder, entries in stale.items()
        if folder not in used and (count := sum(e.path in new and e.kind in layout.FILED_KINDS for e in entries))
        # An old index may name a note that has become private.
        if not (has_private and any(entry.kind == "index" for entry in entries))
    }
    if not tick.puts_off(sum(unread.values())):
        return set()
    folders = sorted(unread, key=unread.__getitem__)
    totals = accumulate(map(unread.__getitem__, folders))
    return {folder for folder, total in zip(folders, totals, strict=True) if total > _CAUGHT_UP_NOTES}


class _Writer:
    def __init__(
        self, catalog: Catalog, contents: dict[str, list[Entry]], visiting: dict[str, list[Entry]], themes: list[Entry]
    ) -> None:
        self._vault, self._catalog, self._contents = catalog.vault, catalog, contents
        self._boundary, self._guests = Boundary(catalog), visiting
        self._themes: dict[str, list[Entry]] = defaultdict(list)
        for theme in sorted(themes):
            if not catalog.is_unreadable(theme.path):
                self._themes[catalog.read(theme.path).get("project")].append(theme)

    def folder_pages(self, folder: str) -> dict[str, str]:
        index = self._index_of(folder)
        notes = self._listed(folder)
        about = self._catalog.describe(entry.path for entry in notes)
        rows = [_Row(self._catalog.day_of(entry), entry.path, entry.title, *about[entry.path]) for entry in notes]
        shown = (entry for entry in self._guests.get(folder, ()) if self._boundary.may_tell_of(entry.path, index))
        name = self._vault.folders.project_of(f"{folder}/") or name_of(folder)
        rows += [self._guest_row(name, entry) for entry in shown]
        themes = [(e.path, e.title) for e in self._themes[name] if self._boundary.may_tell_of(e.path, index)]
        return _folder_pages(index, rows, self._companions(folder, index), themes)

    def _guest_row(self, project: str, entry: Entry) -> _Row:
        """A note whose home is another project, described by the part that concerns this one."""
        text = "" if self._catalog.is_unreadable(entry.path) else unix_lines(self._catalog.read(entry.path).body)
        text = unicodedata.normalize("NFC", text)
        part = Concerns(self._catalog).part_for(project, entry, text)
        about = gist_of(Note(part)) if part != text else self._catalog.describe([entry.path])[entry.path]
        return _Row(self._catalog.day_of(entry), entry.path, entry.title, *about)

    def hub_pages(self, project_folders: list[str], other_folders: list[str]) -> dict[str, str]:
        """The hub stays about a screen long: with many projects it shows the most active, and links to all."""
        folders, root = self._vault.folders, self._vault.root
        hub, everything = index_in(folders, root, ""), index_in(folders, root, folders.projects)
        projects, others = self._hub_rows(project_folders), self._hub_rows(other_folders)
        pages, lines = {}, [_hub_line(project, hub) for project in projects]
        if len(projects) > _HUB_PROJECTS:
            pages[everything] = "\n".join(_hub_line(project, everything) for project in projects)
            active = sorted(projects, key=lambda project: project.latest, reverse=True)[:_HUB_PROJECTS]
            lines = [line for line, project in zip(lines, projects, strict=True) if project in active]
            lines.append(f"- {link(everything, f'All {len(projects)} projects')}")
        elsewhere = [_hub_line(row, hub) for row in others]
        if in_review := self._shown(folders.review, layout.FILED_KINDS, layout.INDEX):
            elsewhere.append(f"- Waiting for review in `{folders.review}/`: {counted(len(in_review), 'note')}")
        parts = [
            f"Agents start at {link(f'{layout.CONTEXT}/MyContext.md')}. New material goes in `{folders.incoming}/`.",
            "## Projects",
            "\n".join(lines) or "None yet. Start one with `vaultpipe project NAME`.",
            *(["## Elsewhere", "\n".join(elsewhere)] if elsewhere else []),
        ]
        return {**pages, hub: "\n\n".join(parts)}

    def write(self, pages: dict[str, str], neighbours: list[Entry]) -> bool:
        wrote = False
        for path, content in pages.items():
            wrote |= write_block(self._vault / path, _BLOCK, content, heading=_heading(path))
        for entry in neighbours:
            if entry.kind == "index" and entry.path not in pages:
                wrote |= retire_block(self._vault / entry.path, _BLOCK, _NOTHING, heading=_heading(entry.path))
        return wrote

    def _hub_rows(self, folders: list[str]) -> list[_HubRow]:
        return [self._hub_row(folder) for folder in folders if not self._catalog.is_private(self._index_of(folder))]

    def _hub_row(self, folder: str) -> _HubRow:
        notes, project = self._listed(folder), self._vault.folders.project_of(f"{folder}/")
        own = self._companions(folder, layout.INDEX)
        has_state = project and any(
            self._vault.folders.kind_of(path) == "state" and not self._catalog.is_unreadable(path) for path in own
        )
        focus = read_state(self._vault, project).focus if project and has_state else ""
        latest = max(map(self._catalog.day_of, notes), default="")
        return _HubRow(self._index_of(folder), project or name_of(folder).lstrip("_"), focus, len(notes), latest, own)

    def _listed(self, folder: str) -> list[Entry]:
        return self._shown(folder, layout.FILED_KINDS, self._index_of(folder))

    def _shown(self, folder: str, kinds: tuple[str, ...], index: str) -> list[Entry]:
        entries = (entry for entry in self._contents[folder] if entry.kind in kinds)
        return [entry for entry in entries if self._boundary.may_tell_of(entry.path, index)]

    def _companions(self, folder: str, index: str) -> list[str]:
        order = ("state", "roadmap", "suggestions", *(("draft",) if index != layout.INDEX else ()))
        found = self._shown(folder, order, index)
        return [entry.path for entry in sorted(found, key=lambda entry: (order.index(entry.kind), entry.path))]

    def _index_of(self, folder: str) -> str:
        usual = self._catalog.entries.get(f"{folder}/{layout.INDEX}")
        is_ours = usual and usual.kind == "index"
        return usual.path if usual and is_ours else index_in(self._vault.folders, self._vault.root, folder)


def _heading(path: str) -> str:
    year = stem_of(path).partition("-")[2].removesuffix("notes")
    return f"# {inert(name_of(folder_of(path)).lstrip('_')) or 'Vault'} {year}".rstrip() + "\n"


def _folder_pages(index: str, rows: list[_Row], companions: list[str], themes: list[tuple[str, str]]) -> dict[str, str]:
    """A folder's index by path, with its yearly sub-indexes if it is long."""
    rows = sorted(sorted(rows, key=lambda row: row.path), key=lambda row: row.date, reverse=True)
    parts = [" · ".join(link(path, source=index) for path in companions)]
    theme_list = "\n".join(f"- {link(path, title, source=index)}" for path, title in themes)
    pages, year_list = {}, []
    if len(rows) > _LONG_INDEX:
        for year, group in groupby(rows, key=lambda row: row.date[:4]):
            page, of_year = f"{folder_of(index)}/INDEX-{year}.md", list(group)
            pages[page] = _table(of_year, page)
            year_list.append(f"- {link(page, year, source=index)}: {counted(len(of_year), 'note')}")
        parts += ["## Recent notes", _table(rows[:_RECENT_NOTES], index)]
    else:
        parts.append(_table(rows, index))
    parts += ["## Themes", theme_list] if themes else []
    parts += ["## By year", "\n".join(year_list)] if year_list else []
    return {**pages, index: "\n\n".join(filter(None, parts))}


def _hub_line(row: _HubRow, source: str) -> str:
    details = [counted(row.notes, "note"), *(link(path, source=source) for path in row.companions)]
    focus = f": {inert(one_line(row.focus, 100))}" if row.focus else ""
    return f"- {link(row.page, row.name, source=source)} ({', '.join(details)}){focus}"


def _said_once(row: _Row) -> _Row:
    """Where the title is only the summary's first words, the summary stands in for all three."""
    return row._replace(title=row.summary, summary="", themes=[]) if is_cut_from(row.title, row.summary) else row


def _table(rows: list[_Row], source: str) -> str:
    """Not by `markdown_table`, whose rule is spaced otherwise: every index that exists would be rewritten."""
    lines = [
        f"| {row.date} | {link(row.path, row.title, source=source, in_table=True)} "
        f"| {inert(', '.join(row.themes))} | {inert(row.summary)} |"
        for row in map(_said_once, rows)
    ]
    return "\n".join(["| Date | Note | Themes | Summary |", "|---|---|---|---|", *lines]) if lines else _NOTHING
