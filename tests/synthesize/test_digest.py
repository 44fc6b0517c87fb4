"""Proposals without a model."""

import json

import pytest

from pipeline.synthesize import cues
from pipeline.synthesize.digest import MOST_ITEMS
from pipeline.synthesize.likeness import Likeness
from tests.synthesize.pairs import DIFFERENT, SAME

NOTES = (
    "# Standup\nThe bank approved our merchant account today. We decided to use Postgres instead of SQLite.",
    "- [ ] Write the returns policy\n- [ ] Ask the accountant about VAT\n- [x] Product images moved to the CDN",
    "Talked about packaging. We agreed to ship in recycled boxes.\n\nBlocked: the staging disk is full.",
)
EXPECTED = [
    ("contradicts", "Use SQLite instead of Postgres", "We decided to use Postgres instead of SQLite."),
    (
        "unblocks",
        "Waiting for the bank to approve the merchant account",
        "The bank approved our merchant account today.",
    ),
    ("done", "Migrate product images to the CDN", "Product images moved to the CDN"),
    ("new", "", "Blocked: the staging disk is full."),
    ("new", "", "We agreed to ship in recycled boxes."),
    ("new", "", "Ask the accountant about VAT"),
]


def outline(proposals):
    return [(proposal.relation, proposal.item, proposal.quotes[0].text) for proposal in proposals]


@pytest.mark.parametrize("means", ["words_only", "meanings"])
def test_passages_are_paired_with_the_items_they_bear_on(shop, request, means):
    request.getfixturevalue(means)
    assert outline(shop.propose(*NOTES)) == EXPECTED
    assert shop.propose(*NOTES) == []
    assert "Nothing worth proposing." in shop.log and "7 already in STATE.md or proposed before" in shop.log


@pytest.mark.parametrize(
    "state",
    [
        "#### STUCK\r\n* [ ] Bank approval of the merchant account\r\n",
        "**Blocked:** bank approval of the merchant account",
        "stuck\n-----\n1. Bank approval of the\n   merchant account",
    ],
)
def test_state_as_people_type_it(shop, state):
    shop.write("STATE.md", state)
    assert shop.propose(NOTES[0])[0].relation == "unblocks"


def test_a_project_needs_no_state(shop):
    (shop.folder / "STATE.md").unlink()
    assert [proposal.relation for proposal in shop.propose(NOTES[0])] == ["new"]


def test_what_has_not_happened_unblocks_nothing(shop):
    proposals = shop.propose("The bank has not approved the merchant account, and wants two more forms.")
    assert [proposal.relation for proposal in proposals] == ["touches"]


def test_lists_under_telling_headings_count_and_code_does_not(shop):
    note = "## Action items\n- Call the printer\n\n## Ideas\n- Paint the van\n\n```\n- [ ] In a code sample\n```\n"
    proposals = shop.propose(note + "<!-- - [ ] In a comment -->\n- [x] Long since ticked", "我们决定改用再生纸箱。")
    assert [proposal.quotes[0].text for proposal in proposals] == ["我们决定改用再生纸箱。", "Call the printer"]


def test_a_long_checklist_crowds_out_nothing_and_the_rest_is_counted(shop):
    proposals = shop.propose("\n".join(f"- [ ] Photograph product {number}" for number in range(2000)), *NOTES)
    assert len(proposals) <= MOST_ITEMS
    assert outline(proposals)[:5] == EXPECTED[:5]
    assert "Photograph product 0" in shop.log and "for lack of room" in shop.log


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("We’ve decided to drop the newsletter.", "decision"),
        ("Decided to sell online only.", "decision"),
        ("Wir haben uns für Stripe entschieden.", "decision"),
        ("I'm stuck on the tax form.", "blocker"),
        ("We can't ship until the labels arrive.", "blocker"),
        ("TODO: call the printer", "task"),
        ("Have we decided on a name?", None),
        ("If we decided to move, it would cost more.", None),
        ("Napoleon decided to march east.", None),
        ("The thread is blocked while it reads.", None),
    ],
)
def test_cues(sentence, kind):
    assert cues.kind_of(sentence) == kind


def test_other_words_for_the_same_step(meanings):
    likeness = Likeness()
    assert sum(likeness.repeats(new, [old]) for old, new in SAME) >= 17
    assert [new for old, new in DIFFERENT if likeness.repeats(new, [old])] == []


def test_reference_notes_give_a_summary_and_hardly_any_false_finding(shop, shared):
    rows = map(json.loads, (shared / "routing/jbranchaud-til.jsonl").read_text().splitlines())
    proposals = shop.propose(*[row["text"] for row in rows if row["folder"] == "git"])
    assert len(proposals) <= 2
    assert "60 new notes" in shop.log and "Recurring: " in shop.log and "commit (" in shop.log
