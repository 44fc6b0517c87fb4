"""A Markdown note: its front matter read as typed, and added to without reformatting a byte."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from pipeline.text.encoding import LINE, decode, fingerprint, newline_of, unix_lines

ADDED = "vp_added"
"""Lists the keys without our prefix that the pipeline wrote, so that they are never taken for the author's."""

_OPENING = re.compile(r"\ufeff?(?:[ \t]*[\r\n])*+(-{3,}(?:ya?ml)?|\+\+\+)[ \t]*(?:\r\n|\n|\r)")
_CLOSING = re.compile(r"(?:-{3,}|\.\.\.|\+\+\+)\s*")
_KEY = re.compile(r"""(?:"([^"]+)"|'([^']+)'|([^\s#:\[{<>|"'`*!-][^:]{0,99}))[ \t]*:(?!//)""")
_TOML_KEY = re.compile(r"""(?:"([^"]+)"|'([^']+)'|([\w-]+))[ \t]*=""")
_PRIVATE = r"priv(?:ate?|ée?|e|ad[oa]|at[oa])"
_YES = r"""["']?(?:true|yes|y|on|1|ja|oui|s[ií])(?![\w-])"""
_SAYS_PRIVATE_ANYWHERE = rf"""(?i)\b(?:vp_)?{_PRIVATE}["']? ?(?:::|[:=：]) *{_YES}"""
# A line that holds only a field, Dataview's or a misplaced YAML one; an inline field; a tag; a line of tags.
_SAYS_PRIVATE = (
    rf"(?im)^[ \t<!%>*_-]*(?:{_PRIVATE}[*_]* ?::?[*_]* *{_YES}|(?:visibility|privacy) ?::? *\W?{_PRIVATE})\W*$"
    rf"|[\[(]{_PRIVATE}:: *{_YES}|(?<![^\s(\[*])(?<!\]\()(?<!\[\[)#{_PRIVATE}(?![\w-])"
    rf"|^[ \t>-]*tags? ?::?[^\n]{{0,200}}?(?:\n[ \t]*-[^\n]{{0,100}}?){{0,20}}?(?<=[ :,\[#\"']){_PRIVATE}(?![\w-])"
)
_LONGEST_BLOCK_LINES = 5_000

Value = str | bool | int | date | Sequence[str]

_PLAIN = re.compile(r"[^\W\d_](?:[\w ./-]*\w)?")
_NOT_TEXT_IN_YAML = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_LONGEST_YAML_VALUE = 10_000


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
        self._indent = ""
        self.body_start = 0
        opening = _OPENING.match(text)
        self.takes_fields = opening is None
        """False if the note opens like front matter that is not sound YAML: adding to it could damage it."""
        if opening:
            self._read_block(opening.end(), _TOML_KEY if opening[1] == "+++" else _KEY)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Note":
        return cls(decode(data))

    def _read_block(self, start: int, key_pattern: re.Pattern[str]) -> None:
        is_yaml = key_pattern is _KEY
        for count, match in enumerate(LINE.finditer(self.text, start)):
            line = match[0]
            if _CLOSING.fullmatch(line):
                if self._fields or not self.text[start : match.start()].strip():
                    self.body_start = match.end()
                    self._closing = match.start()
                    self.takes_fields = is_yaml
                return
            if count > _LONGEST_BLOCK_LINES:
                break
            if not self._fields:
                self._indent = line[: len(line) - len(line.lstrip(" \t"))]
            if line.startswith(self._indent) and (key := key_pattern.match(line, len(self._indent))):
                name = (key[1] or key[2] or key[3]).strip().casefold()
                self._fields.append(_Field(name, match.start(), match.start() + key.end(), match.end()))
            elif self._fields and line[0] in " \t-]}" and line.strip():
                self._fields[-1] = self._fields[-1]._replace(end=match.end())
            elif line.strip() and not line.lstrip().startswith("#"):
                is_yaml = False
        self._keep_leading_fields()

    def _keep_leading_fields(self) -> None:
        """In a block that was never closed, only the unbroken run of keys at the top is front matter."""
        for number, field in enumerate(self._fields):
            if number and field.start != self._fields[number - 1].end:
                del self._fields[number:]
                break

    @property
    def front(self) -> str:
        """The front matter as it was typed, with its fences."""
        return self.text[: self.body_start]

    @property
    def body(self) -> str:
        return self.text[self.body_start :]

    @property
    def body_line(self) -> int:
        """The number of the body's first line, from 1."""
        return 1 + self.text.count("\n", 0, self.body_start)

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
        return parse_value(unix_lines(self.text[field.value_start : field.end])) if field else ""

    @property
    def id(self) -> str:
        return self.get("vp_id")

    @property
    def private(self) -> bool:
        """Every plain attempt to say so counts, and any value but a plain no: a slip must not publish a note."""
        values = (self.get(key).casefold() for key in ("private", "vp_private"))
        if any(value not in ("", "false", "no", "n", "off", "0", "null") for value in values):
            return True
        if "priv" not in self.text.lower():
            return False
        front = unix_lines(Note(self.text[: self.body_start or (0 if self.takes_fields else 2000)]).as_written)
        if re.search(_SAYS_PRIVATE, front) or (not self.takes_fields and re.search(_SAYS_PRIVATE_ANYWHERE, front)):
            return True
        if not re.search(_SAYS_PRIVATE, body := unix_lines(self.body)):
            return False
        from pipeline.text.markdown import without_code

        # A line that is merely indented was more likely a slip than code.
        return bool(re.search(_SAYS_PRIVATE, without_code(re.sub(r"(?m)^[ \t]+", "", body))))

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

    def still_added(self, fields: Mapping[str, Value]) -> list[str]:
        """The keys that we added with these values, and that no person has changed since."""
        written = Note(_block(fields))
        return [key for key in self.get_list(ADDED) if key in fields and written.get(key) == self.get(key)]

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
        lines = _lines(new, rest._indent if rest._fields else "").replace("\n", newline)
        return rest.text[: rest._closing] + lines + rest.text[rest._closing :]


def compose(fields: Mapping[str, Value | None], body: str) -> str:
    """A note of our own making. Fields without a value are left out."""
    return _block({key: value for key, value in fields.items() if value is not None and value not in ("", [])}) + body


def yes_or_no(typed: str) -> bool | None:
    word = typed.strip().lower()
    return True if word in ("true", "yes", "on", "1") else False if word in ("false", "no", "off", "0") else None


def _block(fields: Mapping[str, Value]) -> str:
    return f"---\n{_lines(fields)}---\n"


def _lines(fields: Mapping[str, Value], indent: str = "") -> str:
    return "".join(f"{indent}{key}: {_rendered(value)}\n" for key, value in fields.items())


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


def _rendered(value: Value) -> str:
    """One line a value, so that no text can start another key or close the block."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | date):
        return str(value)
    if not isinstance(value, str):
        return f"[{', '.join(map(_rendered, value))}]"
    if _PLAIN.fullmatch(value) and value.casefold() not in _NOT_TEXT_IN_YAML:
        return value
    return f'"{"".join(map(_escaped, value))}"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return f"\\{character}"
    if "\ud800" <= character <= "\udfff":
        return "?"
    return character if character.isprintable() or character > "\uffff" else f"\\u{ord(character):04x}"
