import json

import pytest

BRIEF = "<vaultpipe-brief>"


@pytest.mark.parametrize(
    ("source", "transcript", "is_briefed"),
    [
        ("resume", BRIEF, False),
        ("resume", "From before connect", True),
        ("resume", None, True),
        ("compact", BRIEF, True),
    ],
)
def test_a_resumed_session_is_briefed_only_if_it_never_was(vault, program, tmp_path, source, transcript, is_briefed):
    file = tmp_path / "rollout.jsonl"
    if transcript:
        file.write_text(json.dumps({"text": transcript}))
    payload = json.dumps({"source": source, "transcript_path": str(file)})
    assert (BRIEF in program("hook", "session-start", "--agent", "codex", stdin=payload).stdout) == is_briefed


@pytest.mark.parametrize(("field", "is_briefed"), [("api_content", False), ("content", True)])
def test_hermes_is_briefed_whenever_its_history_has_no_brief(vault, program, field, is_briefed):
    payload = json.dumps({"extra": {"is_first_turn": False, "conversation_history": [{"role": "user", field: BRIEF}]}})
    assert (BRIEF in program("hook", "session-start", "--agent", "hermes", stdin=payload).stdout) == is_briefed
