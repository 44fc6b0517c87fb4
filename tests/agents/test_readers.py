import json
import shutil

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from pipeline.agents.readers import claude, codex, hermes, opencode
from pipeline.agents.readers.history import PRIVATE_CHAT, SCHEDULED, SUBAGENT, BadHistory, Skipped
from pipeline.memory.brief import BRIEF_END, BRIEF_MARKER
from tests.agents import recordings as made
from tests.agents.recordings import ID, assistant, codex_line, event, item, text, tool_result, tool_use, user

PATCH = "*** Begin Patch\n*** Add File: tax.py\n+x\n*** Update File: a.py\n*** Move to: b.py\n*** End Patch"


def read(histories):
    """Each conversation by its id, or the reason for skipping it."""
    found = {}
    for history in histories:
        for source in history.sources():
            try:
                found[source.id] = source.read()
            except Skipped as reason:
                found[source.id] = str(reason)
    return found


def prompts(conversation):
    return [prompt.text for prompt in conversation.prompts]


def message(role, *words):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": one} for one in words]}


def test_claude_keeps_only_what_the_person_typed(home):
    first = user(
        [text("<ide_opened_file>a.py</ide_opened_file>"), text("<system-reminder id='1'>x</system-reminder>Fix it")]
    )
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "and the tax"}
    records = [
        first,
        user("a hook's words", isMeta=True),
        user("a summary", isCompactSummary=True),
        user("a subagent's task", isSidechain=True),
        user("finished", origin={"kind": "task-notification"}),
        user("<bash-stdout>ls</bash-stdout>"),
        user([text("[Request interrupted by user]")]),
        user("<command-name>/clear</command-name><command-args></command-args>"),
        user("<command-message>g</command-message><command-name>/goal</command-name><command-args>go</command-args>"),
        {"type": "queue-operation", "content": "and the tax"},
        {"type": "attachment", "attachment": queued},
        user("and the tax"),
        tool_result("output"),
        user(f"{BRIEF_MARKER}\nOur own words\n{BRIEF_END}\nyes"),
        user("yes"),
        first,
    ]
    made.claude(home, records)
    assert prompts(read(claude.histories())[ID]) == ["Fix it", "/goal go", "and the tax", "yes", "yes"]


def test_claude_reply_title_folder_files_and_tools(home):
    records = [
        user("<command-name>/init</command-name>"),
        {"type": "custom-title", "customTitle": "Mine"},
        {"type": "ai-title", "aiTitle": "The agent's"},
        assistant(tool_use("Edit", "c1", file_path="kept.py"), tool_use("Write", "c2", file_path="denied.py")),
        assistant(tool_use("Read", "c3", file_path="read.py")),
        tool_result("no", "c2", failed=True),
        assistant("Part one.", message_id="m"),
        assistant("Part two.", message_id="m"),
        assistant("No response requested.", model="<synthetic>"),
        assistant("API Error", isApiErrorMessage=True),
        {"type": "relocated", "relocatedCwd": "/src/moved"},
        {"type": "last-prompt"},
    ]
    made.claude(home, records)
    found = read(claude.histories())[ID]
    assert (found.title, found.folder, found.reply) == ("Mine", "/src/moved", "Part one.\n\nPart two.")
    assert (prompts(found), found.files, found.tools) == (["/init"], ["/src/shop/kept.py"], ["Edit", "Write", "Read"])


def test_claude_lists_each_of_several_queued_prompts_once(home):
    queued = [{"type": "attachment", "attachment": {"type": "queued_command", "prompt": words}} for words in "ab"]
    made.claude(home, [user("go"), *queued, user("a"), user("b"), user("a")])
    assert prompts(read(claude.histories())[ID]) == ["go", "a", "b", "a"]


def test_calls_that_share_an_id_each_change_their_own_file(home):
    def hermes_edit(name, result):
        calls = [{"id": "call_0", "name": "patch", "arguments": json.dumps({"path": name})}]
        return [("assistant", "", {"tool_calls": calls}), ("tool", result, {"tool_call_id": "call_0"})]

    edits = [assistant(tool_use("Edit", file_path=name)) for name in "abc"]
    made.claude(home, [*edits, tool_result("no", failed=True)])
    writer = made.hermes(home)
    made.hermes_session(writer, ID, hermes_edit("a", "{}") + hermes_edit("b", "ok") + hermes_edit("c", '{"error": 1}'))
    writer.close()
    assert read(claude.histories())[ID].files == ["/src/shop/a", "/src/shop/b"]
    assert read(hermes.histories(False))[ID].files == ["a", "b"]


