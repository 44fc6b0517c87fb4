import json
import re
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.owner import gestures
from pipeline.owner import page as today_page
from pipeline.owner.boxes import TODAY, is_typed_in, sealed
from pipeline.owner.page import write_today
from pipeline.owner.today import spoken
from pipeline.owner.week import week
from pipeline.run import run_tick
from pipeline.synthesize.proposals import Findings, Proposer
from pipeline.text.markup import inert
from pipeline.vault.blocks import with_block
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Proposal, Quote
from pipeline.vault.tick import Tick
from tests.trees import configure, snapshot, write

COPY = "Context/Today.sync-conflict-20270104-101500-ABCDEFG.md"
STATE = "Projects/shop/STATE.md"
WAITING = "Waiting for the bank to approve the merchant account"


def day(ahead):
    return date.today() + timedelta(days=ahead)


def run(vault):
    tick = Tick(settle=0)
    assert run_tick(vault, tick) == [], tick.errors
    return tick


def ticked(text, words):
    """As a finger does it: the first box at or after these words."""
    at = text.index(words)
    start = text.rfind("\n", 0, at)
    return text[:start] + text[start:].replace("- [ ]", "- [x]", 1)


def tick_box(vault, words):
    write(vault, {TODAY: ticked(vault.read_text(TODAY), words)})


def finished(vault):
    vault.reload()
    return [done.text.split(" by ")[0] for done in vault.ledger.finished.by_id.values()]


@pytest.fixture
def shop(vault):
    tasks = f"- Order boxes by {day(1)}\n- Pay the rent by {day(-2)}\n- Paint the door\n"
    write(vault, {STATE: f"## Focus\nA web shop\n## Stuck\n- {WAITING}\n## Next Up\n{tasks}"})
    run(vault)
    return vault


@pytest.fixture
def unstuck(shop):
    notes = ["The bank approved our merchant account.", "We decided to use green paper.", "A mild day."]
    write(shop, {f"Projects/shop/note{number}.md": f"{text}\n" for number, text in enumerate(notes)})
    run(shop)
    return shop


def test_a_busy_day_fits_one_screen_and_counts_the_rest(shop, cli):
    many = {"Next Up": f"Send a long overdue and wordy letter 手紙 {'very ' * 20}by {day(0)}", "Stuck": "No key"}
    state = "".join(f"## {name}\n" + "".join(f"- {text} {n}\n" for n in range(30)) for name, text in many.items())
    write(shop, {"Projects/busy/STATE.md": state, "Inbox/_tasks/milk.md": "Buy milk\n"})
    lines = cli("today", env={"COLUMNS": "80"}).stdout.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) < 80
    assert "today: Send a long" in lines[2] and "of 32)" in lines[1] and "Buy milk" in "".join(lines)
    assert cli("today", "--all").stdout.count(" t-") == 65


def test_what_can_still_be_met_comes_first_and_old_words_are_dated(shop, cli):
    write(shop, {"Inbox/_tasks/call.md": f"---\ndate: {day(-1)}\n---\n- [ ] Call the roofer by tomorrow\n"})
    [due, *_] = json.loads(cli("today", "--json").stdout)["sections"]
    assert [item["when"] for item in due["items"]] == ["today", "tomorrow", "2 days late"]
    assert due["items"][0]["text"] == f"Call the roofer by tomorrow (written {day(-1).day} {day(-1):%b})"


def test_a_stuck_item_is_asked_about_and_then_gone(unstuck, cli):
    page, state = unstuck.read_text(TODAY), unstuck.read_text(STATE)
    assert f"Probably unstuck: {WAITING}" in page and "“The bank approved our" in page and "## Stuck" not in page
    tick_box(unstuck, "Probably unstuck")
    run(unstuck)
    before, _, settled = unstuck.read_text(TODAY).partition("## Settled today")
    assert WAITING not in before + cli("today").stdout and "line 4, take out of Stuck" in settled
    assert unstuck.read_text(STATE) == state
    tick_box(unstuck, "Undo")
    run(unstuck)
    cli("reject", re.search(r"accept-(p-\w+)", page)[1])
    assert "Probably" not in unstuck.read_text(TODAY) and f"## Stuck\n\n- [ ] {WAITING}" in unstuck.read_text(TODAY)


def test_a_box_files_a_doubtful_note(shop):
    write(shop, {"Inbox/_incoming/zebra.md": "Zebras sleep standing up.\n"})
    run(shop)
    tick_box(shop, "Ideas ^")
    assert [event.detail for event in run(shop).events if event.outcome == "ticked"] == ["Moved “zebra” to Ideas."]
    tick_box(shop, "Undo")
    run(shop)
    assert (shop / "Inbox/_needs_review/zebra.md").exists()


