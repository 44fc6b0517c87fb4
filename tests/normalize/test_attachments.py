import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.text.links import links_in, retarget
from pipeline.vault.layout import Folders
from tests.normalize.samples import PRUNING, pdf
from tests.trees import write


@pytest.mark.parametrize(
    ("link", "dropped", "placed"),
    [
        ("![[tree.png|300]]", "tree.png", "tree.png"),
        ("![[Tree.PNG]]", "pictures/tree.png", "Tree.PNG"),
        ("| ![[tree.png\\|30]] |", "tree.png", "tree.png"),
        ('![a](./assets/tree.png "A tree")', "assets/tree.png", "assets/tree.png"),
        ("![](Page%20a1/tree%20(1).png)", "Page a1/tree (1).png", "Page a1/tree (1).png"),
        ("![](<my tree.png>)", "my tree.png", "my tree.png"),
        ("![[caf\u00e9.png]]", "cafe\u0301.png", "caf\u00e9.png"),
        ('<img width="3" src="tree.png">', "tree.png", "tree.png"),
        ("![a][t]\n\n[t]: tree.png", "tree.png", "tree.png"),
        ("[[guide.pdf#page=2]]", "guide.pdf", "guide.pdf"),
        ("![](images\\my_tree.png)", "images/my_tree.png", "images/my_tree.png"),
        ("![](tree.png?raw=true)", "tree.png", "tree.png"),
        ("![](tree.png 'A tree')", "tree.png", "tree.png"),
        ("![](tree.png =300x)", "tree.png", "tree.png"),
        ("[list](data.json)", "data.json", "data.json"),
    ],
)
def test_a_file_that_a_note_refers_to_lies_where_the_link_expects(desk, link, dropped, placed):
    desk.run({"a.md": f"See {link}", dropped: b"picture"})
    assert (desk.note.body, desk.inbox[placed], desk.waiting) == (f"See {link}", b"picture", {})
    assert [record.attachments for record in desk.records] == [[placed]]
    assert b"picture" in desk.originals
    desk.run()
    assert (len(desk.inbox), len(desk.records)) == (2, 1)


def test_two_notes_share_a_picture(desk):
    desk.run({"f/a.md": "A ![[x.png]]", "f/sub/b.md": "B ![[x.png]]", "f/media/x.png": "picture"})
    assert (list(desk.inbox), desk.waiting) == (["a.md", "b.md", "x.png"], {})
    assert [record.attachments for record in desk.records] == [["x.png"], ["x.png"]]


def test_different_pictures_of_one_name_each_stay_with_their_note(desk):
    drops = {"1/a.md": "![](x.png)", "1/x.png": "first", "2/b.md": "![](x.png)", "2/x.png": "second"}
    desk.run(drops)
    desk.run(drops)
    shown = {name: desk.inbox[links_in(note.body)[0].target] for name, note in desk.notes.items()}
    assert (shown, len(desk.inbox), desk.waiting) == ({"a.md": b"first", "b.md": b"second"}, 4, {})


@pytest.mark.parametrize("path", ["../media/x.png", "drafts/x.png", "_archive/x.png"])
def test_a_link_whose_path_cannot_be_kept_is_repaired(desk, path):
    desk.run({"f/notes/a.md": f"See ![]({path}) here", os.path.normpath(f"f/notes/{path}"): "picture"})
    assert (desk.note.body, desk.inbox["x.png"]) == ("See ![](x.png) here", b"picture")


def test_a_link_reaches_nothing_that_was_not_dropped_with_it(desk, tmp_path):
    write(tmp_path, {"key.pem": "secret"})
    text = f"![](../../../../key.pem) ![]({tmp_path}/key.pem) [s](../../../vaultpipe.toml) ![[x.png]]"
    desk.run({"mine/a.md": text, "theirs/b.md": "![[x.png]]", "theirs/x.png": "picture"})
    assert desk.notes["a.md"].body == text
    assert {record.path: record.attachments for record in desk.records} == {
        "Inbox/a.md": [],
        "Inbox/b.md": ["x.png"],
    }


def test_a_note_and_its_picture_wait_for_each_other(desk, monkeypatch):
    for changing in ("a.md", "x.png"):
        write(desk.vault / Folders().incoming, {"a.md": "![[x.png]]", "x.png": "picture"})
        monkeypatch.setattr(
            "time.sleep", lambda _, name=changing: write(desk.vault / Folders().incoming, {name: "![[x.png]] "})
        )
        desk.run(settle=None)
        assert (list(desk.waiting), desk.records) == (["a.md", "x.png"], [])


def test_a_picture_that_arrives_after_its_note_follows_it(desk):
    desk.run({"a.md": "![](assets/x.png)"})
    write(desk.vault, {"Ideas/a.md": desk.note.text})
    (desk.vault / "Inbox/a.md").unlink()
    desk.run({"assets/x.png": "picture"}, later=10)
    assert (desk.files("Ideas")["assets/x.png"], desk.waiting) == (b"picture", {})


@pytest.mark.parametrize(("minutes", "claimed"), [(10, True), (25 * 60, False)])
def test_a_note_that_arrives_soon_after_its_picture_takes_the_place_of_the_pictures_note(desk, minutes, claimed):
    desk.run({"assets/x.png": "picture"})
    desk.run({"a.md": "![](assets/x.png)"}, later=minutes)
    assert ("assets/x.png" in desk.inbox, "x.png" in desk.inbox, len(desk.notes)) == (claimed, not claimed, 2 - claimed)


def test_of_two_early_pictures_with_one_name_neither_is_guessed_at(desk):
    desk.run({"1/x.png": "first", "2/x.png": "second"})
    desk.run({"a.md": "![](x.png)"})
    assert (len(desk.notes), desk.records[-1].attachments) == (3, [])


