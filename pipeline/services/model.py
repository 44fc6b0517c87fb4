"""The local language model: which one this vault uses, its prompts, and one bounded question at a time."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.services.offers import PREFERRED_MODEL, Offer, best_gemma, is_cloud_name
from pipeline.services.reaching import key_in
from pipeline.services.tokens import CONTEXT_TOKENS, fit, prompt_budget
from pipeline.text.encoding import encode, well_formed
from pipeline.text.secrets import mask
from pipeline.vault import files
from pipeline.vault.errors import VaultError
from pipeline.vault.machine import asset
from pipeline.vault.records import ModelUsed
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.services.server import Client


_SIGHTING = "model-seen.json"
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


class TimedOut(VaultError):
    """The prompt may be too long for this machine. Always raised as one of the two below."""


class TooSlow(TimedOut, BadReply):
    """The model then answered a short question."""


class Stalled(TimedOut, ModelDown):
    """The model then answered nothing, perhaps because it was still reading the prompt."""


@dataclass(frozen=True)
class Server:
    """What a server offers."""

    client: Client
    offers: list[Offer]
    is_ollama: bool

    @property
    def local_models(self) -> tuple[str, ...]:
        return tuple(offer.name for offer in self.offers if not offer.is_cloud)

    @property
    def best_gemma(self) -> str | None:
        return best_gemma(self.offers)

    def find(self, name: str) -> Offer | None:
        return next((offer for offer in self.offers if _full_name(offer.name) == _full_name(name)), None)

    def choose(self, wanted: str) -> str:
        """The server's name for `wanted` (`auto` or a name). Raises ModelDown unless that is a local model."""
        usable = [offer.name for offer in self.offers if offer.can_chat and not offer.is_cloud]
        if wanted == "auto":
            # Ollama may be there for other programs. Any other server was named for this vault.
            if name := self.best_gemma or (usable[0] if len(usable) == 1 and not self.is_ollama else None):
                return name
            lack, wanted = "has no gemma", PREFERRED_MODEL
        else:
            offer = self.find(wanted)
            if is_cloud_name(wanted) or (offer and offer.is_cloud):
                raise ModelDown(f"{wanted} is a cloud model, and notes are never sent to one; choose a local model")
            if offer:
                return wanted if self.is_ollama else offer.name
            lack = f"does not have {wanted}"
        fix = f"set `model` to one of {', '.join(usable)}" if usable else "give it a local model"
        raise ModelDown(f"{self.client} {lack}; " + (f"run `ollama pull {wanted}`" if self.is_ollama else fix))


def survey(vault: Vault) -> Server:
    """Ask the vault's server what it is and has. Writes nothing; raises ModelDown."""
    from pipeline.services.compatible import Compatible
    from pipeline.services.ollama import Ollama, url_of
    from pipeline.services.server import RequestFailed

    try:
        url, key = url_of(vault.ollama_host), _key(vault)
        if url.path.endswith("/v1"):
            other = Compatible(url, key)
            if not other.is_ollama():
                return Server(other, other.offers(), is_ollama=False)
            url = url.join(".")
        ollama = Ollama(url, key)
        return Server(ollama, ollama.offers(), is_ollama=True)
    except RequestFailed as error:
        raise ModelDown(_reason(error)) from error


def key_file(vault: Vault) -> Path:
    """Neither a setting, which is synced, nor a variable, which a scheduler would have to be given."""
    return vault.local.state / "model-key"


def _key(vault: Vault) -> str | None:
    if (key := key_in(key_file(vault))) is None:
        raise ModelDown(f"{key_file(vault)} must hold the server's key and nothing else")
    return key or None


class Sighting(NamedTuple):
    """What a scheduled tick found when it last needed the model. A shell may see something else."""

    at: str
    host: str | None
    name: str | None
    failure: str | None


def last_sighting(vault: Vault) -> Sighting | None:
    with suppress(TypeError, ValueError):
        return Sighting(**json.loads(files.read(vault.local.state / _SIGHTING) or b""))
    return None


def was_just_down(vault: Vault) -> bool:
    """Looking for the model takes longer than the rest of an idle tick, so spare work does that once an hour."""
    seen = last_sighting(vault)
    return bool(seen and seen.failure and seen.at.startswith(f"{vault.now():%Y-%m-%d %H}"))


