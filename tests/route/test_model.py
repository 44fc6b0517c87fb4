"""Filing behind a model: good, bad, slow and absent."""

import json
import random
from datetime import datetime, timedelta

import pytest

from pipeline.route.idle import ENOUGH_SETTLED
from pipeline.run import run_tick
from pipeline.services.tokens import CONTEXT_TOKENS, estimate_tokens
from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.vault.creation import create_project
from pipeline.vault.records import Placed, Reading, ToDo
from pipeline.vault.tick import Tick
from tests.route.replies import says
from tests.sample import ON_TOPIC, STRAY, drop, folder_with, paths_with, run
from tests.servers.ollama import REAL_MODEL, Hang, Status, real_ollama
from tests.trees import configure, snapshot, write

REVIEW = "Inbox/_needs_review"
GARDEN = ON_TOPIC["garden"]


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
def test_a_useless_reply_is_retried_then_left_out_and_reported(vault, server, reply):
    server.replies = [reply]
    drop(vault, {"a.md": GARDEN, "b.md": STRAY})
    run(vault)
    assert (folder_with(vault, GARDEN), folder_with(vault, STRAY)) == ("Projects/garden", REVIEW)
    assert "model-replies" in run(vault).problems
    assert len(server.chats) == 4
    assert vault.projects() == ["garden", "marathon", "webshop"]


def test_fenced_json_is_accepted_and_themes_are_capped(vault, server):
    reply = says("garden", "a\n---\n" * 200, [f"{number} " * 300 for number in range(100)])
    server.replies = lambda chat: f"```json\n{json.dumps(reply(chat))}\n```"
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
    assert estimate_tokens(chat.system + chat.user) < CONTEXT_TOKENS - 800
    assert len({chat.system.partition("\n## ")[0] for chat in server.chats}) == 1
    assert "\n## garden\n" in next(chat for chat in server.chats if GARDEN in chat.user).system


def test_a_prompt_in_the_vault_overrides_the_packaged_one(vault, server):
    write(vault, {"Resources/prompts/route.md": "My own {rules}."})
    drop(vault, {"a.md": GARDEN})
    run(vault)
    assert server.chats[0].system.startswith("My own {rules}.")


def test_notes_that_always_fail_do_not_hold_up_a_good_one(vault, server):
    server.replies = lambda chat: says("Ideas")(chat) if "piano" in chat.user else "no"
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
    assert folder_with(vault, STRAY) in ("Ideas", REVIEW)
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


def test_after_a_backlog_the_model_summarises_each_note_once(vault, server):
    server.replies = [says("Ideas")]
    drop(vault, {f"{number}.md": f"{GARDEN} Day {number}." for number in range(60)})
    for _ in range(3):
        run(vault)
    assert len(paths_with(vault, "From the model.")) == len(server.chats) == 60
    assert {path.rpartition("/")[0] for path in paths_with(vault, GARDEN)} == {"Projects/garden"}


def test_a_backlog_resumes_across_ticks(vault, server):
    drop(vault, {f"{number}.md": f"{GARDEN} Day {number}." for number in range(6)})
    run(vault, "normalize")
    tick = Tick(settle=0)

    def slow(chat):
        tick.deadline = 0
        return says("garden")(chat)

    server.replies = slow
    run_tick(vault, tick)
    assert tick.cut_short
    assert len(list((vault / "Inbox").glob("*.md"))) == 5
    run(vault)
    assert len(list((vault / "Projects/garden").glob("[0-9].md"))) == 6


def test_a_model_that_files_at_random_is_not_heeded_and_still_summarises(vault, server, cli):
    choose = random.Random(1).choice
    server.replies = lambda chat: says(choose(chat.schema["properties"]["destination"]["enum"]))(chat)
    plain = {f"{name}{n}.md": f"{text} Day {n}." for name, text in ON_TOPIC.items() for n in range(6)}
    drop(vault, plain | {"z.md": STRAY})
    assert not run(vault).problems
    for name, text in ON_TOPIC.items():
        assert {path.rpartition("/")[0] for path in paths_with(vault, text)} == {f"Projects/{name}"}
    assert folder_with(vault, STRAY) == REVIEW
    assert "From the model" in vault.read_text("Projects/garden/garden0.md")
    assert "files too badly to be heeded" in " ".join(cli("--model", "auto", "status").stdout.split())
    assert json.loads(cli("--model", "auto", "status", "--json").stdout)["filing"]["model_distrusted"] is True
    assert "heeded" not in cli("--model", "none", "status").stdout


