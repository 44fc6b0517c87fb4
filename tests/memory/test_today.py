import json

from pipeline.memory.agenda import write_context
from pipeline.memory.handoffs import LATEST, take, write_handoff
from pipeline.owner.page import write_today
from pipeline.vault.records import Filer
from tests.trees import configure, snapshot, write

TODAY, TASKS = "Context/Today.md", "Context/tasks.json"
STATE = """\
# Shop
## In Progress
- [ ] Checkout, due 5 March 2020
- [x] Cart
## Stuck
- Waiting for keys since 2020-01-05
## Recent Decisions
- 2020-01-02 Launch POSTPONED until the audit
- An indecisive line
## Next Up
- Tax by 03/04/2030
- Logo by Friday
"""


def project(vault, catalog, tick):
    catalog.refresh()
    write_today(catalog, tick)
    write_context(catalog, tick)
    return vault.read_text(TODAY), json.loads(vault.read_text(TASKS))["tasks"]


def test_tasks_and_attention_are_copied(vault, catalog, tick):
    write(vault, {
        "Projects/shop/STATE.md": STATE.replace("\n", "\r\n"),
        "Projects/shop/call.md": "Small talk.\n\nBlocked: no reply from the bank\n\n**Decision:** we use `a[0]`\n",
        "Projects/shop/beta.md": "# Milestone: beta\n",
        "Projects/shop/2019-01-01 old.md": "An old decision",
        "Inbox/_tasks/passport.md": "---\ndue: 2030-05-01\n---\n# Renew the passport\n",
        "Inbox/_tasks/list.md": "- [ ] Milk\n- [x] Eggs\n",
    })  # fmt: skip
    today, tasks = project(vault, catalog, tick)
    assert [(task["text"], task["project"], task["deadline"], task["line"]) for task in tasks] == [
        ("Milk", None, None, 1),
        ("Renew the passport", None, "2030-05-01", 1),
        ("Checkout, due 5 March 2020", "shop", "2020-03-05", 3),
        ("Waiting for keys since 2020-01-05", "shop", None, 6),
        ("Tax by 03/04/2030", "shop", None, 11),
        ("Logo by Friday", "shop", None, 12),
    ]
    for line in ("**since 5 Mar 2020** Checkout", "**date unclear** Tax", "Waiting for keys"):
        assert line in today
    assert not any(line in today for line in ("POSTPONED", "Small talk", "Milestone", "old decision", "Cart"))


def test_the_heading_of_a_table_is_no_task(vault, catalog, tick):
    write(vault, {"Projects/shop/STATE.md": "## Next Up\n| What | When |\n|---|---|\n| Launch | 2030-01-02 |"})
    assert [task["deadline"] for task in project(vault, catalog, tick)[1]] == ["2030-01-02"]


def test_nothing_is_rewritten_unless_something_changed(vault, catalog, tick):
    handoff = write_handoff(vault, project="shop", attention="Check the totals")
    assert "Check the totals" in project(vault, catalog, tick)[0]
    before = snapshot(vault), (vault / TODAY).stat().st_mtime_ns
    project(vault, catalog, tick)
    assert (snapshot(vault), (vault / TODAY).stat().st_mtime_ns) == before
    (vault / TASKS).unlink()
    assert project(vault, catalog, tick)[1] == []
    take(vault, handoff.id)
    assert "Check the totals" not in project(vault, catalog, tick)[0]


def test_what_becomes_private_leaves_every_listing(vault, catalog, tick):
    write(vault, {
        "Projects/health/STATE.md": "## Stuck\n- SECRET",
        "Inbox/_tasks/a.md": "---\nprivate: true\n---\nSECRET blocked",
        "Sessions/codex/2027-01/a.md": "---\nproject: health\n---\nSECRET approved",
    })  # fmt: skip
    write_handoff(vault, project="health", blocked="SECRET")
    assert "SECRET" in project(vault, catalog, tick)[0]
    configure(vault, 'private = ["Projects/health"]')
    project(vault, catalog, tick)
    for path in (TODAY, TASKS, LATEST):
        assert "SECRET" not in vault.read_text(path) and "health" not in vault.read_text(path)


def test_files_of_the_same_name_that_a_person_wrote_are_kept(vault, catalog, tick):
    write(vault, {TODAY: "My day\n", TASKS: '{"tasks": ["mine"]}'})
    today, tasks = project(vault, catalog, tick)
    assert today.startswith("My day\n") and tasks == ["mine"] and "left alone" in tick.problems["tasks"]


def test_a_machine_that_does_not_file_writes_nothing(vault, catalog, tick):
    vault.ledger.append(Filer(name="here"))
    vault.machine = "elsewhere"
    before = snapshot(vault)
    write_context(catalog, tick)
    assert snapshot(vault) == before
