"""On request, the local model reads digests for lasting facts. One whose quotation is not in the digest is dropped."""

from collections.abc import Iterator
from typing import Any

from pipeline.agents.digest import Digest, parse_digest
from pipeline.agents.sessions import checksum, sessions
from pipeline.agents.unreviewed import NewMemory, offer
from pipeline.memory.fact_file import TYPES
from pipeline.services.model import BadReply, Model, ModelDown, object_of, prompt, text_field
from pipeline.synthesize.arrivals import Arrival
from pipeline.synthesize.sources import Source
from pipeline.text.frontmatter import Note
from pipeline.text.markup import inert, one_line
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Mined
from pipeline.vault.tick import Tick

_MOST_FACTS = 3
_FACT_CHARACTERS = 300
_FACT = object_of(quote={"type": "string"}, fact=text_field(_FACT_CHARACTERS), type={"enum": list(TYPES)})
_SCHEMA = object_of(facts={"type": "array", "items": _FACT, "maxItems": _MOST_FACTS})


def mine_digests(catalog: Catalog, tick: Tick) -> int:
    """Read each digest that the model has not read in its present form. Gives the number of facts offered."""
    vault, offered, failed = catalog.vault, 0, 0
    model, instructions = Model(vault), prompt(vault, "mine")
    try:
        if model.name is None:
            raise ModelDown("there is none; name one with --model")
        for key, path, digest in tick.each("Mining", _unread(catalog)):
            try:
                facts = model.ask(instructions, _record(digest), _SCHEMA, max_tokens=600).get("facts")
            except BadReply:
                facts = None
            if isinstance(facts, list):
                offered += len(offer(catalog, _checked(facts, digest, path, catalog.is_private(path))))
                vault.ledger.append(Mined(keys=[key]))
            else:
                failed += 1
    except ModelDown as error:
        tick.problem("mine", f"Mining needs a model: {error}")
    if failed:
        tick.problem("mine-replies", f"The model gave no usable reply for {failed} of the digests; they stay unread")
    return offered


def _unread(catalog: Catalog) -> list[tuple[str, str, Digest]]:
    read = catalog.vault.ledger.keys(Mined)
    unread = []
    for key, copies in sessions(catalog).items():
        path = copies[-1].path
        digest = parse_digest(Note(catalog.vault.read_text(path) or ""))
        if digest and (version := f"{key}-{checksum(_record(digest))}") not in read:
            unread.append((version, path, digest))
    return sorted(unread, key=lambda one: (one[2].updated, one[1]))


def _record(digest: Digest) -> str:
    return "\n\n".join([*(f"Person: {text}" for text in digest.prompts), f"Agent: {digest.reply}"])


def _checked(facts: list[Any], digest: Digest, path: str, private: bool) -> Iterator[NewMemory]:
    said = Source(Arrival(digest.id, path, digest.updated), digest.title, "\n\n".join([*digest.prompts, digest.reply]))
    for fact in facts[:_MOST_FACTS]:
        match fact:
            case {"fact": str(text), "quote": str(claimed), **rest} if text.strip():
                if quote := said.find(claimed):
                    line = inert(one_line(text, _FACT_CHARACTERS))
                    kind = str(rest.get("type"))
                    yield NewMemory(digest.agent, digest.project, "", kind, line, "", quote.text, path, private)
