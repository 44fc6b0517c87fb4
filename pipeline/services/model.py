"""The local language model: which one this vault uses, its prompts, and one bounded question at a time."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pipeline.services.tokens import fit, prompt_budget
from pipeline.text.encoding import encode
from pipeline.text.secrets import mask
from pipeline.vault.errors import VaultError
from pipeline.vault.machine import asset
from pipeline.vault.records import ModelUsed
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.services.ollama import Client


PREFERRED_MODEL = "gemma4:26b"
REPLY_SECONDS = 180
PROBE_SECONDS = 20
_SMALLEST_MESSAGE_TOKENS = 256
# Chat templates take message text unescaped, so a note with one of these could open a turn of its own.
_TURN_MARKER = (
    r"<[|｜][^<>\s]{1,40}>|<[^<>\s]{1,40}[|｜]>|</?(?:start_of_\w+|end_of_\w+|bos|eos|s|think|unused\d+)>"
    r"|<</?SYS>>|\[(?:/?INST|/?SYSTEM_PROMPT|img-\d+)\]"
)


class ModelDown(VaultError):
    """The model cannot be used now. That is no note's fault: wait, and count no try."""


class BadReply(VaultError):
    """The model works, but gave nothing usable for this prompt."""


@dataclass(frozen=True)
class Server:
    """What an Ollama server offers."""

    address: str
    version: str
    local_models: tuple[str, ...]
    cloud_models: tuple[str, ...]
    best_gemma: str | None

    def choose(self, wanted: str) -> str:
        """The server's name for `wanted` (`auto` or a name). Raises ModelDown unless that is a local model."""
        if wanted == "auto":
            if self.best_gemma is None:
                raise ModelDown(f"Ollama at {self.address} has no gemma; run `ollama pull {PREFERRED_MODEL}`")
            return self.best_gemma
        if _is_cloud_name(wanted) or _full_name(wanted) in map(_full_name, self.cloud_models):
            raise ModelDown(f"{wanted} is a cloud model, and notes are never sent to one; choose a local model")
        if _full_name(wanted) not in map(_full_name, self.local_models):
            raise ModelDown(f"Ollama at {self.address} does not have {wanted}; run `ollama pull {wanted}`")
        return wanted


def survey(host: str | None) -> Server:
    """Ask a server for its version and models, for `init` and `doctor`. Writes nothing; raises ModelDown."""
    from pipeline.services.ollama import Client, RequestFailed

    try:
        client = Client(host, REPLY_SECONDS)
        return _describe(client, str(client.look_up("/api/version").get("version", "")))
    except RequestFailed as error:
        raise ModelDown(str(error)) from error


class Model:
    """This vault's model for the length of one tick. Costs nothing until it is used, and remembers an outage.

    The ledger notes that a vault has had a model, after which its absence is an outage. Without `on_record`, as for a
    trial, the ledger is neither asked nor told.
    """

    def __init__(self, vault: Vault, *, on_record: bool = True) -> None:
        self._vault = vault
        self._on_record = on_record
        self._client: Client | None = None
        self._name: str | None = None
        self._looked_up = vault.model == "none"
        self._outage: ModelDown | None = None

    @property
    def name(self) -> str | None:
        """The model's name, or None if this vault has no model. Raises ModelDown if it has one that is out of reach."""
        if not self._looked_up:
            self._looked_up = True
            self._look_up()
        if self._outage:
            raise self._outage
        return self._name

    def set_aside(self) -> None:
        """For the rest of this tick the vault has no model."""
        self._looked_up, self._name, self._outage = True, None, None

    def ask(self, system: str, user: str, schema: dict[str, Any], *, max_tokens: int) -> dict[str, Any]:
        """The JSON object that the model answers with. Its fields are for the caller to check.

        `system` is never cut. `user` is masked, then shortened if it exceeds `prompt_budget(system, max_tokens)`.
        """
        from pipeline.services.ollama import RequestFailed

        name = self.name
        if name is None or self._client is None:
            raise ModelDown("this vault has no model")
        system = _as_plain_text(system)
        budget = prompt_budget(system, max_tokens)
        if budget < _SMALLEST_MESSAGE_TOKENS:
            folder = self._vault.folders.prompts
            raise ModelDown(f"the instructions for the model leave no room for a note; see {folder}/")
        try:
            reply = self._client.complete(name, system, fit(_as_plain_text(user), budget), schema, max_tokens)
        except RequestFailed as error:
            reason = mask(str(error))[:300]
            if error.ambiguous and _answers_at_all(self._vault.ollama_host, name):
                raise BadReply(reason) from error
            self._outage = ModelDown(reason)
            raise self._outage from error
        return _parse(reply)

    def _look_up(self) -> None:
        from pipeline.services.ollama import Client, RequestFailed

        had_a_model = self._on_record and self._vault.ledger.last(ModelUsed) is not None
        try:
            self._client = Client(self._vault.ollama_host, REPLY_SECONDS)
            self._name = _describe(self._client).choose(self._vault.model)
        except (RequestFailed, ModelDown) as error:
            if had_a_model or self._vault.model != "auto":
                self._outage = ModelDown(mask(str(error))[:300])
            return
        if self._on_record and not had_a_model:
            self._vault.ledger.append(ModelUsed(name=self._name))


