"""The run that a watch starts. `--settle` shortens its waits."""

import shutil
import sys
import threading
import time

import pytest

from pipeline import run, watch
from pipeline.services.scheduler import job_for
from pipeline.vault.root import Vault
from pipeline.vault.tick import DROP_WAITS, FOR_DROPS, Tick, last_tick, tick_lock
from pipeline.watch import Arrivals, file_arrivals
from tests.servers.path_unit import PathUnit
from tests.trees import write

SETTLE = 0.3
needs_inotify = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


@pytest.fixture(autouse=True)
def garden(vault):
    write(vault, {"Projects/garden/STATE.md": "## Focus\nGrow beans.\n"})


def note(text):
    return f"---\nproject: garden\n---\n{text}\n"


def filed(vault):
    return {file.stem for file in (vault / "Projects/garden").glob("*.md")} - {"STATE", "INDEX"}


def path_unit(vault, **options):
    job = job_for(vault)
    return PathUnit(job.watched, [*job.watch_command, "--settle", str(SETTLE)], **options)


def until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never happened")


@needs_inotify
@pytest.mark.parametrize(("remembers", "runs"), [(False, 1), (True, 2)])
def test_a_drop_is_filed_and_the_chain_of_runs_ends_although_a_file_is_stuck(vault, remembers, runs):
    (vault / "Inbox/_incoming/stuck.md").symlink_to("nowhere")
    write(vault, {"Inbox/_incoming/code/node_modules/a/index.js": "x", "Inbox/_incoming/code/package.json": "{}"})
    with path_unit(vault, remembers=remembers) as unit:
        write(vault, {"Inbox/_incoming/beans.md": note("Sow the beans.")})
    assert [(done.returncode, done.stdout, done.stderr) for done in unit.runs] == [(0, "", "")] * runs
    assert "beans" in (vault / "Projects/garden/INDEX.md").read_text()
    assert (vault / "Inbox/_incoming/code/package.json").exists()
    assert list(file_arrivals(vault, SETTLE)) == []
    assert last_tick(vault) is None  # Or a timer that has stopped would go unnoticed.


@needs_inotify
def test_add_reaches_the_watch_from_a_projects_folder_that_it_does_not_know(vault, cli):
    with path_unit(vault):
        (vault / "Inbox/_incoming/garden").mkdir()
    with PathUnit([vault / "Inbox/_incoming"], [*job_for(vault).watch_command, "--settle", "0"]):
        cli("add", "Sow the beans", "--project", "garden")
    assert len(filed(vault)) == 1


def test_the_watch_follows_the_vaults_own_layout(tmp_path):
    write(tmp_path / "para", {"vaultpipe.toml": '[folders]\ninbox = "0 Inbox"\nprojects = ["1 Projects"]\n'})
    write(tmp_path / "para", {"1 Projects/garden/STATE.md": "", "0 Inbox/_incoming/garden/beans.md": "Sow the beans."})
    para = Vault(tmp_path / "para")
    assert job_for(para).watched == (str(para / "0 Inbox/_incoming"), str(para / "0 Inbox/_incoming/garden"))
    list(file_arrivals(para, SETTLE))
    assert (para / "1 Projects/garden/beans.md").exists()


def test_a_drop_that_comes_during_a_round_gets_the_next(vault):
    write(vault, {"Inbox/_incoming/beans.md": note("Sow the beans.")})
    rounds = file_arrivals(vault, SETTLE)
    next(rounds)
    write(vault, {"Inbox/_incoming/peas.md": note("Stake the peas.")})
    assert len(list(rounds)) == 1 and filed(vault) == {"beans", "peas"}


def test_a_file_that_grows_for_ever_holds_up_neither_other_drops_nor_the_end(vault, monkeypatch):
    look = Arrivals.look

    def grow_and_look(arrivals):
        with open(vault / "Inbox/_incoming/log.md", "a") as log:
            log.write("More.\n")
        look(arrivals)

    monkeypatch.setattr(Arrivals, "look", grow_and_look)
    write(vault, {"Inbox/_incoming/beans.md": note("Sow the beans.")})
    rounds = file_arrivals(vault, SETTLE)
    next(rounds)
    monkeypatch.setattr(watch, "LONGEST_SECONDS", 0)
    assert list(rounds) == [] and filed(vault) == {"beans"} and (vault / "Inbox/_incoming/log.md").exists()


