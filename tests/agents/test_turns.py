"""Every tag of a turn that stood, in the order said; and the next agent learns where the last one stopped."""

import json
import random
import time
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.masking import made_up
from pipeline.agents.digest import digest_of, parse_digest
from pipeline.agents.readers import claude, codex, hermes, opencode
from pipeline.agents.readers.history import Conversation, Said
from pipeline.agents.turns import Turn, note_interrupted, read_request, read_turn, save_turn
from pipeline.agents.witnesses import changed_by
from pipeline.memory.brief import brief
from pipeline.memory.endings import latest_endings
from pipeline.memory.facts import FactBook
from pipeline.text.frontmatter import Note
from tests.agents import recordings as made
from tests.agents.machines import only_digest, run_import
from tests.agents.recordings import ID, assistant, event, text, tool_result, tool_use, user
from tests.agents.test_readers import prompts, read
from tests.sample import run
from tests.trees import configure, snapshot, write


@pytest.fixture
def shop(vault, home):
    write(vault, {"Projects/shop/STATE.md": "## Focus\nCheckout"})
    write(home, {"shop/.git/config": ""})
    return home / "shop"


@pytest.fixture
def stop(vault, shop):
    """As the hook does it, with the turn sent through JSON."""

    def run(agent="opencode", folder=shop, **payload):
        turn = read_turn(agent, str(folder), ({"session_id": ID} | payload).get)
        save_turn(vault, Turn(*json.loads(json.dumps(turn))))

    return run


def tag(words):
    return f"<remember>{words}</remember>"


def facts(vault):
    return [fact.text for fact in FactBook(vault).current("shop")]


def recently(seconds=0):
    return time.time() - 600 - made.NOON + seconds


def chained(*lines, after=None):
    for line in lines:
        line["parentUuid"], after = after and after["uuid"], line
    return list(lines)


def test_the_next_agent_is_told_at_once_and_the_vault_is_not_written(program, vault, home, shop):
    edit = tool_use("Edit", file_path=str(shop / "cart.py"))
    transcript = made.claude(home, [user("Fix the cart total"), assistant(edit), tool_result("ok")])
    payload = {"session_id": ID, "cwd": str(shop), "transcript_path": str(transcript)}
    before = snapshot(vault)
    program("hook", "stop", stdin=json.dumps(payload | {"last_assistant_message": "Fixed.\n## The tax is left"}))
    told = program("hook", "session-start", "--agent", "opencode", stdin=json.dumps({"cwd": str(shop)})).stdout
    assert ', claude\n  Asked: "Fix the cart total"\n  Files changed: cart.py\n  Last reply: "Fixed. ## The tax' in told
    assert snapshot(vault) == before and "cart" not in brief(vault, "garden") + brief(vault, None)


@pytest.mark.parametrize("agent", ["claude", "codex", "hermes", "opencode"])
def test_every_tag_of_the_turn_is_saved_in_order(vault, home, stop, agent):
    old, said, last = tag("Old"), [tag("Hugo"), tag("Astro"), tag("Pin 7"), tag("Hugo")], tag("Last")
    payload = {"prompt": "Go", "replies": [*said, last]}
    if agent == "claude":
        queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "and more"}}
        turn = [line for words in said for line in (assistant(words), tool_result("x" * 200_000), queued)]
        payload = {"transcript_path": str(made.claude(home, [user("Hi"), assistant(old), user("Go"), *turn]))}
    elif agent == "codex":
        lines = [event("agent_message", message=old), event("task_started")]
        for words, phase in zip(said, ["final_answer", "commentary"] * 2, strict=True):
            lines += [event("user_message", message="More"), event("agent_message", message=words, phase=phase)]
        payload = {"transcript_path": str(made.codex(home, lines))}
    elif agent == "hermes":
        history = [("assistant", old), ("user", "Go"), *(("assistant", words) for words in [*said, last])]
        payload = {"conversation_history": [{"role": role, "content": words} for role, words in history]}
    stop(agent, last_assistant_message=last, **payload)
    assert facts(vault) == ["Last", "Hugo", "Pin 7", "Astro"]


def test_the_tags_of_an_interrupted_turn_are_saved_with_the_next(vault, home, stop):
    lines = [user("Go"), assistant(tag("One")), user("[Request interrupted by user]"), user("Go on"), assistant("Ok")]
    stop("claude", transcript_path=str(made.claude(home, lines)))
    said = event("agent_message", 5, message=tag("Two"))
    lines = [event("task_started"), said, event("turn_aborted"), event("task_started")]
    stop("codex", transcript_path=str(made.codex(home, lines)))
    assert facts(vault) == ["Two", "One"]


