"""The tick's first step: fetch what the owner sent to the bot. Opt-in, since a token supports only one reader."""

import time

from pipeline.messaging.account import load_account
from pipeline.search.catalog import Catalog
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

_LONGEST_SETTLE_SECONDS = 10


def receive(vault: Vault, catalog: Catalog, tick: Tick) -> None:
    account = load_account(vault)
    if account is None or not account.inbox:
        return
    from pipeline.messaging.reception import Reception
    from pipeline.services.telegram import TelegramDown, TelegramRefused

    try:
        with account.connect() as bot:
            Reception(catalog, tick, bot, account).take_all()
    except (TelegramDown, TelegramRefused, OSError) as error:
        tick.problem("telegram-inbox", f"The Telegram inbox cannot be read; messages wait there for 24 hours. {error}")
    if not tick.manual and any(event.stage == "telegram" for event in tick.events):
        # A scheduled tick leaves fresh files for the next one, which would delay the answer by ten minutes.
        time.sleep(min(vault.settings.inbox.settle_seconds, _LONGEST_SETTLE_SECONDS))
