"""Filing with no model, and what it learns from a person."""

import json
import os
import pty
import subprocess
import sys

import pytest

from pipeline.route.mover import Mover
from pipeline.route.rules import folder_named, place_named
from pipeline.run import run_tick
from pipeline.text.frontmatter import Note
from pipeline.vault.creation import create_project
from pipeline.vault.layout import Folders, Table
from pipeline.vault.records import Dropped
from pipeline.vault.tick import Tick
from tests.sample import ON_TOPIC, STRAY, drop, folder_with, paths_with, run
from tests.trees import configure, snapshot, write

REVIEW = "Inbox/_needs_review"


def filed(vault, text=ON_TOPIC["garden"], name="a.md"):
    drop(vault, {name: text})
    run(vault)
    return vault / paths_with(vault, Note(text).body)[0]


def test_a_new_vault_files_by_state_alone(vault):
    drop(vault, {f"{number}.md": text for number, text in enumerate([*ON_TOPIC.values(), STRAY])})
    run(vault)
    assert {name: folder_with(vault, text) for name, text in ON_TOPIC.items()} == {
        "garden": "Projects/garden",
        "webshop": "Projects/webshop",
        "marathon": "Projects/marathon",
    }
    assert folder_with(vault, STRAY) == REVIEW
    note = Note(vault.read_text("Projects/garden/0.md"))
    assert note.body == ON_TOPIC["garden"]


@pytest.mark.parametrize(
    ("name", "text", "folder"),
    [
        ("a.md", "---\nProject: WebShop\n---\n", "Projects/webshop"),
        ("a.md", '---\r\nproject:\r\n  - "[[Projects/webshop/STATE]]"\r\n---\r\n', "Projects/webshop"),
        ("a.md", "---\ntags: [x, project/webshop]\n---\n", "Projects/webshop"),
        ("a.md", "---\nproject:\n  - [[webshop]]\n---\n", "Projects/webshop"),
        ("a.md", '+++\nproject = "webshop"\n+++\n', "Projects/webshop"),
        ("a.md", "#webshop/payments ", "Projects/webshop"),
        ("a.md", "#Webshop ", "Projects/webshop"),
        ("a.md", "`#webshop` ", "Projects/garden"),
        ("webshop/a.md", "", "Projects/webshop"),
        ("Invoice-1.md", "", "Resources"),
        ("a.md", "---\nsource: https://docs.example.org/a\n---\n", "Projects/marathon"),
        ("a.md", "---\nproject: ../drafts\n---\n", REVIEW),
        ("a.md", "#webshop #marathon ", "Projects/webshop"),
    ],
)
def test_an_instruction_wins(vault, name, text, folder):
    configure(
        vault, '[[rules]]\nto = "resources"\nname = "invoice*"\n[[rules]]\nto = "marathon"\nsource = "example.org"'
    )
    filed(vault, text + ON_TOPIC["garden"], name)
    assert folder_with(vault, ON_TOPIC["garden"]) == folder
    assert vault.projects() == ["garden", "marathon", "webshop"]


def test_a_name_that_is_taken_is_numbered(vault):
    write(vault, {"Projects/garden/A.md": "Mine"})
    assert filed(vault).name == "a 2.md"
    assert vault.read_text("Projects/garden/A.md") == "Mine"


@pytest.mark.parametrize(
    ("file_as", "filed_as"),
    [("a.md", "a.md"), ("sub/a.md", "sub/a.md"), ("../a.md", "a 2.md"), ("drafts/a.md", "a 2.md")],
)
def test_a_note_gets_back_the_name_that_it_was_dropped_with(vault, catalog, file_as, filed_as):
    vault.ledger.append(Dropped("Inbox/_incoming/a.md", "note", id="id", path="Inbox/a 2.md", file_as=file_as))
    where = vault.trail.notes["id"]
    assert Mover(catalog).target(where.path, "Projects/garden", where) == f"Projects/garden/{filed_as}"


@pytest.mark.parametrize("opening", ["", "---\ntitle: never closed\n\n"])
def test_a_note_that_a_person_moved_stays_and_counts_as_a_correction(vault, opening):
    file = filed(vault, opening + ON_TOPIC["garden"])
    file.rename(vault / "Projects/webshop/renamed.md")
    run(vault)
    run(vault)
    assert paths_with(vault, ON_TOPIC["garden"]) == ["Projects/webshop/renamed.md"]
    assert vault.trail.at["Projects/webshop/renamed.md"].by == "correction"


