"""The hooks of a machine without the vault: what needs this machine's disk is done here, and the rest on the server."""

import json
import os
import time
from contextlib import closing, suppress
from pathlib import Path

from pipeline.agents.server import Server, Unavailable
from pipeline.agents.turns import Turn, read_request, read_turn
from pipeline.interfaces.hooks.call import Call
from pipeline.memory.tags import LONGEST_FACT, Tag
from pipeline.memory.workplace import description
from pipeline.text.encoding import fingerprint
from pipeline.vault import files

_EVENTS = {"session-start": "SessionStart", "prompt": "UserPromptSubmit"}
_NOTICE = (
    "vaultpipe's memory is unavailable just now: {reason}. <remember> tags are kept and saved later, "
    "and the `brief` tool works once it is back. The user can run `vaultpipe doctor`."
)
# More than the server keeps of a text's start, or recalls by of its end.
_HEAD, _TAIL = 8000, 1000
_MOST_TOLD = 100
_UNANSWERED_SECONDS = 7 * 86_400


def answer(call: Call, hook: str, address: str) -> str:
    prompt = call.text("prompt", "user_message") if hook == "prompt" else ""
    if hook == "guard" or (hook == "prompt" and not prompt) or (hook == "session-start" and call.has_brief):
        return ""
    with closing(Server(address)) as server:
        if hook == "stop":
            _queue(server, read_turn(call.agent, call.folder, call.field), time.time())
            _unanswered(server, call).unlink(missing_ok=True)
        elif hook == "prompt":
            _note_unanswered(server, call)
        else:
            _queue_interrupted(server)
        try:
            server.require_unpaused()
            call.failure = server.deliver_if_it_can()
            return "" if hook == "stop" else _ask(call, server, hook, prompt)
        except Unavailable as error:
            call.failure = error
            if hook == "prompt":  # It may be the only sign that the session has worked in a private project.
                with suppress(OSError):
                    _queue(server, read_request(call.agent, call.folder, call.field), time.time())
            if hook == "stop" or not _is_news(call, server, hook):
                return ""
            from pipeline.text.markup import one_line

            return call.adding(_NOTICE.format(reason=one_line(error.reason, 300)), _EVENTS[hook])


def _ask(call: Call, server: Server, hook: str, prompt: str) -> str:
    fields = {"session_id": call.session, "prompt": prompt and _masked(prompt), "platform": call.text("platform")}
    asked = {"hook": hook, "agent": call.agent, "folder": description(call.folder), "fields": fields}
    answered = server.post("client/hook", asked)
    if failure := answered.get("failure"):
        call.failure = Exception(failure)
    with suppress(OSError):
        (server.state / "told").unlink()
    return str(answered.get("text", ""))


def _unanswered(server: Server, call: Call) -> Path:
    return server.state / f"unanswered-{fingerprint(f'{call.agent} {call.session}')}"


def _note_unanswered(server: Server, call: Call) -> None:
    if call.session and call.text("transcript_path"):
        payload = {name: call.text(name) for name in ("session_id", "transcript_path")} | {"cwd": call.folder}
        with suppress(OSError):
            files.put(_unanswered(server, call), json.dumps([payload, call.agent, time.time()]), mode=0o600)


def _queue_interrupted(server: Server) -> None:
    """A session that is cut off calls no hook, and only this machine has the transcript that tells how far it got."""
    for file in server.state.glob("unanswered-*"):
        with suppress(OSError, ValueError):
            payload, agent, seen = json.loads(file.read_bytes())
            call = Call(payload, agent)
            if time.time() - seen > _UNANSWERED_SECONDS:
                file.unlink()
            elif (changed := os.stat(os.path.expanduser(call.text("transcript_path"))).st_mtime) > seen:
                _queue(
                    server, read_turn(call.agent, call.folder, call.field)._replace(is_answered=False, tags=()), changed
                )
                _note_unanswered(server, call)


def _queue(server: Server, turn: Turn, at: float) -> None:
    """On disk before it is sent, so that a hook that is killed loses nothing."""
    from pipeline.text.secrets import mask

    if not (turn.tags or turn.session):
        return
    tags = [
        tag._replace(
            text=mask(tag.text)[:LONGEST_FACT],
            supersedes=mask(tag.supersedes),
            said=tag.said or round(at - (len(turn.tags) - number) / 1000, 3),
        )
        for number, tag in enumerate(map(Tag._make, turn.tags))
    ]
    names = (os.path.normpath(name).removeprefix(f"{turn.folder}/") for name in turn.files if name)
    masked = turn._replace(
        folder=description(turn.folder),
        prompts=list(map(_masked, turn.prompts)),
        reply=_masked(turn.reply),
        files=mask("\n".join(" ".join(name.split()) for name in names)).splitlines(),
        transcript="",
        tags=tags,
        at=at,
    )
    server.queue(masked._asdict())


def _masked(text: str) -> str:
    """Of a long paste only the ends are used, and each is masked with what lies around it."""
    from pipeline.text.secrets import mask

    if len(text) <= 2 * _HEAD:
        return mask(text)
    return f"{mask(text[: 2 * _HEAD])[:_HEAD]} … {mask(text[-_HEAD:])[-_TAIL:]}"


def _is_news(call: Call, server: Server, hook: str) -> bool:
    """A session is told once, and again where it would have had a new brief."""
    file, session, told = server.state / "told", fingerprint(call.session), []
    with suppress(OSError):
        told = file.read_text().split()
    if session in told:
        return hook == "session-start" and call.field("is_first_turn") is not False
    with suppress(OSError):
        file.write_text(" ".join([*told[-_MOST_TOLD:], session]))
    return True
