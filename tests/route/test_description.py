"""A project without STATE.md is described by a note that the person already had."""

import pytest

from pipeline.interfaces.cli import project_command
from pipeline.memory.brief import brief
from pipeline.route.trials import placed_by_hand
from pipeline.vault.description import describing_file
from tests.route.replies import says
from tests.sample import STRAY, drop, folder_with, run
from tests.trees import configure, snapshot, write

ABOUT = "Learning jazz piano with Zoltana: chord voicings, the third and seventh, and playing with a bass player."
STATE = "Projects/tuesdays/STATE.md"
NAMES = ["tuesdays/Tuesdays.md", "TUESDAYS.md", "tuesdays/_tuesdays.md", "tuesdays/_About_.md", "tuesdays/index.md"]
PLACES = [f"Projects/{name}" for name in (*NAMES, "tuesdays/Readme.MD")]


@pytest.fixture
def vault(vault):
    (vault / "Projects/tuesdays").mkdir()
    return vault


@pytest.mark.parametrize("path", PLACES)
def test_the_router_the_model_and_the_agents_go_by_it(vault, server, path):
    write(vault, {path: f"# Tuesdays\n\n{ABOUT}\n"})
    server.replies = [says("tuesdays")]
    drop(vault, {"a.md": STRAY})
    run(vault)
    assert (vault / "Projects/tuesdays/a.md").exists()
    assert f"Tuesdays: {ABOUT}" in server.chats[0].system
    told = brief(vault, "tuesdays", in_hook=True)
    assert ABOUT in told and "leave the root" not in told


def test_the_router_alone_files_by_it(vault, real_embedder):
    write(vault, {PLACES[1]: ABOUT})
    drop(vault, {"a.md": STRAY})
    run(vault)
    assert folder_with(vault, "leave the root") == "Projects/tuesdays"


def test_the_first_that_says_something_wins(vault):
    write(vault, dict.fromkeys([STATE, *PLACES], ABOUT))
    for path in [STATE, *PLACES]:
        assert describing_file(vault, "tuesdays") == path
        write(vault, {path: "---\ntags: [a]\n---\n# Tuesdays\n<!-- mine -->\n## Focus\n```dataview\nLIST\n```\n"})
    assert describing_file(vault, "tuesdays") == STATE


def test_our_index_a_drop_and_a_symbolic_link_describe_nothing(vault, home):
    write(home, {"outside.md": ABOUT})
    (vault / PLACES[2]).symlink_to(home / "outside.md")
    drop(vault, {"tuesdays/README.md": ABOUT, "tuesdays/tuesdays.md": STRAY})
    run(vault)
    assert (vault / "Projects/tuesdays/README.md").exists() and (vault / "Projects/tuesdays/INDEX.md").exists()
    assert describing_file(vault, "tuesdays") == STATE


@pytest.mark.parametrize("how", ["by its word", "by a pattern", "by its origin"])
def test_a_private_one_is_shown_to_no_model_and_no_agent(vault, server, how):
    configure(vault, 'private = ["Diary", "Projects/tuesdays/_about_.md"]\n')
    text = "---\nprivate: true\n---\n" * (how == "by its word") + ABOUT
    path = "Projects/tuesdays/_about_.md" if how == "by a pattern" else "Projects/tuesdays/README.md"
    first = "Projects/Diary/README.md" if how == "by its origin" else path
    write(vault, {first: text, "Projects/Diary/other.md": "Rain."})
    run(vault)
    (vault / first).rename(vault / path)
    assert describing_file(vault, "tuesdays") == path
    assert "Zoltana" not in brief(vault, "tuesdays", in_hook=True)
    server.replies = [says("tuesdays")]
    drop(vault, {"a.md": STRAY})
    run(vault)
    assert "Zoltana" not in server.chats[-1].system + brief(vault, "tuesdays", in_hook=True)


def test_filing_is_not_tried_on_it(vault, catalog):
    write(vault, {PLACES[0]: ABOUT, "Projects/tuesdays/a.md": STRAY})
    catalog.refresh()
    assert placed_by_hand(catalog) == ["Projects/tuesdays/a.md"]


def test_writing_one_gives_notes_in_review_another_look(vault, real_embedder):
    drop(vault, {"a.md": STRAY})
    run(vault)
    assert folder_with(vault, "leave the root") == "Inbox/_needs_review"
    write(vault, {PLACES[1]: ABOUT})
    run(vault)
    assert folder_with(vault, "leave the root") == "Projects/tuesdays"


def test_project_says_how_to_start_a_state_and_overwrites_nothing(vault, cli):
    write(vault, {PLACES[0]: ABOUT})
    before = snapshot(vault)
    shown = cli("project", "Tuesdays").stdout
    assert PLACES[0] in shown and "project tuesdays --focus" in shown and snapshot(vault) == before
    assert cli("project", "Projects/tuesdays").stdout == shown
    cli("project", "tuesdays", "--focus", "Piano lessons")
    cli("project", "tuesdays", "--focus", "Something else")
    after = snapshot(vault)
    assert b"Piano lessons" in after.pop(STATE) and after == before


@pytest.mark.parametrize("answer", ["y", "n"])
def test_project_asks_in_a_terminal(vault, cli, monkeypatch, answer):
    write(vault, {PLACES[0]: ABOUT})
    monkeypatch.setattr(project_command, "has_terminal", lambda: True)
    cli("project", "tuesdays", stdin=f"{answer}\n")
    assert (vault / STATE).exists() == (answer == "y")
    assert describing_file(vault, "tuesdays") == PLACES[0]
