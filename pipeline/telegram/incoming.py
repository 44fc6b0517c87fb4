"""What a message from Telegram holds: its text as Markdown, and its files."""

import mimetypes
import os
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import telegram

from pipeline.text.markup import address, code_block, code_span, inert, markdown_table, one_line
from pipeline.text.paths import linkable_name, name_of

_FILE_KINDS = {
    "document": "",
    "photo": ".jpg",
    "voice": ".ogg",
    "voice_note": ".ogg",
    "audio": "",
    "video": ".mp4",
    "video_note": ".mp4",
}
"""With the extension that each has when its name does not say."""
# Leaving these out would change what the words say. Emphasis does not.
_MARKS = {"strikethrough": "~~{}~~", "superscript": "<sup>{}</sup>", "subscript": "<sub>{}</sub>"}


class SentFile(NamedTuple):
    file_id: str
    name: str
    size: int


def text_of(message: telegram.Message) -> str:
    """The text or caption as typed, with the links that hide behind words written out, and whom it came from."""
    units = (message.text or message.caption or "").encode("utf-16-le", "surrogatepass")
    for entity in sorted(message.entities or message.caption_entities, key=lambda entity: -entity.offset):
        if entity.url:
            start, end = 2 * entity.offset, 2 * (entity.offset + entity.length)
            link = f"[{inert(one_line(units[start:end].decode('utf-16-le', 'replace')))}](<{entity.url}>)"
            units = units[:start] + link.encode("utf-16-le") + units[end:]
    text = units.decode("utf-16-le", "replace").strip()
    text = text or _formatted(message.to_dict().get("rich_message") or {}).strip()
    # A lone link must stay one, or it would be kept as a note instead of being fetched.
    if message.forward_origin and text and not (len(text.split()) == 1 and "://" in text):
        text += f"\n\nForwarded from {inert(one_line(_origin(message.forward_origin)))}."
    return f"{text}\n" if text else ""


def files_of(message: telegram.Message, now: datetime) -> list[SentFile]:
    fields = message.to_dict()
    found = filter(None, map(_file_in, (fields, *_blocks_in(fields.get("rich_message")))))
    stem = f"{now:%Y-%m-%d-%H%M}-telegram-{message.message_id}"
    files = []
    for number, (kind, file) in enumerate(found, 1):
        extension = _FILE_KINDS[kind] or mimetypes.guess_extension(file.get("mime_type", "")) or ""
        given = file.get("file_name") or stem + f"-{number}" * (number > 1) + extension
        # The name comes from the sender, and only its last part is a name.
        name = linkable_name(name_of(given.replace("\\", "/")))
        files.append(
            SentFile(file["file_id"], name + extension * (not os.path.splitext(name)[1]), file.get("file_size", 0))
        )
    return files


def _file_in(holder: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    """A photo comes in several sizes, the largest last."""
    kind = next((kind for kind in _FILE_KINDS if holder.get(kind)), None)
    return (kind, holder[kind][-1] if kind == "photo" else holder[kind]) if kind else None


def _blocks_in(part: Any) -> Iterator[dict[str, Any]]:
    for block in (*part.get("blocks", ()), *part.get("items", ())) if part else ():
        yield block
        yield from _blocks_in(block)


def _formatted(block: dict[str, Any]) -> str:
    """A block of a formatted message. One of a kind that is not known still gives its words."""
    match block.get("type"):
        case "heading":
            return f"{'#' * min(block.get('size', 2), 6)} {_inline(block)}"
        case "pre":
            return code_block(_inline(block), re.sub(r"\W", "", block.get("language", "")))
        case "table":
            body = markdown_table([[" ".join(_inline(cell).split()) for cell in row] for row in block["cells"]])
        case "list":
            body = "\n".join(map(_item, block.get("items", ())))
        case _:
            body = "\n\n".join(filter(None, [_inline(block), *map(_formatted, block.get("blocks", ()))]))
    parts = [_inline(block.get("summary")), body, _inline(block.get("caption")), _inline(block.get("credit"))]
    text = "\n\n".join(filter(None, parts))
    return re.sub(r"(?m)^", "> ", text) if "quote" in block.get("type", "") else text


def _item(item: dict[str, Any]) -> str:
    bullet = f"{item['value']}. " if "value" in item else "- "
    box = f"[{'x' if item.get('is_checked') else ' '}] " if item.get("has_checkbox") else ""
    text = "\n".join(map(_formatted, item.get("blocks", ())))
    return bullet + box + text.replace("\n", "\n" + " " * len(bullet))


def _inline(text: Any) -> str:
    if not isinstance(text, dict):
        return "".join(map(_inline, text)) if isinstance(text, list | tuple) else str(text or "")
    words, kind = _inline(text.get("text") or text.get("expression") or text.get("alternative_text")), text.get("type")
    if (url := text.get("url")) and url != words:
        return f"[{inert(words)}](<{address(url)}>)"
    return code_span(words) if kind == "code" else _MARKS.get(str(kind), "{}").format(words)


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
