"""Credentials known by what they stand under: `## Passwords`, "Your backup codes:", or such a title or file name.

Advice stands under such headings too, so only what no sentence would hold is taken, and the value of `name: value`.
"""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, takewhile

from pipeline.text.secrets.tables import cells_of
from pipeline.text.secrets.values import Span, compiled, could_be_password, is_word, lines_with, stands_out

_PASSWORDS = (
    "password", "passphrase", "passcode", "logins", "login details", "login info", "credentials", "creds", "pins",
    "pin codes", "pw", "secrets", "api keys", "passwort", "passwörter", "kennwörter", "zugangsdaten", "mots de passe",
    "contraseñas", "senhas", "wachtwoorden", "пароли", "şifreler", "密码", "パスワード",
)  # fmt: skip
_CODES = ("code", "recovery key", "恢复码", "备用码", "коды")
# The words must end the name or be followed by whose they are: "Password managers" lists no passwords.
_NAMES_PASSWORDS = (
    r"(?m)^(?:<\w{1,10}>|\[![\w-]{1,20}\]|[\W\d_]){0,40}+(?!how |why |\w+ing )(?:[\w'’]++[ &/,+-]{1,3}){0,3}?"
    rf"[^\x00-\u2e7f]{{0,6}}(?<!\d)(?:{'|'.join(_PASSWORDS)})s?(?: list)?"
    r"(?=(?:</\w+>|[^\w.,;?!'\"`{]|\d)*$|(?: (?:and|for|at|of|i|und|für|[–—&/-]) | \().{0,40}$|(?:(?<=ds)|(?<=ins)):)"
)
_NAMES_CODES = (
    r"\b(?:recovery|back-?up|scratch|emergency|rescue|one-time|2fa|mfa|two-factor)[ _-](?:verification )?codes?\b"
    r"|recovery key|wiederherstellungscodes?|codes de (?:secours|récupération)|恢复码|备用码|резервные коды"
)
_NAMES_SOMETHING_ELSE = (
    r"(?i)\b(?:user ?(?:name|id)?|e-?mail|url|website|notes?|hint|ssid|manager|tool|tips?|example|e\.g|length|order"
    r"|invoice|tracking|ref(?:erence)?|tel|version|port|(?:updated|changed|created|generated)(?: on)?)"
    r"(?: numbers?| no)?s?[\s*.:#=|–—-]*$"
)
_ITEM = r"[ \t>]*+(?:(?:[-*+•]|\d{1,3}[.)])[ \t]++(?:\[.\] )?)"
_VALUE = (
    r"(?::(?!\d)\**|[=：→]|\t|  | (?:[/–—-]|->|is(?= \d)) )"
    r"[ \t`*\"]*+([^:=：→/–—\t`*\"(]{4,80}?)[ \t`*\"]*+(?:\(.*\))?\s*$"
)
_CODE = r"(?<![\w/.@=-])(?:\d{3,6}(?: \d{3,6})+|[^\W_]{3,8}(?:-[^\W_]{3,8})+|[^\W_]{6,32})(?![\w/@-]|\.\w)"
_BETWEEN = r"(?i)(?:[\W\d_]|\[x\]|used)*"
_LONGEST_LINE = 500
_PATIENCE = 3
"""How many paragraphs without anything odd in them end what a plain line has opened."""

_Finder = Callable[[str, int, int], Iterator[tuple[int, int]]]


def listed_credentials(text: str, lowered: str, title: str, body_start: int) -> Iterator[Span]:
    kinds: tuple[tuple[str, tuple[str, ...], str, _Finder], ...] = (
        ("listed password", _PASSWORDS, _NAMES_PASSWORDS, _passwords),
        ("recovery code", _CODES, _NAMES_CODES, _codes),
    )
    for kind, needles, name, find in kinds:
        if any(compiled(name).search(title, *line) for line in lines_with(needles, title)):
            sections = [(body_start, len(text))]
        else:
            lines = lines_with(needles, lowered, body_start)
            openers = [found for line in lines if (found := compiled(name).search(lowered, *line))]
            sections = list(_sections(text, openers)) if openers else []
        yield from ((kind, *span) for section in sections for span in find(text, *section))


