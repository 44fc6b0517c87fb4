"""Filing behind a model: good, bad, slow and absent."""

import json
import random
from datetime import datetime, timedelta

import pytest

from pipeline.run import run_tick
from pipeline.services.tokens import CONTEXT_TOKENS, estimate_tokens
from pipeline.text.frontmatter import Note
from pipeline.vault.creation import create_project
from pipeline.vault.records import Placed
from pipeline.vault.tick import Tick
from tests.sample import ON_TOPIC, STRAY, drop, folder_with, paths_with, run
from tests.servers.ollama import REAL_MODEL, Status, real_ollama
from tests.trees import snapshot, write

REVIEW = "Inbox/_needs_review"
GARDEN = ON_TOPIC["garden"]


def says(destination, summary="From the model.", themes=("beds",)):
    return {"destination": destination, "summary": summary, "themes": list(themes)}


def later(vault, **delay):
    vault.clock = lambda: datetime.now().astimezone() + timedelta(**delay)


def test_the_model_and_the_router_agree(vault, server):
    server.replies = [says("garden")]
    drop(vault, {"a.md": GARDEN})
    run(vault)
    assert Note(vault.read_text("Projects/garden/a.md")).get("summary") == "From the model."
    (chat,) = server.chats
    assert chat.body["options"]["temperature"] == 0.1
    assert "drip irrigation" in chat.system
    assert GARDEN in chat.user


def test_a_recipe_is_not_filed_in_an_unrelated_project(vault, server):
    server.replies = [says("Resources")]
    drop(vault, {"a.md": "Whisk four eggs with sugar, fold in the flour and bake the sponge for 25 minutes."})
    run(vault)
    assert folder_with(vault, "Whisk") == "Resources"


@pytest.mark.parametrize("reply", ["It goes in the garden!", says("../new"), {"destination": ["garden"]}])
def test_a_useless_reply_is_retried_then_goes_to_review_and_is_reported(vault, server, reply):
    server.replies = [reply]
    drop(vault, {"a.md": GARDEN})
    run(vault)
    assert folder_with(vault, GARDEN) == REVIEW
    assert "model-replies" in run(vault).problems
    assert len(server.chats) == 2
    assert vault.projects() == ["garden", "marathon", "webshop"]


def test_fenced_json_is_accepted_and_themes_are_capped(vault, server):
    reply = says("garden", "a\n---\n" * 200, [f"{number} " * 300 for number in range(100)])
    server.replies = [f"```json\n{json.dumps(reply)}\n```"]
    drop(vault, {"a.md": GARDEN})
    run(vault)
    note = Note(vault.read_text("Projects/garden/a.md"))
    assert note.body == GARDEN
    assert len(note.get("summary")) <= 160
    assert [len(theme) <= 40 for theme in note.get_list("themes")] == [True] * 5


@pytest.mark.parametrize("filler", ["A sentence of the talk. ", "这是演讲中的一句话。"])
def test_a_long_note_is_excerpted_and_200_projects_fit(vault, server, filler):
    for number in range(200):
        create_project(vault, f"customer project {number}", "A long focus that goes on and on. " * 20)
    server.replies = [says("none fits")]
    drop(vault, {"a.md": f"OPENING {filler * 9000} ENDING", "b.md": GARDEN})
    run(vault)
    chat = next(chat for chat in server.chats if "OPENING" in chat.user)
    assert "ENDING" in chat.user
    assert all(f"- customer project {number}" in chat.system for number in range(200))
    assert estimate_tokens(chat.system + chat.user) < CONTEXT_TOKENS - 300
    assert len({chat.system for chat in server.chats}) == 1


def test_a_prompt_in_the_vault_overrides_the_packaged_one(vault, server):
    write(vault, {"Resources/prompts/route.md": "My own {rules}."})
    drop(vault, {"a.md": GARDEN})
    run(vault)
    assert server.chats[0].system.startswith("My own {rules}.")


def test_notes_that_always_fail_do_not_hold_up_a_good_one(vault, server):
    server.replies = lambda chat: says("Ideas") if "piano" in chat.user else "no"
    drop(vault, {f"bad{number}.md": f"Poison {number}" for number in range(30)} | {"z.md": STRAY})
    run(vault)
    assert folder_with(vault, STRAY) == "Ideas"
    assert {path.rpartition("/")[0] for path in paths_with(vault, "Poison")} == {REVIEW}