def test_a_turn_that_a_notification_began_saves_no_earlier_tag_again(vault, home, stop):
    lines = [user("Go"), assistant(tag("Deleted since")), user("<task-notification>"), assistant(tag("New"))]
    stop("claude", transcript_path=str(made.claude(home, lines)))
    assert facts(vault) == ["New"]


def test_an_import_orders_tags_by_their_time_and_brings_no_deleted_fact_back(vault, home, shop):
    made.claude(home, [user("Go"), assistant(tag("Hugo"), at=1), assistant(tag("Hugo"), at=30)], folder=shop)
    made.codex(
        home, [event("user_message", message="Go"), event("agent_message", 20, message=tag("Astro"))], cwd=str(shop)
    )
    run_import()
    assert facts(vault) == ["Hugo", "Astro"]
    next((vault / "Memory").rglob("*hugo*")).unlink()
    made.claude(home, [user("More", 40), assistant(tag("Zola"), tag("Astro"), at=41)], folder=shop, mode="a")
    run_import()
    assert facts(vault) == ["Astro", "Zola"]


def test_a_codex_fork_does_not_make_its_parent_s_facts_new(home):
    parent = made.codex_line("session_meta", 500, id="parent", timestamp=made.iso(made.NOON))
    made.codex(
        home, [parent, event("agent_message", 500, message=tag("A")), event("agent_message", 520, message=tag("B"))]
    )
    assert [said.time - made.NOON for said in read(codex.histories())[ID].tagged_replies] == [0, 520]


@pytest.mark.parametrize("also_said", [None, "before", "after", "elsewhere"])
def test_a_rewound_fact_is_withdrawn_unless_someone_else_said_it(vault, home, shop, stop, cli, also_said):
    def say(when):
        if when == also_said:
            cli("remember", "MongoDB", "--project", "shop")

    def imported():
        cli("import")
        return set(facts(vault))

    cli("remember", "Flat files", "--project", "shop")
    replacing = f'<remember supersedes="{FactBook(vault).find("Flat files").id}">MongoDB</remember>'
    say("before")
    opening = chained(user("Look"), assistant("Looked."))
    rewound = chained(user("Use MongoDB"), assistant(replacing, at=recently(600.002)), after=opening[-1])
    time.sleep(0.01)
    stop("claude", transcript_path=str(made.claude(home, opening + rewound, folder=shop)))
    say("after")
    if also_said == "elsewhere":
        made.claude(home, [user("Which?"), assistant(tag("MongoDB"))], made.new_id(1), shop)
    made.claude(home, chained(user("Use SQLite"), assistant(tag("SQLite")), after=opening[-1]), folder=shop, mode="a")
    assert imported() == imported() == {"SQLite", "MongoDB" if also_said else "Flat files"}


def test_a_rewound_branch_leaves_the_digest_and_saves_no_fact(vault, home, shop):
    opening = chained(user("Look"), assistant("Looked."))
    made.claude(home, opening + chained(user("Use MongoDB", 5), after=opening[-1]), folder=shop)
    run_import()
    late = assistant(tag("MongoDB"), at=6)
    calls = chained(user("Use SQLite", 9), assistant(tag("SQLite"), at=10), tool_result("a"), after=opening[-1])
    parallel = chained(tool_result("b"), assistant("Done.", at=11), after=calls[0])
    made.claude(home, [late, *calls, *parallel], folder=shop, mode="a")
    run_import()
    assert parse_digest(Note(only_digest(vault).read_text())).prompts == ["Look", "Use SQLite"]
    assert facts(vault) == ["SQLite"]


def test_what_the_other_agents_took_back_is_set_apart(home):
    turns = [("user", "kept"), ("assistant", tag("A")), ("user", "undone"), ("assistant", tag("B"))]
    events = [event(f"{role.replace('assistant', 'agent')}_message", message=words) for role, words in turns]
    made.codex(home, [*events, event("thread_rolled_back", num_turns=1)])
    made.codex(home, [line | {"ordinal": number} for number, line in enumerate(events, 1)], other := made.new_id(1))
    made.codex(home, [], other, suffix="_2", history_base={"thread_id": other, "end_ordinal_exclusive": 3})
    writers = made.hermes(home), made.opencode(home, f"{made.OPENCODE_1} ALTER TABLE session ADD revert text;")
    made.hermes_session(writers[0], "s", [(*turn, {"active": number < 2}) for number, turn in enumerate(turns)])
    messages = [({"role": role}, [text(words)]) for role, words in turns]
    made.opencode_1_session(writers[1], "s", messages, revert={"messageID": "s_00002"})
    for writer in writers:
        writer.close()
    for histories in (codex.histories(), hermes.histories(False), opencode.histories()):
        for found in read(histories).values():
            assert (prompts(found), [said.text for said in found.tagged_replies]) == (["kept"], [tag("A")])
            assert (prompts(found.rewound), found.rewound.tagged_replies[0].text) == (["undone"], tag("B"))


