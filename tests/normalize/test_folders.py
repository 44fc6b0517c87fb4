"""What the notes of a dropped folder keep of their paths."""

import pytest

from tests.trees import write


def filed_as(desk):
    return sorted(record.file_as or record.path.removeprefix("Inbox/") for record in desk.records)


@pytest.mark.parametrize(
    ("in_a", "in_b", "paths"),
    [
        ("[[b]] [[elsewhere/b]]", "", ["a.md", "b.md"]),
        ("[[sub/b]]", "", ["a.md", "sub/b.md"]),
        ("[[Sub/B#Part|label]]", "", ["a.md", "sub/b.md"]),
        ("[b](./sub/b.md)", "", ["a.md", "sub/b.md"]),
        ("", "[up](../a.md)", ["a.md", "sub/b.md"]),
        ("[[trip/sub/b]]", "", ["trip/a.md", "trip/sub/b.md"]),
    ],
)
def test_notes_keep_the_folders_that_links_between_them_spell_out(desk, in_a, in_b, paths):
    desk.run({"trip/a.md": f"A {in_a}", "trip/sub/b.md": f"B {in_b}"})
    assert filed_as(desk) == paths
    assert [note.body for note in desk.notes.values()] == [f"A {in_a}", f"B {in_b}"]


@pytest.mark.parametrize("folder", ["drafts", "Prompts", "x/_archive"])
def test_a_link_cannot_put_a_note_in_a_reserved_folder(desk, folder):
    desk.run({"trip/a.md": f"[[{folder}/b]]", f"trip/{folder}/b.md": "B"})
    assert filed_as(desk) == ["a.md", "b.md"]


def test_a_projects_drop_folder_is_not_made_again_inside_the_project(desk):
    write(desk.vault, {"Projects/garden/STATE.md": ""})
    desk.run({"garden/a.md": "[[garden/sub/b]]", "garden/sub/b.md": "B"})
    assert filed_as(desk) == ["a.md", "sub/b.md"]


def test_notes_that_shared_a_name_only_in_the_inbox_are_to_be_filed_under_it(desk):
    desk.run({"garden/plan.md": "Dig", "bread/plan.md": "Knead"})
    assert (list(desk.notes), filed_as(desk)) == (["plan 2.md", "plan.md"], ["plan.md", "plan.md"])


def test_names_and_links_hold_once_the_notes_are_filed(desk, cli):
    write(desk.vault, {"Projects/garden/STATE.md": "", "Projects/bread/STATE.md": ""})
    drops = {"garden/trip/a.md": "[b](sub/b.md)", "garden/trip/sub/b.md": "![](x.png)", "garden/trip/sub/x.png": "x"}
    write(desk.vault / "Inbox/_incoming", {**drops, "garden/plan.md": "Dig", "bread/plan.md": "Knead"})
    cli("normalize", "--settle", 0)
    cli("route")
    assert {"a.md", "sub/b.md", "sub/x.png", "plan.md"} < desk.files("Projects/garden").keys()
    assert "plan.md" in desk.files("Projects/bread")