@pytest.mark.parametrize("back", ["Inbox/a.md", "Inbox/_incoming/a.md", "Inbox/_incoming/sorted/renamed.md"])
def test_a_note_put_back_is_not_sent_where_it_was_taken_from(vault, back):
    os.renames(filed(vault), vault / back)
    run(vault)
    (path,) = paths_with(vault, ON_TOPIC["garden"])
    assert path.startswith(REVIEW)
    assert "took it from" in vault.trail.at[path].placement.reason


def test_a_note_put_back_in_its_projects_drop_folder_returns(vault):
    os.renames(filed(vault), vault / "Inbox/_incoming/garden/a.md")
    run(vault)
    assert folder_with(vault, ON_TOPIC["garden"]) == "Projects/garden"


def test_a_persons_own_note_moved_to_the_inbox_is_archived_and_keeps_its_encoding(vault):
    original = (ON_TOPIC["garden"] + "\nMore soon.").encode("utf-16")
    write(vault, {"Projects/webshop/a.md": original})
    run(vault)
    (vault / "Projects/webshop/a.md").rename(vault / "Inbox/a.md")
    run(vault)
    assert original in snapshot(vault / "Inbox/_archive").values()
    assert (vault / "Projects/garden/a.md").read_bytes().endswith(original[2:])
    assert Note(vault.read_text("Projects/garden/a.md")).get("summary").startswith("Planted tomatoes")


@pytest.mark.parametrize(
    ("typed", "project"), [("c", "C"), ("c++", "C++"), ("C#", "C#"), ("#my-blog", "My Blog 🌱"), ("[a|b]", "[a|b]")]
)
def test_projects_with_odd_names_are_told_apart(typed, project):
    assert (
        place_named(Folders(Table(["Projects"])), typed, ["C", "C#", "C++", "My Blog 🌱", "[a|b]"])
        == f"Projects/{project}"
    )
    assert place_named(Folders(Table(["Projects"])), typed, ["C++"]) == ("Projects/C++" if typed == "c++" else None)


def test_a_deleted_note_can_be_dropped_again(vault):
    filed(vault).unlink()
    run(vault)
    assert filed(vault) == vault / "Projects/garden/a.md"


def test_renaming_or_archiving_a_project_needs_no_step(vault):
    filed(vault)
    (vault / "Projects/garden").rename(vault / "Projects/allotment")
    (vault / "Projects/marathon").rename(vault / "Projects/_marathon")
    assert filed(vault, ON_TOPIC["garden"] + " Beans too.", "b.md").parent.name == "allotment"
    assert filed(vault, ON_TOPIC["marathon"], "c.md").parent == vault / REVIEW
    assert vault.trail.at["Projects/allotment/a.md"].by == "learned"
    assert "Projects/garden" not in vault.read_text("Projects/allotment/INDEX.md") + vault.read_text("INDEX.md")


def test_a_new_project_files_what_waited_for_it(vault):
    filed(vault, STRAY)
    create_project(vault, "jazz piano", "Jazz piano: chords, voicings with the third and seventh, playing with a bass.")
    run(vault)
    assert folder_with(vault, STRAY) == "Projects/jazz piano"


def test_a_project_brought_back_from_the_archive_files_what_waited_for_it(vault):
    (vault / "Projects/garden").rename(vault / "Projects/_garden")
    assert filed(vault).parent == vault / REVIEW
    (vault / "Projects/_garden").rename(vault / "Projects/garden")
    run(vault)
    assert folder_with(vault, ON_TOPIC["garden"]) == "Projects/garden"


def test_a_tick_whose_time_runs_out_while_it_learns_still_files(vault):
    def use_up_the_time(label, _done, _total):
        if label.startswith("Learning"):
            tick.deadline = 0

    drop(vault, {"a.md": ON_TOPIC["garden"]})
    tick = Tick(settle=0, on_progress=use_up_the_time)
    run_tick(vault, tick)
    assert folder_with(vault, ON_TOPIC["garden"]) == "Projects/garden"


def test_a_note_that_a_person_put_in_review_is_left_there(vault):
    filed(vault).rename(vault / "Inbox/a.md")
    (vault / REVIEW).mkdir()
    (vault / "Inbox/a.md").rename(vault / REVIEW / "a.md")
    run(vault)
    create_project(vault, "other", "Something else")
    run(vault)
    assert folder_with(vault, ON_TOPIC["garden"]) == REVIEW


