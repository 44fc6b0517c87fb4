import subprocess
import sys
from datetime import datetime, timedelta

import pytest

from pipeline.health.flow import take_snapshot
from pipeline.telegram import delivery, setup
from pipeline.telegram.account import notify_failure
from pipeline.telegram.outbox import outbox_file, save_outbox, waiting
from pipeline.vault.catalog import Catalog
from pipeline.vault.machine import Local
from pipeline.vault.records import Block, Filer, Placed
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from tests.servers.telegram import Refusal
from tests.telegram.events import block, doubt
from tests.trees import configure, snapshot, write

COPY = "Ideas/plan.sync-conflict-20270102-101010-ABCDEFG.md"


def at(vault, hour):
    vault.clock = lambda: datetime(2027, 1, 2, hour).astimezone()


def conflicts(vault):
    with Catalog(vault) as catalog:
        take_snapshot(catalog, Tick())


def test_without_telegram_nothing_is_sent_or_stored(vault, server, tell):
    block(vault, "Mulch the beds")
    assert tell({"model": "down"}) == []
    assert (server.calls, waiting(vault), outbox_file(vault).exists()) == ([], None, False)


def test_a_block_is_sent_once_and_the_vault_is_not_touched(vault, set_up, tell):
    set_up()
    block(vault, "Mulch the beds", "Order seeds")
    before = snapshot(vault)
    [text] = tell()
    assert "garden" in text and "Mulch the beds [p-1]" in text and "Order seeds [p-2]" in text
    assert tell() == []
    assert snapshot(vault) == before


def test_the_past_is_not_sent_at_set_up_or_after_the_outbox_is_damaged(vault, set_up, tell):
    block(vault, "Old")
    doubt(vault, "old.md")
    set_up()
    assert tell() == []
    outbox_file(vault).write_text('{"queue": [')
    assert tell() == []
    block(vault, "New")
    assert len(tell()) == 1


