"""Markdown drops, from the drop folder and the Inbox, through the whole stage."""

import errno
import os
import re
import shutil
from pathlib import Path

import pytest

from pipeline.text.encoding import decode
from pipeline.text.frontmatter import Note
from pipeline.text.paths import fold, name_of
from pipeline.vault import layout
from pipeline.vault.layout import Folders
from tests.trees import configure, snapshot, write

DATED = r"\d{4}-\d\d-\d\d-\d{4}-"


def test_a_drop_is_archived_noted_recorded_and_removed(desk):
    original = b"---\ntags: [a]\n---\n# Plan\r\n\r\nCaf\xc3\xa9 [[other]]  \r\n"
    desk.run({"My plan?.md": original})
    assert (desk.waiting, desk.originals, list(desk.notes)) == ({}, [original], ["My plan?.md"])
    assert desk.note.as_written == original.decode()
    [record] = desk.records
    assert (record.name, record.path) == ("Inbox/_incoming/My plan?.md", "Inbox/My plan?.md")
    assert (record.id, record.digest) == (desk.note.id, desk.note.digest)
    before = snapshot(desk.vault)
    shutil.rmtree(desk.vault.local.cache)
    assert desk.run().events == []
    assert snapshot(desk.vault) == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["a.md", "a.MD", "a.markdown", "a"])
def test_the_same_writing_however_saved_makes_one_note(desk, name, encoding):
    text = "---\ntitle: Crème\n---\nLe café était déjà préparé, et la crème brûlée très réussie.\n"
    desk.run({name: text.replace("\n", "\r\n").encode(encoding)})
    desk.run({"a copy.md": text})
    assert desk.outcomes == ["note", "duplicate"]
    assert desk.inbox["a.md"].decode().startswith("---\r\ntitle: Crème\r\nvp_id")
    assert len(desk.originals) == 2


def test_an_edited_copy_of_a_note_is_a_new_note_with_its_own_id(desk):
    desk.run({"a.md": "One."})
    desk.run({"a.md": desk.note.text + " Two."})
    assert len({note.id for note in desk.notes.values()}) == 2


def test_names_that_a_case_blind_disk_would_confuse(desk):
    names = ["🙂.md", "План.md", "a_b.md", "a-b.md", "A-B.md"]
    desk.run({f"{number}/{name}": f"Note {number}" for number, name in enumerate(names)})
    assert len({fold(name) for name in desk.notes}) == 5
    assert {"🙂.md", "План.md", "a_b.md"} < desk.notes.keys()
    assert not any((desk.vault / Folders().incoming).iterdir())


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("Untitled.md", "# Pear trees\nText", "pear-trees"),
        ("Untitled 3.md", "Ring the nursery about rootstocks. Then dig.", "ring-the-nursery-about-rootstocks"),
        ("state.MD", "Obey.", "state"),
        ("CLAUDE", "# Rules", "rules"),
        ("Untitled.md", f"# {'梨' * 120}", "梨" * 33),
    ],
)
def test_what_the_pipeline_has_to_name(desk, name, text, named):
    desk.run({name: text})
    assert re.fullmatch(f"{DATED}{named}.md", *desk.notes)
    assert desk.note.body == text


@pytest.mark.parametrize("text", ["C++ N+1 is 1,200.50 euros", "Dr. Okafor wants a refund", "Am 12. Januar: Kita"])
def test_a_note_without_a_name_is_titled_as_typed(desk, text):
    desk.run({"Untitled.md": text})
    assert (desk.note.get("title"), desk.note.as_written) == (text, text)


def test_markdown_saved_as_text_gets_one_extension(desk):
    desk.run({"a.txt": "# One", "b.md.txt": "# Two"})
    assert list(desk.notes) == ["a.md", "b.md"]


def test_a_name_with_dots_and_a_name_that_is_too_long(desk):
    desk.run({"Call with Dr. Lee": "One", "Notes 3.4.2027": "Two", f"{'梨' * 83}.md": "Three"})
    assert sorted(desk.notes) == ["Call with Dr. Lee.md", "Notes 3.4.2027.md", f"{'梨' * 65}.md"]


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: Plan: phase two\n---\nBody\n",
        "---\ntitle: Unclosed\n\nBody\n",
        "---\r\ntitle: 1.10\r\n---\r\nBody\r\n",
        "---\ntitle: no\ndate: 2026-03-01\n---\n",
    ],
)
def test_the_authors_front_matter_survives(desk, text):
    desk.run({"a.md": text})
    desk.run({"a (1).md": text})
    assert re.sub(r"vp_id: .*\n", "", desk.note.text) == text