class Model:
    """This vault's model for the length of one tick. Costs nothing until it is used, and remembers an outage.

    The ledger notes that a vault has had a model, after which its absence is an outage. Without `on_record`, as for a
    trial, the ledger is neither asked nor told.
    """

    def __init__(
        self,
        vault: Vault,
        *,
        on_record: bool = True,
        scheduled: bool = False,
        on_use: Callable[[], None] = lambda: None,
    ) -> None:
        self._vault, self._on_use = vault, on_use
        self.on_record = on_record
        self._scheduled = scheduled
        self._client: Client | None = None
        self._context = CONTEXT_TOKENS
        self._name: str | None = None
        self._looked_up = vault.model == "none"
        self._outage: ModelDown | None = None

    @property
    def name(self) -> str | None:
        """The model's name, or None if this vault has no model. Raises ModelDown if it has one that is out of reach."""
        if self._vault.model != "none":
            self._on_use()
        if not self._looked_up:
            self._looked_up = True
            self._look_up()
        if self._outage:
            raise self._outage
        return self._name

    @property
    def context(self) -> int:
        """The tokens of a prompt and its reply together: CONTEXT_TOKENS, unless the server allows fewer."""
        return self._context if self.name else CONTEXT_TOKENS

    def ask(self, system: str, user: str, schema: dict[str, Any], *, max_tokens: int) -> dict[str, Any]:
        """The JSON object that the model answers with. Its fields are for the caller to check.

        `system` is never cut. `user` is masked, then shortened if it exceeds `budget(system, max_tokens)`.
        """
        from pipeline.services.server import RequestFailed

        name = self.name
        if name is None or self._client is None:
            raise ModelDown("this vault has no model")
        system = _as_plain_text(system)
        user = fit(_as_plain_text(user), self.budget(system, max_tokens))
        try:
            reply = self._client.complete(name, system, user, schema, max_tokens)
        except RequestFailed as error:
            reason = _reason(error)
            # A note that crashes or stalls a working model must not pass for an outage, or it would hold up all others.
            if error.ambiguous and self._client.answers_at_all(name):
                raise (TooSlow if error.timed_out else BadReply)(reason) from error
            self._outage = ModelDown(reason)
            raise (Stalled if error.timed_out else ModelDown)(reason) from error
        return _parse(reply)

    def budget(self, system: str, max_tokens: int, *, at_least: int = _SMALLEST_MESSAGE_TOKENS) -> int:
        """The tokens that this server leaves for the user's message. Raises ModelDown if they are too few."""
        if (tokens := prompt_budget(system, max_tokens, self.context)) >= at_least:
            return tokens
        if prompt_budget(system, max_tokens) >= at_least:
            raise ModelDown(f"a context of {self.context} tokens leaves no room for a note; give it {CONTEXT_TOKENS}")
        raise ModelDown(f"the instructions for the model leave no room for a note; see {self._vault.folders.prompts}/")

    def _look_up(self) -> None:
        from pipeline.services.server import RequestFailed

        vault, failure = self._vault, None
        had_a_model = self.on_record and vault.ledger.last(ModelUsed) is not None
        try:
            server = survey(vault)
            name = server.choose(vault.model)
            self._context, self._client, self._name = server.client.context_of(name), server.client, name
        except (RequestFailed, ModelDown) as error:
            failure = _reason(error)
            if had_a_model or vault.model != "auto":
                self._outage = ModelDown(failure)
        if self._name and self.on_record and not had_a_model:
            vault.ledger.append(ModelUsed(name=self._name))
        if self._scheduled:
            seen = Sighting(f"{vault.now():%Y-%m-%d %H:%M}", vault.ollama_host, self._name, failure)
            with suppress(OSError):
                files.put(vault.local.state / _SIGHTING, json.dumps(seen._asdict()), mode=0o600)


def _reason(error: Exception) -> str:
    return mask(str(error))[:300]


def _full_name(name: str) -> str:
    return name.lower() if ":" in name else f"{name.lower()}:latest"


def _as_plain_text(text: str) -> str:
    text = re.sub(_TURN_MARKER, lambda marker: "(" + re.sub(r"[][<>|｜]", "", marker[0]) + ")", mask(text))
    return well_formed(text)


def _parse(reply: str | None) -> dict[str, Any]:
    if reply is None:
        raise BadReply("the model did not finish its reply")
    if not reply.startswith("{"):
        reply = reply.split("</think>", 1)[-1]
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
