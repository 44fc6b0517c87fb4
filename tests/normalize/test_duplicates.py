"""A duplicate adds nothing to a live note as it is now. Anything else is a note."""

import json
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.normalize.kinds import words_id
from pipeline.normalize.preview import Preview
from pipeline.normalize.scan import dropped
from pipeline.text.paths import marked, unmarked
from pipeline.vault import files, listing
from tests.sample import add_projects, drop, paths_with, run
from tests.trees import write

TASK = "---\nstatus: open\ntags: [task, garden]\n---\n"


@pytest.mark.parametrize("folder", ["Inbox", "Inbox/_incoming"])
@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    "names",
    [
        ("Order the hinges.md", "Renew the insurance.md", "Repair the gate.md"),
        ("2027-01-02.md", "2027-01-03.md"),
        ("Week 1.md", "Week 2.md"),
        ("Week (1).md", "Week (2).md"),
        ("Week (1).txt", "Week (2).txt"),
        ("Budget.md", "Budget 2027.md"),
        ("A.md", "B.md"),
        ("Recording 2026-01-02.txt", "Recording 2026-01-03.txt"),
        ("Monday.txt", "Tuesday.txt"),
    ],
)
def test_a_new_name_or_date_makes_a_note(desk, folder, together, names):
    for name in names:
        write(desk.vault / folder, {name: f"{TASK}Watered"})
        if not together:
            desk.run()
    desk.run()
    assert desk.outcomes == ["note"] * len(names)
    assert len({note.id for note in desk.notes.values()}) == len(names)


@pytest.mark.parametrize("first", ["Plan.md", "Plan.txt"])
@pytest.mark.parametrize(
    "name",
    [
        *("plan.md", "Plan copy.md", "Plan copy 2.txt", "Plan (1).md", "Plan(2).txt", "Plan - Copy.md"),
        *("Copy of Plan.md", "Untitled 3.md", "New Recording 7.txt"),
    ],
)
def test_the_name_of_a_copy_and_a_made_up_name_are_not_new(desk, first, name):
    desk.run({first: "Dig the bed."})
    desk.run({name: "Dig the bed."})
    assert (desk.outcomes, desk.waiting) == (["note", "duplicate"], {})


@pytest.mark.parametrize(("name", "outcome"), [("Recording 1.txt", "duplicate"), ("Recording 9.txt", "note")])
def test_the_day_of_saving_is_new_only_under_another_name(desk, name, outcome):
    desk.run({"Recording 1.txt": "Took the pills."})
    drop(desk.vault, {name: "Took the pills."})
    os.utime(desk.vault / "Inbox/_incoming" / name, (0, time.time() - 5 * 86400))
    desk.run()
    assert desk.outcomes == ["note", outcome]


@pytest.mark.parametrize("name", ["Untitled 1.md", "rent.md", "rent.txt"])
def test_a_task_that_was_ticked_can_be_added_again(desk, name):
    desk.run({name: "- [ ] Pay the rent\n"})
    [(path, data)] = desk.inbox.items()
    write(desk.vault / "Inbox", {path: data.replace(b"[ ]", b"[x]")})
    for _ in range(2):
        desk.run({name: "- [ ] Pay the rent\n"})
    assert desk.outcomes == ["note", "note", "duplicate"]
    assert len({note.id for note in desk.notes.values()}) == 2


def test_a_name_that_the_note_has_lost_is_new_and_a_deleted_note_can_return(desk):
    desk.run({"hinges.md": TASK})
    (desk.vault / "Inbox/hinges.md").rename(desk.vault / "Resources/gate.md")
    desk.run({"hinges.md": TASK, "gate.md": TASK})
    (desk.vault / "Inbox/hinges.md").unlink()
    desk.run({"hinges.md": TASK})
    assert desk.outcomes == ["note", "duplicate", "note", "note"]


@pytest.mark.parametrize("together", [True, False])
def test_one_checklist_for_two_projects(vault, together):
    add_projects(vault)
    for folder in ("garden", "webshop"):
        drop(vault, {f"{folder}/list.md": "- [ ] Zygomorph"})
        if not together:
            run(vault)
    run(vault)
    drop(vault, {"list.md": "- [ ] Zygomorph"})
    run(vault)
    assert paths_with(vault, "Zygomorph") == ["Projects/garden/list.md", "Projects/webshop/list.md"]


@pytest.mark.parametrize("texts", [("1 2 30", "12 3 0"), ("now here", "nowhere"), ("a\t\t1\nb", "a\t1\t\nb")])
def test_spaces_that_change_the_meaning(desk, texts):
    for text in texts:
        desk.run({"Sizes.txt": text})
    assert desk.outcomes == ["note", "note"]


@given(st.lists(st.text("ab12", min_size=1), min_size=1), st.lists(st.text("ab12", min_size=1), min_size=1))
def test_words_are_the_same_only_if_they_are(some, others):
    assert (words_id(" ".join(some)) == words_id(" \r\n".join(others))) == (some == others)


@pytest.mark.parametrize(("one", "two", "gap"), [("Prune", "in March.", " "), ("梨の木を", "三月に切る。", "")])
@pytest.mark.parametrize("stem", ["Walk", "New Recording 3"])
def test_whispers_five_files_make_one_note(desk, stem, one, two, gap):
    segments = [{"start": 0, "end": 1, "text": one}, {"start": 1, "end": 2, "text": two}]
    formats = {
        "json": json.dumps({"text": one + gap + two, "segments": segments}),
        "srt": f"1\n00:00:00,000 --> 00:00:01,000\n{one}\n\n2\n00:00:01,000 --> 00:00:02,000\n{two}\n",
        "vtt": f"WEBVTT\n\n00:00.000 --> 00:01.000\n{one}\n\n00:01.000 --> 00:02.000\n{two}\n",
        "tsv": f"start\tend\ttext\n0\t1000\t{one}\n1000\t2000\t{two}\n",
        "txt": f"{one}{gap}{two}\n",
    }
    desk.run({f"{stem}.{extension}": text for extension, text in formats.items()})
    assert desk.outcomes == ["note"] + ["duplicate"] * 4