def _sections(text: str, openers: list[re.Match[str]]) -> Iterator[tuple[int, int]]:
    """The rest of each opening line, and what stands under it."""
    from pipeline.text.markdown import without_code

    outline, end = without_code(text), 0  # A comment in a script is no heading.
    for opener in openers:
        start, below = opener.pos, opener.endpos
        if start < end:
            continue
        if heading := compiled(r"(#{1,6})[ \t]").match(outline, start):
            following = compiled(rf"(?m)^#{{1,{len(heading[1])}}}[ \t]").search(outline, below)
            end = following.start() if following else len(text)
        elif compiled(_ITEM).match(text, start):
            indent = len(text[start:below]) - len(text[start:below].lstrip())
            deeper = compiled(rf"(?:\s*\n)?(?:[ \t]{{{indent + 1},}}+.*\n?)+").match(text, below)
            end = deeper.end() if deeper else below
        else:
            end = _end_of_plain_section(text, outline, below)
        yield opener.end(), end


def _end_of_plain_section(text: str, outline: str, end: int) -> int:
    lines = takewhile(
        lambda line: not compiled(r"#{1,6}[ \t]").match(outline, line.start()), compiled(r".*\n|.+").finditer(text, end)
    )
    misses = -1
    for is_blank, group in groupby(lines, lambda line: line[0].isspace()):
        if not is_blank:
            paragraph = list(group)
            words = text[paragraph[0].start() : paragraph[-1].end()].split()
            if misses >= 0 and compiled(_NAMES_SOMETHING_ELSE).search(paragraph[0][0][:_LONGEST_LINE]):
                break
            if misses < 0 or any(stands_out(word) or re.fullmatch(r"\d{4,}|\w{4,}-\w{4,}", word) for word in words):
                end, misses = paragraph[-1].end(), 0
            elif (misses := misses + 1) >= _PATIENCE:
                break
    return end


def _is_something_else(text: str, start: int) -> bool:
    """Whether the words before it on its line say so."""
    return bool(compiled(_NAMES_SOMETHING_ELSE).search(text[max(0, start - 30) : start].rpartition("\n")[2]))


def _passwords(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for line in compiled(r".+").finditer(text, start, end):
        spans = [*_odd_tokens(text, *line.span())]
        is_whole = line.start() == 0 or text[line.start() - 1] == "\n"
        value = _value(text, *line.span()) if is_whole and len(line[0]) < _LONGEST_LINE and line[0][0] != "#" else None
        if value and could_be_password(value[1]):
            spans.append(value.span(1))
        yield from (span for span in spans if not _is_something_else(text, span[0]))


def _odd_tokens(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for word in compiled(r"!?\[\[[^\[\]\n]*\]\]|\]\([^\s()]*\)|((?:(?!\]\()[^\s|`\"“”])++)").finditer(text, start, end):
        token = (word[1] or "").strip("*_~()[],;:.'")
        if len(token) < _LONGEST_LINE and stands_out(token) and not is_word(token.rstrip("!?")):
            first = word.start() + word[0].index(token)
            yield first, first + len(token)


def _value(text: str, start: int, end: int) -> re.Match[str] | None:
    """What a line gives for its name: the last cell, what follows a colon or a dash, or an item's one small word."""
    if text.startswith("|", start):
        is_head = compiled(r"\r?\n[ |:]*-").match(text, end)
        cells = [cell for cell in cells_of(text, start, end) if cell[1]]
        return cells[-1] if len(cells) > 1 and not is_head else None
    item = compiled(_ITEM).match(text, start, end)
    alone = item and compiled(r"([a-z\d]+)\s*$").match(text, item.end(), end)
    named = compiled(r"\w").search(text, item.end() if item else start, end)
    return alone or (named and compiled(_VALUE).search(text, named.end(), end))


def _codes(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Codes come in sets of one length, which tells the few that are all letters from words."""
    runs: list[list[re.Match[str]]] = []
    for token in compiled(_CODE, re.ASCII).finditer(text, start, end):
        last = runs[-1][-1] if runs else None
        if last and len(last[0]) == len(token[0]) and compiled(_BETWEEN).fullmatch(text, last.end(), token.start()):
            runs[-1].append(token)
        else:
            runs.append([token])
    for run in runs:
        has_digits = any(re.search(r"\d", code[0]) for code in run)
        is_laid_out = re.search(r"[\n\t|]|  ", text[run[0].start() : run[-1].end()])
        is_set = len(run) > 1 and (has_digits or (is_laid_out and (len(run) > 3 or "-" in run[0][0])))
        is_single = has_digits and (stands_out(run[0][0]) or not re.search(r"[^\d -]", run[0][0]))
        if (is_set or is_single) and not _is_something_else(text, run[0].start()):
            yield from (code.span() for code in run)
