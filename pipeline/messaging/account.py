"""This machine's Telegram set-up for a vault: the only place where the bot's token is kept."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline.vault import files
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.services.telegram import Bot

API_VARIABLE = "VAULTPIPE_TELEGRAM_API"
_PUBLIC_API = "https://api.telegram.org"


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
