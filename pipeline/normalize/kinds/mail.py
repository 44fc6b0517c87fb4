"""An e-mail: who wrote to whom, its text, and its attachments, which are then read as any other file is."""

import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from email import message_from_bytes, policy
from email.message import Message
from email.utils import parsedate_to_datetime

from pipeline.normalize.kinds import Conversion, Original, Unconvertible, described, finished, title_for
from pipeline.normalize.kinds.capped import capped
from pipeline.normalize.kinds.html import html_to_markdown
from pipeline.normalize.kinds.html.inline import Style, line_of
from pipeline.services import extra
from pipeline.text.encoding import decode, fingerprint, guess_encoding, well_formed
from pipeline.text.markup import inert, markdown_table, one_line
from pipeline.text.paths import fold, linkable_name, told_apart

MAX_ATTACHMENTS = 200

_SHOWN = ("From", "To", "Cc", "Bcc", "Date")
_SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
# Obsidian would run or show these as its own.
_ACTIVE = (".base", ".canvas")


def read(drop: Original) -> Conversion:
    return capped(converted, drop.name, drop.data)


def converted(name: str, data: bytes) -> Conversion:
    # Apple Mail puts the message's length before it, and a property list after.
    if length := re.match(rb"(\d{1,9}) *\n", data):
        data = data[length.end() :][: int(length[1])]
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if not any(key in message for key in (*_SHOWN, "Subject")):
        raise Unconvertible("it is not an e-mail: it has no sender, recipient or subject")
    if message.get_content_type() in _ENCRYPTED:
        raise Unconvertible("it is encrypted, or sealed with S/MIME")
    files: dict[str, bytes] = {}
    text = "\n\n".join(filter(None, _texts(message, files)))
    title = one_line(_header(message, "Subject"), 200) or title_for(Original(name, data).stem, text)
    fields = described(title, author=_header(message, "From"), date=_day_of(message))
    body = finished("\n\n".join(filter(None, (_envelope(message, _SHOWN), text))) or inert(title), title)
    return Conversion("mail", body, title, fields, fingerprint(data), files=files)


def _header(message: Message, key: str) -> str:
    """As it was written, if it breaks the rules for its kind."""
    try:
        return well_formed(", ".join(map(str, message.get_all(key, []))))
    except Exception:  # noqa: BLE001 - the standard parser fails on odd addresses in many ways
        return well_formed(", ".join(value for name, value in message.raw_items() if fold(name) == fold(key)))


def _day_of(message: Message) -> date | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(_header(message, "Date")).date()
    return None


def _envelope(message: Message, keys: tuple[str, ...]) -> str:
    """A table, so that a summary starts with what the message says."""
    return markdown_table([[key, inert(value)] for key in keys if (value := _header(message, key))])


def _texts(part: Message, files: dict[str, bytes]) -> Iterator[str]:
    kind, payload = part.get_content_type(), part.get_payload()
    inner = [child for child in payload if isinstance(child, Message)] if isinstance(payload, list) else []
    if kind == "multipart/alternative" and inner:
        yield from _without_repeats(["\n\n".join(filter(None, _texts(child, files))) for child in reversed(inner)])
    elif inner:
        for child in inner:
            yield _envelope(child, (*_SHOWN, "Subject")) if kind.startswith("message/") else ""
            yield from _texts(child, files)
    elif isinstance(data := part.get_payload(decode=True), bytes) and data.strip() and kind not in _SIGNATURES:
        is_html = kind == "text/html" and extra.has(extra.HTML)  # Without the parser it is kept as a file.
        is_text = is_html or kind == "text/plain" or kind.startswith("multipart/")
        guess = guess_encoding(data, part.get_content_charset()) if is_text and not part.get_filename() else None
        if guess is None:
            _attach(files, part.get_filename() or f"attachment{mimetypes.guess_extension(kind) or ''}", data)
        else:
            text = decode(data, guess.encoding)
            yield html_to_markdown(text) if is_html else _plain(_unflowed(part, text))


def _without_repeats(versions: list[str]) -> Iterator[str]:
    """The best version, and any other that says something else."""
    known: set[str] = set()
    for text in versions:
        words = set(re.findall(r"\w+", re.sub(r"://\S+", "", text).casefold()))
        if len(words - known) * 3 > len(words):
            yield text
            known |= words


def _unflowed(part: Message, text: str) -> str:
    if str(part.get_param("format")).lower() != "flowed":
        return text
    return re.sub(r"(?<!\n--) \r?\n(?=[^>\r\n])", "" if str(part.get_param("delsp")).lower() == "yes" else " ", text)


def _plain(text: str) -> str:
    """Quoted lines stay quoted."""
    lines = []
    for line in text.splitlines():
        words = line.lstrip("> \t")
        depth = min(8, line.count(">", 0, len(line) - len(words)))
        lines.append(("> " * depth + line_of([(words, Style())])).rstrip())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _attach(files: dict[str, bytes], name: str, data: bytes) -> None:
    if len(files) >= MAX_ATTACHMENTS:
        raise Unconvertible(f"it has more than the limit of {MAX_ATTACHMENTS} attachments")
    name = linkable_name(re.split(r"[/\\]", name)[-1])
    name = f"{name}.txt" if name.lower().endswith(_ACTIVE) else name
    is_taken = any(fold(other) == fold(name) and files[other] != data for other in files)
    files[told_apart(name, data) if is_taken else name] = data
