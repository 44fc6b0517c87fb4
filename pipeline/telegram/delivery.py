"""Sending what is in the outbox, in pieces that Telegram accepts. An item leaves only once Telegram has taken it."""

import time
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace

from pipeline.services.telegram import Bot, Buttons, TelegramDown, TelegramRefused
from pipeline.telegram.account import Account
from pipeline.telegram.messages import GATHERED, Message
from pipeline.telegram.outbox import Outbox, Pending, save_outbox
from pipeline.text.encoding import fingerprint, well_formed
from pipeline.text.secrets import mask
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

PAUSE_SECONDS = 1.0
"""Telegram allows a short burst, then about one message a second."""

_BURST = 5
_MOST_PER_TICK = 30
_LONGEST_WAIT_SECONDS = 10
_MOST_REFUSALS = 3
_REMEMBERED_QUESTIONS = 500
_REMEMBERED_BUTTONS = 2000

LIMIT = 4096
"""In UTF-16 units, which is the stricter of Telegram's two ways to count."""

_JOINER = "\u200d"


@dataclass
class Delivery:
    vault: Vault
    account: Account
    outbox: Outbox
    tick: Tick
    _sent: int = 0

    def send(self, due: list[Pending], words: Callable[[list[Pending]], Message]) -> None:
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

    def _send_batch(self, bot: Bot, items: list[Pending], message: Message) -> None:
        pieces = split_message(mask(well_formed(message.text)))
        template = replace(items[0], kind="text", key="", undo="", notes=list(message.notes))
        if not pieces:
            self._replace(items, [])
        buttons = self._remember_buttons(message.buttons)
        while pieces:
            try:
                message_id = self._send_piece(bot, pieces.pop(0), template.reply_to, buttons)
            except TelegramRefused as error:
                self._count_refusal(items, str(error))
                return
            self.tick.report("notify", "Telegram", "sent", items[0].kind)
            self._remember_question(message_id, template.notes)
            # Once a long message has begun its words are fixed, so that a retry sends only the rest.
            rest = [replace(template, text=piece) for piece in pieces]
            self._replace(items, rest)
            items, buttons = rest, []
            save_outbox(self.vault, self.outbox)

    def _send_piece(self, bot: Bot, text: str, reply_to: int | None, buttons: Buttons) -> int:
        if self._sent >= _BURST:
            time.sleep(PAUSE_SECONDS)
        self._sent += 1
        try:
            return bot.send(self.account.chat_id, text, reply_to, buttons)
        except TelegramDown as error:
            if not 0 < error.retry_after <= _LONGEST_WAIT_SECONDS:
                raise
            time.sleep(error.retry_after)
            return bot.send(self.account.chat_id, text, reply_to, buttons)

    def _count_refusal(self, items: list[Pending], reason: str) -> None:
        """One message that Telegram will not take must not hold up the others, now or for ever."""
        self.tick.problem("telegram", reason)
        for item in items:
            item.refusals += 1
        if hopeless := [item for item in items if item.refusals >= _MOST_REFUSALS]:
            self._replace(hopeless, [])
            self.tick.report("notify", "Telegram", "failed", f"gave up on a message. {reason}")

    def _remember_buttons(self, rows: Buttons) -> Buttons:
        """With a token in place of each gesture, since a link holds little, and only a gesture of ours is obeyed."""
        tokens = {gesture: fingerprint(gesture) for row in rows for _, gesture in row}
        known = [(token, gesture) for token, gesture in self.outbox.buttons.items() if gesture not in tokens]
        known += [(token, gesture) for gesture, token in tokens.items()]
        self.outbox.buttons = dict(known[-_REMEMBERED_BUTTONS:])
        return [[(mask(label), tokens[gesture]) for label, gesture in row] for row in rows]

    def _remember_question(self, message_id: int, notes: list[str]) -> None:
        if notes:
            questions = [*self.outbox.questions.items(), (str(message_id), notes)]
            self.outbox.questions = dict(questions[-_REMEMBERED_QUESTIONS:])

    def _replace(self, items: list[Pending], rest: list[Pending]) -> None:
        queue, done = self.outbox.queue, set(items)
        at = queue.index(items[0])
        queue[at:] = [*rest, *(item for item in queue[at:] if item not in done)]


def _batches(due: list[Pending]) -> list[list[Pending]]:
    """Answers and alerts go ahead of a backlog of blocks."""
    batches: dict[object, list[Pending]] = {}
    for item in sorted(due, key=lambda item: item.kind == "block"):
        batches.setdefault(item.kind if item.kind in GATHERED else item, []).append(item)
    return list(batches.values())


def split_message(text: str, limit: int = LIMIT) -> list[str]:
    """Cuts at a paragraph, else at a line, else at a word. Only white space at the cuts is lost."""
    pieces, position = [], 0
    while position < len(text):
        window = text[position : position + limit].encode("utf-16-le")[: 2 * limit].decode("utf-16-le", "ignore")
        if position + len(window) < len(text):
            window = window[: _best_cut(window, text[position + len(window)])]
        pieces.append(window.strip())
        position += len(window)
    return [piece for piece in pieces if piece]


def _best_cut(window: str, following: str) -> int:
    half = len(window) // 2
    for separator in ("\n\n", "\n", " "):
        if (found := window.rfind(separator, half)) >= 0:
            return found + len(separator)
    text = window + following
    return next((cut for cut in range(len(window), half, -1) if not _are_joined(text[cut - 1], text[cut])), len(window))


def _are_joined(before: str, after: str) -> bool:
    """Accents, skin tones and emoji sequences belong to the character before them."""
    return _JOINER in (before, after) or unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")
