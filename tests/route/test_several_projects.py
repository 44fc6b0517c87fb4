"""A note that is about more than one project."""

import json

import pytest

from pipeline.text.frontmatter import Note
from pipeline.vault.creation import create_project
from pipeline.vault.records import Block
from tests.outlets import served
from tests.route.replies import says
from tests.sample import ON_TOPIC, drop, folder_with, run
from tests.trees import configure, snapshot, write

GARDEN = ON_TOPIC["garden"].rstrip(".").lower()
SHOP = "then the zqcheckout broke again and we decided to drop the coupons"
MEMO = f"walking home {GARDEN} {SHOP} anyway more compost"
PART = {"project": "webshop", "quote": "then the zqcheckout", "until": "drop the coupons"}


def filing(reply):
    return lambda chat: reply(chat) if "destination" in chat.schema["properties"] else {"proposals": []}


def index(vault, project):
    return vault.read_text(f"Projects/{project}/INDEX.md").replace("\\|", "|")


def read_for(server, project):
    return [chat.user for chat in server.chats if f"Project: {project}" in chat.system]


def test_it_has_one_home_and_each_project_reads_its_own_part_once(vault, server):
    write(vault, {"vaultpipe.toml": "[proposals]\nthreshold = 1\n"})
    server.replies = filing(says("garden", others=[PART]))
    drop(vault, {"memo.md": MEMO})
    run(vault)
    run(vault)
    assert Note(vault.read_text("Projects/garden/memo.md")).get_list("projects") == ["garden", "webshop"]
    assert "[[Projects/garden/memo|" in index(vault, "webshop")
    assert SHOP in index(vault, "webshop") and "tomatoes" not in index(vault, "webshop")
    (for_shop,), (for_garden,) = read_for(server, "webshop"), read_for(server, "garden")
    assert for_shop.endswith(f"===\n{SHOP}")
    assert GARDEN in for_garden and "more compost" in for_garden and "zqcheckout" not in for_garden


@pytest.mark.parametrize("part", [PART | {"quote": "the shop is on fire"}, PART | {"project": "../elsewhere"}, "shop"])
def test_a_claim_that_does_not_check_is_dropped(vault, server, part):
    server.replies = [says("garden", others=[part])]
    drop(vault, {"memo.md": MEMO})
    run(vault)
    assert not Note(vault.read_text("Projects/garden/memo.md")).has("projects")
    assert "memo" not in index(vault, "webshop")


@pytest.mark.parametrize(
    "text",
    [
        "We decided to sow beans. #garden\nWe decided to drop the coupons. #webshop\n",
        "#garden #webshop\n## Garden\nWe decided to sow beans.\n## Webshop\n- We decided to drop the coupons.\n",
        "---\nprojects: [Garden, '[[webshop]]']\n---\n- garden\n  - We decided to sow beans.\n"
        "- webshop\n  - We decided to drop the coupons.\n",
        "---\nproject: [garden, webshop]\n---\n#garden\nWe decided to sow beans.\n\n"
        "#webshop\nWe decided to drop the coupons.",
    ],
)
def test_naming_two_projects_means_both(vault, text):
    write(vault, {"vaultpipe.toml": "[proposals]\nthreshold = 1\n"})
    drop(vault, {"Sunday.md": text})
    run(vault)
    assert "[[Projects/garden/Sunday|" in index(vault, "webshop")
    garden, shop = (vault.read_text(f"Projects/{name}/SUGGESTIONS.md") for name in ("garden", "webshop"))
    assert "beans" in garden and "coupons" not in garden
    assert "coupons" in shop and "beans" not in shop
    before = snapshot(vault)
    run(vault)
    assert snapshot(vault) == before


def test_where_the_parts_cannot_be_told_apart_each_reads_it_all(vault):
    write(vault, {"vaultpipe.toml": "[proposals]\nthreshold = 1\n"})
    drop(vault, {"a.md": "We decided to sell the surplus beans online.\n\n#garden #webshop\n"})
    run(vault)
    assert all("surplus" in vault.read_text(f"Projects/{name}/SUGGESTIONS.md") for name in ("garden", "webshop"))


