"""Folders that are not notes, and files that would otherwise wait unseen."""

import json
import os

import pytest

from tests.trees import configure, snapshot, write

INCOMING = "Inbox/_incoming"
NOTES = {f"{name}.md": f"About {name}." for name in ("peas", "kale", "beans")}
REPOSITORY = {"README.md": "# App", "package.json": "{}", "src/a.js": "a()", "node_modules/pad/README.md": "# Pad"}
PHOTOS = {f"IMG {number}.jpg": f"picture {number}" for number in range(20)}


def within(folder, tree):
    return {f"{folder}/{path}": text for path, text in tree.items()}


@pytest.mark.parametrize(
    ("folder", "tree"),
    [
        ("app", REPOSITORY),
        ("app", REPOSITORY | within("docs", NOTES)),
        ("garden", REPOSITORY),
        ("garden/app", REPOSITORY),
        ("tool", {".git/HEAD": "ref", "README.md": "# Tool", "LICENSE": "MIT", "main.py": "pass"}),
        ("scripts", {f"{number}.py": "pass" for number in range(5)}),
        ("node_modules", {"pad/README.md": "# Pad"}),
        ("holiday", PHOTOS),
        ("garden/holiday", PHOTOS),
    ],
)
def test_a_folder_that_is_not_notes_stays_whole_and_holds_up_nothing(desk, folder, tree):
    write(desk.vault, {"Projects/garden/STATE.md": ""})
    tick = desk.run(within(folder, tree) | {"good.md": "Good"})
    assert (list(desk.notes), sorted(desk.waiting)) == (["good.md"], sorted(within(folder, tree)))
    assert list(tick.problems) == [f"drop:{INCOMING}/{folder}"]


@pytest.mark.parametrize(
    "more",
    [
        {".git/HEAD": "ref", "README.md": "# Notes", "backup.sh": "true"},
        {".obsidian/plugins/a/main.js": "a()", "package.json": "{}"},
        within("pictures", PHOTOS),
        {"requirements.txt": "The shed must be dry."},
        {"page.html": "<p>A saved page</p>", **{f"page_files/{number}.js": "a()" for number in range(30)}},
    ],
)
def test_a_folder_of_notes_is_notes_whatever_else_is_in_it(desk, more):
    assert desk.run(within("mine", NOTES | more)).problems == {}
    assert NOTES.keys() <= desk.notes.keys()


def test_pictures_go_with_the_note_beside_their_folder(desk):
    tick = desk.run(within("holiday", PHOTOS) | {"trip.md": "".join(f"![[{name}]]" for name in PHOTOS)})
    assert (tick.problems, desk.waiting) == ({}, {})


def test_a_repository_among_notes_is_the_only_thing_left(desk):
    tick = desk.run(within("mine", NOTES | within("app", REPOSITORY)))
    assert (desk.notes.keys(), list(tick.problems)) == (NOTES.keys(), [f"drop:{INCOMING}/mine/app"])


def test_a_private_project_s_folder_is_not_named(vault, cli):
    configure(vault, 'private = ["Projects/zqhealth"]')
    write(vault, {"Projects/zqhealth/STATE.md": "", **within(f"{INCOMING}/zqhealth/zqapp", REPOSITORY)})
    assert "zq" not in cli("review").stdout + cli("status", "--all", code=None).stdout


def test_the_question_shows_and_can_be_answered(vault, cli):
    write(vault / INCOMING / "my tool", {"Makefile": "all:", "a.c": "", "design.md": "How it works."})
    cli("run", "--settle", 0, code=None)
    [drop] = json.loads(cli("status", "--json", code=1).stdout)["drops"]
    assert drop["outcome"] == "waiting" and "review --take 'my tool'" in drop["reason"]
    assert "review --take 'my tool'" in cli("review").stdout
    assert [row["path"] for row in json.loads(cli("review", "--json").stdout)["folders"]] == [f"{INCOMING}/my tool"]
    cli("review", "--take", "other", code=1)
    cli("review", "--take", "my tool")
    cli("run", "--settle", 0)
    assert "design.md" in snapshot(vault / "Inbox/_needs_review")
    cli("status")


@pytest.mark.parametrize("path", [f"{INCOMING}/.NET notes.md", "Inbox/.NET notes.md", f"{INCOMING}/.NET/NET notes.md"])
def test_a_name_may_start_with_a_dot(desk, path):
    write(desk.vault, {path: "Spans are fast.", f"{INCOMING}/._a.md": "x", f"{INCOMING}/.trash/a.md": "x"})
    desk.run()
    assert (list(desk.notes), sorted(desk.waiting)) == (["NET notes.md"], ["._a.md", ".trash/a.md"])
    assert desk.originals == [b"Spans are fast."]


def test_status_shows_whatever_lingers_with_its_reason(vault, cli):
    old = ("a.pdf.crdownload", ".b.md.icloud", ".DS_Store", "c.md.swp")
    write(vault / INCOMING, dict.fromkeys([*old, "now.pdf.part"], "x"))
    for name in old:
        os.utime(vault / INCOMING / name, (1e9, 1e9))
    (vault / INCOMING / "link.md").symlink_to("nowhere")
    drops = json.loads(cli("status", "--json").stdout)["drops"]
    reasons = {drop["name"].removeprefix(f"{INCOMING}/"): drop["reason"] for drop in drops}
    assert reasons.keys() == {*old[:2], "link.md"}
    assert "never finished" in reasons[old[0]] and "symbolic link" in reasons["link.md"]
