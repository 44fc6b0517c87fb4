import shutil

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pipeline.memory import register
from pipeline.memory.fact_file import RETIRED, SUPERSEDED
from pipeline.memory.facts import FactBook, remember, retire
from pipeline.memory.tags import Tag
from pipeline.text.frontmatter import Note
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from tests.trees import configure, snapshot, write


def served(vault, project=None):
    return [fact.line for fact in FactBook(vault).current(project)]


def test_a_fact_is_one_masked_file(vault):
    fact = remember(vault, "Staging has api_key: a8Xk2.Lq93mZp0.Tt7", project="shop", agent="codex").fact
    _, front, body = (vault / fact.path).read_text().split("---\n")
    fields = yaml.safe_load(front)
    assert fields.pop("said").startswith(f"{vault.now().date()}T")
    assert fields == {
        "type": "project",
        "project": "shop",
        "agent": "codex",
        "date": vault.now().date(),
        "status": "current",
    }
    assert fact.path.startswith("Memory/project/")
    assert "a8xk2" not in (fact.path + body).lower()


def test_the_same_fact_is_stored_once(vault):
    outcomes = [remember(vault, text).outcome for text in ("I like tea", "i  like\r\nTea.", "grep -r", "grep -R")]
    assert outcomes == ["saved", "known", "saved", "saved"]
    assert remember(vault, "I like tea", project="shop").outcome == "known"


def test_projects_keep_their_own_facts(vault):
    assert [remember(vault, "Use make", project=name).outcome for name in ("a", "b")] == ["saved", "saved"]
    assert (served(vault, "A"), served(vault, "c"), served(vault)) == (["Use make"], [], [])


@pytest.mark.parametrize(("old", "new"), [("port 8080", "port 8081"), ("服务端口是八千", "服务端口是九千")])
def test_a_twin_is_shown_and_only_replaced_on_request(vault, old, new):
    first = remember(vault, old, project="shop").fact
    remember(vault, "Invoices go out monthly", project="shop")
    assert [twin.id for twin in remember(vault, new, project="shop").twins] == [first.id]
    assert {old, new} < set(served(vault, "shop"))
    result = remember(vault, new, supersedes=first.id)
    kept = Note(vault.read_text(first.path))
    assert (kept.get("status"), kept.get("superseded_by"), kept.body) == (SUPERSEDED, result.fact.path, f"{old}\n")
    assert old not in served(vault, "shop")


def test_a_retired_fact_comes_back_only_on_purpose(vault):
    retire(vault, remember(vault, "Deploy on Fridays", project="shop").fact.path)
    assert remember(vault, "Deploy on Fridays", project="shop").outcome == RETIRED
    assert FactBook(vault).remember("Deploy on Fridays", is_backfill=True).outcome == RETIRED
    assert served(vault, "shop") == []
    assert remember(vault, "Deploy on Fridays", project="shop", revive=[RETIRED]).outcome == "revived"
    assert served(vault, "shop") == ["Deploy on Fridays"]


def test_two_machines_never_write_different_bytes_to_one_path(vault, tmp_path):
    other = Vault(shutil.copytree(vault.root, tmp_path / "other"))
    other.machine = "b0b0b0b0b0"
    here, there = (remember(side, "I like tea", agent=agent).fact for side, agent in ((vault, "a"), (other, "b")))
    assert here.path != there.path
    write(vault, {there.path: (other / there.path).read_bytes()})
    write(other, {here.path: (vault / here.path).read_bytes()})
    assert served(vault) == ["I like tea"]
    retire(vault, here.id)
    retire(other, here.id)
    assert snapshot(vault) == snapshot(other)
    assert served(vault) == []


def test_edits_by_hand_count_at_once(vault):
    book = FactBook(vault)
    paths = [book.remember(f"Fact {number}").fact.path for number in range(25)]
    assert len(served(vault)) == 25
    write(
        vault,
        {
            paths[0]: "Corrected\n",
            paths[1]: "---\r\nStatus: Retired\r\n---\r\nFact 1",
            paths[2]: "---\nprivate: true\n---\nFact 2",
        },
    )
    assert set(served(vault)) == {"Corrected", *(f"Fact {number}" for number in range(3, 25))}
    assert remember(vault, "Fact 0").fact.path != paths[0]
    retire(vault, paths[0])
    assert vault.read_text(paths[0]) == "---\nstatus: retired\n---\nCorrected\n"


