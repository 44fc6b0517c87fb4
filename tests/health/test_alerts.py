"""From a fault in the vault to the owner's phone, through whole ticks."""

from datetime import datetime, timedelta

import pytest

from pipeline.run import run_tick
from pipeline.telegram import delivery, setup
from pipeline.telegram.account import Account
from pipeline.vault.records import Filer
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from tests.servers.telegram import OWNER, TOKEN, TelegramServer
from tests.trees import write

MARK = ".sync-conflict-20270102-101500-ABCDEFG"


@pytest.fixture
def told(vault, monkeypatch):
    """Runs several ticks, and returns the messages that they sent."""
    monkeypatch.setattr(delivery, "PAUSE_SECONDS", 0)
    with TelegramServer() as server:
        setup.switch_on(vault, Account(TOKEN, OWNER, server.url))

        def ticks():
            before = len(server.texts)
            for _ in range(5):
                assert run_tick(vault, Tick(settle=0)) == []
            return server.texts[before:]

        yield ticks


def test_a_conflict_is_told_once_and_its_copy_is_never_filed(vault, told):
    copy = f"Inbox/_incoming/peas{MARK}.md"
    write(vault, {copy: "Sow peas."})
    [message] = told()
    assert "peas" in message and (vault / copy).exists()
    write(vault, {f"Ideas/diary{MARK}.md": "---\nprivate: true\n---\n"})
    [message] = told()
    assert "diary" not in message


def test_a_silent_filing_machine_gives_one_alert_and_one_recovery(vault, told):
    desktop = Vault(vault.root)
    desktop.machine = "another"
    desktop.ledger.append(Filer(name="desktop"))
    write(vault, {"Inbox/_incoming/peas.md": "Sow peas."})
    assert told() == []
    vault.clock = lambda: datetime.now().astimezone() + timedelta(hours=3)
    [alert] = told()
    assert "takeover" in alert
    (vault / "Inbox/_incoming/peas.md").unlink()
    assert len(told()) == 1


def test_a_dropped_repository_is_asked_about_once(vault, told):
    write(vault / "Inbox/_incoming/app", {"package.json": "{}", "README.md": "# App", "node_modules/a/a.md": "# A"})
    [question] = told()
    assert "review --take app" in question
    vault.clock = lambda: datetime.now().astimezone() + timedelta(hours=3)
    assert told() == []