def test_an_idle_tick_loads_no_client(vault, set_up, tell):
    set_up()
    block(vault, "Mulch")
    tell()
    program = """if True:
        import sys
        from pipeline.telegram.account import notify, receive
        from pipeline.vault.catalog import Catalog
        from pipeline.vault import root, tick
        vault = root.Vault.open()
        for step in (receive, notify):
            step(Catalog(vault), tick.Tick())
        print(sorted({"telegram", "httpx", "asyncio"} & set(sys.modules)))
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize("failure", [Refusal(502, "Bad Gateway"), "hang up", Refusal(400, "Bad Request: odd")])
def test_a_long_message_arrives_as_text_and_a_failed_part_is_retried_alone(vault, server, set_up, tell, failure):
    proposal = ("🌱 snake_case (a <b>tag</b> *star* [x](y) " * 125)[:5000].strip()
    set_up()
    block(vault, proposal)
    server.failures["sendMessage"] = [None, failure]
    assert len(tell()) == 1
    assert waiting(vault).items == 1
    assert len(tell()) == 1
    assert proposal in " ".join(server.texts)
    assert (tell(), len(vault.ledger.of(Block))) == ([], 1)


def test_an_outage_shows_as_a_problem_and_loses_nothing(vault, server, set_up, tell):
    set_up()
    server.down = True
    for text in ("First", "Second"):
        block(vault, text)
        assert tell(tick=(tick := Tick())) == []
        assert "Bad Gateway" in tick.problems["telegram"]
    assert waiting(vault).items == 2 and "Bad Gateway" in waiting(vault).error
    server.down = False
    first, second = tell(tick=(tick := Tick()))
    assert "First" in first and "Second" in second
    assert (tick.problems, waiting(vault)) == ({}, (0, None, ""))


@pytest.mark.parametrize("fatal_save", range(3))
def test_a_kill_repeats_at_most_the_message_in_flight(vault, server, set_up, tell, monkeypatch, fatal_save):
    set_up()
    for text in ("One", "Two", "Three"):
        block(vault, text)
    saves, save = iter(range(9)), save_outbox
    monkeypatch.setattr(delivery, "save_outbox", lambda *args: sys.exit() if next(saves) == fatal_save else save(*args))
    with pytest.raises(SystemExit):
        tell()
    tell()
    assert (len(set(server.texts)), len(server.texts)) == (3, 4)


def test_a_message_that_is_always_refused_holds_up_no_other(vault, server, set_up, tell):
    set_up()
    block(vault, "Refused")
    block(vault, "Fine")
    refusal = Refusal(400, "Bad Request: odd")
    server.failures["sendMessage"] = [refusal, None, refusal, refusal]
    assert "Fine" in tell()[0]
    assert tell() == tell(tick=(tick := Tick())) == []
    assert waiting(vault).items == 0 and tick.events[0].outcome == "failed"


def test_a_long_pause_that_telegram_asks_for_is_kept_across_ticks(vault, server, set_up, tell):
    at(vault, 9)
    set_up()
    block(vault, "Mulch")
    server.failures["sendMessage"] = [Refusal(429, "Too Many Requests", retry_after=1800)]
    assert tell() == tell() == []
    assert len(server.calls) == 1
    at(vault, 10)
    assert len(tell()) == 1


def test_a_short_pause_is_waited_out(vault, server, set_up, tell, monkeypatch):
    set_up()
    block(vault, "Mulch")
    monkeypatch.setattr(delivery.time, "sleep", (slept := []).append)
    server.failures["sendMessage"] = [Refusal(429, "Too Many Requests", retry_after=3)]
    assert (len(tell()), slept) == (1, [3])


def test_a_review_message_has_names_only(vault, set_up, tell):
    set_up()
    doubt(vault, "compost.md", candidates=["Projects/garden", "Ideas"])
    assert tell() == ["❓ Needs review: compost (garden or Ideas?)\n\nRun `vaultpipe review`."]
    assert tell() == []


def test_a_backlog_of_review_notes_is_one_message_without_those_settled_meanwhile(vault, server, set_up, tell):
    set_up()
    server.down = True
    paths = [doubt(vault, f"note {number}.md") for number in range(100)]
    tell()
    vault.ledger.append(Placed(id="note 0.md", path="Ideas/note 0.md", by="correction"))
    (vault / paths[0]).unlink()
    server.down = False
    [text] = tell()
    assert "99 notes" in text and "1. note 1\n" in text and "39 more" in text and "note 0" not in text


def test_quiet_hours_hold_messages_until_they_end(vault, server, set_up, tell):
    configure(vault, '[telegram]\nquiet_hours = "22:00-07:00"')
    set_up()
    at(vault, 3)
    block(vault, "Mulch")
    assert tell({"passing": "gone by morning"}, tick=(tick := Tick())) == tell() == []
    assert not server.calls and "telegram" not in tick.problems
    at(vault, 7)
    [text] = tell()
    assert "Mulch" in text


def test_mistyped_quiet_hours_are_reported(vault, set_up, tell):
    configure(vault, '[telegram]\nquiet_hours = "night"')
    set_up()
    assert "quiet_hours" in tell()[0]


def test_nothing_private_is_sent_even_if_it_became_so_while_waiting(vault, server, set_up, tell):
    write(vault, {"Projects/garden/lump.md": "---\nprivate: true\n---\n", COPY: "b", "Ideas/plan.md": "a"})
    vault.ledger.append(Placed(id="lump", path="Projects/garden/lump.md", by="person"))
    set_up()
    server.down = True
    block(vault, "See the oncologist", project="clinic")
    block(vault, "Have the lump checked", notes=["lump"])
    doubt(vault, "affair.md", "---\nprivate: true\n---\n")
    doubt(vault, "my diary.md", "Dear diary")
    doubt(vault, "open.md", candidates=["Projects/clinic", "Projects/garden"])
    conflicts(vault)
    problems = {
        "a": "cannot read Projects/clinic/scan 2.pdf.",
        "b": "lump.md is locked",
        "c": "Inbox/_incoming/clinic/a",
    }
    tell(problems)
    configure(vault, 'private = ["Projects/clinic", "*diary*", "Ideas/plan.md"]')
    server.down = False
    sent = "\n".join(tell(problems))
    assert "open (garden?)" in sent and "Projects/garden/SUGGESTIONS.md" in sent and "Sync conflict" in sent
    assert [word for word in ("clinic", "oncologist", "lump", "affair", "diary", "plan", "scan") if word in sent] == []


def test_an_alert_does_not_name_a_drop_that_says_it_is_private(vault, set_up, tell):
    set_up()
    drop = "Inbox/_incoming/affair.md"
    write(vault, {drop: "---\nprivate: true\n---\n"})
    [alert] = tell({f"drop:{drop}": f"{drop} waits: the site is down"})
    assert "a private note" in alert and "affair" not in alert


def test_credentials_are_masked_even_across_a_cut(vault, set_up, tell):
    secret = "ghp_" + "a1B2" * 9
    set_up()
    block(vault, "word " * 810 + f"api_key: {secret} \ud83d" + " word" * 50)
    doubt(vault, f"{secret}.md")
    sent = tell()
    assert len(sent) == 3 and "a1B2" not in "".join(sent)


def test_a_problem_is_told_once_and_so_is_its_end(vault, set_up, tell):
    set_up()
    [alert] = tell({"model": "Ollama is not reachable"})
    assert "Stuck" in alert and "Ollama is not reachable" in alert
    assert tell({"model": "Ollama is still not reachable"}) == []
    hurried = Tick()
    hurried.cut_short = True
    assert tell(tick=hurried) == []
    [recovery] = tell()
    assert "Working again" in recovery
    assert tell() == []


def test_many_problems_are_one_message(vault, set_up, tell):
    set_up()
    [alert] = tell({f"file{number}": f"cannot read file {number}" for number in range(200)})
    assert "190 more" in alert


def test_a_vault_that_vanished_is_told_once(vault, server, set_up, tell):
    set_up()
    away = vault.root.rename(vault.root.with_name("away"))
    for _ in range(3):
        notify_failure(Vault(vault.root), "no vault here")
    assert len(server.texts) == 1 and "cannot run" in server.texts[0] and not vault.root.exists()
    away.rename(vault.root)
    assert "Working again" in tell()[0]


def test_a_conflict_is_told_once(vault, set_up, tell):
    set_up()
    write(vault, {COPY: "b"})
    conflicts(vault)
    assert COPY in tell()[0]
    (vault.local.state / "health.json").unlink()
    assert tell() == []
    conflicts(vault)
    assert tell() == []
    configure(vault, 'private = ["Ideas"]')
    conflicts(vault)
    assert tell() == []
    write(vault, {COPY.replace("plan", "diary"): "b"})
    conflicts(vault)
    assert "• a private file\n" in tell()[0]


@pytest.fixture
def laptop(vault, tmp_path):
    other = Vault(vault.root, local=Local(tmp_path / "laptop-cache", tmp_path / "laptop-state"))
    other.machine = "laptop"
    return other


def test_one_of_several_machines_announces(vault, laptop, set_up, tell):
    vault.ledger.append(Filer(name="desk"))
    set_up()
    set_up(laptop)
    vault.reload()
    block(vault, "Mulch")
    assert (len(tell(target=laptop)), len(tell())) == (0, 1)
    setup.switch_off(vault)
    block(vault, "Prune")
    [text] = tell(target=laptop)
    assert "Prune" in text


def test_old_blocks_that_sync_in_after_set_up_are_not_news(vault, laptop, set_up, tell):
    set_up(laptop)
    vault.clock = lambda: laptop.now() - timedelta(days=30)
    vault.reload()
    block(vault, "Old")
    assert tell(target=laptop) == []


def test_status_says_that_quiet_hours_hold_a_message(vault, set_up, tell, cli):
    set_up()
    configure(vault, '[telegram]\nquiet_hours = "22:00-07:00"')
    vault.clock = lambda: datetime(2027, 1, 2, 23).astimezone()
    doubt(vault, "a.md")
    assert tell() == []
    assert "quiet hours: 22:00-07:00" in cli("status").stdout