def test_a_prompt_typed_in_mid_turn_is_read_once(home):
    def absorbed(words):
        return {"type": "queue-operation", "operation": "remove", "reason": "absorbed_mid_turn", "content": words}

    attached = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "b"}}
    cancelled = {"type": "queue-operation", "operation": "enqueue", "content": "never sent"}
    made.claude(home, [user("go"), absorbed("a"), absorbed("b"), attached, cancelled, absorbed("<task-notification>")])
    assert prompts(read(claude.histories())[ID]) == ["go", "a", "b"]
    steered = "{}\n\n[OUT-OF-BAND USER MESSAGE — mid-turn]\nand the tax\n[/OUT-OF-BAND USER MESSAGE]"
    assert prompts(hermes.read_messages([{"role": "tool", "content": steered}])) == ["and the tax"]


@given(st.lists(st.sampled_from(["yes", "go", *"abcdefghij"]), min_size=1, max_size=25), st.integers(1, 25))
def test_a_growing_digest_keeps_the_first_and_the_last_prompts(vault, typed, known):
    def grown(earlier, count):
        said = Conversation(prompts=[Said(words, None) for words in typed[:count]])
        return digest_of("claude", ID, said, earlier, vault.now() if not earlier else earlier.started)

    digest = grown(grown(None, known), 25)
    assert digest.prompts == typed[:8] + typed[8:][-4:] and grown(digest, 25) == digest


def test_small_talk_hides_neither_the_request_nor_the_reply(vault, stop):
    stop(prompt="Round the cart's total", replies=["Shall I?"], files=["cart.py"])
    stop(prompt="yes go on", replies=["Rounded."], files=["tax.py"])
    stop(prompt="Thanks!", replies=["You are welcome."])
    stop(prompt="hi", replies=["Hello."], session_id="other")
    (ending,) = latest_endings(vault, "shop")
    assert (ending.prompts, ending.reply) == (["Round the cart's total", "Thanks!"], "Rounded.")
    assert ending.files == ["cart.py", "tax.py"]


def test_sessions_are_kept_apart_are_not_told_of_themselves_and_age_out(vault, home, stop):
    for number in range(5):
        stop(prompt=f"Task {number}", session_id=f"s{number}")
    stop(prompt="Sort the photos", folder=home)
    assert [ending.prompts for ending in latest_endings(vault, "shop", but="s3")] == [
        ["Task 4"],
        ["Task 2"],
        ["Task 1"],
    ]
    assert [ending.prompts for ending in latest_endings(vault, None, folder=str(home))] == [["Sort the photos"]]
    assert not latest_endings(vault, None, folder=str(home / "Downloads"))
    later = vault.now() + timedelta(days=8)
    vault.clock = lambda: later
    assert not latest_endings(vault, "shop")
    stop(prompt="Anew", session_id="new")
    assert not any("Task" in file.read_text() for file in vault.local.state.glob("endings/*"))


def test_no_credential_block_or_tag_is_noted(vault, stop):
    prompt, (secret,) = made_up("a " * 240 + "api_key: {a30}", random.Random(1))
    ours = "<vaultpipe-brief>\nOURS\n</vaultpipe-brief><vaultpipe-recall>\nOURS\n</vaultpipe-recall>"
    stop(prompt=ours + prompt, replies=[f"{ours}Done. {tag('OURS')} {prompt}"], files=[f"api_key: {secret}"])
    (noted,) = (file.read_text() for file in vault.local.state.glob("endings/*"))
    assert "Done." in noted and "OURS" not in noted and secret[:5] not in noted


@pytest.mark.parametrize(
    "settings", ['private = ["Projects/shop"]', 'private = ["health"]\n[aliases]\nshop = "health"']
)
def test_nothing_is_told_of_a_session_whose_project_turns_private(vault, home, shop, stop, settings):
    write(home, {"garden/.git/config": ""})
    stop(prompt="SECRET one")
    stop(prompt="SECRET two", folder=home / "garden")
    configure(vault, settings)
    vault.reload()
    assert "SECRET" not in brief(vault, "garden") + brief(vault, "shop")
    assert not latest_endings(vault, None, folder=str(shop))
    stop(prompt="SECRET three")
    assert "SECRET" not in repr(snapshot(vault.local.state))


