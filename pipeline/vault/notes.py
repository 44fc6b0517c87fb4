"""A Markdown note: its front matter read as typed, and added to without reformatting a byte."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from pipeline.vault.text import decode, fingerprint, newline_of, unix_lines

Value = str | bool | int | date | Sequence[str]

ADDED = "vp_added"
"""Lists the keys without our prefix that the pipeline wrote, so that they are never taken for the author's."""

_OPENING = re.compile(r"\ufeff?(?:[ \t]*[\r\n])*+-{3,}[ \t]*(?:\r\n|\n|\r)")
_CLOSING = re.compile(r"(?:-{3,}|\.\.\.)\s*")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\n|\r)|[^\r\n]+")
_KEY = re.compile(r"""(?:"([^"]+)"|'([^']+)'|([^\s#:\[{<>|"'`*!-][^:]{0,99}))[ \t]*:(?!//)""")
_PLAIN = re.compile(r"[^\W\d_](?:[\w ./-]*\w)?")
_NOT_TEXT_IN_YAML = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_LONGEST_YAML_VALUE = 10_000
_LONGEST_BLOCK_LINES = 5_000


class _Field(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


class Note:
    """Keys are matched without regard to case, and each is parsed alone, so one bad line hides no other."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._fields: list[_Field] = []
        self._closing: int | None = None
        self.body_start = 0
        opening = _OPENING.match(text)
        self.takes_fields = opening is None
        """False if the note opens like front matter that is not sound: adding to it could damage it."""
        if opening:
            self._read_block(opening.end())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Note":
        return cls(decode(data))

    def _read_block(self, start: int) -> None:
        has_prose = False
        for count, match in enumerate(_LINE.finditer(self.text, start)):
            line = match[0]
            if _CLOSING.fullmatch(line):
                if self._fields or not self.text[start : match.start()].strip():
                    self.body_start = match.end()
                    self._closing = match.start()
                    self.takes_fields = not has_prose
                return
            if count > _LONGEST_BLOCK_LINES:
                break
            if key := _KEY.match(line):
                name = (key[1] or key[2] or key[3]).strip().casefold()
                self._fields.append(_Field(name, match.start(), match.start() + key.end(), match.end()))
            elif self._fields and line[0] in " \t-]}" and line.strip():
                self._fields[-1] = self._fields[-1]._replace(end=match.end())
            elif line.strip() and line[0] != "#":
                has_prose = True
        self._keep_leading_fields()

    def _keep_leading_fields(self) -> None:
        """In a block that was never closed, only the unbroken run of keys at the top is front matter."""
        for number, field in enumerate(self._fields):
            if number and field.start != self._fields[number - 1].end:
                del self._fields[number:]
                break

    @property
    def body(self) -> str:
        return self.text[self.body_start :]

    def keys(self) -> list[str]:
        return [field.key for field in self._fields]

    def has(self, key: str) -> bool:
        return any(field.key == key for field in self._fields)

    def get(self, key: str) -> str:
        """The value as text, whatever YAML would make of it; empty if absent."""
        value = self._value(key)
        return value if isinstance(value, str) else ", ".join(value)

    def get_list(self, key: str) -> list[str]:
        value = self._value(key)
        items = value.split(",") if isinstance(value, str) else value
        return [item.strip() for item in items if item.strip()]

    def _value(self, key: str) -> str | list[str]:
        field = next((field for field in reversed(self._fields) if field.key == key), None)
        return _parse(unix_lines(self.text[field.value_start : field.end])) if field else ""

    @property
    def id(self) -> str:
        return self.get("vp_id")

    @property
    def private(self) -> bool:
        """Any value but a plain no counts: a misspelt yes must not publish a note."""
        values = (self.get(key).casefold() for key in ("private", "vp_private"))
        return any(value not in ("", "false", "no", "n", "off", "0", "null") for value in values)

    @cached_property
    def as_written(self) -> str:
        """The text without what the pipeline added."""
        ours = [field.key for field in self._fields if field.key.startswith("vp_")]
        if not ours:
            return self.text
        rest = Note(self.without_fields([*ours, *self.get_list(ADDED)]))
        return rest.text if rest._fields else rest.body

    @cached_property
    def digest(self) -> str:
        """Equal for the same writing, whatever its encoding, line ends or bookkeeping."""
        text = self.as_written if self._fields else self.body
        return fingerprint(unix_lines(text).strip("\0\ufeff \t\n"))

    def without_fields(self, keys: Sequence[str]) -> str:
        text = self.text
        for field in reversed(self._fields):
            if field.key in keys:
                text = text[: field.start] + text[field.end :]
        return text

    def with_fields(self, fields: Mapping[str, Value]) -> str:
        """The text with our `vp_` keys set, and other keys added where the author has none."""
        if not self.takes_fields:
            return self.text
        new = {key: value for key, value in fields.items() if not key.startswith("vp_") and not self.has(key)}
        if new:
            new[ADDED] = list(dict.fromkeys([*self.get_list(ADDED), *new]))
        new |= {key: value for key, value in fields.items() if key.startswith("vp_")}
        if not new:
            return self.text
        newline = newline_of(self.text)
        rest = Note(self.without_fields(list(new)))
        if rest._closing is None:
            return _block(new).replace("\n", newline) + rest.text
        return rest.text[: rest._closing] + _lines(new).replace("\n", newline) + rest.text[rest._closing :]


def compose(fields: Mapping[str, Value | None], body: str) -> str:
    """A note of our own making. Fields without a value are left out."""
    return _block({key: value for key, value in fields.items() if value is not None and value not in ("", [])}) + body


def _block(fields: Mapping[str, Value]) -> str:
    return f"---\n{_lines(fields)}---\n"


def _lines(fields: Mapping[str, Value]) -> str:
    return "".join(f"{key}: {_render(value)}\n" for key, value in fields.items())


def _render(value: Value) -> str:
    """One line a value, so that no text can start another key or close the block."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | date):
        return str(value)
    if not isinstance(value, str):
        return f"[{', '.join(map(_render, value))}]"
    if _PLAIN.fullmatch(value) and value.casefold() not in _NOT_TEXT_IN_YAML:
        return value
    return f'"{"".join(map(_escaped, value))}"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return f"\\{character}"
    if "\ud800" <= character <= "\udfff":
        return "?"
    return character if character.isprintable() or character > "\uffff" else f"\\u{ord(character):04x}"


def _parse(raw: str) -> str | list[str]:
    typed = raw.strip()
    if "\n" not in typed and not typed.startswith(("'", '"', "[", "- ")):
        return typed if typed.startswith("#") else typed.partition(" #")[0].rstrip()
    if typed[0] == typed[-1] == '"' and typed.count('"') == 2 and "\\" not in typed and "\n" not in typed:
        return typed[1:-1]
    if len(typed) > _LONGEST_YAML_VALUE or typed.startswith("[["):
        return typed
    import yaml

    try:
        # The base loader leaves every scalar as text: `1.10` and `no` stay as typed.
        value = yaml.load(f"key: {raw}", yaml.CBaseLoader)["key"]
    except (yaml.YAMLError, RecursionError, ValueError):
        return " ".join(typed.split())
    if isinstance(value, list):
        return [item for item in value if isinstance(item, str)]
    return value.strip() if isinstance(value, str) else typed
