"""The `ollama` library's client, with the parts of the server's API that it leaves out.

Importing this module loads httpx and pydantic. `pipeline.services.model` does so only when there is work.
"""

from typing import Any

import httpx
import ollama

from pipeline.services.tokens import CONTEXT_TOKENS

CONNECT_SECONDS = 3
LOOKUP_SECONDS = 10
TEMPERATURE = 0.1


class RequestFailed(Exception):
    """The server gave no answer, or an error. If `ambiguous`, one prompt may be the cause as well as the server."""

    def __init__(self, message: str, *, ambiguous: bool = False) -> None:
        super().__init__(message)
        self.ambiguous = ambiguous


class Client(ollama.Client):
    """Talks to one host and to no other: no proxy, no redirect."""

    def __init__(self, host: str | None, reply_seconds: float) -> None:
        timeout = httpx.Timeout(reply_seconds, connect=CONNECT_SECONDS)
        # Each request has its own connection, so that nothing is left to close.
        limits = httpx.Limits(max_keepalive_connections=0)
        try:
            super().__init__(host, timeout=timeout, limits=limits, trust_env=False, follow_redirects=False)
        except (ValueError, httpx.InvalidURL) as error:
            raise RequestFailed("the Ollama host is not an address such as 127.0.0.1:11434") from error
        self.address = str(self._client.base_url).rstrip("/")

    def look_up(self, path: str) -> dict[str, Any]:
        """A raw reply: the library has no call for the version, and drops `remote_host` from the list of models."""
        try:
            reply = self._request_raw("GET", path, timeout=httpx.Timeout(LOOKUP_SECONDS, connect=CONNECT_SECONDS))
            return dict(reply.json())
        except (ValueError, TypeError) as error:
            raise self.not_ollama() from error

    def complete(self, model: str, system: str, user: str, schema: dict[str, Any], max_tokens: int) -> str | None:
        """The reply's text, or None if the model did not finish it."""
        try:
            reply = self.chat(
                model,
                [{"role": "system", "content": system}, {"role": "user", "content": user}],
                think=False,
                format=schema,
                options={"temperature": TEMPERATURE, "num_ctx": CONTEXT_TOKENS, "num_predict": max_tokens},
            )
        except (ValueError, TypeError) as error:
            raise self.not_ollama() from error
        return (reply.message.content or "") if reply.done_reason == "stop" else None

    def not_ollama(self) -> RequestFailed:
        return RequestFailed(f"the server at {self.address} does not answer as Ollama does")

    def _request_raw(self, *args: Any, **kwargs: Any) -> httpx.Response:
        if "json" in kwargs:
            # Should our estimate of a prompt's size ever be too low, an error is better than lost instructions.
            kwargs["json"] |= {"truncate": False}
        try:
            reply: httpx.Response = super()._request_raw(*args, **kwargs)  # type: ignore[no-untyped-call]
        except ollama.ResponseError as error:
            said = " ".join(str(error.error).split())
            message = f"Ollama at {self.address} answered {error.status_code}: {said}"
            raise RequestFailed(message, ambiguous=error.status_code in (400, 413, 500)) from error
        except (ConnectionError, httpx.ConnectTimeout) as error:
            raise RequestFailed(f"Ollama is not reachable at {self.address}") from error
        except httpx.TimeoutException as error:
            raise RequestFailed(f"Ollama at {self.address} did not answer in time", ambiguous=True) from error
        except httpx.HTTPError as error:
            raise RequestFailed(f"the connection to Ollama at {self.address} broke") from error
        return reply
