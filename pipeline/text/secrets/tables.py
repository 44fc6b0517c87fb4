"""Credentials known by their column: in a Markdown table, or in what a browser or password manager exports."""

import re
from collections.abc import Iterator

from pipeline.text.secrets.values import Span, compiled, could_be_password, lines_with, stands_out

_NEEDLES = ("pass", "pw", "pin", "secret", "token", "key", "cvv", "cvc", "kennw", "contrase", "senha", "парол", "密码")
_SECRET_COLUMN = (
    r"(?:[\w-]{1,20}[ _])?(?:passw(?:or[dt]|d)|pass(?:phrase|code)|secret|token|api[ _-]?key|pwd?|cv[vc]"
    r"|kennwort|mot de passe|contraseña|senha|пароль|密码)|pass|pin"
)
_OWNER_COLUMN = r"user|login|account|site|service|url|host|mail|name|title|wi-?fi|network|ssid|card|konto|логин|账号"
_RULE = r"[ \t>|:]*+-[ \t|:-]*+\r?\n"
_ROW = r"([^\n|]*+\|.*)\n?"
_CELL = r"(?:^[ \t>]*+\|?|\|)[ \t`*]*+((?:[ \t]*+(?:\\\||[^|`*\s]|\*++(?![ \t]*+(?:\||$))))*+)[^|]*+"
_FIELD = r"\"?[^\W\d]\w{0,30}+(?:[ /-]\w{1,20}+){0,3}+\"?"
_HEADER = rf"[ \ufeff]*+{_FIELD}(?P<comma>[,;\t])(?: ?{_FIELD}(?P=comma)){{0,60}}+ ?(?:{_FIELD}(?=\r?$)|\w*+)"
# A quoted field may hold line breaks, and a tab at the start ends an empty field.
_RECORD = r"(?:\t*+[^\S\t])*+((?:\"(?:[^\"]|\"\"){0,10000}+\"(?![^,;\t\r\n])|[^\r\n,;\t]++|[,;\t])++)"
_VALUE = r"{0} *+(?:\"((?:[^\"]|\"\")*+)\"(?![^{0}])|([^{0}]*+))"
_PLAIN_COLUMN = (
    r"(?:login[ _]?)?(?:ur[il]|web ?site|site|service|host(?:name)?|e?-?mail|user(?: ?name)?)"
    r"|login(?: name)?|account|name|title|type|folder|group(?:ing)?|favou?rite|ssid|network"
)
_REMARK_COLUMN = r"notes?|comments?|extra|description"
_HINT_OF_A_SECRET = rf"(?i)\d{{3}}|[:=?\n]|code|answer|recover|backup|seed|{'|'.join(_NEEDLES)}"


def tabled_credentials(text: str, lowered: str) -> Iterator[Span]:
    covered = 0
    for start, end in lines_with(_NEEDLES, lowered):
        if start < covered:
            continue
        if header := compiled(_HEADER).match(lowered, start, end):
            spans = _records(text, header)
        else:
            spans = _columns(text, start, end) if "|" in text[start:end] else iter(())
        for first, covered in spans:
            yield "password", first, covered


def cells_of(text: str, start: int, end: int) -> list[re.Match[str]]:
    """Of the row `text[start:end]`. Group 1 is a cell's text, without emphasis."""
    return list(compiled(_CELL, re.MULTILINE).finditer(text, start, end))


def names_a_secret(heading: str) -> bool:
    return len(heading) < 60 and bool(compiled(_SECRET_COLUMN).fullmatch(heading.replace("\\", "").strip("* ").lower()))


def _secret_columns(names: list[str]) -> set[int]:
    return {number for number, name in enumerate(names) if compiled(_SECRET_COLUMN).fullmatch(name)}


def _has_owners(names: list[str]) -> bool:
    """A table that compares passwords with passkeys has no column of accounts."""
    return any(compiled(_OWNER_COLUMN).search(name) for name in names)


def _columns(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The cells below a heading such as `| Password |`."""
    row = compiled(_RULE).match(text, end)
    names = [cell[1].lower() for cell in cells_of(text, start, end - 1)] if row else []
    columns, has_owners = _secret_columns(names), _has_owners(names)
    while row and columns and (row := compiled(_ROW).match(text, row.end())):
        for number, cell in enumerate(cells_of(text, *row.span(1))):
            first = cell[1].partition(" ")[0]
            if number in columns and (stands_out(first) or (has_owners and could_be_password(cell[1]))):
                yield cell.span(1)
        if compiled(_RULE).match(text, row.end()):
            return  # That row heads another table.


def _records(text: str, header: re.Match[str]) -> Iterator[tuple[int, int]]:
    """A row that does not fit the header goes whole: it may be several run together, or a password with a comma."""
    comma, position = header["comma"], header.end()
    names = [name.strip('" \ufeff') for name in header[0].split(comma)]
    if not (_secret_columns(names) and _has_owners(names)):
        return
    # No export puts spaces after its commas, but prose and code do.
    is_export = f"{comma} " not in header[0]
    while record := compiled(_RECORD).match(text, position):
        fields = record[1].split(comma)
        is_export = is_export or any(stands_out(field.strip()) for field in fields)
        if not is_export or len(fields) < max(2, len(names) - 2):
            return
        values = list(compiled(_VALUE.format(comma)).finditer(comma + record[1]))
        if len(values) == len(names):
            for value in _secret_values(names, values):
                start, end = value.span(value.lastindex or 0)
                yield record.start(1) + start - 1, record.start(1) + end - 1
        else:
            yield record.span(1)
        position = record.end()


def _secret_values(names: list[str], values: list[re.Match[str]]) -> Iterator[re.Match[str]]:
    """An export also holds one-time keys, cards and secret notes, so only what is known to be harmless stays."""
    texts = [(value[1] or value[2] or "").strip() for value in values]
    passwords = [texts[number] for number in _secret_columns(names) if texts[number]]
    is_login = passwords or any(text for name, text in zip(names, texts, strict=True) if "user" in name)
    for name, text, value in zip(names, texts, values, strict=True):
        if compiled(_REMARK_COLUMN).fullmatch(name):
            is_odd = compiled(_HINT_OF_A_SECRET).search(text) or any(map(stands_out, text.split()))
            is_harmless = is_login and not is_odd
        else:
            is_harmless = bool(compiled(_PLAIN_COLUMN).fullmatch(name))
        if text and (not is_harmless or any(password in text for password in passwords)):
            yield value
