from datetime import date

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pipeline.text.dates import parse_date
from pipeline.text.frontmatter import Note, compose
from pipeline.text.gist import gist_of, tags_of, title_of
from pipeline.vault.state import parse_state

OURS = {"summary": "One: line", "themes": ["a", "b c"], "vp_id": "0123"}
PIECES = [
    "---",
    "----",
    "...",
    "",
    "title: a: b",
    "tags:",
    "  - x",
    "- y",
    "# note",
    "prose here",
    'k: "v',
    "k: |",
    "é",
    "  k: v",
    "+++",
    "k = 1",
]
documents = st.builds(str.join, st.sampled_from(["\n", "\r\n", "\r"]), st.lists(st.sampled_from(PIECES) | st.text()))


@pytest.mark.parametrize(
    "typed", ["Plan: phase two", "2026-03-01", "1.10", "no", "C# notes", "Issue #5", "{{date}}", "[[A]], [[B]]"]
)
def test_a_value_is_the_text_as_typed(typed):
    assert Note(f"---\ntitle: {typed}\nproject: garden\n---\nBody").get("title") == typed


def test_one_bad_line_hides_no_other():
    note = Note('---\nrelated: [[A]], [[B]]\nbroken: "open\nPrivate: Yes # sure\ntags:\n- a\n- "b"\n---\n')
    assert note.private
    assert note.get_list("tags") == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        "---\r\ntitle: Plan: two\r\n---\r\nBody\r\n",
        "\n---\ntitle: x\n---\nBody",
        "----\ntitle: x\n----\nBody",
        "---\n---\nBody",
    ],
)
def test_our_lines_join_the_authors_block(text):
    result = Note(text).with_fields(OURS)
    assert result.count("---") == text.count("---")
    assert [line for line in result.splitlines(True) if line in text.splitlines(True)] == text.splitlines(True)
    assert Note(result).id == "0123"
    assert ("\r\n" in text) == ("vp_added: [summary, themes]\r\n" in result)


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: x\n\nProse.\n",
        "---\ntitle: x\nProse.\n\n---\nMore",
        "---\nA rule.\n---\n",
        '+++\ntitle = "x"\n+++\n',
    ],
)
def test_an_unsound_block_is_left_alone(text):
    assert Note(text).with_fields(OURS) == text


@pytest.mark.parametrize(
    "opening",
    ["---\nprivate: true\n", "---\n  private: yes\n---", '---\n{"private": true}\n---', "+++\nprivate = true\n+++"],
)
def test_any_kind_of_block_keeps_a_note_private(opening):
    assert Note(f"{opening}\nDear diary").private


def test_an_indented_block_stays_valid_yaml():
    text = Note("---\n  title: x\n  tags:\n    - a\n---\nBody").with_fields({"vp_id": "b"})
    assert yaml.safe_load(text.split("---")[1]) == {"title": "x", "tags": ["a"], "vp_id": "b"}


@pytest.mark.parametrize(
    "typed", [" a, b", " #a #b", " [#a, #b]", "\n  - #a\n  - #b", "\n\t- a\n\t- 'b'", "\n- a # first\n# more\n- b"]
)
def test_tags_as_people_list_them(typed):
    assert tags_of(Note(f"---\ntags:{typed}\n---\n")) == ["a", "b"]


def test_the_authors_summary_wins():
    note = Note(Note("---\nSummary: mine\n---\nBody").with_fields(OURS))
    assert note.get("summary") == "mine"
    assert note.as_written == "---\nSummary: mine\n---\nBody"


@given(documents)
def test_adding_fields_changes_neither_body_nor_digest(text):
    before = Note(text)
    after = Note(before.with_fields(OURS))
    assert after.body == before.body
    assert after.digest == before.digest
    assert after.with_fields(OURS) == after.text


@given(st.text(), st.lists(st.text(min_size=1), min_size=1))
def test_any_text_stays_text_in_yaml(value, items):
    text = compose({"value": value + "!", "items": items}, "Body")
    assert yaml.safe_load(text[4 : -len("---\nBody")]) == {"value": value + "!", "items": items}
    assert Note(text).body == "Body"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_way_a_file_was_saved_does_not_matter(encoding, newline):
    text = "---\ntitle: Café\n---\nRéunion avec Zoë: le budget est de 30 €.\n"
    note = Note.from_bytes(text.replace("\n", newline).encode(encoding))
    assert (note.digest, note.get("title")) == (Note(text).digest, "Café")


@pytest.mark.parametrize(
    "typed",
    [
        "2027-03-14",
        "2027/3/14 09:00",
        "14 March 2027",
        "Mar 14th, 2027",
        "14.03.2027",
        "3/14/2027",
        "202703140900 Idea",
        "DOC-20270314-WA0003",
        "IMG_20270314_090000",
    ],
)
def test_dates_as_people_spell_them(typed):
    assert parse_date(typed) == date(2027, 3, 14)


@pytest.mark.parametrize("typed", ["03/04/2027", "2027-13-01", "soon"])
def test_an_ambiguous_date_is_not_guessed(typed):
    assert parse_date(typed) is None


def test_what_is_extracted():
    note = Note("# The **beds**\n\n```\n#include <x>\n```\nWater the [[beds|raised beds]] daily. #garden\n")
    assert title_of(note, "a.md") == "The beds"
    assert gist_of(note).summary.startswith("Water the raised beds daily.")
    assert tags_of(note) == gist_of(note).themes == ["garden"]


def test_pasted_colour_codes_and_export_headers_stay_out_of_a_summary():
    assert gist_of(Note("Created: March 27, 2020\n\n\x1b[32mThe build passed.\x1b[0m")).summary == "The build passed."


def test_a_credential_is_masked_before_the_summary_is_cut():
    secret = "Zq8" * 20
    assert "Zq8" not in gist_of(Note(f"{'word ' * 26} api_key: {secret}")).summary


@given(documents)
def test_any_text_can_be_described(text):
    note = Note(text)
    assert "\n" not in gist_of(note).summary + "".join(gist_of(note).themes)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_an_accent_late_in_a_long_file_is_read(encoding):
    text = "A plain line.\n" * 30_000 + "Le café était très réussi.\n"
    assert Note.from_bytes(text.encode(encoding)).text == text


def test_saying_that_nothing_is_stuck_is_no_item():
    state = parse_state("## Stuck\n- Nothing right now.\n- _No blockers_\n- N/A\n- Nothing grows in bed 2\n")
    assert [item.text for item in state.items] == ["Nothing grows in bed 2"]
