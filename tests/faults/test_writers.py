"""Each other command that writes, with each of its file operations failed in turn and then repeated."""

import json
import re

import click
import pytest

from pipeline.interfaces.cli import cli as command_line
from pipeline.memory.facts import FactBook
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from tests.agents import recordings as made
from tests.faults.injection import FAULTS, each_failure, sampled
from tests.sample import drop, paths_with, run
from tests.trees import snapshot, write

pytestmark = pytest.mark.parametrize("fault", FAULTS)


def command(*arguments):
    def work():
        try:
            command_line.main(list(arguments), standalone_mode=False)
        except (click.ClickException, SystemExit) as error:
            raise VaultError(str(error)) from error

    return work


def visible(folder):
    return {path: data for path, data in snapshot(folder).items() if ".vaultpipe-" not in path}


def test_move(world, fault):
    vault = Vault(world / "vault")
    drop(vault, {"a.md": "---\nproject: jazz\n---\nThirds ![](keys.png)", "keys.png": b"\x89PNG\0"})
    run(vault)
    move = command("move", "a.md", "garden")
    for _ in each_failure(world, move, fault):
        assert len(paths_with(vault, "Thirds")) == 1
        move()
        run(vault)
        assert paths_with(vault, "Thirds") == ["Projects/garden/a.md"]
        assert paths_with(vault, "PNG\0") == ["Projects/garden/keys.png"]
        assert vault.trail.at["Projects/garden/a.md"].by == "correction"


@sampled(8)
def test_move_of_a_linked_note(world, fault, one_in):
    vault = Vault(world / "vault")
    hub = "[[Ideas/a]] [b](../Ideas/a.md#b)"
    write(
        vault,
        {"Ideas/a.md": "Thirds ![](./k.png)", "Ideas/k.png": "", "Projects/garden/a.md": "", "Resources/h.md": hub},
    )
    run(vault)
    for _ in each_failure(world, command("move", "Ideas/a.md", "garden"), fault, one_in):
        vault.reload()
        run(vault)
        (path,) = paths_with(vault, "Thirds")
        picture = "./k.png" if path == "Ideas/a.md" else "../../Ideas/k.png"
        assert vault.read_text(path) == f"Thirds ![]({picture})"
        assert vault.read_text("Resources/h.md") == f"[[{path[:-3]}]] [b](../{path.replace(' ', '%20')}#b)"
        assert hub.encode() in snapshot(vault).values()


def test_superseding_a_fact(world, fault):
    vault = Vault(world / "vault")
    command("remember", "The shop listens on port 8080.")()
    (old,) = paths_with(vault, "8080")
    supersede = command("remember", "The shop listens on port 8081.", "--supersedes", old)
    for _ in each_failure(world, supersede, fault):
        assert paths_with(vault, "port 8080") == [old]
        supersede()
        (new,) = paths_with(vault, "port 8081")
        assert [FactBook(vault).find(path).status for path in (old, new)] == ["superseded", "current"]


def test_rejecting_a_proposal(world, fault):
    vault = Vault(world / "vault")
    drop(vault, {f"garden/{number}.md": f"We decided to dig bed {number}." for number in range(3)})
    run(vault)
    log = vault.read_text("Projects/garden/SUGGESTIONS.md")
    reject = command("reject", re.findall(r"p-[0-9a-f]+", log)[0], "--reason", "Too wet")
    for _ in each_failure(world, reject, fault):
        reject()
        after = vault.read_text("Projects/garden/SUGGESTIONS.md")
        assert after.startswith(log)
        assert after.count("Too wet") == 1


@sampled(8)
def test_import_and_promoting_a_memory(world, fault, one_in):
    vault, home = Vault(world / "vault"), world / "home"
    reply = made.assistant(made.text("Fixed. <remember>Tax is rounded last.</remember>"))
    made.claude(home, [made.user("Fix the cart total"), reply])
    write(next(home.glob(".claude/projects/*")), {"memory/deploy.md": "Deploys happen on Tuesdays."})
    history = snapshot(home)

    def work():
        command("import")()
        for path in paths_with(vault, "Tuesdays"):
            if "_unreviewed" in path:
                command("review", "--promote", path)()

    for _ in each_failure(world, work, fault, one_in):
        work()
        assert snapshot(home) == history
        assert len([path for path in paths_with(vault, "Fix the cart total") if path.startswith("Sessions/")]) == 1
        assert len([path for path in paths_with(vault, "rounded last") if path.startswith("Memory/")]) == 1
        (fact,) = paths_with(vault, "Tuesdays")
        assert "_unreviewed" not in fact


@sampled(8)
def test_connect(world, fault, monkeypatch, one_in):
    home = world / "home"
    monkeypatch.setenv("PATH", str(home))
    theirs = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "other-tool"}]}]}}
    write(
        home,
        {".claude/CLAUDE.md": "Mine\n", ".claude/settings.json": json.dumps(theirs), ".codex/config.toml": "a = 1\n"},
    )
    before = visible(home)
    for _ in each_failure(world, command("connect"), fault, one_in):
        command("connect")()
        assert (home / ".claude/settings.json").read_text().count("hook stop") == 1
        command("disconnect")()
        assert before.items() <= visible(home).items()
        assert not any(b"pipeline" in data for data in visible(home).values())
