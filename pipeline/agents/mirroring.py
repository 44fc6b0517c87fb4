"""Offering the agents' own memories for review."""

from pathlib import Path

from pipeline.agents.folders import project_label
from pipeline.agents.memories import claude_folder, memory_files, read_memories
from pipeline.agents.readers.history import file_stamp
from pipeline.agents.report import Report
from pipeline.agents.sessions import sessions
from pipeline.agents.unreviewed import Candidate, offer
from pipeline.text.encoding import fingerprint
from pipeline.text.markup import one_line
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed
from pipeline.vault.records import Offered

_SHELF = "memories"


def mirror_memories(catalog: Catalog, report: Report) -> None:
    stored = catalog.cache.get_all(_SHELF)
    # A vault that was made anew in the same place has not been offered anything, whatever the cache says.
    if stored and not catalog.vault.ledger.of(Offered):
        stored = {}
    stamps = {(agent, path): file_stamp(path).encode() for agent, path in memory_files()}
    changed = [(agent, path) for (agent, path), stamp in stamps.items() if stamp and stored.get(_key(path)) != stamp]
    if not changed:
        return
    folders = {session.folder for copies in sessions(catalog).values() for session in copies}
    projects: dict[Path, str] = {}
    candidates, done = [], {}
    for agent, path in changed:
        if path.parent not in projects:
            projects[path.parent] = project_label(catalog.vault, claude_folder(path, folders))
        try:
            memories = read_memories(agent, path)
        except OSError as error:
            report.agents[agent].errors.append(one_line(str(error)))
            continue
        origin = f"{agent} {path.parent.parent.name} {path.name}"
        for name, kind, text in memories:
            candidates.append(Candidate(agent, projects[path.parent], name, kind, text, origin if name else ""))
        done[_key(path)] = stamps[agent, path]
    try:
        report.memories = len(offer(catalog, candidates))
    except Changed:
        return
    catalog.cache.put_many(_SHELF, done)


def _key(path: Path) -> str:
    return fingerprint(str(path))
