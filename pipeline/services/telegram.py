"""The Telegram Bot API as plain blocking calls. Importing this loads python-telegram-bot, so import it late.

The token is part of every request's address. Whatever the library raises or logs is therefore kept in here.
"""

import asyncio
import logging
import os
import re
from collections.abc import Coroutine, Sequence
from datetime import timedelta
from functools import cached_property
from typing import Any, Self, TypeVar

import telegram
from telegram import error
from telegram.request import HTTPXRequest

from pipeline.vault.errors import VaultError

T = TypeVar("T")
Buttons = Sequence[Sequence[tuple[str, str]]]
"""In rows. Each has a label, and a token that pressing it sends to the bot after `/start`."""

DOWNLOAD_LIMIT = 20 * 1024 * 1024
PAGE_SIZE = 100
_TIMEOUT_SECONDS = 15
_WHOLE_CALL_SECONDS = 120  # The library's time-outs are per read, so a trickle would never meet them.
_ENTITY_LIMIT = 100
_NOTE_NAME = re.compile(r"(?<!\S)(?!\w+://)\S+\.md\b")


class TelegramDown(VaultError):
    """Nothing can be sent or received for now; the same call may work later."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class TelegramRefused(VaultError):
    """Telegram will never accept this one message or hand over this one file."""


class Bot:
    """One connection for one bot; use it in a `with` block."""

    def __init__(self, token: str, api: str) -> None:
        for name in ("telegram", "httpx", "httpcore"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        os.environ["PTB_TIMEDELTA"] = "1"  # Durations as the library's next version will give them.
        self._secret = token.partition(":")[2]
        try:
            self._request = HTTPXRequest(
                read_timeout=_TIMEOUT_SECONDS,
                connect_timeout=_TIMEOUT_SECONDS,
                # Without TLS, a proxy would see the token.
                httpx_kwargs={"trust_env": api.startswith("https://")},
            )
        except (RuntimeError, ValueError) as cause:
            raise TelegramDown(f"The proxy in the environment cannot be used for Telegram. {cause}") from None
        self._runner = asyncio.Runner()
        self._bot = telegram.Bot(
            token, f"{api}/bot", f"{api}/file/bot", request=self._request, get_updates_request=self._request
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.run(self._request.shutdown())
        self._runner.close()

    @cached_property
    def username(self) -> str:
        return self._call(self._bot.get_me()).username or ""

    def has_webhook(self) -> bool:
        return bool(self._call(self._bot.get_webhook_info()).url)

    def chat_name(self, chat_id: int) -> str:
        chat = self._call(self._bot.get_chat(chat_id))
        name = chat.effective_name or str(chat.id)
        return f"{name} (@{chat.username})" if chat.username else name

    def send(self, chat_id: int, text: str, reply_to: int | None = None, buttons: Buttons = ()) -> int:
        """Send text that fits one message, and return its id. No markup is parsed, so nothing in it needs escaping."""
        keyboard = [
            [
                telegram.InlineKeyboardButton(label, f"https://t.me/{self.username}?start={token}")
                for label, token in row
            ]
            for row in buttons
        ]
        reply = telegram.ReplyParameters(reply_to, allow_sending_without_reply=True) if reply_to else None
        message = self._call(
            self._bot.send_message(
                chat_id,
                text,
                entities=_note_names_as_code(text),
                link_preview_options=telegram.LinkPreviewOptions(is_disabled=True),
                reply_parameters=reply,
                reply_markup=telegram.InlineKeyboardMarkup(keyboard) if keyboard else None,
            )
        )
        return message.message_id

    def updates(self, confirm_before: int | None = None) -> tuple[telegram.Update, ...]:
        """The oldest waiting updates. Telegram deletes those below `confirm_before`, and none without it."""
        return self._call(self._bot.get_updates(offset=confirm_before, limit=PAGE_SIZE))

    def download(self, file_id: str) -> bytes:
        file = self._call(self._bot.get_file(file_id))
        return bytes(self._call(file.download_as_bytearray()))

    def _call(self, request: Coroutine[Any, Any, T]) -> T:
        try:
            return self._runner.run(asyncio.wait_for(request, _WHOLE_CALL_SECONDS))
        except (error.TelegramError, TimeoutError) as cause:
            failure = _translate(cause, str(cause).replace(self._secret, "…")[:200])
        except (AttributeError, KeyError, TypeError) as cause:
            failure = TelegramDown(f"The server did not answer as Telegram does ({type(cause).__name__}).")
        # Raised out here so that no traceback carries the library's exception along.
        raise failure


def _translate(cause: Exception, said: str) -> VaultError:
    again = "Run `vaultpipe telegram setup` again."
    match cause:
        case error.RetryAfter(retry_after=timedelta() as wait):
            return TelegramDown("Telegram asks for a pause between messages.", wait.total_seconds())
        case error.InvalidToken():
            return TelegramDown(f"Telegram rejects the bot's token. {again}")
        case error.Forbidden():
            return TelegramDown(f"The bot may not write to the chat ({said}). Open its chat and press Start.")
        case error.Conflict():
            return TelegramDown("Another program reads this bot's messages. The inbox needs a bot of its own.")
        case error.ChatMigrated():
            return TelegramDown(f"The group's chat id is now {cause.new_chat_id}. {again}")
        case error.BadRequest() if re.search("chat not found|rights|peer_id|chat_write", said, re.IGNORECASE):
            return TelegramDown(f"The bot cannot reach the chat ({said}). Check the chat id, and press Start there.")
        case error.BadRequest() if "temporarily" not in said:
            return TelegramRefused(f"Telegram refused: {said}")
        case _:
            return TelegramDown(f"Telegram cannot be reached ({said or 'timed out'}).")


def _note_names_as_code(text: str) -> list[telegram.MessageEntity]:
    """Telegram would otherwise link `STATE.md` to whoever owns that Moldovan domain."""
    names = [telegram.MessageEntity("code", found.start(), len(found[0])) for found in _NOTE_NAME.finditer(text)]
    return list(telegram.MessageEntity.adjust_message_entities_to_utf_16(text, names[:_ENTITY_LIMIT]))