def test_what_a_reply_claims_without_a_true_quotation_is_dropped(vault, server):
    tasks = [
        {"quote": "Buy MORE twine", "when": "by Friday", "when_in_english": "Friday"},
        {"quote": "stake the beans", "when": "by Monday", "when_in_english": "Monday"},
        {"quote": "sell the house", "when": "", "when_in_english": ""},
    ]
    server.replies = [says("garden", "Octopuses dream.", quote="not in the note", tasks=tasks)]
    drop(vault, {"a.md": f"{GARDEN} Buy *more* twine by Friday, and stake the beans."})
    run(vault)
    (reading,) = vault.ledger.of(Reading)
    assert (reading.confidence, reading.summary, reading.themes) == ("guess", "", [])
    assert reading.tasks == [ToDo("Buy *more* twine", "by Friday", "Friday"), ToDo("stake the beans")]
    assert not paths_with(vault, "Octopuses")


def test_the_model_is_shown_state_people_and_recent_notes_and_nothing_private(vault, server):
    create_project(vault, "health", "The zqfocus of my treatment")
    configure(vault, 'private = ["Projects/health"]')
    notes = {
        "garden/STATE.md": "## Focus\nVegetables\n## Stuck\n- No ladder for the shed\n- [x] Old news\n",
        "garden/a.md": "Asked Wendell about the hedge. password: hunter2xyz9",
        "garden/b.md": "The hedge is cut, says Wendell.",
        "garden/c.md": "---\nprivate: true\n---\nA quarrel with Zqneighbour. More on Zqneighbour.",
        "webshop/STATE.md": "---\nprivate: true\n---\n## Focus\nSell it to Zqbuyer\n",
        "health/zqvisit.md": "Saw Dr Zqdoctor today.",
    }
    write(vault / "Projects", notes)
    server.replies = [says("garden")]
    drop(vault, {"x.md": GARDEN, "y.md": STRAY})
    run(vault)
    (system,) = {chat.system for chat in server.chats}
    assert "Stuck: No ladder for the shed\n" in system and "The hedge is cut" in system and "\n- health\n" in system
    assert "Wendell" in system.partition("People and terms: ")[2].partition("\n")[0]
    assert "zq" not in system.lower() and "hunter2" not in system


def test_a_doubtful_note_that_the_model_takes_for_private_is_private_while_it_waits(vault, server, cli):
    create_project(vault, "health")
    configure(vault, 'private = ["Projects/health"]')
    server.replies = [says("health", confidence="guess")]
    drop(vault, {"a.md": f"{STRAY} zqword"})
    run(vault)
    assert folder_with(vault, "zqword") == REVIEW
    assert not json.loads(cli("search", "--json", "--keyword", "zqword").stdout)["results"]


def test_a_stray_is_not_hidden_merely_because_the_nearest_project_is_private(vault, server, cli):
    configure(vault, 'private = ["Projects/garden", "Projects/webshop", "Projects/marathon"]')
    server.replies = [says("none fits")]
    drop(vault, {"a.md": f"{STRAY} zqword"})
    run(vault)
    assert json.loads(cli("search", "--json", "--keyword", "zqword").stdout)["results"]


def placed_by_hand(vault, count):
    """Notes that only the model can place."""
    homes = {fingerprint(f"{name}{n}"): name for name in ON_TOPIC for n in range(count)}
    write(vault / "Projects", {f"{name}/{code[:5]}.md": f"Item {code}" for code, name in homes.items()})
    return lambda chat: says(homes.get(chat.user.split()[-1], "webshop"))(chat)


