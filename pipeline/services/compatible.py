"""Servers with OpenAI's API: llama.cpp, LM Studio, vLLM and others."""

import json
import re
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

import httpx

from pipeline.services.offers import Offer, is_cloud_name
from pipeline.services.server import TEMPERATURE, Client, Messages, Piece, RequestFailed
from pipeline.services.tokens import CONTEXT_TOKENS

# A gateway on this machine may pass requests on, and only the name tells. Nobody can download these.
_HOSTED = re.compile(r"^openrouter/|(?:^|/)(?:gpt-[3-9]|chatgpt|o[1-9](?:-mini|-pro|$)|claude-|gemini-|grok-[3-9])")


class Compatible(Client):
    kind = "the model server"
    expected = "an OpenAI-compatible one does"

    def is_ollama(self) -> bool:
        """Ollama has this API too, but here it hides which models are in its cloud, and cuts long prompts."""
        with self._failures():
            return self._get(str(self.url.join("."))).text == "Ollama is running"

    def offers(self) -> list[Offer]:
        with self._failures():
            listed, details = self._look_up("models")["data"] or [], self._lm_studio_details()
            return [_offer(entry | details.get(entry["id"], {})) for entry in listed]

    def context_of(self, model: str) -> int:
        """A request cannot set it here. A model that is loaded on demand has one only after a first question."""
        offer = self._offer_of(model)
        if not offer.is_loaded:
            if not self.answers_at_all(model, may_load=True):
                raise RequestFailed(f"{self} could not load {model}")
            offer = self._offer_of(model)
        return min(offer.context or CONTEXT_TOKENS, CONTEXT_TOKENS)

    def _offer_of(self, model: str) -> Offer:
        return next((offer for offer in self.offers() if offer.name == model), Offer(model))

    def _lm_studio_details(self) -> dict[str, dict[str, Any]]:
        """Its list under /v1 has only names."""
        with suppress(httpx.HTTPError, LookupError, TypeError, ValueError):
            return {entry["id"]: entry for entry in self._get(str(self.url.join("api/v0/models"))).json()["data"]}
        return {}

    async def _stream(
        self, model: str, messages: Messages, schema: dict[str, Any], max_tokens: int
    ) -> AsyncGenerator[Piece, None]:
        request = {
            "model": model,
            "messages": messages,
            "stream": True,
            "temperature": TEMPERATURE,
            "max_tokens": max_tokens,
            "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
            "chat_template_kwargs": {"enable_thinking": False},
        }
        async with (
            httpx.AsyncClient(base_url=self.url, **self.options) as http,
            http.stream("POST", "chat/completions", json=request) as reply,
        ):
            if not reply.is_success:
                await reply.aread()
                raise self._refusal(reply.status_code, reply.text)
            if "text/event-stream" not in reply.headers.get("content-type", ""):
                raise self._stranger()
            async for line in _lines(reply):
                if line.startswith("data:") and (data := line.removeprefix("data:").strip()) != "[DONE]":
                    yield self._piece(json.loads(data))

    def _piece(self, event: dict[str, Any]) -> Piece:
        if event.get("error"):
            raise self._refusal(-1, event["error"])
        choice = (event.get("choices") or [{}])[0]
        delta = choice.get("delta") or {}
        thought = delta.get("reasoning_content") or delta.get("reasoning") or ""
        return Piece(delta.get("content") or "", thought, choice.get("finish_reason"))


async def _lines(reply: httpx.Response) -> AsyncGenerator[str, None]:
    """httpx's own also end at U+2028 and its like, which a server leaves unescaped when a model quotes one."""
    rest = ""
    async for text in reply.aiter_text():
        *lines, rest = (rest + text).split("\n")
        for line in lines:
            yield line


def _offer(entry: dict[str, Any]) -> Offer:
    name, meta = entry["id"], entry.get("meta") or {}
    return Offer(
        name,
        is_cloud=is_cloud_name(name) or bool(_HOSTED.search(name.lower())),
        family=str(entry.get("arch") or ""),
        parameters=float(meta.get("n_params") or 0),
        # As llama.cpp, vLLM and LM Studio call it.
        context=int(meta.get("n_ctx") or entry.get("max_model_len") or entry.get("loaded_context_length") or 0),
        is_loaded=entry.get("state") != "not-loaded",
    )
