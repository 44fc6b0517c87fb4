"""`lost-by-0.1.0/` holds the notes, originals and drop records that version 0.1.0 made of ordinary drops."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from pipeline.text.frontmatter import Note
from tests.sample import add_projects, drop, run
from tests.trees import configure, snapshot, write


@pytest.fixture
def old(vault):
    add_projects(vault)
    shutil.copytree(Path(__file__).with_name("lost-by-0.1.0"), vault.root, dirs_exist_ok=True)
    vault.reload()
    return vault


def lost(cli):
    findings = json.loads(cli("check", "--json").stdout)["findings"]
    return [finding for finding in findings if finding["rule"] in ("set-aside", "garbled")]


def bodies(vault):
    notes = snapshot(vault / "Projects").items()
    return {path.replace("2027-01-04-1419-", ""): Note.from_bytes(data).body for path, data in notes}


def test_what_was_lost_is_listed_and_true_duplicates_and_sound_notes_are_not(old, cli):
    assert [(one["rule"], Path(one["path"]).name.split(".")[0]) for one in lost(cli)] == [
        ("set-aside", "2027-01-03"),
        ("set-aside", "Renew the insurance"),
        ("set-aside", "Repair the north gate"),
        ("set-aside", "Untitled 4015122681"),
        ("set-aside", "list"),
        ("set-aside", "sizes"),
        ("garbled", "2027-01-04-1419-cafe"),
        ("garbled", "pay"),
    ]


def test_the_commands_bring_each_back_and_the_findings_go(old, cli):
    before = bodies(old)
    for finding in lost(cli):
        cli(*shlex.split(finding["message"].partition("vaultpipe ")[2]))
    run(old)
    assert [finding["rule"] for finding in lost(cli)] == ["garbled"] * 2
    for name in ("pay.md", "cafe.txt"):
        cli("review", "--accept", f"Inbox/_needs_review/{name}")
    run(old)
    new = {path: body for path, body in bodies(old).items() if body != before.get(path)}
    assert {"garden/Renew the insurance.md", "garden/2027-01-03.md", "webshop/list.md"} <= new.keys()
    assert new["garden/pay.md"] == "Pay £40\n"
    for text in ("12 3 0", "- [ ] Pay the rent", "Le café était déjà prêt"):
        assert [path for path, body in new.items() if text in body and "INDEX" not in path and "SUGG" not in path]
    assert lost(cli) == []


def restore_pay(vault, cli, corrected=None):
    [finding] = (one for one in lost(cli) if one["path"].endswith("/pay.md"))
    cli(*shlex.split(finding["message"].partition("vaultpipe ")[2]))
    run(vault)
    write(vault, {"Inbox/_needs_review/pay.md": corrected} if corrected else {})
    cli("review", "--accept", "Inbox/_needs_review/pay.md")
    run(vault)
    return [one["message"] for one in lost(cli) if one["path"].endswith("/pay.md")]


def test_a_corrected_reading_mends_the_note_in_place_and_its_bytes_are_archived(old, cli):
    run(old)
    before = (old / "Projects/garden/pay.md").read_bytes()
    assert restore_pay(old, cli, corrected="Pay Ł40\n") == []
    assert {path: body for path, body in bodies(old).items() if "pay" in path and "rent" not in path} == {
        "garden/pay.md": "Pay Ł40\n"
    }
    assert before in snapshot(old / "Inbox/_archive").values()


def test_an_edited_note_stays_beside_the_new_copy_and_is_listed_until_it_is_deleted(old, cli):
    write(old, {"Projects/garden/pay.md": old.read_text("Projects/garden/pay.md") + "By Friday\n"})
    [message] = restore_pay(old, cli)
    assert "carry the edits over" in message
    assert (bodies(old)["garden/pay.md"], bodies(old)["garden/pay 2.md"]) == ("Pay μ40\nBy Friday\n", "Pay £40\n")
    (old / "Projects/garden/pay.md").unlink()
    assert "Projects/garden/pay.md" not in [finding["path"] for finding in lost(cli)]


def test_another_drop_of_that_name_does_not_take_a_garbled_notes_place(old):
    drop(old, {"garden/pay.md": "Pay €40\n"})
    run(old)
    assert (bodies(old)["garden/pay.md"], bodies(old)["garden/pay 2.md"]) == ("Pay μ40\n", "Pay €40\n")


def test_utf_8_that_was_garbled_for_its_stray_bytes_is_listed(old, cli):
    data = "It’s done. ".encode() + b"Don\x92t, won\x92t"
    write(old, {"Inbox/_archive/2027-01/pay.73204b6f42ff.md": data})
    write(
        old,
        {"Projects/garden/pay.md": old.read_text("Projects/garden/pay.md").replace("Pay μ40", data.decode("cp1252"))},
    )
    assert "Projects/garden/pay.md" in [finding["path"] for finding in lost(cli)]


def test_a_note_that_was_mended_by_hand_is_not_listed(old, cli):
    write(old, {"Projects/garden/pay.md": old.read_text("Projects/garden/pay.md").replace("μ", "£")})
    assert "Projects/garden/pay.md" not in [finding["path"] for finding in lost(cli)]


def test_what_was_dropped_for_a_private_project_is_not_listed_to_others(old, cli):
    configure(old, 'private = ["Projects/garden"]')
    assert lost(cli) == []


def test_an_original_that_was_private_where_it_was_dropped_comes_back_private(vault, cli):
    configure(vault, 'private = ["diary"]')
    drop(vault, {"diary/a.md": "Zygomorph"})
    run(vault)
    [note] = (note for note in vault.trail.at.values() if note.drop)
    (vault / note.path).unlink()
    cli("add", vault / note.drop.original)
    run(vault)
    assert "Zygomorph" in vault.read_text("Inbox/_needs_review/a.md")
    assert "a.md" not in cli("search", "Zygomorph", "--keyword").stdout


def test_a_note_that_the_owner_has_read_and_allowed_is_not_listed(old, cli):
    write(old, {"Projects/garden/pay.md": old.read_text("Projects/garden/pay.md") + "<!-- vaultpipe:allow -->\n"})
    assert "Projects/garden/pay.md" not in [finding["path"] for finding in lost(cli)]