@pytest.mark.parametrize("renamed", ["garden", "webshop"])
def test_it_stays_listed_and_is_not_read_again_when_either_project_is_renamed(vault, renamed):
    write(vault, {"vaultpipe.toml": "[proposals]\nthreshold = 1\n"})
    drop(vault, {"a.md": "We decided to sell beans. #garden #webshop", "b.md": "#webshop Boxes"})
    run(vault)
    (vault / f"Projects/{renamed}").rename(vault / "Projects/new")
    run(vault)
    assert "/a|" in index(vault, "new" if renamed == "webshop" else "webshop")
    assert len(vault.ledger.of(Block)) == 2


def test_a_move_to_its_other_project_swaps_them_and_a_move_elsewhere_ends_it(vault, cli):
    drop(vault, {"a.md": "Sell the beans. #garden #webshop"})
    run(vault)
    cli("move", "a", "webshop")
    assert "[[Projects/webshop/a|" in index(vault, "garden")
    cli("move", "a", "marathon")
    assert "/a|" not in index(vault, "garden") + index(vault, "webshop")


@pytest.mark.parametrize("opening", ["", "+++\ntitle = 'memo'\n+++\n"])
def test_a_private_project_among_them_makes_the_note_private(vault, server, cli, opening):
    create_project(vault, "health")
    configure(vault, 'private = ["Projects/health"]')
    server.replies = [says("garden", quote="raised beds", others=[PART | {"project": "health"}])]
    drop(vault, {"memo.md": opening + MEMO})
    run(vault)
    assert folder_with(vault, "zqcheckout") == "Projects/garden"
    assert not any("zqcheckout" in text or "/memo" in text for text in served(cli, vault, "coupons"))
    assert json.loads(cli("search", "--private", "--json", "coupons").stdout)["results"]


def test_of_two_tagged_projects_the_private_one_is_the_home(vault):
    create_project(vault, "health")
    configure(vault, 'private = ["Projects/health"]')
    drop(vault, {"a.md": "Digging hurts my zqback. #garden #health"})
    run(vault)
    assert folder_with(vault, "zqback") == "Projects/health"
    assert "zqback" not in index(vault, "garden")


@pytest.mark.parametrize(("tags", "destination"), [("#garden #marathon", "garden"), ("#marathon", "Ideas")])
def test_a_private_part_makes_the_note_private_whatever_it_is_tagged_with(vault, server, cli, tags, destination):
    configure(vault, 'private = ["Projects/webshop"]')
    server.replies = [says(destination, others=[PART])]
    drop(vault, {"memo.md": f"{MEMO} {tags}"})
    run(vault)
    assert not any("zqcheckout" in text for text in served(cli, vault, "coupons"))


def test_a_poor_models_word_on_a_private_part_sends_the_note_to_review(vault, server, cli):
    configure(vault, 'private = ["Projects/webshop"]')
    server.replies = [says("Ideas")]
    drop(vault, {f"{number}.md": f"{ON_TOPIC['garden']} Day {number}." for number in range(12)})
    run(vault)
    server.replies = [says("garden", others=[PART])]
    drop(vault, {"memo.md": f"{MEMO} #garden"})
    run(vault)
    assert folder_with(vault, "zqcheckout") == "Inbox/_needs_review"
    assert not any("zqcheckout" in text for text in served(cli, vault, "coupons"))


def test_one_step_shares_a_note_that_the_model_made_private(vault, server, cli):
    configure(vault, 'private = ["Projects/webshop"]')
    server.replies = [says("garden", others=[PART])]
    drop(vault, {"memo.md": f"{MEMO} #garden"})
    run(vault)
    assert "also about webshop" in cli("why", "memo", "--private").stdout
    cli("share", "memo", "--private")
    run(vault)
    assert "memo" in cli("search", "--keyword", "coupons").stdout


def test_it_stays_listed_when_its_home_is_archived(vault):
    drop(vault, {"a.md": "Sell the beans. #garden #webshop"})
    run(vault)
    (vault / "Projects/garden").rename(vault / "Projects/_garden")
    run(vault)
    assert "[[Projects/_garden/a|" in index(vault, "webshop")
