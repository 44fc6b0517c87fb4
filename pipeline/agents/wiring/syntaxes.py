"""Edits to an agent's JSON, TOML or YAML settings that change only the entry concerned.

Loading and dumping would re-indent lists and respell values elsewhere in a file. tomlkit keeps the comments and the
layout; for JSON and YAML no library does, so their parsers only say where things stand.
"""

import json
import re
import tomllib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import tomlkit
import yaml
from tomlkit.items import AoT, Array, InlineTable

Keys = tuple[str | int, ...]

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[}}\]])")
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()

_YamlEntry = tuple[str | int, yaml.Node, yaml.Node]  # its key or index, the node it starts with, and its value


class Syntax(NamedTuple):
    name: str
    load: Callable[[str], Any]
    put: Callable[[str, Keys, Any], str]
    """Replaces the value at the keys, or adds it at the end of its parent, which must exist."""
    delete: Callable[[str, Keys], str]


class SettingsText:
    """A settings file being edited. Each edit is read back, so one that would disturb anything else is refused.

    Raises ValueError, with the reason, for text that cannot be parsed or safely edited.
    """

    def __init__(self, text: str, syntax: Syntax) -> None:
        self.text, self._syntax = text, syntax
        self.data = syntax.load(text)
        if not isinstance(self.data, dict):
            raise ValueError("it does not hold a table of settings")

    def get(self, keys: Keys) -> Any:
        return _lookup(self.data, keys)

    def items(self, keys: Keys) -> list[Keys]:
        """The place of each item of a list; none if there is no list."""
        found = self.get(keys)
        return [(*keys, index) for index in range(len(found))] if isinstance(found, list) else []

    def append(self, keys: Keys, value: Any) -> None:
        self.put((*keys, len(self.items(keys))), value)

    def put(self, keys: Keys, value: Any) -> None:
        """Set one value, making the tables and lists that lead to it."""
        if self.get(keys) == value:
            return
        parent, in_list = self.get(keys[:-1]), isinstance(keys[-1], int)
        if parent is None:
            self.put(keys[:-1], [value] if in_list else {keys[-1]: value})
            return
        if not isinstance(parent, list if in_list else dict):
            raise ValueError(f"`{_dotted(keys[:-1])}` should be a {'list' if in_list else 'table'}")
        expected = _unshared(self.data)
        if in_list and keys[-1] == len(parent):
            _lookup(expected, keys[:-1]).append(value)
        else:
            _lookup(expected, keys[:-1])[keys[-1]] = value
        self._accept(self._syntax.put(self.text, keys, value), expected, keys)

    def delete(self, keys: Keys) -> None:
        """Remove one value, with the tables and lists that held nothing else."""
        while len(keys) > 1 and len(self.get(keys[:-1])) == 1:
            keys = keys[:-1]
        expected = _unshared(self.data)
        del _lookup(expected, keys[:-1])[keys[-1]]
        self._accept(self._syntax.delete(self.text, keys), expected, keys)

    def _accept(self, text: str, expected: Any, keys: Keys) -> None:
        try:
            intact = self._syntax.load(text) == expected
        except ValueError:
            intact = False
        if not intact:
            raise ValueError(f"`{_dotted(keys)}` is written in a form that cannot be edited without touching the rest")
        self.text, self.data = text, expected


def _lookup(data: Any, keys: Keys) -> Any:
    for key in keys:
        if isinstance(data, list) and isinstance(key, int):
            data = data[key] if key < len(data) else None
        else:
            data = data.get(key) if isinstance(data, dict) else None
    return data


def _unshared(data: Any) -> Any:
    """A deep copy in which YAML's aliases are separate values, so that an edit through one of them is noticed."""
    if isinstance(data, dict):
        return {key: _unshared(value) for key, value in data.items()}
    return [_unshared(item) for item in data] if isinstance(data, list) else data