def _describe(client: Client, version: str = "") -> Server:
    try:
        entries = {entry.get("model") or entry["name"]: entry for entry in client.look_up("/api/tags")["models"] or []}
        cloud = [name for name, entry in entries.items() if entry.get("remote_host") or _is_cloud_name(name)]
        local = [name for name in entries if name not in cloud]
        gemmas = {name: _merit(name, entries[name]) for name in sorted(local) if _is_chat_gemma(name)}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise client.not_ollama() from error
    return Server(
        client.address, version, tuple(local), tuple(cloud), max(gemmas, key=gemmas.__getitem__, default=None)
    )


def _is_chat_gemma(name: str) -> bool:
    """Not embeddinggemma, shieldgemma, codegemma and their like, which cannot do this work."""
    return bool(re.match(r"gemma", name.rpartition("/")[2], re.IGNORECASE)) and "embed" not in name.lower()


def _merit(name: str, entry: dict[str, Any]) -> tuple[bool, bool, int, int]:
    """The preferred model; else builds that honour a schema (MLX ones do not), the newest generation, the largest."""
    name = name.lower()
    generation = re.search(r"gemma-?(\d)(?!\d*b)", name)
    honours_schema = not re.search(r"mlx|nvfp4", name)
    return name == PREFERRED_MODEL, honours_schema, int(generation[1]) if generation else 1, int(entry.get("size") or 0)


def _is_cloud_name(name: str) -> bool:
    return name.lower().endswith((":cloud", "-cloud"))


def _full_name(name: str) -> str:
    return name.lower() if ":" in name else f"{name.lower()}:latest"


def _answers_at_all(host: str | None, name: str) -> bool:
    """A note that crashes or stalls a working model must not pass for an outage, or it would hold up all others."""
    from pipeline.services.ollama import Client, RequestFailed

    try:
        Client(host, PROBE_SECONDS).complete(name, "Answer with an empty JSON object.", "{}", {"type": "object"}, 8)
    except RequestFailed:
        return False
    return True


def _as_plain_text(text: str) -> str:
    text = re.sub(_TURN_MARKER, lambda marker: "(" + re.sub(r"[][<>|｜]", "", marker[0]) + ")", mask(text))
    return encode(text).decode()


def _parse(reply: str | None) -> dict[str, Any]:
    if reply is None:
        raise BadReply("the model did not finish its reply")
    # Some servers ignore the schema, and the model then puts its JSON into a code fence.
    if not reply.lstrip().startswith("{") and reply.count("```") >= 2:
        reply = re.sub(r"\A(?i:json)", "", reply.partition("```")[2].rpartition("```")[0])
    try:
        # The round trip replaces half emoji ("\ud83d"), which could not be written to a file.
        value = json.loads(encode(json.dumps(json.loads(reply), ensure_ascii=False)))
    except (ValueError, RecursionError) as error:
        raise BadReply("the model's reply is not JSON") from error
    if not isinstance(value, dict):
        raise BadReply("the model's reply is not a JSON object")
    return value


def text_field(length: int) -> dict[str, Any]:
    """The schema of a text that the caller shortens to `length`, with `one_line`.

    A server ends the text at `maxLength` even in mid-word, so that limit lies well past the place where we cut.
    """
    return {"type": "string", "maxLength": length * 3 // 2}


def object_of(**fields: dict[str, Any]) -> dict[str, Any]:
    """The schema of an object with all of these fields. The model writes them in this order."""
    return {"type": "object", "properties": fields, "required": list(fields)}


def prompt(vault: Vault, name: str) -> str:
    """The text of `prompts/<name>.md`. A file of that name among the vault's own prompts wins."""
    own = vault.read_text(f"{vault.folders.prompts}/{name}.md")
    return (own or "").strip() or asset(f"prompts/{name}.md").read_text(encoding="utf-8").strip()