@pytest.mark.parametrize("damage", [b"", b"rubbish", b"[1]"])
def test_a_damaged_cache_is_ignored(vault, damage):
    remember(vault, "I like tea")
    write(vault.local.cache, {"facts-2.json": damage})
    assert served(vault) == ["I like tea"]


def test_a_hook_without_a_cache_still_knows_an_old_fact(vault):
    retire(vault, remember(vault, "Old", type="feedback").fact.id)
    assert FactBook(vault, most_reads=0).remember("Old").outcome == RETIRED


def test_facts_follow_a_project_that_is_started_later_under_another_spelling(vault):
    fact = remember(vault, "Use make", project="my-shop").fact
    write(vault, {"Projects/My Shop/STATE.md": ""})
    assert served(vault, "My Shop") == ["Use make"]
    assert remember(vault, "Use make", project="my-shop").outcome == "known"
    configure(vault, 'private = ["Projects/My Shop"]')
    assert served(vault, "My Shop") == [] and vault.read_shared(fact.path) is None


def test_a_fact_about_the_user_goes_with_its_project_when_that_becomes_private(vault):
    remember(vault, "Has asthma", type="user", here="health")
    assert served(vault, "shop") == ["Has asthma"]
    configure(vault, 'private = ["Projects/health"]')
    assert served(vault, "shop") == served(vault, "health") == []
    assert remember(vault, "Has asthma", type="user", here="shop").outcome == "saved"
    assert served(vault) == ["Has asthma"]


def test_a_fact_can_be_named_by_its_words(vault):
    for project in ("shop", "garden"):
        remember(vault, "Port 8080", project=project)
    with pytest.raises(VaultError, match="does not name one"):
        retire(vault, "Port 8080")
    remember(vault, "Port 8081", here="shop", supersedes="port 8080.")
    assert (served(vault, "shop"), served(vault, "garden")) == (["Port 8081"], ["Port 8080"])


def test_among_thousands_a_hook_sees_what_changed_in_its_own_project(vault, monkeypatch):
    monkeypatch.setattr(register, "_ALWAYS_CHECKED", 10)
    write(vault, {f"Memory/project/{n}.md": f"---\nproject: p{n % 10}\n---\nFact {n}" for n in range(30)})
    FactBook(vault)
    write(vault, {"Memory/project/1.md": "---\nproject: p1\nprivate: true\n---\nFact 1", "Memory/user/new.md": "New"})
    (vault / "Memory/project/11.md").unlink()
    assert {fact.text for fact in FactBook.for_brief(vault, "P1").current("P1")} == {"Fact 21", "New"}
    assert FactBook.for_saving(vault, [Tag("fact 2.", None)]).remember("fact 2.", here="p2").outcome == "known"


def test_private_facts_are_neither_served_nor_twins(vault):
    remember(vault, "The dose is 5 mg", project="health")
    configure(vault, 'private = ["Projects/health"]')
    result = remember(vault, "The dose is 10 mg", project="health")
    assert (result.twins, result.fact.private, served(vault, "health")) == ((), True, [])


@pytest.mark.parametrize(
    "arguments",
    [{"text": " \n"}, {"text": "x" * 20_001}, {"text": "x", "type": "../x"}, {"text": "x", "supersedes": "nope"}],
)
def test_bad_input_writes_nothing(vault, arguments):
    before = snapshot(vault)
    with pytest.raises(VaultError):
        remember(vault, **arguments)
    assert snapshot(vault) == before


@given(st.text("ab-:#\n\r /.\"'é端🙂", min_size=1).filter(str.strip), st.none() | st.text('ab/.: #"', max_size=6))
def test_any_text_is_known_the_second_time(vault, text, project):
    fact = remember(vault, text, project=project).fact
    assert fact.path.count("/") == 2
    assert remember(vault, text, project=project).outcome == "known"


def test_a_template_in_a_fact_cannot_run_and_reads_back_as_it_was_said(vault):
    said = "Start each note with <%* tR += 1 %>"
    fact = remember(vault, said).fact
    assert "<%" not in vault.read_text(fact.path) and fact.text == said
    assert remember(vault, said).outcome == "known"
