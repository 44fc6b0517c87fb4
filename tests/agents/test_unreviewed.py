import re
import shutil

import pytest

from pipeline.agents.unreviewed import dismiss, promote, waiting
from pipeline.memory.facts import FactBook, remember
from pipeline.text.frontmatter import Note
from pipeline.vault.errors import VaultError
from tests.agents import recordings as made
from tests.agents.machines import run_import
from tests.agents.recordings import assistant, user
from tests.servers.ollama import REAL_MODEL, ScriptedOllama, dead_host, real_ollama
from tests.trees import configure, snapshot, write


@pytest.fixture
def memory(home):
    """Claude Code's memory of a repository whose transcripts it has already deleted."""
    write(home, {"src/web-shop/.git/config": ""})
    folder = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(home / "src/web-shop")) / "memory"
    index = "# Memory\n\n- [Ports](ports.md) — which to use\n"
    write(folder, {"MEMORY.md": index, "ports.md": "---\nmetadata:\n  type: reference\n---\nStaging is on 8443.\n"})
    return folder / "ports.md"


def facts(vault, project):
    return sorted(fact.text for fact in FactBook(vault).current(project))


def test_every_agent_s_memories_wait_for_review(vault, home, memory):
    notes = {".hermes/memories/USER.md": "Likes tea\n§\nLives in Oslo\r\n§\r\n", ".codex/memories/MEMORY.md": "Uses uv"}
    write(home, notes)
    assert run_import()["memories"] == 4
    assert {(one.project, one.text) for one in waiting(vault)} == {
        ("web-shop", "Staging is on 8443."),
        *((None, text) for text in ("Likes tea", "Lives in Oslo", "Uses uv")),
    }
    assert facts(vault, "web-shop") == []


def test_memories_written_into_claude_s_index_are_told_from_its_entries(vault, memory):
    index = "# M\n* **[Ports](ports.md)**: which\n- Uses uv, see [it](uv.md)\n\n## N\n- [Site](https://a.example)\n"
    write(memory.parent, {"MEMORY.md": index})
    run_import()
    assert "- Uses uv, see [it](uv.md)\n- [Site](https://a.example)" in [one.text for one in waiting(vault)]


@pytest.mark.parametrize("settle", [promote, dismiss, lambda vault, path: (vault / path).unlink()])
def test_a_settled_memory_does_not_come_back(vault, memory, tmp_path, settle):
    run_import()
    settle(vault, waiting(vault)[0].path)
    shutil.rmtree(tmp_path / "local")
    memory.write_text("Staging is on port 8443.")
    run_import()
    run_import(machine="laptop")
    assert waiting(vault) == []


def test_promotion_makes_a_shared_fact_and_overwrites_none(vault, memory):
    run_import()
    write(vault, {"Memory/reference/web-shop--ports.md": "Mine."})
    assert promote(vault, waiting(vault)[0].path) == "Memory/reference/web-shop--ports 2.md"
    assert facts(vault, "web-shop") == ["Mine.", "Staging is on 8443."]
    assert facts(vault, "garden") == ["Mine."]


def test_a_waiting_memory_follows_the_agent_until_the_person_edits_it(vault, memory):
    run_import()
    memory.write_text("Staging is on 9443.")
    run_import()
    (one,) = waiting(vault)
    assert one.text == "Staging is on 9443."
    (vault / one.path).write_text((vault / one.path).read_text() + "Mine.\n")
    memory.write_text("Staging is gone.")
    run_import()
    assert waiting(vault)[0].text == "Staging is on 9443.\nMine."


def test_what_two_machines_mirrored_is_settled_once(vault, memory, tmp_path):
    other = shutil.copytree(vault.root, tmp_path / "other")
    run_import()
    run_import("--vault", other, machine="laptop")
    shutil.copytree(other, vault.root, dirs_exist_ok=True)
    (one,) = waiting(vault)
    dismiss(vault, one.path)
    assert list((vault / "Memory/_unreviewed").iterdir()) == []


def test_a_private_project_s_memory_stays_private(vault, memory):
    configure(vault, 'private = ["Projects/web-shop"]')
    run_import()
    (one,) = waiting(vault)
    assert Note(vault.read_text(one.path)).private
    assert Note(vault.read_text(promote(vault, one.path))).private


def test_a_memory_takes_its_project_from_a_transcript_beside_it(vault, home, memory):
    folder = memory.parents[1].rename(memory.parents[2] / "-cut-short-1a2b")
    made.write_lines(folder / f"{made.ID}.jsonl", [user("hello", cwd=str(home / "src/web-shop"))])
    run_import()
    assert [one.project for one in waiting(vault)] == ["web-shop"]


