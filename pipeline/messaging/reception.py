"""Turning the owner's messages into drops. Telegram is told to forget a message only once it is on disk."""

import telegram

from pipeline.messaging.account import Account
from pipeline.messaging.incoming import Attachment, attachment_of, text_of
from pipeline.messaging.news import open_outbox
from pipeline.messaging.outbox import Awaited, Item, save_outbox
from pipeline.messaging.replies import settle
from pipeline.route.instructions import place_named
from pipeline.search.catalog import Catalog
from pipeline.services.telegram import DOWNLOAD_LIMIT, Bot, TelegramDown, TelegramRefused
from pipeline.vault import inbox, layout
from pipeline.vault.errors import VaultError
from pipeline.vault.markup import escape
from pipeline.vault.masking import MASK
from pipeline.vault.tick import Tick

HELP = (
    "Send or forward text, links and files, and I will file them at the next tick. "
    "A caption that is a project's name sends a file there. To move a note, reply to my answer with a project's name."
)


class Reception:
    def __init__(self, catalog: Catalog, tick: Tick, bot: Bot, account: Account) -> None:
        self._catalog, self._vault, self._tick, self._bot = catalog, catalog.vault, tick, bot
        self._owner, self._secret = account.chat_id, account.token.partition(":")[2]
        self._outbox = open_outbox(self._vault)

    def take_all(self) -> None:
        # No offset is kept between ticks: after a silent week, ids start again from a random number.
        updates = self._bot.updates()
        while updates:
            self._take_page(updates)
            if self._tick.cut_short:
                return
            updates = self._bot.updates(confirm_before=updates[-1].update_id + 1)
            self._outbox.handled = []
            save_outbox(self._vault, self._outbox)

    def _take_page(self, updates: tuple[telegram.Update, ...]) -> None:
        """A file that cannot be fetched now holds up none of the others, but the page stays unconfirmed."""
        outage: TelegramDown | None = None
        for update, message in self._tick.each("Telegram", self._from_owner(updates)):
            if update.update_id in self._outbox.handled:
                continue
            try:
                self._take(message)
            except TelegramDown as error:
                outage = error
                continue
            except VaultError as error:
                self._answer(message, f"Not saved: {error}")
            self._outbox.handled.append(update.update_id)
            save_outbox(self._vault, self._outbox)
        if outage:
            raise outage

    def _from_owner(self, updates: tuple[telegram.Update, ...]) -> list[tuple[telegram.Update, telegram.Message]]:
        """Anyone can write to a bot. Of a message that was edited while it waited, only the last version counts."""
        latest = {}
        for update in updates:
            message = update.message or update.edited_message
            if message and message.from_user and message.chat.id == message.from_user.id == self._owner:
                latest[message.message_id] = (update, message)
        return list(latest.values())

    def _take(self, message: telegram.Message) -> None:
        # The one exception to "drops stay as written". BotFather's message is an easy thing to forward.
        text = text_of(message).replace(self._secret, MASK)
        attachment = attachment_of(message, self._vault.now())
        if attachment:
            self._take_file(message, attachment, text)
        elif not text:
            if not message.edit_date:  # A live location is edited every few seconds.
                self._answer(message, "Not saved: I take text, links and files.")
        elif text.split()[0] in ("/start", "/help"):
            self._answer(message, HELP)
        elif not self._take_reply(message, text):
            self._await(message, inbox.drop(self._vault, text))

    def _take_reply(self, message: telegram.Message, text: str) -> bool:
        question = message.reply_to_message
        if question is None or question.from_user is None or not question.from_user.is_bot:
            return False
        if notes := self._outbox.questions.get(str(question.message_id)):
            self._outbox.queue += settle(self._catalog, notes, text, message.message_id)
        elif place_named(text, self._vault.projects()):
            self._answer(message, "I cannot tell which note that is for, so I moved nothing. Run `vaultpipe review`.")
        else:
            return False
        return True

    def _take_file(self, message: telegram.Message, attachment: Attachment, caption: str) -> None:
        project = self._vault.project_named(caption) if caption else None
        if project:
            caption = ""
        try:
            path = inbox.drop(self._vault, self._download(attachment), attachment.name, project)
        except TelegramDown:
            raise
        except VaultError:
            if caption:
                self._await(message, inbox.drop(self._vault, caption))
            raise
        name = layout.name_of(path)
        if caption and attachment.is_media:
            self._await(message, inbox.drop(self._vault, f"{caption}\n![[{name}]]\n"))
            return
        self._await(message, path)
        if caption:
            # Not a link, which would make the document a mere attachment of its caption.
            self._await(message, inbox.drop(self._vault, f"{caption}\nSent with {escape(name)}\n"))

    def _download(self, attachment: Attachment) -> bytes:
        if attachment.size > DOWNLOAD_LIMIT:
            raise TelegramRefused(f"a bot can fetch only files up to 20 MB. Put this one in {layout.INCOMING}.")
        content = self._bot.download(attachment.file_id)
        if self._secret.encode() in content:
            raise VaultError("it holds this bot's token, which must stay out of the vault.")
        return content

    def _await(self, message: telegram.Message, path: str) -> None:
        records = self._vault.ledger.records
        self._outbox.awaited.append(Awaited(path, message.message_id, records[-1]["n"] if records else 0))
        self._tick.report("telegram", path, "received")

    def _answer(self, message: telegram.Message, text: str) -> None:
        self._outbox.queue.append(Item("text", text=text, reply_to=message.message_id))