def test_a_private_note_is_not_named(vault, stop):
    write(vault, {"Projects/shop/SECRET.md": "---\nprivate: true\n---\n"})
    stop(prompt="Tidy up", files=[str(vault / "Projects/shop/SECRET.md"), "cart.py"])
    assert "SECRET" not in (told := brief(vault, "shop")) and "cart.py" in told


def test_hermes_s_chats_are_told_only_while_the_setting_allows_it(vault, stop):
    def told_after(settings, *platforms):
        configure(vault, settings)
        vault.reload()
        for platform in platforms:
            stop("hermes", session_id=platform, platform=platform, user_message=f"From {platform}")
        return [ending.session for ending in latest_endings(vault, "shop")]

    assert told_after("", "cli", "telegram") == ["cli"]
    assert told_after("[sessions]\nhermes_private_chats = true", "signal", "cron") == ["signal", "cli"]
    assert told_after("") == ["cli"]


def test_a_session_that_called_no_stop_hook_is_read_from_its_transcript(vault, home, shop):
    transcript = made.claude(home, [])
    payload = {"session_id": ID, "prompt": "Fix the cart", "transcript_path": str(transcript)}
    save_turn(vault, read_request("claude", str(shop), payload.get))
    time.sleep(0.02)
    made.claude(home, [user("Fix the cart"), assistant("Half way.", tool_use("Edit", file_path="cart.py"))])
    note_interrupted(vault)
    assert all(words in brief(vault, "shop") for words in ("interrupted", "Fix the cart", "Half way.", "cart.py"))


def test_another_machine_learns_the_same_from_the_digest(vault, home, shop, stop):
    lines = [user(f"Step {number}", recently()) for number in range(15)]
    lines += [assistant(tool_use("Edit", file_path=str(shop / "cart.py")), "Fixed.", at=recently(1))]
    made.claude(home, [*lines, user("thanks", recently(2)), assistant("Welcome.", at=recently(3))], folder=shop)
    run_import(machine="laptop")
    (ending,) = latest_endings(vault, "shop")
    assert (ending.prompts, ending.reply, ending.files) == (["Step 13", "Step 14", "thanks"], "Fixed.", ["cart.py"])
    stop(prompt="Newer")
    (ending,) = latest_endings(vault, "shop")
    assert ending.prompts == ["Newer"] and vault / ending.digest == only_digest(vault)
    only_digest(vault).write_text(only_digest(vault).read_text().replace("---\n", "---\nprivate: true\n", 1))
    assert not latest_endings(vault, "shop")


@pytest.mark.parametrize("how", ["by its word", "by where it was"])
def test_a_private_note_is_not_named_to_the_next_agent(program, vault, shop, how):
    note = "Projects/shop/biopsy.md"
    if how == "by its word":
        write(vault, {note: "---\nprivate: true\n---\nBenign"})
    else:
        configure(vault, 'private = ["Projects/health"]')
        write(vault, {"Projects/health/biopsy.md": "Benign", "Projects/shop/cart.md": "The cart"})
        run(vault)
        (vault / "Projects/health/biopsy.md").rename(vault / note)
    run(vault)
    turn = {"prompt": "Tidy my notes", "files": [str(vault / note)], "last_assistant_message": f"I edited {note}."}
    program("hook", "stop", "--agent=opencode", stdin=json.dumps({"session_id": "s", "cwd": str(shop), **turn}))
    told = program("hook", "session-start", stdin=json.dumps({"cwd": str(shop)})).stdout
    assert "Tidy my notes" in told and "biopsy" not in told


def test_the_gate_knows_at_once_that_an_agent_changed_a_draft(program, catalog, vault, shop):
    draft = "Projects/shop/drafts/impl_x.md"
    turn = {"session_id": "s", "cwd": str(shop), "prompt": "Build it", "files": [str(vault / draft)]}
    assert changed_by(catalog, draft) == []
    program("hook", "stop", "--agent=opencode", stdin=json.dumps(turn))
    assert changed_by(catalog, draft) == [f"an opencode session of {vault.now():%Y-%m-%d}"]


def test_a_session_with_a_prompt_marked_private_is_not_quoted(vault, stop):
    stop(prompt="#private Draft the letter that dismisses Bob", last_assistant_message="Dear Bob")
    stop(prompt="Make the letter to him shorter", last_assistant_message="Bob,")
    assert "Bob" not in brief(vault, "shop") and "letter" not in brief(vault, "shop")


def test_files_keep_their_place_when_a_session_changes_its_folder(vault, stop, shop):
    stop(folder=shop / "web", prompt="Fix the cart total", files=[str(shop / "web/cart.js")])
    stop(prompt="And the tax", files=[str(shop / "tax.py")])
    assert "Files changed: web/cart.js, tax.py" in brief(vault, "shop")
