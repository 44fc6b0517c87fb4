import json
from datetime import datetime, timedelta

import pytest

from pipeline.health.flow import take_snapshot
from pipeline.health.status import read_status
from pipeline.memory.brief import alerts
from pipeline.services import scheduler
from pipeline.text.paths import name_of
from pipeline.vault.boundary import Boundary
from pipeline.vault.creation import create_project
from pipeline.vault.layout import Folders
from pipeline.vault.records import Dropped, Filer, Started
from pipeline.vault.root import Vault
from pipeline.vault.tick import HEALTH, LAST_TICK, Tick
from tests.servers.schedulers import fake_schedulers
from tests.trees import configure, snapshot, write

DROP = "Inbox/_incoming/peas.md"
MARK = ".sync-conflict-20270102-101500-ABCDEFG"


@pytest.fixture
def controls(tmp_path, monkeypatch):
    return fake_schedulers(tmp_path / "bin", monkeypatch)


def later(vault, **span):
    vault.clock = lambda: datetime.now().astimezone() + timedelta(**span)


def problems(vault, catalog, tick=None):
    tick = tick or Tick()
    catalog.refresh()
    take_snapshot(catalog, tick)
    return tick.problems


def test_a_new_vault_is_healthy(vault, cli):
    before = snapshot(vault)
    assert "Nothing is stuck" in cli("status").stdout
    assert snapshot(vault) == before


def test_every_drop_is_traced_to_its_outcome(vault, cli):
    create_project(vault, "garden")
    drops = {"garden/peas.md": "Sow peas.", "garden/kale.md": "Net the kale.", "tax.md": "File the return."}
    write(vault / Folders().incoming, {**drops, "blob.md": bytes(range(256)), "empty.md": ""})
    cli("run", "--settle", 0)
    write(vault / Folders().incoming, {"peas copy.md": "Sow peas."})
    (vault / "Projects/garden/kale.md").unlink()
    cli("run", "--settle", 0)

    status = json.loads(cli("status", "--json").stdout)
    drops = {name_of(drop["name"]): drop for drop in status["drops"]}
    assert {name: drop["outcome"] for name, drop in drops.items()} == {
        "peas.md": "filed",
        "kale.md": "deleted",
        "tax.md": "review",
        "blob.md": "failed",
        "empty.md": "waiting",
        "peas copy.md": "duplicate",
    }
    assert drops["peas copy.md"]["path"] == drops["peas.md"]["path"] == "Projects/garden/peas.md"
    assert all(drop["reason"] for name, drop in drops.items() if name != "peas copy.md")
    assert set(status["counts"].values()) == {1}
    assert status["projects"] == [{"name": "garden", "new_notes": 1, "notes_until_proposal": 2, "open_proposals": 0}]
    assert sum(status["activity"].values()) == 5


def test_a_busy_vault_fits_one_screen_and_a_backlog_hides_no_failure(vault, cli):
    write(vault, {f"Projects/p{number}/STATE.md": "" for number in range(30)})
    write(vault, {"Inbox/_incoming/blob.bin": bytes(range(256))})
    cli("run", "--settle", 0)
    write(vault / Folders().incoming, {f"{number}.md": f"Drop {number}" for number in range(100)})
    screen = cli("status").stdout
    assert len(screen.splitlines()) <= 24 and "blob.bin" in screen
    assert "99.md" in cli("status", "--all").stdout


def test_a_drop_that_waits_for_hours_is_a_stall_until_it_is_taken(vault, catalog):
    write(vault, {DROP: "Sow peas.", "Inbox/Untitled.md": ""})
    assert problems(vault, catalog) == {}
    later(vault, hours=3)
    assert problems(vault, catalog)["stalled"].startswith("1 drop has waited")
    assert "stalled" in read_status(catalog, Boundary(catalog)).problems
    (vault / DROP).unlink()
    assert problems(vault, catalog) == {}


