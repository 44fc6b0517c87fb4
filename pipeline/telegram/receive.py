"""Turning the owner's messages into drops and moves. Telegram is told to forget a message only once it is on disk."""

import re
from collections.abc import Sequence
from dataclasses import replace

import telegram

from pipeline.normalize.comments import Given, drop_with_comment
from pipeline.owner import gestures
from pipeline.route.rules import place_named
from pipeline.services.telegram import DOWNLOAD_LIMIT, Bot, TelegramDown, TelegramRefused
from pipeline.telegram.account import Account
from pipeline.telegram.commands import command_in, obey
from pipeline.telegram.incoming import SentFile, files_of, text_of
from pipeline.telegram.news import locate, open_outbox
from pipeline.telegram.outbox import Awaited, Pending, save_outbox
from pipeline.text.secrets.values import MASK
from pipeline.vault import inbox
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.files import Traits
from pipeline.vault.layout import Folders
from pipeline.vault.tick import Tick

_MOST_NAMES = 30


class Reception:
    def __init__(self, catalog: Catalog, tick: Tick, bot: Bot, account: Account) -> None:
        self._catalog, self._vault, self._tick, self._bot = catalog, catalog.vault, tick, bot
        self._owner, self._secret = account.chat_id, account.token.partition(":")[2]
        self._outbox = open_outbox(self._vault)
        self.dropped = 0
        """How many drops it has made."""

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
        for ids, messages in self._tick.each("Telegram", self._from_owner(updates)):
            try:
                self._take(ids, messages)
            except TelegramDown as error:
                outage = error
                continue
            except VaultError as error:
                self._answer(messages[0], f"Not saved: {error}")
            self._mark_handled(ids)
        if outage:
            raise outage

    def _from_owner(self, updates: tuple[telegram.Update, ...]) -> list[tuple[list[int], list[telegram.Message]]]:
        """The ids and messages of each thing that was sent. An album is one thing.

        Anyone can write to a bot. Of a message that was edited while it waited, only the last version counts.
        """
        latest = {}
        for update in updates:
            message = update.message or update.edited_message
            if message and message.from_user and message.chat.id == message.from_user.id == self._owner:
                latest[message.message_id] = (update.update_id, message)
        sent: dict[object, tuple[list[int], list[telegram.Message]]] = {}
        for update_id, message in latest.values():
            if update_id not in self._outbox.handled:
                ids, messages = sent.setdefault(message.media_group_id or message.message_id, ([], []))
                ids.append(update_id)
                messages.append(message)
        return list(sent.values())

    def _take(self, ids: list[int], messages: list[telegram.Message]) -> None:
        message = messages[0]
        # The one exception to "drops stay as written". BotFather's message is an easy thing to forward.
        text = "\n".join(dict.fromkeys(filter(None, map(text_of, messages)))).replace(self._secret, MASK)
        if files := [file for one in messages for file in files_of(one, self._vault.now())]:
            self._take_files(message, files, text)
        elif not text:
            if not message.edit_date:  # A live location is edited every few seconds.
                self._answer(message, "Not saved: I take text, links and files.")
        elif not message.forward_origin and (command := command_in(text)):
            if command[0] == "undo":  # Were it repeated after a kill, it would take back one thing more.
                self._mark_handled(ids)
            answers = obey(self._catalog, self._outbox, *command)
            self._outbox.queue += [replace(answer, reply_to=message.message_id) for answer in answers]
        elif not self._take_reply(message, text):
            self._await(message, inbox.drop(self._vault, text))

    def _take_reply(self, message: telegram.Message, text: str) -> bool:
        question = message.reply_to_message
        if question is None or question.from_user is None or not question.from_user.is_bot:
            return False
        if notes := self._outbox.questions.get(str(question.message_id)):
            self._outbox.queue += settle(self._catalog, notes, text, message.message_id)
        elif place_named(self._vault.folders, text, self._vault.projects()):
            self._answer(message, "I cannot tell which note that is for, so I moved nothing. Run `vaultpipe review`.")
        else:
            return False
        return True

    def _take_files(self, message: telegram.Message, files: list[SentFile], caption: str) -> None:
        """A file that cannot be had does not cost the caption or the other files."""
        project = self._vault.project_named(caption) if caption else None
        caption, given = "" if project else caption.strip(), []
        for file in files:
            try:
                given.append(Given(file.name, self._download(file), Traits()))
            except TelegramDown:
                raise
            except VaultError as error:
                self._answer(message, f"Not saved: {error}")
        if given and (caption or len(given) > 1):
            self._await(message, drop_with_comment(self._vault, caption, given, project)[-1])
        elif given:
            self._await(message, inbox.drop(self._vault, given[0].data, given[0].name, project))
        elif caption:
            self._await(message, inbox.drop(self._vault, f"{caption}\n"))

    def _download(self, attachment: SentFile) -> bytes:
        if attachment.size > DOWNLOAD_LIMIT:
            raise TelegramRefused(
                f"a bot can fetch only files up to 20 MB. Put this one in {self._vault.folders.incoming}."
            )
        content = self._bot.download(attachment.file_id)
        inbox.require_droppable(content, attachment.name)
        if self._secret.encode() in content:
            raise VaultError("it holds this bot's token, which must stay out of the vault.")
        return content

    def _mark_handled(self, ids: list[int]) -> None:
        self._outbox.handled += ids
        save_outbox(self._vault, self._outbox)

    def _await(self, message: telegram.Message, path: str) -> None:
        records = self._vault.ledger.records
        self._outbox.awaited.append(Awaited(path, message.message_id, records[-1].n if records else 0))
        self.dropped += 1
        self._tick.report("telegram", path, "received")

    def _answer(self, message: telegram.Message, text: str) -> None:
        self._outbox.queue.append(Pending("text", text=text, reply_to=message.message_id))