def test_idle_ticks_try_the_model_on_hidden_notes_and_a_waiting_note_is_filed_unread(vault, server, cli):
    server.replies = placed_by_hand(vault, 15)
    drop(vault, {"a.md": "Rang Wendell back."})
    run(vault)
    assert folder_with(vault, "Wendell") == REVIEW
    for _ in range(3):
        run(vault, manual=False)
    assert folder_with(vault, "Wendell") == "Projects/webshop"
    assert len(server.chats) == 1 + ENOUGH_SETTLED
    assert not any(chat.user.split()[-1] in chat.system for chat in server.chats[1:])
    status = " ".join(cli("--model", "auto", "status").stdout.split())
    assert "chose as you did on 40 of 40 notes" in status and "heeded" not in status
    before, requests = snapshot(vault), len(server.paths)
    run(vault, manual=False)
    assert (snapshot(vault), len(server.paths)) == (before, requests)


def test_status_counts_the_filings_that_a_person_moved(vault, cli):
    drop(vault, {f"{name}.md": text for name, text in ON_TOPIC.items()})
    run(vault)
    cli("move", "Projects/garden/garden.md", "Ideas")
    assert "You moved 1 of the last 3 notes it filed, so at most 67%" in " ".join(cli("status").stdout.split())
    assert json.loads(cli("status", "--json").stdout)["filing"]["moved"] == 1


def test_a_new_project_has_the_waiting_notes_read_again(vault, server):
    server.replies = lambda chat: says("piano" if "- piano" in chat.system else "none fits")(chat)
    drop(vault, {"first.md": "Octopuses have three hearts."})
    run(vault)
    drop(vault, {"a.md": STRAY})
    run(vault)
    write(vault, {"Projects/garden/STATE.md": "## Focus\nSow beans."})
    run(vault)
    assert (folder_with(vault, STRAY), len(server.chats)) == (REVIEW, 2)
    create_project(vault, "piano", "Learn jazz piano: chords and voicings.")
    run(vault)
    assert (folder_with(vault, STRAY), len(server.chats)) == ("Projects/piano", 4)


def test_after_a_time_out_the_model_is_shown_less_and_no_note_waits_for_ever(vault, server, monkeypatch):
    monkeypatch.setattr("pipeline.services.server.FIRST_SILENCE_SECONDS", 0.3)
    server.replies = lambda chat: Hang() if "File name" in chat.user else {}
    drop(vault, {"a.md": f"{GARDEN} " * 500})
    assert ["model-down" in run(vault).problems for _ in range(3)] == [True, True, False]
    sizes = [len(chat.user) for chat in server.chats if "File name" in chat.user]
    assert sizes == sorted(set(sizes), reverse=True) and len(sizes) == 3
    assert folder_with(vault, GARDEN) == "Projects/garden"


def test_notes_are_read_again_once_a_model_that_failed_works(vault, server):
    server.replies = ["prose"]
    drop(vault, {"a.md": GARDEN, "b.md": STRAY})
    run(vault)
    server.replies = [says("webshop")]
    drop(vault, {"c.md": ON_TOPIC["webshop"]})
    for _ in range(4):
        problems = run(vault).problems
    assert not problems and len(paths_with(vault, "From the model.")) == 3 and len(server.chats) == 4 + 3


def test_an_edit_during_a_slow_call_survives(vault, server):
    def edit_meanwhile(chat):
        with (vault / "Inbox/a.md").open("a") as note:
            note.write(" One more thought.")
        server.replies = [says("garden")]
        return says("garden")(chat)

    server.replies = edit_meanwhile
    drop(vault, {"a.md": GARDEN})
    run(vault)
    run(vault)
    assert Note(vault.read_text("Projects/garden/a.md")).body == f"{GARDEN} One more thought."


def test_a_project_renamed_during_a_slow_call_does_not_come_back(vault, server):
    def rename_meanwhile(chat):
        (vault / "Projects/garden").rename(vault / "Projects/allotment")
        server.replies = [says("allotment")]
        return says("garden")(chat)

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