def test_a_backlog_or_a_known_cause_is_no_second_alarm(vault, catalog):
    write(vault, {DROP: "Sow peas."})
    later(vault, hours=3)
    hurried, without_model = Tick(), Tick()
    hurried.cut_short = True
    without_model.problem("model-down", "no model")
    assert problems(vault, catalog, hurried) == {}
    assert list(problems(vault, catalog, without_model)) == ["model-down"]
    vault.ledger.append(Dropped(name=DROP, outcome="retry", reason="the site is down"))
    assert problems(vault, catalog) == {}
    assert "the site is down" in read_status(catalog, Boundary(catalog)).drops[0].reason


def test_a_silent_filing_machine_is_noticed_only_while_drops_wait(vault, catalog):
    desktop = Vault(vault.root)
    desktop.machine = "another"
    desktop.ledger.append(Filer(name="desktop"))
    vault.reload()
    later(vault, hours=3)
    assert problems(vault, catalog) == {}
    write(vault, {DROP: "Sow peas."})
    assert "desktop" in problems(vault, catalog)["filer-silent"]
    later(desktop, hours=3)
    desktop.reload()
    desktop.ledger.append(Started())
    vault.reload()
    assert problems(vault, catalog) == {}


def test_a_stopped_scheduler_shows(vault, catalog):
    now = vault.now().isoformat()
    write(vault.local.state, {LAST_TICK: json.dumps({"at": now, "scheduled_at": now, "problems": {}})})
    assert read_status(catalog, Boundary(catalog)).problems == {}
    later(vault, hours=1)
    assert list(read_status(catalog, Boundary(catalog)).problems) == ["scheduler"]


def test_a_schedule_that_was_switched_off_shows_at_once(vault, cli, controls):
    cli("schedule", "install")
    assert "next at" in cli("status").stdout
    controls.fail("inactive")
    assert "scheduler has stopped" in cli("status", code=1).stdout


def test_a_schedule_that_never_ran_shows_in_status_and_the_brief_until_it_is_removed(vault, catalog, controls):
    scheduler.install(vault, installed := scheduler.scheduler_for(vault))
    assert alerts(vault, None) == []
    later(vault, hours=1)
    assert "scheduler" in read_status(catalog, Boundary(catalog)).problems and "scheduler" in alerts(vault, None)[0]
    scheduler.remove(vault, installed)
    assert (read_status(catalog, Boundary(catalog)).problems, alerts(vault, None)) == ({}, [])


def test_what_has_changed_since_the_last_tick_is_seen(vault, catalog):
    stale = {"settings": "an old typo", f"drop:{DROP}": "it could not be read"}
    write(vault.local.state, {LAST_TICK: json.dumps({"at": vault.now().isoformat(), "problems": stale})})
    assert read_status(catalog, Boundary(catalog)).problems == {}
    configure(vault, 'modle = "none"')
    assert "modle" in read_status(catalog, Boundary(catalog)).problems["settings"]


def test_a_file_that_cannot_be_read_is_a_problem(vault, catalog):
    write(vault, {"Ideas/.diary.md.icloud": ""})
    message = problems(vault, catalog)["unreadable"]
    assert "iCloud" in message and "diary" not in message


def test_the_snapshot_names_no_private_conflict(vault, catalog, cli):
    private = {"Ideas/diary.md": "---\nprivate: true\n---\n", f"Ideas/diary{MARK}.md": "two"}
    write(vault, {**private, f"Ideas/a{MARK}.md": "two", f".obsidian/workspace{MARK}.json": "{}"})
    problems(vault, catalog)
    stored = (vault.local.state / HEALTH).read_text()
    assert json.loads(stored)["conflicts"] == [f"Ideas/a{MARK}.md"]
    assert len(json.loads(stored)["private_conflicts"]) == 1 and "diary" not in stored
    assert "2 sync conflicts" in cli("status", code=1).stdout
