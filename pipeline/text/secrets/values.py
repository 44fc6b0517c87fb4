"""Whether what follows a label such as `password:` is a secret, or only a word, a placeholder or code."""

import re
from collections.abc import Iterable
from functools import cache

# Inert in Markdown, YAML, HTML and JSON, so it needs no escaping and survives it.
MASK = "«redacted»"

Span = tuple[str, int, int]

compiled = cache(re.compile)
"""Patterns are compiled on first use: a hook masks a few clean lines and must not pay for all of them."""

ORDINARY_WORDS = frozenset(
    """
    a about above absent active again all already also always an and any anything are as ask at auto available bad be
    bearer basic because been before below better blank bool boolean both but by bytes can case char check choose clear
    const correct current default different do does don't done during each easy else empty enough enter env error every
    everything false fine first for forgotten from function get given gone good hard has have here hidden how i if in
    incorrect input insecure inside int integer into invalid is it it's its just keep kept key known later leave left
    less let like long longer lost made make mandatory many may me more most much must my n/a na name necessary need
    never new next nil no none not nothing now null number object of off ok okay old on once one only optional or other
    our out over own pass passwd password please present private prompt public put pwd random read ready really reset
    return right run safe same secret secure see self sensitive sent set short should shown simple so some something
    still str string strong such tbd text that the their them then there these they this those to todo token too true
    type undefined unique unknown unset until up us use user username valid value varchar very via void was we weak what
    when where whether which while who why will with without written wrong yes yet you your await async lambda digest
    der die das ein eine nicht il lo la le un una di del che non per el los les des est não
    """.split()  # noqa: SIM905
)
_CODE_ROOTS = frozenset(
    """
    app args argv cfg conf config configuration context credentials creds ctx data env environ event form import input
    inputs local opts options os params payload process props rails req request res response result secrets self
    session settings state system this user var vars
    """.split()  # noqa: SIM905
)
_PLACEHOLDER = (
    r"(?i)[$%]\{.*|\{\{.*|#\{.*|\$\(.*|<\D*>|<[a-z_-]+|\{[\w.]*\}|\[[a-z _-]*\]|%\w+%|%\(?\w*\)?s"
    r"|\$(?-i:[A-Z_][A-Z0-9_]*|[a-z_]+|\d)"
    r"|\$env:\w+|[\W_]*|(?:\w{1,8}[-_])*(?:x{3,}|\*{3,}|\.{3}|…)[-_x*.]*|(?:your|insert|enter|replace)[-_ ][a-z_ -]+"
    r"|your(?:api)?(?:password|token|secret|key)\w*|[a-z_-]+[-_]here|redacted|placeholder|op://.*"
)
_DATE_OR_MEASURE = r"\d{4}-\d\d-\d\d|[\d.]{1,4}-[a-z]{3,10}-[a-z]+|\d{1,5}/\d{1,5}|O\(.*"
_ADDRESS_OR_TERM = (
    r"(?i)[\w.+-]+@[\w-]+\.[\w.]+|(?:[\w-]+\.)+[a-z]{2,4}(?:[/:].*)?|\w+://.*|.*/|\d+(?:[./:-]\d+)+|#[a-z/-]+"
    r"|\d+-(?:char|digit|word|letter|bit|day|month|year|factor|step)[a-z]*|1password|base64|ed25519"
    r"|(?:argon2|pbkdf2|fido2|oauth2|wpa[23]|(?:sha|aes|rsa)-?\d{3,4})(?:i?d?|-[\w-]+)"
)
_NAMES_A_CREDENTIAL = r"(?i)(?:password|passwd|passphrase|secret|token|key|credentials?)s?$"


def lines_with(needles: Iterable[str], lowered: str, start: int = 0) -> list[tuple[int, int]]:
    """The lines worth a pattern's time, each with its line end."""
    lines = set()
    for needle in filter(lowered.__contains__, needles):
        end = start
        while (at := lowered.find(needle, end)) >= 0:
            first, end = lowered.rfind("\n", end, at) + 1 or end, lowered.find("\n", at) + 1 or len(lowered)
            lines.add((first, end))
    return sorted(lines)