def test_the_longer_a_file_was_written_the_longer_it_must_be_still(vault, monkeypatch):
    arrivals = Arrivals(vault, 8)

    def is_ready_at(second, text=None):
        monkeypatch.setattr(time, "monotonic", lambda: second)
        if text is not None:
            write(vault, {"Inbox/_incoming/scan.md": text})
        arrivals.look()
        return bool(arrivals.ready)

    assert [is_ready_at(0, "a"), is_ready_at(7), is_ready_at(8)] == [False, False, True]
    assert [is_ready_at(20, "ab"), is_ready_at(39), is_ready_at(40)] == [False, False, True]
    assert [is_ready_at(500, "abc"), is_ready_at(559), is_ready_at(560)] == [False, False, True]
    assert [is_ready_at(600, ""), is_ready_at(900)] == [False, False]


def test_a_folder_waits_until_all_of_it_has_come(vault, monkeypatch):
    arrivals, ready = Arrivals(vault, 8), []
    for second, names in {0: ["trip/a.md", "loose.md"], 5: ["trip/a.png"], 9: [], 13: []}.items():
        monkeypatch.setattr(time, "monotonic", lambda second=second: second)
        write(vault / "Inbox/_incoming", dict.fromkeys(names, "x"))
        arrivals.look()
        ready.append(sorted(file.name for file in arrivals.ready))
    assert ready == [[], [], ["loose.md"], ["a.md", "a.png", "loose.md"]]


def test_a_new_external_file_is_filed_and_its_edits_are_left_to_the_tick(vault, home):
    write(vault, {"vaultpipe.toml": '[inbox]\nexternal = ["~/Memos", "~/Unmounted"]'})
    write(home, {"Memos/beans.md": note("Sow the beans.")})
    list(file_arrivals(vault, SETTLE))
    write(home, {"Memos/beans.md": note("Sow the beans in May."), "Memos/peas.md": note("Stake the peas.")})
    list(file_arrivals(vault, SETTLE))
    assert filed(vault) == {"beans", "peas"} and "May" not in (vault / "Projects/garden/beans.md").read_text()


def test_it_waits_for_a_run_that_is_at_work(vault):
    write(vault, {"Inbox/_incoming/beans.md": note("Sow the beans.")})
    waiter = threading.Thread(target=lambda: list(file_arrivals(Vault(vault.root), SETTLE)))
    with tick_lock(vault):
        waiter.start()
        until((vault.local.state / DROP_WAITS).exists)
        assert not filed(vault)
    waiter.join()
    assert filed(vault) == {"beans"}


@pytest.mark.parametrize("manual", [False, True])
def test_only_a_scheduled_tick_gives_way_and_only_to_a_new_request(vault, monkeypatch, manual):
    write(vault.local.state, {DROP_WAITS: ""})
    has_time = []

    def long_step(catalog, tick):
        has_time.append(tick.seconds_left() > 0)
        (vault.local.state / DROP_WAITS).touch()
        has_time.append(tick.seconds_left() > 0)

    monkeypatch.setattr("pipeline.steps.import_step", long_step)
    assert run.run_tick(vault, Tick(manual=manual)) == []
    assert has_time == [True, manual]


def test_a_round_does_no_work_that_can_wait(vault, monkeypatch):
    for name in ("route.stage.use_spare_time", "steps.index_step", "steps.synthesize", "steps.import_step"):
        monkeypatch.setattr(f"pipeline.{name}", lambda *_, name=name: pytest.fail(name))
    assert run.run_tick(vault, Tick(manual=False), FOR_DROPS) == []


def test_a_missing_drop_folder_is_no_trouble_and_a_missing_vault_is_not_made_again(vault, cli):
    shutil.rmtree(vault / "Inbox/_incoming")
    cli("run", "--triggered", "--settle", "0")
    assert "no other option" in cli("run", "--triggered", "--dry-run", code=2).stderr
    shutil.rmtree(vault.root)
    assert "no vault" in cli("run", "--triggered", code=1).stderr and not vault.root.exists()
