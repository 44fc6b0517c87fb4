"""A settings file being edited. Each edit is read back, so one that would disturb anything else is refused."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from pipeline.agents.wiring import json_text, toml_text, yaml_text
from pipeline.agents.wiring.json_text import Keys


class Format(NamedTuple):
    name: str
    load: Callable[[str], Any]
    put: Callable[[str, Keys, Any], str]
    delete: Callable[[str, Keys], str]


JSON = Format("json", json_text.load, json_text.put, json_text.delete)
JSONC = JSON._replace(load=partial(json_text.load, comments=True))
TOML = Format("toml", toml_text.load, toml_text.put, toml_text.delete)
YAML = Format("yaml", yaml_text.load, yaml_text.put, yaml_text.delete)


class Document:
    """Raises ValueError, with the reason, for text that cannot be parsed or safely edited."""

    def __init__(self, text: str, syntax: Format) -> None:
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
