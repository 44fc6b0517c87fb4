"""A new user's first minutes."""

import json
import shutil

from pipeline.vault.root import Vault
from pipeline.vault.tick import tick_lock
from tests.sample import FOCUS, ON_TOPIC, add_projects, drop, folder_with, paths_with
from tests.servers.ollama import ScriptedOllama
from tests.trees import snapshot, write


def test_the_first_minutes_without_naming_the_vault_again(program, home, monkeypatch):
    monkeypatch.delenv("VAULTPIPE_VAULT")
    assert "vaultpipe init" in program("run", code=1).stderr
    assert "Next" in program("init", "my notes").stdout
    for name, focus in FOCUS.items():
        program("project", name, "--focus", focus)
    write(home, {"memo.txt": ON_TOPIC["marathon"]})
    program("add", ON_TOPIC["garden"])
    program("add", "memo.txt")
    program("add", "-", stdin=ON_TOPIC["webshop"])
    assert "filed" in program("run").stdout
    vault = Vault(home / "my notes")
    assert [folder_with(vault, text) for text in ON_TOPIC.values()] == [f"Projects/{name}" for name in ON_TOPIC]
    assert (home / "memo.txt").exists()


def test_init_names_the_model_it_found(cli):
    with ScriptedOllama(models=["llama3", "gemma4:e4b"]) as server:
        assert "Model: gemma4:e4b" in cli("init", "--model", "auto", env={"OLLAMA_HOST": server.host}).stdout


def test_adopting_overwrites_nothing_and_leaves_the_inbox_until_told(cli, tmp_path):
    mine = {"Context/Profile.md": b"Me", "Inbox/old.md": b"#garden An old thought", "Projects/garden/a.md": b"Beans"}
    write(tmp_path / "vault", mine)
    assert "Context/Now.md" in cli("init", "--dry-run").stdout
    assert snapshot(tmp_path / "vault") == mine
    assert "--file-existing" in cli("init").stdout
    assert "already a vault" in cli("init").stdout
    assert "--file-existing" in cli("run", "--settle", "0").stdout
    assert mine.items() <= snapshot(tmp_path / "vault").items()
    cli("run", "--settle", "0", "--file-existing")
    assert folder_with(Vault(tmp_path / "vault"), "An old thought") == "Projects/garden"


def test_settings_written_before_init_do_not_release_the_inbox(cli, tmp_path):
    write(tmp_path / "vault", {"vaultpipe.toml": 'model = "none"', "Inbox/old.md": "An old thought"})
    assert "stay put" in cli("init").stdout


def test_text_may_begin_with_a_dash(vault, cli):
    cli("add", "- [ ] water the beans", "--project", add_projects(vault).projects()[0])
    assert folder_with(vault, "- [ ] water the beans") == "Inbox/_incoming/garden"


def test_bad_input_is_refused_and_changes_nothing(vault, cli):
    before = snapshot(vault)
    for arguments in (
        ["project", "../x"],
        ["project", "_x"],
        ["add", " "],
        ["add", "./typo.md"],
        ["add", "x", "--project", "no"],
    ):
        assert cli(*arguments, code=1).stderr.startswith("Error: ")
    cli("run", "--settle", "soon", code=2)
    assert snapshot(vault) == before


def test_a_dry_run_shows_the_plan_and_changes_nothing(vault, cli):
    drop(add_projects(vault), {"a.md": ON_TOPIC["garden"]})
    before = snapshot(vault)
    events = json.loads(cli("run", "--settle", "0", "--dry-run", "--json").stdout)["events"]
    assert ("Projects/garden/a.md", "filed") in [(event["subject"], event["outcome"]) for event in events]
    assert snapshot(vault) == before


def test_an_idle_run_changes_no_byte_with_or_without_local_files(vault, cli, tmp_path):
    drop(
        add_projects(vault),
        {f"{n}.md": f"{ON_TOPIC['garden']} We decided on bed {n}." for n in range(3)} | {"z.md": "Jazz"},
    )
    cli("run", "--settle", "0")
    before = snapshot(vault)
    assert "Projects/garden/SUGGESTIONS.md" in before
    assert cli("run").stdout == "Nothing to do.\n"
    shutil.rmtree(tmp_path / "local")
    cli("run")
    assert snapshot(vault) == before


def test_a_second_run_says_so_and_exits_0(vault, program):
    drop(vault, {"a.md": "Waiting"})
    with tick_lock(vault):
        assert "another vaultpipe run" in program("run", "--settle", "0").stdout
    assert paths_with(vault, "Waiting") == ["Inbox/_incoming/a.md"]


def test_only_one_machine_files_until_another_takes_over(vault, cli):
    cli("run", env={"VAULTPIPE_MACHINE": "desk"})
    drop(add_projects(vault), {"a.md": ON_TOPIC["garden"]})
    before = snapshot(vault)
    assert "desk files this vault" in cli("run", "--settle", "0").stdout
    assert snapshot(vault) == before
    cli("takeover")
    cli("run", "--settle", "0")
    assert folder_with(vault, ON_TOPIC["garden"]) == "Projects/garden"


def test_the_shell_completes_commands_and_options(program):
    def completions(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return program(env={"_VAULTPIPE_COMPLETE": "bash_complete", **words}).stdout.split()

    assert completions("vaultpipe su") == ["plain,suggestions"]
    assert completions("vaultpipe run --set") == ["plain,--settle"]


def test_the_demo_needs_nothing_and_touches_no_vault(program, tmp_path):
    shown = program("demo", env={"TMPDIR": str(tmp_path)}).stdout
    for expected in ("filed      Projects/garden/", "review ", "tomorrow: I need to order the compost", "What changed"):
        assert expected in shown
    assert "That fixed the drip irrigation" in shown.partition("What changed")[2]
    assert not (tmp_path / "vault").exists()
