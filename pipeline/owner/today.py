"""What needs the person now. The terminal, Today.md and Telegram each render this."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple

from pipeline.memory.handoffs import gist, handoffs
from pipeline.memory.replacements import waiting_replacements
from pipeline.memory.tasks import Task, is_current, open_tasks
from pipeline.owner.gestures import move_gesture
from pipeline.synthesize.standing import Standing, standings
from pipeline.text.markup import one_line
from pipeline.text.paths import name_of
from pipeline.vault import layout
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog

ROWS = 21
"""Headings, items and quotations. With the date and two last lines they fill a terminal."""

DUE, CHANGED, TO_DO, TO_FILE, PROPOSED = "Due", "What changed", "To do", "Where do these go?", "Proposed"
HANDED_OVER, STUCK, IN_PROGRESS = "Handed over", "Stuck", "In progress"
OUTDATED = "Are these facts outdated?"
# The rows that each section is sure of. What is left goes to the first that can use it.
_SHARES = {DUE: 5, CHANGED: 4, TO_DO: 3, TO_FILE: 1, PROPOSED: 1, HANDED_OVER: 1, STUCK: 1, OUTDATED: 0, IN_PROGRESS: 0}
_CHANGES = {"unblocks": "Probably unstuck", "done": "Probably done", "contradicts": "May no longer hold"}
_KINDS = {"decision": "Add to decisions", "blocker": "Add to Stuck"}
_DAYS_AHEAD = 7
_FRESH_DAYS = 14
_MOST_NOTES = 2
_MOST_ON_PAGE = 10
_MOST_PLACES = 2
_FEW_PROJECTS = 6


class Choice(NamedTuple):
    label: str
    """For a button or a box: `Done`, `Yes`, `No`, or the name of a place."""
    gesture: str


class Item(NamedTuple):
    """Its words are masked and on one line, but not escaped."""

    kind: Literal["task", "proposal", "note", "handoff", "fact"]
    id: str
    text: str
    source: str
    """The path of the note that says so."""
    title: str
    """That note's, or for a STATE.md the project's name."""
    project: str = ""
    choices: tuple[Choice, ...] = ()
    when: str = ""
    """A deadline as one says it: `today`, `Fri 8 Jan`, `3 days late`."""
    deadline: str | None = None
    quote: str = ""
    """The words of the source on which a proposal rests."""
    quoted: str = ""
    """The path of the fact that `quote` comes from."""


class Section(NamedTuple):
    title: str
    items: list[Item]
    more: int = 0
    """How many did not fit."""


class Today(NamedTuple):
    day: date
    sections: list[Section]
    """None is empty of both items and `more`."""
    withheld: int = 0
    """How many private tasks, proposals and notes were left out."""


def today(catalog: Catalog, boundary: Boundary, *, everything: bool = False, as_page: bool = False) -> Today:
    """It is cut to one screen, or `as_page` to what one cares to scroll through, with every deadline.

    With `everything` nothing is cut, and tasks and proposals that are old or far off are listed too.
    """
    vault = catalog.vault
    day = vault.now().date()
    proposals = standings(vault)
    pressing = [one for one in reversed(proposals) if one.is_waiting and (everything or _is_worth_a_look(one, day))]
    waiting = [one for one in pressing if not boundary.hides_proposal(one.proposal, one.project)]
    accepted = _claims_by_line(catalog, [one for one in proposals if one.is_accepted])
    asked = _claims_by_line(catalog, waiting)
    tasks = [task for task in open_tasks(catalog) if everything or is_current(task, day)]
    hidden = set(filter(boundary.hides, {task.source for task in tasks}))
    tasks = [task for task in tasks if (task.source, task.line) not in accepted]
    placed = [(title, task) for task in tasks if (title := _section_of(task, day, everything))]
    found: dict[str, list[Item]] = {title: [] for title in (*_SHARES, "Later")}
    for title, task in sorted(placed, key=lambda pair: _urgency(pair[1], day)):
        # What is asked about is not also listed as though nothing had happened. But a guess never hides a deadline.
        doubt = asked.get((task.source, task.line), "")
        if task.source not in hidden and (title == DUE or not doubt):
            found[title].append(_of_task(catalog, task, day, doubt))
    for one in waiting:
        found[CHANGED if one.proposal.relation in _CHANGES else PROPOSED].append(_of_proposal(one))
    in_review = [path for path in catalog.entries if vault.folders.is_in_review(path)]
    found[TO_FILE] = list(_in_review(catalog, boundary, in_review))
    found[HANDED_OVER] = list(_handed_over(catalog, boundary))
    found[OUTDATED] = list(_outdated(catalog, boundary))
    sections = [Section(title, items) for title, items in found.items() if items]
    withheld = sum(task.source in hidden for _, task in placed)
    withheld += len(pressing) - len(waiting) + len(in_review) - len(found[TO_FILE])
    if not everything:
        sections = list(map(_paged, sections)) if as_page else _fitted(sections)
    return Today(day, sections, withheld)


def _claims_by_line(catalog: Catalog, proposals: list[Standing]) -> dict[tuple[str, int], str]:
    """The items that these say are done, unstuck or overturned, each with that claim."""
    ending = (one for one in proposals if one.line and one.proposal.relation in _CHANGES)
    state = catalog.vault.project_file
    return {(state(one.project, layout.STATE), one.line): _CHANGES[one.proposal.relation] for one in ending}


def in_full(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B}"


def spoken(deadline: date, day: date) -> str:
    ahead = (deadline - day).days
    if -_FRESH_DAYS <= ahead < -1:
        return f"{-ahead} days late"
    written = f"{deadline.day} {deadline:%b}" + f" {deadline.year}" * (abs(ahead) > 180)
    usual = f"since {written}" if ahead < 0 else f"{deadline:%a} {written}"
    return {-1: "1 day late", 0: "today", 1: "tomorrow"}.get(ahead, usual)


def _section_of(task: Task, day: date, everything: bool) -> str | None:
    if task.deadline and task.deadline <= (day + timedelta(days=_DAYS_AHEAD)).isoformat():
        return DUE
    if task.status in ("stuck", "in_progress"):
        return STUCK if task.status == "stuck" else IN_PROGRESS
    if task.deadline_doubt or (task.status != "next" and is_current(task, day) and _is_open_ended(task, day)):
        return TO_DO
    return "Later" if everything else None


def _is_open_ended(task: Task, day: date) -> bool:
    """One with a far deadline shows for a day or two, so that its writer sees that it was understood."""
    return not task.deadline or task.day >= (day - timedelta(days=1)).isoformat()


def _urgency(task: Task, day: date) -> tuple[int, int]:
    """What can only just be met comes first, and what is long late pushes out nothing. Then the newest."""
    ahead = (date.fromisoformat(task.deadline) - day).days if task.deadline else None
    if ahead is not None and ahead <= _DAYS_AHEAD:
        return 0 if ahead in (0, 1) else 1 if -_DAYS_AHEAD <= ahead < 0 else 2 if ahead > 0 else 3, abs(ahead)
    return 4, -date.fromisoformat(task.day).toordinal()


def _of_task(catalog: Catalog, task: Task, day: date, doubt: str) -> Item:
    entry, project = catalog.entries[task.source], task.project or ""
    when = (
        spoken(date.fromisoformat(task.deadline), day) if task.deadline else "date unclear" * bool(task.deadline_doubt)
    )
    when += f", {doubt.lower()}" * bool(doubt)
    text, written = _plain(task.text), date.fromisoformat(task.day)
    if task.deadline and task.when and written != day and not any(map(str.isdigit, task.when)):
        text += f" (written {written.day} {written:%b})"  # Its "tomorrow" is no longer tomorrow.
    title = project if entry.kind == "state" else entry.title
    choices = (Choice("Done", f"done {task.id}"),)
    return Item("task", task.id, text, task.source, title, project, choices, when, task.deadline)


def _plain(markdown: str) -> str:
    if not any(mark in markdown for mark in "[*_`\\<"):  # Most tasks have none, and the parser is slow to load.
        return markdown
    from pipeline.text.gist import plain_line

    return one_line(plain_line(markdown)) or markdown


def _is_worth_a_look(one: Standing, day: date) -> bool:
    """A task is listed as a task, and a mere mention of an item asks for nothing."""
    proposal = one.proposal
    says_something = bool(proposal.title) or (proposal.relation == "new" and proposal.kind in _KINDS)
    return proposal.relation in _CHANGES or (says_something and (day - one.at.date()).days <= _FRESH_DAYS)


def _of_proposal(one: Standing) -> Item:
    proposal, quote = one.proposal, one.proposal.quotes[0]
    text, evidence = proposal.title or proposal.bearing, quote.text
    if proposal.relation in _CHANGES:
        text = f"{_CHANGES[proposal.relation]}: {proposal.item}"
    elif proposal.relation == "trim":
        evidence = ""
    elif not proposal.title and proposal.kind in _KINDS and proposal.relation == "new":
        others = len(proposal.quotes) - 1
        text, evidence = f"{_KINDS[proposal.kind]}: {quote.text}" + f" (and {others} more)" * bool(others), ""
    choices = choices_for_proposal(proposal.id)
    return Item("proposal", proposal.id, text, quote.path, quote.title, one.project, choices, quote=evidence)


def choices_for_proposal(id: str) -> tuple[Choice, ...]:
    return Choice("Yes", f"accept {id}"), Choice("No", f"reject {id}")


def choices_for_note(catalog: Catalog, boundary: Boundary, path: str, *, widely: bool = False) -> tuple[Choice, ...]:
    """The likeliest places for a note in review. `widely` adds the other projects, if those are few."""
    vault = catalog.vault
    note = vault.trail.at.get(path)
    if path not in catalog.entries or (note and note.by == "unreadable"):
        return ()

    def is_offered(place: str) -> bool:
        is_there = place in vault.folders.general_places or f"{place}/" in catalog.listing.folders
        return is_there and not boundary.hides(f"{place}/.md")

    likely = list(filter(is_offered, note.placement.candidates if note else ()))[:_MOST_PLACES]
    others = list(filter(is_offered, map(vault.folders.of_project, vault.projects()))) if widely else []
    places = filter(is_offered, dict.fromkeys([*likely, *others * (len(others) <= _FEW_PROJECTS), vault.folders.ideas]))
    labels = {place: vault.folders.project_of(f"{place}/") or name_of(place).lstrip("_") for place in places}
    return tuple(Choice(one_line(label, 40), move_gesture(vault, path, place)) for place, label in labels.items())


def _in_review(catalog: Catalog, boundary: Boundary, paths: list[str]) -> Iterator[Item]:
    """The newest first, while the person still knows what they meant."""
    paths = [path for path in paths if not boundary.hides(path)]
    for path in sorted(paths, key=lambda path: (catalog.day_of(catalog.entries[path]), path), reverse=True):
        note, title = catalog.vault.trail.at.get(path), catalog.entries[path].title
        yield Item(
            "note", note.id if note else "", title, path, title, choices=choices_for_note(catalog, boundary, path)
        )


def _handed_over(catalog: Catalog, boundary: Boundary) -> Iterator[Item]:
    if not any(entry.kind == "handoff" for entry in catalog.entries.values()):
        return
    for one in handoffs(catalog.vault, private_too=True):
        if not one.taken and one.path in catalog.entries and not boundary.hides(one.path):
            text = gist(catalog.vault.read_text(one.path) or "")
            title = one_line(f"from {one.agent}" if one.agent else "handoff", 50)
            yield Item("handoff", one.id.rpartition("-")[2], text, one.path, title, one_line(one.project or "", 100))


def _outdated(catalog: Catalog, boundary: Boundary) -> Iterator[Item]:
    for pair in waiting_replacements(catalog.vault):
        old, new = pair
        if not (boundary.hides(old.path) or boundary.hides(new.path)):
            project, choices = one_line(old.project or "", 100), choices_for_proposal(pair.id)
            yield Item("fact", pair.id, old.line, old.path, "fact", project, choices, quote=new.line, quoted=new.path)


def _paged(section: Section) -> Section:
    items = section.items[: {DUE: None, CHANGED: None, TO_FILE: _MOST_NOTES}.get(section.title, _MOST_ON_PAGE)]
    return Section(section.title, items, len(section.items) - len(items))


def _fitted(sections: Sequence[Section]) -> list[Section]:
    taken, room = dict.fromkeys((section.title for section in sections), 0), ROWS
    for is_sure in (True, False):
        for title, items, _ in sections:
            used = 0
            for item in items[taken[title] : _MOST_NOTES if title == TO_FILE else None]:
                rows = 1 + bool(item.quote)
                needed = rows + (not taken[title])  # The first brings the heading along.
                if needed > room or (is_sure and used >= _SHARES[title]):
                    break
                taken[title], used, room = taken[title] + 1, used + rows, room - needed
    return [Section(title, items[: taken[title]], len(items) - taken[title]) for title, items, _ in sections]
