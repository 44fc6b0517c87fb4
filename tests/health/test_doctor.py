import json
import os
import sys

import pytest
from click.testing import CliRunner

from pipeline.health import doctor as examinations
from pipeline.interfaces.cli import cli as main
from pipeline.services import scheduler as schedules
from pipeline.services.embeddings import Embedder
from pipeline.services.model import last_sighting
from pipeline.telegram.account import Account, account_file, save_account
from pipeline.vault.records import ModelUsed
from tests.servers.ollama import REAL_MODEL, ScriptedOllama, Status, real_ollama
from tests.servers.schedulers import fake_schedulers
from tests.servers.telegram import OWNER, TOKEN, TelegramServer
from tests.trees import configure, snapshot, write

COLOUR = {"colour": "teal"}


@pytest.fixture(autouse=True)
def controls(tmp_path, monkeypatch):
    return fake_schedulers(tmp_path / "bin", monkeypatch)


@pytest.fixture
def doctor(vault):
    """The findings, as lines of text. Checks the exit code, and that the vault stays as it was."""

    def run(*arguments, code=0):
        before = snapshot(vault)
        result = CliRunner().invoke(main, ["doctor", "--json", *arguments], catch_exceptions=False)
        assert result.exit_code == code, result.output
        assert snapshot(vault) == before
        findings = json.loads(result.stdout)["findings"]
        return "\n".join("{status} {part}: {detail} {fix}".format(**finding) for finding in findings)

    return run


def test_a_new_vault_passes_and_is_told_what_is_not_set_up(vault, cli):
    output = cli("doctor", env={"VAULTPIPE_MODEL": "auto"}).stdout
    assert all(fix in output for fix in ("schedule install", "telegram setup", "ollama pull"))


def test_a_mistyped_key_is_named(vault, doctor):
    configure(vault, 'private = ["Projects/helth"]\n[proposals]\ntreshold = 2\n[[rules]]\nto = "gardn"\ntag = "x"')
    found = doctor("settings", code=1)
    assert "did you mean `proposals.threshold`" in found and "'gardn'" in found and "hides nothing" in found


def test_settings_that_cannot_be_read_are_reported_once_and_the_rest_is_tried(vault, doctor):
    configure(vault, "model = gemma")
    found = doctor("settings", "folders", "model", "telegram", code=1)
    assert found.count("not valid TOML") == 1 and "off telegram" in found


def test_a_missing_vault_is_the_one_finding(vault, doctor):
    (vault / "vaultpipe.toml").unlink()
    [finding] = doctor(code=1).splitlines()
    assert "vaultpipe init" in finding


def test_bad_quiet_hours_are_named_even_before_telegram_is_set_up(vault, doctor):
    configure(vault, '[telegram]\nquiet_hours = "at night"')
    assert "22:00-07:00" in doctor("telegram", code=1)


def test_ticks_run_by_cron_count_as_a_schedule(vault, doctor):
    write(vault.local.state, {"last-tick.json": json.dumps({"scheduled_at": vault.now().isoformat()})})
    assert doctor("schedule").startswith("ok")


def test_folders_that_cannot_be_used(vault, doctor):
    configure(vault, '[inbox]\nexternal = ["~/Memos"]')
    (vault / "Inbox/_incoming").rmdir()
    write(vault, {"Inbox/_incoming": "a file"})
    found = doctor("folders", code=1)
    assert "_incoming cannot be written to" in found and "~/Memos cannot be read" in found


def test_the_schedule_is_tried_with_its_own_environment(vault, doctor, tmp_path, monkeypatch):
    with monkeypatch.context() as then:
        then.setenv("VAULTPIPE_HOME", str(tmp_path / "blocked/local"))
        schedules.install(vault, schedules.scheduler_for(vault))
    write(tmp_path, {"blocked": "a file"})
    found = doctor("schedule", code=1)
    assert "for scheduled ticks" in found and "with the scheduler's environment" in found and "be written" in found


def test_a_schedule_that_has_stopped_or_lost_its_program(vault, doctor, controls, monkeypatch, tmp_path):
    with monkeypatch.context() as then:
        then.setattr(sys, "executable", str(tmp_path / "gone/python"))
        schedules.install(vault, scheduler := schedules.scheduler_for(vault))
    for file in scheduler.files:
        os.utime(file, (1e9, 1e9))
    found = doctor("schedule", code=1)
    assert "no scheduled tick has finished since 2001" in found and "cannot be run" in found
    controls.fail("inactive")
    assert "is not running it" in doctor("schedule", code=1)
    scheduler.files[0].write_text("rubbish")
    assert "damaged" in doctor("schedule", code=1)