def test_what_was_learned_in_a_project_is_withdrawn_when_it_becomes_private(vault, home, memory):
    memory.write_text("---\ntype: user\n---\nLikes tea\n")
    made.claude(
        home, [user("hi"), assistant('<remember type="user">Likes jam</remember>')], folder=home / "src/web-shop"
    )
    run_import()
    promote(vault, waiting(vault)[0].path)
    assert facts(vault, None) == ["Likes jam", "Likes tea"]
    configure(vault, 'private = ["Projects/web-shop"]')
    assert facts(vault, None) == []


@pytest.mark.parametrize(
    "path", ["Context/Now.md", "Memory/_unreviewed/../../Context/Now.md", "Memory/_unreviewed/x.md"]
)
def test_only_a_waiting_memory_can_be_dismissed(vault, memory, path):
    run_import()
    with pytest.raises(VaultError, match="not waiting"):
        dismiss(vault, path)


def test_instruction_files_are_kept_under_names_that_no_agent_obeys(vault, home):
    write(
        home, {".claude/CLAUDE.md": "Be brief ✓".encode("utf-16"), ".claude/rules/git.md": "x", ".hermes/SOUL.md": "y"}
    )
    assert run_import()["instructions"] == 3
    copies = snapshot(vault / "Context/Agents")
    assert [name.rpartition("-")[0] for name in copies] == ["claude-claude", "claude-rules-git", "hermes-soul"]
    assert {vault.folders.kind_of(f"Context/Agents/{name}") for name in copies} == {"instructions"}
    assert "Be brief ✓".encode() in next(iter(copies.values()))
    shutil.rmtree(home / ".claude")
    assert run_import()["instructions"] == 0
    assert snapshot(vault / "Context/Agents") == copies


def test_tags_that_no_hook_caught_are_saved_once(vault, home):
    remember(vault, "Caught by a hook", project="shop")
    tags = "<remember>Caught by a hook</remember> <remember>Tax is rounded</remember> `<remember>quoted</remember>`"
    made.claude(home, [user("<remember>typed</remember>"), assistant(tags), assistant("Bye", at=2)])
    assert run_import()["facts"] == 1
    assert facts(vault, "shop") == ["Caught by a hook", "Tax is rounded"]
    next(vault.root.rglob("shop--tax*")).unlink()
    made.claude(home, [user("More", 9)], mode="a")
    assert run_import()["facts"] == 0


def test_mining_offers_only_facts_whose_quotation_is_real(vault, home, monkeypatch):
    made.claude(home, [user("Fix it. We never deploy on Fridays."), assistant("Fixed.")])
    found = [
        {"fact": "No deploys on Fridays.", "quote": "deploy on fridays", "type": "project"},
        {"fact": "Invented.", "quote": "We always deploy on Mondays", "type": "project"},
        {"fact": 7},
    ]
    with ScriptedOllama(["prose", {"facts": found}]) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.host)
        assert run_import("--mine", "--model", "auto", code=1)["mined"] == 0
        assert run_import("--mine", "--model", "auto")["mined"] == 1
        assert run_import("--mine", "--model", "auto")["mined"] == 0
        assert len(server.chats) == 2
    assert [(one.text, one.quote) for one in waiting(vault)] == [
        ("No deploys on Fridays.", "We never deploy on Fridays.")
    ]
    assert facts(vault, "shop") == []


def test_mining_without_a_model_says_so_and_still_imports(vault, home, monkeypatch):
    made.claude(home, [user("hello")])
    report = run_import("--mine", code=1)
    assert report["imported"] == 1 and "needs a model" in report["failures"][0]
    with dead_host() as host:
        monkeypatch.setenv("OLLAMA_HOST", host)
        assert "needs a model" in run_import("--mine", "--model", "gemma4:26b", code=1)["failures"][0]


def test_the_real_server_accepts_the_request_and_its_nonsense_reaches_no_agent(vault, home, monkeypatch):
    made.claude(home, [user("We never deploy on Fridays."), assistant("Noted.")])
    with real_ollama() as host:
        monkeypatch.setenv("OLLAMA_HOST", host)
        assert run_import("--mine", "--model", REAL_MODEL)["mined"] == len(waiting(vault))
    assert all(one.quote == "We never deploy on Fridays." for one in waiting(vault))
    assert facts(vault, "shop") == []
