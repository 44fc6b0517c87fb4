"""The current fact wins, and nothing is retired on a guess."""

import json
import re
import shutil

import pytest

from pipeline.memory.brief import brief
from pipeline.memory.catching import catch
from pipeline.memory.fact_file import CURRENT, SUPERSEDED
from pipeline.memory.facts import FactBook, remember
from pipeline.memory.recall import recall
from pipeline.memory.serving import without_orphans
from pipeline.memory.tags import Tag, typed_tags
from pipeline.vault.creation import create_project
from pipeline.vault.root import Vault
from tests.sample import run
from tests.servers.ollama import ScriptedOllama, Status
from tests.trees import configure, snapshot, write

HUGO, ASTRO = "The blog is built with Hugo.", "The blog is built with Astro."
OLD = "Customers sign in to the shop with a password."
NEW = "Customers get into the shop by a link in an e-mail."
ASKED = "reset the password of customers who sign in"


def texts(vault, project="shop"):
    return [fact.text for fact in FactBook(vault).current(project)]


def say(vault, reply, **options):
    book = FactBook(vault)
    return [book.save_tag(tag._replace(**options), here="shop", agent="codex") for tag in typed_tags(reply)][-1]


def found(cli, question):
    return json.loads(cli("search", "--json", "--kind=memory", question).stdout)["results"]


def judge(chat):
    numbers = [int(number) for number in re.findall(rf"(?m)^(\d+)\. {OLD}", chat.user)]
    return {"subject": "signing in", "outdated": numbers if chat.user.startswith(f"New fact:\n{NEW}") else []}


@pytest.fixture
def ollama(monkeypatch):
    with ScriptedOllama(judge) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.host)
        monkeypatch.setenv("VAULTPIPE_MODEL", "gemma4:26b")
        yield server


@pytest.fixture
def judged(vault, ollama):
    """The model has said that NEW replaces OLD."""
    vault = Vault(vault.root)
    create_project(vault, "shop")
    for text in (OLD, NEW):
        remember(vault, text, project="shop")
    run(vault)
    return vault


def waiting(cli):
    sections = json.loads(cli("today", "--json").stdout)["sections"]
    return [item for section in sections for item in section["items"] if item["kind"] == "fact"]


def test_saying_a_fact_again_makes_it_the_newest_and_an_older_saying_does_not(vault):
    for text in (HUGO, ASTRO, HUGO):
        say(vault, f"<remember>{text}</remember>")
    assert texts(vault) == [HUGO, ASTRO]
    before = snapshot(vault)
    assert say(vault, f"<remember>{ASTRO}</remember>", said=1e9).outcome == "known"
    assert snapshot(vault) == before


def test_saying_another_machines_fact_again_leaves_its_file_alone(vault):
    other = Vault(vault.root)
    other.machine = "f" * 12
    theirs = remember(other, HUGO, project="shop", pin=True).fact
    before = (vault / theirs.path).read_bytes()
    for text in (ASTRO, HUGO):
        remember(vault, text, project="shop")
    assert texts(vault) == [HUGO, ASTRO] and (vault / theirs.path).read_bytes() == before
    assert FactBook(vault).current("shop")[0].pinned


@pytest.mark.parametrize("attribute", ['supersedes="{}"', "SUPERSEDES={}", "replaces='[{}]'", f'supersedes="{HUGO}"'])
def test_a_tag_supersedes_and_takes_over_the_pin(vault, attribute):
    old = say(vault, f"<remember pin>{HUGO}</remember>").fact
    say(vault, f"<remember {attribute.format(old.id)}>{ASTRO}</remember>")
    assert [(fact.text, fact.pinned) for fact in FactBook(vault).current("shop")] == [(ASTRO, True)]


def test_a_wrong_id_or_another_projects_loses_nothing(vault, home):
    elsewhere = remember(vault, HUGO, project="garden").fact
    catch(
        vault, typed_tags(f'<remember supersedes="{elsewhere.id}, 0123456789">{ASTRO}</remember>'), str(home), "codex"
    )
    assert texts(vault, "garden") == [ASTRO, HUGO]