def test_an_archived_original_restores_a_damaged_note_under_its_own_name(desk):
    desk.run({"Plan.md": "Dig the bed."})
    original = desk.vault / desk.records[0].original
    desk.run({original.name: original.read_bytes()})
    write(desk.vault, {"Ideas/Plan.md": desk.note.text[:-5]})
    (desk.vault / "Inbox/Plan.md").unlink()
    desk.run({original.name: original.read_bytes()})
    assert (desk.outcomes, desk.notes["Plan.md"].body) == (["note", "duplicate", "note"], "Dig the bed.")
    assert desk.originals == [b"Dig the bed."]


@given(st.from_regex(r"[a-z]{4,6}(\.202701041355)?(\.md|\.tar\.gz)?", fullmatch=True), st.binary(), st.integers(0, 3))
def test_an_archived_name_can_be_undone(name, data, copy):
    assert unmarked(marked(name, data, copy), data) == unmarked(name, data) == name


def test_a_drop_that_could_not_be_removed_is_not_filed_again_after_its_note_was_edited(desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(files, "remove", lambda *_, **__: None)
        desk.run({"a.md": "One"})
    write(desk.vault, {"Inbox/a.md": desk.note.text + " and two"})
    desk.run()
    assert (desk.outcomes, desk.waiting) == (["note"], {})


def test_a_drop_stays_if_its_twin_is_deleted_meanwhile(desk, monkeypatch):
    desk.run({"a.md": "One"})
    append = files.append_lines
    with monkeypatch.context() as patch:
        patch.setattr(files, "append_lines", lambda *args: (append(*args), (desk.vault / "Inbox/a.md").unlink()))
        desk.run({"a.md": "One"})
    assert list(desk.waiting) == ["a.md"]
    desk.run()
    assert desk.note.body == "One"


@pytest.mark.parametrize("alias", ["inbox", "Tray"])
def test_a_second_path_to_the_drop_is_no_other_file(catalog, tick, alias):
    """The link shows one folder under two names, as a case-blind disk does."""
    write(catalog.vault, {"Inbox/a.md": "The only copy"})
    if not (catalog.vault / alias).exists():
        (catalog.vault / alias).symlink_to("Inbox")
    [typed] = dropped(catalog, tick)
    assert not Preview(catalog).is_other_file(f"{alias}/a.md", typed)


def test_a_folders_usual_spelling_is_told_without_inodes(vault, monkeypatch):
    write(vault, {"Inbox/a.md": "One"})
    (vault / "Inbox").rename(vault / "INBOX")
    names = os.listdir(vault.root)
    if not (vault / "Inbox").exists():
        (vault / "Inbox").symlink_to("INBOX")
    monkeypatch.setattr(listing, "names_in", lambda _: names)  # `Inbox` opens, but is not listed.
    monkeypatch.setattr("pathlib.Path.samefile", lambda *_: False)
    assert "Inbox/a.md" in listing.scan(vault.folders, vault.root).notes


def test_a_hard_link_to_a_note_is_a_duplicate_and_the_note_stays(desk):
    write(desk.vault, {"Ideas/a.md": "One"})
    os.link(desk.vault / "Ideas/a.md", desk.vault / "Inbox/_incoming/a.md")
    desk.run()
    assert (desk.outcomes, desk.waiting, desk.vault.read_text("Ideas/a.md")) == (["duplicate"], {}, "One")


def test_a_numbered_name_may_be_the_next_in_a_series(desk):
    desk.run({"Week.md": "Water the beds.", "Week 2.md": "Water the beds."})
    assert sorted(desk.notes) == ["Week 2.md", "Week.md"]


def test_adding_the_same_twice_before_a_tick_is_one_drop(desk, cli):
    assert cli("add", "Water the beds").stdout == cli("add", "Water the beds").stdout
    desk.run()
    assert desk.outcomes == ["note"]


def test_numbers_in_brackets_are_copies_of_the_plain_name(desk):
    desk.run(dict.fromkeys(["Week (1).md", "Week (2).md", "Week.md"], "Water the beds."))
    assert list(desk.notes) == ["Week.md"]


def test_a_dropped_subfolder_is_part_of_the_name(desk):
    for _ in range(2):
        desk.run(dict.fromkeys(["Alice/todo.md", "Bob/todo.md"], "- [ ] Send the contract"))
    desk.run({"todo.md": "- [ ] Send the contract"})
    assert desk.outcomes == ["note"] * 2 + ["duplicate"] * 3


def test_no_message_names_the_inbox_path_that_the_twin_has_left(vault, cli):
    drop(add_projects(vault), {"garden/a.md": "One", "garden/a copy.md": "One"})
    assert "the same as the note a.md" in cli("run", "--settle", "0").stdout
    for name in ("a.md", "a copy.md"):
        assert "the same as Projects/garden/a.md" in cli("why", name).stdout


def test_a_date_in_the_name_is_not_repeated(desk):
    desk.run({"Party 2027-06-01.txt": "Bring chairs."})
    assert list(desk.notes) == ["2027-06-01-0000-party.md"]