def test_a_cover_named_in_the_front_matter_is_an_attachment(desk):
    desk.run({"a.md": "---\r\ncover: img/x.png\r\n---\r\nText", "img/x.png": "picture"})
    assert list(desk.inbox) == ["a.md", "img/x.png"]


def test_a_picture_pasted_into_a_typed_note_stays_beside_it(desk):
    write(desk.vault, {"Inbox/a.md": "![[x.png]]", "Inbox/x.png": "picture", "Inbox/stray.png": "other"})
    desk.run()
    assert (list(desk.inbox)[1:], len(desk.notes)) == (["a.md", "stray.png", "x.png"], 2)
    assert desk.records[0].attachments == ["x.png"]


def test_an_editors_attachment_folder_in_the_inbox_is_not_a_drop(desk):
    write(desk.vault, {"Inbox/a.md": "![](media/x.png)", "Inbox/media/x.png": "picture", "Inbox/media/y.pdf": "other"})
    desk.run()
    assert (list(desk.inbox), desk.records[0].attachments) == (
        ["a.md", "media/x.png", "media/y.pdf"],
        ["media/x.png"],
    )
    assert desk.run(settle=None).events == []


@pytest.mark.parametrize("transcript", ["Walk.txt", "Walk.m4a.txt", "walk.en.txt"])
def test_a_recording_stays_attached_to_its_transcript(desk, transcript):
    desk.run({transcript: PRUNING, "Walk.m4a": "sound"})
    assert (desk.inbox["Walk.m4a"], desk.outcomes, desk.waiting) == (b"sound", ["note"], {})
    assert "![[Walk.m4a]]" in desk.note.body


@pytest.mark.parametrize("other", [{"Walk.md": PRUNING}, {"Walk.tsv": "a\tb\n1\t2\n"}, {"Walk.json": "{}"}])
@pytest.mark.parametrize("order", ["together", "before", "after"])
def test_only_a_transcript_claims_a_recording(desk, other, order):
    sound = {"Walk.m4a": "sound"}
    for drops in {"together": [other | sound], "before": [other, sound], "after": [sound, other]}[order]:
        desk.run(drops)
    assert (desk.outcomes, len(desk.notes), desk.waiting) == (["note", "note"], 2, {})
    assert [record.name for record in desk.records if "Walk.m4a" in record.attachments] == ["Inbox/_incoming/Walk.m4a"]


def test_a_transcript_made_days_later_takes_its_recording(desk):
    desk.run({"Walk.m4a": "sound", "Other.m4a": "other"})
    desk.run({"Walk.txt": PRUNING}, later=3 * 24 * 60)
    assert (desk.inbox["Walk.m4a"], len(desk.notes)) == (b"sound", 2)
    assert [PRUNING in note.body for note in desk.notes.values() if "![[Walk.m4a]]" in note.body] == [True]


def test_a_recording_that_syncs_after_its_transcript_follows_it(desk):
    desk.run({"Walk.en.txt": PRUNING})
    digest = desk.note.digest
    desk.run({"Walk.m4a": "sound"}, later=10)
    assert (desk.inbox["Walk.m4a"], desk.note.get("vp_recording")) == (b"sound", "[[Walk.m4a]]")
    desk.run({"Walk.m4a": "another walk"}, later=10)
    assert desk.outcomes == ["note", "attached", "note"]
    assert digest in [note.digest for note in desk.notes.values()]


@pytest.mark.parametrize("folder", [Folders().incoming, Folders().inbox])
def test_a_pdf_stays_attached_to_its_text(desk, folder):
    data = pdf(["Prune apple trees in winter."])
    for _ in range(2):
        write(desk.vault / folder, {"Guide.pdf": data})
        desk.run()
        assert (desk.inbox["Guide.pdf"], len(desk.inbox), desk.waiting) == (data, 2, {})
    assert desk.note.body == "# Guide\n\n![[Guide.pdf]]\n\nPrune apple trees in winter.\n"
    assert desk.records[0].attachments == ["Guide.pdf"]


def test_attachments_reach_the_project_through_the_installed_command(desk, cli):
    write(desk.vault, {"Projects/garden/STATE.md": ""})
    write(desk.vault / Folders().incoming, {"garden/a.md": "![](assets/x.png)", "garden/assets/x.png": "picture"})
    cli("normalize", "--settle", 0)
    cli("route")
    assert (desk.files("Projects/garden")["assets/x.png"], desk.inbox, desk.waiting) == (b"picture", {}, {})


@given(st.lists(st.sampled_from([*'[]()!<>|# \n"\\', "[[", "]]", "](", "a.png", "%20", "<img src='"])).map("".join))
def test_retargeting_changes_only_the_references(text):
    references = links_in(text)
    changed = retarget(text, dict.fromkeys(references, "NEW"))
    for reference in references:
        changed = changed.replace("NEW", text[reference.start : reference.end], 1)
    assert changed == text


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


@pytest.mark.parametrize("link", ["![[x.png]]", "![](img/x.png)", "![](moved/X.png)"])
def test_of_several_namesakes_a_note_takes_the_one_in_its_own_part_of_a_folder(desk, link):
    days = ("monday", "tuesday")
    notes = {f"trip/{day}/notes/{day}.md": f"{day} {link}" for day in days}
    desk.run({**notes, **{f"trip/{day}/img/x.png": day for day in days}})
    shown = {name: desk.inbox[links_in(note.body)[0].target] for name, note in desk.notes.items()}
    assert (shown, desk.waiting) == ({"monday.md": b"monday", "tuesday.md": b"tuesday"}, {})