def test_damaged_lines_cost_only_themselves(home):
    path = made.claude(home, [user("half an emoji \ud83d"), {"type": "user", "message": 7}, user("a\u2028b")])
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + b'[1]\n\xff\n{"type":"user","message":{"cont')
    made.claude(home, [user("a task", isSidechain=True)], "agent-a1")
    found = read(claude.histories())
    assert prompts(found[ID]) == ["half an emoji ?", "a\u2028b"]
    assert found["agent-a1"] == SUBAGENT


def test_codex_paginated(home):
    records = [
        codex_line("response_item", **message("user", "Fix the cart")),
        item("UserMessage", content=[text("# Context\n## My request for Codex:\nFix the cart")]),
        item("FileChange", status="completed", changes={"/src/shop/tax.py": {"type": "add"}}),
        item("FileChange", status="declined", changes={"/src/shop/no.py": {"type": "add"}}),
        item("McpToolCall", server="vault", tool="find"),
        item("AgentMessage", content=[{"type": "Text", "text": "Fixed."}]),
        event("task_complete", last_agent_message="Fixed."),
        item("AgentMessage", phase="commentary", content=[{"type": "Text", "text": "Looking"}]),
        event("task_complete", last_agent_message=None),
    ]
    made.codex(home, records)
    found = read(codex.histories())[ID]
    assert (prompts(found), found.reply, found.files) == (["Fix the cart"], "Fixed.", ["/src/shop/tax.py"])
    assert "mcp__vault__find" in found.tools


def test_codex_legacy_archived_compressed_and_rolled_back(home):
    records = [
        codex_line("session_meta", id="the parent", cwd="/elsewhere"),
        event("user_message", message="one"),
        codex_line("response_item", type="custom_tool_call", name="apply_patch", input=PATCH),
        event("agent_message", message="first"),
        codex_line("compacted", replacement_history=[message("user", "one")]),
        event("user_message", message="undone"),
        event("task_complete", last_agent_message="undone too"),
        event("thread_rolled_back", num_turns=1),
    ]
    path = made.codex(home, records, under="archived_sessions")
    path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(path.read_bytes()))
    path.unlink()
    found = read(codex.histories())[ID]
    assert (prompts(found), found.reply, found.folder) == (["one"], "first", "/src/shop")
    assert found.files == ["tax.py", "a.py", "b.py"]


def test_codex_bare(home):
    records = [
        {"id": ID, "timestamp": made.iso(made.NOON), "instructions": "Be brief"},
        {"record_type": "state"},
        message("user", "<environment_context><cwd>/src/old</cwd></environment_context>"),
        message("user", "<user_instructions>x</user_instructions>", "Fix it"),
        {"type": "function_call", "name": "shell", "arguments": json.dumps({"command": ["apply_patch", PATCH]})},
        message("assistant", "Done."),
    ]
    made.write_lines(home / f".codex/sessions/rollout-2025-06-01T10-00-00-{ID}.jsonl", records)
    found = read(codex.histories())[ID]
    assert (prompts(found), found.reply, found.folder, found.started) == (["Fix it"], "Done.", "/src/old", made.NOON)
    assert (found.files[0], found.tools) == ("tax.py", ["shell"])


def test_codex_talk_of_progress_is_the_reply_only_where_there_is_no_other(home):
    progress = event("agent_message", phase="commentary", message="Looking")
    made.codex(home, [event("agent_message", phase="final_answer", message="Fixed."), progress])
    made.codex(home, [progress], made.new_id(1))
    assert {found.reply for found in read(codex.histories()).values()} == {"Fixed.", "Looking"}


def test_codex_takes_the_id_from_the_header_whatever_the_file_is_called(home):
    path = made.codex(home, [event("user_message", message="one")], session_id="the root thread")
    path.rename(path.with_name("saved.jsonl"))
    assert list(read(codex.histories())) == [ID]


def test_codex_finds_titles_where_its_settings_put_them(home):
    made.codex(home, [])
    (home / ".codex/config.toml").write_text('sqlite_home = "~/state"')
    state = made.database(home / "state/state_5.sqlite", "CREATE TABLE threads (id, name)")
    made.insert(state, "threads", id=ID, name="Named")
    state.close()
    assert read(codex.histories())[ID].title == "Named"


def test_codex_titles_reverted_threads_and_subagents(home):
    made.codex(home, [event("user_message", message="one")])
    made.codex(home, [event("user_message", message=words) for words in ("one", "two")], suffix="_second")
    made.codex(home, [event("user_message", message="task")], made.new_id(1), source={"subagent": "review"})
    made.write_lines(home / ".codex/session_index.jsonl", [{"id": ID, "thread_name": "Indexed"}])
    found = read(codex.histories())
    assert (prompts(found[ID]), found[ID].title, found[made.new_id(1)]) == (["one", "two"], "Indexed", SUBAGENT)
    for number in (9, 10):
        state = made.database(home / f".codex/state_{number}.sqlite", "CREATE TABLE threads (id, name)")
        made.insert(state, "threads", id=ID, name=f"Named {number}")
        state.close()
    assert read(codex.histories())[ID].title == "Named 10"


