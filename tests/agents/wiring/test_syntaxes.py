import json

import pytest
import tomlkit
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pipeline.agents.wiring.syntaxes import JSON, JSONC, TOML, YAML, SettingsText

ENTRY = {"command": '/a b/it\'s "ü" #1: x', "args": ["mcp"]}
SAMPLES = [
    (JSON, '{"a":1,"hooks":{"stop":[{"command":"x"}]}}'),
    (JSON, '{\n\t"n": 1.10,\n\t"s": "\\u00e9 // no"\n}\n'),
    (JSON, "{}\n"),
    (JSONC, '// top\n{\n  /* "mcp": {} */\n  "url": "http://x", // why\n}\n'),
    (JSONC, '{\n  "mcp": {\n    "other": {"a": [1,]} // theirs, really\n  }\n}'),
    (JSONC, "{\n  // nothing yet\n}\n"),
    (YAML, "a:\n- 1\nb:\n    - ~\n    -   True  # yes\n\n# the end\n"),
    (YAML, "hooks:\n    stop:\n        -   command: x  # theirs\n    other: []\n# next\nmcp:\n  a: {b: 1}\n"),
    (YAML, "hooks: {stop: [{command: x}]}\nmcp: {a: 1}\n"),
    (YAML, "mcp:\n  a:\n    text: |\n      one\n\n      two\nhooks:\n  stop:\n  - command: x\n"),
    (YAML, "base: &b {x: 1}\nmcp:\n  a: *b\n"),
    (YAML, "---\nname: 😀\n...\n"),
    (YAML, "# only a comment\n"),
    (TOML, '# mine\nmodel = "x"  # why\n\n[mcp.other]\ncommand = "y"\n\n[[hooks.stop]]\ncommand = "x"\n'),
    (TOML, 'mcp = {a = {command = "y"}}\nhooks = {stop = [{command = "x"}]}\n'),
    (TOML, "[mcp.a]\nx = 1\n\n[other]\ny = 2\n\n[mcp.b]\nx = 3\n"),
]


def add_and_remove(document):
    hook = ("hooks", "stop", len(document.get(("hooks", "stop")) or []))
    document.put(("mcp", "ours"), ENTRY)
    document.put(hook, ENTRY)
    document.put((*hook, "command"), "moved")
    document.put(("mcp", "ours", "args"), ["--vault", "v", "mcp"])
    assert document.get(hook) == {**ENTRY, "command": "moved"}
    document.delete(("mcp", "ours"))
    document.delete(hook)


@pytest.mark.parametrize(("syntax", "text"), SAMPLES)
def test_adding_and_removing_leaves_the_text_as_it_was(syntax, text):
    document = SettingsText(text, syntax)
    add_and_remove(document)
    assert document.text == text if syntax != TOML else document.text.split() == text.split()


@pytest.mark.parametrize("text", ["hooks: {}  # none\nmcp:\n", "hooks:\n  stop: []\nmcp: ~", "{}\n", ""])
def test_empty_yaml_values_are_filled(text):
    document = SettingsText(text, YAML)
    document.put(("hooks", "stop", 0), ENTRY)
    document.put(("mcp", "ours"), ENTRY)
    assert yaml.safe_load(document.text) == {"hooks": {"stop": [ENTRY]}, "mcp": {"ours": ENTRY}}
    assert ("# none" in document.text) == ("# none" in text)


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        (JSON, '{"a": 1,}'),
        (JSON, "[]"),
        (JSON, '{"mcp": 3}'),
        (YAML, "a: [1"),
        (YAML, "x: &m {a: 1}\nmcp: *m\n"),
        (TOML, "a ="),
        (TOML, "mcp.a.x = 1\nlast = 2\n"),
    ],
)
def test_what_cannot_be_edited_safely_is_refused(syntax, text):
    with pytest.raises(ValueError, match=r"\w"):
        SettingsText(text, syntax).put(("mcp", "ours"), ENTRY)


words = st.text("ab #:-,\"'{}/*\\é\n", max_size=6)
values = st.recursive(
    st.integers(0, 9) | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("abc", min_size=1), inner, max_size=2),
    max_leaves=5,
)
WRITERS = [
    (JSONC, json.dumps),
    (JSON, lambda data: json.dumps(data, indent=3)),
    (YAML, yaml.safe_dump),
    (YAML, lambda data: yaml.safe_dump(data, default_flow_style=True, indent=4)),
    (TOML, tomlkit.dumps),
]


@given(values, values, st.sampled_from(WRITERS))
def test_other_values_survive(theirs, last, writer):
    data = json.loads(json.dumps({"hooks": {"stop": [{"x": theirs}]}, "mcp": {"theirs": theirs}, "z": last}))
    document = SettingsText(writer[1](data), writer[0])
    add_and_remove(document)
    assert writer[0].load(document.text) == data