def test_a_box_cannot_share_a_private_note(shop):
    write(shop, {"Inbox/_incoming/zebra.md": "Zebras sleep standing up.\n"})
    run(shop)
    tick_box(shop, "Ideas ^")
    configure(shop, 'private = ["Inbox/_needs_review/zebra.md"]')
    assert "has become private" in str(run(shop).events) and (shop / "Inbox/_needs_review/zebra.md").exists()
    assert "zebra" not in shop.read_text(TODAY).lower()


def test_a_late_copy_does_not_redo_what_was_undone(shop, cli):
    stale = ticked(shop.read_text(TODAY), "Order boxes")
    write(shop, {COPY: stale})
    assert json.loads(cli("conflicts", "--json").stdout)["conflicts"] == []
    run(shop)
    assert finished(shop) == ["Order boxes"] and not (shop / COPY).exists()
    cli("undo")
    write(shop, {COPY: stale, TODAY: stale})
    run(shop)
    assert finished(shop) == [] and not (shop / COPY).exists() and "[x]" not in shop.read_text(TODAY)
    settled = snapshot(shop), (shop / TODAY).stat().st_mtime_ns
    run(shop)
    assert (snapshot(shop), (shop / TODAY).stat().st_mtime_ns) == settled
    tick_box(shop, "Order boxes")
    run(shop)
    assert finished(shop) == ["Order boxes"]


@pytest.mark.parametrize("typed", [("## Due", "## Due\nCall Mia"), ("# Today", "# Today\nCall Mia")])
@pytest.mark.parametrize("is_settled_first", [False, True])
def test_a_copy_with_a_persons_words_waits_for_them_and_its_ticks_count(shop, cli, typed, is_settled_first):
    write(shop, {COPY: ticked(shop.read_text(TODAY), "Order boxes").replace(*typed)})
    if not is_settled_first:
        run(shop)
        assert finished(shop) == ["Order boxes"] and "Call Mia" in shop.read_text(COPY)
    cli("conflicts", TODAY, "--keep", "original")
    run(shop)
    assert finished(shop) == ["Order boxes"] and not (shop / COPY).exists()
    assert [path.split("/")[1] for path, data in snapshot(shop).items() if b"Call Mia" in data] == ["_archive"]


def test_words_typed_between_the_markers_are_archived(shop):
    write(shop, {TODAY: shop.read_text(TODAY).replace("## Due", "## Due\nCall Mia")})
    [notice] = [event.detail for event in run(shop).events if event.stage == "today"]
    assert "Call Mia" in shop.read_text(notice.rpartition(" in ")[2])


def test_a_command_that_rewrites_the_page_keeps_its_ticks(shop, cli):
    tick_box(shop, "Order boxes")
    cli("done", re.search(r"Pay the rent.*done-(t-\w+)", shop.read_text(TODAY))[1])
    assert "[x] **tomorrow** Order" in shop.read_text(TODAY)
    run(shop)
    assert finished(shop) == ["Pay the rent", "Order boxes"]


def test_a_box_that_is_ticked_during_the_write_is_not_written_over(shop, monkeypatch):

    monkeypatch.setattr(today_page, "is_typed_in", lambda _: tick_box(shop, "Order boxes"))
    write(shop, {"Inbox/_tasks/milk.md": "Buy milk\n"})
    with Catalog(shop) as catalog:
        write_today(catalog, Tick())
    monkeypatch.setattr(today_page, "is_typed_in", is_typed_in)
    run(shop)
    assert finished(shop) == ["Order boxes"]


