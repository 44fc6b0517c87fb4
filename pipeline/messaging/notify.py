"""The tick's last step: tell the owner what is new. Without Telegram it costs one look at a missing file."""

from pipeline.messaging.account import load_account
from pipeline.search.catalog import Catalog
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick


def notify(vault: Vault, catalog: Catalog, tick: Tick) -> None:
    if account := load_account(vault):
        from pipeline.messaging.telling import tell_news

        tell_news(catalog, account, tick)


def notify_failure(vault: Vault, message: str) -> None:
    """Alert that a tick could not run at all."""
    if account := load_account(vault):
        from pipeline.messaging.telling import tell_failure

        tell_failure(vault, account, message)
