"""Drafts, the gate, rejections and the figures on them."""

import json
import os
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.synthesize import gate
from pipeline.synthesize.drafts import BREAKAGE, FILES, HINT, QUESTIONS, ROLLBACK, SECTIONS, read_answers
from pipeline.synthesize.standing import open_proposals
from pipeline.synthesize.stats import stats_of
from pipeline.vault.errors import VaultError
from pipeline.vault.records import Filer
from pipeline.vault.root import Vault
from tests.agents import recordings as made

ANSWERS = ("`tax.py` and its test", "Totals in old orders.", "git revert", "None")
DECISION = "## Decisions\n- Ask the accountant about VAT"


def written(answers=ANSWERS, sections=SECTIONS, shape="## {}\n\n{}\n\n"):
    return "".join(shape.format(*pair) for pair in zip(sections, answers, strict=True))


@pytest.fixture
def proposal(shop):
    return shop.propose(DECISION)[0]


def test_from_proposal_to_brief_through_the_command(shop, proposal, cli):
    id = proposal.id
    assert id in cli("suggestions").stdout
    assert "has no draft" in cli("gate", id, code=1).stdout
    path = json.loads(cli("draft", id.upper(), "--json").stdout)["path"]
    assert path == "Projects/shop/drafts/impl_ask-the-accountant-about-vat.md"
    file = shop.vault / path
    assert f"[[Projects/shop/SUGGESTIONS|{id}]]" in file.read_text()
    assert json.loads(cli("gate", id, "--json", code=1).stdout)["missing"] == list(SECTIONS)
    text = file.read_text()
    for section, answer in zip(SECTIONS, (*ANSWERS[:3], "Is password: correct.horse.42 still good?"), strict=True):
        text = text.replace(f"## {section}\n", f"## {section}\n{answer}\n")
    file.write_text(text)
    assert "already" in cli("draft", id).stdout and file.read_text() == text
    brief = cli("gate", id[2:]).stdout
    assert all(part in brief for part in (*SECTIONS, *ANSWERS[:3], "about VAT")) and "horse" not in brief
    assert json.loads(cli("suggestions", "--json").stdout) == {"proposals": []}
    assert "100% drafted" in cli("suggestions", "--stats").stdout
    assert "no proposal has the id" in cli("gate", "p-000000", code=1).stderr


def test_a_rejection_is_appended_once_and_closes_the_gate(shop, proposal, cli):
    before = shop.log
    shop.write("drafts/impl_vat.md", f"For {proposal.id}.\n\n{written()}")
    cli("reject", proposal.id, "--reason", "Not\n## now")
    assert "Already" in cli("reject", proposal.id).stdout
    assert shop.log.startswith(before) and shop.log.count(f"**Rejected {proposal.id}**") == 1
    shop.run()
    assert open_proposals(shop.vault) == []
    assert not gate.check(shop.vault, proposal.id).passed and not gate.check(shop.vault, "impl_vat").passed
    with pytest.raises(VaultError, match="rejected"):
        gate.start_draft(shop.vault, proposal.id)


@pytest.mark.parametrize("hidden", ["note001.md", "STATE.md", "the project"])
def test_draft_and_brief_quote_nothing_that_has_since_been_made_private(shop, hidden):
    (proposal,) = shop.propose("The bank approved our merchant account today.")
    if hidden == "the project":
        shop.configure('private = ["Projects/shop"]')
    else:
        shop.write(hidden, f"---\nprivate: true\n---\n{(shop.folder / hidden).read_text()}")
    shop.run()
    draft = shop.vault / gate.start_draft(shop.vault, proposal.id)[0]
    draft.write_text(draft.read_text() + written())
    verdict = gate.check(shop.vault, proposal.id)
    assert verdict.passed and "bank" not in verdict.message + draft.read_text()


def test_another_machine_leaves_the_log_to_the_filing_machine(shop, proposal, cli):
    desktop = Vault(shop.vault.root)
    desktop.machine = "elsewhere"
    desktop.ledger.append(Filer("desktop"))
    assert "filing machine" in cli("reject", proposal.id).stdout and "Rejected" not in shop.log
    shop.run()
    assert "Rejected" in shop.log


