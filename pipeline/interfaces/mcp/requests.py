"""Over HTTP: which requests are let in, and whose each is."""

import json
import re
import secrets
from contextlib import suppress
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pipeline.agents.server import FOLDER_HEADER
from pipeline.memory.workplace import Workplace
from pipeline.services.reaching import is_loopback
from pipeline.vault.errors import VaultError

_ORIGIN = re.compile(rb"https?://([!-~]+?)(?::\d+)?")
_SESSION = "mcp-session-id"


def admitting(token: str, app: ASGIApp) -> ASGIApp:
    """The SDK's own check of a token advertises an OAuth server, which clients would then try to sign in to."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers, answer = dict(scope.get("headers", ())), app
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        has_token = scheme.lower() == b"bearer" and secrets.compare_digest(given.strip(), token.encode())
        origin = _ORIGIN.fullmatch(headers.get(b"origin", b"http://localhost"))
        if not (origin and is_loopback(origin[1].decode())):
            answer = PlainTextResponse("Pages from other sites are not served\n", 403)
        elif scope["type"] != "lifespan" and not has_token:
            answer = PlainTextResponse(
                "Send the token: Authorization: Bearer ...\n", 401, {"WWW-Authenticate": "Bearer"}
            )
        await answer(scope, receive, send)

    return guarded


def signing(app: ASGIApp) -> ASGIApp:
    """An older client names itself only in its handshake, and we keep no sessions. So its name is its session id."""

    async def signed(scope: Scope, receive: Receive, send: Send) -> None:
        body = bytearray()

        async def listen() -> Message:
            message = await receive()
            body.extend(message.get("body", b""))
            return message

        async def reply(message: Message) -> None:
            if message["type"] == "http.response.start":
                with suppress(ValueError, LookupError, TypeError):
                    name = quote(json.loads(body)["params"]["clientInfo"]["name"][:100])
                    message["headers"] = [*message["headers"], (_SESSION.encode(), name.encode())]
            await send(message)

        await app(scope, listen, reply)

    return signed


def named_over_http(request: object, own_name: str) -> str:
    """`?agent=NAME` in the address is for a client that gives no name of its own."""
    if not isinstance(request, Request):
        return own_name
    return request.query_params.get("agent") or own_name or unquote(request.headers.get(_SESSION, ""))


def folder_over_http(request: object) -> str | None:
    """The description of its working folder that a relay sends. Never a path, which would be one on this machine."""
    if not (isinstance(request, Request) and (told := request.headers.get(FOLDER_HEADER))):
        return None
    try:
        Workplace.described(told)
    except ValueError as error:
        raise VaultError(f"{FOLDER_HEADER}: {error}") from None
    return told
