"""Ollama, through its own library, with the parts of the server's API that the library leaves out."""

import os
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import httpx
import ollama
from ollama._client import _parse_host

from pipeline.services.offers import Offer, is_cloud_name, parameters_in
from pipeline.services.server import TEMPERATURE, Client, Messages, Piece, RequestFailed
from pipeline.services.tokens import CONTEXT_TOKENS


def url_of(host: str | None) -> httpx.URL:
    """An address as Ollama reads OLLAMA_HOST, where the scheme and the port may be left out."""
    try:
        return httpx.URL(_parse_host(host))
    except (ValueError, httpx.InvalidURL) as error:
        raise RequestFailed("the Ollama host is not an address such as 127.0.0.1:11434") from error


class Ollama(Client):
    kind = "Ollama"
    expected = "Ollama does; the address of any other server ends in /v1"

    def __init__(self, url: httpx.URL, key: str | None) -> None:
        super().__init__(url, key or os.environ.get("OLLAMA_API_KEY"))

    def version(self) -> str:
        with self._failures():
            return str(self._look_up("api/version").get("version", ""))

    def offers(self) -> list[Offer]:
        """From the raw reply, since the library drops `remote_host`."""
        with self._failures():
            return [_offer(entry) for entry in self._look_up("api/tags")["models"] or []]

    async def _stream(
        self, model: str, messages: Messages, schema: dict[str, Any], max_tokens: int
    ) -> AsyncGenerator[Piece, None]:
        options = {"temperature": TEMPERATURE, "num_ctx": CONTEXT_TOKENS, "num_predict": max_tokens}
        try:
            async with _Library(str(self.url), **self.options) as library:
                parts: Any = await library.chat(
                    model, messages, stream=True, think=False, format=schema, options=options
                )
                async with aclosing(parts):
                    async for part in parts:
                        yield Piece(part.message.content or "", part.message.thinking or "", part.done_reason)
        except ollama.ResponseError as error:
            raise self._refusal(error.status_code, error.error) from error


class _Library(ollama.AsyncClient):
    async def _request(self, *args: Any, **kwargs: Any) -> Any:
        # Should our estimate of a prompt's size ever be too low, an error is better than lost instructions.
        kwargs["json"] |= {"truncate": False}
        return await super()._request(*args, **kwargs)


def _offer(entry: dict[str, Any]) -> Offer:
    name, details = entry.get("model") or entry["name"], entry.get("details") or {}
    return Offer(
        name,
        is_cloud=is_cloud_name(name) or bool(entry.get("remote_host")),
        family=str(details.get("family") or ""),
        format=str(details.get("format") or ""),
        parameters=parameters_in(str(details.get("parameter_size"))),
    )
