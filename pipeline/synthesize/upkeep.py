"""Once a week: roll cold notes and memories up into themes, and propose a trim of one neglected STATE.md."""

from collections import defaultdict
from datetime import date

from pipeline.memory.facts import FactBook
from pipeline.services.model import Model
from pipeline.synthesize.arrivals import last_cold_day, this_monday
from pipeline.synthesize.sources import Member
from pipeline.synthesize.suggestions import Logs
from pipeline.text.markup import one_line
from pipeline.text.paths import folder_of
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Block, Started
from pipeline.vault.tick import Tick

_FACT_TITLE_LENGTH = 100


def keep_up(catalog: Catalog, tick: Tick, model: Model) -> bool:
    """Tells whether anything changed."""
    changed = _write_themes(catalog, tick, model)
    if changed:
        catalog.refresh()
    return (not tick.cut_short and _propose_a_trim(catalog)) or changed


def _write_themes(catalog: Catalog, tick: Tick, model: Model) -> bool:
    cold = _cold_notes(catalog)
    if not cold and not any(entry.kind == "theme" for entry in catalog.entries.values()):
        return False
    from pipeline.synthesize.themes import ThemeWriter, theme_files

    existing = theme_files(catalog)
    writer = ThemeWriter(catalog, tick, model, existing)
    changed = [
        project
        for project in tick.each("Grouping themes", sorted({*cold, *(file.project for file in existing)}))
        # What cannot be read at the moment must not be taken for gone.
        if not catalog.is_unreadable(catalog.vault.folders.of_project(project))
        and writer.write(project, cold.get(project, []))
    ]
    if changed:
        tick.report("synthesize", layout.THEMES, "grouped", f"older notes of {', '.join(changed)}")
    return bool(changed)


def _cold_notes(catalog: Catalog) -> dict[str, list[Member]]:
    """Judged as of Monday, so that the answer is the same all week."""
    vault = catalog.vault
    monday, trail = this_monday(vault), vault.trail

    latest = last_cold_day(vault)

    def came_this_week(path: str) -> bool:
        note = trail.at.get(path)
        return note is not None and note.by != "found" and date.fromisoformat(note.first.at[:10]) >= monday

    notes = [
        (project, entry)
        for path, entry in sorted(catalog.entries.items())
        if entry.kind == "note" and (project := vault.folders.project_of(path))
        if catalog.day_of(entry) <= latest and not catalog.is_private(path) and not came_this_week(path)
    ]
    described = catalog.describe(entry.path for _, entry in notes)
    cold = defaultdict(list)
    for project, entry in notes:
        subfolder = folder_of(entry.path.removeprefix(f"{vault.folders.of_project(project)}/")).partition("/")[0]
        cold[project].append(Member(entry.path, entry.title, catalog.day_of(entry), *described[entry.path], subfolder))
    book = FactBook(vault)
    for project in vault.projects():
        for fact in book.current(project):
            if (
                fact.project
                and fact.path in catalog.entries
                and (day := catalog.day_of(catalog.entries[fact.path])) <= latest
            ):
                cold[project].append(Member(fact.path, one_line(fact.line, _FACT_TITLE_LENGTH), day, "", ()))
    return cold


def _propose_a_trim(catalog: Catalog) -> bool:
    """For projects that get no blocks. None in a vault's first week and one a week after it, never a flood."""
    vault = catalog.vault
    started = vault.ledger.last(Started)
    trims = [block for block in vault.ledger.of(Block) if not block.notes]
    if started is None or (vault.now() - started.time).days < 7:
        return False
    if trims and trims[-1].time.date() >= this_monday(vault):
        return False
    from pipeline.synthesize.proposals import Findings, Proposer

    logs = Logs(vault)
    for name in vault.projects():
        if catalog.is_unreadable(vault.project_file(name, layout.STATE)):
            continue
        proposer = Proposer(catalog, name, logs.blocks_of(name))
        if trim := proposer.trim():
            proposer.record(Findings([trim]))
            return True
    return False
