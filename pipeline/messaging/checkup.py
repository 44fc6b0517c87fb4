"""`doctor` on Telegram. It sends nothing, and reads none of the bot's messages."""

from collections.abc import Iterator

from pipeline.health.doctor import Finding
from pipeline.messaging.account import Account, account_file, load_account
from pipeline.messaging.news import speaker
from pipeline.messaging.outbox import waiting
from pipeline.messaging.quiet import parse_quiet_hours
from pipeline.vault.root import Vault


def examine_telegram(vault: Vault) -> Iterator[Finding]:
    if account := load_account(vault):
        yield from _examine_account(vault, account)
    else:
        yield Finding("off", "not set up", "Run `vaultpipe telegram setup`.")
    if hours := vault.settings.telegram.quiet_hours.strip():
        yield Finding("ok", "quiet from {:%H:%M} to {:%H:%M}".format(*parse_quiet_hours(hours)))


def _examine_account(vault: Vault, account: Account) -> Iterator[Finding]:
    if account_file(vault).stat().st_mode & 0o077:
        yield Finding("failed", "other users can read the bot's token", f"Run `chmod 600 '{account_file(vault)}'`.")
    with account.connect() as bot:
        yield Finding("ok", f"@{bot.username()} reaches {bot.chat_name(account.chat_id)}")
        if account.inbox and bot.has_webhook():
            fix = "Run `vaultpipe telegram setup --inbox` with a bot of its own."
            yield Finding("failed", "another program takes the bot's messages, through a webhook", fix)
    if (outbox := waiting(vault)) and outbox.error:
        yield Finding("warning", f"the last tick could not send. {outbox.error}", "Run `vaultpipe telegram test`.")
    if account.inbox and not vault.is_filer:
        fix = "Set it up on the filing machine, or run `vaultpipe takeover`."
        yield Finding("warning", "the inbox is on, but only the filing machine reads it", fix)
    if speaker(vault) != vault.machine:
        yield Finding("ok", "another machine sends proposals and review questions; this one sends its own alerts")
