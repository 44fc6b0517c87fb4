"""What is kept of a conversation, and how it grows. Nothing here touches a file."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime

from pipeline.agents.readers.conversation import Conversation
from pipeline.memory.tags import Tag, typed_tags
from pipeline.text.encoding import unix_lines
from pipeline.text.markup import one_line
from pipeline.text.secrets import mask

PROMPTS = 8
PROMPT_CHARACTERS = 500
REPLY_CHARACTERS = 4000
_TITLE_CHARACTERS = 80
_LISTED = 300
# Enough of what follows a cut to recognise any credential that starts before it.
_LOOKAHEAD = 600

_TERMINAL_CODES = r"\x1b\[[0-9;?]*+[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


@dataclass(frozen=True)
class Digest:
    """Every text is masked."""

    agent: str
    id: str
    title: str
    folder: str
    started: datetime
    updated: datetime
    days: list[str]
    """The local dates on which something was typed."""
    prompts: list[str]
    reply: str
    files: list[str]
    tools: list[str]
    project: str = ""
    private: bool = False


@dataclass(frozen=True)
class Gist:
    """The little that a digest takes from a conversation. Every text but the tags is masked and shortened."""

    title: str
    folder: str
    started: float | None
    updated: float | None
    prompt_times: list[float]
    prompts: list[str]
    reply: str
    files: list[str]
    tools: list[str]
    tags: list[Tag]
    is_empty: bool


def gist_of(conversation: Conversation) -> Gist:
    return Gist(
        title=_title(conversation.title),
        folder=_name(conversation.folder),
        started=conversation.started,
        updated=conversation.updated,
        prompt_times=[prompt.time for prompt in conversation.prompts if prompt.time],
        prompts=[excerpt(prompt.text, PROMPT_CHARACTERS) for prompt in conversation.prompts[:PROMPTS]],
        reply=excerpt(conversation.reply, REPLY_CHARACTERS),
        files=_names(_relative(path, conversation.folder) for path in set(conversation.files)),
        tools=_names(set(conversation.tools)),
        tags=[tag for reply in conversation.tagged_replies for tag in typed_tags(reply)],
        is_empty=conversation.is_empty,
    )


def digest_of(agent: str, identifier: str, gist: Gist, earlier: Digest | None, now: datetime) -> Digest:
    """The digest of a conversation with at least one prompt. It keeps all that `earlier` holds.

    Agents prune and compact their histories, so the source can have lost what the digest still knows.
    """
    started = _local(gist.started) or (earlier.started if earlier else now.replace(microsecond=0))
    untitled = earlier.title if earlier else one_line(gist.prompts[0], _TITLE_CHARACTERS)
    # Days already recorded stay as they are, even if the time zone has changed since.
    known_until = earlier.updated.timestamp() + 1 if earlier else 0
    days = {date.fromtimestamp(time) for time in gist.prompt_times if time >= known_until}
    digest = Digest(
        agent=agent,
        id=identifier,
        title=gist.title or untitled or "Untitled",
        folder=gist.folder,
        started=started,
        updated=_local(gist.updated) or started,
        days=sorted(day.isoformat() for day in days),
        prompts=gist.prompts,
        reply=gist.reply,
        files=gist.files,
        tools=gist.tools,
    )
    return _grown(earlier, digest) if earlier else replace(digest, days=digest.days or [started.date().isoformat()])


def _grown(earlier: Digest, later: Digest) -> Digest:
    # Masking again lets a better redactor reach old digests, and keeps their prompts comparable.
    kept = [excerpt(prompt, PROMPT_CHARACTERS) for prompt in earlier.prompts]
    unmatched = Counter(kept)
    for prompt in later.prompts:
        unmatched[prompt] -= 1
        if unmatched[prompt] < 0:
            kept.append(prompt)
    is_current = later.updated >= earlier.updated
    return replace(
        earlier,
        title=later.title if is_current else earlier.title,
        folder=(is_current and later.folder) or earlier.folder,
        updated=max(earlier.updated, later.updated),
        days=sorted({*earlier.days, *later.days}),
        prompts=kept[:PROMPTS],
        reply=(is_current and later.reply) or earlier.reply,
        files=_joined(earlier.files, later.files),
        tools=_joined(earlier.tools, later.tools),
    )


def excerpt(text: str, limit: int) -> str:
    """Masked, then shortened. A pasted log is masked only as far as it can show."""
    window = limit + 2 * _LOOKAHEAD
    while len(shown := _masked(text[:window])) < limit + _LOOKAHEAD and window < len(text):
        window *= 4
    return shown if len(shown) <= limit else f"{shown[: limit - 1].rstrip()}…"


def _masked(text: str) -> str:
    plain = re.sub(_TERMINAL_CODES, "", unix_lines(text)).replace("<!-- vaultpipe:", "<!-- vaultpipe ")
    return mask(plain).strip()


def _title(text: str) -> str:
    return one_line(excerpt(text, 2 * _TITLE_CHARACTERS), _TITLE_CHARACTERS)


def _name(text: str) -> str:
    return excerpt(text, 1000).replace("\n", " ")


def _names(names: Iterable[str]) -> list[str]:
    lines = _masked("\n".join(name[:1000].replace("\n", " ") for name in sorted(names)[:_LISTED])).split("\n")
    return sorted({line.strip() for line in lines} - {""})


def _joined(earlier: list[str], later: list[str]) -> list[str]:
    return sorted(list(dict.fromkeys([*earlier, *later]))[:_LISTED])


def _relative(path: str, folder: str) -> str:
    return posixpath.normpath(path).removeprefix(f"{folder.rstrip('/')}/" if folder.strip("/") else "") if path else ""


def _local(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(int(time)).astimezone()