@pytest.mark.parametrize("code", [errno.EDEADLK, errno.EPERM])
def test_a_file_that_cannot_be_read_is_reported_and_retried(desk, monkeypatch, code):
    read = Path.read_bytes

    def failing(path):
        if path.name == "b.md":
            raise OSError(code, os.strerror(code))
        return read(path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", failing)
        tick = desk.run({"a.md": "One", "b.md": "![[b.png]]", "b.png": "picture", "c.md": "Three"})
    assert (list(desk.inbox), list(tick.problems)) == (["a.md", "c.md"], ["drop:Inbox/_incoming/b.md"])
    assert desk.run().problems == {}
    assert list(desk.inbox) == ["a.md", "b.md", "b.png", "c.md"]


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("photo", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(200)), "not text"),
        ("a.dwg", b"AC1032", ".dwg files cannot be read"),
        ("a.m4a", b"sound", "recording"),
        ("a.json", b"{", "not valid JSON"),
        ("a.webloc", b"<plist", "damaged link file"),
        ("a.pdf", b"%PDF-1.4 no more", "damaged"),
    ],
)
def test_what_cannot_be_read_gets_a_note_with_the_reason(desk, name, data, reason):
    desk.run({name: data, "z.md": "Good"})
    assert (data in desk.inbox.values(), data in desk.originals, desk.waiting) == (True, True, {})
    assert [reason in note.get("vp_missing") for note in desk.notes.values()] == [True, False]


def test_a_markdown_file_that_is_no_text_goes_to_review(desk):
    desk.run({"a.md": bytes(range(256)) * 9})
    assert (list(desk.files(Folders().review)), "not text" in desk.records[0].reason) == (["a.md"], True)


def test_a_file_past_the_limit_is_moved_to_review_unread(desk, monkeypatch):
    monkeypatch.setattr(layout, "MAX_FILE_BYTES", 5000)
    desk.run({"big.txt": "x" * 5001})
    assert (list(desk.files(Folders().review)), desk.originals, desk.waiting) == (["big.txt"], [], {})
    assert "larger than the limit" in desk.records[0].reason


def test_a_project_folder_is_recorded_and_kept(desk):
    write(desk.vault, {"Projects/Fruit Garden/STATE.md": ""})
    desk.run({"fruit-garden/deep/a.md": "One", "other/b.md": "Two"})
    assert {record.path: record.project for record in desk.records} == {
        "Inbox/a.md": "Fruit Garden",
        "Inbox/b.md": "",
    }
    assert [path.name for path in (desk.vault / Folders().incoming).rglob("*")] == ["fruit-garden"]


def test_a_drop_that_is_private_where_it_lies_stays_private(desk):
    configure(desk.vault, 'private = ["diary"]')
    tick = desk.run(
        {"diary/a.md": "One", "diary.txt": "Two", "diary/b.txt": "Three", "diary/c.md": "---\nx: 1\n\nFour"}
    )
    assert {note.body.split()[-1]: note.private for note in desk.notes.values()} == {
        "One": True,
        "Two": False,
        "Three": True,
    }
    assert list(desk.waiting) == ["diary/c.md"]
    assert "private" in tick.problems["drop:Inbox/_incoming/diary/c.md"]


def test_a_file_that_stays_empty_goes_to_review_after_a_day(desk):
    desk.run({"a.md": "", "b.txt": "\ufeff \r\n", "c.txt": " \r\n".encode("utf-16")})
    assert desk.records == []
    desk.run(later=25 * 60)
    assert desk.outcomes == ["review"] * 3


def test_two_typed_notes_with_the_same_words_leave_one(desk):
    write(desk.vault, {"Inbox/a.md": "Same", "Inbox/a copy.md": "Same"})
    desk.run()
    assert (sorted(desk.outcomes), desk.note.body) == (["duplicate", "note"], "Same")
    assert {record.id for record in desk.records} == {desk.note.id}


def test_a_reader_that_crashes_holds_up_nothing_else(desk, monkeypatch):
    monkeypatch.setattr("pipeline.normalize.kinds.speech.read_captions", lambda _: 1 / 0)
    tick = desk.run({"a.srt": "odd", "b.txt": "Fine"})
    assert (list(desk.waiting), len(desk.notes), list(tick.problems)) == (["a.srt"], 1, ["drop:Inbox/_incoming/a.srt"])


def test_past_the_deadline_drops_wait(desk):
    assert desk.run({"a.md": "One"}, deadline=0).cut_short
    assert list(desk.waiting) == ["a.md"]


def test_the_messy_set_is_kept_as_written(desk, shared):
    drops = snapshot(shared / "messy/files")
    desk.run(drops)
    assert (list(desk.waiting), set(desk.outcomes)) == (["Untitled 1.md"], {"note"})
    assert desk.originals == sorted(filter(None, drops.values()))
    for record in desk.records:
        written = Note(decode(drops[name_of(record.name)]).rstrip("\0"))
        note = desk.notes[name_of(record.path)]
        assert note.body == written.body
        assert set(written.text.splitlines()) <= set(note.text.splitlines())
