import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline.memory.facts import FactBook
from pipeline.vault.tick import tick_lock
from tests.agents import recordings as made
from tests.trees import configure, snapshot, write


def stop(program, reply, *options, **fields):
    done = program("hook", "stop", *options, stdin=json.dumps({"last_assistant_message": reply, **fields}))
    assert done.stdout == ""


def start(program, **fields):
    output = json.loads(program("hook", "session-start", stdin=json.dumps(fields)).stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == "SessionStart"
    return output["additionalContext"]


def facts(vault, project=None):
    return sorted((fact.text, fact.agent) for fact in FactBook(vault).current(project))


def test_the_next_brief_has_the_fact_while_a_tick_holds_every_lock(program, vault, catalog, home):
    write(vault, {"Projects/shop/STATE.md": "## Focus\nCheckout"})
    locked = sqlite3.connect(next(vault.local.cache.glob("*.sqlite")))
    locked.execute("BEGIN EXCLUSIVE")
    with tick_lock(vault):
        reply = '<remember>Ids are list[int]</remember> <remember type="user">Likes tea</remember>'
        stop(program, reply, "--agent", "codex", cwd=str(home / "shop/src"))
        here, elsewhere = start(program, cwd=str(home / "shop")), start(program, cwd=str(home))
    locked.close()
    assert "Checkout" in here and "Ids are list[int]" in here
    assert "Likes tea" in elsewhere and "Ids are" not in elsewhere
    assert facts(vault) == [("Likes tea", "codex")]


def test_hermes_gets_its_own_shape_on_the_first_turn_only(program, vault):
    program(
        "hook",
        "stop",
        stdin=json.dumps(
            {"hook_event_name": "post_llm_call", "extra": {"assistant_response": "<remember>Tea</remember>"}}
        ),
    )
    first, later = (
        program(
            "hook",
            "session-start",
            stdin=json.dumps({"hook_event_name": "pre_llm_call", "extra": {"is_first_turn": turn}}),
        ).stdout
        for turn in (True, False)
    )
    assert "Tea" in json.loads(first)["context"] and later == ""
    assert facts(vault) == [("Tea", "hermes")]


def test_without_the_reply_the_transcript_is_read(program, vault, home):
    turns = [
        ("assistant", "<remember>Earlier</remember>"),
        ("user", "<remember>Typed</remember>"),
        ("assistant", "<remember>Last</remember>"),
    ]
    lines = [
        json.dumps({"message": {"role": role, "content": [{"type": "text", "text": text}]}}) for role, text in turns
    ]
    write(home, {"t.jsonl": "\n".join([*lines, '{"toolUseResult": {"payload": 1}}', '{"half'])})
    stop(program, None, transcript_path=str(home / "t.jsonl"))
    assert facts(vault) == [("Last", "claude")]


def test_codex_s_rollout_is_read_too(program, vault, home):
    def said(role, words):
        return made.codex_line("response_item", type="message", role=role, content=[{"type": "text", "text": words}])

    turn = [said("user", "Go on"), said("assistant", "<remember>First</remember>"), said("assistant", "Done.")]
    rollout = made.codex(home, [said("assistant", "<remember>Earlier</remember>"), *turn])
    stop(program, None, transcript_path=str(rollout))
    assert facts(vault) == [("First", "codex")]


@pytest.mark.parametrize(
    "stdin", ["", "\x00rubbish", "[1]", '{"cwd": 3, "extra": [], "last_assistant_message": {"a": 1}}']
)
def test_rubbish_does_no_harm(program, vault, stdin):
    assert program("hook", "stop", stdin=stdin).stdout == ""
    assert "vaultpipe-brief" in program("hook", "session-start", "--newer-flag", stdin=stdin).stdout


@pytest.mark.parametrize("arguments", [["hook"], ["hook", "nope"], ["--vault", "gone", "hook", "session-start"]])
def test_wrong_usage_and_a_missing_vault_exit_0(program, home, arguments):
    done = program(*arguments)
    assert done.stdout == "" and done.stderr.startswith("vaultpipe hook:") and not (home / "gone").exists()


def test_broken_settings_share_nothing_and_lose_nothing(program, vault):
    write(vault, {"Context/Profile.md": "Ada"})
    configure(vault, "private = [")
    stop(program, "<remember>Kept for later</remember>")
    text = start(program)
    assert "Ada" not in text and "doctor" in text
    configure(vault, "")
    assert "Kept for later" in start(program)
    assert not list(vault.local.state.glob("unsaved-facts/*"))


def test_fifty_at_once_beside_two_ticks_lose_nothing_and_store_a_fact_once(program, vault):
    with ThreadPoolExecutor(52) as pool:
        ticks = [pool.submit(program, "run") for _ in range(2)]
        list(pool.map(lambda n: stop(program, f"<remember>Shared</remember><remember>Own {n}</remember>"), range(50)))
    assert all(tick.result().returncode == 0 for tick in ticks)
    assert len(facts(vault)) == len(list((vault / "Memory/user").iterdir())) == 51


def test_a_hook_loads_nothing_heavy(vault):
    command = [sys.executable, "-X", "importtime", "-m", "pipeline", "hook"]
    for event in ("stop", "session-start"):
        done = subprocess.run(
            [*command, event],
            input='{"last_assistant_message": "<remember>x</remember>"}',
            capture_output=True,
            text=True,
        )
        loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "pipeline.memory.facts" in loaded
        assert not loaded & {"click", "sqlite3", "yaml", "numpy", "filelock", "subprocess", "pipeline.vault.ledger"}


REVIEW = "Review the staging database port.\n\nYou can only call memory and skill management tools. Others are denied."


@pytest.mark.parametrize("own", [{"user_message": REVIEW}, {"platform": "curator"}, {"task_id": "preview_1a2b3c"}])
def test_a_turn_that_hermes_runs_for_itself_counts_for_nothing(program, vault, own):
    def hook(name, **extra):
        extra = {"platform": "cli", "task_id": "t", "user_message": "Which port has the staging database?", **extra}
        return program("hook", name, "--agent", "hermes", stdin=json.dumps({"session_id": "s", "extra": extra})).stdout

    stop(program, '<remember type="user">The staging database listens on port 6543</remember>')
    before = snapshot(vault), snapshot(vault.local.state)
    for name in ("session-start", "prompt", "stop"):
        assert not hook(name, assistant_response="<remember>Skills are tidy</remember>", **own)
    assert (snapshot(vault), snapshot(vault.local.state)) == before
    assert not hook("prompt", user_message="[IMPORTANT: Background process on the staging database port ended]")
    assert "6543" in hook("prompt", user_message=REVIEW, task_id="s")
