"""A proposal does not stay open once the person has dealt with it, in whatever way."""

import json

import pytest

from pipeline.synthesize.stats import stats_of

NEWS, DECISION = "The bank approved our merchant account.", "We decided to wrap each parcel in green paper."
ITEM = "- Waiting for the bank to approve the merchant account\n"


def listed(cli):
    proposals = json.loads(cli("suggestions", "--all", "--json").stdout)["proposals"]
    return {one["relation"]: (one["status"], one["project"]) for one in proposals if "item" in one}


def test_accepting_shows_the_line_and_opens_no_gate(shop, cli):
    [proposal] = shop.propose(NEWS)
    state = (shop.folder / "STATE.md").read_bytes()
    edit = f"In Projects/shop/STATE.md, line 7, take out of Stuck: “{ITEM[2:-1]}”"
    assert edit in cli("accept", proposal.id).stdout and edit in cli("suggestions").stdout
    assert listed(cli) == {"unblocks": ("accepted", "shop")} and (shop.folder / "STATE.md").read_bytes() == state
    assert "has no draft" in cli("gate", proposal.id, code=1).stdout
    cli("draft", proposal.id)


def test_each_ruling_is_logged_and_undone_in_turn(shop, cli):
    ids = [proposal.id for proposal in shop.propose(NEWS, DECISION)]
    cli("reject", *ids)
    cli("accept", ids[0])
    for expected in (["accepted", "rejected"], ["rejected", "rejected"], ["rejected", "open"], ["open", "open"]):
        assert [status for status, _ in listed(cli).values()] == expected
        cli("undo")
    assert (shop.log.count("**Rejected"), shop.log.count("**Accepted"), shop.log.count("**Reopened")) == (3, 1, 2)


@pytest.mark.parametrize(
    ("stuck", "status"),
    [
        ("", "closed"),
        (f"- [x]{ITEM[1:]}", "closed"),
        (f"## In Progress\n{ITEM}", "closed"),
        ("- Waiting for the bank to send the card reader\n", "closed"),
        (f"- No ink\n* **{ITEM[2:-1]}**.\n", "open"),
    ],
)
def test_it_closes_when_its_item_changes_or_goes(shop, cli, stuck, status):
    shop.propose(NEWS)
    shop.write("STATE.md", (shop.folder / "STATE.md").read_text().replace(ITEM, stuck))
    shop.wait(days=8)
    assert listed(cli) == {"unblocks": (status, "shop")}
    assert stats_of(shop.vault)[0].ignored == (status == "open")


def test_it_follows_its_note_or_closes_if_it_was_about_the_old_project(shop, cli):
    cli("project", "gifts")
    _, decision = shop.propose(NEWS, DECISION)
    for note in ("note001.md", "note002.md"):
        cli("move", note, "gifts")
    shop.wait(days=3)
    shop.run()
    assert listed(cli) == {"unblocks": ("closed", "shop"), "new": ("open", "gifts")}
    log = shop.vault.read_text("Projects/gifts/SUGGESTIONS.md")
    assert log.count("### p-") == 1 and decision.id in log and "[[Projects/gifts/note002|" in log
    cli("undo")
    shop.run()
    assert listed(cli)["new"] == ("open", "shop")


def test_no_note_waits_more_than_two_days(shop):
    shop.add(DECISION, fill=1)
    for hours, blocks in ((0, 0), (47, 0), (2, 1)):
        shop.wait(hours=hours)
        shop.run()
        assert len(shop.blocks) == blocks


def test_an_accepted_addition_is_listed_until_it_is_made(shop, cli):
    [proposal] = shop.propose(DECISION)
    cli("accept", proposal.id)
    assert f"yours to change:\n  To Projects/shop/STATE.md, add: “{DECISION}”" in cli("suggestions").stdout
    shop.write("STATE.md", f"## Recent Decisions\n- {DECISION}\n")
    assert "yours to change" not in cli("suggestions").stdout
