"""A vault whose Telegram is set up against the loopback server."""

import pytest

from pipeline.telegram import delivery, setup
from pipeline.telegram.account import Account, notify
from pipeline.vault.catalog import Catalog
from pipeline.vault.tick import Tick
from tests.servers.telegram import OWNER, TOKEN, TelegramServer


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(delivery, "PAUSE_SECONDS", 0)
    with TelegramServer() as running:
        monkeypatch.setenv("VAULTPIPE_TELEGRAM_API", running.url)
        yield running


@pytest.fixture
def set_up(vault, server):
    def switch_on(target=vault, inbox=False):
        setup.switch_on(target, Account(TOKEN, OWNER, server.url, inbox))

    return switch_on


@pytest.fixture
def tell(vault, server):
    """Runs the notify step of one tick, and returns the texts that it sent."""

    def step(problems=(), target=vault, tick=None):
        tick, before = tick or Tick(), len(server.sent)
        for key, message in dict(problems).items():
            tick.problem(key, message)
        target.reload()
        with Catalog(target) as catalog:
            notify(catalog, tick)
        return server.texts[before:]

    return step