def test_importing_an_old_tag_undoes_no_later_word(vault):
    old = say(vault, f"<remember>{HUGO}</remember>", said=1e9).fact
    replacing = f'<remember supersedes="{old.id}">{ASTRO}</remember>'
    say(vault, replacing, said=1.2e9)
    assert FactBook(vault).save_tag(Tag(HUGO, None, said=1.1e9), here="shop", agent="codex").outcome == SUPERSEDED
    assert say(vault, f"<remember>{HUGO}</remember>", said=1.3e9).outcome == "revived"
    say(vault, replacing, said=1.2e9)
    assert texts(vault) == [HUGO, ASTRO]


def test_without_a_model_search_has_the_newer_first_unless_the_question_tells_them_apart(vault, cli):
    port = "The {} Postgres database of the shop listens on port {}.".format
    for text in (
        port("staging", 5433),
        port("production", 6432),
        "Tests run with Jest.",
        "Tests moved from Jest to Vitest.",
    ):
        remember(vault, text, project="shop")
    run(vault)
    assert "Vitest" in found(cli, "tests run with Jest")[0]["passage"]
    assert "5433" in found(cli, "port of the staging Postgres")[0]["passage"]
    assert "outdated" not in brief(vault, "shop") and not waiting(cli)


def test_the_list_of_facts_marks_one_that_is_likely_replaced(judged, cli):
    new, old = FactBook(judged).current("shop")
    newer, older = cli("remember", "--list", "--project", "shop").stdout.splitlines()
    assert newer.endswith(NEW) and older.endswith(f"{OLD}  (probably outdated, see {new.id})")
    listed = json.loads(cli("remember", "--list", "--project", "shop", "--json").stdout)["facts"]
    assert [(fact["id"], fact["replaced_by"]) for fact in listed] == [(new.id, ""), (old.id, new.path)]


def test_a_likely_replacement_comes_first_everywhere_and_retires_nothing(judged, cli, ollama):
    new, old = FactBook(judged).current("shop")
    for served in (brief(judged, "shop"), recall(judged, "shop", ASKED)):
        assert served.index(NEW) < served.index(OLD) and f"probably outdated, see {new.id})" in served
    hits = found(cli, ASKED)
    assert [(hit["id"], hit["status"], hit["replaced_by"]) for hit in hits] == [
        (new.id, CURRENT, ""),
        (old.id, CURRENT, new.path),
    ]
    shutil.rmtree(judged.local.cache)
    run(judged)
    assert sum(NEW in chat.user for chat in ollama.chats) == 1 and "probably outdated" in brief(judged, "shop")
    before = snapshot(judged)
    run(judged)
    assert snapshot(judged) == before


def test_an_old_rule_brings_its_successor_however_many_facts_came_since(judged):
    FactBook(judged).set_pinned(FactBook(judged).find(OLD), True)
    write(judged, {f"Memory/project/f{n}.md": f"---\nproject: shop\n---\nShelf {n} is full.\n" for n in range(200)})
    text = brief(judged, "shop")
    assert text.index(NEW) < text.index(OLD)
    cut = "".join(line for line in text.splitlines(keepends=True) if NEW not in line)
    assert OLD not in without_orphans(cut) and without_orphans(text) == text


def test_one_gesture_confirms_or_denies_it_and_undo_takes_that_back(judged, cli):
    (item,) = waiting(cli)
    assert (item["text"], item["quote"]) == (OLD, NEW)
    cli("accept", item["id"])
    assert texts(judged) == [NEW] and not waiting(cli)
    assert "Already" in cli("reject", item["id"]).stdout
    cli("undo")
    assert texts(judged) == [NEW, OLD] and waiting(cli) == [item]
    cli("reject", item["id"])
    for _ in range(2):
        text = brief(judged, "shop")
        assert not waiting(cli) and OLD in text and "outdated" not in text
        run(judged)


