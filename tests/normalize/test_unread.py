"""Files that cannot be read, or not yet, and the notes that they get."""

import json
import time

import pytest

from pipeline.normalize import abilities
from pipeline.normalize.kinds import NotYet, Unconvertible, pdf
from pipeline.normalize.kinds.capped import capped
from pipeline.text.authorship import writers_words
from pipeline.text.foreign import is_foreign
from pipeline.text.frontmatter import Note
from pipeline.text.links import links_in
from pipeline.vault import files
from pipeline.vault.records import Dropped
from tests.faults.injection import each_failure
from tests.normalize import samples
from tests.sample import add_projects, drop, run
from tests.trees import configure, snapshot, write

QUOTE = samples.pdf(["Twelve square metres of terracotta", "private: true"])


@pytest.fixture
def arrive(monkeypatch):
    """PDFs cannot be read until this is called."""
    read = pdf.read

    def missing(_):
        raise Unconvertible("its model is missing")

    monkeypatch.setattr(pdf, "read", missing)

    def arrive():
        monkeypatch.setattr(pdf, "read", read)
        monkeypatch.setitem(abilities._NEEDS, "pdf", lambda: "here")

    return arrive


def test_an_unread_file_is_filed_moved_and_found(vault, cli):
    drop(add_projects(vault), {"garden/Pond_plan.dwg": b"\0\1"})
    run(vault)
    [path] = (vault / "Projects/garden").glob("*pond-plan.md")
    note = Note(path.read_text())
    assert (note.body, note.get("vp_missing")) == ("# Pond plan\n\n![[Pond_plan.dwg]]\n", ".dwg files cannot be read")
    assert note.get("date") == path.name[:10]
    cli("move", path.name, "ideas")
    assert [file.parent for file in vault.root.rglob("Pond_plan.dwg")] == [next(vault.root.rglob(path.name)).parent]
    assert path.name in cli("search", "--keyword", "--json", "pond").stdout


def test_it_stays_private_and_no_other_note_can_claim_it(vault, cli):
    configure(add_projects(vault), 'private = ["Projects/garden"]')
    drop(vault, {"garden/zygomorph.dwg": b"\0\1"})
    run(vault)
    assert "zygomorph" not in cli("search", "--keyword", "--json", "zygomorph", code=None).stdout.lower()
    drop(vault, {"a.md": "![[zygomorph.dwg]]"})
    run(vault)
    assert (vault / "Projects/garden/zygomorph.dwg").exists()


def test_a_note_that_comes_later_takes_the_file_and_the_place_of_its_note(vault, cli):
    drop(add_projects(vault), {"garden/plans/pond.dwg": b"\0\1"})
    run(vault)
    drop(vault, {"garden/a.md": "![](plans/pond.dwg)"})
    run(vault), run(vault)
    assert sorted(snapshot(vault / "Projects/garden").keys() - {"INDEX.md", "STATE.md"}) == ["a.md", "plans/pond.dwg"]
    assert [one["outcome"] for one in json.loads(cli("status", "--json").stdout)["drops"]] == ["filed"]


def test_a_note_that_comes_after_its_document_was_read_links_to_it(vault):
    drop(add_projects(vault), {"garden/files/Quote.pdf": QUOTE})
    run(vault)
    drop(vault, {"garden/a.md": "[The quote](files/Quote.pdf)"})
    run(vault)
    [link] = links_in(vault.read_text("Projects/garden/a.md"))
    assert (vault / "Projects/garden" / link.target).read_bytes() == QUOTE


def test_its_note_is_filled_in_and_keeps_what_was_added(desk, arrive):
    desk.run({"scan 1.pdf": QUOTE})
    [name] = desk.notes
    with open(desk.vault / "Inbox" / name, "a") as note:
        note.write("\nAsk Ann.\n")
    before = snapshot(desk.vault)
    assert (desk.run().events, snapshot(desk.vault)) == ([], before)
    arrive()
    desk.run()
    note = desk.note
    assert ("terracotta" in note.body, note.has("vp_missing"), note.private) == (True, False, False)
    assert (is_foreign(note), writers_words(note.body, is_foreign=True).split()[-2:]) == (True, ["Ask", "Ann."])
    assert desk.run().events == []


def test_once_it_is_read_it_leaves_review_by_its_content(vault, arrive):
    configure(add_projects(vault), '[[rules]]\ncontains = "terracotta"\nto = "garden"')
    drop(vault, {"scan 1.pdf": QUOTE})
    run(vault)
    assert (vault / "Inbox/_needs_review/scan 1.pdf").exists()
    arrive()
    run(vault)
    assert (vault / "Projects/garden/scan 1.pdf").exists()


@pytest.mark.parametrize("fault", ["kill", "one error"])
def test_it_is_filled_in_once_whatever_fails(desk, arrive, tmp_path, fault):
    desk.run({"Quote.pdf": QUOTE})
    arrive()
    for step in each_failure(tmp_path, desk.run, fault, 1):
        desk.run()
        assert (desk.note.body.count("terracotta"), desk.vault.ledger.drops.unread) == (1, {}), step


def test_what_the_first_version_left_in_review_gets_its_note(desk):
    add_projects(desk.vault)
    path, original = "Inbox/_needs_review/Quote.pdf", "Inbox/_archive/2027-01/Quote.1a2b3c4d5e6f.pdf"
    write(desk.vault, {path: QUOTE, original: QUOTE})
    name = "Inbox/_incoming/garden/Quote.pdf"
    desk.vault.ledger.append(Dropped(name, "review", original=original, path=path, project="garden"))
    desk.run()
    assert ("terracotta" in desk.note.body, desk.records[-1].project) == (True, "garden")
    assert desk.files("Inbox/_needs_review") == {}


def test_a_slow_reader_goes_on_where_it_stopped_and_holds_up_nothing(vault, cli, monkeypatch):
    read = pdf.read

    def in_two_ticks(original):
        if files.put(original.progress / "half", "done"):
            raise NotYet("half of it is read")
        return read(original)

    monkeypatch.setattr(pdf, "read", in_two_ticks)
    drop(add_projects(vault), {"garden/Quote.pdf": QUOTE, "garden/z.md": "Zinnias"})
    run(vault)
    assert (vault / "Projects/garden/z.md").exists()
    assert "half of it is read" in cli("status", "--json").stdout
    run(vault)
    assert (vault / "Projects/garden/Quote.pdf").exists()
    assert list((vault.local.cache / "progress").iterdir()) == []


@pytest.mark.parametrize(
    ("call", "caps", "cause"),
    [
        ((time.sleep, 30), {"seconds": 0.5}, "within 0.5 seconds"),
        ((eval, "(b'x' * 400_000_000, __import__('time').sleep(30))"), {"megabytes": 200}, "within 200 MB"),
        ((eval, "__import__('os')._exit(1)"), {}, "crashed"),
        ((int, "x"), {}, "damaged"),
    ],
)
def test_a_reader_is_capped_and_the_next_file_is_read(call, caps, cause):
    with pytest.raises(Unconvertible, match=cause):
        capped(*call, **caps)
    assert capped(len, b"abc") == 3


def test_a_note_in_review_is_looked_at_again_as_soon_as_it_is_filled_in(vault, arrive):
    drop(add_projects(vault), {"Quote.pdf": QUOTE})
    run(vault)
    arrive()
    outcomes = [event.outcome for event in run(vault, settle=None).events]
    assert "read" in outcomes and "waiting" not in outcomes
