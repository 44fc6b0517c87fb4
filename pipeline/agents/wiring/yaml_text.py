"""Edits to YAML text that change only the lines of the entry concerned.

Loading and dumping would re-indent lists and respell values elsewhere in the file, even with a round-trip library.
So the parser only says where things stand.
"""

import json
import re
from typing import Any

import yaml

from pipeline.agents.wiring.json_text import Keys

_Entry = tuple[str | int, yaml.Node, yaml.Node]  # its key or index, the node it starts with, and its value


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """Several lines are easier to read as a literal block."""
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def load(text: str) -> Any:
    try:
        data = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:  # Its full text would quote the file, which may hold keys.
        raise ValueError(f"{error.problem}: line {error.problem_mark.line + 1 if error.problem_mark else 1}") from None
    except yaml.YAMLError as error:
        raise ValueError("it holds characters that YAML does not allow") from error
    return {} if data is None else data


def put(text: str, keys: Keys, value: Any) -> str:
    """Replace the value at `keys`, or add it at the end of its parent, which must exist."""
    entry = {keys[-1]: value} if isinstance(keys[-1], str) else [value]
    parent = _parent(text, keys)
    if not isinstance(parent, yaml.CollectionNode):
        return _insert_lines(text, len(text), _block(entry, 0))
    entries = _entries(parent)
    if old := next((found for found in reversed(entries) if found[0] == keys[-1]), None):
        return _replace(text, parent, old, value)
    if not parent.flow_style:
        return _insert_lines(text, _line_end(text, _end(parent)), _block(entry, _column(text, parent)))
    if not entries and len(keys) > 1:
        return put(text, keys[:-1], entry)
    if not entries:
        return text[: parent.start_mark.index] + _block(entry, 0).rstrip() + text[parent.end_mark.index :]
    end = _end(entries[-1][2])
    return f"{text[:end]}, {_flow(entry)[1:-1]}{text[end:]}"


def delete(text: str, keys: Keys) -> str:
    parent = _parent(text, keys)
    entries = _entries(parent)
    place = max(index for index, entry in enumerate(entries) if entry[0] == keys[-1])
    _, first, value = entries[place]
    start, end = first.start_mark.index, _end(value)
    if parent.flow_style:
        if place:
            return text[: _end(entries[place - 1][2])] + text[end:]
        return text[:start] + re.sub(r"^\s*,\s*", "", text[end:])
    if isinstance(parent, yaml.SequenceNode):
        start = text.rfind("-", 0, start)
    return text[: text.rfind("\n", 0, start) + 1] + text[_line_end(text, end) :]


def _replace(text: str, parent: yaml.CollectionNode, old: _Entry, value: Any) -> str:
    _, first, node = old
    end = _end(node)
    if first is node:
        return text[: node.start_mark.index] + _flow(value) + text[end:]
    colon = text.index(":", first.end_mark.index) + 1
    if parent.flow_style or not value or not isinstance(value, dict | list):
        return f"{text[:colon]} {_flow(value)}{text[end:]}"
    text = text[:colon] + text[end:]
    return _insert_lines(text, _line_end(text, colon), _block(value, first.start_mark.column + 2))


def _parent(text: str, keys: Keys) -> Any:
    node: Any = yaml.compose(text, yaml.SafeLoader)
    for key in keys[:-1]:
        node = {name: value for name, _, value in _entries(node)}.get(key)
        if node is None:
            raise ValueError(f"`{key}` is merged in from elsewhere in the file")
    return node


def _entries(node: yaml.Node) -> list[_Entry]:
    if isinstance(node, yaml.MappingNode):
        return [(key.value, key, value) for key, value in node.value]
    return [(index, item, item) for index, item in enumerate(node.value)]


def _end(node: yaml.Node) -> int:
    """Where the node's last value ends. A block's own end mark lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        _, first, last = _entries(node)[-1]
        return max(_end(last), first.end_mark.index if first is not last else 0)  # An alias points back.
    return int(node.end_mark.index)


def _column(text: str, block: yaml.CollectionNode) -> int:
    start = block.value[0][0].start_mark.index if isinstance(block, yaml.MappingNode) else None
    if start is None:
        start = text.rfind("-", 0, block.value[0].start_mark.index)
    return int(start - text.rfind("\n", 0, start) - 1)


def _line_end(text: str, position: int) -> int:
    return text.find("\n", position - 1) + 1 or len(text)


def _insert_lines(text: str, position: int, lines: str) -> str:
    before = text[:position]
    return before + ("\n" if before and not before.endswith("\n") else "") + lines + text[position:]


def _block(value: Any, column: int) -> str:
    dumped = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)
    return "".join(" " * column + line + "\n" for line in dumped.split("\n")[:-1])


def _flow(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
