"""What is a drop, and when it has settled."""

import os
import subprocess
import sys
import time

import pytest

from pipeline.vault import files
from pipeline.vault.layout import Folders
from pipeline.vault.records import Held
from tests.trees import configure, write


def test_temporary_files_are_left_alone(desk):
    names = [
        "a.md.tmp",
        ".a.md.swp",
        "a.md~",
        "x.pdf.crdownload",
        ".syncthing.a.md.tmp",
        ".DS_Store",
        "x.download/a.md",
    ]
    tick = desk.run(dict.fromkeys(names, "text"))
    assert (sorted(desk.waiting), desk.records, tick.problems) == (sorted(names), [], {})


def test_links_pipes_and_conflict_copies_are_never_followed_or_filed(desk, tmp_path):
    write(tmp_path, {"outside/secret.md": "Secret"})
    incoming = desk.vault / Folders().incoming
    (incoming / "link.md").symlink_to(tmp_path / "outside/secret.md")
    (incoming / "folder").symlink_to(tmp_path / "outside")
    os.mkfifo(incoming / "pipe.md")
    tick = desk.run({"a.sync-conflict-20270101-101010-ABCDEFG.md": "Theirs", "good.md": "Good"})
    assert (list(desk.notes), desk.originals, len(tick.problems)) == (["good.md"], [b"Good"], 3)
    assert len(os.listdir(incoming)) == 4


def test_an_empty_file_waits_without_a_sleep_and_is_then_filed_whole(desk, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("slept"))
    assert [event.outcome for event in desk.run({"a.md": ""}, settle=None).events] == ["waiting"]
    desk.run({"a.md": "First half, "}, settle=None, manual=False)
    assert desk.records == []
    desk.run({"a.md": "First half, second half."}, settle=None, manual=False, later=1)
    assert (desk.note.body, desk.outcomes) == ("First half, second half.", ["note"])


@pytest.mark.parametrize("modified", [0, 4e9], ids=["old", "future"])
def test_a_manual_run_waits_out_the_settle_time_whatever_the_modification_time(desk, monkeypatch, modified):
    def put(name, text):
        write(desk.vault / Folders().incoming, {name: text})
        os.utime(desk.vault / Folders().incoming / name, (modified, modified))

    put("still.md", "Done.")
    put("growing.md", "Half")
    assert desk.run(settle=None, manual=False).events[0].outcome == "waiting"
    slept = []
    monkeypatch.setattr(time, "sleep", lambda seconds: (slept.append(seconds), put("growing.md", "Half and more")))
    desk.run(settle=None)
    assert (list(desk.notes), list(desk.waiting), len(slept)) == (["still.md"], ["growing.md"], 1)


def test_a_disk_whose_clock_is_ahead_only_delays_a_drop(desk):
    desk.run({"a.md": "Text"}, settle=None, manual=False, later=-600)
    assert desk.notes == {}
    desk.run(settle=None, manual=False, later=10)
    assert list(desk.notes) == ["a.md"]


def test_a_typed_note_is_left_for_minutes_then_gets_its_id_in_place(desk):
    write(desk.vault, {"Inbox/thought.md": "Typing", "Inbox/Untitled.md": ""})
    desk.run(settle=None, later=4)
    assert desk.records == []
    desk.run(settle=None, later=2)
    assert (desk.notes["thought.md"].body, desk.originals) == ("Typing", [b"Typing"])
    assert (desk.notes["thought.md"].id, desk.inbox["Untitled.md"]) == (desk.records[0].id, b"")
    desk.run()
    assert desk.outcomes == ["note"]


def test_held_notes_stay_until_released(desk):
    tree = {"old.md": b"![[x.png]]", "folder/older.md": b"Older"}
    write(desk.vault / "Inbox", tree)
    desk.vault.ledger.append(Held(paths=["Inbox/old.md", "Inbox/folder"]))
    write(desk.vault, {"Inbox/x.png": "pasted later"})
    desk.run()
    assert (desk.inbox, desk.records) == ({**tree, "x.png": b"pasted later"}, [])
    desk.vault.ledger.append(Held(paths=[]))
    desk.run()
    assert sorted(desk.inbox) == ["old.md", "older.md", "x.png"]
    assert desk.outcomes == ["note", "note"]


def test_a_note_put_back_in_the_inbox_is_not_a_new_drop(desk):
    desk.run({"a.md": "One"})
    for source, target in (("Inbox/a.md", "Ideas/a.md"), ("Ideas/a.md", "Inbox/b.md")):
        files.move(desk.vault / source, desk.vault / target)
        desk.run()
    assert (desk.outcomes, list(desk.notes)) == (["note"], ["b.md"])


@pytest.mark.parametrize(("modified", "taken"), [(0, ["a.md"]), (4e9, [])], ids=["moved here", "future"])
def test_a_note_in_the_inbox_counts_as_typed_unless_it_is_plainly_old(desk, modified, taken):
    write(desk.vault, {"Inbox/a.md": "Text"})
    os.utime(desk.vault / "Inbox/a.md", (modified, modified))
    desk.run(settle=None, later=1)
    assert [name for name, note in desk.notes.items() if note.id] == taken


def test_a_settle_time_that_the_person_gives_replaces_the_wait_for_typing(desk, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    write(desk.vault, {"Inbox/a.md": "Text"})
    desk.run(settle=30)
    assert desk.outcomes == ["note"]


def test_an_idle_tick_loads_only_the_scan(desk, home):
    configure(desk.vault, '[inbox]\nexternal = ["~/Memos"]')
    write(home, {"Memos/a.md": "Taken already"})
    desk.run()
    code = """if True:
        import sys
        from pipeline.run import Tick, Vault, run_tick
        run_tick(Vault.open(), Tick(settle=0), "normalize")
        print(*sorted(name for name in sys.modules if name.startswith("pipeline.normalize.")))
    """
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    light = ("abilities", "attached", "names", "odd_folders", "reading", "scan", "stage", "unread")
    assert loaded.split() == [f"pipeline.normalize.{name}" for name in light]