def test_a_ticked_box_confirms_it(judged):
    page = judged / "Context/Today.md"
    page.write_text(page.read_text().replace("- [ ] Yes", "- [x] Yes"))
    run(judged)
    assert texts(judged) == [NEW] and "- [ ] Undo" in page.read_text()


def test_saying_the_older_fact_again_turns_the_pair_round_at_once(judged, cli):
    (item,) = waiting(cli)
    say(judged, f"<remember>{OLD}</remember>")
    assert [hit["passage"] for hit in found(cli, "customers get a link in an e-mail")] == [OLD, NEW]
    assert re.search(f"{NEW} .*probably outdated", brief(judged, "shop"))
    cli("accept", item["id"], code=1)
    assert texts(judged) == [OLD, NEW]


def test_the_mark_passes_to_a_later_successor_and_ends_with_a_retired_one(judged, cli):
    latest = remember(judged, "Passkeys everywhere.", project="shop", supersedes=NEW).fact
    assert f"probably outdated, see {latest.id}" in brief(judged, "shop")
    assert found(cli, ASKED)[0]["id"] == latest.id
    cli("remember", "--retire", latest.id)
    assert "outdated" not in brief(judged, "shop") and not waiting(cli)
    assert found(cli, ASKED)[0]["passage"] == OLD


def test_a_successor_that_turns_private_is_not_told_of(judged, cli):
    new = FactBook(judged).find(NEW)
    configure(judged, f'private = ["{new.path}"]')
    served = [brief(judged, "shop"), recall(judged, "shop", ASKED), json.dumps([found(cli, ASKED), waiting(cli)])]
    assert all(OLD in text and "e-mail" not in text and "e-ma" not in text and new.id not in text for text in served)


@pytest.mark.parametrize("reply", ["no JSON", {"outdated": "1"}, {"outdated": [7, None, {}]}])
def test_a_bad_reply_marks_nothing_and_is_not_asked_for_again(vault, ollama, reply):
    vault, ollama.replies = Vault(vault.root), [reply]
    for text in (OLD, NEW):
        remember(vault, text, project="shop")
    for _ in range(2):
        assert not run(vault).problems
    assert sum(NEW in chat.user for chat in ollama.chats) == 1 and "outdated" not in brief(vault, "shop")


def test_after_an_outage_the_comparison_is_made(vault, ollama):
    vault, ollama.replies = Vault(vault.root), [Status(503, "busy")]
    for text in (OLD, NEW):
        remember(vault, text, project="shop")
    run(vault)
    ollama.replies = judge
    run(vault)
    assert "probably outdated" in brief(vault, "shop")


def test_an_older_fact_that_arrives_late_is_compared_too(vault, ollama):
    vault = Vault(vault.root)
    for text in ("Customers of the shop pay by card.", NEW):
        remember(vault, text, project="shop")
    run(vault)
    FactBook(vault).remember(OLD, project="shop", said=1e9)
    run(vault)
    assert re.search(f"{OLD} .*probably outdated", brief(vault, "shop"))


def test_a_fact_of_one_project_does_not_end_one_that_holds_in_all(vault, cli):
    general = remember(vault, "Use British spelling").fact
    assert "stays current" in cli("remember", "Use US spelling", "--project=shop", "--supersedes", general.id).stdout
    assert texts(vault, "blog") == ["Use British spelling"]


def test_a_successor_may_be_typed_as_a_link(vault):
    write(vault / "Memory/user", {"a.md": "---\nstatus: superseded\nsuperseded_by: [[b|that]]\n---\nA", "b.md": "B"})
    assert FactBook(vault).latest("Memory/user/a.md").text == "B"


def test_a_model_that_finds_contradictions_where_there_are_none_is_not_asked(vault, ollama):
    vault, ollama.replies = Vault(vault.root), [{"subject": "", "outdated": [1]}]
    for text in (OLD, NEW):
        remember(vault, text, project="shop")
        run(vault)
    assert len(ollama.chats) == 1 and "outdated" not in brief(vault, "shop")