def test_hermes_while_it_is_writing(home):
    calls = [
        {"id": "c1", "function": {"name": "write_file", "arguments": '{"path": "tax.py"}'}},
        {"id": "c2", "name": "patch", "arguments": '{"path": "failed.py"}'},
    ]
    gone = {"active": 0, "compacted": 1}
    messages = [
        ("user", "\0json:" + json.dumps([text("opening"), {"type": "image_url"}]), gone),
        ("user", "kept twice", gone),
        ("user", "[CONTEXT COMPACTION] sums\n--- END OF CONTEXT SUMMARY — go on ---\nkept twice"),
        ("user", "undone", {"active": 0}),
        ("user", "hidden", {"display_kind": "hidden"}),
        ("user", "[System: resumed]"),
        ("user", '[IMPORTANT: The user has invoked the "plan" skill] long alongside the skill invocation: plan it'),
        ("assistant", "Done.", {"tool_calls": calls}),
        ("tool", '{"files_modified": ["/src/tax.py"]}', {"tool_call_id": "c1"}),
        ("tool", '{"error": "no match"}', {"tool_call_id": "c2"}),
        ("assistant", "[CONTEXT SUMMARY]: sums"),
    ]
    writer = made.hermes(home, ".hermes/profiles/work")
    made.hermes_session(writer, "s", messages)
    writer.execute("BEGIN IMMEDIATE")
    made.insert(writer, "messages", session_id="s", role="user", content="not committed")
    found = read(hermes.histories(False))["s"]
    writer.close()
    assert prompts(found) == ["opening", "kept twice", "plan it"]
    assert (found.reply, found.files, found.tools) == ("Done.", ["/src/tax.py"], ["write_file", "patch"])


def test_hermes_leaves_out_chats_jobs_and_subagents(home):
    writer = made.hermes(home)
    sessions = {
        "long": {"end_reason": "compression"},
        "sequel": {"parent_session_id": "long"},
        "branch": {"parent_session_id": "sequel", "model_config": {"_branched_from": "sequel"}},
        "child": {"parent_session_id": "sequel"},
        "chat": {"source": "telegram"},
        "new app": {"source": "pigeon"},
        "job": {"source": "cron"},
    }
    for identifier, columns in sessions.items():
        made.hermes_session(writer, identifier, [("user", "hello")], **columns)
    writer.close()
    made.write_lines(home / ".hermes/sessions/old.jsonl", [{"role": "session_meta", "platform": "discord"}])
    skipped = {key: found for key, found in read(hermes.histories(False)).items() if isinstance(found, str)}
    assert skipped == {"child": SUBAGENT, "job": SCHEDULED} | dict.fromkeys(("chat", "new app", "old"), PRIVATE_CHAT)
    assert prompts(read(hermes.histories(True))["chat"]) == ["hello"]


def test_hermes_old_columns_are_optional_and_renamed_ones_are_named(home):
    writer = made.hermes(home)
    made.hermes_session(writer, "s", [("user", "hello")])
    writer.executescript("ALTER TABLE messages DROP active; ALTER TABLE sessions DROP cwd")
    assert prompts(read(hermes.histories(False))["s"]) == ["hello"]
    writer.execute("ALTER TABLE messages RENAME content TO body")
    writer.close()
    with pytest.raises(BadHistory, match="no column content"):
        read(hermes.histories(False))


def test_opencode_1(home):
    def tool(name, status, **arguments):
        return {"type": "tool", "tool": name, "state": {"status": status, "input": arguments, "output": "x"}}

    messages = [
        ({"role": "user", "summary": {"title": "t"}}, [text("Fix it"), text("file contents", synthetic=True)]),
        ({"role": "assistant"}, [tool("edit", "completed", filePath="a.py"), tool("write", "error", filePath="b.py")]),
        ({"role": "assistant"}, [{"type": "patch", "files": ["c.py"]}, {"type": "reasoning", "text": "h"}, text("Ok")]),
        ({"role": "user"}, [{"type": "compaction"}]),
        ({"role": "assistant", "summary": True}, [text("A summary")]),
        ({"role": "user"}, [{"type": "compaction"}]),
        ({"role": "assistant"}, [text("A summary that is not marked")]),
    ]
    writer = made.opencode(home)
    made.opencode_1_session(writer, "s", messages, title="New session - 2026-11-03")
    made.opencode_1_session(writer, "child", messages, parent_id="s")
    writer.close()
    found = read(opencode.histories())
    assert (found["s"].title, prompts(found["s"]), found["s"].reply) == ("", ["Fix it"], "Ok")
    assert (found["s"].files, found["s"].started, found["child"]) == (["a.py", "c.py"], made.NOON, SUBAGENT)


