"""Batches: plans that build on each other, and what becomes of them when one fails."""

import errno

import pytest

from pipeline.vault import files
from pipeline.vault.layout import Folders
from tests.servers.youtube import Upload
from tests.trees import configure, write


@pytest.fixture
def ledger_writes(monkeypatch):
    """The number of drops in each write to the ledger that records any."""
    sizes, append = [], files.append_lines

    def counting(path, lines):
        sizes.extend(filter(None, [lines.count('"kind":"drop"')]))
        append(path, lines)

    monkeypatch.setattr(files, "append_lines", counting)
    return sizes


def refuse(monkeypatch, name):
    """No note of this name can be written."""
    replace = files.replace

    def failing(path, content, **options):
        if path.name == name:
            raise OSError(errno.EIO, "Input/output error")
        return replace(path, content, **options)

    monkeypatch.setattr(files, "replace", failing)


def test_a_drop_that_changes_before_its_removal_is_not_removed(desk, monkeypatch):
    create = files.create

    def create_then_edit(path, content, **options):
        create(path, content, **options)
        if path.parent.name == "Inbox":
            write(desk.vault / Folders().incoming, {"a.md": "One, and more"})

    monkeypatch.setattr(files, "create", create_then_edit)
    desk.run({"a.md": "One"})
    assert desk.waiting == {"a.md": b"One, and more"}


def test_a_backlog_is_written_in_batches_that_know_of_each_other(desk):
    drops = {f"{name}.md": f"Note {number} ![[x.png]]" for number in range(30) for name in (number, f"{number} copy")}
    desk.run({**{f"plain {number}.md": f"Plain {number}" for number in range(120)}, **drops, "x.png": "picture"})
    assert (len(desk.notes), desk.outcomes.count("duplicate"), desk.waiting) == (150, 30, {})
    assert not [name for name in desk.notes if "copy" in name]


def test_copies_and_a_shared_picture_do_not_break_up_a_batch(desk, ledger_writes):
    drops = {f"{name}.md": f"Note {number} ![[x.png]]" for number in range(20) for name in (number, f"{number} copy")}
    desk.run({**drops, "x.png": "picture"})
    assert (ledger_writes, desk.outcomes.count("duplicate"), len(desk.inbox)) == ([40], 20, 21)


def test_the_copy_of_a_note_that_could_not_be_written_becomes_the_note(desk, monkeypatch):
    with monkeypatch.context() as patch:
        refuse(patch, "a.md")
        tick = desk.run(dict.fromkeys(("a.md", "a (1).md", "a copy.md"), "Same"))
    assert (list(desk.notes), list(desk.waiting)) == (["a (1).md"], ["a.md"])
    assert [(record.outcome, record.path) for record in desk.records] == [
        ("note", "Inbox/a (1).md"),
        ("duplicate", "Inbox/a (1).md"),
    ]
    assert tick.problems == {"drop:Inbox/_incoming/a.md": "Inbox/_incoming/a.md waits: Input/output error"}
    desk.run()
    assert (list(desk.notes), desk.waiting) == (["a (1).md"], {})


def test_a_comment_is_added_to_a_note_of_the_same_batch(desk, youtube):
    youtube.uploads["a" * 11] = Upload()
    desk.run({"link.md": f"youtu.be/{'a' * 11}"})
    [(name, note)] = desk.notes.items()
    (desk.vault / "Inbox" / name).unlink()
    desk.run({"a.md": note.text, "b.md": f"youtu.be/{'a' * 11} try this"})
    assert (desk.note.text, desk.waiting) == (f"{note.text}\ntry this\n", {})
    assert desk.outcomes == ["note", "note", "duplicate"]


def test_of_two_heirs_to_an_external_file_one_updates_its_note_and_one_gets_its_own(desk, home):
    configure(desk.vault, '[inbox]\nexternal = ["~/Memos"]')
    write(home / "Memos", dict.fromkeys(("a.md", "a (2).md", "a (3).md"), "One"))
    desk.run()
    (home / "Memos/a.md").unlink()
    write(home / "Memos", {"a (2).md": "Two", "a (3).md": "Three"})
    desk.run()
    assert {name: note.body for name, note in desk.notes.items()} == {"a.md": "Two", "a (3).md": "Three"}


def test_typed_copies_that_can_hold_no_id_leave_one_recorded_note(desk):
    write(desk.vault / "Inbox", dict.fromkeys(("a.md", "a copy.md", "a (1).md"), "---\ntitle: Never closed\n\nText"))
    desk.run()
    [name] = desk.notes
    assert {record.path for record in desk.records} == {f"Inbox/{name}"}


def test_a_note_is_no_duplicate_of_a_copy_that_the_same_batch_removes(desk):
    write(desk.vault / "Inbox", dict.fromkeys(("one/a.md", "two/one/a.md"), "Same"))
    desk.run()
    assert (list(desk.inbox), desk.note.body) == (["a.md"], "Same")