def _dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def _load_json(text: str, *, comments: bool = False) -> Any:
    return json.loads(_plain(text) if comments else text) if text.strip() else {}


def _put_json(text: str, keys: Keys, value: Any) -> str:
    if not text.strip():
        return json.dumps({keys[0]: value}, indent=2, ensure_ascii=False) + "\n"
    opening, members, closing = _json_parent(_plain(text), keys)
    unit = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    step = unit[1] if unit else "  "
    one_line = bool(members) and "\n" not in text[opening : members[0].start]
    margin = _margin(text, members[-1].start) if members else _margin(text, opening) + step
    written = json.dumps(value, indent=None if one_line else step, ensure_ascii=False).replace("\n", "\n" + margin)
    if old := _named(members, keys[-1]):
        return text[: old.value_start] + written + text[old.end :]
    if isinstance(keys[-1], str):
        written = f"{json.dumps(keys[-1])}: {written}"
    if one_line:
        return f"{text[: members[-1].end]}, {written}{text[members[-1].end :]}"
    tail = len(text[:closing].rstrip())  # after any comment that follows the last member
    if not members:
        gap = "" if "\n" in text[tail:closing] else "\n" + _margin(text, opening)
        return f"{text[:tail]}\n{margin}{written}{gap}{text[tail:]}"
    last = members[-1].end
    if "," in _blank(_COMMENT, text[last:closing]):
        return f"{text[:tail]}\n{margin}{written},{text[tail:]}"
    return f"{text[:last]},{text[last:tail]}\n{margin}{written}{text[tail:]}"


def _delete_json(text: str, keys: Keys) -> str:
    """Take out the entry at `keys` with one comma. Comments around it stay."""
    opening, members, closing = _json_parent(_plain(text), keys)
    member = _named(members, keys[-1])
    assert member
    place = members.index(member)
    bare = _blank(_COMMENT, text)
    comma = bare.find(",", member.end, members[place + 1].start if member != members[-1] else closing)
    if comma < 0 and place:
        comma = bare.find(",", members[place - 1].end)
    start = len(text[: member.start].rstrip())
    if not text[member.end :].lstrip(" \t,").startswith(("\n", "\r")) and "\n" in text[start : member.start]:
        start = member.start  # More follows on this line, and the break before it may end a comment.
    cuts = sorted([(start, member.end), *([(comma, comma + 1)] if comma >= 0 else [])], reverse=True)
    if len(members) == 1 and not (text[opening + 1 : start] + text[member.end : closing]).strip(" \t\r\n,"):
        cuts = [(opening + 1, closing)]
    for first, last in cuts:
        text = text[:first] + text[last:]
    return text


def _plain(text: str) -> str:
    """Strict JSON in which everything stands where it does in `text`."""
    return _blank(_TRAILING_COMMA, _blank(_COMMENT, text))


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text)


def _json_parent(plain: str, keys: Keys) -> tuple[int, list[_Member], int]:
    """Where the object or list that holds `keys` opens, what it contains, and where it closes."""
    opening = plain.index("{")
    members, closing = _members(plain, opening)
    for key in keys[:-1]:
        member = _named(members, key)
        assert member
        opening = member.value_start
        members, closing = _members(plain, opening)
    return opening, members, closing


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    members: list[_Member] = []
    start = _next_token(plain, opening + 1)
    while plain[start] not in "}]":
        key, value_start = len(members), start
        if plain[opening] == "{":
            key, after_key = _DECODER.raw_decode(plain, start)
            value_start = _next_token(plain, after_key)
        end = _DECODER.raw_decode(plain, value_start)[1]
        members.append(_Member(key, start, value_start, end))
        start = _next_token(plain, end)
    return members, start


def _named(members: list[_Member], key: str | int) -> _Member | None:
    """Of a key that is given twice, parsers take the last."""
    return next((member for member in reversed(members) if member.key == key), None)