def is_placeholder(value: str) -> bool:
    """`${DB_PASSWORD}`, `<token>`, `your-key-here`, `****` and their like."""
    return MASK[:-1] in value or (len(value) <= 200 and re.fullmatch(_PLACEHOLDER, value) is not None)


def is_code(value: str) -> bool:
    """Whether an unquoted value says where the secret is kept: a call, a setting, a path or a link."""
    value = value[:300]
    if value.startswith(("http://", "https://", "~/", "./", "../", "[[", "**")):
        return True
    if re.fullmatch(r"(?:/[a-z_.][\w.-]*+){2,}/?", value):
        return value.islower() or not looks_random(value)
    if call := re.fullmatch(
        r"[@:&]?([A-Za-z_][\w.:>?-]{2,}+)(?:!?\((?!\d)|\[|<(?=[A-Za-z]))[\w.:,=()\[\]<>'\"+-]*+", value
    ):
        return not looks_random(call[1], 5)
    root, dot, rest = value.lstrip("@:").partition(".")
    return bool(dot) and root.lower() in _CODE_ROOTS and bool(re.fullmatch(r"(?:[A-Z_.]++|[a-z]++){1,12}", rest))


def is_variable(value: str) -> bool:
    """`db_password`, `user.token` or `newPassword`, but not `mypassword`."""
    last_word = re.fullmatch(r"[@:]?[A-Za-z_.]+", value) and re.search(_NAMES_A_CREDENTIAL, value)
    return bool(last_word and (not value.isalpha() or (last_word[0].istitle() and value[0].islower())))


def is_word(value: str) -> bool:
    """A word of some language, perhaps hyphenated, with at most a capital in front; or an acronym."""
    letters = re.sub(r"[-'’/]", "", value)
    return letters.isalpha() and (letters[1:] == letters[1:].lower() or (letters.isupper() and len(letters) < 6))


def is_odd(value: str) -> bool:
    """Not something that a sentence would hold: it mixes letters with digits or symbols."""
    if len(value) < 6 or is_word(value) or re.fullmatch(_DATE_OR_MEASURE, value):
        return False
    return bool(re.search(r"[\d!@#$%^&*+]", value)) or looks_random(value, 10)


def stands_out(token: str) -> bool:
    """Among passwords and what is written about them: odd, and no address, date, tag, code or well-known term."""
    return is_odd(token) and not (is_placeholder(token) or is_code(token) or re.fullmatch(_ADDRESS_OR_TERM, token))


def could_be_password(value: str) -> bool:
    """Where nothing else is expected, so could a PIN, a plain word, or a few words that make no sentence."""
    words = value.split()
    if len(words) > 1:
        is_phrase = len(words) > 2 and value.islower() and all(map(str.isalnum, words))
        is_phrase |= len(words) < 5 and words[0].istitle() and bool(re.search(r"\d\d\W*$", value))
        return is_phrase and not set(words) & (ORDINARY_WORDS - {"correct"})
    if len(value) < 4 or value.lower() in ORDINARY_WORDS or (is_word(value) and value.endswith(("ed", "ble", "ly"))):
        return False
    return not (is_placeholder(value) or is_code(value) or re.fullmatch(_ADDRESS_OR_TERM, value))


def looks_random(value: str, shortest: int = 16) -> bool:
    """Whether capitals, small letters and digits take turns more often than they do in names."""
    if len(value) < shortest or not re.fullmatch(r"[\w.:=+/~|%!@#$&*-]+", value, re.ASCII):
        return False
    if re.fullmatch(r"[0-9a-f]{24,}", value):
        return True
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", value)
    return len(runs) >= 4 and sum(map(len, runs)) / len(runs) < 3.6
