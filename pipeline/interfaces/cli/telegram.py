"""`telegram`: messages to and from the owner's phone."""

import sys

import click

from pipeline.interfaces.cli.common import has_terminal, say, with_vault
from pipeline.services.telegram import Bot
from pipeline.telegram import setup
from pipeline.telegram.account import Account, account_file, api_address, load_account
from pipeline.telegram.commands import HELP
from pipeline.telegram.news import in_review
from pipeline.telegram.outbox import waiting
from pipeline.text.encoding import decode
from pipeline.text.markup import counted, one_line
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

_NEW_BOT = "To make a bot, send /newbot to @BotFather in Telegram; it answers with a token."
_ONE_READER = (
    "A bot's messages can be read by one program only: on a token that Hermes or another vault also reads, "
    "each would steal the other's."
)


@click.group("telegram")
def telegram_command() -> None:
    """Get proposals, review questions and alerts on Telegram, and drop things from there."""


@telegram_command.command("setup")
@click.option("--inbox", is_flag=True, help="Also file what you send to the bot. Needs a bot of its own.")
@click.option("--chat-id", type=int, help="Write to this chat instead of looking for yours. Safe on a shared bot.")
@click.option("--own-bot", is_flag=True, help="Do not ask: no other program reads this bot's messages.")
@with_vault
def set_up(vault: Vault, inbox: bool, chat_id: int | None, own_bot: bool) -> None:
    """Store a bot's token outside the vault, and find your chat.

    The token is asked for or, without a terminal, read from standard input.
    """
    setup.require_place_for_token(vault)
    if inbox and chat_id is not None and chat_id < 0:
        raise click.UsageError("the inbox takes messages from your own chat only, and that is a group's id")
    say(f"The inbox needs a bot of its own. {_ONE_READER}" if inbox else "A bot that Hermes also uses is fine here.")
    previous = setup.stored_account(vault)
    token = _ask_token(previous)
    api = api_address(previous.api) if previous and previous.token == token else api_address()
    with Bot(token, api) as bot:
        username = bot.username
        may_read = (inbox or chat_id is None) and _is_own(bot, username, own_bot)
        if inbox and not may_read:
            raise VaultError(f"the inbox needs a bot that nothing else reads. {_NEW_BOT} If this is one, add --own-bot")
        owner = _find_owner(bot, username) if may_read and chat_id is None else None
        account = Account(token, owner.chat_id if owner else _checked_chat(bot, chat_id), api, inbox)
        bot.send(account.chat_id, _greeting(vault, inbox))
        say(f"@{username} sent a first message to {bot.chat_name(account.chat_id)}.")
    setup.switch_on(vault, account, owner)
    say(f"Telegram is set up, {'with' if inbox else 'without'} the inbox. The token is in {account_file(vault)}.")
    if inbox and not vault.is_filer:
        say("Only the filing machine reads the inbox: set it up there, or run `vaultpipe takeover`.", fg="yellow")


@telegram_command.command()
@with_vault
def test(vault: Vault) -> None:
    """Send a message now."""
    account = load_account(vault)
    if account is None:
        raise VaultError("Telegram is not set up; run `vaultpipe telegram setup`")
    with account.connect() as bot:
        bot.send(account.chat_id, f"A test from vaultpipe, for “{one_line(vault.root.name)}”.")
        say(f"Sent a test to {bot.chat_name(account.chat_id)}.")
    if (outbox := waiting(vault)) and outbox.items:
        say(f"The outbox holds {counted(outbox.items, 'item')} for the next tick.")


@telegram_command.command()
@with_vault
def remove(vault: Vault) -> None:
    """Delete the token and the outbox from this machine."""
    if setup.switch_off(vault):
        say("Removed the token and the outbox. The token itself stays valid until you /revoke it at @BotFather.")
    else:
        say("Telegram is not set up.")


def _ask_token(previous: Account | None) -> str:
    if has_terminal():
        say(_NEW_BOT)
        question = f"Token (not shown{'; Enter keeps the stored one' if previous else ''})"
        pasted = click.prompt(question, hide_input=True, default="" if previous else None, show_default=False)
    else:
        pasted = decode(sys.stdin.buffer.read(4096))
    return previous.token if previous and not pasted.strip() else setup.token_in(pasted)


def _is_own(bot: Bot, username: str, declared: bool) -> bool:
    """Even a look at the messages would cut off another program that is waiting for them."""
    if bot.has_webhook():
        say(f"Another program receives @{username}'s messages, through a webhook.")
        return False
    if declared or not has_terminal():
        return declared
    return click.confirm(f"Is @{username} for this vault alone, and not used by Hermes or another program?")


def _find_owner(bot: Bot, username: str) -> setup.Owner:
    code = setup.new_code()
    say(f"Open https://t.me/{username}?start={code} and press Start, or send {code} to @{username}. Waiting…")
    return setup.wait_for_owner(bot, code)


def _checked_chat(bot: Bot, chat_id: int | None) -> int:
    where = "Your chat id is your user id, the number in Hermes's TELEGRAM_ALLOWED_USERS."
    if not has_terminal():
        if chat_id is None:
            raise VaultError(f"give --chat-id, or --own-bot if no other program reads this bot's messages. {where}")
        return chat_id
    if chat_id is None:
        say(f"The bot's messages will be left alone. {where}")
        chat_id = int(click.prompt("Chat id", type=int))
    click.confirm(f"Send this vault's messages to {one_line(bot.chat_name(chat_id))}?", abort=True)
    return chat_id


def _greeting(vault: Vault, inbox: bool) -> str:
    lines = [f"New proposals, review questions and alerts for “{one_line(vault.root.name)}” will arrive here."]
    if doubtful := len(in_review(vault)):
        lines.append(f"Already in review: {counted(doubtful, 'note')}. Run `vaultpipe review`.")
    return "\n\n".join([*lines, HELP] if inbox else lines)
