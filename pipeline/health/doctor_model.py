"""`doctor` on Ollama: the server's version, which model is used, that it is local, and that it honours a schema."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from pipeline.health.doctor import Finding
from pipeline.route.model_record import distrusted_model
from pipeline.services.ollama import PREFERRED_MODEL, REPLY_SECONDS, ModelDown, Server, survey
from pipeline.services.ollama_client import Client, RequestFailed
from pipeline.vault import layout
from pipeline.vault.root import Vault

_FIRST_GOOD_VERSION = (0, 21, 1)
# The question mentions neither JSON nor these words, so only a server that applies the schema can answer with them.
_ALLOWED = ["amber", "teal"]
_SCHEMA = {"type": "object", "properties": {"colour": {"type": "string", "enum": _ALLOWED}}, "required": ["colour"]}


def examine_model(vault: Vault) -> Iterator[Finding]:
    if vault.model == "none":
        yield Finding("off", "the model is `none`: notes are filed by the learned router, and proposals are extracted")
        with suppress(ModelDown):
            yield from _unused_gemma(vault, survey(vault.ollama_host), "none")
        return
    fix = f"Start Ollama, or set OLLAMA_HOST to where it runs. It needs a gemma: `ollama pull {PREFERRED_MODEL}`."
    try:
        server = survey(vault.ollama_host)
        yield _version(server)
        fix = f"`ollama list` shows the models that {layout.SETTINGS} or VAULTPIPE_MODEL can name."
        name = server.choose(vault.model)
    except ModelDown as error:
        expected = vault.model != "auto" or vault.ledger.of("model")
        yield Finding("failed", str(error), fix) if expected else Finding("off", f"no model: {error}", fix)
        return
    yield _trial(vault, server, name)
    if distrusted_model(vault) == name:
        detail = f"{name} keeps contradicting filings that are sure, so notes are filed without it"
        yield Finding("failed", detail, "Compare models with `vaultpipe eval`, and choose another.")
    yield from _unused_gemma(vault, server, name)


def _version(server: Server) -> Finding:
    detail = f"Ollama {server.version} at {server.address}"
    numbers = tuple(map(int, re.findall(r"\d+", server.version)[:3]))
    # A build from source calls itself 0.0.0.
    if any(numbers) and numbers < _FIRST_GOOD_VERSION:
        fix = f"Upgrade Ollama to {'.'.join(map(str, _FIRST_GOOD_VERSION))} or later."
        return Finding("warning", f"{detail} ignores schemas on gemma4", fix)
    return Finding("ok", detail)


def _trial(vault: Vault, server: Server, name: str) -> Finding:
    """Not through `Model`, which would note in the ledger that this vault has had a model."""
    started = time.monotonic()
    try:
        reply = Client(vault.ollama_host, REPLY_SECONDS).complete(name, "Be brief.", "Name a colour.", _SCHEMA, 64)
    except RequestFailed as error:
        return Finding("failed", str(error), f"Try `ollama run {name}`. If memory is short, choose a smaller model.")
    if not _fits_schema(reply):
        fix = "Upgrade Ollama, and use a GGUF build of the model: `-mlx` and `-nvfp4` tags can ignore schemas."
        return Finding("failed", f"{name} does not honour a schema", fix)
    return Finding(
        "ok", f"{name} is local to {server.address} and honours a schema ({time.monotonic() - started:.1f} s)"
    )


def _fits_schema(reply: str | None) -> bool:
    try:
        return json.loads(reply or "")["colour"] in _ALLOWED
    except (ValueError, KeyError, TypeError):
        return False


def _unused_gemma(vault: Vault, server: Server, in_use: str) -> Iterator[Finding]:
    if server.best_gemma and "gemma" not in in_use.lower():
        fix = (
            "Leave out --model and unset VAULTPIPE_MODEL."
            if vault.model_override
            else f'Set model = "auto" in {layout.SETTINGS}.'
        )
        yield Finding("warning", f"{server.best_gemma} is installed, but the model is set to `{in_use}`", fix)
