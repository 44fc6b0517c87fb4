"""A drop keeps its date and its permissions."""

import os
import shutil
from datetime import date, datetime

import pytest

from pipeline.synthesize.arrivals import new_notes
from pipeline.text.frontmatter import Note
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from tests.sample import add_projects, drop, paths_with, run
from tests.trees import write

THEN = datetime(2016, 5, 17, 9, 30).timestamp()


def drop_old(vault, drops, saved=THEN, mode=0o600):
    drop(vault, drops)
    for name in drops:
        os.chmod(vault / "Inbox/_incoming" / name, mode)
        os.utime(vault / "Inbox/_incoming" / name, (saved, saved))


def day_of(vault, path):
    with Catalog(vault) as catalog:
        return catalog.day_of(catalog.entries[path])


@pytest.mark.parametrize(
    ("name", "front", "filed", "day"),
    [
        ("Walk.txt", "", "2016-05-17-0930-walk.md", "2016-05-17"),
        ("Walk.md", "", "Walk.md", "2016-05-17"),
        ("Walk.txt", "---\ndate: 3 March 2012\n---\n", "2012-03-03-0000-walk.md", "2012-03-03"),
        ("Recording 2014-02-01.txt", "", "2014-02-01-0000-zygomorph.md", "2014-02-01"),
    ],
)
def test_its_own_date_else_the_files_names_and_dates_the_note_on_every_machine(vault, name, front, filed, day):
    drop_old(add_projects(vault), {f"garden/{name}": f"{front}Zygomorph"})
    run(vault)
    path = f"Projects/garden/{filed}"
    os.utime(vault / path)  # As a clone or a careless copy does.
    shutil.rmtree(vault.local.cache)
    assert day_of(vault, path) == vault.trail.at[path].drop.date == day
    assert day in vault.read_text("Projects/garden/INDEX.md")


def test_the_note_its_attachment_and_their_originals_keep_time_and_mode(vault):
    drop_old(add_projects(vault), {"garden/a.md": "Pears\n\n![[x.png]]", "garden/x.png": "picture", "odd.bin": "odd"})
    run(vault)
    assert Note(vault.read_text("Projects/garden/a.md")).has("summary")
    kept = [vault / "Projects/garden/a.md", vault / "Projects/garden/x.png", vault / "Inbox/_needs_review/odd.bin"]
    kept += (vault / "Inbox/_archive").glob("2*/*")
    assert [(file.stat().st_mode & 0o777, file.stat().st_mtime) for file in kept] == [(0o600, THEN)] * 6


def test_an_old_memo_waits_to_settle_and_is_new_for_proposals(vault):
    drop_old(add_projects(vault), {"garden/a.md": "Pears"})
    assert [event.outcome for event in run(vault, settle=60, manual=False).events] == ["waiting"]
    run(vault)
    with Catalog(vault) as catalog:
        assert [note.path for note in new_notes(catalog)["garden"]] == ["Projects/garden/a.md"]


@pytest.mark.parametrize("saved", [0, -1e9, 315532800, 4e9, 1.5e10])
def test_an_absurd_time_is_no_date_and_stops_nothing(vault, cli, saved):
    drop_old(add_projects(vault), {"garden/Walk.txt": "Zygomorph"}, saved)
    write(vault, {"Projects/garden/mine.md": "Mine"})
    for path in ("Projects/garden/mine.md", "Projects/garden/STATE.md"):
        os.utime(vault / path, (saved, saved))
    for command in (["status"], ["run", "--settle", "0"], ["status"], ["search", "--keyword", "mine"]):
        cli(*command)
    vault.reload()
    [path] = paths_with(vault, "Zygomorph")
    assert day_of(vault, path) == day_of(vault, "Projects/garden/mine.md") == date.today().isoformat()


@pytest.mark.parametrize(("text", "later"), [(b"longer", 0), (b"two", 2)])
def test_a_change_that_keeps_the_time_still_shows_in_size_or_time(tmp_path, text, later):
    write(tmp_path, {"a.md": "one"})
    os.utime(tmp_path / "a.md", (THEN, THEN))
    files.annotate(tmp_path / "a.md", text, expected=b"one")
    assert (tmp_path / "a.md").stat().st_mtime == THEN + later


def test_a_note_just_under_the_limit_goes_to_review_and_does_not_stick(vault, monkeypatch):
    monkeypatch.setattr(layout, "MAX_FILE_BYTES", 500_000)
    drop(add_projects(vault), {"garden/a.md": "word " * 99_999, "garden/b.md": "more " * 99_800})
    assert run(vault).problems == run(vault).problems == {}
    assert "split it" in vault.trail.at["Inbox/_needs_review/a.md"].placement.reason
    assert "Projects/garden/b.md" in vault.trail.at
