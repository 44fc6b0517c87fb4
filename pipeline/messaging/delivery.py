"""Sending what is in the outbox. An item leaves it only once Telegram has taken the message."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from pipeline.messaging.account import Account
from pipeline.messaging.outbox import Item, Outbox, save_outbox
from pipeline.messaging.splitting import split_message
from pipeline.messaging.wording import GATHERED, Message
from pipeline.services.telegram import Bot, TelegramDown, TelegramRefused
from pipeline.vault.masking import mask
from pipeline.vault.root import Vault
from pipeline.vault.text import encode
from pipeline.vault.tick import Tick

PAUSE_SECONDS = 1.0
"""Telegram allows a short burst, then about one message a second."""

_BURST = 5
_MOST_PER_TICK = 30
_LONGEST_WAIT_SECONDS = 10
_MOST_REFUSALS = 3
_REMEMBERED_QUESTIONS = 500


@dataclass
class Delivery:
    vault: Vault
    account: Account
    outbox: Outbox
    tick: Tick
    _sent: int = 0

    def send(self, due: list[Item], words: Callable[[list[Item]], Message]) -> None:
        with self.account.connect() as bot:
            try:
                for items in _batches(due):
                    if self._sent >= _MOST_PER_TICK:
                        break
                    self._send_batch(bot, items, words(items))
                self.outbox.error = ""
            except TelegramDown as error:
                self.outbox.error = str(error)
                self.outbox.paused_until = self.vault.now().timestamp() + error.retry_after
        save_outbox(self.vault, self.outbox)

    def _send_batch(self, bot: Bot, items: list[Item], message: Message) -> None:
        pieces = split_message(mask(encode(message.text).decode()))
        template = replace(items[0], kind="text", key="", notes=list(message.notes))
        if not pieces:
            self._replace(items, [])
        while pieces:
            try:
                message_id = self._send_piece(bot, pieces.pop(0), template.reply_to)
            except TelegramRefused as error:
                self._count_refusal(items, str(error))
                return
            self.tick.report("notify", "Telegram", "sent", items[0].kind)
            self._remember_question(message_id, template.notes)
            # Once a long message has begun its words are fixed, so that a retry sends only the rest.
            rest = [replace(template, text=piece) for piece in pieces]
            self._replace(items, rest)
            items = rest
            save_outbox(self.vault, self.outbox)

    def _send_piece(self, bot: Bot, text: str, reply_to: int | None) -> int:
        if self._sent >= _BURST:
            time.sleep(PAUSE_SECONDS)
        self._sent += 1
        try:
            return bot.send(self.account.chat_id, text, reply_to)
        except TelegramDown as error:
            if not 0 < error.retry_after <= _LONGEST_WAIT_SECONDS:
                raise
            time.sleep(error.retry_after)
            return bot.send(self.account.chat_id, text, reply_to)

    def _count_refusal(self, items: list[Item], reason: str) -> None:
        """One message that Telegram will not take must not hold up the others, now or for ever."""
        self.tick.problem("telegram", reason)
        for item in items:
            item.refusals += 1
        if hopeless := [item for item in items if item.refusals >= _MOST_REFUSALS]:
            self._replace(hopeless, [])
            self.tick.report("notify", "Telegram", "failed", f"gave up on a message. {reason}")

    def _remember_question(self, message_id: int, notes: list[str]) -> None:
        if notes:
            questions = [*self.outbox.questions.items(), (str(message_id), notes)]
            self.outbox.questions = dict(questions[-_REMEMBERED_QUESTIONS:])

    def _replace(self, items: list[Item], rest: list[Item]) -> None:
        queue, done = self.outbox.queue, set(items)
        at = queue.index(items[0])
        queue[at:] = [*rest, *(item for item in queue[at:] if item not in done)]


def _batches(due: list[Item]) -> list[list[Item]]:
    """Answers and alerts go ahead of a backlog of blocks."""
    batches: dict[object, list[Item]] = {}
    for item in sorted(due, key=lambda item: item.kind == "block"):
        batches.setdefault(item.kind if item.kind in GATHERED else item, []).append(item)
    return list(batches.values())
