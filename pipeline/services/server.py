"""What the clients of all model servers share: one host, never a cloud, and a streamed reply with limits on its time.

Importing this module loads httpx. `pipeline.services.model` does so only when there is work.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, NamedTuple

import httpx

from pipeline.services.offers import Offer, is_cloud_host
from pipeline.services.tokens import CONTEXT_TOKENS

CONNECT_SECONDS = 3
LOOKUP_SECONDS = 10
FIRST_SILENCE_SECONDS = 480
"""Loading the model, waiting behind other programs, and reading the prompt."""
SILENCE_SECONDS = 60
REPLY_SECONDS = 720
"""With a probe after it, this must end within the time that a scheduled tick is given past its deadline."""
PROBE_SECONDS = 60
TEMPERATURE = 0.1
KEY_WANTED = "wants a key, or another one"

_MOST_CHARACTERS = 200_000  # For a server that ignores the limit on tokens.

Messages = list[dict[str, str]]


class RequestFailed(Exception):
    """The server gave no answer, or an error. If `ambiguous`, one prompt may be the cause as well as the server."""

    def __init__(self, message: str, *, ambiguous: bool = False, timed_out: bool = False) -> None:
        super().__init__(message)
        self.ambiguous = ambiguous or timed_out
        self.timed_out = timed_out


class Piece(NamedTuple):
    text: str
    thought: str
    finish: str | None
    """Why the reply ended, on its last piece."""


class Client(ABC):
    """Talks to one host and to no other: no proxy, no redirect."""

    kind: str
    """What messages call the server."""
    expected: str
    """What a server at this address should have been."""

    def __init__(self, url: httpx.URL, key: str | None) -> None:
        if is_cloud_host(url.host):
            raise RequestFailed(f"{url.host} is a cloud service, and notes are never sent to one; use your own server")
        self.url = url
        self.address = str(url).rstrip("/")
        self.options: dict[str, Any] = {
            "headers": {"authorization": f"Bearer {key}"} if key else {},
            "timeout": httpx.Timeout(None, connect=CONNECT_SECONDS),
            "verify": httpx.create_ssl_context(trust_env=False),  # Slow to make, so made once.
            "trust_env": False,
            "follow_redirects": False,
        }

    def __str__(self) -> str:
        return f"{self.kind} at {self.address}"

    @abstractmethod
    def offers(self) -> list[Offer]: ...

    @abstractmethod
    def _stream(
        self, model: str, messages: Messages, schema: dict[str, Any], max_tokens: int
    ) -> AsyncGenerator[Piece, None]: ...

    def version(self) -> str:
        return ""

    def context_of(self, model: str) -> int:
        """The tokens that a prompt and its reply may have together."""
        return CONTEXT_TOKENS

    def answers_at_all(self, model: str, *, may_load: bool = False) -> bool:
        seconds = FIRST_SILENCE_SECONDS if may_load else PROBE_SECONDS
        try:
            self.complete(model, "Answer with an empty JSON object.", "{}", {"type": "object"}, 8, seconds)
        except RequestFailed:
            return False
        return True

    def complete(
        self, model: str, system: str, user: str, schema: dict[str, Any], max_tokens: int, seconds: float = 0
    ) -> str | None:
        """The reply's text, or None if the model did not finish it."""
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        stream = self._stream(model, messages, schema, max_tokens)
        with self._failures():
            return asyncio.run(_gather(stream, seconds or REPLY_SECONDS))

    def _get(self, url: str) -> httpx.Response:
        with httpx.Client(**self.options) as http:
            return http.get(url, timeout=httpx.Timeout(LOOKUP_SECONDS, connect=CONNECT_SECONDS))

    def _look_up(self, path: str) -> Any:
        reply = self._get(f"{self.address}/{path}")
        if reply.status_code == httpx.codes.NOT_FOUND:
            raise self._stranger()
        if not reply.is_success:
            raise self._refusal(reply.status_code, reply.text)
        return reply.json()

    def _stranger(self) -> RequestFailed:
        return RequestFailed(f"the server at {self.address} does not answer as {self.expected}", ambiguous=True)

    def _refusal(self, status: int, said: object) -> RequestFailed:
        """The status is -1 for an error in the middle of a reply."""
        if status in (401, 403):
            # Its own words are left out: some servers repeat the key.
            return RequestFailed(f"{self} {KEY_WANTED}; `vaultpipe doctor model` says where it goes")
        what = f"answered {status}" if status > 0 else "broke off"
        return RequestFailed(f"{self} {what}: {' '.join(str(said).split())}", ambiguous=status in (-1, 400, 413, 500))

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise RequestFailed(f"{self.kind} is not reachable at {self.address}") from error
        except (TimeoutError, httpx.TimeoutException) as error:
            raise RequestFailed(f"{self} did not answer in time", timed_out=True) from error
        except httpx.HTTPError as error:
            raise RequestFailed(f"the connection to {self} broke") from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise self._stranger() from error


async def _gather(stream: AsyncGenerator[Piece, None], seconds: float) -> str | None:
    """Asynchronous, since httpx has one limit for every silence. Leaving early hangs up, which stops the server."""
    now, text, thought = asyncio.get_running_loop().time, "", ""
    async with asyncio.timeout(seconds), asyncio.timeout(FIRST_SILENCE_SECONDS) as silence, aclosing(stream):
        async for piece in stream:
            text += piece.text
            thought += piece.thought
            if piece.finish or len(text) + len(thought) > _MOST_CHARACTERS:
                # LM Studio and vLLM can take a thinking model's whole answer for its thoughts.
                return (text.strip() or thought) if piece.finish == "stop" else None
            # Some servers send an empty piece before they have read the prompt.
            if piece.text or piece.thought:
                silence.reschedule(now() + SILENCE_SECONDS)
    return None
