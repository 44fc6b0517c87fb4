"""What agents stored through mcp-server-qdrant: a point's payload is `document`, and `metadata` of their choosing."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from pipeline.agents.readers.storage import string
from pipeline.agents.sessions import project_label
from pipeline.agents.unreviewed import NewMemory
from pipeline.memory.tags import LONGEST_FACT
from pipeline.text.encoding import unix_lines, well_formed
from pipeline.text.frontmatter import Note, compose
from pipeline.text.injected import without_injected
from pipeline.text.markup import code_block, one_line
from pipeline.text.secrets import mask
from pipeline.vault.root import Vault

_PROJECT_KEYS = ("project", "project_name", "repo", "repository")


def stored_memories(vault: Vault, payloads: Iterable[dict[str, Any]]) -> tuple[list[NewMemory], Counter[str]]:
    """Also how many points were skipped, by reason."""
    memories, skipped = [], Counter[str]()
    for payload in payloads:
        about = payload["metadata"] if isinstance(payload.get("metadata"), dict) else payload
        text, code = without_injected(_text(payload, "document")), _text(about, "code")
        if not text:
            skipped["no text in `document`"] += 1
        elif len(text) + len(code) > LONGEST_FACT:
            skipped[f"over {LONGEST_FACT:,} characters"] += 1
        else:
            memories.append(_memory(vault, f"{text}\n\n{code_block(code, 'text')}".strip() if code else text, about))
    return memories, skipped


def _memory(vault: Vault, text: str, about: dict[str, Any]) -> NewMemory:
    named = one_line(_text(about, *_PROJECT_KEYS), 200)
    project = project_label(vault, named) if "/" in named else named and (vault.project_named(named) or named)
    said = {key.lower(): value for key, value in about.items() if value is not None}
    tags = said.get("tags", "")
    tags = tags if isinstance(tags, list) else str(tags).replace(",", " ").split()
    is_private = Note(compose({"private": str(said.get("private", "")), "tags": list(map(str, tags))}, "")).private
    # Not the point's id, which another collection may use too, nor the project, which an alias can change.
    origin = f"qdrant {named} {mask(text)}"
    return NewMemory("qdrant", project, "", _text(about, "type").lower(), text, origin, private=is_private)


def _text(fields: dict[str, Any], *keys: str) -> str:
    """Under the first of these keys that has any."""
    found = next(filter(str.strip, (string(fields.get(key)) for key in keys)), "")
    return unix_lines(well_formed(found)).replace("\0", "").strip("\n")