@pytest.mark.parametrize(
    "filler",
    [
        *["", "TODO", "tbd.", "- [ ] ", "...", "?", "xxx", "**TBD**", "- TODO: list them", "_to be decided_", "1."],
        *[
            "<!-- later,\nI promise -->",
            "%% a thought %%",
            "```\n```",
            "### Details",
            "[fill this in]",
            "<your answer>",
        ],
        *["todo figure this out", "tbd, ask Mia", "I don't know yet", "Not sure, will fill in later"],
        *["---", "> ", "待定", "&nbsp;", HINT[0], "Ask the accountant about VAT", "What could break?", "| | |\n|-|-|"],
    ],
)
def test_no_filler_passes(shop, proposal, filler):
    shop.write("drafts/impl_vat.md", f"{proposal.id}\n{written([filler] * 4)}")
    assert gate.check(shop.vault, proposal.id).missing == list(SECTIONS)


def test_none_answers_only_two_of_the_questions():
    assert list(read_answers(written(["N/A", "Nothing.", "none", "None"]))) == [BREAKAGE, QUESTIONS]


@pytest.mark.parametrize("wrapped", ["<!--\n{}-->", "%%\n{}%%", "```\n{}```", "<!-- never closed\n{}"])
def test_a_hidden_or_quoted_plan_is_no_plan(wrapped):
    assert read_answers(wrapped.format(written())) == {}


def test_a_later_section_answers_no_question():
    text = written([*ANSWERS[:3], ""]) + "## Notes\nSome other thought.\n"
    assert list(read_answers(text)) == [FILES, BREAKAGE, ROLLBACK]


@pytest.mark.parametrize(
    "sections",
    [
        SECTIONS,
        [section.upper() for section in SECTIONS],
        ("Files", "Risks", "Rollback", "Questions"),
        ("Files that change", "What might break", "Roll-back plan", "Open question"),
    ],
)
@pytest.mark.parametrize(
    "shape",
    [
        *["# {}\r\n{}\r\n", "#### 1. {}?\n- {}\n", "## 🔧 **{}**\n### Details\n{}\n", "##{}\n{}\n", "## {}: {}\n"],
        *["| **{}** | {} |\n", "> [!note] {}\n> {}\n\n"],
        *["{}\n---\n{}\n\n", "**{}**\n{}\n", "**{}:** {}\n", "{}: {}\n", "- {} - {}\n", "2) {}?\n```\n{}\n```\n"],
    ],
)
def test_drafts_as_people_type_them(sections, shape):
    answers = read_answers(written(sections=sections, shape=shape))
    assert all(answer in answers[section] for section, answer in zip(SECTIONS, ANSWERS, strict=True))


def test_revert_is_a_way_to_roll_back():
    assert read_answers("## How to roll back\nRevert.") == {ROLLBACK: "Revert."}


def test_answers_that_only_look_like_placeholders_or_headings():
    answers = ("TODO.md", "Files: uploads could be lost.", "```sh\n# undo\ngit revert\n```", "Todo lists too?")
    assert read_answers(written(answers)) == dict(zip(SECTIONS, answers, strict=True))
    loose = ("Files I expect to touch", "Things that might break", "Rolling it back", "Questions for Mia")
    assert list(read_answers("# Fix broken files\nSoon.\n" + written(sections=loose))) == list(SECTIONS)


@given(st.lists(st.sampled_from([*(f"## {s}" for s in SECTIONS), "TODO", "", "- ", "<!-- a b -->", "```\n```"])))
def test_no_mix_of_template_and_placeholders_answers_anything(lines):
    assert read_answers("\n".join(lines)) == {}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_draft_made_by_hand_counts_by_its_id_or_its_path(shop, proposal, encoding):
    gate.start_draft(shop.vault, proposal.id)
    (shop.folder / "drafts/mine.md").write_text(f"About {proposal.id.upper()}\n{written()}", encoding=encoding)
    assert gate.check(shop.vault, proposal.id).draft == "Projects/shop/drafts/mine.md"
    file = shop.write("drafts/impl_own-idea.md", written())
    for typed in (str(file), "Projects/shop/drafts/impl_own-idea.md", "drafts/impl_own-idea.md", "impl_own-idea"):
        assert gate.check(shop.vault, typed).passed


def test_a_draft_is_not_named_for_the_decision_that_it_overturns(shop):
    (proposal,) = shop.propose("We decided to use Postgres instead of SQLite.")
    assert "postgres-instead-of-sqlite" in gate.start_draft(shop.vault, proposal.id)[0]


def test_a_draft_that_was_typed_over_still_counts(shop, proposal):
    path, _ = gate.start_draft(shop.vault, proposal.id)
    (shop.vault / path).write_text(written())
    assert gate.check(shop.vault, proposal.id).passed


