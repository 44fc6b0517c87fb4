import os

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pipeline.text.markup import inert, link, one_line
from pipeline.text.paths import dated_name, fold, safe_name
from pipeline.vault import files
from pipeline.vault.blocks import find_block, with_block, write_block
from pipeline.vault.errors import Changed, VaultError
from pipeline.vault.inbox import archive, drop
from pipeline.vault.layout import Folders, is_conflict_copy
from pipeline.vault.listing import FreeNames
from pipeline.vault.records import ModelUsed, Placed
from tests.trees import snapshot, write


def test_nothing_unseen_is_ever_replaced(tmp_path):
    write(tmp_path, {"f/a": "theirs", "f/b": "other"})
    a, b = tmp_path / "f/a", tmp_path / "f/b"
    for attempt in (lambda: files.create(a, "x"), lambda: files.move(b, a)):
        with pytest.raises(FileExistsError):
            attempt()
    for expected in (None, b"as read earlier"):
        with pytest.raises(Changed):
            files.replace(a, "x", expected=expected)
    with pytest.raises(Changed):
        files.remove(a, expected=b"as read earlier")
    assert snapshot(tmp_path / "f") == {"a": b"theirs", "b": b"other"}


def test_replacing_keeps_permissions_and_equal_bytes_are_not_written(tmp_path):
    file = tmp_path / "a"
    files.create(file, "one", mode=0o640)
    assert files.replace(file, "two", expected=b"one")
    before = file.stat()
    assert not files.replace(file, "two", expected=b"two")
    assert not files.put(file, "two")
    assert (file.stat().st_mode & 0o777, file.stat().st_ino) == (0o640, before.st_ino)


def test_only_scratch_files_of_dead_runs_are_swept(tmp_path):
    live = f".vaultpipe-{os.getpid()}-a.tmp"
    write(tmp_path / "f", {live: "", ".vaultpipe-4194303-a.tmp": "", "a.tmp": ""})
    files.sweep(tmp_path)
    assert set(snapshot(tmp_path / "f")) == {live, "a.tmp"}


def test_a_torn_ledger_line_spoils_no_other(vault):
    vault.ledger.append(ModelUsed(name="one"))
    (file,) = (vault / vault.folders.ledger).iterdir()
    file.write_bytes(file.read_bytes() + b'{"v":1,"n":2,"ki')
    vault.ledger.append(ModelUsed(name="two"))
    vault.reload()
    assert [record.name for record in vault.ledger.of(ModelUsed)] == ["one", "two"]


def test_a_newer_ledger_is_refused(vault):
    write(vault, {f"{vault.folders.ledger}/x-2030-01.jsonl": '{"v":2,"n":1,"at":"2030-01-01","kind":"new"}\n'})
    vault.reload()
    with pytest.raises(VaultError, match="newer"):
        vault.ledger.of(Placed)


def test_a_persons_file_keeps_its_text_encoding_and_line_ends(tmp_path):
    file = tmp_path / "INDEX.md"
    file.write_bytes("# Mine\r\n\r\nCafé\r\n".encode("utf-16"))
    write_block(file, "index", "one\ntwo")
    write_block(file, "index", "three\nfour")
    assert not write_block(file, "index", "three\nfour")
    text = file.read_bytes().decode("utf-16")
    assert text.startswith("# Mine\r\n\r\nCafé\r\n")
    assert find_block(text, "index")[1] == "three\r\nfour\r\n"


def test_text_after_a_lone_start_marker_is_never_taken_for_ours():
    text = "<!-- vaultpipe:begin index -->\nmine\n"
    assert with_block(with_block(text, "index", "one"), "index", "two").startswith(text)


MARKED = st.lists(st.sampled_from(["<!-- vaultpipe:begin x -->", "<!-- vaultpipe:end x -->", ""]) | st.text())


@example(around="Old Mac\r", content="a\r<!-- vaultpipe:end x -->")
@given(MARKED.map("\n".join), MARKED.map("\n".join))
def test_a_block_can_be_regenerated_whatever_it_held(around, content):
    once = with_block(around, "x", "plain")
    assert with_block(with_block(once, "x", content), "x", "plain") == once


@example(name="\r")
@given(st.text(st.characters(), max_size=300))
def test_any_name_becomes_one_that_every_disk_holds(name):
    safe = safe_name(name)
    assert 0 < len(safe.encode()) <= 210
    assert not set(safe) & set('/\\:*?"<>|\0\n')
    assert not safe.startswith(".")


def test_a_long_chinese_title_is_cut_by_bytes(vault):
    assert len(dated_name("会" * 120, vault.now()).encode()) < 130


def test_names_that_differ_only_in_case_are_kept_apart(tmp_path):
    names = FreeNames()
    claimed = [names.claim(tmp_path, name) for name in ("🙂.md", "План.md", "a_b.md", "a-b.md", "A-B.md", "a-B.md")]
    assert len(set(map(fold, claimed))) == 6


@given(st.text(st.sampled_from("[]()<>!#|*_`\\ \n-&;%=$a")))
def test_escaped_text_renders_as_written(text):
    line = one_line(text)
    children = [child for token in MarkdownIt().parse(f"x {inert(line)} x") for child in token.children or []]
    assert [(child.type, child.content) for child in children] == [("text", f"x {line} x")]


def test_a_name_that_breaks_wikilinks_gets_a_markdown_link():
    assert link("Projects/a/C# tips.md", source="Projects/a/INDEX.md") == "[C# tips](C%23%20tips.md)"
    assert link("Projects/a/b.md", "x|y]]", in_table=True) == "[[Projects/a/b\\|x y]]"


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("Projects/a/state.md", "state"),
        ("projects/a/DRAFTS/impl_x.md", "draft"),
        ("Projects/a/docs/index.md", "note"),
        ("Projects/a/INDEX-2026.md", "index"),
        ("Context/Handoffs/LATEST.md", "generated"),
        ("Projects/a/AGENTS.md", "instructions"),
    ],
)
def test_ownership_ignores_letter_case(path, kind):
    assert Folders().kind_of(path) == kind


def test_conflict_copies_are_recognised():
    assert is_conflict_copy("a.sync-conflict-20270101-101010-ABCDEFG.md")
    assert is_conflict_copy("a (Ann's conflicted copy 2027-01-02 (1)).md")
    assert not is_conflict_copy("Resolving a merge conflict (git).md")


def test_drops_and_originals_never_overwrite(vault):
    assert drop(vault, "one", "../a.md") != drop(vault, "two", "../a.md")
    assert len(snapshot(vault / "Inbox/_incoming")) == 2
    assert archive(vault, "a.md", b"one") == archive(vault, "a.md", b"one") != archive(vault, "a.md", b"two")