def _next_token(plain: str, position: int) -> int:
    gap = _BETWEEN.match(plain, position)
    assert gap
    return gap.end()


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _put_toml(text: str, keys: Keys, value: Any) -> str:
    document = tomlkit.parse(text)
    parent = _toml_parent(document, keys)
    if isinstance(parent, InlineTable | Array):
        value = _inline(value)
    if isinstance(parent, AoT | Array) and keys[-1] == len(parent):
        parent.append(value)
    else:
        parent[keys[-1]] = value
    return tomlkit.dumps(document)


def _delete_toml(text: str, keys: Keys) -> str:
    document = tomlkit.parse(text)
    del _toml_parent(document, keys)[keys[-1]]
    return tomlkit.dumps(document)


def _toml_parent(node: Any, keys: Keys) -> Any:
    for key in keys[:-1]:
        node = node[key]
    return node


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update(value)
    return table


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """Several lines are easier to read as a literal block."""
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _load_yaml(text: str) -> Any:
    try:
        data = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:  # Its full text would quote the file, which may hold keys.
        raise ValueError(f"{error.problem}: line {error.problem_mark.line + 1 if error.problem_mark else 1}") from None
    except yaml.YAMLError as error:
        raise ValueError("it holds characters that YAML does not allow") from error
    return {} if data is None else data


def _put_yaml(text: str, keys: Keys, value: Any) -> str:
    entry = {keys[-1]: value} if isinstance(keys[-1], str) else [value]
    parent = _yaml_parent(text, keys)
    if not isinstance(parent, yaml.CollectionNode):
        return _insert_lines(text, len(text), _block(entry, 0))
    entries = _entries(parent)
    if old := next((found for found in reversed(entries) if found[0] == keys[-1]), None):
        return _replace_yaml(text, parent, old, value)
    if not parent.flow_style:
        return _insert_lines(text, _line_end(text, _end(parent)), _block(entry, _column(text, parent)))
    if not entries and len(keys) > 1:
        return _put_yaml(text, keys[:-1], entry)
    if not entries:
        return text[: parent.start_mark.index] + _block(entry, 0).rstrip() + text[parent.end_mark.index :]
    end = _end(entries[-1][2])
    return f"{text[:end]}, {_flow(entry)[1:-1]}{text[end:]}"


def _delete_yaml(text: str, keys: Keys) -> str:
    parent = _yaml_parent(text, keys)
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


def _replace_yaml(text: str, parent: yaml.CollectionNode, old: _YamlEntry, value: Any) -> str:
    key, first, node = old
    end = len(text[: _end(node)].rstrip())  # A literal block takes in the line end after it.
    if first is node:
        return text[: node.start_mark.index] + _flow(value) + text[end:]
    if getattr(node, "style", None) == "|":
        return text[: first.start_mark.index] + _block({key: value}, first.start_mark.column).strip() + text[end:]
    colon = text.index(":", first.end_mark.index) + 1
    if parent.flow_style or not value or not isinstance(value, dict | list):
        return f"{text[:colon]} {_flow(value)}{text[end:]}"
    text = text[:colon] + text[end:]
    return _insert_lines(text, _line_end(text, colon), _block(value, first.start_mark.column + 2))


def _yaml_parent(text: str, keys: Keys) -> Any:
    node: Any = yaml.compose(text, yaml.SafeLoader)
    for key in keys[:-1]:
        node = {name: value for name, _, value in _entries(node)}.get(key)
        if node is None:
            raise ValueError(f"`{key}` is merged in from elsewhere in the file")
    return node


def _entries(node: yaml.Node) -> list[_YamlEntry]:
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


JSON = Syntax("json", _load_json, _put_json, _delete_json)
JSONC = JSON._replace(load=partial(_load_json, comments=True))
TOML = Syntax("toml", tomllib.loads, _put_toml, _delete_toml)
YAML = Syntax("yaml", _load_yaml, _put_yaml, _delete_yaml)
