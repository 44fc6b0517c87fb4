from hypothesis import given
from hypothesis import strategies as st

from pipeline.search.store import PASSAGE_BYTES, split_passages

PIECES = st.sampled_from(["word ", "End. ", "# ", "会議。", "会" * 300, "x" * 900, " " * 800, "two words " * 30])
LINES = st.lists(st.lists(PIECES, max_size=6).map("".join), max_size=20)


@given(LINES)
def test_passages_hold_all_the_text_at_the_lines_they_name(lines):
    passages = split_passages(lines, 3)
    assert "".join("".join(passage.text for passage in passages).split()) == "".join("".join(lines).split())
    for first, last, text in passages:
        assert text.count("\n") == last - first
        assert len(text.encode()) < 2 * PASSAGE_BYTES + len(lines)
        for number, part in enumerate(text.split("\n"), first):
            assert part in lines[number - 3]


def test_a_heading_opens_a_passage():
    lines = ["# One", "text " * 50, "", "## Two", "more"]
    assert [passage[:2] for passage in split_passages(lines)] == [(1, 2), (4, 5)]
