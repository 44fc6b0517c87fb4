"""A vault after a year: 200 projects, and 3,000 notes that were dropped, filed, read for proposals and edited."""

from datetime import datetime, timedelta
from itertools import cycle

from benchmarks.timing import Shell
from pipeline.text.encoding import fingerprint
from pipeline.vault.ledger import Ledger
from pipeline.vault.records import Appended, Block, Dropped, Moving, Placed, Reading, Seen
from pipeline.vault.root import Vault

NOTES, PROJECTS, RECORDS = 3000, 200, 50_000
_STATE = "## Focus\nAll about {0}.\n\n## Next Up\n- Review the plan for {0}\n- Write up {0}\n"


def age(shell: Shell, corpus: list[dict[str, str]]) -> None:
    shell("init")
    shell("run")
    root, now = shell.home / "vault", datetime.now().astimezone() - timedelta(days=365)
    folders = Vault(root).folders
    ledger = Ledger(root, folders, "earlier", lambda: now)
    for number, note in zip(range(NOTES), cycle(corpus)):
        now += timedelta(days=365) / NOTES
        project, name = f"topic {number % PROJECTS}", f"{note['name'].removesuffix('.md')} {number}.md"
        id, place = fingerprint(name), f"Projects/{project}"
        path, original = f"{place}/{name}", f"{folders.archive}/{now:%Y-%m}/{name}"
        for file, text in (
            (path, note["text"]),
            (original, note["text"]),
            (f"{place}/STATE.md", _STATE.format(project)),
        ):
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            (root / file).write_text(text)
        records = [
            Dropped(f"{folders.incoming}/{name}", "note", id, original, id, f"Inbox/{name}", id, date=f"{now:%F}"),
            Reading(id, id, "gemma", place, "sure", note["text"][:80], note["text"][:200], ["one", "another"]),
            *(kind(id, path, "agreement", id, "the model and the router agree") for kind in (Moving, Placed)),
            Block(id, project, f"{place}/SUGGESTIONS.md", "gemma", [id], [], [], []),
            Appended(id),
        ]
        edits = RECORDS * (number + 1) // NOTES - len(ledger.records) - len(records)
        ledger.extend([*records, *(Seen(id, path, fingerprint(f"{id} {edit}")) for edit in range(edits))])
