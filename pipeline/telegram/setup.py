"""Setting Telegram up, examining it for `doctor`, and taking it down again."""

import re
import secrets
import time
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.health.doctor import Diagnosis
from pipeline.services.telegram import PAGE_SIZE, Bot
from pipeline.telegram.account import Account, account_file, load_account, save_account
from pipeline.telegram.news import open_outbox, speaker
from pipeline.telegram.notify import parse_quiet_hours
from pipeline.telegram.outbox import outbox_file, save_outbox, waiting
from pipeline.vault import files
from pipeline.vault.errors import VaultError
from pipeline.vault.records import TelegramSwitched
from pipeline.vault.root import Vault
from pipeline.vault.tick import INTERVAL_SECONDS, tick_lock

WAIT_SECONDS = 180.0
_POLL_SECONDS = 1.0


class Owner(NamedTuple):
    chat_id: int
    update_id: int
    """The message with the code, which must not become a note."""


def token_in(pasted: str) -> str:
    """Forgives quotes, `TELEGRAM_BOT_TOKEN=` and the rest of BotFather's sentence. Never repeats what was pasted."""
    if found := re.search(r"(?<!\d)\d{1,20}:[\w-]{20,}", pasted, re.ASCII):
        return found[0]
    raise VaultError("that is not a bot token. BotFather's are digits, a colon, then about 35 letters and digits")


def new_code() -> str:
    return secrets.token_hex(4)


def wait_for_owner(bot: Bot, code: str) -> Owner:
    """Anyone can write to a bot, so the owner is whoever knows the code. No message is consumed."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        updates = bot.updates()
        for update in updates:
            message = update.message
            if message and message.chat.type == "private" and code in (message.text or "").lower():
                return Owner(message.chat.id, update.update_id)
        if len(updates) == PAGE_SIZE:
            raise VaultError("the bot has too many unread messages to find yours among them. Use --chat-id")
        if time.monotonic() >= deadline:
            raise VaultError("the code did not arrive, so nothing was set up. Try again, or use --chat-id")
        time.sleep(_POLL_SECONDS)


def require_place_for_token(vault: Vault) -> None:
    if vault.holds(vault.local.state):
        raise VaultError(f"the token would be stored inside the vault, in {vault.local.state}. Move VAULTPIPE_HOME out")


def stored_account(vault: Vault) -> Account | None:
    """A damaged file counts as none, so that setting up again repairs it."""
    try:
        return load_account(vault)
    except VaultError:
        return None


def switch_on(vault: Vault, account: Account, owner: Owner | None = None) -> None:
    """What waited for a revoked token is kept for the new one."""
    with tick_lock(vault, wait_seconds=INTERVAL_SECONDS):
        previous, outbox = stored_account(vault), open_outbox(vault)
        if previous is None or _conversation(previous) != _conversation(account):
            # Ids from another conversation would mean other messages in this one.
            outbox.questions, outbox.handled, outbox.awaited = {}, [], []
            outbox.queue = [item for item in outbox.queue if not item.reply_to]
        outbox.handled += [owner.update_id] if owner else []
        outbox.error, outbox.paused_until = "", 0.0
        save_outbox(vault, outbox)
        save_account(vault, account)
        vault.ledger.append(TelegramSwitched(on=True))


def switch_off(vault: Vault) -> bool:
    """Tells whether it was on."""
    if not account_file(vault).exists():
        return False
    with tick_lock(vault, wait_seconds=INTERVAL_SECONDS):
        for path in (outbox_file(vault), account_file(vault)):
            if (content := files.read(path)) is not None:
                files.remove(path, expected=content)
        vault.ledger.append(TelegramSwitched(on=False))
    return True


def _conversation(account: Account) -> tuple[str, int]:
    return account.token.partition(":")[0], account.chat_id


def examine_telegram(vault: Vault) -> Iterator[Diagnosis]:
    if account := load_account(vault):
        yield from _examine_account(vault, account)
    else:
        yield Diagnosis("off", "not set up", "Run `vaultpipe telegram setup`.")
    if hours := vault.settings.telegram.quiet_hours.strip():
        yield Diagnosis("ok", "quiet from {:%H:%M} to {:%H:%M}".format(*parse_quiet_hours(hours)))


def _examine_account(vault: Vault, account: Account) -> Iterator[Diagnosis]:
    if account_file(vault).stat().st_mode & 0o077:
        yield Diagnosis("failed", "other users can read the bot's token", f"Run `chmod 600 '{account_file(vault)}'`.")
    with account.connect() as bot:
        yield Diagnosis("ok", f"@{bot.username} reaches {bot.chat_name(account.chat_id)}")
        if account.inbox and bot.has_webhook():
            fix = "Run `vaultpipe telegram setup --inbox` with a bot of its own."
            yield Diagnosis("failed", "another program takes the bot's messages, through a webhook", fix)
    if (outbox := waiting(vault)) and outbox.error:
        yield Diagnosis("warning", f"the last tick could not send. {outbox.error}", "Run `vaultpipe telegram test`.")
    if account.inbox and not vault.is_filer:
        fix = "Set it up on the filing machine, or run `vaultpipe takeover`."
        yield Diagnosis("warning", "the inbox is on, but only the filing machine reads it", fix)
    if speaker(vault) != vault.machine:
        yield Diagnosis("ok", "another machine sends proposals and review questions; this one sends its own alerts")
