"""The last seven days of each project: what was decided, finished and newly stuck. It reads no model."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from pipeline.owner.noticed import key_of, news_in, noticed_on
from pipeline.synthesize.arrivals import Arrival
from pipeline.synthesize.extract import passages_of
from pipeline.synthesize.novelty import restates
from pipeline.synthesize.sources import read_sources
from pipeline.synthesize.standing import Standing, standings
from pipeline.text.dates import parse_date
from pipeline.text.markup import one_line
from pipeline.text.quotes import wording_of
from pipeline.vault import layout
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog, Entry
from pipeline.vault.concerns import Concerns

DAYS = 7
KINDS = ("decided", "finished", "unstuck", "stuck")

_OF_PASSAGE = {"decision": "decided", "blocker": "stuck"}
_OF_RELATION = {"done": "finished", "unblocks": "unstuck", "contradicts": "decided"}
_MOST_NOTES_A_PROJECT = 40


class Happening(NamedTuple):
    kind: str
    """One of KINDS."""
    text: str
    day: str
    source: str
    proposal: str = ""
    """The id of the proposal that says so, while the person has yet to agree."""


class ProjectWeek(NamedTuple):
    project: str
    """Empty for tasks that belong to none."""
    notes: int
    happenings: list[Happening]


def week(catalog: Catalog, boundary: Boundary) -> tuple[date, list[ProjectWeek]]:
    """The first of the days, and each project that had a note or anything to tell."""
    vault = catalog.vault
    today = vault.now().date()
    first = today - timedelta(days=DAYS - 1)
    days = {(first + timedelta(days=n)).isoformat() for n in range(DAYS)}
    notes: dict[str, list[Entry]] = {}
    for entry in sorted(catalog.entries.values()):
        project = vault.folders.project_of(entry.path)
        if project and entry.kind == "note" and _is_of(catalog, entry, days) and not boundary.hides(entry.path):
            notes.setdefault(project, []).append(entry)
    proposals = [one for one in standings(vault) if not boundary.hides_proposal(one.proposal, one.project)]
    finished, noticed = list(_finished(catalog, boundary)), noticed_on(vault)
    weeks = []
    for project in [*(name for name in vault.projects() if not boundary.hides_project(name)), ""]:
        own = [one for one in proposals if one.project == project]
        found = [
            *(happening for home, happening in finished if home == project),
            *(_in_state(catalog, boundary, project, noticed) if project else ()),
            *_proposed(catalog, own),
            *_in_notes(catalog, project, notes.get(project, []), own),
        ]
        told = _once_each([happening for happening in found if happening.day in days])
        if told or project in notes:
            weeks.append(ProjectWeek(project, len(notes.get(project, ())), told))
    return first, weeks


def _is_of(catalog: Catalog, entry: Entry, days: set[str]) -> bool:
    """A vault that was copied here this week did not happen this week."""
    note = catalog.vault.trail.at.get(entry.path)
    return catalog.day_of(entry) in days and bool(entry.date or not note or note.first.by != "found")


def _finished(catalog: Catalog, boundary: Boundary) -> Iterator[tuple[str, Happening]]:
    vault, concerns = catalog.vault, Concerns(catalog)
    for done in vault.ledger.finished.by_id.values():
        note = vault.trail.notes.get(done.note)
        if (path := note.path if note else done.source) in catalog.entries and not boundary.hides(path):
            project = done.project
            if project not in concerns.others(catalog.entries[path]) or boundary.hides_project(project):
                project = vault.folders.project_of(path) or ""
            yield project, Happening("finished", done.text, done.at[:10], path)


def _in_state(catalog: Catalog, boundary: Boundary, project: str, noticed: dict[str, str]) -> Iterator[Happening]:
    """By the day that a decision states, else the day on which a run first saw the item so."""
    path = catalog.vault.project_file(project, layout.STATE)
    if path in catalog.entries and not catalog.is_unreadable(path) and not boundary.hides(path):
        for kind, text in news_in(catalog, path):
            stated = parse_date(text[:10]) if kind == "decided" else None
            seen = noticed.get(key_of(kind, text), catalog.vault.now().date().isoformat() if noticed else "")
            yield Happening(kind, text, stated.isoformat() if stated else seen, path)


def _proposed(catalog: Catalog, proposals: list[Standing]) -> Iterator[Happening]:
    for one in proposals:
        proposal, quote = one.proposal, one.proposal.quotes[0]
        is_believed = one.is_accepted or one.is_waiting or (one.state == "closed" and not one.line)
        if proposal.relation in _OF_RELATION and is_believed and quote.path in catalog.entries:
            text = quote.text if proposal.relation == "contradicts" else proposal.item
            day, unsure = catalog.day_of(catalog.entries[quote.path]), proposal.id * one.is_waiting
            yield Happening(_OF_RELATION[proposal.relation], text, day, quote.path, unsure)


def _in_notes(catalog: Catalog, project: str, notes: list[Entry], proposals: list[Standing]) -> Iterator[Happening]:
    """What the notes say outright, unless the person has denied it or it is told as a change to an item."""
    told = (one for one in proposals if one.state == "rejected" or one.proposal.relation in _OF_RELATION)
    spent = {quote.text for one in told for quote in one.proposal.quotes}
    newest = sorted(notes, key=catalog.day_of)[-_MOST_NOTES_A_PROJECT:]
    for source in read_sources(catalog, [Arrival(e.id, e.path, catalog.vault.now()) for e in newest], project):
        day = catalog.day_of(catalog.entries[source.arrival.path])
        for passage in passages_of(source):
            if passage.kind in _OF_PASSAGE and (text := one_line(passage.text)) not in spent:
                yield Happening(_OF_PASSAGE[passage.kind], text, day, source.arrival.path)


def _once_each(happenings: list[Happening]) -> list[Happening]:
    """A decision is often told twice: in its note, and in fewer words in STATE.md."""
    first: dict[tuple[str, str], Happening] = {}
    for one in happenings:
        if not any(old.kind == one.kind == "decided" and _say_the_same(old.text, one.text) for old in first.values()):
            first.setdefault((one.kind, wording_of(one.text)), one)
    return sorted(first.values(), key=lambda one: (KINDS.index(one.kind), one.day, one.source, one.text))


def _say_the_same(*decisions: str) -> bool:
    one, other = (text[10:] if parse_date(text[:10]) else text for text in decisions)
    return restates(one, other) or restates(other, one)
