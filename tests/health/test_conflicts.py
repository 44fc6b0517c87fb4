import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.health.conflicts import (
    MARKERS,
    Versions,
    compare,
    conflicts_for_agents,
    find_conflicts,
    keep_version,
    parse_copy,
    read_versions,
    resolve_for_agent,
    with_markers,
)
from pipeline.vault import files
from pipeline.vault.errors import Changed, VaultError
from pipeline.vault.records import Placed
from tests.trees import configure, snapshot, write

MARK = ".sync-conflict-20270102-101500-ABCDEFG"
ORIGINAL, COPY = "Projects/garden/plan.md", f"Projects/garden/plan{MARK}.md"


def found(vault, catalog, tree):
    write(vault, tree)
    catalog.refresh()
    return find_conflicts(catalog)


def archived(vault):
    return sorted(data for path, data in snapshot(vault).items() if path.startswith("Inbox/_archive/2"))


@pytest.mark.parametrize(
    ("copy", "expected"),
    [
        (f"a/plan{MARK}.md", ("a/plan.md", "Syncthing", "laptop", "2027-01-02 10:15")),
        (f"a.tar{MARK}.gz", ("a.tar.gz", "Syncthing", "laptop", "2027-01-02 10:15")),
        (f"Makefile{MARK}", ("Makefile", "Syncthing", "laptop", "2027-01-02 10:15")),
        (f"a{MARK}{MARK}.md", ("a.md", "Syncthing", "laptop", "2027-01-02 10:15")),
        ("a.sync-conflict-20270102-101500.md", ("a.md", "Syncthing", "", "2027-01-02 10:15")),
        ("a (Ann's conflicted copy 2027-01-02).md", ("a.md", "Dropbox", "Ann", "2027-01-02")),
        ("a (v2) (Ann's Mac's conflicted copy 2027-01-02 (1)).md", ("a (v2).md", "Dropbox", "Ann's Mac", "2027-01-02")),
        ("a (conflicted copy 2027-01-02 101500).md", ("a.md", "Dropbox", "", "2027-01-02")),
        ("a (role conflict) (Case Conflict 1).md", ("a (role conflict).md", "Dropbox", "", "")),
        ("a (Conflicted copy My iPad 202701021015).md", ("a.md", "Obsidian Sync", "My iPad", "2027-01-02 10:15")),
    ],
)
def test_a_copy_s_name_is_read(copy, expected):
    assert parse_copy(copy, {"abcdefg-HIJKLMN-OPQRSTU": "laptop"})[1:] == expected


def test_copies_are_found_anywhere_but_in_a_sync_tool_s_own_folders(vault, catalog):
    copies = [f"{stem}{MARK}.md" for stem in ("Ideas/a", "Inbox/_archive/x/a", "Inbox/_incoming/p/a")]
    hidden = [f".claude/a{MARK}.json", f".obsidian/a{MARK}.json", f"{MARK}.gitignore"]
    others = [f".stversions/a{MARK}.md", f"Inbox/_incoming/.syncthing.a{MARK}.md.tmp", "Ideas/On conflict.md"]
    conflicts = found(vault, catalog, dict.fromkeys(copies + hidden + others, "text"))
    assert [conflict.copy for conflict in conflicts] == copies
    assert [conflict.copy for conflict in find_conflicts(catalog, hidden_too=True)] == copies + hidden
    assert not catalog.entries.keys() & set(copies)


def test_an_agent_is_not_shown_the_difference_of_a_file_written_from_other_notes(vault, catalog):
    found(vault, catalog, {f"Projects/garden/SUGGESTIONS{MARK}.md": "A quotation from a note that is private now."})
    [report] = conflicts_for_agents(catalog)
    assert "quotation" not in json.dumps(report)


@pytest.mark.parametrize("extension", ["md", "png"])
@pytest.mark.parametrize(
    ("original", "keep", "left", "losers"),
    [
        (b"\0one", "original", b"\0one", [b"\0two"]),
        (b"\0one", "copy", b"\0two", [b"\0one"]),
        (b"\0two", "copy", b"\0two", [b"\0two"]),
        (None, "original", None, [b"\0two"]),
        (None, "copy", b"\0two", []),
    ],
)
def test_the_winner_stays_and_the_loser_is_archived(vault, catalog, extension, original, keep, left, losers):
    tree = {f"Ideas/a{MARK}.{extension}": b"\0two"} | ({f"Ideas/a.{extension}": original} if original else {})
    [conflict] = found(vault, catalog, tree)
    keep_version(vault, conflict, keep)
    assert files.read(vault / conflict.original) == left
    assert archived(vault) == losers
    assert found(vault, catalog, {}) == []


def test_a_copy_is_paired_with_its_note_after_that_was_moved(vault, catalog):
    vault.ledger.append(Placed(id="n1", path=ORIGINAL, by="person"))
    tree = {ORIGINAL: "---\nvp_id: n1\n---\none", f"Inbox/_needs_review/plan{MARK}.md": "---\nvp_id: n1\n---\ntwo"}
    assert found(vault, catalog, tree)[0].original == ORIGINAL