def parse_reply(folders: Folders, text: str, count: int, projects: list[str]) -> dict[int, str] | None:
    """The place for each position in the list that was asked about. None unless all of the reply is understood."""
    text = text.strip().rstrip(".!")
    if count == 1 and (place := place_named(folders, text, projects)):
        return {0: place}
    choices: dict[int, str] = {}
    for line in filter(None, map(str.strip, re.split(r"[\n;]", text))):
        understood = _parse_line(folders, line, count, projects)
        if understood is None:
            return None
        choices |= understood
    return choices or None


def _parse_line(folders: Folders, line: str, count: int, projects: list[str]) -> dict[int, str] | None:
    # A project's name can begin with a number too, so try the shortest run of numbers first.
    for cut in list(re.finditer(r"[\s.:)=>,-]+", line))[: 2 * count]:
        head, place = line[: cut.start()], place_named(folders, line[cut.end() :], projects)
        if place and head.lower() == "all":
            return dict.fromkeys(range(count), place)
        if place and re.fullmatch(r"[\d ,]+", head):
            positions = [int(number) - 1 for number in re.findall(r"\d+", head)]
            return dict.fromkeys(positions, place) if positions and all(0 <= at < count for at in positions) else None
    return None


def settle(catalog: Catalog, notes: Sequence[str], text: str, message_id: int) -> list[Pending]:
    """Carry out the reply, and return the answers to it."""
    vault = catalog.vault
    choices = parse_reply(vault.folders, text, len(notes), vault.projects())
    if choices is None:
        return [Pending("text", text=_help(catalog, len(notes)), notes=list(notes), reply_to=message_id)]
    moved, failures = [], []
    for at, place in choices.items():
        try:
            moved.append(_move(catalog, notes[at], place))
        except (VaultError, OSError) as error:
            moved.append(notes[at])
            failures.append(
                "It could not be moved" + ("." if Boundary(catalog).hides_text(str(error)) else f": {error}")
            )
    return [Pending("placed", text="\n".join(dict.fromkeys(failures)), notes=moved, reply_to=message_id)]


def _move(catalog: Catalog, subject_id: str, place: str) -> str:
    """Returns what the subject is known by afterwards."""
    subject = locate(catalog.vault, subject_id)
    if subject is None or subject.gone or catalog.vault.folders.place_of(subject.path) == place:
        return subject_id
    return subject.id_at(gestures.move(catalog, subject.path, place).paths[0])


def _help(catalog: Catalog, count: int) -> str:
    boundary = Boundary(catalog)
    projects = [name for name in catalog.vault.projects() if not boundary.hides_project(name)][:_MOST_NAMES]
    places = [*projects, catalog.vault.folders.ideas, catalog.vault.folders.resources, "tasks"]
    form = "one of these" if count == 1 else f"a number from 1 to {count} (or “all”) and one of these, a line for each"
    return f"I did not understand that, and moved nothing. Reply with {form}: {', '.join(places)}."
