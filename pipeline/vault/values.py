"""One value in front matter: read as its author typed it, and written so that any text stays text."""

import re
from collections.abc import Sequence
from datetime import date

Value = str | bool | int | date | Sequence[str]

_PLAIN = re.compile(r"[^\W\d_](?:[\w ./-]*\w)?")
_NOT_TEXT_IN_YAML = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_LONGEST_YAML_VALUE = 10_000


def parse_value(raw: str) -> str | list[str]:
    """What follows a key's colon. People write much that YAML rejects or takes for a comment, such as `- #tag`."""
    lines = [line for line in map(str.strip, raw.split("\n")) if line and not line.startswith("# ")]
    if lines and raw.lstrip(" \t").startswith("\n") and all(line.startswith("- ") for line in lines):
        return [item for line in lines if isinstance(item := _parse_item(line[2:]), str)]
    return _parse_item(raw)


def _parse_item(raw: str) -> str | list[str]:
    typed = raw.strip()
    if "\n" not in typed and not typed.startswith(("'", '"', "[")):
        plain = typed.partition(" # ")[0].rstrip()
        return "" if plain in ("null", "~") else plain
    if re.fullmatch(r'"[^"\\\n]*"', typed):
        return typed[1:-1]
    if len(typed) > _LONGEST_YAML_VALUE or typed.startswith("[["):
        return typed
    import yaml

    try:
        # The base loader leaves every scalar as text: `1.10` and `no` stay as typed.
        value = yaml.load(f"key: {raw}", yaml.CBaseLoader)["key"]
    except (yaml.YAMLError, RecursionError, ValueError):
        line = " ".join(typed.split())
        return [item.strip() for item in line[1:-1].split(",")] if re.fullmatch(r"\[[^][]*\]", line) else line
    if isinstance(value, list):
        return [item for item in value if isinstance(item, str)]
    return value.strip() if isinstance(value, str) else typed


def render_value(value: Value) -> str:
    """One line a value, so that no text can start another key or close the block."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | date):
        return str(value)
    if not isinstance(value, str):
        return f"[{', '.join(map(render_value, value))}]"
    if _PLAIN.fullmatch(value) and value.casefold() not in _NOT_TEXT_IN_YAML:
        return value
    return f'"{"".join(map(_escaped, value))}"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return f"\\{character}"
    if "\ud800" <= character <= "\udfff":
        return "?"
    return character if character.isprintable() or character > "\uffff" else f"\\u{ord(character):04x}"
