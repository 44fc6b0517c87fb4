"""Naming a note to a command, and going through review."""

import json
import unicodedata

import pytest

from pipeline.interfaces.cli import common, review_commands
from pipeline.route.explain import find_note
from pipeline.vault.boundary import Boundary, NoBoundary
from pipeline.vault.creation import create_project
from pipeline.vault.errors import VaultError
from tests.sample import add_projects, folder_with, paths_with, run
from tests.trees import snapshot, write

REVIEW = "Inbox/_needs_review"
KEY = "ghp_" + "aB3dE5fG7hJ9" * 3
NOTES = {
    "Ideas/Jazz voicings.md": "Leave the root to the bass player. See [[Lost chord]] and old/plan.md.",
    "Ideas/Tax return.md": f"Due in spring, says the Café owner. The party is later. {KEY}",
    "Ideas/Bass strings.md": "Return the flatwound ones in spring.",
    "Resources/n1.md": "明日の会議は十時からです。The voicings are hard. Ask about the tax.",
    "Resources/Diary of voices.md": "---\nprivate: true\n---\nThe flatwound clinic, in spring.",
    f"{REVIEW}/memo.md": "Buy strings.",
}


@pytest.fixture
def notes(vault):
    write(add_projects(vault), NOTES)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("jazz voic", "Jazz voicings"),
        ("VOICINGS", "Jazz voicings"),
        ("the bass player", "Jazz voicings"),
        ("cafe owner", "Tax return"),
        ("flatwound", "Bass strings"),
        ("会議", "n1"),
        *((weak, None) for weak in ("arty", "flatw", "due", "player bass", "Lost chord", "old/plan.md", "?!", "")),
        *((hidden, None) for hidden in ("clinic", "diary", KEY)),
    ],
)
def test_a_part_names_a_note_unless_it_is_weak(notes, catalog, typed, name):
    found = find_note(catalog, Boundary(catalog), typed)
    assert (found and found.rpartition("/")[2]) == (name and f"{name}.md")


def test_several_matches_are_listed_and_private_ones_only_for_the_owner(notes, catalog):
    def listed(boundary, typed):
        with pytest.raises(VaultError, match="could be any") as error:
            find_note(catalog, boundary, typed)
        return [line.strip().partition(".md")[0] for line in str(error.value).splitlines()[1:]]

    assert listed(Boundary(catalog), "in spring") == ["Ideas/Bass strings", "Ideas/Tax return"]
    assert listed(NoBoundary(catalog), "flatwound") == ["Ideas/Bass strings", "Resources/Diary of voices"]
    assert listed(Boundary(catalog), "strings") == ["Ideas/Bass strings", f"{REVIEW}/memo"]


def test_move_takes_several_notes_or_none_and_can_be_undone(notes, vault, cli):
    run(vault)
    before = snapshot(vault)
    for unclear in ("in spring", "nothing like it"):
        cli("move", "jazz", unclear, "garden", code=1)
    assert snapshot(vault) == before
    moved = cli("move", "jazz", "flatwound", "Jazz voicings", "garden").stdout
    assert moved == "Moved to Projects/garden/Jazz voicings.md\nMoved to Projects/garden/Bass strings.md\n"
    cli("undo")
    assert (folder_with(vault, "Leave the root"), folder_with(vault, "flatwound ones")) == ("Projects/garden", "Ideas")
    assert json.loads(cli("why", "cafe owner", "--json").stdout)["path"] == "Ideas/Tax return.md"


def test_words_without_their_quotes_move_one_note(notes, cli):
    assert cli("move", "bass", "player", "garden").stdout == "Moved to Projects/garden/Jazz voicings.md\n"


@pytest.fixture
def review(vault, cli, monkeypatch):
    write(add_projects(vault), {f"{REVIEW}/a.md": "Alpha is first.", f"{REVIEW}/b.md": "Beta is second."})
    for module in (common, review_commands):
        monkeypatch.setattr(module, "has_terminal", lambda: True)
    return lambda keys: cli("review", stdin=keys).stdout


@pytest.mark.parametrize(
    ("keys", "alpha", "beta"),
    [
        ("2i", "Projects/marathon", "Ideas"),
        ("b1bq", REVIEW, REVIEW),
        ("dbrs", "Resources", REVIEW),
        ("sb3d", "Projects/webshop", None),
        ("pnowhere\np\npgarden\np2\n", "Projects/garden", "Projects/marathon"),
    ],
)
def test_keys_move_discard_and_go_back(review, vault, keys, alpha, beta):
    assert "[1] garden  [2] marathon  [3] webshop" in review(keys)
    assert paths_with(vault, "Alpha is") == [f"{alpha}/a.md"]
    assert paths_with(vault, "Beta is") == ([f"{beta}/b.md"] if beta else [])


def test_undo_brings_back_what_review_discarded(review, vault, cli):
    review("dq")
    cli("undo")
    assert vault.read_text(f"{REVIEW}/a.md") == "Alpha is first."


def test_review_fits_80_columns_and_lists_every_project(review, vault):
    for number in range(12):
        create_project(vault, f"z{number:02} " + "很长的名字" * (number % 4))
    write(vault, {f"{REVIEW}/0{'会议记录' * 15}.md": "明天的会议从十点开始，" * 30 + "x" * 200})
    shown = review("p15\nq").replace("(Enter goes back):", "\n")
    assert "[15] z11" in shown
    assert folder_with(vault, "明天").startswith("Projects/z11")
    widths = [sum(1 + (unicodedata.east_asian_width(sign) in "WF") for sign in line) for line in shown.splitlines()]
    assert 70 < max(widths) <= 80
