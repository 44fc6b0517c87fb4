"""Edits to TOML text. tomlkit keeps the comments and the layout."""

import tomllib
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array, InlineTable

from pipeline.agents.wiring.json_text import Keys


def load(text: str) -> Any:
    return tomllib.loads(text)


def put(text: str, keys: Keys, value: Any) -> str:
    """Replace the value at `keys`, or add it at the end of its parent, which must exist."""
    document = tomlkit.parse(text)
    parent = _parent(document, keys)
    if isinstance(parent, InlineTable | Array):
        value = _inline(value)
    if isinstance(parent, AoT | Array) and keys[-1] == len(parent):
        parent.append(value)
    else:
        parent[keys[-1]] = value
    return tomlkit.dumps(document)


def delete(text: str, keys: Keys) -> str:
    document = tomlkit.parse(text)
    del _parent(document, keys)[keys[-1]]
    return tomlkit.dumps(document)


def _parent(node: Any, keys: Keys) -> Any:
    for key in keys[:-1]:
        node = node[key]
    return node


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update(value)
    return table