@pytest.mark.parametrize(
    ("server", "model", "code", "expected"),
    [
        ({"replies": [COLOUR]}, "auto", 0, "gemma4:26b is local"),
        ({"replies": [COLOUR], "version": "0.20.7"}, "auto", 0, "Upgrade Ollama to 0.21.1"),
        ({"replies": ["Blue is nice."]}, "auto", 1, "does not honour a schema"),
        ({"replies": [{"colour": "blue"}]}, "auto", 1, "does not honour a schema"),
        ({"replies": [Status(500)]}, "auto", 1, "smaller model"),
        ({"models": [{"name": "gemma4:26b", "remote_host": "https://example.org"}]}, "gemma4:26b", 1, "cloud model"),
        ({}, "gemma3:4b", 1, "ollama pull gemma3:4b"),
        ({}, "none", 0, "gemma4:26b is installed, but"),
        ({"replies": [COLOUR], "models": ["llama3:8b", "gemma3:4b"]}, "llama3:8b", 0, "gemma3:4b is installed, but"),
    ],
)
def test_the_model(doctor, monkeypatch, server, model, code, expected):
    with ScriptedOllama(**server) as ollama:
        monkeypatch.setenv("OLLAMA_HOST", ollama.host)
        assert expected in doctor("model", "--model", model, code=code)


def test_a_missing_ollama_fails_only_a_vault_that_has_had_a_model(vault, doctor):
    assert doctor("model", "--model", "auto").startswith("off")
    vault.ledger.append(ModelUsed(name="gemma4:26b"))
    assert "not reachable" in doctor("model", "--model", "auto", code=1)


def test_the_model_is_compared_with_what_the_last_scheduled_tick_saw(vault, doctor, cli, monkeypatch):
    def tick(number, *options):
        write(vault, {f"Inbox/{number}.md": f"Thought number {number} about nothing much."})
        cli("run", "--settle", "0", *options)

    monkeypatch.setenv("VAULTPIPE_MODEL", "auto")
    write(vault, {"Projects/garden/STATE.md": "## Focus\nGrow beans."})
    tick(1, "--scheduled")
    with ScriptedOllama([COLOUR]) as ollama:
        monkeypatch.setenv("OLLAMA_HOST", ollama.host)
        tick(2)
        found = doctor("model")
        assert "warning model: this shell finds gemma4:26b" in found and "not reachable" in found
        assert "schedule install" in found and "macOS" not in found

        monkeypatch.setattr(schedules, "NATIVE", "launchd")
        assert "macOS" not in doctor("model")
        seen = last_sighting(vault)._replace(host="box.invalid")
        write(vault.local.state, {"model-seen.json": json.dumps(seen._asdict())})
        assert "Privacy & Security, Local Network" in doctor("model")

        tick(3, "--scheduled")
        assert "found it too" in doctor("model")


def test_a_real_server_honours_the_schema(doctor, monkeypatch):
    with real_ollama() as host:
        monkeypatch.setenv("OLLAMA_HOST", host)
        assert "honours a schema" in doctor("model", "--model", REAL_MODEL)


def test_embeddings_that_are_missing_or_damaged(doctor, monkeypatch, tmp_path):
    monkeypatch.setattr(examinations, "load_embedder", lambda download: None)
    assert "words alone" in doctor("embeddings")
    write(tmp_path, {"model/tokenizer.json": "{"})
    monkeypatch.setattr(examinations, "load_embedder", lambda download: Embedder(tmp_path / "model"))
    assert "does not work" in doctor("embeddings", code=1)


def test_telegram_is_tried_without_sending_or_reading(vault, doctor):
    with TelegramServer() as server:
        save_account(vault, Account(TOKEN, OWNER, server.url, inbox=True))
        assert "@vault_test_bot reaches Owner" in doctor("telegram")
        server.webhook = "https://example.org/hook"
        account_file(vault).chmod(0o644)
        found = doctor("telegram", code=1)
        assert "chmod 600" in found and "webhook" in found
        save_account(vault, Account(TOKEN + "x", OWNER, server.url))
        found = doctor("telegram", code=1)
    assert "rejects the bot's token" in found and TOKEN not in found
    assert not {"sendMessage", "getUpdates"} & {method for method, _ in server.calls}


def test_an_agents_wiring(doctor, home, cli):
    (home / ".claude").mkdir()
    assert "vaultpipe connect claude" in doctor("agents")
    cli("connect", "claude")
    assert "ok agents: Claude Code is connected" in doctor("agents")
    (home / ".claude/settings.json").write_text("{}")
    assert "hook is missing" in doctor("agents", code=1)
