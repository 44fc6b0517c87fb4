"""Settling things from the phone."""

import json
from datetime import datetime, timedelta

import pytest

from pipeline.telegram.account import Account
from pipeline.telegram.setup import switch_on
from pipeline.vault.creation import create_project
from tests.sample import STRAY, add_projects, drop, folder_with, run
from tests.servers.ollama import ScriptedOllama
from tests.servers.telegram import OWNER, TOKEN
from tests.trees import configure, write

STATE = "## Focus\nVegetables\n## Stuck\n- Waiting for the seed potatoes\n## Next Up\n- Order mulch by 2027-01-05\n"


@pytest.fixture
def vault(vault, server):
    at(vault, "2027-01-04T09:00")
    write(add_projects(vault), {"Projects/garden/STATE.md": STATE})
    switch_on(vault, Account(TOKEN, OWNER, server.url, inbox=True))
    run(vault)
    return vault


def at(vault, moment):
    vault.clock = lambda: datetime.fromisoformat(moment).astimezone()


def answer_to(vault, server, message):
    run(vault)
    (answer,) = (sent for sent in server.sent if sent["reply_to"] == message["message_id"])
    return answer


def open_tasks(vault):
    return [task["text"] for task in json.loads(vault.read_text("Context/tasks.json"))["tasks"]]


def test_a_button_finishes_a_task_and_another_takes_that_back_once(vault, server):
    today = answer_to(vault, server, server.say("/today"))
    assert "1. Order mulch by 2027-01-05 (tomorrow, garden)" in today["text"]
    done = answer_to(vault, server, server.press(today, "1. Done"))
    assert done["text"].startswith("Done: Order mulch") and len(open_tasks(vault)) == 1
    answer_to(vault, server, server.press(done, "Undo"))
    assert len(open_tasks(vault)) == 2
    assert "Nothing was changed" in answer_to(vault, server, server.press(today, "1. Done"))["text"]
    answer_to(vault, server, server.press(answer_to(vault, server, server.say("/today")), "1. Done"))
    answer_to(vault, server, server.press(done, "Undo"))
    assert len(open_tasks(vault)) == 1
    assert not list((vault / "Inbox").rglob("*start*"))


def test_a_button_places_a_doubtful_note_and_undo_returns_it(vault, server):
    drop(vault, {"Untitled.md": STRAY})
    run(vault)
    question = server.sent[-1]
    assert "On piano, leave the root" in question["text"]
    answer_to(vault, server, server.press(question, "Ideas"))
    assert folder_with(vault, STRAY) == "Ideas"
    answer_to(vault, server, server.say("/undo@vault_test_bot"))
    assert folder_with(vault, STRAY) == "Inbox/_needs_review"


def test_a_button_accepts_a_proposal_and_shows_the_line_to_change(vault, server):
    configure(vault, "[proposals]\nthreshold = 1\n")
    drop(vault, {"garden/a.md": "The seed potatoes finally arrived."})
    run(vault)
    accepted = answer_to(vault, server, server.press(server.sent[-1], "Yes"))
    assert "line 4" in accepted["text"] and vault.read_text("Projects/garden/STATE.md") == STATE
    assert "potatoes" not in answer_to(vault, server, server.say("/today"))["text"]


def test_a_forwarded_command_or_an_unknown_token_does_nothing(vault, server):
    (task,) = (one for one in json.loads(vault.read_text("Context/tasks.json"))["tasks"] if one["deadline"])
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Someone"}
    server.say(f"/done {task['id']}", forward_origin=origin)
    assert "too old" in answer_to(vault, server, server.say("/start 0123456789abcdef"))["text"]
    assert "Nothing was changed" in answer_to(vault, server, server.say("/done t-000000"))["text"]
    assert len(open_tasks(vault)) == 2


def test_the_morning_message_comes_once_a_day_and_holds_nothing_private(vault, server):
    create_project(vault, "health")
    write(vault, {"Projects/health/STATE.md": "## Next Up\n- Book the zqscan by 2027-01-05\n"})
    write(vault, {"vaultpipe.toml": 'private = ["Projects/health"]\n[telegram]\nmorning = "7:30"\n'})
    sent = []
    for hours in (0, 1, 2, 24, 25):
        at(vault, (datetime(2027, 1, 5, 7) + timedelta(hours=hours)).isoformat())
        run(vault)
        sent.append(sum("Order mulch" in text for text in server.texts))
    assert sent == [0, 1, 1, 1, 2]
    assert "zq" not in json.dumps(server.sent)


def test_without_the_inbox_there_are_no_buttons(vault, server, set_up):
    set_up(inbox=False)
    drop(vault, {"a.md": STRAY})
    run(vault)
    assert "reply_markup" not in server.sent[-1]


def test_a_question_is_answered_from_shared_notes_alone(vault, server, monkeypatch):
    said = "The gate code is kept by Wendell."
    write(vault, {"Ideas/gate.md": said, "Ideas/secret.md": "---\nprivate: true\n---\nThe gate code is zq77."})
    with ScriptedOllama([{"quotes": [{"note": 1, "quote": said}], "answer": "Wendell has it."}]) as model:
        monkeypatch.setenv("OLLAMA_HOST", model.host)
        vault.model_override = "auto"
        answer = answer_to(vault, server, server.say("/ask Who has the gate code?"))
    assert answer["text"].startswith(f"Wendell has it.\n\n“{said}”")
    assert "zq" not in json.dumps([chat.body for chat in model.chats])
