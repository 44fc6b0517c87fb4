import random
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pipeline.text.links import Resolver, links_in
from pipeline.text.markdown import inline_text, lines_of, prose, unwrapped, without_code, without_comments
from pipeline.text.markup import inert, markdown_table

PIECES = ["`", "```", "~~~", "\n", "\r\n", "\r", "    ", "\t", "- ", "1. ", "> ", "# ", "[ ] ", "a", "é", "|", "---"]
MARKS = ["<!--", "-->", "%%", "$$", "<%", "%>", "<pre>", "</pre>", "[[a]]", "](b.png)", "[", "\0", "\\"]
documents = st.lists(st.sampled_from(PIECES + MARKS), max_size=30).map("".join)


@given(documents)
def test_blanking_keeps_every_position(text):
    for blanked in (prose(text), without_code(text)):
        assert len(blanked) == len(text)
        assert all(new in (old, " ") for old, new in zip(text, blanked, strict=True))
    assert without_comments(text).count("\n") == text.count("\n")


@given(documents)
def test_lines_come_in_order_and_once(text):
    numbers = [line.number for line in lines_of(text)]
    assert numbers == sorted(set(numbers))
    assert all("\n" not in inline_text(line.text) for line in unwrapped(lines_of(text)))


@given(documents)
def test_a_link_is_where_it_says(text):
    assert all(text[link.start : link.end].strip() for link in links_in(text) if link.target.strip())


@given(documents)
def test_a_text_reads_the_same_block_by_block(text):
    whole = lines_of(text), prose(text)
    with patch("pipeline.text.markdown._MOST_TOKENS", 0):
        assert (lines_of(text), prose(text)) == whole


def test_what_each_line_is():
    text = "Title\n=====\n- [x] one\n  goes on\n    - two\n\n• three\n\n| a |\n|---|\n| b |\n\n```\n# no\n```\n"
    assert [(line.role, line.text, line.depth, line.done) for line in unwrapped(lines_of(text))] == [
        ("heading", "Title", 0, False),
        ("item", "one goes on", 1, True),
        ("item", "two", 2, False),
        ("item", "three", 1, False),
        ("head", "| a |", 0, False),
        ("row", "| b |", 0, False),
    ]


@pytest.mark.parametrize("text", ["## Next\n\t- dig", "## Next\n<details>\n- dig\n</details>", "Next\n-[ ] dig"])
def test_a_list_as_people_type_it(text):
    assert [line.text for line in lines_of(text) if line.role == "item"] == ["dig"]


@pytest.mark.parametrize(
    ("target", "source", "found"),
    [
        ("plan", "a/x.md", "a/plan.md"),
        ("PLAN", "c/x.md", "plan.md"),
        ("../b/deep/plan.md", "a/x.md", "b/deep/plan.md"),
        ("deep/plan", "a/x.md", "b/deep/plan.md"),
        ("a.png", "b/x.md", "b/deep/a.png"),
        ("eep/plan", "a/x.md", None),
        ("../nowhere/plan", "a/x.md", None),
    ],
)
def test_which_file_a_link_means(target, source, found):
    paths = ["plan.md", "a/plan.md", "b/deep/plan.md", "a/a.png", "b/deep/a.png"]
    assert Resolver(paths).resolve(target, source) == found


def test_a_written_table_shows_every_cell_whatever_the_rows_lengths_and_bars():
    chance = random.Random(5)
    for _ in range(100):
        rows = [[f"a{chance.choice(['', '|', ' | '])}b" for _ in range(chance.randint(1, 4))] for _ in range(3)]
        escaped = [[chance.choice([cell, inert(cell)]) for cell in row] for row in rows]
        tokens = MarkdownIt().enable("table").parse(markdown_table(escaped))
        assert [t.content for t in tokens if t.type == "inline" and t.content] == [c for row in rows for c in row]