@pytest.mark.parametrize("upgraded", [False, True])
def test_opencode_2(home, upgraded):
    edit = {"type": "tool", "name": "edit", "state": {"status": "completed", "input": {"path": "cart.py"}}}
    writer = made.opencode(home, made.OPENCODE_2 + made.OPENCODE_1 * upgraded)
    messages = [("user", {"text": "new"}), ("synthetic", {"text": "x"}), ("assistant", {"content": [edit, text("Ok")]})]
    made.opencode_2_session(writer, "s", messages)
    for identifier in ("s", "not migrated") * upgraded:
        made.opencode_1_session(writer, identifier, [({"role": "user"}, [text("old")])])
    writer.close()
    found = read(opencode.histories())
    assert (prompts(found["s"]), found["s"].reply, found["s"].files) == (["new"], "Ok", ["cart.py"])
    assert len(found) == 1 + upgraded


def test_opencode_file_tree(home):
    storage = home / ".local/share/opencode/storage"
    made.write_lines(storage / "session/p/s.json", [{"id": "s", "title": "Old", "directory": "/src/shop"}])
    made.write_lines(storage / "message/s/m.json", [{"id": "m", "role": "user"}])
    made.write_lines(storage / "part/m/1.json", [text("hello")])
    found = read(opencode.histories())["s"]
    assert (found.title, prompts(found)) == ("Old", ["hello"])


WORDS = st.sampled_from(
    """type message content text user assistant role payload item event_msg response_item item_completed attachment
    tool_use tool_result input name id Edit timestamp cwd origin changes source session_meta function_call arguments
    tool state parts time tool_calls function FileChange UserMessage""".split()  # noqa: SIM905
)
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(WORDS, VALUES, max_size=5), max_size=5))
def test_unknown_records_never_cost_the_prompt(home, records):
    made.claude(home, [user("hello"), *records])
    made.codex(home, [event("user_message", message="hello"), *records])
    made.write_lines(home / f".hermes/sessions/{ID}.jsonl", [{"platform": "cli"}, message("user", "hello"), *records])
    for histories in (claude.histories(), codex.histories(), hermes.histories(False)):
        assert prompts(read(histories)[ID])[0] == "hello"


@pytest.mark.parametrize(
    ("recording", "typed", "reply"),
    [
        ("claude-code/real/context-compaction", ["ok", "still-here"], "still-here"),
        ("claude-code/real/session-resume", ["ok", "again"], "again"),
        ("codex/real/interrupted-turn", ["time.", "ok"], "ok"),
        ("codex/real/shell-escape-command", ["alive"], "alive"),
        ("codex/real/turn-end-terminal-text", ["Paris."], "The capital of France is Paris."),
    ],
)
def test_recordings_of_the_real_agents(home, shared, recording, typed, reply):
    reader, path = (claude, made.claude(home, [])) if "claude" in recording else (codex, made.codex(home, []))
    shutil.copyfile(shared / f"sessions/{recording}.jsonl", path)
    (found,) = read(reader.histories()).values()
    assert ([prompt.split()[-1] for prompt in prompts(found)], found.reply) == (typed, reply)


def test_recorded_rows_of_hermes_and_opencode(home, shared):
    def rows(agent):
        files = (shared / "sessions" / agent / "real").glob("*.jsonl")
        return {file.stem: [json.loads(line) for line in file.read_bytes().splitlines()] for file in files}

    writers = made.hermes(home), made.opencode(home)
    for name, recorded in rows("hermes").items():
        columns = ("tool_calls", "tool_call_id", "display_kind")
        messages = [(row["role"], row["content"], {key: row[key] for key in columns}) for row in recorded]
        made.hermes_session(writers[0], name, messages)
    for name, recorded in rows("opencode").items():
        made.opencode_1_session(writers[1], name, [({"role": part["_role"]}, [part]) for part in recorded])
    by_hermes, by_opencode = read(hermes.histories(False)), read(opencode.histories())
    for writer in writers:
        writer.close()
    for found in (*by_hermes.values(), *by_opencode.values()):
        assert found.prompts and not any(prompt.startswith("[") for prompt in prompts(found))
    assert by_hermes["architect-editor-pair"].files[0].endswith("/mycli.py")
    assert by_opencode["context-compaction"].reply == "two"
    assert by_opencode["auto-executed-tool-call"].files[0] == "hello.txt"
