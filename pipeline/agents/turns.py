"""One turn of a conversation: reading it from what an agent gives its hook, and saving it.

Reading needs no vault, and its result survives JSON. It runs on every turn, so it loads only the one agent's reader.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.agents.readers.history import BadHistory, Conversation, Said, Skipped
from pipeline.memory.tags import Tag, typed_tags

if TYPE_CHECKING:
    from pipeline.vault.root import Vault

Field = Callable[[str], Any]
"""Gives a field of a hook's payload, or None."""

# Each is tried until it holds the turn's start.
_TAILS = (1 << 18, 1 << 21, 1 << 24)
_MOST_PROMPTS = 20


class Turn(NamedTuple):
    """Nothing here has been masked yet."""

    agent: str
    session: str
    folder: str
    prompts: Sequence[str] = ()
    """The last few of the session."""
    reply: str = ""
    files: Sequence[str] = ()
    is_answered: bool = True
    is_chat: bool = False
    transcript: str = ""
    tags: Sequence[Sequence[Any]] = ()
    """The fields of each `Tag`, in the order in which they were said."""
    at: float = 0
    """When it ended, if that was not just now."""


def read_request(agent: str, folder: str, field: Field) -> Turn:
    """The turn that a prompt begins."""
    is_chat, prompt = False, _text(field("prompt")) or _text(field("user_message"))
    if agent == "hermes":
        from pipeline.agents.readers import hermes

        is_chat, prompt = hermes.is_chat(field("platform")), hermes.typed(prompt)
        if field("platform") in hermes.UNATTENDED:
            return Turn(agent, "", folder)
    elif agent == "claude" and prompt.startswith("<"):
        from pipeline.agents.readers import claude

        prompt = claude.typed([prompt])
    session, transcript = _text(field("session_id")), os.path.expanduser(_text(field("transcript_path")))
    prompts = [prompt] if prompt else []
    return Turn(agent, session, folder, prompts, is_answered=False, is_chat=is_chat, transcript=transcript)


def read_turn(agent: str, folder: str, field: Field) -> Turn:
    """The turn that has just ended."""
    turn = read_request(agent, folder, field)
    if agent == "hermes":
        from pipeline.agents.readers.hermes import read_messages

        said = read_messages(field("conversation_history"))
    else:
        said = _tail(agent, turn.transcript)
    replies = _texts(field("replies"))
    # The payload has the last word, since a transcript can lag.
    last = _text(field("last_assistant_message")) or _text(field("assistant_response"))
    for prompt in turn.prompts if not said.prompts else ():
        said.add_prompt(prompt)
    for reply in (*replies, last):
        if not (said.tagged_replies[said.turn_start :] and said.reply == reply.strip()):
            said.add_reply(reply)
    return turn._replace(
        prompts=[prompt.text for prompt in said.prompts[-_MOST_PROMPTS:]],
        reply=said.reply,
        files=[*said.files, *_texts(field("files"))],
        is_answered=True,
        tags=tags_in(said.tagged_replies[said.turn_start :]),
    )


def tags_in(replies: Sequence[Said], start: float = 0) -> list[Tag]:
    """Each at a moment of its own, so that the order lasts. Without a `start`, a reply that has no time is new."""
    tags, latest = [], start
    for text, time in replies:
        for tag in typed_tags(text):
            latest = round(max(time or 0, latest + 0.001), 3)
            tags.append(tag._replace(said=latest if time or start else 0))
    return tags


def _tail(agent: str, transcript: str) -> Conversation:
    """The end of a transcript, as far back as its last turn began."""
    said = Conversation()
    if not os.path.isfile(transcript):
        return said
    if agent == "codex":
        from pipeline.agents.readers.codex import read_lines
    else:
        from pipeline.agents.readers.claude import read_lines
    with suppress(OSError, BadHistory, Skipped), open(transcript, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        for length in _TAILS:
            if file.seek(max(0, size - length)):
                file.readline()
            said = read_lines(file)
            if said.turn_start is not None or length >= size:
                break
    return said


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _texts(value: object) -> list[str]:
    return list(filter(_text, value)) if isinstance(value, list) else []


def save_turn(vault: "Vault", turn: Turn) -> None:
    """Its tags become facts, and the next session is told where this one stands."""
    new_facts = _save_tags(vault, [Tag(*tag) for tag in turn.tags], turn) if turn.tags else []
    if turn.session:
        from pipeline.memory.endings import Ending, note_ending

        vault.require()
        told = {name: value for name, value in turn._asdict().items() if name != "tags"}
        note_ending(vault, Ending(**told, new_facts=new_facts))


def _save_tags(vault: "Vault", tags: list[Tag], turn: Turn) -> list[tuple[str, float]]:
    """Gives the facts that are new. Should this turn be rewound, only they may be withdrawn."""
    from pipeline.memory.catching import catch, catch_up

    catch_up(vault)
    results = catch(vault, tags, turn.folder, turn.agent)
    return [(result.fact.key, vault.now().timestamp()) for result in results if result.outcome == "saved"]


def note_interrupted(vault: "Vault") -> None:
    """A session that is interrupted, or runs into a limit, calls no hook. Its transcript tells how far it got."""
    from pipeline.memory.endings import note_ending, noted_endings

    for ending in noted_endings(vault):
        with suppress(OSError):
            if not ending.is_answered and (changed := os.stat(ending.transcript).st_mtime) > ending.at:
                said = _tail(ending.agent, ending.transcript)
                note_ending(vault, ending._replace(reply=said.reply, files=said.files, at=changed, new_facts=()))
