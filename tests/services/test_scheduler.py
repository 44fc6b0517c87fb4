"""The schedulers, with a stand-in for systemctl and launchctl that only takes notes."""

import json
import os
import plistlib
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.services import scheduler as schedules
from pipeline.services.scheduler import Job, carried_environment
from pipeline.vault.creation import create_vault
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from pipeline.vault.tick import last_tick
from tests.servers.schedulers import fake_schedulers
from tests.trees import write

AWKWARD = 'my "vault" 100%h $HOME it\'s \\n {x} <é>; &'


@pytest.fixture(autouse=True)
def controls(tmp_path, monkeypatch):
    return fake_schedulers(tmp_path / "bin", monkeypatch)


@pytest.fixture
def awkward(tmp_path, monkeypatch):
    monkeypatch.setenv("VAULTPIPE_HOME", str(tmp_path / f"local {AWKWARD}"))
    made = Vault(tmp_path / AWKWARD)
    create_vault(made)
    return made


def install(vault, kind):
    scheduler = schedules.scheduler_for(vault, kind)
    schedules.install(vault, scheduler)
    return scheduler


def test_the_plist_runs_a_tick_under_launchds_bare_environment(awkward, controls):
    plist, watch = install(awkward, "launchd").files
    agent = plistlib.loads(plist.read_bytes())
    assert (agent["StartInterval"], agent["ProcessType"], agent["Label"]) == (600, "Background", plist.stem)
    assert plist.stat().st_mode & 0o022 == 0 and os.path.isdir(os.path.dirname(agent["StandardErrorPath"]))
    assert controls.calls()[1::2] == [f"launchctl bootstrap gui/{os.getuid()} {file}" for file in (plist, watch)]
    watching = plistlib.loads(watch.read_bytes())
    assert watching["WatchPaths"] == [str(awkward / "Inbox/_incoming")] and watching["Label"] == watch.stem
    assert watching["ProgramArguments"][-2:] == ["run", "--triggered"] and "StartInterval" not in watching
    write(awkward, {"Projects/garden/STATE.md": "", "Inbox/beans.md": "---\nproject: garden\n---\nSow the beans.\n"})
    os.utime(awkward / "Inbox/beans.md", (0, 0))
    write(awkward, {"vaultpipe.toml": "[inbox]\nsettle_seconds = 0\ntyping_minutes = 0"})
    environment = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", **agent["EnvironmentVariables"], "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(agent["ProgramArguments"], env=environment, cwd="/", capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (awkward / "Projects/garden/beans.md").exists() and last_tick(awkward)["scheduled_at"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("folder", ["plain", "with space 50%h", AWKWARD])
def test_systemd_accepts_the_units_and_reads_them_as_meant(awkward, tmp_path, monkeypatch, folder):
    (python := tmp_path / "programs" / folder / "python").parent.mkdir(parents=True)
    python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    external = [f"{tmp_path}/{AWKWARD} ", f"{tmp_path}/backslash\\"]
    write(awkward, {"vaultpipe.toml": f"[inbox]\nexternal = {json.dumps(external)}"})
    awkward.reload()
    verify = ["systemd-analyze", "--user", "verify", *install(awkward, "systemd").files]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    parsed = subprocess.run(verify, env={**os.environ, "SYSTEMD_LOG_LEVEL": "debug"}, capture_output=True, text=True)
    lines = [line.strip() for line in parsed.stdout.splitlines()]
    assert f"Environment: VAULTPIPE_HOME={os.environ['VAULTPIPE_HOME']}" in lines and "Nice: 10" in lines
    # systemd prints the words quoted for a shell. It turns `$$` into `$` only as it starts the program.
    quoted = next(line for line in lines if line.endswith("--scheduled")).removeprefix("Command Line: ")
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {quoted}"], text=True).replace("$$", "$")
    expected = [str(python), "-P", "-m", "pipeline", "--vault", str(awkward.root), "run", "--scheduled"]
    assert words.splitlines()[-8:] == expected
    watched = {line.partition("PathChanged: ")[2] for line in parsed.stdout.splitlines() if "PathChanged: " in line}
    assert watched == {str(awkward / "Inbox/_incoming"), *external}


@pytest.mark.parametrize("kind", schedules.SCHEDULERS)
@given(words=st.lists(st.text(st.sampled_from("a %$\"'\\{};#=<&é\u2028"), min_size=1), min_size=2, max_size=4))
def test_a_job_reads_back_as_it_was_written(vault, kind, words):
    job = Job([f"/{words[0]}", *words[1:]], {"HOME": words[1]}, tuple(f"/{word}" for word in words))
    scheduler = schedules.scheduler_for(vault, kind)
    write(vault.root, scheduler.render(job, vault.local.state))
    assert scheduler.read() == job


def test_only_what_a_tick_needs_is_carried_and_paths_become_absolute(home, monkeypatch):
    monkeypatch.chdir(home)
    shell = {"VAULTPIPE_HOME": "local", "OLLAMA_HOST": "box:11434", "PATH": ".:/bin::/bin", "HF_HOME": ""}
    secrets = {"TELEGRAM_BOT_TOKEN": "x", "OLLAMA_API_KEY": "x", "HF_TOKEN": "x", "HTTPS_PROXY": "http://me:x@proxy"}
    expected = {"VAULTPIPE_HOME": str(home / "local"), "OLLAMA_HOST": "box:11434", "PATH": "/bin"}
    assert carried_environment(shell | secrets) == expected


def test_a_path_that_would_add_a_line_to_a_unit_is_refused(tmp_path):
    vault = Vault(tmp_path / "a\nExecStartPre=b")
    with pytest.raises(VaultError, match="control character"):
        install(vault, "systemd")
    assert schedules.installed(vault) is None


@pytest.mark.parametrize("kind", schedules.SCHEDULERS)
def test_vaults_of_one_name_have_a_schedule_each(vault, tmp_path, kind):
    twin = Vault(tmp_path / "elsewhere" / "vault")
    first, second = install(vault, kind), install(twin, kind)
    schedules.remove(vault, first)
    assert schedules.installed(vault) is None and schedules.installed(twin).files == second.files


def test_installing_again_unloads_the_old_agent_first(vault, controls):
    install(vault, "launchd")
    install(vault, "launchd")
    start = ["enable", "bootstrap"] * 2
    assert [call.split()[1] for call in controls.calls()] == [*start, "bootout", "bootout", *start]


@pytest.mark.parametrize("kind", schedules.SCHEDULERS)
def test_the_watch_takes_in_external_folders_and_those_of_projects(vault, home, kind):
    write(vault, {"vaultpipe.toml": '[inbox]\nexternal = ["~/Memos/", "../beside", "~/Memos", "a\\nb"]'})
    write(vault, {"Projects/garden/STATE.md": "", "Projects/shop/STATE.md": ""})
    write(vault, {"Inbox/_incoming/garden/a.md": "a", "Inbox/_incoming/export/b.md": "b", "Inbox/_incoming/shop": "c"})
    expected = [
        vault / "Inbox/_incoming",
        home / "Memos",
        vault.root.parent / "beside",
        vault / "Inbox/_incoming/garden",
    ]
    assert install(vault, kind).read().watched == tuple(map(str, expected))


@pytest.mark.parametrize("kind", schedules.SCHEDULERS)
def test_a_watch_that_is_missing_or_out_of_date_is_noticed_and_mended(vault, cli, kind):
    def fault():
        found = json.loads(cli("schedule", "show", "--json").stdout)["watch_fault"]
        assert (found or "") in cli("schedule", "show").stdout
        assert ("may wait ten minutes" in cli("doctor", "schedule").stdout) == bool(found)
        return found

    scheduler = install(vault, kind)
    watch = scheduler.files[-1]
    watch.write_text(watch.read_text().replace("Inbox/_incoming", "Old/_incoming"))
    assert "Old/_incoming, but the drop folder is" in fault()
    for file in scheduler.files:  # As 0.1.0 left them.
        if "-drops" in file.name:
            file.unlink()
    assert "no watch" in fault()
    cli("schedule", "install", "--scheduler", kind)
    assert fault() is None
    write(vault, {"vaultpipe.toml": '[inbox]\nexternal = ["."]'})
    assert "leaves out" in fault()
    cli("schedule", "remove")
    assert not any(file.exists() for file in scheduler.files)


def test_the_next_tick(vault):
    now = datetime(2027, 1, 2, 13, 54, 30, tzinfo=UTC)
    launchd, systemd = (schedules.scheduler_for(vault, kind) for kind in ("launchd", "systemd"))
    assert systemd.next_tick(None, now) == datetime(2027, 1, 2, 14, tzinfo=UTC)
    assert launchd.next_tick(now - timedelta(minutes=23), now) == now + timedelta(minutes=7)
    assert schedules.standing(vault).next is None


def test_a_vault_where_macos_shuts_agents_out_gets_advice(vault, home):
    launchd = schedules.scheduler_for(vault, "launchd")
    assert "Full Disk Access" in launchd.advice(home / "Documents/vault")
    assert launchd.advice(home / "vault") is None


def test_install_show_and_remove_by_command(vault, cli, controls):
    assert "run" in cli("schedule", "install", "--dry-run").stdout
    assert (schedules.installed(vault), controls.calls()) == (None, [])
    cli("--model", "gemma4:12b", "schedule", "install")
    shown = json.loads(cli("schedule", "show", "--json").stdout)
    assert shown["active"] and shown["next_tick"] and shown["environment"]["VAULTPIPE_MODEL"] == "gemma4:12b"
    write(vault.local.state, {"last-tick.json": '{"scheduled_at": "2027-01-02T10:00:00+00:00"}'})
    shutil.rmtree(vault.root)
    cli("schedule", "remove")
    assert schedules.standing(vault) == (None, False, None, None, None)


def test_a_scheduler_that_does_not_start_is_an_error_with_the_way_out(vault, cli, controls):
    controls.fail("Failed to connect to bus")
    error = cli("schedule", "install", code=1).stderr
    assert "nothing is running yet" in error and "Failed to connect to bus" in error and "cron" in error
    assert "not running it" in cli("schedule", "show").stdout
