import os
import shutil

import pytest

from pipeline.text.frontmatter import Note
from pipeline.vault import layout
from tests.servers.youtube import Upload
from tests.trees import configure, snapshot, write


@pytest.fixture
def memos(desk, home):
    configure(desk.vault, 'private = ["Memos/diary"]\n[inbox]\nexternal = ["~/Memos"]')
    (home / "Memos").mkdir()
    return home / "Memos"


def test_files_are_taken_once_and_never_changed(desk, memos):
    tree = {"a.md": "![[x.png]]", "x.png": "picture", "diary/b.txt": "Dear diary", "other.dwg": "CAD", "bad.json": "{"}
    write(memos, tree)
    outside = snapshot(memos)
    desk.run()
    assert (sorted(desk.outcomes), desk.inbox["x.png"]) == (["note"] * 3, b"picture")
    assert [note.private for note in desk.notes.values()] == [False, True, False]
    (desk.vault / "Inbox/a.md").unlink()
    desk.run()
    before = snapshot(desk.vault)
    os.utime(memos / "a.md")
    shutil.rmtree(desk.vault.local.cache)
    assert desk.run().events == desk.run().events == []
    assert (snapshot(desk.vault), snapshot(memos)) == (before, outside)


def test_a_changed_file_updates_its_note_until_the_person_edits_that(desk, memos):
    write(memos, {"a.md": "One"})
    desk.run()
    first = desk.note
    write(desk.vault, {"Ideas/moved.md": first.with_fields({"summary": "Added by filing"})})
    (desk.vault / "Inbox/a.md").unlink()
    for text in ("Two", "One", "Three"):
        write(memos, {"a.md": text})
        desk.run()
        updated = Note(desk.vault.read_text("Ideas/moved.md"))
        assert (updated.id, updated.body, updated.get("summary")) == (first.id, text, text)
    write(desk.vault, {"Ideas/moved.md": first.text + " and mine"})
    write(memos, {"a.md": "Four"})
    desk.run()
    desk.run()
    assert desk.vault.read_text("Ideas/moved.md") == first.text + " and mine"
    assert (desk.outcomes, desk.note.body) == (["note", "updated", "updated", "updated", "note"], "Four")


def test_a_note_that_came_from_elsewhere_is_never_overwritten(desk, memos):
    desk.run({"a.md": "Same"})
    for text in ("Same", "Different"):
        write(memos, {"a.md": text})
        desk.run()
    assert {name: note.body for name, note in desk.notes.items()} == {"a 2.md": "Different", "a.md": "Same"}


def test_a_list_of_links_is_tried_until_each_is_settled(desk, memos, youtube):
    youtube.uploads = {"a" * 11: Upload(playability={"status": "UNPLAYABLE"}), "b" * 11: Upload(title="Other")}
    write(memos, {"links.txt": f"youtu.be/{'a' * 11}\nyoutu.be/{'b' * 11}"})
    desk.run()
    youtube.uploads["a" * 11] = Upload()
    desk.run(later=10)
    assert desk.run(later=10).events == []
    assert desk.outcomes == ["retry", "note", "note"]


def test_a_missing_folder_is_reported_and_the_vault_is_never_its_own_source(desk, tmp_path):
    configure(
        desk.vault, f'[inbox]\nexternal = ["{tmp_path}/gone", "{desk.vault / layout.CONTEXT}", "{tmp_path}/vault/.."]'
    )
    tick = desk.run()
    assert (len(tick.problems), [record.name for record in desk.records]) == (2, [])


def test_a_renamed_file_goes_on_updating_its_note_but_a_copy_makes_its_own(desk, memos):
    write(memos, {"a.md": "One"})
    desk.run()
    (memos / "a.md").unlink()
    for tree in ({"sub/b.md": "One"}, {"sub/b.md": "Two"}, {"copy.md": "Two"}, {"copy.md": "Three"}):
        write(memos, tree)
        desk.run()
    assert {name: note.body for name, note in desk.notes.items()} == {"a.md": "Two", "copy.md": "Three"}
