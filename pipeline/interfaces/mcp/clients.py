"""What the server does for the hooks of machines without the vault: it runs the very functions of the local ones."""

import gc
import json
import threading
from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE, RequestBodyLimitMiddleware
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, request_response

from pipeline.agents.turns import Turn, save_turn
from pipeline.agents.wiring.trial import delete_trial
from pipeline.interfaces.hooks import prompt, start
from pipeline.interfaces.hooks.call import Call
from pipeline.memory.tags import Tag
from pipeline.memory.workplace import Workplace
from pipeline.text.markup import one_line
from pipeline.vault import files
from pipeline.vault.errors import VaultError, reason_of
from pipeline.vault.root import Vault

_MOST_RECEIPTS = 200
"""A client repeats only its oldest turn, until it hears that this has arrived."""

_Answer = dict[str, object]
_Moment = Annotated[float, msgspec.Meta(ge=0, le=1e10)]


class _Hook(msgspec.Struct):
    hook: Literal["session-start", "prompt"]
    agent: Annotated[str, msgspec.Meta(min_length=1)]
    folder: str
    fields: dict[Literal["session_id", "prompt", "platform"], str]


class _Delivery(msgspec.Struct):
    id: Annotated[str, msgspec.Meta(pattern=r"\A[\w-]{1,64}\Z")]
    folder: str
    at: _Moment
    tags: list[Tag]


class _Trial(msgspec.Struct):
    id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{12}\Z")]


def client_routes(served: Vault) -> list[Route]:
    # Not the tools' lock: a hook must not wait for a search that is building its index.
    one_at_a_time = threading.Lock()

    def route(name: str, handler: Callable[[Vault, Any], _Answer], lock: threading.Lock) -> Route:
        def handle(body: bytes) -> tuple[int, _Answer]:
            with lock:
                try:
                    # As for a local hook, nothing is kept from one call to the next.
                    vault = Vault(served.root, model=served.model_override, local=served.local)
                    vault.require()
                    return 200, handler(vault, json.loads(body))
                except (VaultError, OSError) as error:
                    return 409, {"fault": one_line(reason_of(error), 500)}
                except (ValueError, RecursionError, msgspec.ValidationError):
                    return 422, {"fault": "the request is not understood; upgrade vaultpipe on both machines"}
                finally:
                    gc.collect(1)  # The command line collects seldom, which suits only a short process.

        async def endpoint(request: Request) -> Response:
            try:
                status, answer = await run_in_threadpool(handle, await request.body())
            except ClientDisconnect:
                return JSONResponse({}, 400)
            return Response(json.dumps(answer), status, media_type="application/json")

        limited = RequestBodyLimitMiddleware(request_response(endpoint), DEFAULT_MAX_REQUEST_BODY_SIZE)
        return Route(f"/client/{name}", limited, methods=["POST"])

    handlers = {"hook": _hook, "turn": _turn, "trial": _trial}
    return [route("hello", _hello, threading.Lock()), *(route(*pair, one_at_a_time) for pair in handlers.items())]


def _hello(vault: Vault, _told: Any) -> _Answer:
    _ = vault.settings
    return {"time": vault.now().timestamp()}


def _hook(vault: Vault, told: Any) -> _Answer:
    asked = msgspec.convert(told, _Hook)
    Workplace.described(asked.folder)
    call = Call({str(name): value for name, value in asked.fields.items()}, asked.agent)
    call.vault, call.folder = vault, asked.folder
    text = (prompt if asked.hook == "prompt" else start).answer(call)
    return {"text": text, "failure": call.failure and one_line(reason_of(call.failure), 500)}


def _turn(vault: Vault, told: Any) -> _Answer:
    """Should the server die before it notes the id, the times still keep a repeat from undoing anything."""
    delivery = msgspec.convert(told, _Delivery)
    turn = msgspec.convert([told.get(name, Turn._field_defaults.get(name)) for name in Turn._fields], Turn)
    receipts = vault.local.state / "received" / Workplace.described(delivery.folder).client
    received = (files.read(receipts) or b"").decode().split()
    if delivery.id not in received:
        _ = vault.settings  # While they cannot be read, the turn is better left with the client.
        # Nothing could correct a fact from the future.
        ahead = max(0, delivery.at - vault.now().timestamp())
        tags = [tag._replace(said=min(tag.said, delivery.at) - ahead) for tag in delivery.tags]
        save_turn(vault, turn._replace(transcript="", tags=tags, at=delivery.at - ahead))
        files.put(receipts, "\n".join([*received[-_MOST_RECEIPTS:], delivery.id]))
    return {"id": delivery.id}


def _trial(vault: Vault, told: Any) -> _Answer:
    delete_trial(vault, msgspec.convert(told, _Trial).id)
    return {}
