import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.vault.errors import VaultError
from pipeline.vault.layout import Folders
from pipeline.vault.machine import asset
from pipeline.vault.privacy import private_matcher
from pipeline.vault.root import Vault
from pipeline.vault.settings import Settings, parse_settings
from pipeline.vault.state import FOCUS, NEXT_UP, STUCK, parse_state
from tests.trees import configure


def test_the_template_sets_nothing_and_each_of_its_examples_is_valid():
    template = asset("vault-template/vaultpipe.toml").read_text()
    assert parse_settings(template) == (Settings(), [])
    settings, unknown = parse_settings(re.sub(r"(?m)^# (?=\[|\S+ = )", "", template))
    assert unknown == []
    assert (settings.cadence("Garden").threshold, settings.cadence("other").threshold) == (5, 3)


def test_a_mistyped_key_is_named():
    assert "did you mean `proposals.threshold`" in parse_settings("[proposals]\ntreshold = 2")[1][0]


@pytest.mark.parametrize("text", ['privat = ["a"]', '[proposals]\nprivate = ["a"]', '[aliases]\nprivate = ["a"]'])
def test_a_privacy_list_that_would_be_ignored_is_an_error(text):
    with pytest.raises(VaultError, match="priva"):
        parse_settings(text)


@pytest.mark.parametrize(
    "text", ["model = 3", "[proposals]\nthreshold = 0", "inbox = 1", "model = ", "precision = 95", "precision = 0.4"]
)
def test_a_bad_value_is_an_error_that_names_the_file(text):
    with pytest.raises(VaultError, match=r"vaultpipe\.toml"):
        parse_settings(text)


def test_flags_beat_the_environment_which_beats_the_file(vault, monkeypatch):
    configure(vault, 'model = "file"'.encode("utf-16"))
    assert Vault(vault.root, model="flag").model == "flag"
    assert Vault(vault.root).model == "none"
    monkeypatch.delenv("VAULTPIPE_MODEL")
    assert Vault(vault.root).model == "file"


@pytest.mark.parametrize(
    "pattern",
    ["Projects/health", "projects/Health/", "Projects/health/**", "health", "**/scan*", "Projects/*/scan", "scan.md"],
)
def test_private_patterns_as_people_write_them(pattern):
    matches = private_matcher([pattern], Folders())
    assert matches("Projects/health/scan.md")
    assert not matches("Projects/healthy eating/soup.md")


@pytest.mark.parametrize(
    "text",
    [
        "## Focus\n\nShip it\n\n## Stuck\n\n- No\n  pressure\n- [x] Old\n\n## Next Up\n\n- None\n",
        "# FOCUS\nShip it\n#### 🚧 stuck:\n* [ ] No pressure\n* ~~Old~~\n",
        "---\na: b\n---\n**Focus:** Ship it\n\nBlocked\n-------\n### Pump\n1. No pressure\n<!-- a hint -->\n",
    ],
)
def test_state_as_people_type_it(text):
    state = parse_state(text)
    assert [item.text for item in state.open_in(FOCUS, STUCK, NEXT_UP)] == ["Ship it", "No pressure"]


@given(st.lists(st.sampled_from(["## Stuck", "---", "- [ ]", "<!--", "```", "#"]) | st.text()).map("\n".join))
def test_every_state_item_points_at_its_line(text):
    lines = text.split("\n")
    assert all(lines[item.line - 1].strip() for item in parse_state(text).items)