def test_only_a_proposals_own_draft_opens_its_gate(shop, proposal):
    text = f"Unlike {proposal.id}.\n{written()}"
    shop.write("drafts/impl_other.md", f"---\nproposal: p-000000\n---\n{text}")
    shop.write("drafts/impl_x.sync-conflict-20270101-101010-ABCDEFG.md", text)
    shop.write("impl_dropped.md", text)
    assert not gate.check(shop.vault, proposal.id).passed
    with pytest.raises(VaultError, match="no draft at"):
        gate.check(shop.vault, "Projects/shop/impl_dropped.md")


@pytest.mark.parametrize("log_deleted", [False, True])
def test_everything_survives_the_renaming_of_a_project(shop, log_deleted):
    shop.propose()
    drafted, rejected = shop.propose(DECISION, "We agreed to ship in recycled boxes.")
    shop.write("drafts/impl_vat.md", f"{drafted.id}\n{written()}")
    shop.reject(rejected.id)
    if log_deleted:
        (shop.folder / "SUGGESTIONS.md").unlink()
    shop.folder = shop.folder.rename(shop.vault / "Projects/store")
    shop.run()
    assert f"**Rejected {rejected.id}**" in shop.log
    assert "[[Projects/store/note004|" in gate.check(shop.vault, drafted.id).message
    assert shop.propose(DECISION, "We agreed to ship in recycled boxes.") == []
    (shop.vault / "Projects/shop").mkdir()
    figures = [(stats.project, stats.blocks, stats.drafted, stats.rejected) for stats in stats_of(shop.vault)]
    assert figures == [("shop", 0, 0, 0), ("store", 3, 0.5, 0.5)]


@pytest.mark.parametrize("marked", ["### ✅ {}", "- [ ] **{}**", "### Later: {}"])
def test_a_proposal_that_a_person_marked_up_in_the_log_stays_open(shop, proposal, marked):
    shop.write("SUGGESTIONS.md", shop.log.replace(f"### {proposal.id}", marked.format(proposal.id)))
    assert [standing.proposal for standing in open_proposals(shop.vault)] == [proposal]


def test_frequent_blocks_that_are_ignored_suggest_a_higher_threshold(shop):
    for day in range(14):
        (last,) = shop.propose(f"Decision: Pack order {day}")
        shop.wait(days=1)
    shop.reject(last.id)
    (stats,) = stats_of(shop.vault)
    assert (stats.blocks_per_week, stats.notes_per_block, stats.median_wait_days) == (7, 3, 0)
    assert (stats.drafted, stats.rejected, stats.ignored, stats.open) == (0, 0.07, 0.57, 0.36)
    assert stats.suggested_threshold == 10


def test_notes_that_wait_long_suggest_a_lower_threshold(shop):
    shop.configure("[proposals]\nlongest_wait_days = 0")
    for _ in range(9):
        shop.add(fill=1)
        shop.run()
        shop.wait(days=7)
    (stats,) = stats_of(shop.vault)
    assert (stats.blocks, stats.median_wait_days, stats.longest_wait_days, stats.suggested_threshold) == (3, 7, 14, 1)


@pytest.mark.parametrize("how", ["absolute", "relative", "through a link", "another file", "refused"])
def test_the_gate_claims_no_author_and_tells_of_an_agent_that_changed_the_draft(shop, cli, home, how):
    shop.write("drafts/impl_vat.md", written())
    file = shop.folder / "drafts/impl_vat.md"
    os.utime(file, (0, datetime(2026, 11, 3, 9, 30).timestamp()))
    (home / "plans").symlink_to(file.parent)
    named = {"relative": "drafts/impl_vat.md", "through a link": "~/plans/impl_vat.md", "another file": "impl_vat.md"}
    write = made.assistant(made.tool_use("Write", file_path=named.get(how, str(file))))
    made.claude(
        home, [made.user("Plan it"), write, made.tool_result("", failed=how == "refused")], folder=str(shop.folder)
    )
    cli("import")
    brief = cli("gate", "impl_vat").stdout
    assert "last changed on 2026-11-03 at 09:30" in brief and "owner wrote" not in brief
    assert ("changed by a Claude Code session of 20" in brief) == (how not in ("another file", "refused"))


def test_a_file_that_is_not_guarded_as_a_draft_opens_no_gate(shop, proposal):
    shop.write("drafts/AGENTS.md", f"For {proposal.id}.\n\n{written()}")
    assert not gate.check(shop.vault, proposal.id).passed