def test_adding_an_instruction_settles_a_note_in_review_once_typing_stops(vault):
    file = filed(vault, STRAY)
    file.write_text(file.read_text().replace("---\n", "---\nproject: garden\n", 1))
    run(vault, settle=None)
    assert folder_with(vault, STRAY) == REVIEW
    os.utime(file, (1e9, 1e9))
    run(vault, settle=None)
    assert folder_with(vault, STRAY) == "Projects/garden"


def test_a_note_stays_private_when_it_leaves_a_private_folder(vault):
    configure(vault, 'private = ["_needs_review"]')
    filed(vault, "---\nproject: jazz\n---\n" + STRAY)
    create_project(vault, "jazz")
    run(vault)
    assert Note(vault.read_text("Projects/jazz/a.md")).private


def test_attachments_move_with_their_note_even_past_a_clash(vault):
    write(vault, {"Projects/garden/bed.png": b"\x89PNG\0 theirs"})
    drop(vault, {"bed.png": b"\x89PNG\0 mine"})
    file = filed(vault, ON_TOPIC["garden"] + "\n![](bed.png)\n")
    assert (file.parent / "bed.png").read_bytes() == b"\x89PNG\0 mine"
    assert (vault / "Projects/garden/bed.png").read_bytes() == b"\x89PNG\0 theirs"


def test_review_move_and_why_from_the_command_line(vault, cli):
    filed(vault, STRAY, "Voicings.md")
    (doubt,) = json.loads(cli("review", "--json").stdout)["notes"]
    assert doubt["path"] == f"{REVIEW}/Voicings.md"
    assert " like " in doubt["reason"]
    assert doubt["candidates"]
    before = snapshot(vault)
    for note, destination in (
        ("voicings", "nowhere"),
        ("voicings", "garden/../.."),
        ("Projects/garden/STATE.md", "ideas"),
    ):
        cli("move", note, destination, code=1)
    assert snapshot(vault) == before
    cli("move", "voicings", "Garden")
    assert "Voicings" in vault.read_text("Projects/garden/INDEX.md")
    story = cli("why", "Voicings.md").stdout
    assert doubt["reason"] in story
    assert "you moved it here" in story
    assert "Nothing needs review" in cli("review").stdout


def test_moving_a_note_to_where_it_is_confirms_the_guess(vault, cli):
    filed(vault, f"# Planting day\n{ON_TOPIC['garden']}")
    assert "stays" in cli("move", "planting day", "garden").stdout
    assert json.loads(cli("why", "[[a]]", "--json").stdout)["by"] == "person"


def test_a_project_does_not_hide_the_general_folder_of_its_name(vault):
    create_project(vault, "ideas")
    assert [folder_named(vault, typed, vault.projects()) for typed in ("Ideas", "ideas")] == ["Ideas", "Projects/ideas"]


def test_a_credential_in_a_file_name_is_not_repeated(vault, cli):
    token = "ghp_" + "aB3dE5fG7hJ9" * 3
    write(vault, {f"Projects/garden/{token}.md": "Beans"})
    drop(vault, {f"key {token}.md": STRAY})
    shown = cli("run", "--settle", "0", "--json").stdout + cli("review").stdout + cli("why", token).stdout
    assert token not in shown + vault.read_text("Projects/garden/INDEX.md")


def test_review_takes_one_key_a_note(vault):
    filed(vault, STRAY)
    keyboard, terminal = pty.openpty()
    with subprocess.Popen([sys.executable, "-m", "pipeline", "review"], stdin=terminal, stdout=terminal) as process:
        screen = b""
        while b"[q]uit" not in screen:
            screen += os.read(keyboard, 1024)
        while process.poll() is None:
            os.write(keyboard, b"i")
            try:
                process.wait(0.2)
            except subprocess.TimeoutExpired:
                continue
    assert folder_with(vault, STRAY) == "Ideas"


def test_a_note_that_we_named_goes_by_its_words(vault, cli):
    filed(vault, "Call the dentist", "Untitled.md")
    assert "call-the-dentist.md" in cli("why", "dentist").stdout
    assert "Ideas/" in cli("move", "call the dentist", "ideas").stdout
    assert "|Call the dentist]]" in vault.read_text("Ideas/INDEX.md")
