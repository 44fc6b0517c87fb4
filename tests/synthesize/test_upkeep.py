"""Themes of cold notes, and trims of STATE.md."""

import shutil
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.memory.facts import FactBook
from pipeline.synthesize.grouping import group
from pipeline.synthesize.sources import Member
from pipeline.text.frontmatter import Note
from tests.servers.ollama import Status

TITLES = [
    "Packaging costs",
    "Packaging suppliers",
    "Packaging [draft]",
    "Tax on exports",
    "Tax deadlines",
    "Office dog",
]
LONG_STATE = "## Recent Decisions\n- [x] Old choice\n" + "".join(f"- Choice number {n}\n" for n in range(50))


@pytest.fixture
def old(unstarted):
    for title in TITLES:
        unstarted.write(f"{title}.md", f"# {title}\nAll of it.\n", days_old=200)
    return unstarted


def themes(shop):
    return {file.name: file.read_text() for file in sorted((shop.vault / "Memory/themes").glob("*.md"))}


def test_cold_notes_and_memories_are_grouped_and_stay_where_they_are(old):
    old.write("Packaging today.md", "# Packaging today\nFresh.")
    old.write("Packaging secret.md", "---\nprivate: true\n---\n# Packaging secret", days_old=200)
    FactBook(old.vault).remember(
        "Tax is filed quarterly.", project="shop", said=(old.now - timedelta(days=300)).timestamp()
    )
    before = {path: data for path, data in old.snapshot().items() if path.suffix == ".md"}
    old.run()
    found = themes(old)
    assert list(found) == ["shop-other.md", "shop-packaging.md", "shop-tax.md"]
    packaging = found["shop-packaging.md"]
    assert Note(packaging).get("project") == "shop" and "3 older notes on packaging" in packaging
    assert "[[Projects/shop/Packaging costs|Packaging costs]]: All of it." in packaging
    assert "Tax is filed quarterly." in found["shop-tax.md"] and "without a model" in packaging
    assert before.items() <= old.snapshot().items() and old.blocks == []


def test_themes_change_weekly_and_keep_their_names(old):
    old.run()
    before = old.snapshot()
    for days in (0, 7):
        old.wait(days=days)
        shutil.rmtree(old.vault.local.cache)
        old.run()
        assert old.snapshot() == before
    old.configure("[proposals]\nthreshold = 99")
    for number in range(5):
        old.write(f"more{number}.md", f"# Suppliers of packaging {number}", days_old=100)
    old.run()
    assert "more0" not in themes(old)["shop-packaging.md"]
    old.wait(days=7)
    old.run()
    assert list(themes(old)) == ["shop-other.md", "shop-packaging.md", "shop-tax.md"]
    assert "8 older notes" in themes(old)["shop-packaging.md"]


def test_a_note_made_private_leaves_its_theme_at_once(old):
    old.run()
    old.configure('private = ["Tax*"]')
    old.run()
    assert list(themes(old)) == ["shop-other.md", "shop-packaging.md"]


def test_a_name_that_came_from_a_note_now_private_goes_too(old):
    old.run()
    old.write("Tax on exports.md", "# Selling abroad", days_old=200)
    old.configure('private = ["Tax dead*"]')
    old.run()
    assert "shop-tax.md" not in themes(old)


def test_what_a_person_wrote_among_the_themes_is_kept(old):
    mine = old.write("../../Memory/themes/shop-packaging.md", "Mine.")
    old.run()
    tax = old.vault / "Memory/themes/shop-tax.md"
    tax.write_text(tax.read_text() + "My remark.\n")
    for note in old.folder.glob("Tax*"):
        note.unlink()
    old.wait(days=7)
    old.run()
    assert mine.read_text() == "Mine." and "shop-packaging 2.md" in themes(old)
    assert "My remark." in tax.read_text() and "Tax deadlines" not in tax.read_text()


def test_the_model_summarises_a_theme_once_and_an_outage_delays_nothing(old, server):
    server.replies = [Status(503)]
    assert old.run().problems == {} and "without a model" in themes(old)["shop-tax.md"]
    server.replies, server.chats = [{"summary": "All about it.\n# [[Forged]]"}], []
    for _ in range(2):
        old.wait(days=7)
        old.run()
    assert len(server.chats) == 2
    assert "All about it. \\# \\[\\[Forged" in themes(old)["shop-tax.md"]


words = st.lists(st.sampled_from(["tax", "taxes", "box", "logo", "bank", "the", "other", "训练", "shop"]), max_size=3)


@given(st.lists(st.tuples(words, words, words), max_size=25))
def test_grouping_loses_no_note_and_takes_none_out_of_its_theme(rows):
    notes = [Member(str(n), " ".join(title), "", " ".join(text), tags) for n, (title, text, tags) in enumerate(rows)]
    first = {note.path: name for name, members in group(notes[::2], "shop", {}).items() for note in members}
    later = [(note.path, name) for name, members in group(notes, "shop", first).items() for note in members]
    assert {(path, name) for path, name in first.items() if name != "other"} <= set(later)
    assert len(later) == len(dict(later)) == len(notes) or (len(notes) < 3 and not later)


def test_notes_are_grouped_by_meaning_and_stay_so_without_the_embedding_model(old, meanings, monkeypatch):
    old.write("VAT.md", "# VAT return\nTaxation of goods sold abroad.", days_old=200)
    for title in ("Pull request checklist", "Reviewing a pull request"):
        old.write(f"{title}.md", f"# {title}", days_old=200)
    old.run()
    assert "VAT return" in themes(old)["shop-tax.md"] and "shop-pull-request.md" in themes(old)
    before = old.snapshot()
    monkeypatch.setattr("pipeline.services.embeddings.load_embedder", lambda download: None)
    shutil.rmtree(old.vault.local.cache)
    old.wait(days=7)
    old.run()
    assert old.snapshot() == before


def test_themes_follow_a_renamed_project_at_once_under_their_names(old):
    old.run()
    (old.folder / "Tax deadlines.md").unlink()
    old.folder.rename(old.vault / "Projects/store")
    old.run()
    assert list(themes(old)) == ["store-other.md", "store-packaging.md", "store-tax.md"]
    assert "[[Projects/store/Tax on exports|" in themes(old)["store-tax.md"]


def test_a_long_state_gets_one_trim_with_the_next_block(shop):
    shop.write("STATE.md", LONG_STATE)
    (trim,) = shop.propose()
    assert "51 items" in trim.why and trim.quotes[0].text == "Old choice"
    assert (shop.folder / "STATE.md").read_text() == LONG_STATE
    shop.reject(trim.id)
    shop.wait(days=100)
    assert shop.propose() == []


def test_stale_projects_get_a_trim_each_one_a_week_and_none_on_adoption(unstarted):
    for project in ("shop", "web"):
        unstarted.write(f"../{project}/STATE.md", "## In Progress\n- Paint the van", days_old=200)
    for expected in ([], ["shop"], ["shop", "web"], ["shop", "web"]):
        unstarted.run()
        unstarted.run()
        assert [block.project for block in unstarted.blocks] == expected
        unstarted.wait(days=7)
    assert "Trim STATE.md" in unstarted.log and "has not changed since" in unstarted.log


def test_an_age_beyond_the_calendar_fails_no_tick(vault, cli):
    (vault / "vaultpipe.toml").write_text("[themes]\ncold_after_days = 9999999")
    assert cli("run", "--settle", 0).stderr == ""
