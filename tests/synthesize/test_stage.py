"""When blocks are made, from which notes, and that each is made once."""

import os
import shutil
import subprocess
import sys
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pipeline.synthesize import gate
from pipeline.synthesize.standing import open_proposals
from pipeline.synthesize.suggestions import render_proposal
from pipeline.text.markup import one_line
from pipeline.vault.records import Proposal, Quote
from pipeline.vault.tick import Tick

DECISION = "Decision: Ask the accountant about VAT"


def test_three_new_notes_make_one_block_that_lists_them(shop):
    shop.add(DECISION, fill=2)
    shop.run()
    assert shop.log == ""
    shop.add(fill=1)
    assert [event.outcome for event in shop.run().events] == ["proposed"]
    assert f"## {shop.now:%Y-%m-%d %H:%M} · 3 new notes · read without a model" in shop.log
    assert all(f"- [[Projects/shop/note00{n}|" in shop.log for n in (1, 2, 3))


def test_an_idle_run_and_a_lost_cache_change_nothing(shop):
    shop.propose(DECISION)
    before = shop.snapshot()
    shop.run()
    shutil.rmtree(shop.vault.local.cache)
    shop.run()
    shop.wait(days=8)
    shop.run()
    assert shop.snapshot() == before


def test_an_idle_run_loads_nothing_that_reads_notes(shop):
    shop.propose(DECISION)
    shop.add(fill=2)
    shop.run()
    code = """if True:
        import sys
        from pipeline.synthesize.stage import Catalog, Tick, Vault, synthesize
        vault = Vault.open()
        synthesize(Catalog(vault), Tick(), None)
        print([name for name in sys.modules if name.endswith(("phrases", "upkeep", "secrets", "numpy"))])
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_notes_that_the_first_tick_finds_are_not_new(unstarted):
    unstarted.add(DECISION, fill=5)
    unstarted.run()
    (unstarted.vault / "Projects/web").mkdir()
    for note in unstarted.folder.glob("note*"):
        note.rename(unstarted.vault / f"Projects/web/{note.name}")
    unstarted.run()
    assert unstarted.blocks == []


def test_edits_and_renames_make_no_note_new_again(shop):
    (proposal,) = shop.propose(DECISION)
    for note in list(shop.folder.glob("note*")):
        note.write_text(f"{note.read_text()}More about {note.name}.\n")
    shop.run()
    shop.folder = shop.folder.rename(shop.vault / "Projects/store")
    shop.run()
    assert len(shop.blocks) == 1
    assert [(found.proposal.id, found.project) for found in open_proposals(shop.vault)] == [(proposal.id, "store")]
    assert shop.propose(DECISION) == []


def test_a_note_moved_to_another_project_is_new_there(shop):
    shop.configure("[projects.Books]\nthreshold = 1")
    shop.propose(DECISION)
    (shop.vault / "Projects/books").mkdir()
    (shop.folder / "note001.md").rename(shop.vault / "Projects/books/note001.md")
    shop.run()
    assert [block.project for block in shop.blocks] == ["shop", "books"]


def test_the_longest_wait_and_the_shortest_gap(shop):
    shop.configure("[projects.shop]\nlongest_wait_days = 2\nshortest_gap_hours = 12")
    for new, hours, blocks in [(1, 0, 0), (0, 47, 0), (0, 1, 1), (3, 11, 1), (0, 1, 2)]:
        shop.wait(hours=hours)
        shop.add(fill=new)
        shop.run()
        assert len(shop.blocks) == blocks


def test_a_scheduled_run_leaves_a_note_that_is_being_typed(shop):
    shop.add(DECISION)
    shop.run(Tick(manual=False))
    assert shop.blocks == []
    shop.wait(minutes=10)
    shop.run(Tick(manual=False))
    assert len(shop.blocks) == 1


@pytest.mark.parametrize("own", [b"My own words", b"\xef\xbb\xbf# Mine\r\n\r\nCaf\xc3\xa9\r\n"])
def test_the_log_is_only_appended_to(shop, own):
    file = shop.folder / "SUGGESTIONS.md"
    file.write_bytes(own)
    shop.propose(DECISION)
    assert file.read_bytes().startswith(own) and "VAT" in shop.log


def test_a_deleted_block_stays_deleted(shop):
    shop.propose(DECISION)
    (shop.folder / "SUGGESTIONS.md").unlink()
    shop.run()
    assert shop.log == "" and open_proposals(shop.vault) == []


class Killed(BaseException):
    pass


def test_a_kill_at_any_write_gives_exactly_one_block(shop, monkeypatch):
    for fatal in count(1):
        calls, real, before = count(1), os.fsync, len(shop.blocks)

        def fsync(descriptor, calls=calls, fatal=fatal, real=real):
            if next(calls) == fatal:
                raise Killed
            real(descriptor)

        shop.add(f"Decision: Order {fatal} boxes")
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                shop.run()
                break
            except Killed:
                pass
        shop.run()
        assert len(shop.blocks) == shop.log.count("\n## ") == before + 1
    assert fatal > 4


def test_a_log_that_cannot_be_written_is_reported_and_blocks_no_other_project(shop):
    (shop.folder / "SUGGESTIONS.md").mkdir()
    shop.add(DECISION)
    for number in range(3):
        shop.write(f"../web/{number}.md", f"Decision: Renew domain {number}")
    assert list(shop.run().problems) == ["suggestions:Projects/shop/SUGGESTIONS.md"]
    assert "Renew domain" in shop.vault.read_text("Projects/web/SUGGESTIONS.md")
    (shop.folder / "SUGGESTIONS.md").rmdir()
    assert shop.run().problems == {} and "VAT" in shop.log


def test_private_notes_and_credentials_stay_out(shop):
    shop.configure('private = ["*diary*"]')
    shop.write("diary.md", "Decision: See the doctor about the rash")
    shop.write("pay.md", "---\nprivate: true\n---\nDecision: Ask about the raise")
    shop.write("STATE.md", "---\nprivate: yes\n---\n## Stuck\n- The lawsuit over the merchant account")
    token = "ghp_" + "aB3dE6gH9" * 4
    shop.propose(f"Decision: Rotate {'the very old ' * 23}{token} now", "The merchant account was approved.")
    everything = shop.log + str(shop.blocks)
    assert "Rotate" in everything and "3 new notes" in everything
    assert not any(word in everything for word in ("rash", "diary", "raise", "lawsuit", "ghp_"))


def test_a_private_project_gets_its_own_private_log(shop):
    shop.configure('private = ["Projects/shop"]')
    assert len(shop.propose(DECISION)) == 1


def test_our_own_output_is_never_input(shop):
    (proposal,) = shop.propose(DECISION)
    path, _ = gate.start_draft(shop.vault, proposal.id)
    log = shop.log
    copies = [
        log,
        "\n".join(line for line in log.split("\n") if "<!--" not in line),
        f"{proposal.id} {proposal.text}",
        shop.vault.read_text(path),
        "<vaultpipe-brief>\nDecision: A task from the brief\n</vaultpipe-brief>",
        "# Index\n<!-- vaultpipe:begin index -->\n- We decided to index.\n<!-- vaultpipe:end index -->",
    ]
    shop.add(*copies, fill=8)
    shop.run()
    assert len(shop.blocks) == 1
    shop.add(
        f"---\nsummary: We decided to add a summary.\n---\nBlocked: {proposal.id} needs a lawyer.\n\n{log}", fill=1
    )
    shop.run()
    assert len(shop.blocks[1].notes) == 3
    assert [found.text for found in shop.blocks[1].proposals] == [
        f"Blocker, new to STATE.md: Blocked: {proposal.id} needs a lawyer."
    ]


PIECES = ["\n", "## ", "[[x]]", "![a](b)", "<!-- vaultpipe:end x -->", "<b>", "**Rejected p-abcdef**", "`", "> ", "---"]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map(lambda p: one_line("a" + "".join(p)))


@given(hostile, hostile, hostile)
def test_text_cannot_forge_structure(title, why, quote):
    proposal = Proposal("new", "New", (Quote(quote, "id", "Projects/shop/a.md", "a"),), "", title, why, "p-123456")
    text = render_proposal(proposal, "Projects/shop/SUGGESTIONS.md")
    tokens = MarkdownIt().parse(text)
    assert [token.tag for token in tokens if token.nesting == 1] == ["h3", "p", "blockquote", "p"]
    inline = [child.type for token in tokens for child in token.children or []]
    assert set(inline) <= {"text", "softbreak", "strong_open", "strong_close"} and inline.count("strong_open") == 1
    assert text.replace("\\[", "").count("[[") == 1


@pytest.mark.parametrize(
    ("note", "settings", "blocks"),
    [
        ("The bank approved our merchant account.", "", 1),
        ("The bank replied at last.", "", 1),
        ("Product images are on the CDN.", "[proposals]\nlongest_wait_days = 7", 1),
        ("We sat on the bank of the river.", "", 0),
        ("The bank approved our merchant account.", "[proposals]\nthreshold = 3", 0),
        ("The bank approved our merchant account.", "[projects.Shop]\nthreshold = 3", 0),
        ("The bank approved our merchant account.", "[proposals]\nshortest_gap_hours = 1", 0),
    ],
)
def test_news_of_an_item_waits_only_for_a_cadence_that_the_person_chose(shop, note, settings, blocks):
    shop.propose(DECISION)
    shop.configure(settings)
    shop.add(note, fill=1)
    shop.run()
    assert len(shop.blocks) == 1 + blocks
