"""The text of index pages. The same notes always give the same bytes."""

from itertools import groupby
from typing import NamedTuple

from pipeline.vault import layout
from pipeline.vault.markup import escape, link, one_line

NOTHING = "No notes yet."

_LONG_INDEX = 100
_RECENT_NOTES = 40
_HUB_PROJECTS = 15


class Row(NamedTuple):
    date: str
    path: str
    title: str
    summary: str
    themes: list[str]


class Section(NamedTuple):
    """A folder, as the hub shows it."""

    page: str
    name: str
    focus: str
    notes: int
    latest: str
    companions: list[str]


def folder_pages(index: str, rows: list[Row], companions: list[str], themes: list[tuple[str, str]]) -> dict[str, str]:
    """A folder's index by path, with its yearly sub-indexes if it is long."""
    rows = sorted(sorted(rows, key=lambda row: row.path), key=lambda row: row.date, reverse=True)
    parts = [" · ".join(link(path, source=index) for path in companions)]
    theme_list = "\n".join(f"- {link(path, title, source=index)}" for path, title in themes)
    pages, year_list = {}, []
    if len(rows) > _LONG_INDEX:
        for year, group in groupby(rows, key=lambda row: row.date[:4]):
            page, of_year = f"{layout.folder_of(index)}/INDEX-{year}.md", list(group)
            pages[page] = _table(of_year, page)
            year_list.append(f"- {link(page, year, source=index)}: {_count(len(of_year))}")
        parts += ["## Recent notes", _table(rows[:_RECENT_NOTES], index)]
    else:
        parts.append(_table(rows, index))
    parts += ["## Themes", theme_list] if themes else []
    parts += ["## By year", "\n".join(year_list)] if year_list else []
    return {**pages, index: _page(parts)}


def hub_pages(hub: str, projects: list[Section], others: list[Section], in_review: int) -> dict[str, str]:
    """The hub stays about a screen long: with many projects it shows the most active, and links to all."""
    pages = {}
    lines = [_section_line(project, hub) for project in projects]
    if len(projects) > _HUB_PROJECTS:
        everything = f"{layout.PROJECTS}/{layout.INDEX}"
        pages[everything] = _page(["\n".join(_section_line(project, everything) for project in projects)])
        active = {project.page for project in sorted(projects, key=lambda p: p.latest, reverse=True)[:_HUB_PROJECTS]}
        lines = [line for line, project in zip(lines, projects, strict=True) if project.page in active]
        lines.append(f"- {link(everything, f'All {len(projects)} projects')}")
    elsewhere = [_section_line(section, hub) for section in others]
    elsewhere += [f"- Waiting for review in `{layout.REVIEW}/`: {_count(in_review)}"] if in_review else []
    parts = [
        f"Agents start at {link(f'{layout.CONTEXT}/MyContext.md')}. New material goes in `{layout.INCOMING}/`.",
        "## Projects",
        "\n".join(lines) or "None yet. Start one with `vaultpipe project NAME`.",
        *(["## Elsewhere", "\n".join(elsewhere)] if elsewhere else []),
    ]
    return {**pages, hub: _page(parts)}


def _section_line(section: Section, source: str) -> str:
    details = [_count(section.notes), *(link(path, source=source) for path in section.companions)]
    focus = f": {escape(one_line(section.focus, 100))}" if section.focus else ""
    return f"- {link(section.page, section.name, source=source)} ({', '.join(details)}){focus}"


def _table(rows: list[Row], source: str) -> str:
    lines = [
        f"| {row.date} | {link(row.path, row.title, source=source, in_table=True)} "
        f"| {escape(', '.join(row.themes))} | {escape(row.summary)} |"
        for row in rows
    ]
    return "\n".join(["| Date | Note | Themes | Summary |", "|---|---|---|---|", *lines]) if lines else NOTHING


def _page(parts: list[str]) -> str:
    return "\n\n".join(filter(None, parts))


def _count(notes: int) -> str:
    return f"{notes} note{'' if notes == 1 else 's'}"
