"""What an agent may read and edit."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.memory.access import why_not_write
from pipeline.memory.lines import MOST_BYTES, Edit, apply_edit, edit_lines, read_lines
from pipeline.text.secrets.values import MASK
from pipeline.vault.errors import VaultError

APPEND = Edit("append", "more")


@pytest.fixture
def write(vault, catalog):
    def save(path, content="one\n"):
        (vault / path).parent.mkdir(parents=True, exist_ok=True)
        (vault / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        catalog.refresh()
        return vault / path

    return save


@pytest.mark.parametrize("path", ["Ideas/a.md", "Projects/p/deep/a.md", "Inbox/_tasks/a.md", "Memory/user/a.md"])
def test_notes_tasks_and_memory_can_be_edited(catalog, write, path):
    file = write(path)
    assert edit_lines(catalog, path.upper(), APPEND) == path
    assert file.read_text() == "one\nmore\n"


NOT_EDITABLE = """Projects/p/STATE.md Projects/p/state.MD Ideas/State.md Projects/p/Drafts/impl_a.md
    Projects/p/ROADMAP.md
    Projects/p/SUGGESTIONS.md Projects/p/INDEX.md INDEX.md Context/Now.md context/Other.md Context/Handoffs/a.md
    Resources/Prompts/route.md vaultpipe.toml Context/tasks.json Daily/a.md Sessions/a.md Memory/themes/a.md
    Memory/cards/a.md Ideas/CLAUDE.md Inbox/_archive/a.md Inbox/_incoming/a.md .obsidian/a.md
    Ideas/a.sync-conflict-20260101-101010-ABCDEFG.md"""


@pytest.mark.parametrize("path", NOT_EDITABLE.split())
def test_what_others_own_cannot_be_edited(catalog, write, path):
    file = write(path, "# one\n")
    for typed in (path, path.lower(), f"Ideas/../{path}"):
        with pytest.raises(VaultError):
            edit_lines(catalog, typed, APPEND)
    assert file.read_text() == "# one\n"


def test_no_path_or_link_leads_out_of_the_vault(vault, catalog, write, tmp_path):
    outside = tmp_path / "outside.md"
    outside.write_text("one\n")
    swapped = write("Ideas/swapped.md")
    (vault / "Ideas/link.md").symlink_to(outside)
    (vault / "Ideas/folder").symlink_to(tmp_path)
    catalog.refresh()
    swapped.unlink()
    swapped.symlink_to(outside)
    for typed in ("../outside.md", str(outside), "Ideas/link.md", "Ideas/folder/outside.md", "Ideas/swapped.md", "\0"):
        with pytest.raises(VaultError):
            read_lines(catalog, typed)
        with pytest.raises(VaultError):
            edit_lines(catalog, typed, APPEND)
    assert outside.read_text() == "one\n"


def test_a_note_is_read_by_path_or_link_and_in_parts(vault, catalog, write):
    write("Ideas/Long.md", "".join(f"{number} {'x' * 100}\n" for number in range(1, 1001)))
    assert read_lines(catalog, "[[long|a label]]", 3, 4) == (
        "Ideas/Long.md",
        3,
        [f"{n} {'x' * 100}" for n in (3, 4)],
        1000,
        0,
    )
    assert MOST_BYTES * 0.8 < len("".join(read_lines(catalog, str(vault / "Ideas/Long.md")).lines)) < MOST_BYTES
    with pytest.raises(VaultError, match="lines 1 to 1000"):
        read_lines(catalog, "long", 1001)


def test_a_very_long_line_is_read_in_parts(catalog, write):
    write("Ideas/a.md", f"{'x' * MOST_BYTES}the rest\nnext\n")
    assert read_lines(catalog, "a").next_column == MOST_BYTES + 1
    assert read_lines(catalog, "a", column=MOST_BYTES + 1).lines == ["the rest", "next"]


def test_a_hash_in_a_name_does_not_lead_to_another_note(catalog, write):
    write("Ideas/C.md")
    write("Ideas/C# notes.md")
    assert edit_lines(catalog, "c# notes", APPEND) == "Ideas/C# notes.md"
    assert read_lines(catalog, "[[C#Pointers]]").path == "Ideas/C.md"


def test_an_empty_expected_appends_at_the_end():
    assert apply_edit("a\n\nb\n", Edit("append", "c", "")) == "a\n\nb\nc\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_edit_keeps_the_encoding_and_the_line_ends(catalog, write, encoding, newline):
    def saved(text):
        return f"La réunion a été déplacée à lundi.\n{text}".replace("\n", newline).encode(encoding)

    file = write("Ideas/a.md", saved("- [ ] café\nlast"))
    edit_lines(catalog, "Ideas/a.md", Edit("tick", expected="- [ ] café"))
    edit_lines(catalog, "Ideas/a.md", Edit("append", "thé\nlait", "- [x] café", 2))
    edit_lines(catalog, "Ideas/a.md", Edit("replace", "end", "last"))
    edit_lines(catalog, "Ideas/a.md", APPEND)
    assert file.read_bytes() == saved("- [x] café\nthé\nlait\nend\nmore")


@pytest.mark.parametrize(
    ("text", "edit", "reason"),
    [
        ("a\nb\n", Edit("replace", "x", "c", 2), "has changed"),
        ("new\na\nb\n", Edit("replace", "x", "b", 2), "is at line 3"),
        ("a\na\n", Edit("replace", "x", "a"), "more than once"),
        ("a\nb\n", Edit("replace", "x", line=1), "give `expected`"),
        ("a\nb\n", Edit("replace", "x", "a\nb"), "has changed"),
        ("a\n", Edit("tick", expected="a"), "no box"),
        ("a\n", Edit("append"), "nothing to append"),
        ("---\nprivate: false\n---\n", Edit("replace", "", "private: false"), "private"),
        ("---\nvp_id: 1\n---\n", Edit("replace", "vp_id: 2", "vp_id: 1"), "vp_"),
        ("---\na: 1\n---\nb\n", Edit("replace", "", "---", 3), "sound"),
        ("password: hunter2abc9\n", Edit("replace", "x", f"password: {MASK}"), "holds a credential"),
        ("password: hunter2abc9\n", Edit("append", "x", "password: hunter2abc9"), "has changed"),
        ("api_key: |\n  zq81Kd93mXw7pl4T\n", Edit("replace", "x", "api_key: |"), "uncover"),
    ],
)
def test_refused_edits(text, edit, reason):
    with pytest.raises(VaultError, match=reason):
        apply_edit(text, edit)


def test_a_credential_stays_where_it_was_and_no_new_one_is_written():
    text = "- [ ] rotate password: hunter2abc9\n"
    assert apply_edit(text, Edit("tick", expected=f"- [ ] rotate password: {MASK}")) == text.replace("[ ]", "[x]")
    assert apply_edit(text, Edit("append", "password: tiger7xyz1")) == f"{text}password: {MASK}\n"


@given(st.lists(st.text("ab \t\x0c\u2028é", min_size=1), min_size=1), st.sampled_from(["\n", "\r\n", "\r"]), st.data())
def test_a_replacement_changes_one_line_and_nothing_else(lines, newline, data):
    place = data.draw(st.integers(0, len(lines) - 1))
    ending = data.draw(st.sampled_from(["", newline]))
    edited = apply_edit(newline.join(lines) + ending, Edit("replace", "new", lines[place], place + 1))
    assert edited == newline.join([*lines[:place], "new", *lines[place + 1 :]]) + ending


def test_only_a_projects_own_state_is_the_owners_alone(vault):
    assert why_not_write(vault, "Projects/shop/state.md") and not why_not_write(vault, "Projects/shop/notes/state.md")