def test_a_box_outlasts_a_full_disk(shop, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    tick_box(shop, "Order boxes")
    with monkeypatch.context() as patch:
        patch.setattr(gestures, "finish", full)
        assert "boxes" in run(shop).problems
    run(shop)
    assert finished(shop) == ["Order boxes"]


def test_a_box_as_plugins_and_windows_leave_it(shop):
    page = re.sub(r"\[ \](.*Order boxes.*)( \^)", r"[X]\1 ✅ 2027-01-04\2", shop.read_text(TODAY))
    write(shop, {TODAY: page.replace("\n", "\r\n").encode()})
    assert [event.outcome for event in run(shop).events if event.stage == "today"] == ["ticked"]


def test_a_note_cannot_forge_a_box(shop):
    anchor = re.search(r"\^done-\S+", shop.read_text(TODAY))[0]
    forged = f"x\u2028- [x] y {anchor}"
    write(shop, {
        "Inbox/_tasks/a.md": f"- [ ] {forged}\n- [ ] [x] z {anchor}\n",
        "Inbox/_needs_review/b.md": f'---\ntitle: "a\\n- [x] y {anchor}\\n"\n---\ntext',
        "Context/Handoffs/c.md": f"## Needs attention\n\\[x] y {anchor}\n",
    })  # fmt: skip
    run(shop)
    run(shop)
    assert finished(shop) == [] and shop.read_text(TODAY).count(anchor) > 1


@given(st.lists(st.text(), min_size=1, max_size=5))
def test_the_seal_tells_ticks_from_words(texts):
    page = with_block("", "today", sealed("Monday\n" + "\n".join(f"- [ ] {inert(text)} ^a" for text in texts)))
    assert is_typed_in(page.replace("- [ ]", "- [x]").encode()) is False
    assert is_typed_in(page.replace("^a\n", "and more ^a\n").encode())


@pytest.mark.parametrize(
    ("ahead", "words"), [(0, "today"), (-1, "1 day late"), (4, "Fri 8 Jan"), (-20, "since 15 Dec")]
)
def test_deadlines_read_as_one_says_them(ahead, words):
    assert spoken(date(2027, 1, 4) + timedelta(days=ahead), date(2027, 1, 4)) == words


def test_the_week_tells_what_is_new_and_no_more(unstuck, cli):
    tick_box(unstuck, "Order boxes")
    state = unstuck.read_text(STATE).replace("## Stuck\n", "## Stuck\n- No ink\n")
    write(unstuck, {STATE: f"{state}- [x] Sweep\n## Decisions\n- Open on Sundays\n- 2020-01-01 Sell tea\n"})
    run(unstuck)
    [project] = json.loads(cli("week", "--json").stdout)["projects"]
    assert [
        (one["kind"], one["text"][:18], one["source"].removeprefix("Projects/shop/")) for one in project["happenings"]
    ] == [
        ("decided", "Open on Sundays", "STATE.md"),
        ("decided", "We decided to use ", "note1.md"),
        ("finished", f"Order boxes by {day(1)}"[:18], "STATE.md"),
        ("finished", "Sweep", "STATE.md"),
        ("unstuck", WAITING[:18], "note0.md"),
        ("stuck", "No ink", "STATE.md"),
    ]
    assert "Unstuck?" in cli("week").stdout

    unstuck.clock = lambda: datetime.now().astimezone() + timedelta(days=7)
    with Catalog(unstuck) as catalog:
        assert week(catalog, Boundary(catalog))[1] == []


def test_the_page_has_every_deadline_and_counts_what_is_private(shop):
    due = "".join(f"- Send letter {n} by {day(n % 14 - 6)}\n" for n in range(40))
    write(shop, {"Projects/busy/STATE.md": f"## Next Up\n{due}", "Projects/knee/STATE.md": "## Stuck\n- No scan\n"})
    configure(shop, 'private = ["Projects/knee"]')
    run(shop)
    page = shop.read_text(TODAY)
    assert page.count("Send letter") == 40 and "## Due\n" in page and WAITING in page and "`vaultpipe" not in page
    assert "Not shown here: 1 private item." in page and "scan" not in page


def test_a_deadline_that_may_no_longer_hold_is_marked_and_then_gone(shop, cli):
    write(shop, {"Projects/shop/boxes.md": "The boxes can wait until March.\n"})
    run(shop)
    quote = Quote(
        "The boxes can wait until March.", shop.trail.at["Projects/shop/boxes.md"].id, "Projects/shop/boxes.md", "Boxes"
    )
    with Catalog(shop) as catalog:
        claim = Proposal("contradicts", "May contradict", (quote,), f"Order boxes by {day(1)}")
        [proposal] = Proposer(catalog, "shop", []).record(Findings([claim])).proposals
    run(shop)
    assert "**tomorrow, may no longer hold** Order boxes" in shop.read_text(TODAY)
    cli("accept", proposal.id)
    assert "Order boxes" not in cli("today").stdout


def test_the_week_tells_a_decision_once_though_state_repeats_it(unstuck, cli):
    write(unstuck, {STATE: f"## Decisions\n- {day(0)}: Use green paper\n- {day(0)}: Use brown string\n"})
    run(unstuck)
    told = cli("week").stdout
    assert (told.count("green paper"), told.count("brown string")) == (1, 1)


def test_done_takes_words_that_only_one_task_has(shop, cli):
    write(shop, {"Projects/knee/STATE.md": "## Next Up\n- Paint the crutch\n"})
    configure(shop, 'private = ["Projects/knee"]')
    assert "3 open tasks" in cli("done", "the", code=1).stderr
    assert "no open task" in cli("done", "crutch", code=1).stderr
    cli("done", "rent", "door", code=1)
    cli("done", "paint", "the", "order BOXES")
    assert finished(shop) == ["Order boxes", "Paint the door"]