def test_an_edit_made_while_the_person_decides_survives(vault, catalog):
    [conflict] = found(vault, catalog, {ORIGINAL: "one", COPY: "two"})
    seen = read_versions(vault, conflict)
    write(vault, {ORIGINAL: "three"})
    with pytest.raises(Changed):
        keep_version(vault, conflict, "copy", seen)
    assert (vault.read_text(ORIGINAL), vault.read_text(COPY)) == ("three", "two")


@pytest.mark.parametrize(
    ("settings", "original", "copy"),
    [
        ("", "---\nprivate: true\n---\none", "two"),
        ("", "one", "---\nprivate: true\n---\ntwo".encode("utf-16")),
        ('private = ["plan.md"]', "one", "two"),
    ],
)
def test_an_agent_neither_sees_nor_settles_a_private_conflict(vault, catalog, settings, original, copy):
    configure(vault, settings)
    assert found(vault, catalog, {ORIGINAL: original, COPY: copy})
    assert conflicts_for_agents(catalog) == []
    with pytest.raises(VaultError, match="no conflict"):
        resolve_for_agent(catalog, COPY, "copy")


def test_an_agent_sees_a_masked_difference_and_carries_out_the_choice(vault, catalog):
    raw = {f"Inbox/_incoming/raw{MARK}.md": "unread drop"}
    found(vault, catalog, {ORIGINAL: "api_key: Zx81kQp0vB77\n", COPY: "api_key: Ty55mWq2cD90\nbeans\n", **raw})
    shown = json.dumps(conflicts_for_agents(catalog))
    assert "+ beans" in shown and "- api_key" in shown
    assert not any(hidden in shown for hidden in ("Zx81", "Ty55", "unread drop"))
    assert "Kept the copy" in resolve_for_agent(catalog, "PLAN.md", "copy")
    assert "beans" in vault.read_text(ORIGINAL)


def test_encoding_and_line_ends_are_no_difference():
    assert compare(Versions("é\r\nb\r\n".encode("utf-16"), "é\nb\n".encode())).lines == []


LINES = st.lists(st.sampled_from(["a", "b", "c", "", "é"]), max_size=12)


@given(LINES, LINES)
def test_either_version_can_be_recovered_from_the_text_to_merge(one, other):
    versions = Versions(*("".join(f"{line}\n" for line in lines).encode() for lines in (one, other)))
    sides, into = ([], []), (0, 1)
    for line in with_markers(versions).splitlines():
        if line in MARKERS:
            into = ((0,), (1,), (0, 1))[MARKERS.index(line)]
        else:
            for side in into:
                sides[side].append(line)
    assert sides == (one, other)
    assert bool(compare(versions).lines) == (one != other)


def test_the_command_lists_without_changing_and_settles_without_a_terminal(vault, cli):
    configure(vault, '[devices]\nABCDEFG = "laptop"')
    second = "Projects/garden/plan (Conflicted copy phone 202701021015).md"
    write(vault, {ORIGINAL: "peas\n", COPY: "beans\n", second: "kale\n"})
    before = snapshot(vault)
    listed = cli("conflicts").stdout
    assert "laptop" in listed and "- peas" in listed and "+ beans" in listed
    assert "several conflicts" in cli("conflicts", ORIGINAL, "--keep", "copy", code=1).stderr
    assert "empty" in cli("conflicts", COPY, "--merged", "-", code=1).stderr
    assert "markers" in cli("conflicts", COPY, "--merged", "-", stdin="\n".join(MARKERS), code=1).stderr
    cli("conflicts", "--keep", "copy", code=2)
    assert snapshot(vault) == before

    cli("conflicts", vault / COPY, "--merged", "-", stdin="peas and beans\n")
    cli("conflicts", "plan.md", "--keep", "original")
    assert vault.read_text(ORIGINAL) == "peas and beans\n"
    assert archived(vault) == [b"beans\n", b"kale\n", b"peas\n"]
    assert json.loads(cli("conflicts", "--json").stdout) == {"conflicts": []}


def test_merging_in_an_editor_keeps_the_original_s_line_ends(vault, tmp_path):
    write(vault, {ORIGINAL: "# Plan\r\npeas\r\n", COPY: "# Plan\nbeans\n"})
    editor = tmp_path / "editor"
    editor.write_text('#!/bin/sh\ngrep -v "^[<=>]" "$1" > "$1.new" && cat "$1.new" > "$1" && rm "$1.new"\n')
    editor.chmod(0o755)
    ours, theirs = pty.openpty()
    os.write(ours, b"m\n")
    command = [Path(sys.executable).with_name("vaultpipe"), "conflicts"]
    subprocess.run(command, stdin=theirs, stdout=theirs, env={**os.environ, "EDITOR": editor}, check=True, timeout=30)
    os.close(ours)
    os.close(theirs)
    assert (vault / ORIGINAL).read_bytes() == b"# Plan\r\npeas\r\nbeans\r\n"
    assert len(archived(vault)) == 2


def test_a_private_notes_text_is_not_printed_without_a_terminal(vault, cli):
    write(vault, {ORIGINAL: "---\nprivate: true\n---\nThe biopsy.", COPY: "The scan."})
    shown = cli("conflicts").stdout + cli("conflicts", "--json").stdout
    assert "1 private conflict" in shown and COPY not in shown and "biopsy" not in shown and "scan" not in shown
    assert "biopsy" in cli("conflicts", "--private").stdout
