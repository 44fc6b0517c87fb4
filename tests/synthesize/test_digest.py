"""Proposals without a model."""

import json

import pytest

from pipeline.synthesize.novelty import Likeness
from pipeline.synthesize.phrases import kind_by_label, kind_by_phrase
from pipeline.synthesize.suggestions import MOST_PROPOSALS
from pipeline.vault.cache import Cache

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
]


def outline(proposals):
    return [(proposal.relation, proposal.item, quote.text) for proposal in proposals for quote in proposal.quotes]


@pytest.mark.parametrize("means", ["words_only", "meanings"])
def test_passages_are_paired_with_the_items_they_bear_on(shop, request, means):
    request.getfixturevalue(means)
    proposals = shop.propose(*NOTES)
    assert outline(proposals) == EXPECTED
    assert len(proposals) == MOST_PROPOSALS and proposals[-1].bearing == "Decision, new to STATE.md"
    assert shop.propose(*NOTES) == []
    assert "Nothing worth proposing." in shop.log and "5 already in STATE.md or proposed before" in shop.log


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


@pytest.mark.parametrize(
    "note",
    [
        "The bank has not approved the merchant account, and wants two more forms.",
        "I sent the bank a reminder about the merchant account.",
        "I hope to have the product images migrated to the CDN and finished by Sunday",
        "Product images CDN ist noch nicht fertig",
        "The neighbours got their merchant account approved by the bank",
        "---\nsource: https://example.org\n---\nThe bank approved the merchant account. We were blocked by fees.",
        "## Prompt:\nWhich database?\n\n## Response:\nLet's go with Postgres instead of SQLite.",
    ],
)
def test_what_has_not_happened_to_this_project_claims_nothing(shop, note):
    assert shop.propose(note) == []


def test_a_task_or_blocker_that_state_has_in_other_words_is_no_news(shop, meanings):
    assert shop.propose("- [ ] Draft a policy for returns", "Still waiting on the bank's merchant approval.") == []


def test_lists_under_telling_headings_count_and_code_does_not(shop):
    note = "## Decisions\n- Call the printer\n\n## Ideas\n- Paint the van\n\n```\n- [ ] In a code sample\n```\n"
    proposals = shop.propose(note + "<!-- - [ ] In a comment -->\n- [x] Long since ticked", "我们决定改用再生纸箱。")
    assert [proposal.quotes[0].text for proposal in proposals] == ["Call the printer", "我们决定改用再生纸箱。"]


def test_a_long_list_crowds_out_nothing_and_the_rest_is_counted(shop):
    proposals = shop.propose("\n".join(f"- Decision: Photograph product {number}" for number in range(2000)), *NOTES)
    assert len(proposals) <= MOST_PROPOSALS
    assert set(outline(proposals)) > set(EXPECTED)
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
        ("Let's go with cursor pagination.", "decision"),
        ("Interviews are held up by the ethics board.", "blocker"),
        ("Blockers: none at the moment", None),
        ("We haven't decided on a name.", None),
        ("We are no longer blocked on the key.", None),
        ("Have we decided on a name?", None),
        ("If we decided to move, it would cost more.", None),
        ("Napoleon decided to march east.", None),
        ("The thread is blocked while it reads.", None),
    ],
)
def test_what_a_sentence_records(sentence, kind):
    assert (kind_by_label(sentence) or kind_by_phrase(sentence)) == kind


@pytest.mark.parametrize(
    ("note", "found"),
    [
        ("**Risks & blockers**\n- The van is broken", ["The van is broken"]),
        ("- Decisions:\n  - Paint the van\n- Lunch was good", ["Paint the van"]),
        ("## Blockers\n- None this week", []),
        ("| Action | Owner |\n|-|-|\n| Paint the van | Lee |\n| Wash the van | done |", []),
        (f"{'the hall is lovely and big ' * 20}so we decided to rent it", ["we decided to rent it"]),
        (
            "---\nsource: https://example.com/talk\n---\nWe decided to sell.\n## My notes\nDecision: try this",
            ["Decision: try this"],
        ),
    ],
)
def test_minutes_memos_and_clippings(shop, note, found):
    assert [quote for _, _, quote in outline(shop.propose(note))] == found


@pytest.mark.parametrize(
    ("old", "new", "repeats"),
    [
        ("Remove the legacy export feature", "Delete the old export feature", True),
        ("Offer annual billing", "Let customers pay yearly", True),
        ("Order tomato seeds", "Buy tomato seeds", True),
        ("Order tomato seeds", "Order pepper seeds", False),
        ("Replace the moisture sensor", "Calibrate the moisture sensor", False),
        ("Raise the membership fee", "Lower the membership fee", False),
        ("Use SQLite instead of Postgres", "Use Postgres instead of SQLite", False),
        ("Upgrade to Python 3.12", "Upgrade to Python 3.13", False),
        ("Waiting for the bank to approve the loan", "The bank approved the loan", False),
    ],
)
def test_other_words_for_the_same_step(meanings, old, new, repeats):
    assert Likeness(Cache(None)).repeats(new, [old]) == repeats


def test_reference_notes_give_a_summary_and_hardly_any_false_finding(shop, shared):
    rows = map(json.loads, (shared / "routing/jbranchaud-til.jsonl").read_text().splitlines())
    proposals = shop.propose(*[row["text"] for row in rows if row["folder"] == "git"])
    assert len(proposals) <= 2
    assert "60 new notes" in shop.log and "Recurring: " in shop.log and "commit" in shop.log.rpartition("Recurring")[2]


def test_tasks_are_left_to_their_own_list(shop):
    assert shop.propose("- [ ] Call the printer", "## Action items\n- Lena to write the copy", "TODO: oil it") == []


def test_a_word_that_only_begins_like_plan_is_no_plan(shop):
    [proposal] = shop.propose("Planted myself at a desk and the bank approved the merchant account.")
    assert proposal.relation == "unblocks"
