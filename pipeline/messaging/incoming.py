"""What a Telegram message becomes: text in Markdown, and at most one file."""

import mimetypes
import os
from datetime import datetime
from typing import NamedTuple

import telegram

from pipeline.vault import layout
from pipeline.vault.markup import escape, one_line
from pipeline.vault.names import linkable_name


class Attachment(NamedTuple):
    file_id: str
    name: str
    size: int
    is_media: bool
    """A picture, a recording or a film: it has no text of its own to make a note of."""


def text_of(message: telegram.Message) -> str:
    """The text or caption as typed, with the links that hide behind words written out, and whom it came from."""
    units = (message.text or message.caption or "").encode("utf-16-le", "surrogatepass")
    for entity in sorted(message.entities or message.caption_entities, key=lambda entity: -entity.offset):
        if entity.url:
            start, end = 2 * entity.offset, 2 * (entity.offset + entity.length)
            link = f"[{escape(one_line(units[start:end].decode('utf-16-le', 'replace')))}](<{entity.url}>)"
            units = units[:start] + link.encode("utf-16-le") + units[end:]
    text = units.decode("utf-16-le", "replace").strip()
    # A lone link must stay one, or it would be kept as a note instead of being fetched.
    if message.forward_origin and text and not (len(text.split()) == 1 and "://" in text):
        text += f"\n\nForwarded from {escape(one_line(_origin(message.forward_origin)))}."
    return f"{text}\n" if text else ""


def attachment_of(message: telegram.Message, now: datetime) -> Attachment | None:
    photo = message.photo[-1] if message.photo else None
    file = message.document or photo or message.voice or message.audio or message.video or message.video_note
    if file is None:
        return None
    mime = getattr(file, "mime_type", None) or ("image/jpeg" if photo else "video/mp4" if message.video_note else "")
    extension = ".ogg" if message.voice else mimetypes.guess_extension(mime) or ""
    name = getattr(file, "file_name", None) or f"{now:%Y-%m-%d-%H%M}-telegram-{message.message_id}{extension}"
    # The name comes from the sender, and only its last part is a name.
    name = linkable_name(layout.name_of(name.replace("\\", "/")))
    if not os.path.splitext(name)[1]:
        name += extension
    return Attachment(file.file_id, name, file.file_size or 0, mime.startswith(("image/", "audio/", "video/")))


def _origin(origin: telegram.MessageOrigin) -> str:
    match origin:
        case telegram.MessageOriginUser():
            return origin.sender_user.full_name
        case telegram.MessageOriginHiddenUser():
            return origin.sender_user_name
        case telegram.MessageOriginChannel():
            return origin.chat.effective_name or "a channel"
        case _:
            return "a group"
