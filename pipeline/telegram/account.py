"""This machine's Telegram set-up for a vault, and the tick's steps that depend on it.

The bot's token is kept nowhere else. Without Telegram, a step costs one look at a missing file.
"""

import json
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline.vault import files
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

if TYPE_CHECKING:
    from pipeline.services.telegram import Bot


API_VARIABLE = "VAULTPIPE_TELEGRAM_API"
_PUBLIC_API = "https://api.telegram.org"

_LONGEST_SETTLE_SECONDS = 10


class Account(NamedTuple):
    token: str
    chat_id: int
    api: str
    """Never from the vault's settings: whoever can write to a synced file could then collect the token."""
    inbox: bool = False

    def __repr__(self) -> str:
        return f"Account(chat_id={self.chat_id})"

    def connect(self) -> "Bot":
        from pipeline.services.telegram import Bot

        return Bot(self.token, api_address(self.api))


def api_address(stored: str = _PUBLIC_API) -> str:
    address = os.environ.get(API_VARIABLE, "").strip().rstrip("/") or stored
    if not address.startswith(("https://", "http://")):
        raise VaultError(f"{API_VARIABLE} must start with https:// or http://")
    return address


def account_file(vault: Vault) -> Path:
    return vault.local.state / "telegram.json"


def load_account(vault: Vault) -> Account | None:
    """None if Telegram is not set up."""
    data = files.read(account_file(vault))
    try:
        return None if data is None else Account(**json.loads(data))
    except (ValueError, TypeError):
        raise VaultError(f"{account_file(vault)} is damaged. Run `vaultpipe telegram setup` again.") from None


def save_account(vault: Vault, account: Account) -> None:
    path = account_file(vault)
    files.put(path, json.dumps(account._asdict()), mode=0o600)
    path.chmod(0o600)  # `put` leaves a file alone that already has this content.


def receive(catalog: Catalog, tick: Tick) -> None:
    """Fetch what the owner sent to the bot. Opt-in, since a token supports only one reader."""
    account = load_account(catalog.vault)
    if account is None or not account.inbox:
        return
    tick.come_back()
    from pipeline.services.telegram import TelegramDown, TelegramRefused
    from pipeline.telegram.receive import Reception

    reception = None
    try:
        with account.connect() as bot:
            reception = Reception(catalog, tick, bot, account)
            reception.take_all()
    except (TelegramDown, TelegramRefused, OSError) as error:
        tick.problem("telegram-inbox", f"The Telegram inbox cannot be read; messages wait there for 24 hours. {error}")
    if not tick.manual and reception and reception.dropped:
        # A scheduled tick leaves fresh files for the next one, which would delay the answer by ten minutes.
        time.sleep(min(catalog.vault.settings.inbox.settle_seconds, _LONGEST_SETTLE_SECONDS))


def notify(catalog: Catalog, tick: Tick) -> None:
    """Tell the owner what is new."""
    if account := load_account(catalog.vault):
        from pipeline.telegram.notify import tell_news

        tick.come_back()
        tell_news(catalog, account, tick)


def notify_failure(vault: Vault, message: str) -> None:
    """Alert that a tick could not run at all."""
    if account := load_account(vault):
        from pipeline.telegram.notify import tell_failure

        tell_failure(vault, account, message)
