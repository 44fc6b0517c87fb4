"""Once a week: roll cold notes and memories up into themes, and propose a trim of one neglected STATE.md."""

from collections import defaultdict
from datetime import date

from pipeline.memory.facts import FactBook
from pipeline.services.model import Model
from pipeline.synthesize.arrivals import this_monday
from pipeline.synthesize.sources import Member
from pipeline.synthesize.suggestions import Logs
from pipeline.text.markup import one_line
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.ledger import time_of
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

_FACT_TITLE_LENGTH = 100


def keep_up(vault: Vault, catalog: Catalog, tick: Tick, model: Model) -> bool:
    """Tells whether anything changed."""
    changed = _write_themes(vault, catalog, tick, model)
    if changed:
        catalog.refresh()
    return (not tick.cut_short and _propose_a_trim(vault, catalog)) or changed


def _write_themes(vault: Vault, catalog: Catalog, tick: Tick, model: Model) -> bool:
    cold = _cold_notes(vault, catalog)
    if not cold and not any(entry.kind == "theme" for entry in catalog.entries.values()):
        return False
    from pipeline.synthesize.themes import ThemeWriter, theme_files

    existing = theme_files(catalog)
    writer = ThemeWriter(catalog, tick, model, existing)
    changed = [
        project
        for project in tick.each("Grouping themes", sorted({*cold, *(file.project for file in existing)}))
        # What cannot be read at the moment must not be taken for gone.
        if not catalog.is_unreadable(f"{layout.PROJECTS}/{project}") and writer.write(project, cold.get(project, []))
    ]
    if changed:
        tick.report("synthesize", layout.THEMES, "grouped", f"older notes of {', '.join(changed)}")
    return bool(changed)


def _cold_notes(vault: Vault, catalog: Catalog) -> dict[str, list[Member]]:
    """Judged as of Monday, so that the answer is the same all week."""
    monday, trail = this_monday(vault), vault.trail

    def is_cold(day: str) -> bool:
        return (monday - date.fromisoformat(day)).days >= vault.settings.themes.cold_after_days

    def came_this_week(path: str) -> bool:
        note = trail.at.get(path)
        return note is not None and note.by != "found" and date.fromisoformat(note.first_seen[:10]) >= monday

    notes = [
        (project, entry)
        for path, entry in sorted(catalog.entries.items())
        if entry.kind == "note" and (project := layout.project_of(path))
        if is_cold(_day(entry)) and not catalog.is_private(path) and not came_this_week(path)
    ]
    described = catalog.describe(entry.path for _, entry in notes)
    cold = defaultdict(list)
    for project, entry in notes:
        cold[project].append(Member(entry.path, entry.title, _day(entry), *described[entry.path]))
    book = FactBook(vault)
    for project in vault.projects():
        for fact in book.current(project):
            if fact.project and fact.path in catalog.entries and is_cold(day := _day(catalog.entries[fact.path])):
                cold[project].append(Member(fact.path, one_line(fact.line, _FACT_TITLE_LENGTH), day, "", ()))
    return cold


def _day(entry: Entry) -> str:
    return entry.date or date.fromtimestamp(entry.mtime_ns / 1e9).isoformat()


def _propose_a_trim(vault: Vault, catalog: Catalog) -> bool:
    """For projects that get no blocks. None in a vault's first week and one a week after it, never a flood."""
    started = vault.ledger.last("started")
    trims = [block for block in vault.ledger.of("block") if not block["notes"]]
    if started is None or (vault.now() - time_of(started)).days < 7:
        return False
    if trims and time_of(trims[-1]).date() >= this_monday(vault):
        return False
    from pipeline.synthesize.proposals import Findings, Proposer

    history = Logs(vault)
    for name in vault.projects():
        if catalog.is_unreadable(vault.project_file(name, layout.STATE)):
            continue
        project = Proposer(vault, catalog, name, history.blocks_of(name))
        if trim := project.trim():
            project.record(Findings([trim]))
            return True
    return False
