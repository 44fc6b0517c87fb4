import os

import pytest

from pipeline.text.frontmatter import Note
from tests.normalize.samples import pdf
from tests.sample import add_projects, run
from tests.trees import snapshot, write

COMMENT = "Quote from the tiler"


def filed(vault):
    run(vault)
    return [note for note in vault.trail.at.values() if note.drop]


@pytest.mark.parametrize("items", [(COMMENT, "a #1.jpg", "b.pdf"), ("b.pdf", *COMMENT.split(), "a #1.jpg")])
def test_a_comment_and_its_files_are_one_note(vault, cli, home, items):
    given = {"a #1.jpg": b"\xff\xd8\0", "b.pdf": pdf(["Twelve square metres of terracotta"])}
    write(home, given)
    write(add_projects(vault), {"Inbox/_incoming/garden/b.pdf": b"%PDF- another"})
    cli("add", *items, "--project", "garden")
    [note] = [note for note in filed(vault) if len(note.attachments) == 2]
    text = vault.read_text(note.path)
    assert (Note(text).get("title"), "Twelve square metres" in text) == (COMMENT, True)
    assert {(vault / "Projects/garden" / name).read_bytes() for name in note.attachments} == set(given.values())


def test_a_markdown_file_gets_the_comment_and_keeps_its_name(vault, cli, home):
    write(home, {"quote.md": "---\nprivate: true\n---\nTerracotta", "a.jpg": b"\xff\xd8\0"})
    cli("add", "quote.md", COMMENT, "a.jpg")
    [note] = filed(vault)
    written = Note(vault.read_text(note.path))
    assert (note.path.endswith("/quote.md"), written.private, note.attachments) == (True, True, ["a.jpg"])
    assert written.body == f"Terracotta\n\n{COMMENT}\n\n![[a.jpg]]\n"


@pytest.mark.parametrize(
    "items", [(COMMENT, "typo.jpg"), ("Quote", "typo.jpg"), (COMMENT, "a.jpg", "empty.png"), ("a.jpg", "typo.jpg")]
)
def test_nothing_is_dropped_if_a_file_is_missing_or_empty(vault, cli, home, items):
    write(home, {"a.jpg": b"\xff\xd8\0", "empty.png": b""})
    cli("add", *items, code=1)
    assert snapshot(vault / "Inbox/_incoming") == {}


def test_a_file_keeps_its_time_and_mode(vault, cli, home):
    write(home, {"Walk.txt": "Pears"})
    (home / "Walk.txt").chmod(0o600)
    os.utime(home / "Walk.txt", (1463486400, 1463486400))
    cli("add", "Walk.txt")
    [note] = filed(vault)
    for path in (note.path, note.drop.original):
        assert ((vault / path).stat().st_mode & 0o777, (vault / path).stat().st_mtime) == (0o600, 1463486400)


def test_a_thought_is_titled_as_typed(vault, cli):
    cli("add", "C++ N+1 is 1,200.50 euros", "--project", add_projects(vault).projects()[0])
    run(vault)
    assert "|C++ N+1 is 1,200.50 euros]]" in vault.read_text("Projects/garden/INDEX.md")


def test_a_quoted_sentence_may_name_a_file(vault, cli):
    cli("add", "look at photo.jpg")
    assert list(snapshot(vault / "Inbox/_incoming").values()) == [b"look at photo.jpg\n"]


def test_so_may_one_without_quotes(vault, cli):
    cli("add", "fix", "the", "README.md")
    assert list(snapshot(vault / "Inbox/_incoming").values()) == [b"fix the README.md\n"]
