"""`Daily/<date>.md` and the stubs of cards, which the filing machine makes from every machine's digests."""

import re
from collections import Counter, defaultdict
from functools import partial

from pipeline.agents import homes
from pipeline.agents.sessions import WRITERS, Session, is_plain_folder, sessions
from pipeline.memory.cards import make_stubs
from pipeline.text.markup import inert, link, one_line
from pipeline.text.paths import fold, stem_of
from pipeline.vault import layout
from pipeline.vault.blocks import find_block, write_block
from pipeline.vault.catalog import Catalog, version_of
from pipeline.vault.records import Filer, Imported
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

SESSIONS_FOR_A_CARD = 3

_BLOCK = "sessions"
_DATE = r"\d{4}-\d\d-\d\d"

_EXPORTERS = {"chatgpt": "ChatGPT", "claude-chat": "Claude"}


def _writes_daily(vault: Vault) -> bool:
    """The filing machine does; until there is one, the first that imported."""
    first = vault.ledger.of(Imported)[:1]
    return vault.is_filer and bool(vault.ledger.last(Filer) or not first or first[0].machine == vault.machine)


def write_daily(catalog: Catalog, tick: Tick) -> None:
    vault = catalog.vault
    if catalog.cache.is_done("daily", _inputs(catalog)) or not _writes_daily(vault):
        return
    listed = _shared_sessions(catalog)
    by_day: dict[str, list[Session]] = defaultdict(list)
    for session in () if vault.folders.is_yours(layout.DAILY) or vault.folders.ignores(layout.DAILY) else listed:
        for day in filter(re.compile(_DATE).fullmatch, session.days):
            by_day[f"{layout.DAILY}/{day}.md"].append(session)
    # A day whose digests were all deleted or made private must stop listing them.
    emptied = [path for path, entry in catalog.entries.items() if entry.kind == "daily" and path not in by_day]
    done = _write_days(catalog, tick, {**by_day, **{path: [] for path in emptied}})
    for path in make_stubs(vault, _busy_projects(vault, listed)):
        tick.report("import", path, "card")
    if done:
        catalog.refresh()
    if all(done):
        catalog.cache.mark_done("daily", _inputs(catalog))


def _inputs(catalog: Catalog) -> object:
    entries = [entry for entry in catalog.entries.values() if entry.kind == "daily" or entry.id.startswith("session-")]
    return version_of(catalog.private.version, entries)


def _shared_sessions(catalog: Catalog) -> list[Session]:
    """Each conversation once, oldest first, without any that is private."""
    copies = list(sessions(catalog).values())
    shared = [
        same[-1]._replace(days=sorted({day for session in same for day in session.days}))
        for same in copies
        if not any(catalog.is_private(session.path) for session in same)
    ]
    return sorted(shared, key=lambda session: (session.started, session.path))


def _write_days(catalog: Catalog, tick: Tick, by_day: dict[str, list[Session]]) -> list[bool]:
    if not by_day:
        return []
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(WRITERS) as pool:
        return list(pool.map(partial(_write_day, catalog, tick), by_day, by_day.values()))


def _write_day(catalog: Catalog, tick: Tick, path: str, listed: list[Session]) -> bool:
    with tick.carrying_on(f"daily:{path}", f"Cannot write {path}", waiting=("import", path)):
        if listed or find_block(catalog.vault.read_text(path) or "", _BLOCK):
            heading = f"# {stem_of(path)}\n"
            write_block(catalog.vault / path, _BLOCK, _listing(catalog, path, listed), heading=heading)
        return True
    return False


def _listing(catalog: Catalog, path: str, listed: list[Session]) -> str:
    by_project: dict[str, list[str]] = defaultdict(list)
    for session in listed:
        agent = (homes.TITLES | _EXPORTERS).get(session.agent, "unknown agent")
        title = catalog.entries[session.path].title
        by_project[session.project].append(f"- {link(session.path, title, source=path)} ({agent})")
    projects = sorted(by_project, key=lambda project: (not project, fold(project), project))
    parts = [f"## {inert(one_line(name)) or 'No project'}\n\n" + "\n".join(by_project[name]) for name in projects]
    return "\n\n".join(parts) or "No conversations."


def _busy_projects(vault: Vault, listed: list[Session]) -> dict[str, str]:
    """The projects that are worked in repeatedly, each with its most used folder."""
    folders: dict[str, Counter[str]] = defaultdict(Counter)
    for session in listed:
        if session.project and session.folder:
            folders[session.project][session.folder] += 1
    busy = {
        project: min(counts, key=lambda folder: (-counts[folder], len(folder), folder))
        for project, counts in folders.items()
        if counts.total() >= SESSIONS_FOR_A_CARD
    }
    return {project: folder for project, folder in busy.items() if not is_plain_folder(vault, folder)}