def test_an_outage_is_waited_for_and_after_six_hours_sure_notes_go_without(vault, server):
    server.replies = [Status(503)]
    drop(vault, {"a.md": GARDEN, "b.md": STRAY, "c.md": "#webshop Boxes"})
    for _ in range(4):
        assert "model-down" in run(vault).problems
    assert [folder_with(vault, text) for text in (GARDEN, STRAY, "Boxes")] == ["Inbox", "Inbox", "Projects/webshop"]
    later(vault, hours=6, minutes=1)
    run(vault)
    assert [folder_with(vault, text) for text in (GARDEN, STRAY)] == ["Projects/garden", "Inbox"]
    server.replies = [says("Ideas")]
    assert not run(vault).problems
    assert folder_with(vault, STRAY) == "Ideas"
    run(vault)
    note = Note(vault.read_text("Projects/garden/a.md"))
    assert (note.get("summary"), note.body) == ("From the model.", GARDEN)
    before, calls = snapshot(vault), len(server.paths)
    run(vault)
    assert (snapshot(vault), len(server.paths)) == (before, calls)


def test_in_a_backlog_sure_notes_skip_the_model(vault, server):
    drop(vault, {f"{number}.md": f"{GARDEN} Day {number}." for number in range(60)})
    run(vault)
    assert len(paths_with(vault, GARDEN)) == len(list((vault / "Projects/garden").glob("[0-9]*.md"))) == 60
    assert server.chats == []


@pytest.mark.parametrize(("destination", "summarised"), [("garden", 60), ("Ideas", 5)])
def test_after_a_backlog_only_a_sound_model_replaces_the_summaries(vault, server, destination, summarised):
    server.replies = [says(destination)]
    drop(vault, {f"{number}.md": f"{GARDEN} Day {number}." for number in range(60)})
    run(vault)
    assert ("model-faulty" in run(vault).problems) == (destination != "garden")
    assert len(paths_with(vault, "From the model.")) == summarised


def test_a_backlog_resumes_across_ticks(vault, server):
    drop(vault, {f"{number}.md": f"{GARDEN} Day {number}." for number in range(6)})
    run(vault, "normalize")
    tick = Tick(settle=0)

    def slow(_chat):
        tick.deadline = 0
        return says("garden")

    server.replies = slow
    run_tick(vault, tick)
    assert tick.cut_short
    assert len(list((vault / "Inbox").glob("*.md"))) == 5
    run(vault)
    assert len(list((vault / "Projects/garden").glob("[0-9].md"))) == 6


def test_a_model_that_answers_at_random_is_reported_and_left_out(vault, server):
    choose = random.Random(1).choice
    server.replies = lambda chat: says(choose(chat.schema["properties"]["destination"]["enum"]))
    drop(
        vault,
        {f"{name}{n}.md": f"{text} Day {n}." for name, text in ON_TOPIC.items() for n in range(4)} | {"z.md": STRAY},
    )
    assert "model-faulty" in run(vault).problems
    for name, text in ON_TOPIC.items():
        assert {path.rpartition("/")[0] for path in paths_with(vault, text)} == {f"Projects/{name}"}
    assert folder_with(vault, STRAY) == REVIEW
    assert "From the model" not in vault.read_text("Projects/garden/INDEX.md")


def test_a_distrusted_model_can_earn_its_place_again(vault, server):
    server.replies = [says("Ideas")]
    for day in range(3):
        later(vault, days=2 * day)
        drop(vault, {f"{day}-{number}.md": f"{GARDEN} Day {day}, {number}." for number in range(5)})
        assert ("model-faulty" in run(vault).problems) == (day == 0)
        server.replies = [says("garden")]


def test_an_edit_during_a_slow_call_survives(vault, server):
    def edit_meanwhile(_chat):
        with (vault / "Inbox/a.md").open("a") as note:
            note.write(" One more thought.")
        server.replies = [says("garden")]
        return says("garden")

    server.replies = edit_meanwhile
    drop(vault, {"a.md": GARDEN})
    run(vault)
    run(vault)
    assert Note(vault.read_text("Projects/garden/a.md")).body == f"{GARDEN} One more thought."


def test_a_project_renamed_during_a_slow_call_does_not_come_back(vault, server):
    def rename_meanwhile(_chat):
        (vault / "Projects/garden").rename(vault / "Projects/allotment")
        server.replies = [says("allotment")]
        return says("garden")

    server.replies = rename_meanwhile
    drop(vault, {"a.md": GARDEN})
    run(vault)
    run(vault)
    assert folder_with(vault, GARDEN) == "Projects/allotment"
    assert "garden" not in vault.projects()


def test_the_whole_job_against_a_real_server(vault, cli):
    write(vault, {"vaultpipe.toml": "[proposals]\nthreshold = 1\n"})
    drops = {f"{name}.md": text for name, text in ON_TOPIC.items()} | {"told.md": "#garden We decided to sow beans."}
    drop(vault, drops)
    with real_ollama() as host:
        cli("--model", REAL_MODEL, "run", "--settle", "0", env={"OLLAMA_HOST": host})
    vault.reload()
    assert any(record.answered for record in vault.ledger.of(Placed))
    for name, text in ON_TOPIC.items():
        assert folder_with(vault, text) in (f"Projects/{name}", REVIEW)
    assert folder_with(vault, "sow beans") == "Projects/garden"
